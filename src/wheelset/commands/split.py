"""`wheelset split`: makes a main wheel and parts of one finished wheel."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from wheelset.commands.finished import Rewriter, ensure_record, open_wheel
from wheelset.config.model import Part
from wheelset.config.settings import Settings
from wheelset.host.errors import UsageError
from wheelset.host.storage import Outputs
from wheelset.link.binaries import ignore_globs
from wheelset.link.finished import stated_platform
from wheelset.link.machine import Machine
from wheelset.link.options import LinkOptions
from wheelset.link.search import Reach, Search
from wheelset.link.systems import system_for
from wheelset.pack.finish import FinishOptions, finish
from wheelset.pack.split import partition
from wheelset.target import Target, resources
from wheelset.wheel.fields import Fields
from wheelset.wheel.manifest import METADATA, Manifest
from wheelset.wheel.names import is_valid_name, normalize
from wheelset.wheel.wheel import Wheel
from wheelset.wheel.wheel_set import WheelSet

_INHERITED_FIELDS = ("License-Expression", "License-File", "Home-page", "Project-URL", "Requires-Python")
# How the names of the dist-info files begin that every part gets a copy of.
_SHARED_FILES = tuple(
    f"{METADATA}/{start}" for start in ("licenses/", "LICEN", "COPYING", "NOTICE", "variant.json")
)


def split_wheel(
    path: Path, parts: Mapping[str, list[str]], folder: Path, settings: Settings, env: Mapping[str, str]
) -> list[Path]:
    """`parts` has the globs of each part's files, by the part's name."""
    whole = open_wheel(path)
    names = [normalize(name) for name in (whole.id.name, *parts)]
    if len(set(names)) < len(names) or not all(map(is_valid_name, parts)):
        raise UsageError(
            "each --part needs a valid distribution name that differs from the wheel's and "
            "from the other parts'",
            "write --part NAME=GLOB,GLOB",
        )
    wheel_set = _divide(whole, parts)
    target = Target.probe(None, env)
    system = system_for(stated_platform(whole) or target.platform)
    link_options = LinkOptions(
        search=Search(system, Machine(target, system), Reach.SET),
        scratch=folder,
        threads=resources.cpu_limit(),
        # Members keep their hashes from RECORD, so damage stays as visible as it was.
        verify_members=False,
    )
    with Outputs(folder) as outputs:
        finish(wheel_set, FinishOptions(link_options), Rewriter(outputs, settings, env))
    return outputs.paths


def _divide(whole: Wheel, globs: Mapping[str, list[str]]) -> WheelSet:
    record = ensure_record(whole)
    manifests = partition(whole.manifest, {name: Part(files=files) for name, files in globs.items()})
    parts = [_part_of(whole, name, manifests[name]) for name in globs]
    for part in parts:
        ignore = ignore_globs(part, record.ignore)
        part.record = replace(record, part=part.part, ignore=ignore, parts={}, sources=None)

    main = replace(whole, manifest=manifests[None])
    main.record = replace(record, parts=record.parts | {part.id.name: part.id.filename for part in parts})
    metadata = whole.metadata
    metadata.set("Requires-Dist", whole.requirements + [f"{name}=={whole.id.version}" for name in globs])
    main.set_text("METADATA", str(metadata))

    wheel_set = WheelSet(main, parts)
    for wheel in wheel_set.wheels:
        wheel.siblings = {other.id.name: None for other in wheel_set.wheels if other is not wheel}
    return wheel_set


def _part_of(whole: Wheel, name: str, manifest: Manifest) -> Wheel:
    licenses = [f"{METADATA}/{file}" for file in whole.metadata.all("License-File")]
    for entry in whole.manifest:
        if entry.path.startswith(_SHARED_FILES) or entry.path in licenses:
            manifest.add(entry)
    part = Wheel(whole.id._replace(name=name), manifest, whole.purelib, part=name)
    part.set_text("METADATA", _part_metadata(whole, name))
    return part


def _part_metadata(whole: Wheel, name: str) -> str:
    inherited = whole.metadata
    metadata = Fields(f"\nThis distribution is a part of {whole.id.name}, which installs it.\n")
    metadata.set("Metadata-Version", inherited.all("Metadata-Version"))
    metadata.set("Name", [name])
    metadata.set("Version", [whole.id.version])
    metadata.set("Summary", [f"Native files of {whole.id.name}"])
    metadata.set("Description-Content-Type", ["text/plain"])
    for key in _INHERITED_FIELDS:
        metadata.set(key, inherited.all(key))
    return str(metadata)
