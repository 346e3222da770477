"""What differs between two wheels or sets."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field

from wheelset.binary import Binary
from wheelset.commands.diff import spelling
from wheelset.commands.diff.side import Side
from wheelset.host import report
from wheelset.link.inject import add_import
from wheelset.link.loader_data import LOADER
from wheelset.target.abi import Suffix
from wheelset.wheel.manifest import Entry, installed_path
from wheelset.wheel.names import normalize
from wheelset.wheel.wheel import Wheel

LOST = "lost"
ADDED = "added"
CHANGED = "changed"
MOVED = "moved"

# Repair tools put a hash of its bytes into a bundled library's name.
_HASH = re.compile(r"-[0-9a-f]{8}(?:[0-9a-f]{24})?(?=[.-])")
_MAX_INIT_SIZE = 8 << 20
_MAX_IMPORT_SIZE = 64


@dataclass(frozen=True)
class Difference:
    area: str
    kind: str
    subject: str
    a: str | None = None
    b: str | None = None


@dataclass
class Comparison:
    a: list[str]
    """The file names of the first side's wheels."""
    b: list[str]
    differences: list[Difference] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    """What differs only because of how wheelset packs."""

    def lost(self, area: str) -> list[str]:
        return [item.subject for item in self.differences if item.area == area and item.kind == LOST]


def compare(a: Side, b: Side) -> Comparison:
    result = Comparison(a.filenames, b.filenames)
    result.differences += _compare_tags(a, b)
    result.differences += _compare_metadata(a, b)
    result.differences += _compare_descriptions(a, b)
    result.differences += _compare_requirements(a, b)
    result.differences += _compare_mappings("entry-points", a.entry_points(), b.entry_points())
    _compare_files(a, b, result)
    for label, side in (("A", a), ("B", b)):
        if side.parts:
            parts = ", ".join(part.id.name for part in side.parts)
            result.notes.append(f"{label} is a set: {side.main.id.name} with {parts}")
    return result


def _difference(area: str, subject: str, old: str | None, new: str | None) -> Difference:
    """The difference between two values, of which None means absent."""
    if new is None:
        return Difference(area, LOST, subject, old, new)
    if old is None:
        return Difference(area, ADDED, subject, old, new)
    return Difference(area, CHANGED, subject, old, new)


def _compare_mappings(area: str, old: Mapping[str, str], new: Mapping[str, str]) -> Iterator[Difference]:
    for key in sorted(old.keys() | new.keys()):
        if old.get(key) != new.get(key):
            yield _difference(area, key, old.get(key), new.get(key))


def _compare_sets(area: str, subject: str, old: set[str], new: set[str]) -> Iterator[Difference]:
    lost = sorted(old - new)
    added = sorted(new - old)
    if lost and len(old) == len(new) == 1:
        yield Difference(area, CHANGED, subject, lost[0], added[0])
        return
    for item in lost:
        yield Difference(area, LOST, subject, item, None)
    for item in added:
        yield Difference(area, ADDED, subject, None, item)


def _compare_tags(a: Side, b: Side) -> Iterator[Difference]:
    shared_parts = _part_names(a) & _part_names(b)
    return _compare_mappings("tags", _tag_facts(a, shared_parts), _tag_facts(b, shared_parts))


def _part_names(side: Side) -> set[str]:
    return {normalize(part.id.name) for part in side.parts}


def _tag_facts(side: Side, shared_parts: set[str]) -> dict[str, str]:
    facts = {
        "tag": _expanded_tag(side.main),
        "build tag": side.main.id.build,
        "variant label": side.main.id.label,
        "Root-Is-Purelib": str(side.main.purelib).lower(),
    }
    for part in side.parts:
        name = normalize(part.id.name)
        if name in shared_parts:
            facts[f"tag of {name}"] = _expanded_tag(part)
    return {key: value for key, value in facts.items() if value}


def _expanded_tag(wheel: Wheel) -> str:
    return ", ".join(sorted(wheel.id.tag.expand()))


def _compare_metadata(a: Side, b: Side) -> Iterator[Difference]:
    old = spelling.fields(a.main.metadata)
    new = spelling.fields(b.main.metadata)
    for name in sorted(old.keys() | new.keys()):
        yield from _compare_sets("metadata", name, old.get(name, set()), new.get(name, set()))


def _compare_descriptions(a: Side, b: Side) -> Iterator[Difference]:
    old = spelling.description(a.main.metadata)
    new = spelling.description(b.main.metadata)
    if old != new:
        yield _difference("metadata", "Description", _word_count(old), _word_count(new))


def _word_count(words: list[str]) -> str | None:
    if not words:
        return None
    return f"{len(words)} words"


def _compare_requirements(a: Side, b: Side) -> Iterator[Difference]:
    in_a = a.requirements()
    in_b = b.requirements()
    for key in sorted(in_a.keys() | in_b.keys()):
        old = in_a.get(key, {})
        new = in_b.get(key, {})
        lost = sorted(text for meaning, text in old.items() if meaning not in new)
        added = sorted(text for meaning, text in new.items() if meaning not in old)
        if lost and added:
            name = key[0]
            yield Difference("requirements", CHANGED, name, " | ".join(lost), " | ".join(added))
            continue
        for text in lost:
            yield Difference("requirements", LOST, text)
        for text in added:
            yield Difference("requirements", ADDED, text)


def _compare_files(a: Side, b: Side, result: Comparison) -> None:
    pairs = pair_files(a, b)
    for path in sorted(a.files.keys() - pairs.keys()):
        result.differences.append(Difference("files", LOST, path))
    for path in sorted(b.files.keys() - set(pairs.values())):
        if _is_loader(path):
            result.notes.append(f"{path} is wheelset's library loader, and only in B")
        else:
            result.differences.append(Difference("files", ADDED, path))
    for old_path, new_path in sorted(pairs.items()):
        _compare_file(a, old_path, b, new_path, result)


def _compare_file(a: Side, old_path: str, b: Side, new_path: str, result: Comparison) -> None:
    old = a.files[old_path]
    new = b.files[new_path]
    if old_path != new_path:
        result.differences.append(Difference("files", MOVED, old_path, old_path, new_path))
    if old.executable != new.executable:
        result.differences.append(Difference("modes", CHANGED, new_path, _mode(old), _mode(new)))
    if old.content.digest() == new.content.digest():
        return

    if _is_loader(new_path) and len(a.wheels) != len(b.wheels):
        result.notes.append(f"{new_path} differs, since wheelset's loader knows the parts")
    elif _only_adds_loader_import(old, new) or _only_adds_loader_import(new, old):
        result.notes.append(f"{new_path} differs only by the import of wheelset's loader")
    else:
        old_size = report.size(old.content.size)
        new_size = report.size(new.content.size)
        result.differences.append(Difference("files", CHANGED, new_path, old_size, new_size))

    if old_path in a.binaries and new_path in b.binaries:
        result.differences += _compare_binaries(new_path, a.binaries[old_path], b.binaries[new_path])


def _mode(entry: Entry) -> str:
    return "executable" if entry.executable else "not executable"


def _is_loader(path: str) -> bool:
    return posixpath.basename(path) == f"{LOADER}.py"


def _only_adds_loader_import(before: Entry, after: Entry) -> bool:
    if not after.path.endswith("/__init__.py") or before.content.size >= _MAX_INIT_SIZE:
        return False
    growth = after.content.size - before.content.size
    if not 0 < growth < _MAX_IMPORT_SIZE:
        return False
    try:
        return after.content.read() == add_import(before.content.read(), f"from . import {LOADER}")
    except (SyntaxError, ValueError, LookupError, RecursionError, MemoryError):
        return False


def pair_files(a: Side, b: Side) -> dict[str, str]:
    """The path in B of each file of A that is still there, perhaps under another name."""
    pairs = {path: path for path in a.files if path in b.files}
    only_in_a = _by_identity(a, a.files.keys() - pairs.keys())
    only_in_b = _by_identity(b, b.files.keys() - pairs.keys())
    for identity, old_paths in only_in_a.items():
        new_paths = only_in_b.get(identity, [])
        if len(old_paths) == len(new_paths) == 1:
            pairs[old_paths[0]] = new_paths[0]
    return pairs


def _by_identity(side: Side, paths: Collection[str]) -> dict[str, list[str]]:
    groups: dict[str, list[str]] = {}
    for path in paths:
        groups.setdefault(_identity(side, path), []).append(path)
    return groups


def _identity(side: Side, path: str) -> str:
    """A path without what packing adds: a part's package, a bundled library's folder and hash, an ABI suffix."""
    original = installed_path(side.files[path].moved_from or path)
    if path not in side.binaries:
        return original
    folder, name = posixpath.split(original)
    if folder.endswith((".libs", ".dylibs")):
        return "bundled:" + without_hash(name)
    if suffix := Suffix.of(name):
        return original.removesuffix(suffix.text) + posixpath.splitext(name)[1]
    return original


def without_hash(library: str) -> str:
    return _HASH.sub("", library)


def _compare_binaries(path: str, old: Binary, new: Binary) -> Iterator[Difference]:
    yield from _compare_sets("libraries", path, _dependencies(old, new), _dependencies(new, old))
    if _run_path(old) != _run_path(new):
        yield _difference("run-paths", path, _run_path(old), _run_path(new))
    old_archs = "+".join(old.archs)
    new_archs = "+".join(new.archs)
    if old_archs != new_archs:
        yield Difference("architectures", CHANGED, path, old_archs, new_archs)


def _dependencies(binary: Binary, other: Binary) -> set[str]:
    """A bundled library is named after its file, whose version may be longer than the one in its soname."""
    names = set()
    for name in binary.needed:
        plain = without_hash(name)
        sonames = [soname for soname in other.needed if plain != name and plain.startswith(soname + ".")]
        names.add(next(iter(sonames), plain))
    return names


def _run_path(binary: Binary) -> str | None:
    if not binary.run_path:
        return None
    text = ":".join(binary.run_path)
    if not binary.passes_run_path_on:
        text += " (RUNPATH)"
    return text
