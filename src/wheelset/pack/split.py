"""Partitions a manifest into parts. Every file has exactly one owner."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace

from wheelset.config.model import Part
from wheelset.host import patterns
from wheelset.host.errors import Problems, listing
from wheelset.wheel.manifest import METADATA, Entry, Manifest, installed_path, scheme_of

# Top folders of an install prefix, which a move must keep.
_PREFIX_FOLDERS = ("bin", "include", "lib", "lib64", "libexec", "share", "cmake")


def partition(
    manifest: Manifest,
    parts: Mapping[str, Part],
    packages: Iterable[str] = (),
    may_be_empty: Collection[str] = (),
) -> dict[str | None, Manifest]:
    """Each part's files, moved to its package if it has one. The rest is under None."""
    if not parts:
        return {None: manifest}
    owned: dict[str | None, list[Entry]] = {**{key: [] for key in parts}, None: []}
    contested: dict[tuple[str, ...], list[str]] = {}
    for entry in manifest:
        claims = _claims(entry, parts)
        if len(claims) > 1:
            contested.setdefault(claims, []).append(entry.path)
        owned[claims[0] if claims else None].append(entry)
    problems = Problems()
    for claims, paths in contested.items():
        problems.add(
            f"the parts {' and '.join(claims)} all claim these files:" + listing(paths),
            'take them out of one with a "!" pattern',
        )
    for key, part in parts.items():
        if not owned[key] and key not in may_be_empty and not any(key in claims for claims in contested):
            problems.add(
                f"the files of the part {key} match nothing: {', '.join(part.files) or 'it has no patterns'}",
                "the patterns are globs on paths in the wheel",
            )
    problems.raise_any()
    packages = sorted(packages, key=len, reverse=True)
    return {
        key: Manifest(_moved(entries, parts[key].package if key else None, packages))
        for key, entries in owned.items()
    }


def owner_of(entry: Entry, parts: Mapping[str, Part]) -> str | None:
    return next(iter(_claims(entry, parts)), None)


def _claims(entry: Entry, parts: Mapping[str, Part]) -> tuple[str, ...]:
    if entry.part and entry.part in parts:
        return (entry.part,)
    if entry.path.startswith(METADATA):
        return ()
    return tuple(
        key for key, part in parts.items() if patterns.matches(installed_path(entry.path), part.files)
    )


def _moved(entries: list[Entry], package: str | None, packages: list[str]) -> Iterable[Entry]:
    for entry in entries:
        top = entry.path.partition("/")[0]
        # Bundled libraries of a donor stay where the run paths of its binaries look for them.
        if package is None or scheme_of(entry.path) or top == package or top.endswith(".libs"):
            yield entry
            continue
        old = next(
            (name for name in packages if entry.path.startswith(f"{name}/")),
            "" if top in (*_PREFIX_FOLDERS, entry.path) else top,
        )
        yield replace(entry, path=f"{package}/{entry.path[len(old) :].lstrip('/')}", moved_from=entry.path)
