"""The text of a build.ninja."""

from __future__ import annotations

import json
import re
from collections.abc import Sequence
from pathlib import Path

from wheelset.host import process
from wheelset.host.errors import WheelsetError
from wheelset.produce.ninja import relative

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


class Graph:
    """Paths are relative to the project, where Ninja runs, so that messages and objects do not name its folder."""

    def __init__(self, root: Path, folder: Path, gpu_jobs: int) -> None:
        self._root = root
        # A bar cannot be escaped in a path, but a variable can hold one.
        self._lines = [
            f"builddir = {_value(relative(folder, root))}",
            "bar = |",
            f"pool gpu\n  depth = {gpu_jobs}",
            _RULES,
        ]
        self._compilations: list[dict[str, object]] = []

    def add(
        self,
        rule: str,
        output: Path,
        inputs: Sequence[Path],
        command: Sequence[str],
        implicit: Sequence[Path] = (),
        **variables: str,
    ) -> None:
        line = (
            f"build {self._paths([output])}: {rule} {self._paths(inputs)}"
            + f" | {self._paths(implicit)}" * bool(implicit)
        )
        self._lines += [
            line,
            *(
                f"  {name} = {_value(value)}"
                for name, value in {"line": process.join(command), **variables}.items()
            ),
        ]

    def note_compilation(self, source: Path, output: Path, command: Sequence[str]) -> None:
        self._compilations.append(
            {"directory": str(self._root), "file": str(source), "output": str(output), "arguments": command}
        )

    def text(self) -> str:
        return "\n".join(self._lines) + "\n"

    def compile_commands(self) -> str:
        return json.dumps(self._compilations, indent=1) + "\n"

    def _paths(self, paths: Sequence[Path]) -> str:
        return " ".join(
            re.sub(r"[ :]", r"$\g<0>", _value(relative(path, self._root))).replace("|", "${bar}")
            for path in paths
        )


def _value(text: str) -> str:
    if "\n" in text or "\r" in text:
        raise WheelsetError(
            f"a compiler's command line cannot hold a line break: {text[-200:]!r}",
            "in a macro's string, write \\n",
        )
    return text.replace("$", "$$")
