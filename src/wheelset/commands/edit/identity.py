"""Gives finished wheels another name, version, tag or requirement, and keeps a set consistent."""

from __future__ import annotations

import re
from dataclasses import dataclass, field

from packaging.requirements import InvalidRequirement, Requirement
from packaging.version import InvalidVersion, Version

from wheelset.commands.edit.generated import update_generated_files
from wheelset.commands.edit.renames import Renames
from wheelset.host.errors import UsageError
from wheelset.wheel.names import is_valid_name, normalize, part_name
from wheelset.wheel.wheel import Wheel, WheelName
from wheelset.wheel.wheel_set import parts_among


@dataclass(frozen=True)
class NewIdentity:
    name: str | None = None
    version: str | None = None
    local: str | None = None
    build_tag: str | None = None
    platform_tag: str | None = None
    requirements: list[str] = field(default_factory=list)


def change_identities(wheels: list[Wheel], new: NewIdentity) -> None:
    _validate(new)
    names = {normalize(wheel.id.name) for wheel in wheels}
    parts = {normalize(part.id.name) for wheel in wheels for part in parts_among(wheel, wheels)}
    mains = names - parts
    if new.name and len(mains) != 1:
        raise UsageError(
            f"--name needs one distribution and its parts, and these are {', '.join(sorted(names))}",
            "rename them one at a time",
        )
    renames = Renames({wheel.id: _new_id(wheel.id, new, mains) for wheel in wheels})
    for wheel in wheels:
        old = wheel.id
        wheel.id = renames.new_ids[old]
        added = new.requirements if normalize(old.name) in mains else []
        _update_metadata(wheel, renames, added)
        update_generated_files(wheel, old, renames)


def _validate(new: NewIdentity) -> None:
    if new.name is not None and not is_valid_name(new.name):
        raise UsageError(
            f'"{new.name}" is not a distribution name', 'use letters and digits, joined by ".", "_" or "-"'
        )
    if new.build_tag and not re.fullmatch(r"[0-9][A-Za-z0-9_.]*", new.build_tag):
        raise UsageError(f'"{new.build_tag}" is not a build tag', "start with a digit, and use no hyphen")
    if new.platform_tag is not None and not re.fullmatch(r"[a-z0-9_]+(\.[a-z0-9_]+)*", new.platform_tag):
        raise UsageError(
            f'"{new.platform_tag}" is not a platform tag', "use one such as manylinux_2_28_x86_64"
        )
    for line in new.requirements:
        try:
            Requirement(line)
        except InvalidRequirement:
            raise UsageError(f'"{line}" is not a requirement', 'write it like "name>=1.0"') from None


def _new_id(old: WheelName, new: NewIdentity, mains: set[str]) -> WheelName:
    wheel_id = old._replace(version=_new_version(old.version, new))
    if new.name:
        (main,) = mains
        name = new.name if normalize(old.name) == main else part_name(old.name, main, new.name)
        wheel_id = wheel_id._replace(name=name)
    if new.platform_tag:
        platform = ".".join(sorted(set(new.platform_tag.split("."))))
        wheel_id = wheel_id._replace(tag=old.tag._replace(platform=platform))
    if new.build_tag is not None:
        wheel_id = wheel_id._replace(build=new.build_tag or None)
    return wheel_id


def _new_version(old: str, new: NewIdentity) -> str:
    try:
        version = Version(new.version or old)
        label = new.local
        if label is None:
            label = version.local or Version(old).local
        elif label.lower() == "none":
            label = None
        return str(Version(f"{version.public}+{label}")) if label else version.public
    except InvalidVersion as error:
        raise UsageError(str(error), 'a version reads like "1.2.0", and a local label like "cu130"') from None


def _update_metadata(wheel: Wheel, renames: Renames, requirements: list[str]) -> None:
    metadata = wheel.metadata
    metadata.set("Name", [wheel.id.name])
    metadata.set("Version", [wheel.id.version])
    before = wheel.requirements
    normalized = [str(Requirement(line)) for line in requirements]
    added = [line for line in normalized if line not in before]
    after = [renames.requirement(line) for line in before] + added
    if after != before:
        metadata.set("Requires-Dist", after)
    extras = [extra for line in added for extra in re.findall(r'extra == "([^"]+)"', line)]
    if extras:
        metadata.set("Provides-Extra", list(dict.fromkeys(metadata.all("Provides-Extra") + extras)))
    wheel.set_text("METADATA", str(metadata))
