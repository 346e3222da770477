"""Parts that `prebuilt-part` supplies, so that only the rest is built."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path

from wheelset.archive.wheelfile import WheelFile
from wheelset.host import storage
from wheelset.host.errors import WheelsetError
from wheelset.resolve.plan import Plan, WheelPlan
from wheelset.target.installed import Distribution
from wheelset.wheel.content import OnDisk, same_bytes
from wheelset.wheel.manifest import METADATA, Entry, Manifest, installed_path, scheme_of
from wheelset.wheel.wheel import Wheel, WheelName

_NOT_FROM_THE_WHEEL = (".pyc", ".dist-info/WHEEL", ".dist-info/RECORD")


@dataclass(eq=False, repr=False)
class PrebuiltParts:
    wheels: dict[str, Wheel] = field(default_factory=dict)
    """By the part's key."""
    prefixes: list[Path] = field(default_factory=list)
    """Their top folders on disk."""


def load_prebuilt_parts(plan: Plan, folder: Path) -> PrebuiltParts:
    """A part that is given as a file is unpacked below `folder`."""
    parts = PrebuiltParts()
    for planned in plan.wheels:
        if not (planned.part and planned.supplied):
            continue
        if planned.supplied.endswith(".whl"):
            site = folder / planned.part
            wheel = _unpacked(plan.root / planned.supplied, site)
        else:
            distribution = _installed(plan, planned.supplied, planned.name)
            site = distribution.site
            wheel = _as_wheel(distribution)
        wheel.load_record()
        _check(plan, planned, wheel)
        wheel.id = WheelName(planned.name, wheel.id.version, wheel.id.tag)
        wheel.part = planned.part
        wheel.siblings = planned.siblings
        parts.wheels[planned.part] = wheel
        parts.prefixes += _top_folders(wheel, site)
    return parts


def _check(plan: Plan, planned: WheelPlan, wheel: Wheel) -> None:
    if plan.version not in (wheel.id.version, wheel.id.version.partition("+")[0]):
        raise WheelsetError(
            f"prebuilt-part names {planned.name} {wheel.id.version}, "
            f"and this build is of version {plan.version}",
            "supply the part of the same version",
        )
    if wheel.record is None:
        raise WheelsetError(f"{planned.supplied} has no build record", "supply a part that wheelset built")


def _top_folders(wheel: Wheel, site: Path) -> list[Path]:
    paths = [installed_path(entry.path) for entry in wheel.manifest if not scheme_of(entry.path)]
    tops = {path.partition("/")[0] for path in paths}
    return [site / top for top in sorted(tops) if (site / top).is_dir()]


def _unpacked(file: Path, site: Path) -> Wheel:
    wheel = WheelFile.open(file).load()
    entries = {
        site / installed_path(entry.path): entry for entry in wheel.manifest if not scheme_of(entry.path)
    }
    for path in list(site.rglob("*")):
        if path.is_file() and path not in entries:
            storage.remove_tree(path)
    for path, entry in entries.items():
        # An unchanged file keeps its date, so that nothing is compiled again.
        if not path.is_file() or not same_bytes(OnDisk(path), entry.content):
            entry.content.save(path)
            path.chmod(0o755 if entry.executable else 0o644)
        entry.content = OnDisk(path)
    return wheel


def _installed(plan: Plan, given_name: str, planned_name: str) -> Distribution:
    distribution = plan.target.installed.get(given_name) or plan.target.installed.get(planned_name)
    if distribution is None:
        raise WheelsetError(
            f"prebuilt-part names {given_name}, which is not installed in the build environment",
            "install it and build without isolation, or give the path of its wheel",
        )
    return distribution


def _as_wheel(distribution: Distribution) -> Wheel:
    manifest = Manifest()
    for path in distribution.files:
        file = distribution.site / path
        if path.startswith("../") or path.endswith(_NOT_FROM_THE_WHEEL) or not file.is_file():
            continue
        path_in_wheel = path.replace(distribution.folder.name, METADATA, 1)
        manifest.add(Entry(path_in_wheel, OnDisk(file), distribution.name))
    return Wheel(WheelName(distribution.name, distribution.version), manifest)
