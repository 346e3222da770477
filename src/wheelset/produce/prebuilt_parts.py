"""Parts that `prebuilt-part` supplies, so that only the rest is built."""

from __future__ import annotations

from pathlib import Path

from wheelset.host import storage
from wheelset.host.errors import WheelsetError
from wheelset.produce.build import Build
from wheelset.resolve.plan import WheelPlan
from wheelset.wheel import build_record as record
from wheelset.wheel.content import OnDisk, same_bytes
from wheelset.wheel.manifest import METADATA, Entry, Manifest, installed_path, scheme_of
from wheelset.wheel.wheel import Wheel, WheelName


def load_supplied(build: Build) -> dict[str, Wheel]:
    """By the part's key. Their folders join CMake's prefix path and the extensions' search paths."""
    found = {}
    for planned in build.plan.wheels:
        if planned.part and planned.supplied:
            wheel, site = (_from_file if planned.supplied.endswith(".whl") else _from_installed)(
                build, planned
            )
            _check(build, planned, wheel)
            wheel.id, wheel.part = WheelName(planned.name, wheel.id.version, wheel.id.tag), planned.part
            wheel.siblings = planned.siblings
            tops = {
                path.partition("/")[0]
                for entry in wheel.manifest
                if not scheme_of(path := installed_path(entry.path))
            }
            build.prefixes += [site / top for top in sorted(tops) if (site / top).is_dir()]
            found[planned.part] = wheel
    return found


def _check(build: Build, planned: WheelPlan, wheel: Wheel) -> None:
    plan, built = build.plan, record.restore(wheel)
    if plan.version not in (wheel.id.version, wheel.id.version.partition("+")[0]):
        raise WheelsetError(
            f"prebuilt-part is {planned.name} {wheel.id.version}, and this build is {plan.version}",
            "supply the part of the same version",
        )
    if built is None:
        raise WheelsetError(f"{planned.supplied} has no build record", "supply a part that wheelset built")


def _from_file(build: Build, planned: WheelPlan) -> tuple[Wheel, Path]:
    from wheelset.archive.wheelfile import WheelFile

    wheel = WheelFile.open(build.plan.root / str(planned.supplied)).load()
    site = build.build_dir.root / "prebuilt" / str(planned.part)
    paths = {
        site / installed_path(entry.path): entry for entry in wheel.manifest if not scheme_of(entry.path)
    }
    for path in [path for path in site.rglob("*") if path.is_file() and path not in paths]:
        storage.remove_tree(path)
    # An unchanged file keeps its date, so that nothing is compiled again.
    for path, entry in paths.items():
        if not path.is_file() or not same_bytes(OnDisk(path), entry.content):
            entry.content.save(path)
            path.chmod(0o755 if entry.executable else 0o644)
        entry.content = OnDisk(path)
    return wheel, site


def _from_installed(build: Build, planned: WheelPlan) -> tuple[Wheel, Path]:
    distribution = build.target.installed.get(str(planned.supplied)) or build.target.installed.get(
        planned.name
    )
    if distribution is None:
        raise WheelsetError(
            f"prebuilt-part names {planned.supplied}, which is not installed in the build environment",
            "install it and build without isolation, or give the path of its wheel",
        )
    manifest = Manifest(
        Entry(
            path.replace(distribution.folder.name, METADATA, 1),
            OnDisk(distribution.site / path),
            distribution.name,
        )
        for path in distribution.files
        if not path.startswith("../")
        and not path.endswith((".pyc", ".dist-info/WHEEL", ".dist-info/RECORD"))
        and (distribution.site / path).is_file()
    )
    return Wheel(WheelName(distribution.name, distribution.version), manifest), distribution.site
