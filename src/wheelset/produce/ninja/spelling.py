"""Paths as Ninja spells them."""

from __future__ import annotations

from pathlib import Path


def relative(path: Path, cwd: Path) -> str:
    """Relative if it is inside `cwd`, and with forward slashes."""
    if path.is_relative_to(cwd):
        return path.relative_to(cwd).as_posix()
    return path.as_posix()


def escape_path(path: str) -> str:
    """For a manifest that sets the variable `bar`: a bar cannot be escaped in a path, but a variable can hold one."""
    return path.replace("$", "$$").replace(" ", "$ ").replace(":", "$:").replace("|", "${bar}")
