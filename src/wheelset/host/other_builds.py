"""The build systems that wheelset runs only through `commands`, and the signs that a project uses one."""

from __future__ import annotations

import os
import re
from pathlib import Path
from typing import NamedTuple

from wheelset.host.languages import SOURCE_SUFFIXES


class OtherBuild(NamedTuple):
    name: str
    programs: tuple[str, ...]
    markers: tuple[str, ...]
    """Globs of the files that configure it."""
    command: str

    @property
    def remedy(self) -> str:
        return (
            f"run `{self.command}` from [[tool.wheelset.commands]], take its modules with "
            "[[tool.wheelset.files]], and name them in tool.wheelset.require; the manual's proving.md has a recipe"
        )

    def marker_in(self, root: Path) -> str | None:
        for pattern in self.markers:
            for path in sorted(root.glob(pattern)):
                # Where case is ignored, BUILD also finds the folder build.
                if path.is_file():
                    return path.relative_to(root).as_posix()
        return None


MESON = OtherBuild("Meson", ("meson",), ("meson.build",), "meson compile")
CARGO = OtherBuild(
    "Cargo", ("cargo", "maturin"), ("Cargo.toml", "rust/Cargo.toml", "src/*/Cargo.toml"), "cargo build"
)
BAZEL = OtherBuild(
    "Bazel",
    ("bazel", "bazelisk"),
    ("MODULE.bazel", "WORKSPACE", "WORKSPACE.bazel", "BUILD.bazel", "BUILD"),
    "bazel build",
)
OTHER_BUILDS = (MESON, CARGO, BAZEL)

_COMPILED_SUFFIXES = (*SOURCE_SUFFIXES, ".rs", ".f", ".f90", ".F90")
_DECLARES_EXTENSIONS = re.compile(rb"[^#]*\b(ext_modules|cffi_modules|rust_extensions)\b")


def find_other_build(root: Path) -> OtherBuild | None:
    """The one that is configured in a folder which holds something to compile."""
    for other in OTHER_BUILDS:
        if other.marker_in(root) and _holds_compiled_sources(root):
            return other
    return None


def setup_py_compiles(root: Path) -> bool:
    script = root / "setup.py"
    return script.is_file() and any(map(_DECLARES_EXTENSIONS.match, script.read_bytes().splitlines()))


def _holds_compiled_sources(root: Path) -> bool:
    for parent, children, names in os.walk(root):
        if "pyvenv.cfg" in names and Path(parent) != root:
            children.clear()
            continue
        children[:] = [name for name in children if not name.startswith(".")]
        if any(name.endswith(_COMPILED_SUFFIXES) for name in names):
            return True
    return False
