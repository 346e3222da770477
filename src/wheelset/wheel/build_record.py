"""The build record: what a wheel's binaries were made from. docs/formats.md describes it."""

from __future__ import annotations

import hashlib
import json
import os
import re
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from wheelset.config.model import BuildConfig
from wheelset.config.table import plain
from wheelset.host.errors import WheelsetError
from wheelset.produce.produced import Produced, list_watched
from wheelset.resolve.plan import Plan
from wheelset.wheel.manifest import path_fault
from wheelset.wheel.wheel import Wheel

FILE = "wheelset-build.json"
FORMAT = 1

Record = dict[str, Any]

_SHAPES: dict[str, tuple[type, tuple[type, ...]]] = {
    "outputs": (dict, (str,)), "copies": (dict, (str,)), "provided": (dict, (list,)), "parts": (dict, (str,)),
    "inputs": (dict, (str,)), "prebuilt": (dict, (str,)), "watched": (list, (str,)), "listing": (list, (str,)),
    "options": (dict, (str, int)), "toolkits": (dict, (str,)), "built-against": (dict, (str,)), "recipe": (dict, (str,)),
    "system": (list, (str,)),
}  # fmt: skip


def short_hash(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:16]


def build_id(plan: Plan) -> str:
    """The same for all wheels of one build, even when separate jobs make them."""
    return short_hash([plan.version, plan.variant, plan.option_values, plan.commit, plan.settings.build_type])


def recipe_of(cmake: object, config: BuildConfig, defines: Mapping[str, str]) -> dict[str, str]:
    """Hashes of the configuration that decides what the native build does."""
    tables = {
        "cmake": cmake,
        "extensions": config.extensions,
        "commands": config.commands,
        "python-tag": config.python_tag,
        "defines": dict(defines),
    }
    return {name: short_hash(plain(table)) for name, table in tables.items()}


def describe_sources(plan: Plan, produced: Produced, is_source: Callable[[str], bool]) -> Record:
    """The half of the record that only the main wheel has."""
    if produced.donor is not None:
        return {
            key: value
            for key, value in produced.donor.items()
            if key not in ("format", "build", "part", "outputs", "copies", "provided", "system", "parts")
        }

    def relative(digests: Mapping[str, str]) -> dict[str, str]:
        prefix = os.path.join(plan.root, "")
        return {
            path[len(prefix) :].replace(os.sep, "/"): digests[path]
            for path in sorted(digests)
            if is_source(path)
        }

    watched = sorted({glob for glob in produced.watched if not path_fault(glob.removeprefix("./"))})
    torch = plan.target.torch if "torch" in plan.built_against else None
    return {
        "version": plan.version,
        "version-use": produced.version_use,
        "commit": plan.commit,
        "variant": plan.variant,
        "build-type": plan.settings.build_type,
        "options": plan.option_values,
        "toolkits": dict(sorted({**plan.toolkits, **produced.toolkits}.items())),
        "built-against": dict(plan.built_against),
        "torch-cxx11-abi": torch.cxx11_abi if torch else None,
        "recipe": recipe_of(plan.cmake, plan.config, plan.user_defines),
        "complete": not any(wheel.supplied for wheel in plan.wheels),
        "inputs": relative(produced.inputs),
        "prebuilt": relative(produced.prebuilt),
        "watched": watched,
        "listing": [path for path in list_watched(plan.root, watched) if is_source(str(plan.root / path))],
    }


def describe_outputs(wheel: Wheel, provided: Mapping[str, list[str]], system: Iterable[str]) -> Record:
    entries = sorted((entry for entry in wheel.manifest if entry.native), key=lambda entry: entry.path)
    return {
        "part": wheel.part,
        "outputs": {entry.path: entry.moved_from or entry.path for entry in entries},
        "copies": {entry.path: entry.copy_of for entry in entries if entry.copy_of},
        "provided": dict(sorted(provided.items())),
        "system": sorted(set(system)),
    }


def attach(wheel: Wheel, build: str, record: Record) -> None:
    # The loader looks for the build's id in the first bytes.
    wheel.set_text(
        FILE, json.dumps({"format": FORMAT, "build": build, **record} | {"build": build}, indent=0) + "\n"
    )


def parse(text: str | None, label: str) -> Record | None:
    if text is None:
        return None
    try:
        record = json.loads(text)
        if record["format"] > FORMAT:
            raise WheelsetError(f"{label} has a build record of a newer wheelset", "upgrade wheelset")
        if re.fullmatch(r"\w+", record["build"], re.ASCII) and _is_well_formed(record):
            return dict(record)
    except (ValueError, KeyError, TypeError, RecursionError):
        pass
    raise WheelsetError(f"the build record of {label} is damaged", "download or build that wheel again")


def _is_well_formed(record: Record) -> bool:
    for key, (kind, item_kinds) in _SHAPES.items():
        value = record.get(key, kind())
        items = value.values() if isinstance(value, dict) else value
        if type(value) is not kind or not all(isinstance(item, item_kinds) for item in items):
            return False
    # These are opened in the checkout, so none may lead out of it.
    paths = [
        *record.get("copies", {}).values(),
        *record.get("inputs", ()),
        *record.get("prebuilt", ()),
        *record.get("watched", ()),
    ]
    return not any(path_fault(path.removeprefix("./")) for path in paths) and all(
        list(map(type, pair)) == [str, str] for pair in record.get("provided", {}).values()
    )


def restore(wheel: Wheel) -> Record | None:
    """Read a finished wheel's record, and mark its entries as the build that made them had."""
    record = parse(wheel.text(FILE), wheel.id.filename)
    for path, source in record.get("outputs", {}).items() if record else ():
        if record and path in wheel.manifest:
            entry = wheel.manifest[path]
            entry.native, entry.moved_from, entry.copy_of = (
                True,
                source if source != path else None,
                record.get("copies", {}).get(path),
            )
    return record
