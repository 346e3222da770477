"""From what the producers made to one manifest."""

from __future__ import annotations

import posixpath
import re
from dataclasses import replace

from wheelset.binary import may_be_binary, read_binary
from wheelset.config.model import BuildConfig, Libraries, Required
from wheelset.host import patterns, report
from wheelset.host.errors import Problems
from wheelset.wheel.content import Generated, OnDisk
from wheelset.wheel.manifest import Entry, Manifest


def assemble(entries: list[Entry], config: BuildConfig) -> Manifest:
    manifest = Manifest(entries)
    _collapse_links(manifest, config.libraries)
    for entry in [entry for entry in manifest if entry.path.startswith("{scripts}/")]:
        _use_installers_python(manifest, entry)
    return manifest


def check_required(paths: list[str], config: BuildConfig) -> None:
    problems = Problems()
    for rule in config.require:
        assert isinstance(rule, Required)
        if not any(map(patterns.compile_glob(rule.pattern).match, paths)):
            problems.add(
                f'the wheel must hold "{rule.pattern}", and nothing matches',
                rule.hint or "`wheelset plan` lists the files, and those that are skipped",
            )
    if not paths:
        problems.add("the wheel would hold no file", "name the Python package in tool.wheelset.packages")
    problems.raise_any()


def _use_installers_python(manifest: Manifest, entry: Entry) -> None:
    """Installers replace `#!python` with their environment's interpreter. Any other line would run another."""
    start = entry.content.read_at(0, min(entry.content.size, 512))
    if line := re.match(rb"#! *\S*/(?:env +)?python[\d.]*(?=\s)", start):
        text = b"#!python" + entry.content.read()[line.end() :]
        manifest.replace(replace(entry, content=Generated(text), copy_of=None, executable=True))


def _collapse_links(manifest: Manifest, libraries: Libraries) -> None:
    """A wheel cannot hold links, and each copy of a library would be loaded as another library."""
    if not any(entry.real_path for entry in manifest):
        return
    chains: dict[tuple[int, int], list[Entry]] = {}
    for entry in manifest:
        if (
            isinstance(entry.content, OnDisk)
            and may_be_binary(entry.path, entry.content)
            and not patterns.matches(entry.path, libraries.ignore)
        ):
            chains.setdefault((entry.content.stat.st_dev, entry.content.stat.st_ino), []).append(entry)
    opened = {*libraries.dlopen, *(name for group in libraries.preload for name in group.libraries)}
    renamed: dict[str, str] = {}
    for chain in chains.values():
        binary = (
            read_binary(chain[0].content, chain[0].path) if any(entry.real_path for entry in chain) else None
        )
        if binary and not binary.is_program and not (binary.modules and not binary.soname):
            renamed |= _keep_one(manifest, chain, binary.soname, opened)
    if renamed:
        _rename_in_cmake_files(manifest, renamed)


def _keep_one(manifest: Manifest, chain: list[Entry], soname: str | None, opened: set[str]) -> dict[str, str]:
    names = {posixpath.basename(entry.path): entry for entry in chain}
    # Without a soname, a linker records the name that it was given, which is the shortest.
    wanted = posixpath.basename(soname) if soname else min(names, key=len)
    kept = names.get(wanted) or min(chain, key=lambda entry: bool(entry.real_path))
    dropped = [entry for entry in chain if entry is kept or posixpath.basename(entry.path) not in opened]
    if posixpath.basename(kept.path) in opened:
        wanted = posixpath.basename(kept.path)
    for entry in dropped:
        manifest.remove(entry.path)
    manifest.add(replace(kept, path=posixpath.join(posixpath.dirname(kept.path), wanted)))
    report.detail(f"{', '.join(names)} are one library, packed as {wanted}")
    return {name: wanted for entry in dropped if (name := posixpath.basename(entry.path)) != wanted}


def _rename_in_cmake_files(manifest: Manifest, renamed: dict[str, str]) -> None:
    """An exported target names the end of the chain, and CMake checks that this file exists."""
    pattern = re.compile(b'(?<=/)(%s)(?=["\\s;)])' % b"|".join(re.escape(name.encode()) for name in renamed))
    for entry in [entry for entry in manifest if entry.path.endswith(".cmake")]:
        text, count = pattern.subn(lambda match: renamed[match[1].decode()].encode(), entry.content.read())
        if count:
            manifest.replace(replace(entry, content=Generated(text), copy_of=None))
