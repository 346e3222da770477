"""From a build's manifest to its set of wheels, and to the options with which that set is finished."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

from wheelset.binary import Describe, read_binary
from wheelset.host import report
from wheelset.link.binaries import ignore_globs
from wheelset.link.descriptions import Descriptions
from wheelset.link.loader_data import TorchCheck
from wheelset.link.machine import Machine
from wheelset.link.options import LinkOptions, LoaderOptions, Strip
from wheelset.link.search import Reach, Search
from wheelset.link.systems import system_for
from wheelset.pack.finish import FinishOptions, NewTags
from wheelset.pack.sources import blank_record, describe_sources
from wheelset.pack.split import partition
from wheelset.produce.build import Build
from wheelset.produce.produced import Produced
from wheelset.resolve.job import Goal
from wheelset.resolve.plan import Plan, WheelPlan
from wheelset.target import resources
from wheelset.wheel.build_record import BuildRecord
from wheelset.wheel.content import Generated
from wheelset.wheel.manifest import METADATA, Entry, Manifest
from wheelset.wheel.wheel import Tag, Wheel, WheelName
from wheelset.wheel.wheel_set import WheelSet


def split_build(build: Build, produced: Produced, manifest: Manifest) -> WheelSet:
    plan = build.plan
    prebuilt = build.prebuilt_parts.wheels
    unbuilt = _unbuilt_parts(build)
    manifests = partition(manifest, plan.config.parts, plan.config.packages, unbuilt)
    # In an install build, the main wheel takes in the parts.
    for key in plan.config.parts.keys() - {planned.part for planned in plan.wheels}:
        manifests[None].extend(replace(entry, part=key) for entry in manifests[key])

    sources = None if plan.parts_alone else describe_sources(build, produced)
    record = blank_record(build, produced, sources)
    wheels = []
    read_only = []
    for planned in plan.wheels:
        is_built = planned.part not in unbuilt and not (planned.part is None and plan.parts_alone)
        if planned.part and planned.part in prebuilt:
            wheel = prebuilt[planned.part]
            assert wheel.record
            _warn_of_other_sources(wheel, record)
            # An older wheelset did not record these.
            wheel.record.ignore += ignore_globs(wheel, plan.config.libraries.ignore)
        else:
            wheel = _new_wheel(build, planned, manifests[planned.part] if is_built else Manifest(), record)
        wheels.append(wheel)
        if not is_built:
            read_only.append(wheel)
    *parts, main = wheels
    if main not in read_only:
        assert main.record
        main.record.parts = {str(part.part): part.id.filename for part in parts}
        main.record.sources = sources
    return WheelSet(main, parts, read_only)


def _unbuilt_parts(build: Build) -> list[str]:
    asked_for = build.plan.parts_alone or build.plan.config.parts
    prebuilt = build.prebuilt_parts.wheels
    return [key for key in build.plan.config.parts if key in prebuilt or key not in asked_for]


def _warn_of_other_sources(part: Wheel, ours: BuildRecord) -> None:
    if part.record and part.record.state not in ("", ours.state):
        report.warn(
            f"the prebuilt part {part.id.name} was built from other sources than this checkout has",
            "build the part again, unless nothing that goes into it has changed",
        )


def _new_wheel(build: Build, planned: WheelPlan, manifest: Manifest, blank: BuildRecord) -> Wheel:
    plan = build.plan
    for name, text in planned.dist_info.items():
        manifest.add(Entry(f"{METADATA}/{name}", Generated(text), "the project's metadata"))
    platform = plan.target.platform.tag
    if plan.release and build.precompiled:
        # This stands if its binaries are left as they are.
        platform = build.precompiled.main.id.tag.platform
    wheel_id = WheelName(planned.name, plan.version, Tag(platform=platform), label=plan.label)
    wheel = Wheel(wheel_id, manifest, part=planned.part, siblings=planned.siblings)
    ignore = ignore_globs(wheel, plan.config.libraries.ignore)
    allow_undefined = plan.config.libraries.allow_undefined
    wheel.record = BuildRecord(
        blank.build, planned.part, state=blank.state, ignore=ignore, allow_undefined=allow_undefined
    )
    if plan.release:
        wheel.record.variant = plan.variant
    return wheel


def finish_options(build: Build, produced: Produced, wheel_set: WheelSet, goal: Goal) -> FinishOptions:
    plan = build.plan
    descriptions = None
    describe: Describe = read_binary
    if not plan.release:
        descriptions = Descriptions(store_folder(build) / "binaries")
        describe = descriptions.read
    link = LinkOptions(
        search=_search(build, produced, describe),
        scratch=build.build_dir.scratch,
        threads=resources.cpu_limit(),
        release=plan.release,
        strip=_strip(plan),
        temporary_dirs=[build.build_dir.root],
        loader=_loader_options(build, goal),
        from_project=True,
        descriptions=descriptions,
    )
    is_platform_specific = _is_platform_specific(plan, wheel_set.main)
    new_tags = NewTags(
        plan.target.python,
        plan.config.python_tag,
        plan.stable_abi,
        is_platform_specific,
        plan.config.extensions,
        plan.differs_by_python,
    )
    return FinishOptions(link, new_tags)


def store_folder(build: Build) -> Path:
    """Where compressed members and the descriptions of binaries are kept between builds."""
    return build.build_dir.root / "packed"


def _search(build: Build, produced: Produced, describe: Describe) -> Search:
    plan = build.plan
    system = system_for(plan.target.platform)
    # A precompiled build compiles nothing, so it needs no mirror of its environment.
    target = plan.target if build.precompiled else build.target
    return Search(
        system=system,
        machine=Machine.with_search_variable(target, system, _library_dirs(build, produced), describe),
        reach=_reach(build),
        libraries=plan.config.libraries,
        known=produced.provided,
        platform_tag=plan.requested_tag,
        python=None if target.cross else target.python,
    )


def _library_dirs(build: Build, produced: Produced) -> list[Path]:
    folders = [build.path(folder) for folder in build.plan.config.libraries.search]
    folders += produced.library_dirs
    if not build.precompiled:
        for kind in produced.toolkits:
            if toolkit := build.plan.target.toolkit(kind):
                folders += toolkit.library_dirs
    return list(dict.fromkeys(folders))


def _reach(build: Build) -> Reach:
    if build.precompiled and build.precompiled.sources is None:
        # Another tool has linked these binaries, in ways that no record describes.
        return Reach.SET
    if build.plan.release and build.plan.settings.repair:
        return Reach.BUNDLE
    return Reach.MACHINE


def _strip(plan: Plan) -> Strip:
    if plan.settings.debug_symbols:
        return Strip.KEEP_SYMBOLS
    if plan.settings.strip:
        return Strip.DISCARD_SYMBOLS
    return Strip.NOTHING


def _loader_options(build: Build, goal: Goal) -> LoaderOptions:
    plan = build.plan
    uses = {use for extension in plan.config.extensions for use in extension.uses}
    torch = _torch_check(build, uses)
    names = {wheel.part: wheel.name for wheel in plan.wheels}
    part_packages = {
        part.package: names.get(key, plan.main.name)
        for key, part in plan.config.parts.items()
        if part.package
    }
    return LoaderOptions(
        torch=torch,
        always_import_torch=torch is not None and not uses.isdisjoint(("torch", "torch-stable")),
        conflicting_dists=plan.conflicting_dists,
        part_packages=part_packages,
        # An editable install runs the loader itself, and its __init__.py is the user's own file.
        edit_init=goal is not Goal.EDITABLE,
    )


def _torch_check(build: Build, uses: set[str]) -> TorchCheck | None:
    plan = build.plan
    version = plan.built_against.get("torch")
    if version is None:
        return None
    wanted = plan.pins.get("torch", "")
    if "torch" not in plan.pins and plan.config.pins.get("torch") != "none":
        # With no pin, C++ code still works only with the release series that it was compiled for.
        series = ".".join(version.split(".")[:2])
        wanted = f"=={series}.*"
    if "torch-stable" in uses and "torch" not in uses:
        return TorchCheck(version, wanted)
    return TorchCheck(version, wanted, _torch_cxx11_abi(build))


def _torch_cxx11_abi(build: Build) -> bool | None:
    if build.precompiled:
        sources = build.precompiled.sources
        return sources.torch_cxx11_abi if sources else None
    target = build.plan.target
    if target.platform.os == "linux" and target.torch:
        return target.torch.cxx11_abi
    return None


def _is_platform_specific(plan: Plan, main: Wheel) -> bool:
    if plan.config.pure is not None:
        return not plan.config.pure
    if plan.compiles or plan.config.parts or plan.differs_by_platform or plan.differs_by_python:
        return True
    return any(entry.native and entry.path.endswith((".a", ".lib")) for entry in main.manifest)
