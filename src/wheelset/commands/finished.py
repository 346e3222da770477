"""The commands for finished wheels. They start from a manifest read from a zip, and use the later stages."""

from __future__ import annotations

import tempfile
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from wheelset.archive import codecs
from wheelset.archive.wheelfile import WheelFile, write_wheel
from wheelset.archive.writer import Packing
from wheelset.commands.edit.identity import NewIdentity, edit_set
from wheelset.config.model import Libraries, Part
from wheelset.config.settings import epoch_from
from wheelset.host.errors import Problems, UsageError, WheelsetError
from wheelset.host.storage import Outputs
from wheelset.link.rules import LinkRules
from wheelset.target import Platform, Target, resources
from wheelset.wheel import build_record as record
from wheelset.wheel.manifest import METADATA, Manifest
from wheelset.wheel.names import is_valid_name, normalize
from wheelset.wheel.wheel import Fields, Tag, Wheel, pinned_among


def _packing(env: Mapping[str, str]) -> Packing:
    return Packing(codecs.compressor("release"), resources.cpu_limit(), epoch_from(env))


def platform_of(wheel: Wheel) -> Platform | None:
    return next(filter(None, map(Platform.from_tag, wheel.id.tag.platform.split("."))), None)


def _load(path: Path) -> Wheel:
    wheel = WheelFile.open(path).load()
    name = wheel.metadata.get("Name")
    if normalize(name) != normalize(wheel.id.name):
        raise WheelsetError(
            f'{path.name} says in its METADATA that it is "{name}"', "give the file its original name back"
        )
    wheel.id = replace(wheel.id, name=name)
    return wheel


@dataclass(frozen=True)
class Repair:
    libraries: Libraries
    platform_tag: str | None = None
    only_that_tag: bool = False
    strip: bool = False


def repair(paths: list[Path], folder: Path, wanted: Repair, env: Mapping[str, str]) -> list[Path]:
    """Wheels that pin each other are repaired as a set, so that a part's libraries are linked and not copied."""
    from wheelset.link.linker import link

    packing, target, wheels = _packing(env), Target.probe(None, env), list(map(_load, paths))
    with Outputs(folder) as outputs, tempfile.TemporaryDirectory(prefix="wheelset-") as scratch:
        for index, wheel in enumerate(_parts_first(wheels)):
            built, platform = record.restore(wheel), platform_of(wheel)
            if platform is None:
                raise WheelsetError(
                    f"{wheel.id.filename} is not tagged for a platform, so there is nothing to repair",
                    "leave it out",
                )
            parts = pinned_among(wheel, wheels)
            wheel.siblings = {part.id.name: None for part in parts}
            libraries = wanted.libraries.changed(
                system=wanted.libraries.system + (built or {}).get("system", [])
            )
            rules = LinkRules(
                target, _with_libc(platform, target), Path(scratch, str(index)), packing.threads, libraries,
                strip=wanted.strip, platform_tag=wanted.platform_tag, only_that_tag=wanted.only_that_tag,
                known=_already_provided(wheel, built), builds={part.id.name: (record.restore(part) or {}).get("build", "") for part in parts},
                frozen=frozenset(wheel.siblings), from_project=False,
            )  # fmt: skip
            (result,) = link([*parts, wheel], rules)
            assert result.platform
            wheel.id = replace(wheel.id, tag=replace(wheel.id.tag, platform=result.platform.tag))
            wheel.purelib &= not result.nodes
            if built:
                renamed = {
                    key: next((p.id.filename for p in parts if name.startswith(f"{p.id.stem}-")), name)
                    for key, name in built.get("parts", {}).items()
                }
                outputs_now = record.describe_outputs(
                    wheel, {**built.get("provided", {}), **result.provided}, result.left_to_the_system
                ) | {"part": built.get("part")}
                record.attach(
                    wheel, built["build"], built | outputs_now | ({"parts": renamed} if renamed else {})
                )
            write_wheel(outputs.add(wheel.id.filename), wheel, packing)
    return outputs.paths


def _with_libc(platform: Platform, target: Target) -> Platform:
    """A plain linux tag does not say which C library it means, and wheels are repaired where they were built."""
    return (
        platform._replace(libc=target.host.libc or "glibc")
        if platform.os == "linux" and platform.version == (0, 0)
        else platform
    )


def _parts_first(wheels: list[Wheel]) -> list[Wheel]:
    return sorted(wheels, key=lambda wheel: len(pinned_among(wheel, wheels)))


def _already_provided(wheel: Wheel, built: record.Record | None) -> dict[str, list[str]]:
    """What the wheel's own loader finds in other distributions, parts included, needs no other home."""
    from wheelset.link.loader_plan import libraries_of_loaders

    return {**libraries_of_loaders(wheel), **(built or {}).get("provided", {})}


def split(path: Path, parts: Mapping[str, list[str]], folder: Path, env: Mapping[str, str]) -> list[Path]:
    from wheelset.link.linker import link
    from wheelset.pack.split import partition

    packing, whole = _packing(env), _load(path)
    names = [normalize(name) for name in (whole.id.name, *parts)]
    if len(set(names)) < len(names) or not all(map(is_valid_name, parts)):
        raise UsageError("each part needs a valid name of its own", "write --part NAME=GLOB,GLOB")
    built: record.Record = record.restore(whole) or {
        "build": record.short_hash([entry.content.digest() for entry in whole.manifest])
    }
    manifests = partition(whole.manifest, {name: Part(files=globs) for name, globs in parts.items()})
    wheels = [_part_of(whole, name, manifests[name]) for name in parts] + [
        replace(whole, manifest=manifests[None])
    ]
    metadata = whole.metadata
    metadata.set(
        "Requires-Dist", [*metadata.all("Requires-Dist"), *(f"{name}=={whole.id.version}" for name in parts)]
    )
    wheels[-1].set_text("METADATA", str(metadata))
    for wheel in wheels:
        wheel.siblings = {other.id.name: None for other in wheels if other is not wheel}
    target = Target.probe(None, env)
    rules = LinkRules(
        target, platform_of(whole) or target.platform, folder, packing.threads, only_siblings=True, verify_members=False,
        builds={wheel.id.name: built["build"] for wheel in wheels}, from_project=False,
    )  # fmt: skip
    with Outputs(folder) as outputs:
        for result in link(wheels, rules):
            wheel, described = (
                result.wheel,
                record.describe_outputs(result.wheel, built.get("provided", {}), built.get("system", [])),
            )
            if wheel.part is None:
                described = (
                    built
                    | described
                    | {
                        "part": built.get("part"),
                        "parts": built.get("parts", {})
                        | {part.id.name: part.id.filename for part in wheels[:-1]},
                    }
                )
            elif not any(node.binary.uses_python for node in result.nodes):
                wheel.id = replace(wheel.id, tag=Tag(platform=wheel.id.tag.platform))
            record.attach(wheel, built["build"], described)
            write_wheel(outputs.add(wheel.id.filename), wheel, packing)
    return outputs.paths


def _part_of(whole: Wheel, name: str, manifest: Manifest) -> Wheel:
    old = whole.metadata
    metadata = Fields(f"\nThis distribution is a part of {whole.id.name}, which installs it.\n")
    described = {
        "Name": name,
        "Version": whole.id.version,
        "Summary": f"Native files of {whole.id.name}",
        "Description-Content-Type": "text/plain",
    }
    for key in (
        "Metadata-Version",
        *described,
        "License-Expression",
        "License-File",
        "Home-page",
        "Project-URL",
        "Requires-Python",
    ):
        metadata.set(key, [described[key]] if key in described else old.all(key))
    licenses = [f"{METADATA}/{file}" for file in old.all("License-File")]
    shared = (
        f"{METADATA}/licenses/",
        f"{METADATA}/LICEN",
        f"{METADATA}/COPYING",
        f"{METADATA}/NOTICE",
        f"{METADATA}/variant.json",
    )
    manifest.extend(
        entry for entry in whole.manifest if entry.path.startswith(shared) or entry.path in licenses
    )
    part = Wheel(replace(whole.id, name=name), manifest, whole.purelib, part=name)
    part.set_text("METADATA", str(metadata))
    return part


def edit(paths: list[Path], folder: Path | None, new: NewIdentity, env: Mapping[str, str]) -> list[Path]:
    """With no folder, the new wheels go beside the first."""
    packing, wheels = _packing(env), list(map(_load, paths))
    before = [wheel.id for wheel in wheels]
    edit_set(wheels, new)
    with Outputs(folder or paths[0].parent) as outputs:
        for wheel, old, path in zip(wheels, before, paths, strict=True):
            if folder is None and wheel.id.filename == path.name:
                raise UsageError(
                    f"the edit would overwrite {path}",
                    "name a folder with -o, or change the version or build tag too",
                )
            if not _is_implied(wheel.id.tag.platform, old.tag.platform):
                _check_platform(wheel, packing.threads)
            wheel.purelib &= wheel.id.tag.platform == old.tag.platform
            write_wheel(outputs.add(wheel.id.filename), wheel, packing)
    return outputs.paths


def _is_implied(new: str, old: str) -> bool:
    """Whether the new tags promise no more than the old ones did."""
    known = [platform for tag in old.split(".") if (platform := Platform.from_tag(tag))]

    def implied(tag: str) -> bool:
        wanted = Platform.from_tag(tag)
        if wanted is None or tag.startswith("linux_"):
            return tag in old.split(".") or any(wanted and platform[:2] == wanted[:2] for platform in known)
        return any(
            platform[:3] == wanted[:3] and (0, 0) < platform.version <= wanted.version for platform in known
        ) or tag in old.split(".")

    return all(map(implied, new.split(".")))


def _check_platform(wheel: Wheel, threads: int) -> None:
    from wheelset.commands.check.libraries import platform_faults

    problems = Problems()
    for fault in platform_faults(wheel, threads):
        problems.add(
            fault, "`wheelset check` prints the tag that fits, and `wheelset repair` bundles libraries"
        )
    problems.raise_any()
