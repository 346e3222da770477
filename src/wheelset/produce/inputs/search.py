"""Noticing a file that appears where a tool has searched for one.

No compiler reports the places in which it looked in vain. But any file that could change a search lies in one of the
folders that were searched, under the name of a file that was read or asked for.
"""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from wheelset.host.fingerprints import stamp_of, trusted_stamp
from wheelset.produce import stored
from wheelset.produce.produced import Lookups

# As many as in <ATen/native/quantized/cpu/qnnpack/x.h>.
_MOST_PARTS_IN_A_NAME = 6


class _Listing(NamedTuple):
    """What lies below one of the folders."""

    stamps: dict[str, list[int] | None]
    """Of each folder that was listed. While they hold, so does `found`."""
    found: list[str]

    def holds(self) -> bool:
        return all(stamp_of(folder) == stamp for folder, stamp in self.stamps.items())


@dataclass(eq=False, repr=False)
class Search:
    """The files below some folders that have a wanted name, and are not among those that were read."""

    names: list[str] = field(default_factory=list)
    """Relative paths. The ways to name a file that was read are wanted too."""
    listings: dict[str, _Listing] = field(default_factory=dict)

    @classmethod
    def run(cls, folders: Iterable[str], names: Iterable[str], read: Collection[str] = ()) -> Search:
        search = cls(sorted(names))
        lister = _Lister(search.names, read)
        search.listings = {folder: lister.list(folder) for folder in sorted(folders)}
        return search

    @property
    def found(self) -> set[str]:
        return {path for listing in self.listings.values() for path in listing.found}

    @property
    def lookups(self) -> Lookups:
        return Lookups(set(self.listings), set(self.names), self.found)

    @property
    def listed_folders(self) -> set[str]:
        return {folder for listing in self.listings.values() for folder in listing.stamps}

    def changed(self, read: Collection[str] = ()) -> set[str]:
        """The files that have appeared or vanished. The search is brought up to date."""
        outdated = [folder for folder, listing in self.listings.items() if not listing.holds()]
        if not outdated:
            return set()
        before = self.found
        lister = _Lister(self.names, read)
        for folder in outdated:
            self.listings[folder] = lister.list(folder)
        return before ^ self.found

    def as_json(self) -> dict[str, object]:
        return {"names": self.names, "listings": dict(self.listings)}

    @classmethod
    def from_json(cls, data: object) -> Search:
        table = stored.value(data, dict)
        search = cls(stored.list_of(table.get("names"), str))
        for folder, listing in stored.value(table.get("listings"), dict).items():
            stamps, found = stored.row(listing, 2)
            search.listings[folder] = _Listing(stored.value(stamps, dict), stored.list_of(found, str))
        return search


def names_for(paths: Iterable[str]) -> set[str]:
    """The relative names by which a search could have found these files."""
    names: set[str] = set()
    for path in paths:
        parts = path.split(os.sep)[1:][-_MOST_PARTS_IN_A_NAME:]
        names.update("/".join(parts[start:]) for start in range(len(parts)))
    return names


class _Lister:
    """Lists only the folders that a wanted name leads through, so its cost does not grow with folders times names."""

    def __init__(self, names: Iterable[str], read: Collection[str]) -> None:
        self._read = read
        self._names = names_for(read).union(names)
        self._next_parts: dict[str, set[str]] = defaultdict(set)
        for name in self._names:
            prefix = ""
            for part in name.split("/"):
                self._next_parts[prefix].add(part)
                prefix += part + "/"

    def list(self, folder: str) -> _Listing:
        listing = _Listing({}, [])
        self._visit(folder, "", listing)
        return listing

    def _visit(self, folder: str, prefix: str, listing: _Listing) -> None:
        listing.stamps[folder] = trusted_stamp(folder)
        try:
            entries = ["..", *os.listdir(folder)]
        except OSError:
            return
        for entry in sorted(self._next_parts[prefix].intersection(entries)):
            name = prefix + entry
            path = os.path.normpath(os.path.join(folder, entry))
            if name + "/" in self._next_parts and os.path.isdir(path):
                self._visit(path, name + "/", listing)
            elif name in self._names and path not in self._read and os.path.isfile(path):
                listing.found.append(path)
