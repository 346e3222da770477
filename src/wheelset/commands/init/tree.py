"""Finding and reading a project's own files, as opposed to caches and build outputs."""

from __future__ import annotations

import os
from collections.abc import Iterator
from pathlib import Path

from wheelset.host.patterns import BUILD_DIR_MARKER

_CACHES = ("__pycache__", "node_modules", ".tox", ".nox", ".mypy_cache", ".pytest_cache", ".ruff_cache")
_MARKERS = (BUILD_DIR_MARKER, "pyvenv.cfg", "CMakeCache.txt", "conda-meta")
_TOP_LEVEL_OUTPUTS = ("build", "dist", "_skbuild")
_MAX_TEXT_SIZE = 4 << 20


def is_derived(folder: Path) -> bool:
    """Whether a folder is a cache, an environment or a build dir."""
    if folder.name in _CACHES:
        return True
    return any(os.path.exists(folder / marker) for marker in _MARKERS)


def source_files(root: Path) -> Iterator[str]:
    """The relative paths of the project's files, in a stable order."""
    for parent, children, names in os.walk(root):
        children[:] = sorted(name for name in children if _holds_sources(Path(parent, name), root))
        for name in sorted(names):
            yield Path(parent, name).relative_to(root).as_posix()


def _holds_sources(folder: Path, root: Path) -> bool:
    if folder.name.startswith("."):
        return False
    if folder.parent == root and folder.name in _TOP_LEVEL_OUTPUTS:
        return False
    return not is_derived(folder)


def text_of(path: Path) -> str:
    """A file's text, for searching. A file that is missing, huge or binary counts as empty."""
    try:
        if path.stat().st_size > _MAX_TEXT_SIZE:
            return ""
        return path.read_text("utf-8-sig")
    except (OSError, UnicodeDecodeError):
        return ""
