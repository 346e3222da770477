"""Partitions a manifest into parts. Every file has exactly one owner."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace

from wheelset.config.model import Part
from wheelset.host import patterns
from wheelset.host.errors import Problems, listing
from wheelset.pack.link_chains import forwarders_in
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
    owned: dict[str | None, list[Entry]] = {key: [] for key in (*parts, None)}
    contested: dict[tuple[str, ...], list[str]] = {}
    forwarders = forwarders_in(manifest)
    for entry in manifest:
        claims = _claims(entry, parts)
        # A main wheel can count on its parts, but a part can count only on its own files.
        if claims and entry.path in forwarders:
            claims = _claims(forwarders[entry.path], parts)
        if len(claims) > 1:
            contested.setdefault(claims, []).append(entry.path)
        owned[claims[0] if claims else None].append(entry)
    _check(parts, owned, contested, may_be_empty)
    longest_first = sorted(packages, key=len, reverse=True)
    for key, part in parts.items():
        if part.package:
            owned[key] = [_moved(entry, part.package, longest_first) for entry in owned[key]]
    manifests = {key: Manifest(entries) for key, entries in owned.items()}
    if any(part.package for part in parts.values()):
        from wheelset.pack.moved_exports import follow_moves

        follow_moves(manifests.values())
    return manifests


def owner_of(entry: Entry, parts: Mapping[str, Part]) -> str | None:
    return next(iter(_claims(entry, parts)), None)


def _claims(entry: Entry, parts: Mapping[str, Part]) -> tuple[str, ...]:
    if entry.part and entry.part in parts:
        return (entry.part,)
    if entry.path.startswith(METADATA):
        return ()
    path = installed_path(entry.path)
    return tuple(key for key, part in parts.items() if patterns.matches(path, part.files))


def _check(
    parts: Mapping[str, Part],
    owned: dict[str | None, list[Entry]],
    contested: dict[tuple[str, ...], list[str]],
    may_be_empty: Collection[str],
) -> None:
    problems = Problems()
    for claims, paths in contested.items():
        problems.add(
            f"the parts {' and '.join(claims)} all claim these files:" + listing(paths),
            'exclude them from all but one part, with a pattern that starts with "!"',
        )
    for key, part in parts.items():
        if owned[key] or key in may_be_empty or any(key in claims for claims in contested):
            continue
        problems.add(
            f"the files of the part {key} match nothing: {', '.join(part.files) or 'it has no patterns'}",
            "write globs for paths inside the wheel, not in the source tree",
        )
    problems.raise_any()


def _moved(entry: Entry, package: str, project_packages: list[str]) -> Entry:
    top = entry.path.partition("/")[0]
    # A precompiled wheel's bundled libraries stay where the run paths of its binaries look for them.
    if scheme_of(entry.path) or top == package or top.endswith(".libs"):
        return entry
    old_package = next((name for name in project_packages if entry.path.startswith(f"{name}/")), None)
    if old_package is None and top not in _PREFIX_FOLDERS:
        old_package = top
    inner_path = entry.path.removeprefix(f"{old_package}/") if old_package else entry.path
    return replace(entry, path=f"{package}/{inner_path}", moved_from=entry.path)
