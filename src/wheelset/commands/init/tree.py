"""Which of a project's folders hold its sources."""

from __future__ import annotations

import os
from collections.abc import Iterator
from pathlib import Path

from wheelset.host.patterns import BUILD_DIR_MARKER

_CACHES = ("__pycache__", "node_modules", ".tox", ".nox", ".mypy_cache", ".pytest_cache", ".ruff_cache")
_MARKERS = (BUILD_DIR_MARKER, "pyvenv.cfg", "CMakeCache.txt", "conda-meta")


def is_derived(folder: str) -> bool:
    """Whether this is a cache, an environment or a build dir."""
    return os.path.basename(folder) in _CACHES or any(
        os.path.exists(os.path.join(folder, marker)) for marker in _MARKERS
    )


def source_files(root: Path) -> Iterator[str]:
    for folder, children, names in os.walk(root):
        outputs = ("build", "dist", "_skbuild") if folder == str(root) else ()
        children[:] = sorted(
            name
            for name in children
            if not name.startswith(".") and name not in outputs and not is_derived(os.path.join(folder, name))
        )
        yield from (Path(folder, name).relative_to(root).as_posix() for name in sorted(names))
