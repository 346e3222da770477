"""Divides a wheel's files into those that an install follows in the source tree, and those that it keeps itself."""

from __future__ import annotations

import os
import posixpath
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from wheelset.binary import looks_binary
from wheelset.host import patterns
from wheelset.produce.build import Build
from wheelset.produce.produced import Produced
from wheelset.produce.sources import EXCLUDED, IGNORED
from wheelset.runtime.editable_support.view import BUILT, FOLDER, HIDDEN, View
from wheelset.wheel.build_record import short_hash
from wheelset.wheel.content import OnDisk
from wheelset.wheel.manifest import Entry, Manifest, installed_path, scheme_of

if TYPE_CHECKING:
    from wheelset.runtime.editable_support.view import Mapped

_MODULE_BINARIES = (".so", ".pyd")


@dataclass
class Layout:
    built: dict[str, Entry] = field(default_factory=dict)
    """By path in site-packages."""
    live: dict[str, str] = field(default_factory=dict)
    """The source of each other file."""
    mappings: list[Mapped] = field(default_factory=list)
    """The source folders in which a new file joins the install."""
    fixed: dict[str, dict[str, str]] = field(default_factory=dict)
    """By folder, the names that the mappings do not explain."""
    is_mixed: bool = False
    unshipped: list[str] = field(default_factory=list)
    """The modules that `exclude` leaves out of a wheel, and the folders that hold no others."""

    def view_data(self) -> dict[str, object]:
        data: dict[str, object] = {"mappings": self.mappings, "fixed": self.fixed, "is_mixed": self.is_mixed}
        return data | {"layout_id": short_hash(data)}

    def fix(self, path: str, kind: str) -> None:
        while path:
            path, _, name = path.rpartition("/")
            self.fixed.setdefault(path, {})[name] = kind
            kind = FOLDER


def plan_layout(build: Build, manifest: Manifest, produced: Produced) -> Layout:
    layout = Layout()
    entries = {installed_path(entry.path): entry for entry in manifest if not scheme_of(entry.path)}
    for path, entry in entries.items():
        if source := _live_source(build, entry, produced):
            layout.live[path] = source
        else:
            layout.built[path] = entry

    mappings = {*_of_packages(build), *_of_files_rules(build, layout), *_of_installs(build, layout, produced)}
    layout.mappings = sorted(mappings, key=lambda mapped: (len(mapped[0]), mapped[2] is None, mapped[1]))
    view = View("", layout.view_data() | {"fixed": {}})
    listing = cache(view.listing)

    def mapped_source(path: str) -> str | None:
        folder, _, name = path.rpartition("/")
        return listing(folder).get(name)

    named = {path: source for path, source in layout.live.items() if mapped_source(path) != source}
    hidden = [path for path in _unwanted(build, entries) if path not in entries and mapped_source(path)]

    for start, _, _, _ in layout.mappings:
        layout.fix(start, FOLDER)
    for path in hidden:
        layout.fix(path, HIDDEN)
    for path, kind in (named | dict.fromkeys(layout.built, BUILT)).items():
        layout.fix(path, kind)
    overlaps = any(pattern or len(view.sources(start)) > 1 for start, _, pattern, _ in layout.mappings)
    layout.is_mixed = bool(layout.built or named or overlaps)
    layout.unshipped = _unshipped(build, entries)
    return layout


def _live_source(build: Build, entry: Entry, produced: Produced) -> str | None:
    """The file whose edits the entry should follow. None for what a build made, which each environment has its own of."""
    if not isinstance(entry.content, OnDisk):
        return None
    source = entry.content.path
    if source in produced.generated or source.startswith(os.path.join(build.build_dir.root, "")):
        return None
    is_made_elsewhere = entry.native and not entry.copy_of
    if is_made_elsewhere and (not build.sources.holds(source) or looks_binary(entry.path, entry.content)):
        return None
    return source


def _of_packages(build: Build) -> Iterator[Mapped]:
    for path, spelling in build.plan.config.package_sources.items():
        source = build.path(spelling)
        if source.is_dir() and not source.is_relative_to(build.build_dir.root):
            yield path, str(source), None, True


def _of_files_rules(build: Build, layout: Layout) -> Iterator[Mapped]:
    for rule in build.plan.config.files:
        base, rest = patterns.split_at_wildcard(build.plan.root, build.expand(rule.from_))
        if rule.rename or scheme_of(rule.to) or base.is_file() or not build.sources.holds_folder(str(base)):
            continue
        # A rule that picks up what a build leaves there would show another environment's binaries.
        origin = f'the files rule "{rule.from_}"'
        takes_built = any(entry.origin == origin for entry in layout.built.values())
        takes_live = any(Path(source).is_relative_to(base) for source in layout.live.values())
        if takes_live or not takes_built:
            yield _mapping(installed_path(f"{rule.to}/").strip("/"), base, rest)


def _of_installs(build: Build, layout: Layout, produced: Produced) -> Iterator[Mapped]:
    """Where install(DIRECTORY) puts a folder shows in where its files went."""
    for glob in produced.installed:
        base, rest = patterns.split_at_wildcard(build.plan.root, glob)
        if not rest:
            continue
        prefix = os.path.join(base, "")
        starts = set()
        for path, source in layout.live.items():
            below = "/" + source.removeprefix(prefix).replace(os.sep, "/")
            if source.startswith(prefix) and f"/{path}".endswith(below):
                starts.add(f"/{path}".removesuffix(below).lstrip("/"))
        yield from (_mapping(start, base, rest) for start in starts)


def _mapping(start: str, source: Path, glob: str) -> Mapped:
    if glob in ("", "*", "**", "**/*"):
        return start, str(source), None, True
    return start, str(source), patterns.compile_glob(glob).pattern, "/" in glob or "**" in glob


def _unwanted(build: Build, entries: dict[str, Entry]) -> Iterator[str]:
    """Files that went to a part's package, that other builds left, and modules that another tool built in place."""
    yield from (entry.moved_from for entry in entries.values() if entry.moved_from)
    for path, reason in build.collector.skipped:
        if path.endswith(_MODULE_BINARIES) or (path.endswith(".py") and reason not in (EXCLUDED, IGNORED)):
            yield path


def _unshipped(build: Build, entries: dict[str, Entry]) -> list[str]:
    modules = {
        path for path, reason in build.collector.skipped if reason == EXCLUDED and path.endswith(".py")
    }
    folders = set(map(posixpath.dirname, modules)).difference(map(posixpath.dirname, entries))
    return sorted(modules | folders)
