"""Asking Ninja what a build.ninja says, and what its steps have read and when they ran."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from wheelset.host import process
from wheelset.produce.inputs.depfiles import absolute
from wheelset.produce.ninja.log import Log
from wheelset.produce.ninja.spelling import relative

_INDENT = "    "
_PHONY = "phony"
# A command line on Windows holds 32,767 characters.
_TARGETS_PER_QUERY = 100
# The lines of `ninja -t graph`. An edge with one input and one output is a labelled arrow, and has no oval.
_FILE = re.compile(r'^"(\w+)" \[label="(.*)"\]$', re.MULTILINE)
_OVAL = re.compile(r'^"(\w+)" \[label="(.*)", shape=ellipse\]$', re.MULTILINE)
_ARROW = re.compile(
    r'^"(\w+)" -> "(\w+)"(?: \[(?:label=" (.*)"|arrowhead=none( style=dotted)?)\])?$', re.MULTILINE
)


@dataclass(eq=False, repr=False)
class Edge:
    """A step of the build. Paths are absolute."""

    rule: str
    command: str = ""
    outputs: list[str] = field(default_factory=list)
    inputs: list[str] = field(default_factory=list)
    """Those that build.ninja names, apart from the ones that only have to be made first."""
    after: list[str] = field(default_factory=list)
    """The ones that only have to be made first."""


class Manifest:
    """A file such as build.ninja, whose paths are relative to `cwd`."""

    def __init__(self, program: str, file: Path, cwd: Path, env: Mapping[str, str]) -> None:
        self.folder = file.parent
        self.cwd = cwd
        self.env = env
        self.file = file
        self.command = [program, "-f", relative(self.file, cwd)]
        # A large build lists the same headers millions of times.
        self.absolute = cache(lambda spelling: absolute(spelling, str(cwd)))
        self.log = Log(self.folder / ".ninja_log", self.absolute)

    def edges(self, targets: list[str]) -> list[Edge]:
        """The steps that these targets need, with the inputs of aliases in the aliases' place."""
        edges, labels = self._graph(targets)
        aliases = {output: edge.inputs for edge in edges if edge.rule == _PHONY for output in edge.outputs}
        steps = [edge for edge in edges if edge.rule != _PHONY]
        commands = self._commands(steps, {self.absolute(label): label for label in labels})
        for step in steps:
            step.command = commands.get(step.outputs[0], "")
            step.inputs = _through_aliases(step.inputs, aliases)
        return steps

    def prerequisites(self, targets: list[str]) -> dict[str, list[str]]:
        """For each output and alias that these targets need, what must be made before it."""
        edges, _ = self._graph(targets)
        return {output: edge.inputs + edge.after for edge in edges for output in edge.outputs}

    def _graph(self, targets: list[str]) -> tuple[list[Edge], list[str]]:
        """The edges, and the files as Ninja spells them."""
        graph = self._tool("graph", *targets)
        labels = dict(_FILE.findall(graph))
        files = {node: self.absolute(label) for node, label in labels.items()}
        return _parse_graph(graph, files), list(labels.values())

    def all_outputs(self) -> set[str]:
        """Of every step and alias, whether or not a target needs it."""
        lines = self._tool("targets", "all").splitlines()
        return {self.absolute(line.rpartition(": ")[0]) for line in lines}

    def dependencies(self) -> dict[str, list[str]]:
        """For each output, the files that its command reported reading."""
        found = {}
        for block in filter(None, self._tool("deps").split("\n\n")):
            heading, *inputs = block.strip("\n").split(f"\n{_INDENT}")
            found[self.absolute(heading.rpartition(": #deps")[0])] = list(map(self.absolute, inputs))
        return found

    def _commands(self, steps: list[Edge], spellings: Mapping[str, str]) -> dict[str, str]:
        """By each step's first output."""
        commands = {}
        for entry in json.loads(self._tool("compdb", "-x") or "[]", strict=False):
            commands[self.absolute(entry["output"])] = entry["command"]
        # That leaves out the steps without inputs, such as a custom target that always runs.
        lacking = [step.outputs[0] for step in steps if not step.inputs and step.outputs[0] not in commands]
        for start in range(0, len(lacking), _TARGETS_PER_QUERY):
            outputs = lacking[start : start + _TARGETS_PER_QUERY]
            lines = self._tool("commands", "-s", *[spellings[path] for path in outputs]).splitlines()
            if len(lines) == len(outputs):
                commands.update(zip(outputs, lines, strict=True))
        return commands

    def _tool(self, *arguments: str) -> str:
        """The output of one of Ninja's tools, or nothing if it fails."""
        output = process.try_capture([*self.command, "-t", *arguments], env=self.env, cwd=self.cwd) or ""
        return output.replace("\r\n", "\n")


def _parse_graph(text: str, files: Mapping[str, str]) -> list[Edge]:
    ovals = {node: Edge(rule) for node, rule in _OVAL.findall(text)}
    edges = list(ovals.values())
    for tail, head, rule, is_order_only in _ARROW.findall(text):
        if rule:
            edges.append(Edge(rule, outputs=[files[head]], inputs=[files[tail]]))
        elif is_order_only:
            ovals[head].after.append(files[tail])
        elif head in ovals:
            ovals[head].inputs.append(files[tail])
        elif head in files:
            # An output that no target needs has no label.
            ovals[tail].outputs.append(files[head])
    return edges


def _through_aliases(inputs: list[str], aliases: Mapping[str, list[str]]) -> list[str]:
    found = dict.fromkeys(inputs)
    pending = list(inputs)
    while pending:
        for path in aliases.get(pending.pop(), ()):
            if path not in found:
                found[path] = None
                pending.append(path)
    return list(found)
