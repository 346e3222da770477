"""Tracing each file of the wheel back to where its content came from."""

from __future__ import annotations

import os
import posixpath
import re
import zipfile
from pathlib import Path

from wheelset.commands.init.setuppy.observed import Member
from wheelset.commands.init.setuppy.probe.journal import STAND_IN, Journal

_BINARY_MARKS = (b"\x7fELF", b"MZ", b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe", STAND_IN)
_OUTSIDE_PACKAGES = re.compile(r"[^/]+\.(dist-info|data)/")
_TEXT_SUFFIXES = (".py", ".pyi", ".h", ".hpp", ".pxi", ".txt", ".json", "VERSION")
_MAX_TEXT_SIZE = 2048
# Files that are shorter are often alike by chance.
_MIN_TELLING_SIZE = 16


def describe(journal: Journal, path: str) -> None:
    journal.report["wheel"] = os.path.basename(path)
    _keep_short_texts(journal)
    declared = {file["path"]: file["source"] for file in journal.report["files"]}
    staging = (journal.report.get("build_lib", "") + "/", "build/bdist.")
    by_size: dict[int, list[str]] = {}
    for name, (size, _) in journal.snapshot.items():
        if not name.startswith(staging):
            by_size.setdefault(size, []).append(name)

    with zipfile.ZipFile(path) as archive:
        for info in archive.infolist():
            if info.is_dir() or _OUTSIDE_PACKAGES.match(info.filename):
                continue
            data = archive.read(info)
            candidates = by_size.get(len(data), [])
            sources = _sources(journal, info.filename, data, declared.get(info.filename), candidates)
            journal.report["members"].append(_member(info.filename, data, sources))


def _sources(
    journal: Journal, path: str, data: bytes, declared: str | None, candidates: list[str]
) -> list[str]:
    def has_content(name: str) -> bool:
        file = Path(journal.absolute(name))
        return file.is_file() and file.read_bytes() == data

    if declared and has_content(declared):
        return [declared]
    namesakes = [name for name in candidates if posixpath.basename(name) == posixpath.basename(path)]
    # The one that shares most folders with the path in the wheel is the likeliest.
    folders = set(path.split("/"))
    namesakes.sort(key=lambda name: -len(folders.intersection(name.split("/"))))
    if found := list(filter(has_content, namesakes)):
        return found
    if len(data) < _MIN_TELLING_SIZE:
        return []
    return list(filter(has_content, candidates))


def _member(path: str, data: bytes, sources: list[str]) -> Member:
    is_binary = data.startswith(_BINARY_MARKS)
    name = posixpath.basename(path)
    if data.startswith(STAND_IN):
        is_module = name.endswith((".so", ".pyd")) and (not name.startswith("lib") or name.count(".") > 1)
    else:
        is_module = is_binary and f"PyInit_{name.partition('.')[0]}".encode() in data
    return {"path": path, "sources": sources, "is_binary": is_binary, "is_module": is_module}


def _keep_short_texts(journal: Journal) -> None:
    """A short file may be no more than a template."""
    for name in journal.report["generated"]:
        file = Path(journal.absolute(name))
        if name.endswith(_TEXT_SUFFIXES) and file.is_file() and file.stat().st_size <= _MAX_TEXT_SIZE:
            journal.report["texts"][name] = file.read_text(encoding="utf-8", errors="replace")
