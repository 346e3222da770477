"""From an assembly to the linked and tagged wheels of one build."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from wheelset.link.linker import Linked, link
from wheelset.link.rules import LinkRules
from wheelset.link.tags import python_tag
from wheelset.pack.split import partition
from wheelset.produce.run import Assembly
from wheelset.resolve.plan import Plan, WheelPlan
from wheelset.target import resources
from wheelset.wheel import build_record as record
from wheelset.wheel.content import Generated
from wheelset.wheel.manifest import METADATA, Entry, Manifest
from wheelset.wheel.wheel import Wheel, WheelName


def make_wheels(assembly: Assembly, *, edit_init: bool = True) -> list[Linked]:
    """The wheels that this build makes: each part after those that it needs, and the main wheel last."""
    plan, built = assembly.build.plan, record.build_id(assembly.build.plan)
    wheels = _divide(assembly)
    builds = {wheel.id.name: built for wheel in wheels}
    builds |= {wheel.id.name: (record.restore(wheel) or {})["build"] for wheel in assembly.supplied.values()}
    results = link(wheels, _rules(assembly, builds, edit_init))
    if plan.parts_alone:
        results = [result for result in results if result.wheel.part in plan.parts_alone]
    for result in results:
        result.wheel.manifest.check_portable(plan.target.platform.os)
        _tag(assembly, result)
    if plan.config.parts or any(entry.native for result in results for entry in result.wheel.manifest):
        for result in results:
            _attach_record(assembly, result, wheels, built)
    return results


def _divide(assembly: Assembly) -> list[Wheel]:
    plan, parts = assembly.build.plan, assembly.build.plan.config.parts
    unbuilt = [
        key for key in parts if key in assembly.supplied or (plan.parts_alone and key not in plan.parts_alone)
    ]
    manifests = partition(assembly.manifest, parts, plan.config.packages, unbuilt)
    apart = {wheel.part for wheel in plan.wheels}
    for key in parts.keys() - apart:
        manifests[None].extend(replace(entry, part=key) for entry in manifests[key])
    if plan.parts_alone:
        manifests |= {key: Manifest() for key in (None, *unbuilt)}
    return [
        assembly.supplied.get(wheel.part or "") or _wheel(plan, wheel, manifests[wheel.part])
        for wheel in plan.wheels
    ]


def _wheel(plan: Plan, planned: WheelPlan, manifest: Manifest) -> Wheel:
    manifest.extend(
        Entry(f"{METADATA}/{name}", Generated(text), "the project's metadata")
        for name, text in planned.dist_info.items()
    )
    return Wheel(
        WheelName(planned.name, plan.version, label=plan.label),
        manifest,
        part=planned.part,
        siblings=planned.siblings,
    )


def _rules(assembly: Assembly, builds: dict[str, str], edit_init: bool) -> LinkRules:
    build, plan, produced = assembly.build, assembly.build.plan, assembly.produced
    settings, names = plan.settings, {wheel.part: wheel.name for wheel in plan.wheels}
    toolkits = [] if assembly.donor else [plan.target.toolkit(kind) for kind in produced.toolkits]
    searched = [
        *map(build.path, plan.config.libraries.search),
        *produced.library_dirs,
        *(folder for kit in toolkits if kit for folder in kit.library_dirs),
    ]
    is_foreign = assembly.donor is not None and not assembly.donor.has_record
    return LinkRules(
        target=build.target if not assembly.donor else plan.target,
        platform=plan.target.platform,
        scratch=build.build_dir.scratch,
        threads=resources.cpu_limit(),
        libraries=plan.config.libraries,
        release=plan.release,
        bundle=settings.repair,
        only_siblings=is_foreign,
        strip=settings.strip or settings.debug_symbols,
        keep_symbols=settings.debug_symbols,
        search_dirs=tuple(dict.fromkeys(searched)),
        temporary_dirs=(build.build_dir.root,),
        known=produced.provided,
        platform_tag=settings.platform_tag or _tag_from_environment(plan),
        torch=_torch_guard(assembly),
        conflicting_dists=tuple(plan.conflicting_dists),
        builds=builds,
        part_packages={
            part.package: names.get(key, plan.main.name)
            for key, part in plan.config.parts.items()
            if part.package
        },
        edit_init=edit_init,
        frozen=frozenset(
            wheel.name
            for wheel in plan.wheels
            if wheel.supplied or (plan.parts_alone and wheel.part not in plan.parts_alone)
        ),
    )


def _tag_from_environment(plan: Plan) -> str | None:
    target = plan.settings.target or ""
    if target.startswith(("manylinux", "musllinux", "macosx")):
        return target
    return (
        plan.env.get("AUDITWHEEL_PLAT") or None
        if plan.target.platform.os == "linux" and plan.settings.repair and not target
        else None
    )


def _torch_guard(assembly: Assembly) -> dict[str, Any] | None:
    plan, donor = assembly.build.plan, assembly.produced.donor
    version, abi = plan.built_against.get("torch"), (donor or {}).get("torch-cxx11-abi")
    if version is None:
        return None
    if donor is None and plan.target.torch and plan.target.platform.os == "linux":
        abi = plan.target.torch.cxx11_abi
    uses = {use for extension in plan.config.extensions for use in extension.uses}
    # With no pin, C++ code still works only with the release series that it was compiled for.
    unpinned = (
        "" if plan.config.pins.get("torch") == "none" else "==" + ".".join(version.split(".")[:2]) + ".*"
    )
    is_stable = "torch-stable" in uses and "torch" not in uses
    return {
        "version": version,
        "wanted": plan.pins.get("torch", unpinned),
        "abi": None if is_stable else abi,
        "always": bool(uses & {"torch", "torch-stable"}),
    }


def _tag(assembly: Assembly, result: Linked) -> None:
    plan, wheel = assembly.build.plan, result.wheel
    configured = plan.config.python_tag
    if wheel.part and not any(node.binary.uses_python for node in result.nodes):
        configured = None
    tag = python_tag(result.nodes, configured, plan.target.python, plan.stable_abi)
    if not result.nodes and not wheel.part and not _is_platform_specific(assembly):
        wheel.id, wheel.purelib = replace(wheel.id, tag=tag), True
        return
    if result.platform:
        platform = result.platform.tag
    else:
        assert assembly.donor
        # Its binaries are as they were, so the donor's promise holds.
        platform = assembly.donor.main.id.tag.platform if plan.release else plan.target.platform.tag
    wheel.id = replace(wheel.id, tag=replace(tag, platform=platform))


def _is_platform_specific(assembly: Assembly) -> bool:
    plan = assembly.build.plan
    if plan.config.pure is not None:
        return not plan.config.pure
    has_archives = any(entry.native and entry.path.endswith((".a", ".lib")) for entry in assembly.manifest)
    return plan.compiles or bool(plan.config.parts) or plan.differs_by_platform or has_archives


def _attach_record(assembly: Assembly, result: Linked, wheels: list[Wheel], built: str) -> None:
    build, wheel = assembly.build, result.wheel
    described = record.describe_outputs(wheel, result.provided, result.left_to_the_system)
    if wheel.part is None:
        described |= record.describe_sources(build.plan, assembly.produced, build.is_source)
        described["parts"] = {other.part: other.id.filename for other in wheels if other.part}
    record.attach(wheel, built, described)
