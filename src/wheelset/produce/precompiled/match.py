"""Whether a donor's binaries are the ones that this checkout would build."""

from __future__ import annotations

import re
from collections.abc import Iterator

from wheelset.config.rules import AUTO, spell
from wheelset.host.fingerprints import ABSENT, digest_of
from wheelset.produce.precompiled.wheel import PrecompiledWheel, WheelQuery
from wheelset.produce.produced import list_watched
from wheelset.target import Platform, Target
from wheelset.wheel.names import normalize
from wheelset.wheel.wheel import WheelName


def tag_fault(name: WheelName, target: Target) -> str | None:
    python, ours = target.python, target.platform
    platforms = list(filter(None, map(Platform.from_tag, name.tag.platform.split("."))))

    def runs_here(theirs: Platform) -> bool:
        same_libc = theirs.libc == ours.libc or theirs.version == (0, 0)
        new_enough = ours.os != "linux" or ours.version == (0, 0) or theirs.version <= ours.version
        return theirs.os == ours.os and set(theirs.archs) >= set(ours.archs) and same_libc and new_enough

    if name.tag.platform != "any" and not any(map(runs_here, platforms)):
        return f"it is for {name.tag.platform}, and this build is for {ours.tag}"
    for interpreter, abi, _ in (tag.split("-") for tag in name.tag.expand()):
        is_stable = (
            abi == "abi3"
            and re.fullmatch(r"cp3\d+", interpreter)
            and python.stable_abi(f"{interpreter}-abi3")
        )
        if (
            is_stable
            or (abi == "none" and interpreter.startswith("py3"))
            or (interpreter == python.tag and abi in (python.abi, "none"))
        ):
            return None
    return f"it is for {name.tag.python}-{name.tag.abi}, and this Python is {python.tag}-{python.abi}"


def wrong_kind(donor: PrecompiledWheel, wanted: WheelQuery) -> str | None:
    """Why it could never serve, whatever the sources are. Nothing overrides these."""
    name, built = donor.main.id, donor.record
    if fault := tag_fault(name, wanted.target):
        return fault
    if built.get("part"):
        return "it is only a part of a split build"
    if not donor.has_record:
        label = name.version.partition("+")[2]
        if normalize(name.name) not in map(normalize, wanted.names[: 1 if wanted.variant else None]):
            return f"it is {name.name}, and this build is {wanted.names[0]}"
        return (
            f"its label is +{label}, and this build's is +{wanted.label}"
            if label and wanted.label_is_fixed and normalize(label) != normalize(wanted.label or "")
            else None
        )
    if built.get("variant") != wanted.variant:
        return f'it is the variant "{built.get("variant")}", and "{wanted.variant}" is wanted'
    for kind, version in wanted.toolkits.items():
        if built["toolkits"].get(kind, version).split(".")[:2] != version.split(".")[:2]:
            return f"it was built with {kind} {built['toolkits'][kind]}, and {version} is wanted"
    return _torch_fault(donor, wanted.target)


def _torch_fault(donor: PrecompiledWheel, target: Target) -> str | None:
    theirs, installed = donor.record.get("built-against", {}).get("torch"), target.installed.get("torch")
    if theirs is None or installed is None or installed.version == theirs:
        return None
    from packaging.requirements import Requirement

    pins = [Requirement(line) for line in donor.main.load().metadata.all("Requires-Dist")]
    bounds = [pin.specifier for pin in pins if normalize(pin.name) == "torch" and pin.specifier]
    if (
        bounds
        and all(bound.contains(installed.version, prereleases=True) for bound in bounds)
        and theirs.partition("+")[0] != installed.version.partition("+")[0]
    ):
        return None
    return f"it was built against torch {theirs}, and {installed.version} is installed"


class Comparer:
    """Hashes each file of the checkout once, however many donors are tried."""

    def __init__(self, wanted: WheelQuery) -> None:
        self._wanted = wanted
        self._digests: dict[str, str] = {}

    def differences(self, donor: PrecompiledWheel) -> list[str]:
        return [*self._of_configuration(donor), *self._of_files(donor)] if donor.has_record else []

    def _of_configuration(self, donor: PrecompiledWheel) -> Iterator[str]:
        built, wanted = donor.record, self._wanted
        if not built.get("complete", True):
            yield "it was built against a prebuilt part, whose sources it does not record"
        for name, option in wanted.options.items():
            theirs = built.get("options", {}).get(name)
            if option.value != AUTO and theirs is not None and theirs != option.value:
                yield f"the option {name} is {spell(option.value)}, and was {spell(theirs)}"
        if built.get("build-type") != wanted.build_type:
            yield f"the build type is {wanted.build_type}, and was {built.get('build-type')}"
        recipe = wanted.recipe(donor.detected(wanted.options)[0])
        yield from (
            f"pyproject.toml or the call: {name} changed"
            for name, digest in recipe.items()
            if built.get("recipe", {}).get(name) != digest
        )
        ours = wanted.version + (f"+{wanted.label}" if wanted.release and wanted.label else "")
        use, theirs = built.get("version-use"), str(built.get("version"))
        # An install build drops the label, and binaries that show the donor's are no worse for that.
        if use and _compiled_in(ours, use, wanted.release) != _compiled_in(theirs, use, wanted.release):
            yield f"the version is compiled in, and is {ours} where it was {theirs}"

    def _of_files(self, donor: PrecompiledWheel) -> Iterator[str]:
        built, root = donor.record, self._wanted.root
        for path, digest in built["inputs"].items():
            if (now := self._digest(path)) != digest:
                yield f"{path} {'is missing' if now == ABSENT else 'changed'}"
        yield from (
            f"{path} changed"
            for path, digest in built.get("prebuilt", {}).items()
            if self._digest(path) not in (digest, ABSENT)
        )
        known = {*built.get("listing", []), *built["inputs"]}
        yield from (
            f"{path} is new"
            for path in list_watched(root, built.get("watched", []))
            if path not in known and not self._wanted.ignored(str(root / path))
        )

    def _digest(self, path: str) -> str:
        if path not in self._digests:
            self._digests[path] = digest_of(self._wanted.root / path)
        return self._digests[path]


def _compiled_in(version: str, use: str, with_label: bool) -> str:
    if use == "release":
        return re.sub(r"^((?:\d+!)?\d+(?:\.\d+)*).*", r"\1", version)
    return version if with_label else version.partition("+")[0]
