"""The text of a build.ninja."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TypedDict

from wheelset.host import process
from wheelset.host.errors import WheelsetError
from wheelset.host.redaction import hide_credentials
from wheelset.produce.ninja.spelling import escape_path, relative

_RULES = """\
rule run
  command = $line
  description = $title
rule gcc
  command = $line
  description = $title
  depfile = $dependencies
  deps = gcc
rule msvc
  command = $line
  description = $title
  deps = msvc
rule link
  command = $line
  description = $title
  rspfile = $objects
  rspfile_content = $in
"""


class _Compilation(TypedDict):
    """An entry of compile_commands.json."""

    directory: str
    file: str
    output: str
    arguments: Sequence[str]


class Graph:
    """The steps of a build.

    Paths are written relative to the project, where Ninja runs, so that messages and objects do not name its folder.
    """

    def __init__(self, root: Path, folder: Path, gpu_jobs: int) -> None:
        self._root = root
        self.folder = folder
        self._lines = [
            f"builddir = {_escape(relative(folder, root))}",
            "bar = |",
            f"pool gpu\n  depth = {gpu_jobs}",
            _RULES,
        ]
        self._compilations: list[_Compilation] = []
        self.compilers: set[str] = set()
        self.objects: list[Path] = []
        self.targets: dict[str, list[str]] = {}
        """By extension, the outputs that it needs, as Ninja spells them."""

    def add(
        self,
        rule: str,
        output: Path,
        inputs: Sequence[Path],
        command: Sequence[str],
        variables: Mapping[str, str],
        implicit: Sequence[Path] = (),
    ) -> None:
        """Add a step. `variables` are those that its rule reads, and `implicit` inputs are not in $in."""
        line = f"build {self._paths([output])}: {rule} {self._paths(inputs)}"
        if implicit:
            line += f" | {self._paths(implicit)}"
        self._lines.append(line)
        self._lines.append(f"  line = {_escape(process.join(command))}")
        for name, value in variables.items():
            self._lines.append(f"  {name} = {_escape(value)}")

    def add_target(self, extension: str, output: Path) -> None:
        self.targets.setdefault(extension, []).append(relative(output, self._root))

    def note_compilation(self, source: Path, output: Path, command: Sequence[str]) -> None:
        self.compilers.add(command[0])
        self._compilations.append(
            _Compilation(directory=str(self._root), file=str(source), output=str(output), arguments=command)
        )

    def text(self, targets: Sequence[str]) -> str:
        """Only `targets` are built, since an optional extension that was given up may have left steps."""
        default = "default " + " ".join(map(_escape_path, targets))
        return "\n".join([*self._lines, default]) + "\n"

    def compile_commands(self) -> str:
        return json.dumps(self._compilations, indent=1) + "\n"

    def _paths(self, paths: Sequence[Path]) -> str:
        return " ".join(_escape_path(relative(path, self._root)) for path in paths)


def _escape_path(path: str) -> str:
    return escape_path(_on_one_line(path))


def _escape(text: str) -> str:
    return _on_one_line(text).replace("$", "$$")


def _on_one_line(text: str) -> str:
    if "\n" in text or "\r" in text:
        raise WheelsetError(
            f"a compiler's command line cannot hold a line break: {hide_credentials(text)[-200:]!r}",
            "in a macro's string, write \\n",
        )
    return text
