"""`tool.uv.cache-keys`. Without them, uv rebuilds a project only when pyproject.toml changes."""

from __future__ import annotations

from pathlib import Path, PurePosixPath

from wheelset.commands.init.draft import Data, Draft, lookup
from wheelset.commands.init.tree import source_files

# The usual suffixes are watched wherever native code is, so that a file of a new kind is not missed.
_USUAL = ("c", "cc", "cpp", "cu", "cuh", "h", "hpp")
_OTHERS = ("cxx", "c++", "hh", "hxx", "inc", "inl", "ipp", "hip", "m", "mm", "s", "S", "f", "f90", "F90",
           "pyx", "pxd", "pxi", "cmake")  # fmt: skip


def cache_keys(root: Path, draft: Draft) -> list[Data]:
    files = ["pyproject.toml", lookup(draft.tool, "version.file"), *draft.tool.get("requirements", [])]
    files += _native_globs([*source_files(root), *draft.files])
    keys: list[Data] = [{"file": name} for name in dict.fromkeys(files) if name]
    if lookup(draft.tool, "version.git"):
        keys.append({"git": {"commit": True, "tags": True}})
    variables = [
        *draft.tool.get("options", ()),
        *draft.tool.get("env", ()),
        *lookup(draft.tool, "cmake.forward-env", ()),
    ]
    return keys + [{"env": name} for name in dict.fromkeys(variables)]


def _native_globs(paths: list[str]) -> list[str]:
    """One per top folder: a `**` at the root would walk the environment, and see what builds generate."""
    suffixes: dict[str, set[str]] = {}
    lists: set[str] = set()
    for path in map(PurePosixPath, paths):
        prefix = f"{path.parts[0]}/**/" if len(path.parts) > 1 else ""
        if path.name == "CMakeLists.txt":
            lists.add(prefix + path.name)
        elif path.suffix[1:] in (*_USUAL, *_OTHERS):
            suffixes.setdefault(prefix, set(_USUAL)).add(path.suffix[1:])
    return sorted(lists) + [
        f"{prefix}*.{{{','.join(sorted(found))}}}" for prefix, found in sorted(suffixes.items())
    ]
