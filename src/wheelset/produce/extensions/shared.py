"""Taking an object that was compiled for another Python, torch or variant, where this build would get the same.

Each build leaves evidence beside its objects. Another takes one if its own command is the same, and every file
that was read or searched for is the same. Its link then names a copy, and Ninja has no need of the compile.
"""

from __future__ import annotations

import shutil
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from wheelset.host import report, storage
from wheelset.host.fingerprints import UNSETTLED, Fingerprints, digest_of, stamp_of
from wheelset.produce import stored
from wheelset.produce.build import Build
from wheelset.produce.extensions.dialects import Gnu
from wheelset.produce.extensions.portable import Evidence, PortableCompile
from wheelset.produce.inputs.probes import DATE
from wheelset.produce.inputs.search import Search
from wheelset.produce.inputs.unsettled import warn_of_unsettled
from wheelset.produce.ninja.state import NinjaState
from wheelset.produce.produced import Produced

FORMAT = 1
_EVIDENCE = "evidence"
_COPIES = "shared"
_STATE = "shared.json"


@dataclass(eq=False, repr=False)
class Taken:
    """What the copies in one folder depend on."""

    files: Fingerprints = field(default_factory=Fingerprints)
    search: Search = field(default_factory=Search)
    stamps: dict[str, list[int]] = field(default_factory=dict)
    """Of each copy, by its compile's key."""

    @classmethod
    def read(cls, folder: Path) -> Taken:
        data = storage.load_state(folder / _STATE, FORMAT)
        try:
            files = stored.fingerprints(data.get("files"))
            return cls(files, Search.from_json(data.get("search")), stored.dict_of(data.get("stamps"), list))
        except stored.DamagedState:
            return cls()

    def write(self, folder: Path) -> None:
        data = {"files": self.files.saved, "search": self.search.as_json(), "stamps": self.stamps}
        storage.save_state(folder / _STATE, FORMAT, data)


class SharedObjects:
    def __init__(self, build: Build) -> None:
        self._build = build
        self._folder = build.build_dir.extensions
        self._compiles: dict[str, PortableCompile] = {}
        self._copies: dict[PortableCompile, Evidence | None] = {}
        """The evidence is read only if something may have changed."""
        self._last = last = Taken.read(self._folder)
        self._is_unchanged = not last.files.changed() and not last.search.changed(last.files.saved)
        self._files = Fingerprints(last.files.saved)

    @property
    def taken(self) -> set[str]:
        """The outputs that need not be compiled."""
        return {str(item.output) for item in self._copies}

    def object_for(self, dialect: Gnu, output: Path, prefix: list[str], command: list[str]) -> Path:
        """The file to link: `output`, or a copy of another build's."""
        item = PortableCompile(dialect, output, prefix, command)
        self._compiles[str(output)] = item
        # Ninja makes this folder only if it compiles, and the linker's response file goes there too.
        output.parent.mkdir(parents=True, exist_ok=True)
        copy = self._copy_of(item)
        if (
            self._is_unchanged
            and copy.exists()
            and self._last.stamps.get(self._identity(item)) == stamp_of(copy)
        ):
            self._copies[item] = None
            return copy
        for evidence, original in self._offers(item):
            if self._holds(item, evidence) and _place(original, copy, evidence.digest):
                evidence.save(self._evidence_file(self._folder / _COPIES, item))
                self._copies[item] = evidence
                return copy
        return output

    def _offers(self, item: PortableCompile) -> Iterator[tuple[Evidence, Path]]:
        """This build's own copy, then the objects of other builds."""
        if evidence := Evidence.load(self._evidence_file(self._folder / _COPIES, item)):
            yield evidence, self._copy_of(item)
        own = digest_of(self._evidence_file(self._folder, item))
        for folder in self._other_folders:
            file = self._evidence_file(folder, item)
            # What this build has compiled from the same files is for Ninja to judge.
            if digest_of(file) != own and (evidence := Evidence.load(file)):
                yield evidence, folder / item.output.relative_to(self._folder)

    @cached_property
    def _other_folders(self) -> list[Path]:
        """Their builds may be running, so whatever is copied from them is compared with its evidence."""
        root = self._build.build_dir.root
        if self._build.plan.settings.fresh:
            folders = root.glob("extensions/*")
        else:
            folders = root.parent.glob("*/extensions/*")
        return sorted(folder for folder in folders if folder != self._folder)

    def _holds(self, item: PortableCompile, evidence: Evidence) -> bool:
        if not item.can_share(evidence.read):
            return False
        read = {item.actual(path): digest for path, digest in evidence.read.items()}
        if any(self._files.digest(path) != digest for path, digest in read.items()):
            return False
        return item.unread(read, evidence.probed) == evidence.unread

    def settle(self) -> Produced:
        """Remember what the copies depend on, and return that. It is called once every compile has been named."""
        identities = set(map(self._identity, self._copies))
        if not self._is_unchanged or any(self._copies.values()) or identities != self._last.stamps.keys():
            self._last = self._taken_now()
            self._last.write(self._folder)
        if new := [item for item, evidence in self._copies.items() if evidence]:
            report.step(
                f"{len(new)} of {len(self._compiles)} objects are the same as in another build, and are not compiled"
            )
        self._remove_unused()
        return Produced(inputs=self._last.files.digests(), lookups=self._last.search.lookups)

    def check_unchanged(self) -> Produced:
        """A file that was saved since `settle` may be in the compiled objects, and is not in the copies."""
        files = self._last.files
        overtaken = Fingerprints(files.saved).changed()
        if overtaken:
            warn_of_unsettled(self._build, overtaken)
        return Produced(inputs=dict.fromkeys(overtaken, UNSETTLED))

    def _taken_now(self) -> Taken:
        read: set[str] = set()
        folders: set[str] = set()
        probed: set[str] = set()
        stamps = {}
        for item, evidence in self._copies.items():
            evidence = evidence or Evidence.load(self._evidence_file(self._folder / _COPIES, item))
            if evidence is None:
                # Without a stamp, the next build judges this copy anew.
                continue
            paths = set(map(item.actual, evidence.read))
            read |= paths
            folders |= item.folders(paths)
            probed.update(evidence.probed)
            stamps[self._identity(item)] = stamp_of(self._copy_of(item))
        self._files.track(sorted(read))
        return Taken(self._files, Search.run(folders, probed, read), stamps)

    def _remove_unused(self) -> None:
        used = {self._evidence_file(self._folder, item) for item in self._compiles.values()}
        for item in self._copies:
            used |= {self._copy_of(item), self._evidence_file(self._folder / _COPIES, item)}
        for pattern in (f"{_EVIDENCE}/*", f"{_COPIES}/*", f"{_COPIES}/{_EVIDENCE}/*"):
            for path in self._folder.glob(pattern):
                if path not in used and path.is_file():
                    path.unlink()

    def note_made(self, output: str, read: set[str], state: NinjaState) -> None:
        """Leave the evidence for an object that has just been compiled."""
        item = self._compiles.get(output)
        if item is None or not item.can_share(list(map(item.portable, read))):
            return
        digests = {item.portable(path): state.files.saved[path][1] for path in sorted(read)}
        probed = sorted({name for path in read for name in state.probes.get(path, ())} - {DATE})
        evidence = Evidence(digest_of(output), digests, probed, item.unread(read, probed))
        evidence.save(self._evidence_file(self._folder, item))

    def _identity(self, item: PortableCompile) -> str:
        """The key leaves out where Python and its packages are, and a copy holds only while they stay there."""
        return " ".join([item.key, *sorted(item.folders([]))])

    def _copy_of(self, item: PortableCompile) -> Path:
        return self._folder / _COPIES / item.output.name

    def _evidence_file(self, folder: Path, item: PortableCompile) -> Path:
        return folder / _EVIDENCE / f"{item.key}.json"


def _place(original: Path, copy: Path, digest: str) -> bool:
    if original != copy:
        copy.parent.mkdir(parents=True, exist_ok=True)
        with suppress(OSError):
            shutil.copyfile(original, copy)
    return digest_of(copy) == digest
