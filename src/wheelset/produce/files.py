"""`[[tool.wheelset.files]]`: files from anywhere."""

from __future__ import annotations

import posixpath
from pathlib import Path

from wheelset.binary import looks_binary
from wheelset.config.model import Files
from wheelset.host import patterns
from wheelset.host.errors import Problems, WheelsetError
from wheelset.host.fingerprints import digest_of
from wheelset.produce.build import Build
from wheelset.produce.generated.select import Generated
from wheelset.produce.produced import Produced
from wheelset.wheel.content import OnDisk
from wheelset.wheel.manifest import Entry


def collect_files(build: Build, rules: list[Files], generated: Generated, *, is_built: bool) -> Produced:
    """Unless the native build has run, a rule may match nothing."""
    produced = Produced()
    problems = Problems()
    for rule in rules:
        with problems.collect():
            pattern = build.expand(rule.from_)
            matches = patterns.expand(build.plan.root, pattern)
            if generated.leftovers:
                matches = generated.leftovers.drop_matches(matches)
            if is_built and _must_match(build, rule) and all(map(_is_empty_folder, matches)):
                usual = (
                    "correct `from` in that [[tool.wheelset.files]] rule, or build those files first; "
                    "if they may be absent, add optional = true"
                )
                raise WheelsetError(f'the files rule "{rule.from_}" matches nothing', rule.hint or usual)
            base, _ = patterns.split_at_wildcard(build.plan.root, pattern)
            produced.entries += generated.without_leftovers(_entries(build, rule, base, matches))
    problems.raise_any()
    _mark_native(build, produced, generated)
    return produced


def declared_inputs(build: Build, globs: list[str]) -> Produced:
    files = patterns.expand_files(build.plan.root, globs)
    return Produced(inputs={str(file): digest_of(file) for file in files}, watched=globs)


def _must_match(build: Build, rule: Files) -> bool:
    """A part's files are absent when that part is not being built."""
    if rule.optional:
        return False
    path = posixpath.join(rule.to, posixpath.basename(rule.from_))
    owners = {key for key, part in build.plan.config.parts.items() if patterns.matches(path, part.files)}
    if owners.intersection(build.prebuilt_parts.wheels):
        return False
    return not build.plan.parts_alone or bool(owners.intersection(build.plan.parts_alone))


def _is_empty_folder(path: Path) -> bool:
    return path.is_dir() and not any(path.iterdir())


def _entries(build: Build, rule: Files, base: Path, matches: list[Path]) -> list[Entry]:
    origin = f'the files rule "{rule.from_}"'
    folders = {match for match in matches if match.is_dir()}
    if rule.rename and (len(matches) > 1 or folders):
        raise WheelsetError(
            f"{origin} has rename, but matches more than one file",
            "make `from` match a single file, or remove `rename`",
        )
    entries: list[Entry] = []
    for match in matches:
        # A folder that matches brings all that is below it.
        if folders.isdisjoint(match.parents):
            entries += build.collector.collect(match, _destination(rule, base, match), origin, None)
    return entries


def _destination(rule: Files, base: Path, match: Path) -> str:
    """Paths keep their shape below `base`, which is the part of the pattern before its first wildcard."""
    if match != base:
        return posixpath.join(rule.to, rule.rename or match.relative_to(base).as_posix())
    if match.is_dir():
        return rule.to
    return posixpath.join(rule.to, rule.rename or match.name)


def _mark_native(build: Build, produced: Produced, generated: Generated) -> None:
    """Binaries, generated files and those that a checkout would lack count as the native build's."""
    folders = set()
    for entry in produced.entries:
        assert isinstance(entry.content, OnDisk)
        file = entry.content.path
        is_source = build.is_source(file)
        is_prebuilt = is_source and looks_binary(entry.path, entry.content)
        entry.native = is_prebuilt or not is_source or file in generated.current
        if entry.native:
            folders.add(Path(file).parent)
        if is_prebuilt:
            produced.prebuilt[file] = digest_of(file)
    produced.library_dirs = sorted(folders)
