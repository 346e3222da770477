"""From the `precompiled` setting to one donor. There is never a fallback to a near match."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from urllib.parse import quote, urljoin

from packaging.version import InvalidVersion, Version

from wheelset.archive.reader import ZipReader
from wheelset.archive.wheelfile import WheelFile
from wheelset.host import report
from wheelset.host.errors import WheelsetError, listing, nearest
from wheelset.produce.precompiled import stores
from wheelset.produce.precompiled.downloads import Downloads
from wheelset.produce.precompiled.http import RangeSource, shown
from wheelset.produce.precompiled.match import Comparer, tag_fault, wrong_kind
from wheelset.produce.precompiled.query import WheelQuery
from wheelset.produce.precompiled.stores import Offer, is_remote
from wheelset.produce.precompiled.wheel import PrecompiledWheel, record_of
from wheelset.wheel.names import normalize
from wheelset.wheel.wheel import WheelName

# How far back a search goes in each store. At one nightly a day, this is over half a year.
MAX_CANDIDATES = 200


def find_precompiled(wanted: WheelQuery) -> PrecompiledWheel:
    donor = _Search(wanted).run()
    if not donor.sources:
        report.warn(
            f"{donor.describe()} has no build record, so its sources were not compared with this checkout"
        )
    report.step(f"taking the binaries of {donor.describe()}")
    return donor


class _Search:
    def __init__(self, wanted: WheelQuery) -> None:
        self._wanted, self._comparer, self._downloads = wanted, Comparer(wanted), Downloads(wanted.target.env)
        self._unfit: list[str] = []
        self._searched: list[str] = []

    def run(self) -> PrecompiledWheel:
        wanted, source = self._wanted, self._wanted.source
        if source == "auto":
            return self._choose(self._in_stores(), "whose sources match this checkout", automatic=True)
        if source in wanted.spec.project.config.variants or source.startswith("+"):
            raise self._none_found(f'precompiled is "{source}", which names a variant and no version')
        if is_remote(source):
            return self._from_file(self._downloads.get(source), source)
        path = stores.local_path(source, wanted.root)
        if source != "same" and path.exists():
            return self._from_folder(path) if path.is_dir() else self._from_file(path, str(path))
        try:
            version = Version(wanted.version if source == "same" else source)
        except InvalidVersion:
            match = nearest(path.name, os.listdir(path.parent)) if path.parent.is_dir() else None
            hint = (
                f'did you mean "{match}"?'
                if match
                else 'give a wheel, an archive, a folder, a URL, a version, "same" or "auto"'
            )
            raise WheelsetError(f"precompiled names {source}, which does not exist", hint) from None
        offers = (
            offer
            for offer in self._in_stores()
            if version in (Version(offer.name.version), Version(Version(offer.name.version).public))
        )
        return self._choose(offers, f"of version {version}")

    def _from_file(self, path: Path, place: str) -> PrecompiledWheel:
        if path.name.endswith((".tar.gz", ".tgz", ".zip")):
            return self._from_folder(self._downloads.unpack(path))
        donor = PrecompiledWheel.read(WheelFile.open(path))
        if fault := wrong_kind(donor, self._wanted):
            raise WheelsetError(
                f"{donor.describe()} cannot be the donor: {fault}",
                "name the main wheel of the same variant, Python and platform",
            )
        return self._accept(donor, place)

    def _from_folder(self, folder: Path) -> PrecompiledWheel:
        offers = list(
            stores.offers_at([str(path) for path in sorted([*folder.glob("*.whl"), *folder.glob("*/*.whl")])])
        )
        if not offers:
            raise WheelsetError(f"{folder} holds no wheel", "name the folder that a build wrote to")
        self._searched.append(str(folder))
        # A name that holds a toolkit's version cannot be known here, but begins as the project's does.
        ours = [
            offer
            for offer in offers
            if normalize(offer.name.name).startswith(tuple(map(normalize, self._wanted.names)))
        ]
        return self._choose(self._newest_first(ours), "that fits", searched_stores=False)

    def _in_stores(self) -> Iterator[Offer]:
        """The project's stores come first, and an index is asked only if they have nothing that serves."""
        wanted = self._wanted
        for store in dict.fromkeys(
            [*wanted.stores(), *stores.configured_indexes(wanted.target.env, wanted.root)]
        ):
            self._searched.append(shown(store) if is_remote(store) else store)
            yield from self._newest_first(
                [
                    offer
                    for name in wanted.names
                    for offer in stores.list_store(store, name, wanted.root, self._downloads.client)
                ]
            )

    def _newest_first(self, offers: list[Offer]) -> list[Offer]:
        def rank(offer: Offer) -> tuple[object, ...]:
            version = Version(offer.name.version)
            return (
                Version(version.public),
                version.local == self._wanted.label,
                offer.name.label is None,
                version,
                offer.name.build or "",
            )

        return sorted(offers, key=rank, reverse=True)

    def _fitting(self, offers: Iterable[Offer]) -> Iterator[tuple[Offer, PrecompiledWheel]]:
        for offer in offers:
            fault = tag_fault(offer.name, self._wanted.target)
            donor = None if fault else PrecompiledWheel.read(self._peek(offer))
            if donor and not (fault := wrong_kind(donor, self._wanted)):
                yield offer, donor
            elif not (donor and donor.is_part):
                self._unfit.append(f"{offer.name.filename}: {fault}")

    def _choose(
        self, offers: Iterable[Offer], what: str, *, automatic: bool = False, searched_stores: bool = True
    ) -> PrecompiledWheel:
        """The first whose sources match; failing that, the first, so that its differences are reported."""
        first = None
        for offer, donor in islice(self._fitting(offers), MAX_CANDIDATES):
            if (donor.sources or not (automatic or first)) and not self._comparer.differences(donor):
                return self._accept(self._fetch(offer, donor), offer.place)
            first = first or (offer, donor)
        if first and not automatic:
            self._refuse_if_different(first[1])
            return self._accept(self._fetch(*first), first[0].place)
        message = (
            f"there is no wheel of {self._wanted.names[0]} {what} in {', '.join(self._searched) or 'any store'}"
            + listing(self._unfit, 5)
        )
        if first:
            differences = self._comparer.differences(first[1]) or ["it has no build record"]
            raise WheelsetError(
                f"{message}\nThe newest is {first[1].describe()}, which differs:" + listing(differences),
                _checkout_hint(first[1]),
            )
        raise (
            self._none_found(message)
            if searched_stores
            else WheelsetError(message, "build one for this variant, Python and platform")
        )

    def _none_found(self, message: str) -> WheelsetError:
        newest = next((donor for _, donor in self._fitting(self._in_stores())), None)
        if newest is None:
            return WheelsetError(
                message, "list where wheels are kept in tool.wheelset.precompiled.stores, or name a wheel"
            )
        checkout = f", after `git checkout {newest.commit}`" if newest.commit else ""
        return WheelsetError(
            message, f"the newest is {newest.describe()}: use precompiled={newest.main.id.version}{checkout}"
        )

    def _peek(self, offer: Offer) -> WheelFile:
        """Enough of a wheel to read its record."""
        if is_remote(offer.place) and (source := RangeSource.open(self._downloads.client, offer.place)):
            return WheelFile(ZipReader(source, offer.name.filename), offer.name.filename)
        return self._open(offer.place)

    def _open(self, place: str) -> WheelFile:
        return WheelFile.open(self._downloads.get(place) if is_remote(place) else Path(place))

    def _fetch(self, offer: Offer, peeked: PrecompiledWheel) -> PrecompiledWheel:
        return (
            PrecompiledWheel.read(self._open(offer.place))
            if isinstance(peeked.main.archive.source, RangeSource)
            else peeked
        )

    def _refuse_if_different(self, donor: PrecompiledWheel) -> None:
        if not (differences := self._comparer.differences(donor)):
            return
        message = f"{donor.describe()} was built from other sources than this checkout:" + listing(
            differences, 20
        )
        if self._wanted.spec.settings.precompiled_check:
            raise WheelsetError(message, _checkout_hint(donor))
        report.warn(f"precompiled-check is off, so THESE BINARIES MAY NOT WORK with this code. {message}")

    def _accept(self, donor: PrecompiledWheel, place: str) -> PrecompiledWheel:
        self._refuse_if_different(donor)
        if donor.record is None:
            return donor
        for key, filename in donor.record.parts.items():
            part = donor.parts[key] = self._open(
                self._find_part(WheelName.parse(os.path.basename(filename)), place, donor)
            )
            record = record_of(part)
            is_same_build = record is not None and record.build == donor.record.build
            if not is_same_build and (donor.sources is None or donor.sources.complete):
                raise WheelsetError(
                    f"{part.filename} comes from another build than {donor.main.filename}",
                    "use the wheels of one build",
                )
        return donor

    def _find_part(self, name: WheelName, beside: str, donor: PrecompiledWheel) -> str:
        wanted = self._wanted
        places = (
            [] if is_remote(beside) else [os.path.dirname(beside), os.path.dirname(os.path.dirname(beside))]
        )
        is_direct = beside == wanted.source
        for store in places + (
            []
            if is_direct or stores.local_path(wanted.source, wanted.root).exists()
            else [*wanted.stores(), *stores.configured_indexes(wanted.target.env, wanted.root)]
        ):
            # Repairing a part changes its tag, and may have happened apart from the main wheel.
            for offer in stores.list_store(store, name.name, wanted.root, self._downloads.client):
                if (offer.name.stem, offer.name.label) == (name.stem, name.label) and not tag_fault(
                    offer.name, wanted.target
                ):
                    return offer.place
        if is_remote(beside):
            return urljoin(beside, quote(name.filename))
        raise WheelsetError(
            f"{donor.main.filename} is split, and its part {name.filename} is not beside it",
            "keep the wheels of a set together",
        )


def _checkout_hint(donor: PrecompiledWheel) -> str:
    checkout = f"run `git checkout {donor.commit}`, " if donor.commit else ""
    return f"{checkout}build without precompiled, or accept the risk with precompiled-check=false"
