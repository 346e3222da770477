"""Making again the files that the old build generated: from a template, by its commands, or by setup.py itself."""

from __future__ import annotations

import os
import posixpath
import re
from collections.abc import Iterable

from packaging.version import InvalidVersion, Version

from wheelset.commands.init.draft import Draft, TomlTable, short_list, unique, without_empty
from wheelset.commands.init.existing import Existing
from wheelset.commands.init.file_command import file_command
from wheelset.commands.init.setuppy.command_lines import parse
from wheelset.commands.init.setuppy.observed import Observed, Process, is_feature_probe
from wheelset.commands.init.setuppy.places import Places
from wheelset.commands.init.setuppy.setup_command import SetupCommand, setup_command
from wheelset.host.languages import HEADER_SUFFIXES, SOURCE_SUFFIXES

_WORD = re.compile(r"\w+")
_INCLUDED_SUFFIXES = (*HEADER_SUFFIXES, *SOURCE_SUFFIXES)
_MAX_LISTED_OUTPUTS = 3


def as_template(observed: Observed, places: Places, path: str) -> str | None:
    """The text of a generated file, if it holds only the version and words that stand in the script."""
    text = observed["texts"].get(path)
    has_asked_tools = any(is_feature_probe(call) or path in call["wrote"] for call in observed["processes"])
    if not text or has_asked_tools:
        return None
    version = str(observed["metadata"]["version"])
    spellings = {version: "{project.version}"}
    numbers = _release_of(version)
    if len(numbers) == 3:
        spellings[", ".join(numbers)] = (
            "{project.version.major}, {project.version.minor}, {project.version.patch}"
        )

    rest = text
    for old, new in spellings.items():
        whole = rf"(?<![\w.]){re.escape(old)}(?![\w.])"
        text = re.sub(whole, new, text)
        rest = re.sub(whole, "", rest)
    script = places.script.replace("\\n", " ")
    words = set(_WORD.findall(rest))
    # A number may be a part of the version, or anything else that was computed.
    if any(word.isdigit() and word in numbers for word in words) or not words <= set(_WORD.findall(script)):
        return None
    return text


def _release_of(version: str) -> list[str]:
    try:
        return [str(number) for number in Version(version).release]
    except InvalidVersion:
        return []


def included_files(generated: Iterable[str], folders: Iterable[str]) -> list[str]:
    """The generated files that a source in or with these folders may include."""
    prefixes = tuple(folder + "/" for folder in folders)
    found = []
    for path in generated:
        is_below_top = "./" in prefixes and not path.startswith("build/")
        is_near = is_below_top or path.startswith(prefixes)
        if is_near and path.endswith(_INCLUDED_SUFFIXES) and "CMakeFiles/" not in path:
            found.append(path)
    return found


class Generators:
    def __init__(self, existing: Existing, observed: Observed, places: Places, draft: Draft) -> None:
        self._existing = existing
        self._observed = observed
        self._places = places
        self._draft = draft

    def add(self, needed: dict[str, str], calls: list[Process], *, skips_archives: bool) -> None:
        """`needed` has the phase in which each file was made. `calls` are the programs that wrote files."""
        left = {}
        for path, phase in needed.items():
            template = as_template(self._observed, self._places, path)
            spelled = self._places.path(path)
            if template is None or (self._existing.root / path).exists():
                left[path] = phase
            else:
                self._draft.append("commands", file_command(spelled, template))
        if not left:
            return
        if self._calls_are_enough(left, calls):
            self._draft.extend("commands", [self._command(call, left) for call in calls])
        else:
            self._add_setup_command(left, skips_archives=skips_archives)

    def _calls_are_enough(self, needed: Iterable[str], calls: list[Process]) -> bool:
        if self._observed["script_writes"] or self._observed["downloads"]:
            return False
        if not set(needed) <= {path for call in calls for path in call["wrote"]}:
            return False
        if self._has_compiled_a_tool():
            return False
        for call in calls:
            words = [
                self._places.text(word) for word in (*call["argv"][1:], call["cwd"], *call["env"].values())
            ]
            if any("{build}" in word or self._places.of_this_machine(word) for word in words):
                return False
        return True

    def _has_compiled_a_tool(self) -> bool:
        """What a feature probe builds is gone, or is an object."""
        lines = [
            parse(call["argv"], call["cwd"]) for call in self._observed["processes"] if is_feature_probe(call)
        ]
        outputs = [
            self._places.relative(line.output) for line in lines if line.output and not line.only_compiles
        ]
        return any(path in self._observed["generated"] for path in outputs)

    def _command(self, call: Process, needed: Iterable[str]) -> TomlTable:
        folder = self._places.relative(call["cwd"])
        spell = self._places.flag if folder == "." else self._places.text
        program, *words = map(spell, call["argv"])
        if self._places.of_this_machine(program):
            program = os.path.basename(program)
        return without_empty(
            {
                "run": [program, *words],
                "cwd": folder if folder != "." else "",
                "env": {name: self._places.text(value) for name, value in call["env"].items()},
                "outputs": self._outputs(path for path in needed if path in call["wrote"]),
            }
        )

    def _outputs(self, paths: Iterable[str]) -> list[str]:
        groups: dict[str, list[str]] = {}
        for path in sorted(map(self._places.path, paths)):
            path = path.replace(self._observed["ext_suffix"], "{python.ext-suffix}")
            glob = posixpath.join(posixpath.dirname(path), "*" + posixpath.splitext(path)[1])
            groups.setdefault(glob, []).append(path)
        outputs = []
        for glob, group in groups.items():
            is_own_folder = (
                glob.startswith("{build}") or not (self._existing.root / posixpath.dirname(glob)).exists()
            )
            outputs += [glob] if is_own_folder and len(group) > _MAX_LISTED_OUTPUTS else group
        return unique(outputs)

    def _add_setup_command(self, needed: dict[str, str], *, skips_archives: bool) -> None:
        names = short_list(sorted(posixpath.basename(path) for path in needed), limit=3)
        if {"backend", "later"} & set(needed.values()) or not (self._existing.root / "setup.py").is_file():
            self._draft.blockers.append(
                f"The old build generated {names}, at a step that cannot be run alone. "
                "Generate them in [[tool.wheelset.commands]]."
            )
            return
        how = SetupCommand(
            phases=set(needed.values()),
            skips_archives=skips_archives,
            skips_cython=bool(self._observed["cython_flags"]),
        )
        setup_command(self._existing, self._observed, how, self._outputs(needed), self._draft)
        self._draft.advice.append(
            f"setup.py still generates {names}, in every build, so keep it. To drop it, "
            "move that code to a script, and list the inputs of its [[tool.wheelset.commands]] entry."
        )
