"""The headers that sources read, going by depfiles and by their #include lines."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable
from pathlib import Path

from wheelset.produce.commands import kinds

_INCLUDE = re.compile(
    r"""^[ \t]*(?:#[ \t]*(?:include|import|embed)|\.?include|\.incbin)\s*["<']([^">'\n]+)""", re.M
)
_HAS_INCLUDE = re.compile(r"""__has_include\s*\(\s*["<]([^">\n]+)""")
_DEPFILE_WORD = re.compile(r"(?:\\ |\S)+")


def included_files(sources: Iterable[str], include_dirs: Iterable[str], tree: Iterable[str]) -> set[str]:
    """Whatever the sources may include. The search path is not known, so every namesake in `tree` counts."""
    namesakes: dict[str, list[str]] = {}
    for path in tree:
        namesakes.setdefault(os.path.basename(path), []).append(path)
    include_dirs = list(filter(os.path.isdir, include_dirs))
    found: set[str] = set()
    searched = set()
    pending = list(sources)
    read = set(pending)
    while pending:
        source = pending.pop()
        text = kinds.read_text(source)
        for name in {*_INCLUDE.findall(text), *_HAS_INCLUDE.findall(text)}:
            name = os.path.normpath(name)
            candidates = [os.path.join(os.path.dirname(source), name)]
            if name not in searched:
                searched.add(name)
                candidates += [os.path.join(folder, name) for folder in include_dirs]
                candidates += [
                    path for path in namesakes.get(os.path.basename(name), ()) if path.endswith(os.sep + name)
                ]
            for path in map(os.path.normpath, filter(os.path.isfile, candidates)):
                found.add(path)
                if path not in read:
                    read.add(path)
                    pending.append(path)
    return found


def read_depfile(depfile: str, work_folders: list[str]) -> list[str]:
    """The existing files that its rules depend on, in order. A compiler names the source first."""
    names = []
    for line in re.sub(r"\\\r?\n", " ", kinds.read_text(depfile)).splitlines():
        _, _, prerequisites = line.partition(": ")
        names += [word.replace("\\ ", " ") for word in _DEPFILE_WORD.findall(prerequisites)]
    # It does not say where the compiler ran.
    for base in [*map(str, Path(depfile).parents), *work_folders]:
        if names and os.path.isfile(os.path.join(base, names[0])):
            paths = [os.path.normpath(os.path.join(base, name)) for name in names]
            return list(filter(os.path.isfile, paths))
    return []
