"""Asking Ninja what a build.ninja says, and what its steps have read and when they ran."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import NamedTuple

from wheelset.host import process, storage
from wheelset.host.fingerprints import modified_at, stamp_of
from wheelset.produce.inputs.depfiles import absolute
from wheelset.produce.ninja.spelling import relative

_INDENT = "    "
_PHONY = "phony"
_LOG_LINE = re.compile(r"(?P<start>\d+)\t(?P<end>\d+)\t(?P<date>\d+)\t(?P<output>.*)\t\w+")
# The lines of `ninja -t graph`. An edge with one input and one output is a labelled arrow, and has no oval.
_FILE = re.compile(r'^"(\w+)" \[label="(.*)"\]$', re.MULTILINE)
_OVAL = re.compile(r'^"(\w+)" \[label="(.*)", shape=ellipse\]$', re.MULTILINE)
_ARROW = re.compile(r'^"(\w+)" -> "(\w+)"(?: \[(?:label=" (.*)"|arrowhead=none)\])?$', re.MULTILINE)


@dataclass
class Edge:
    """A step of the build. Paths are absolute."""

    rule: str
    command: str = ""
    outputs: list[str] = field(default_factory=list)
    inputs: list[str] = field(default_factory=list)
    """Those that build.ninja names, apart from the ones that only have to be made first."""


class Run(NamedTuple):
    """A line of Ninja's log: the last time that an output was made."""

    date: int
    duration: int

    def started(self, output: str) -> int:
        """Ninja logs when the command started, or else, before 1.12 and for some rules, the output's date."""
        modified = modified_at(stamp_of(output))
        # On Windows, Ninja counts time in units of its own.
        if os.name == "nt" or modified == self.date:
            return modified - self.duration
        return self.date


class Manifest:
    """The build.ninja in `folder`, whose paths are relative to `cwd`."""

    def __init__(self, program: str, folder: Path, cwd: Path, env: Mapping[str, str]) -> None:
        self.folder = folder
        self.cwd = cwd
        self.env = env
        self.file = folder / "build.ninja"
        self.log = folder / ".ninja_log"
        self.command = [program, "-f", relative(self.file, cwd)]
        # A large build lists the same headers millions of times.
        self.absolute = cache(lambda spelling: absolute(spelling, str(cwd)))

    def edges(self, targets: list[str]) -> list[Edge]:
        """The steps that these targets need, with the inputs of aliases in the aliases' place."""
        edges = self._parse_graph(self._tool("graph", *targets))
        commands = {}
        for entry in json.loads(self._tool("compdb", "-x") or "[]", strict=False):
            commands[self.absolute(entry["output"])] = entry["command"]
        aliases = {output: edge.inputs for edge in edges if edge.rule == _PHONY for output in edge.outputs}
        steps = [edge for edge in edges if edge.rule != _PHONY]
        for step in steps:
            step.command = commands.get(step.outputs[0], "")
            step.inputs = _through_aliases(step.inputs, aliases)
        return steps

    def all_outputs(self) -> set[str]:
        """Of every step and alias, whether or not a target needs it."""
        lines = self._tool("targets", "all").splitlines()
        return {self.absolute(line.rpartition(": ")[0]) for line in lines}

    def dependencies(self) -> dict[str, list[str]]:
        """For each output, the files that its command reported reading."""
        found: dict[str, list[str]] = {}
        inputs: list[str] = []
        for line in self._tool("deps").splitlines():
            if line.startswith(_INDENT):
                inputs.append(self.absolute(line.removeprefix(_INDENT)))
            elif line:
                inputs = []
                found[self.absolute(line.rpartition(": #deps")[0])] = inputs
        return found

    def runs(self) -> dict[str, Run]:
        """By output. Times are in nanoseconds."""
        runs = {}
        for line in self._log_lines():
            if match := _LOG_LINE.fullmatch(line):
                milliseconds = int(match["end"]) - int(match["start"])
                runs[self.absolute(match["output"])] = Run(int(match["date"]), milliseconds * 1_000_000)
        return runs

    def drop(self, outputs: Collection[str]) -> None:
        """Take these outputs out of the log. Ninja then makes them again, whatever their dates."""
        if not outputs:
            return
        kept = []
        for line in self._log_lines():
            match = _LOG_LINE.fullmatch(line)
            if not match or self.absolute(match["output"]) not in outputs:
                kept.append(f"{line}\n")
        storage.write_atomically(self.log, os.fsencode("".join(kept)))

    def _log_lines(self) -> list[str]:
        if not self.log.exists():
            return []
        return os.fsdecode(self.log.read_bytes()).splitlines()

    def _parse_graph(self, text: str) -> list[Edge]:
        files = {node: self.absolute(label) for node, label in _FILE.findall(text)}
        ovals = {node: Edge(rule) for node, rule in _OVAL.findall(text)}
        edges = list(ovals.values())
        for tail, head, rule in _ARROW.findall(text):
            if rule:
                edges.append(Edge(rule, outputs=[files[head]], inputs=[files[tail]]))
            elif head in ovals:
                ovals[head].inputs.append(files[tail])
            elif head in files:
                # An output that no target needs has no label.
                ovals[tail].outputs.append(files[head])
        return edges

    def _tool(self, *arguments: str) -> str:
        """The output of one of Ninja's tools, or nothing if it fails."""
        output = process.try_capture([*self.command, "-t", *arguments], env=self.env, cwd=self.cwd) or ""
        return output.replace("\r\n", "\n")


def _through_aliases(inputs: list[str], aliases: Mapping[str, list[str]]) -> list[str]:
    found = dict.fromkeys(inputs)
    pending = list(inputs)
    while pending:
        for path in aliases.get(pending.pop(), ()):
            if path not in found:
                found[path] = None
                pending.append(path)
    return list(found)
