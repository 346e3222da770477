"""Finds the one wheel that the `precompiled` setting names. It never falls back to a near match."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote, urljoin

from packaging.version import InvalidVersion, Version

from wheelset.archive.reader import ZipReader
from wheelset.archive.wheelfile import WheelFile
from wheelset.host import report
from wheelset.host.errors import WheelsetError, listing, nearest
from wheelset.produce.precompiled import stores
from wheelset.produce.precompiled.downloads import ARCHIVE_SUFFIXES, Downloads
from wheelset.produce.precompiled.installers.model import Store
from wheelset.produce.precompiled.match import Comparer, tag_fault, wrong_kind
from wheelset.produce.precompiled.network import Network
from wheelset.produce.precompiled.query import WheelQuery
from wheelset.produce.precompiled.ranges import RangeSource
from wheelset.produce.precompiled.stores import WheelLink
from wheelset.produce.precompiled.urls import Digest, describe_location, is_remote, local_path
from wheelset.produce.precompiled.wheel import PrecompiledWheel, record_of
from wheelset.wheel.names import normalize
from wheelset.wheel.wheel import WheelName

# How many wheels a search compares with the checkout. At one nightly a day, this is over half a year.
MAX_CANDIDATES = 200


def find_precompiled(query: WheelQuery) -> PrecompiledWheel:
    """The wheel whose binaries the build takes, with its parts."""
    wheel = Search(query, Network(query.target.env, query.root)).run()
    if not wheel.sources:
        report.warn(
            f"{wheel.describe()} has no build record, so its sources were not compared with this checkout"
        )
    report.step(f"taking the binaries of {wheel.describe()}")
    return wheel


class Candidate(NamedTuple):
    """A wheel for the right variant, Python and platform. It may not be downloaded yet."""

    location: str
    wheel: PrecompiledWheel


class Search:
    """One search, which remembers where it looked and what it rejected for its error messages."""

    def __init__(self, query: WheelQuery, network: Network) -> None:
        self._query = query
        self._network = network
        self._downloads = Downloads.from_env(query.target.env, network)
        self._comparer = Comparer(query)
        self._rejected: list[str] = []
        self._searched: list[str] = []
        # The locations of the stores that have the project, whether or not a wheel of it fits.
        self._holders: set[str] = set()

    def run(self) -> PrecompiledWheel:
        source = self._query.source
        if source == "auto":
            return self._by_sources()
        if source in self._query.spec.project.config.variants or source.startswith("+"):
            message = f'precompiled is "{source}", which names a variant and no version'
            raise WheelsetError(message, self._newest_in_stores_hint())
        if is_remote(source):
            return self._from_file(self._downloads.get(source), source)
        path = local_path(source, self._query.root)
        if source != "same" and path.exists():
            if path.is_dir():
                return self._from_folder(path)
            return self._from_file(path, str(path))
        try:
            version = Version(self._query.version if source == "same" else source)
        except InvalidVersion:
            message = f"precompiled names {source}, which does not exist"
            raise WheelsetError(message, _missing_path_hint(path)) from None
        return self._by_version(version)

    def _by_sources(self) -> PrecompiledWheel:
        """The newest wheel in the stores whose build record proves that it matches the checkout."""
        newest = None
        for candidate in islice(self._candidates(self._links_in_stores()), MAX_CANDIDATES):
            if candidate.wheel.sources and not self._comparer.differences(candidate.wheel):
                return self._take(candidate)
            if newest is None:
                newest = candidate.wheel
        message = self._not_found_message("whose sources match this checkout")
        if newest is None:
            raise WheelsetError(message, self._newest_in_stores_hint())
        differences = self._comparer.differences(newest) or ["it has no build record"]
        message += f"\nThe newest is {newest.describe()}, which differs:{listing(differences)}"
        raise WheelsetError(message, _checkout_hint(newest))

    def _by_version(self, version: Version) -> PrecompiledWheel:
        links = (link for link in self._links_in_stores() if _has_version(link.name, version))
        candidate = self._choose(links)
        if candidate is None:
            message = self._not_found_message(f"of version {version}")
            raise WheelsetError(message, self._newest_in_stores_hint())
        return self._take(candidate)

    def _from_file(self, path: Path, location: str) -> PrecompiledWheel:
        if path.name.endswith(ARCHIVE_SUFFIXES):
            return self._from_folder(self._downloads.unpack(path))
        wheel = PrecompiledWheel.read(WheelFile.open(path))
        if fault := wrong_kind(wheel, self._query):
            raise WheelsetError(
                f"{wheel.describe()} cannot be the precompiled wheel: {fault}",
                "name the main wheel of the same variant, Python and platform",
            )
        return self._take(Candidate(location, wheel))

    def _from_folder(self, folder: Path) -> PrecompiledWheel:
        links = stores.wheel_links(str(path) for path in sorted(stores.wheel_files(folder)))
        if not links:
            raise WheelsetError(f"{folder} holds no wheel", "name the folder that a build wrote to")
        self._searched.append(str(folder))
        # A name that holds a toolkit's version cannot be known here, but begins as the project's does.
        prefixes = tuple(normalize(name) for name in self._query.names)
        ours = [link for link in links if normalize(link.name.name).startswith(prefixes)]
        candidate = self._choose(self._newest_first(ours))
        if candidate is None:
            message = self._not_found_message("that fits")
            raise WheelsetError(message, "build one for this variant, Python and platform")
        return self._take(candidate)

    def _all_stores(self) -> Iterator[Store]:
        """The project's stores, then the indexes of pip and uv."""
        own = list(dict.fromkeys(self._query.stores()))
        yield from map(Store, own)
        installers = self._network.installers
        for store in installers.stores_for(self._query.names):
            if store.location not in own and not (store.is_public and installers.hides_pypi(self._holders)):
                yield store

    def _list_store(self, store: Store, name: str) -> list[WheelLink]:
        listed = stores.list_store(store, name, self._query.root, self._network)
        if listed.may_have_project:
            self._holders.add(store.location)
        return listed.wheels

    def _links_in_stores(self) -> Iterator[WheelLink]:
        """The project's wheels. A store is asked only if those before it had nothing suitable."""
        for store in self._all_stores():
            self._searched.append(describe_location(store.location))
            links = []
            for name in self._query.names:
                links += self._list_store(store, name)
            yield from self._newest_first(links)

    def _newest_first(self, links: list[WheelLink]) -> list[WheelLink]:
        def rank(link: WheelLink) -> tuple[Version, bool, bool, Version, str]:
            version = Version(link.name.version)
            has_our_label = version.local == self._query.label
            has_no_variant_label = link.name.label is None
            build_tag = link.name.build or ""
            return Version(version.public), has_our_label, has_no_variant_label, version, build_tag

        return sorted(links, key=rank, reverse=True)

    def _candidates(self, links: Iterable[WheelLink]) -> Iterator[Candidate]:
        for link in links:
            if fault := tag_fault(link.name, self._query):
                self._rejected.append(f"{link.name.filename}: {fault}")
                continue
            wheel = PrecompiledWheel.read(self._open_lazily(link))
            fault = wrong_kind(wheel, self._query)
            if not fault:
                yield Candidate(link.location, wheel)
            elif not wheel.is_part:
                self._rejected.append(f"{link.name.filename}: {fault}")

    def _choose(self, links: Iterable[WheelLink]) -> Candidate | None:
        """The first candidate whose sources match. Failing that, the first, whose differences are reported."""
        first = None
        for candidate in islice(self._candidates(links), MAX_CANDIDATES):
            # A wheel without a record shows no differences, which is no reason to prefer it to a newer one.
            is_eligible = first is None or candidate.wheel.sources is not None
            if is_eligible and not self._comparer.differences(candidate.wheel):
                return candidate
            if first is None:
                first = candidate
        if first is not None:
            # Refusing here saves the download.
            self._check_sources(first.wheel)
        return first

    def _open_lazily(self, link: WheelLink) -> WheelFile:
        """Open a wheel without downloading all of it, if its server allows that."""
        if is_remote(link.location):
            source = RangeSource.open(self._network.client, link.location)
            if source is not None:
                return WheelFile(ZipReader(source, link.name.filename), link.name.filename)
        return self._open(link.location)

    def _open(self, location: str) -> WheelFile:
        if is_remote(location):
            return WheelFile.open(self._downloads.get(location))
        path = local_path(location, Path())
        if location.startswith("file:") and (expected := Digest.in_url(location)):
            expected.check(path, location)
        return WheelFile.open(path)

    def _take(self, candidate: Candidate) -> PrecompiledWheel:
        """Download a candidate if need be, check its sources, and add its parts."""
        wheel = candidate.wheel
        if isinstance(wheel.main.archive.source, RangeSource):
            wheel = PrecompiledWheel.read(self._open(candidate.location))
        self._check_sources(wheel)
        self._add_parts(wheel, candidate.location)
        return wheel

    def _check_sources(self, wheel: PrecompiledWheel) -> None:
        differences = self._comparer.differences(wheel)
        if not differences:
            return
        message = f"{wheel.describe()} was built from other sources than this checkout:"
        message += listing(differences, 20)
        if self._query.spec.settings.precompiled_check:
            raise WheelsetError(message, _checkout_hint(wheel))
        report.warn(f"precompiled-check is off, so THESE BINARIES MAY NOT WORK with this code. {message}")

    def _add_parts(self, wheel: PrecompiledWheel, location: str) -> None:
        if wheel.record is None:
            return
        # A wheel that was built against a prebuilt part does not share that part's build.
        must_share_build = wheel.sources is None or wheel.sources.complete
        for key, filename in wheel.record.parts.items():
            name = WheelName.parse(os.path.basename(filename))
            part = self._open(self._find_part(name, wheel, location))
            record = record_of(part)
            is_same_build = record is not None and record.is_of_build(wheel.record.build, wheel.record.state)
            if must_share_build and not is_same_build:
                raise WheelsetError(
                    f"{part.filename} comes from another build than {wheel.main.filename}",
                    "use the wheels of one build",
                )
            wheel.parts[key] = part

    def _find_part(self, name: WheelName, wheel: PrecompiledWheel, main_location: str) -> str:
        """The path or URL of one part of a split wheel."""
        for store in self._stores_for_parts(main_location):
            for link in self._list_store(store, name.name):
                # Repairing a part changes its tag, and may have happened apart from the main wheel.
                is_same_part = link.name.stem == name.stem and link.name.label == name.label
                if is_same_part and not tag_fault(link.name, self._query):
                    return link.location
        if is_remote(main_location):
            return urljoin(main_location, quote(name.filename))
        raise WheelsetError(
            f"{wheel.main.filename} is split, and its part {name.filename} is not beside it",
            "put all wheels of that build in one folder",
        )

    def _stores_for_parts(self, main_location: str) -> Iterator[Store]:
        """The folders around the main wheel, and the stores unless the setting names a path or a wheel's URL."""
        if not is_remote(main_location):
            folder = local_path(main_location, Path()).parent
            yield Store(str(folder))
            yield Store(str(folder.parent))
        source = self._query.source
        is_named_directly = main_location == source or local_path(source, self._query.root).exists()
        if not is_named_directly:
            yield from self._all_stores()

    def _not_found_message(self, condition: str) -> str:
        searched = ", ".join(self._searched) or "any store"
        rejected = listing(self._rejected, 5)
        return f"there is no wheel of {self._query.names[0]} {condition} in {searched}{rejected}"

    def _newest_in_stores_hint(self) -> str:
        newest = next(self._candidates(self._links_in_stores()), None)
        if newest is None:
            return (
                "list the folders or indexes that have built wheels in tool.wheelset.precompiled.stores, "
                "or pass -C precompiled=WHEEL"
            )
        wheel = newest.wheel
        hint = f"the newest is {wheel.describe()}: use precompiled={wheel.main.id.version}"
        if wheel.commit:
            hint += f", after `git checkout {wheel.commit}`"
        return hint


def _has_version(name: WheelName, version: Version) -> bool:
    """Whether a wheel has this version, with or without its local label."""
    theirs = Version(name.version)
    return version in (theirs, Version(theirs.public))


def _missing_path_hint(path: Path) -> str:
    if path.parent.is_dir():
        match = nearest(path.name, os.listdir(path.parent))
        if match:
            return f'did you mean "{match}"?'
    return 'give a wheel, an archive, a folder, a URL, a version, "same", "auto" or "prefer"'


def _checkout_hint(wheel: PrecompiledWheel) -> str:
    hint = "build without precompiled, or accept the risk with precompiled-check=false"
    if wheel.commit:
        return f"run `git checkout {wheel.commit}`, {hint}"
    return hint
