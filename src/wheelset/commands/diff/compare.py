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
from wheelset.link.loader_plan import LOADER
from wheelset.wheel.manifest import Entry, installed_path
from wheelset.wheel.names import normalize

LOST, ADDED, CHANGED, MOVED = "lost", "added", "changed", "moved"

# Repair tools put a hash of its bytes into a bundled library's name.
_HASH = re.compile(r"-[0-9a-f]{8}(?:[0-9a-f]{24})?(?=[.-])")
_ABI_SUFFIX = re.compile(r"\.(?:abi3t?|(?:cpython-|cp|pypy)\d[^./]*)(?=\.(?:so|pyd)$)")
_MAX_INIT_SIZE = 8 << 20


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
    b: list[str]
    differences: list[Difference] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    """What differs only because of how wheelset packs."""

    def lost(self, area: str) -> list[str]:
        return [item.subject for item in self.differences if (item.area, item.kind) == (area, LOST)]


def compare(a: Side, b: Side) -> Comparison:
    result = Comparison(a.filenames, b.filenames)
    result.differences += [
        *_tags(a, b),
        *_metadata(a, b),
        *_requirements(a, b),
        *_values("entry-points", a.entry_points(), b.entry_points()),
    ]
    _compare_files(a, b, result)
    for label, side in (("A", a), ("B", b)):
        if side.parts:
            parts = ", ".join(part.id.name for part in side.parts)
            result.notes.append(f"{label} is a set: {side.main.id.name} with {parts}")
    return result


def _values(area: str, a: Mapping[str, str], b: Mapping[str, str]) -> Iterator[Difference]:
    for key in sorted(a.keys() | b.keys()):
        if a.get(key) != b.get(key):
            kind = LOST if key not in b else ADDED if key not in a else CHANGED
            yield Difference(area, kind, key, a.get(key), b.get(key))


def _sets(area: str, subject: str, a: Collection[str], b: Collection[str]) -> list[Difference]:
    lost, added = sorted(set(a) - set(b)), sorted(set(b) - set(a))
    if lost and added and len(a) == len(b) == 1:
        return [Difference(area, CHANGED, subject, lost[0], added[0])]
    return [Difference(area, LOST, subject, item, None) for item in lost] + [
        Difference(area, ADDED, subject, None, item) for item in added
    ]


def _tags(a: Side, b: Side) -> Iterator[Difference]:
    shared = {normalize(part.id.name) for part in a.parts} & {normalize(part.id.name) for part in b.parts}

    def described(side: Side) -> dict[str, str]:
        main = side.main
        values = {
            "tag": ", ".join(sorted(main.id.tag.expand())),
            "build tag": main.id.build,
            "variant label": main.id.label,
            "Root-Is-Purelib": str(main.purelib).lower(),
        }
        for part in side.parts:
            if (name := normalize(part.id.name)) in shared:
                values[f"tag of {name}"] = ", ".join(sorted(part.id.tag.expand()))
        return {key: value for key, value in values.items() if value}

    return _values("tags", described(a), described(b))


def _metadata(a: Side, b: Side) -> Iterator[Difference]:
    first, second = spelling.fields(a.main.metadata), spelling.fields(b.main.metadata)
    for name in sorted(first.keys() | second.keys()):
        yield from _sets("metadata", name, first.get(name, ()), second.get(name, ()))
    old, new = spelling.description(a.main.metadata), spelling.description(b.main.metadata)
    if old != new:
        kind = LOST if not new else ADDED if not old else CHANGED
        counts = (f"{len(words)} words" if words else None for words in (old, new))
        yield Difference("metadata", kind, "Description", *counts)


def _requirements(a: Side, b: Side) -> Iterator[Difference]:
    first, second = a.requirements(), b.requirements()
    for key in sorted(first.keys() | second.keys()):
        old, new = first.get(key, {}), second.get(key, {})
        lost = sorted(text for meaning, text in old.items() if meaning not in new)
        added = sorted(text for meaning, text in new.items() if meaning not in old)
        if lost and added:
            yield Difference("requirements", CHANGED, key[0], " | ".join(lost), " | ".join(added))
        else:
            yield from (Difference("requirements", LOST, text) for text in lost)
            yield from (Difference("requirements", ADDED, text) for text in added)


def _compare_files(a: Side, b: Side, result: Comparison) -> None:
    pairs = _pairs(a, b)
    for path in sorted(a.files.keys() - pairs.keys()):
        _one_sided(LOST, path, result)
    for path in sorted(b.files.keys() - set(pairs.values())):
        _one_sided(ADDED, path, result)
    for old, new in sorted(pairs.items()):
        first, second = a.files[old], b.files[new]
        if old != new:
            result.differences.append(Difference("files", MOVED, old, old, new))
        if first.executable != second.executable:
            modes = ("executable" if entry.executable else "not executable" for entry in (first, second))
            result.differences.append(Difference("modes", CHANGED, new, *modes))
        if first.content.digest() == second.content.digest():
            continue
        if _is_loader(new) and len(a.wheels) != len(b.wheels):
            result.notes.append(f"{new} differs, since wheelset's loader knows the parts")
        elif _gains_the_loader(first, second) or _gains_the_loader(second, first):
            result.notes.append(f"{new} differs only by the import of wheelset's loader")
        else:
            sizes = (report.size(entry.content.size) for entry in (first, second))
            result.differences.append(Difference("files", CHANGED, new, *sizes))
        if old in a.binaries and new in b.binaries:
            result.differences += _binaries(new, a.binaries[old], b.binaries[new])


def _one_sided(kind: str, path: str, result: Comparison) -> None:
    if _is_loader(path) and kind == ADDED:
        result.notes.append(f"{path} is wheelset's library loader, and only in B")
    else:
        result.differences.append(Difference("files", kind, path))


def _is_loader(path: str) -> bool:
    return posixpath.basename(path) == f"{LOADER}.py"


def _gains_the_loader(before: Entry, after: Entry) -> bool:
    if not after.path.endswith("/__init__.py") or not 0 < after.content.size - before.content.size < 64:
        return False
    try:
        return before.content.size < _MAX_INIT_SIZE and after.content.read() == add_import(
            before.content.read(), f"from . import {LOADER}"
        )
    except (SyntaxError, ValueError, LookupError, RecursionError, MemoryError):
        return False


def _pairs(a: Side, b: Side) -> dict[str, str]:
    """The path in B of each file of A that is still there, perhaps under another name."""
    pairs = {path: path for path in a.files if path in b.files}
    lost, added = (_by_identity(side, side.files.keys() - pairs.keys()) for side in (a, b))
    for identity, paths in lost.items():
        if len(paths) == len(added.get(identity, ())) == 1:
            pairs[paths[0]] = added[identity][0]
    return pairs


def _by_identity(side: Side, paths: Collection[str]) -> dict[str, list[str]]:
    """Paths without what packing adds: a part's package, a bundled library's folder and hash, an ABI suffix."""
    found: dict[str, list[str]] = {}
    for path in paths:
        identity = installed_path(side.files[path].moved_from or path)
        folder, name = posixpath.split(identity)
        if path in side.binaries:
            bundled = folder.endswith((".libs", ".dylibs"))
            identity = f"bundled:{_HASH.sub('', name)}" if bundled else _ABI_SUFFIX.sub("", identity)
        found.setdefault(identity, []).append(path)
    return found


def _binaries(path: str, a: Binary, b: Binary) -> Iterator[Difference]:
    old, new = ({_HASH.sub("", need) for need in binary.needed} for binary in (a, b))
    yield from _sets("libraries", path, old, new)

    def run_path(binary: Binary) -> dict[str, str]:
        kind = "" if binary.passes_run_path_on else " (RUNPATH)"
        return {path: ":".join(binary.run_path) + kind} if binary.run_path else {}

    yield from _values("run-paths", run_path(a), run_path(b))
    yield from _values("architectures", {path: "+".join(a.archs)}, {path: "+".join(b.archs)})
