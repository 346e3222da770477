"""Chooses the files of an sdist."""

from __future__ import annotations

import os
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from wheelset.binary import looks_binary
from wheelset.host import patterns
from wheelset.host.errors import Problems
from wheelset.host.git import empty_submodules
from wheelset.pack.sdist import notes
from wheelset.pack.sdist.gaps import SECRET, refer_to_skipped, refuse_empty_submodules, warn_of_gaps
from wheelset.pack.sdist.surroundings import Surroundings, is_secret
from wheelset.produce.earlier_outputs import EarlierOutputs
from wheelset.produce.references.found import Need, Reference, References, Use, is_link_up
from wheelset.produce.references.project import CONFIGURATION, FILES_RULE, read_project
from wheelset.produce.references.words import NATIVE_SUFFIXES, TextReader
from wheelset.produce.sources import GENERATED_MARKERS, Collector, Ignored
from wheelset.resolve.plan import SdistPlan
from wheelset.wheel.content import OnDisk
from wheelset.wheel.manifest import Entry

_NEVER = ("/dist/", "/.venv/", "/venv/", "/.tox/", "/.nox/")


class SdistFiles(NamedTuple):
    """Paths are relative to the project, and may lead above it."""

    entries: dict[str, Entry]
    links_up: dict[str, str]
    """Links to a folder that holds them, each with that folder."""
    highest: str
    """The highest folder that a build passes through."""


def sdist_files(plan: SdistPlan, output_folder: Path) -> SdistFiles:
    """What git tracks (without git, the whole project), what the configuration names, and what those refer to."""
    files = _Files(plan, output_folder)
    files.read_references()
    files.add_project()
    files.add_named()
    files.add_referenced()
    files.add_ignored_of_rules()
    files.problems.raise_any()
    files.report()
    return SdistFiles(files.entries, files.links_up, files.highest)


class _Files:
    """Gathers entries, where the first one for a path stays."""

    def __init__(self, plan: SdistPlan, output_folder: Path) -> None:
        self._plan = plan
        self._root = plan.project.root
        self._named_links = _named_links(plan)
        git_ignored = Ignored(self._root, plan.checkout)
        # All that an sdist holds belongs in the next one, whatever its .gitignore files say.
        self._ignored = None if plan.project.sdist else git_ignored
        self._outputs = EarlierOutputs(
            plan.project, [plan.name, *_part_names(plan)], output_folder, git_ignored
        )
        self._collector = self._collector_without(plan.exclude)
        self._is_excluded = patterns.gitignore(plan.exclude)
        self._surroundings = Surroundings(plan, git_ignored)
        self._empty = [] if plan.project.sdist else empty_submodules(self._root)
        self._references = References(self._root, self._may_read, self._empty)
        self._reader = TextReader(self._references)
        self._used_links: set[Path] = set()
        self._offered: set[Path] = set()
        self.entries: dict[str, Entry] = {}
        self.links_up: dict[str, str] = {}
        self.highest = str(self._root)
        self.problems = Problems()

    def _collector_without(self, exclude: list[str]) -> Collector:
        return Collector(exclude, keep_dotfiles=True, outputs=self._outputs, keeps_link=self._keep_link_up)

    def _keep_link_up(self, link: str, path: str) -> bool:
        if not is_link_up(link) or not self._surroundings.holds(link):
            return False
        self.links_up[path] = self._label(os.path.realpath(link))
        self.highest = min(self.highest, os.path.commonpath([self._root, os.path.realpath(link)]), key=len)
        return True

    def read_references(self) -> None:
        if self._plan.project.sdist:
            return
        if self._surroundings.is_empty:
            # Then references serve only to find what is untracked or left out.
            self._references.least_need = Need.POSSIBLE
        config, *others = self._plan.tables
        self._reader = read_project(self._references, config, self._plan.cmake, others)
        used = [Path(item.path) for item in self._references.found.values() if item.need is not Need.UNLIKELY]
        passed = {place for path in used for place in (path, *path.parents)}
        self._used_links = {
            path for path in passed if path.is_symlink() and self._surroundings.holds(str(path))
        }

    def add_project(self) -> None:
        plan = self._plan
        top = plan.project.top
        if plan.checkout and top == self._root:
            for name in plan.checkout.tracked():
                # A tracked link, or a nested repository, may lead to files that are not.
                if os.path.lexists(self._root / name):
                    self._add(self._collector, self._root / name, "git", self._ignored)
            return
        never = list(_NEVER)
        if top != self._root:
            never += [self._label(top) + pattern for pattern in _NEVER]
        self._add(self._collector_without([*never, *plan.exclude]), top, "the project", self._ignored)

    def add_named(self) -> None:
        for pattern in self._plan.sources:
            for path in patterns.expand(self._root, pattern):
                # What lies above the project comes by its references.
                if path.is_relative_to(self._root) and not self._is_ignored(path):
                    self._add(self._collector, path, f'"{pattern}"', self._ignored)
        without_exclusions = self._collector_without([])
        for pattern in self._plan.required:
            self._add_matches(without_exclusions, pattern)
        for pattern in self._plan.include:
            self._add_matches(self._collector, pattern)

    def add_referenced(self) -> None:
        if self._plan.project.sdist:
            return
        references = self._references
        taken: set[Reference] = set()
        # CMake may compile files that it was not seen to name. Their #include lines count if they can lead out.
        reads_all = not self._surroundings.is_empty
        while True:
            for reference in [item for item in references.found.values() if item not in taken]:
                taken.add(reference)
                self._take(reference)
            self._reader.follow(self._unread_sources() if reads_all else [])
            if taken.issuperset(references.found.values()):
                break
        with self.problems.collect():
            refuse_empty_submodules(references, self._empty, self._is_excluded)

    def add_ignored_of_rules(self) -> None:
        """A files rule is how a wheel gets what git ignores, so a wheel from the sdist needs those files too."""
        if self._ignored is None:
            return
        for reference in list(self._references.found.values()):
            source = Path(reference.source)
            is_inside = source.is_relative_to(self._root) and source != self._root
            if reference.origin == FILES_RULE and is_inside and source.exists():
                with self.problems.collect():
                    self._add_ignored_of_rule(source, reference.need, self._ignored)

    def _add_ignored_of_rule(self, source: Path, need: Need, ignored: Ignored) -> None:
        collector = self._collector_without(self._plan.exclude)
        for entry in collector.collect(source, self._label(source), FILES_RULE, None):
            if entry.path in self.entries or self._is_stray_secret(entry, ignored, even_in_project=True):
                continue
            if self._may_be_built(entry):
                # This gets it a warning, unless the build is known to write it.
                self._references.add(str(self._root), entry.path, FILES_RULE, need, Use.COPIED)
            else:
                self.entries[entry.path] = entry

    def _may_be_built(self, entry: Entry) -> bool:
        """An sdist must not carry what this machine's build left behind."""
        assert isinstance(entry.content, OnDisk)
        file = Path(entry.content.path)
        if not self._references.written.isdisjoint(map(str, [file, *file.parents])):
            return True
        if entry.real_path and not self._may_read(entry.real_path):
            return True
        return looks_binary(entry.path, entry.content) or self._has_undeclared_outputs

    @cached_property
    def _has_undeclared_outputs(self) -> bool:
        return any(not command.outputs for table in self._plan.tables for command in table.commands)

    def _unread_sources(self) -> list[Reference]:
        sources = []
        for path, entry in self.entries.items():
            if path.endswith(NATIVE_SUFFIXES) and isinstance(entry.content, OnDisk):
                place = os.path.normpath(self._root / path)
                via = str(self._root)
                sources.append(
                    Reference(place, entry.content.path, via, path, "", Need.UNLIKELY, Use.MENTIONED)
                )
        return sources

    def _take(self, reference: Reference) -> None:
        source = Path(reference.source)
        if not self._may_read(reference.source) or not source.exists() or self._is_ignored(source):
            return
        label = self._label(reference.path)
        is_above = not Path(reference.path).is_relative_to(self._root)
        if self._comes_whole(reference, is_above):
            place = None if reference.path == reference.source else label
            self._add(self._collector, source, reference.origin, self._ignored, place, without_secrets=True)
        if is_above and not self._is_excluded(f"{label}/" if source.is_dir() else label):
            for file in self._surroundings.files_for(reference):
                if file not in self._offered:
                    self._offered.add(file)
                    self._add(self._collector, file, reference.origin, self._ignored, without_secrets=True)
        if label in self.entries or (source.is_dir() and not self._references.holds_project(reference.path)):
            self.highest = min(self.highest, reference.via, key=len)

    def _comes_whole(self, reference: Reference, is_above: bool) -> bool:
        """Whether it is taken even if git does not track it."""
        is_written = reference.path in self._references.written
        if os.path.isdir(reference.source):
            if reference.path == str(self._root) or (
                self._root.is_relative_to(reference.path) and reference.use is not Use.COPIED
            ):
                return False
            is_named = reference.origin == CONFIGURATION and reference.use is Use.SEARCHED and is_above
            return is_named or (reference.use is Use.COPIED and not is_written)
        if reference.need is not Need.UNLIKELY and not is_written:
            return True
        if is_secret(os.path.basename(reference.path)):
            return False
        if self._plan.checkout and self._ignored:
            is_source = reference.path.endswith(NATIVE_SUFFIXES) and is_above and not is_written
            return is_source or self._ignored.is_tracked(os.path.realpath(reference.source))
        return True

    def _may_read(self, path: str) -> bool:
        lexical = Path(os.path.normpath(path))
        return self._surroundings.holds(path) or not self._named_links.isdisjoint([lexical, *lexical.parents])

    def _add(
        self,
        collector: Collector,
        source: Path,
        origin: str,
        ignored: Ignored | None = None,
        destination: str | None = None,
        without_secrets: bool = False,
    ) -> None:
        """Add a file, or the files below a folder."""
        source = Path(self._references.without_links_up(str(source.parent)), source.name)
        if source in self._root.parents:
            # The project's own files must not come a second time, as ../python/a.c.
            for child in sorted(source.iterdir()):
                is_ignored = ignored and self._is_ignored(child)
                if not is_ignored and not collector.is_junk(child.name) and not _is_generated(child):
                    self._add(collector, child, origin, ignored, without_secrets=without_secrets)
            return
        with self.problems.collect():
            link_roots: list[Path] | None = self._link_roots(source)
            if source in self._named_links:
                link_roots = None
                ignored = ignored and ignored.within(source)
            if destination is None:
                destination = "" if source == self._root else self._label(source)
            for entry in collector.collect(source, destination, origin, link_roots, ignored):
                if ignored and self._is_stray_secret(entry, ignored, without_secrets):
                    collector.skip(entry.path, SECRET)
                else:
                    self.entries.setdefault(entry.path, entry)

    def _link_roots(self, source: Path) -> list[Path]:
        """The folders into which links may lead, besides what git tracks."""
        used = [link for link in self._used_links if link.is_relative_to(source)]
        if self._plan.project.sdist or source.is_relative_to(self._root):
            return [self._plan.project.top, *used]
        if source.is_symlink():
            return [self._surroundings.top, *used]
        return [self._surroundings.top, source, *used]

    def _is_stray_secret(self, entry: Entry, ignored: Ignored, even_in_project: bool) -> bool:
        assert isinstance(entry.content, OnDisk)
        if not is_secret(os.path.basename(entry.path)):
            return False
        real = Path(entry.content.path).resolve()
        return (even_in_project or not real.is_relative_to(self._root)) and not ignored.is_tracked(str(real))

    def _add_matches(self, collector: Collector, pattern: str) -> None:
        """Add what a pattern matches, which must be something."""
        paths = patterns.expand(self._root, pattern)
        if not paths:
            self.problems.add(
                f'"{pattern}" is named in pyproject.toml as a file for the sdist, but matches nothing',
                "correct the path",
            )
        for path in paths:
            is_absolute = os.path.isabs(pattern) and not path.is_relative_to(self._root)
            if is_absolute or (self._plan.project.sdist and not path.is_relative_to(self._plan.project.top)):
                self.problems.add(
                    f'"{pattern}" is outside the project, so an sdist cannot hold it',
                    "name a file of the repository, by a path relative to pyproject.toml",
                )
            else:
                self._add(collector, path, f'"{pattern}"')
        if not os.path.isabs(pattern):
            self.highest = min(self.highest, self._references.highest(str(self._root), pattern), key=len)

    def _is_ignored(self, path: Path) -> bool:
        """Git knows a path only without the links that lead to its folder."""
        if self._ignored is None or self._root.is_relative_to(path):
            return False
        is_folder = path.is_dir() and not path.is_symlink()
        real = os.path.join(self._collector.real_folder(path.parent), path.name)
        if self._named_links.intersection(path.parents):
            return self._ignored(str(path), is_folder) or self._ignored(real, is_folder)
        return self._ignored(str(path), is_folder) or self._ignored.covers(real, is_folder)

    def _label(self, path: str | Path) -> str:
        return self._references.label(str(path))

    def report(self) -> None:
        plan = self._plan
        skipped = self._collector.skipped
        notes.note_links_left_out(self._root, skipped, self.entries)
        unused = [self._label(path) for path in self._surroundings.left_out]
        notes.note_surroundings(plan, self.entries, unused, self._is_excluded)
        refer_to_skipped(plan, self._references, skipped)
        warn_of_gaps(self._references, self.entries, self._why_not)
        notes.warn_of_absent_paths(plan, self._references.absent)
        notes.warn_of_credentials_in_requirements(plan, self.entries)

    def _why_not(self, reference: Reference) -> str:
        source = Path(reference.source)
        label = self._label(reference.path)
        if not self._may_read(reference.source):
            return "it is outside the repository"
        if self._is_excluded(f"{label}/" if source.is_dir() else label):
            return "sdist.exclude matches it"
        if self._is_ignored(source) or self._is_ignored(source.resolve()):
            return "git ignores it"
        if is_secret(source.name):
            return SECRET
        return "git does not track it, or all that it holds is left out"


def _is_generated(path: Path) -> bool:
    return any((path / marker).exists() for marker in GENERATED_MARKERS)


def _part_names(plan: SdistPlan) -> list[str]:
    return [part.name or key for table in plan.tables for key, part in table.parts.items()]


def _named_links(plan: SdistPlan) -> set[Path]:
    """The symbolic links that the configuration names. Only these may lead out of the project."""
    links = set()
    for pattern in plan.sources + plan.required + plan.include:
        for path in patterns.expand(plan.project.root, pattern):
            if path.is_symlink():
                links.add(path)
    return links
