"""Files that wheelset generated name their wheel and its parts, and must stay true when those are renamed."""

from __future__ import annotations

import re
from dataclasses import replace

from wheelset import runtime
from wheelset.commands.edit.renames import Renames
from wheelset.link import sbom
from wheelset.link.loader_data import LARGEST_GENERATED, LOADER, LauncherPlan, Library, LoaderPlan, parse_plan
from wheelset.wheel.content import Generated
from wheelset.wheel.manifest import Entry
from wheelset.wheel.names import escape
from wheelset.wheel.version_values import version_values
from wheelset.wheel.wheel import Wheel, WheelName


def update_generated_files(wheel: Wheel, old: WheelName, renames: Renames) -> None:
    for before, after in renames.new_ids.items():
        wheel.rename_part(before.filename, after.filename)
    if not renames.changes_a_name_or_version or not _was_touched_by_wheelset(wheel):
        return
    sbom.rename_in_sbom(wheel)
    for entry in [entry for entry in wheel.manifest if _may_be_generated(entry)]:
        if text := _updated_text(entry, old, renames):
            wheel.manifest.replace(replace(entry, content=Generated(text.encode(errors="surrogateescape"))))


def _was_touched_by_wheelset(wheel: Wheel) -> bool:
    if wheel.record or (wheel.generator or "").startswith("wheelset"):
        return True
    return any(entry.path.endswith((f"/{LOADER}.py", sbom.FILE)) for entry in wheel.manifest)


def _may_be_generated(entry: Entry) -> bool:
    is_python = entry.path.endswith(".py") or entry.path.startswith("{scripts}/")
    return is_python and entry.content.size < LARGEST_GENERATED


def _updated_text(entry: Entry, old: WheelName, renames: Renames) -> str | None:
    new = renames.new_ids[old]
    text = entry.content.read().decode(errors="surrogateescape")
    if text.startswith(runtime.BUILD_INFO_HEADER):
        for name, value in {"name": new.name, **version_values(new.version)}.items():
            text = re.sub(rf"(?m)^{name} = .*", f"{name} = {value!a}", text)
        return text
    plan = parse_plan(text)
    if isinstance(plan, LoaderPlan):
        plan = _updated_loader(plan, old, renames)
    elif isinstance(plan, LauncherPlan):
        plan = plan._replace(name=new.name, libraries=_updated_libraries(plan.libraries, renames))
    else:
        return None
    return runtime.with_plan(text, {"wheelset": runtime.PLAN_FORMAT, **plan.to_data()})


def _updated_loader(plan: LoaderPlan, old: WheelName, renames: Renames) -> LoaderPlan:
    new = renames.new_ids[old]
    conflicting_dists = plan.conflicting_dists
    if escape(old.name) != escape(new.name):
        # The renamed wheel holds the same files as the original, so the two must not be installed together.
        conflicting_dists = sorted({*conflicting_dists, escape(old.name), escape(new.name)})
    parts = {
        renames.escaped_name(name): part._replace(install=renames.requirement(part.install))
        for name, part in plan.parts.items()
    }
    groups = [group._replace(libraries=_updated_libraries(group.libraries, renames)) for group in plan.groups]
    return plan._replace(
        name=new.name,
        version=new.version,
        conflicting_dists=conflicting_dists,
        parts=parts,
        groups=groups,
        libraries=_updated_libraries(plan.libraries, renames),
    )


def _updated_libraries(libraries: list[Library], renames: Renames) -> list[Library]:
    return [
        library._replace(
            install=library.install and renames.requirement(library.install),
            part=library.part and renames.escaped_name(library.part),
        )
        for library in libraries
    ]
