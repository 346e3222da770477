"""Gives finished wheels another name, version, tag or requirement, and keeps a set consistent."""

from __future__ import annotations

import json
import re
from dataclasses import dataclass, field, replace
from typing import Any

from packaging.requirements import InvalidRequirement, Requirement
from packaging.specifiers import SpecifierSet
from packaging.version import InvalidVersion, Version

from wheelset import runtime
from wheelset.host.errors import UsageError
from wheelset.wheel import build_record as record
from wheelset.wheel.content import Generated
from wheelset.wheel.names import escape, is_valid_name, normalize, part_name, requirement_name
from wheelset.wheel.wheel import Wheel, WheelName

# Generated modules are small, and these are the only places where they can be.
_GENERATED = re.compile(r"\{scripts\}/.*|.*\.py")
_LARGEST_GENERATED = 1 << 20


@dataclass(frozen=True)
class NewIdentity:
    name: str | None = None
    version: str | None = None
    local: str | None = None
    build_tag: str | None = None
    platform_tag: str | None = None
    requirements: list[str] = field(default_factory=list)


def edit_set(wheels: list[Wheel], new: NewIdentity) -> None:
    _validate(new)
    platform = ".".join(sorted(set((new.platform_tag or "").split("."))))
    old = {id(wheel): wheel.id for wheel in wheels}
    names = {normalize(wheel.id.name) for wheel in wheels}
    pinned = {
        requirement_name(line)
        for wheel in wheels
        for line in wheel.metadata.all("Requires-Dist")
        if "==" in line and requirement_name(line) != normalize(wheel.id.name)
    }
    mains = names - pinned
    if new.name and len(mains) != 1:
        raise UsageError(
            f"--name needs one distribution and its parts, and these are {', '.join(sorted(names))}",
            "rename them one at a time",
        )
    for wheel in wheels:
        name = wheel.metadata.get("Name") or wheel.id.name
        if new.name:
            name = new.name if normalize(name) in mains else part_name(name, next(iter(mains)), new.name)
        tag = replace(wheel.id.tag, platform=platform or wheel.id.tag.platform)
        build = wheel.id.build if new.build_tag is None else new.build_tag or None
        wheel.id = replace(wheel.id, name=name, version=_version(wheel.id.version, new), tag=tag, build=build)
    renamed = [(old[id(wheel)], wheel.id) for wheel in wheels]
    for wheel in wheels:
        _edit_metadata(wheel, renamed, new.requirements if normalize(old[id(wheel)].name) in mains else [])
        if _has_generated_files(wheel):
            _edit_generated(wheel, old[id(wheel)], renamed)


def _has_generated_files(wheel: Wheel) -> bool:
    ours = ("/_wheelset_loader.py", f"/{record.FILE}", "/wheelset.cdx.json")
    return (wheel.generator or "").startswith("wheelset") or any(
        entry.path.endswith(ours) for entry in wheel.manifest
    )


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


def _version(old: str, new: NewIdentity) -> str:
    try:
        version = Version(new.version or old)
        label = (version.local or Version(old).local) if new.local is None else new.local
        label = None if (new.local or "").lower() == "none" else label
        return str(Version(version.public + (f"+{label}" if label else "")))
    except InvalidVersion as error:
        raise UsageError(str(error), 'a version reads like "1.2.0", and a local label like "cu130"') from None


def _new_pin(line: str, renamed: list[tuple[WheelName, WheelName]]) -> str:
    for old, new in renamed:
        if requirement_name(line) == normalize(old.name) and (old.stem != new.stem):
            requirement = Requirement(line)
            is_exact = any(
                item.operator == "==" and "*" not in item.version for item in requirement.specifier
            )
            if requirement.specifier.contains(old.version, prereleases=True):
                requirement.name = new.name
                requirement.specifier = (
                    SpecifierSet(f"=={new.version}") if is_exact else requirement.specifier
                )
                return str(requirement)
    return line


def _edit_metadata(wheel: Wheel, renamed: list[tuple[WheelName, WheelName]], added: list[str]) -> None:
    metadata = wheel.metadata
    before = metadata.all("Requires-Dist")
    more = [line for line in map(str, map(Requirement, added)) if line not in before]
    metadata.set("Name", [wheel.id.name])
    metadata.set("Version", [wheel.id.version])
    if (after := [_new_pin(line, renamed) for line in before] + more) != before:
        metadata.set("Requires-Dist", after)
    extras = [extra for line in more for extra in re.findall(r'extra == "([^"]+)"', line)]
    if extras:
        metadata.set("Provides-Extra", list(dict.fromkeys(metadata.all("Provides-Extra") + extras)))
    wheel.set_text("METADATA", str(metadata))


def _edit_generated(wheel: Wheel, old: WheelName, renamed: list[tuple[WheelName, WheelName]]) -> None:
    """What wheelset generated names the wheel and its parts, and must go on telling the truth."""
    if built := record.parse(wheel.text(record.FILE), old.filename):
        filenames = {before.filename: after.filename for before, after in renamed}
        if (
            parts := {key: filenames.get(name, name) for key, name in built.get("parts", {}).items()}
        ) != built.get("parts", {}):
            record.attach(wheel, built["build"], built | {"parts": parts})
    if old.stem == wheel.id.stem and all(before.stem == after.stem for before, after in renamed):
        return
    if sbom := wheel.text("sboms/wheelset.cdx.json"):
        wheel.set_text("sboms/wheelset.cdx.json", _edit_sbom(sbom, wheel.id))
    for entry in [
        entry
        for entry in wheel.manifest
        if _GENERATED.fullmatch(entry.path) and entry.content.size < _LARGEST_GENERATED
    ]:
        text = entry.content.read().decode(errors="surrogateescape")
        if text.startswith(runtime.BUILD_INFO_HEADER):
            edited = re.sub(
                r"(?m)^(version|__version__) = .*", lambda match: f"{match[1]} = {wheel.id.version!a}", text
            )
            edited = re.sub(r"(?m)^name = .*", f"name = {wheel.id.name!a}", edited)
        elif "\nPLAN = {" in text and (plan := runtime.plan_in(text)) and "name" in plan:
            edited = runtime.with_plan(text, _edit_plan(plan, old, wheel.id, renamed))
        else:
            continue
        wheel.manifest.replace(replace(entry, content=Generated(edited.encode(errors="surrogateescape"))))


def _edit_sbom(text: str, name: WheelName) -> str:
    from urllib.parse import quote

    try:
        document = json.loads(text)
        purl = f"pkg:pypi/{normalize(name.name)}@{quote(name.version)}"
        document["metadata"]["component"] |= {
            "bom-ref": purl,
            "purl": purl,
            "name": normalize(name.name),
            "version": name.version,
        }
        document["dependencies"][0]["ref"] = purl
    except (ValueError, LookupError, TypeError):
        return text
    return json.dumps(document, indent=2) + "\n"


def _edit_plan(
    plan: dict[str, Any], old: WheelName, new: WheelName, renamed: list[tuple[WheelName, WheelName]]
) -> dict[str, Any]:
    parts = {escape(before.name): escape(after.name) for before, after in renamed}

    def edited(value: Any, key: str = "") -> Any:
        if isinstance(value, dict):
            return {
                parts.get(name, name) if key == "parts" else name: edited(item, name)
                for name, item in value.items()
            }
        if isinstance(value, list):
            return [edited(item) for item in value]
        if key == "install":
            return _new_pin(value, renamed)
        return parts.get(value, value) if key == "part" else value

    plan = {**edited(plan), "name": new.name}
    if "version" in plan:
        plan["version"] = new.version
        plan["rivals"] = (
            sorted({*plan["rivals"], escape(old.name), escape(new.name)})
            if escape(old.name) != escape(new.name)
            else plan["rivals"]
        )
    return plan
