"""`tool.uv.cache-keys`. Without them, uv rebuilds a project only when pyproject.toml changes."""

from __future__ import annotations

from pathlib import Path, PurePosixPath

from wheelset.commands.init.draft import Draft, TomlTable, lookup, unique
from wheelset.commands.init.tree import source_files
from wheelset.host.languages import HEADER_SUFFIXES, SOURCE_SUFFIXES

_NATIVE_SUFFIXES = (*SOURCE_SUFFIXES, *HEADER_SUFFIXES, ".ipp", ".cmake")
# These are watched wherever native code is, so that the first file of a new kind is not missed.
_ALWAYS_WATCHED = (".c", ".cc", ".cpp", ".cu", ".cuh", ".h", ".hpp")


def cache_keys(root: Path, draft: Draft) -> list[TomlTable]:
    files = ["pyproject.toml"]
    if version_file := lookup(draft.tool, "version.file"):
        files.append(version_file)
    files += draft.tool.get("requirements", [])
    files += _native_globs([*source_files(root), *draft.files])

    variables = [
        *draft.tool.get("options", ()),
        *draft.tool.get("env", ()),
        *lookup(draft.tool, "cmake.forward-env", ()),
    ]

    keys: list[TomlTable] = [{"file": name} for name in unique(files)]
    if lookup(draft.tool, "version.git"):
        keys.append({"git": {"commit": True, "tags": True}})
    keys += [{"env": name} for name in unique(variables)]
    return keys


def _native_globs(paths: list[str]) -> list[str]:
    """Globs for the native code, by top folder.

    A `**` at the root would walk the virtual environment, and see the files that builds generate.
    """
    cmake_lists: set[str] = set()
    suffixes_by_prefix: dict[str, set[str]] = {}
    for path in map(PurePosixPath, paths):
        prefix = ""
        if len(path.parts) > 1:
            prefix = f"{path.parts[0]}/**/"
        if path.name == "CMakeLists.txt":
            cmake_lists.add(prefix + path.name)
        elif path.suffix in _NATIVE_SUFFIXES:
            suffixes_by_prefix.setdefault(prefix, set(_ALWAYS_WATCHED)).add(path.suffix)

    globs = sorted(cmake_lists)
    for prefix, suffixes in sorted(suffixes_by_prefix.items()):
        alternatives = ",".join(suffix.removeprefix(".") for suffix in sorted(suffixes))
        globs.append(prefix + "*.{" + alternatives + "}")
    return globs
