"""The build record: what a wheel's binaries were made from. docs/formats.md describes it."""

from __future__ import annotations

import hashlib
import json
import re
from dataclasses import dataclass, field
from types import NoneType
from typing import Any, NamedTuple

from wheelset.host.errors import WheelsetError
from wheelset.wheel.manifest import path_fault

FILE = "wheelset-build.json"
FORMAT = 1


class ProvidedLibrary(NamedTuple):
    """A library that another distribution supplies."""

    distribution: str
    path: str


class Sources(NamedTuple):
    """What the native build read and was told. Only a set's main wheel records this."""

    version: str
    version_use: str
    """How much of the version is compiled in: "", "release" or "full"."""
    commit: str | None
    variant: str | None
    build_type: str
    options: dict[str, bool | int | str]
    toolkits: dict[str, str]
    built_against: dict[str, str]
    torch_cxx11_abi: bool | None
    recipe: dict[str, str]
    """Hashes of the keys that decide what the native build does."""
    complete: bool
    """False if a part was supplied prebuilt, so that some inputs are unknown."""
    inputs: dict[str, str]
    prebuilt: dict[str, str]
    watched: list[str]
    listing: list[str]


@dataclass
class BuildRecord:
    build: str
    """An id that the wheels of one build share."""
    part: str | None = None
    outputs: dict[str, str] = field(default_factory=dict)
    """The files that the native build made, each with its path before a part's `package` moved it."""
    copies: dict[str, str] = field(default_factory=dict)
    provided: dict[str, ProvidedLibrary] = field(default_factory=dict)
    system: list[str] = field(default_factory=list)
    ignore: list[str] = field(default_factory=list)
    """Globs of the binaries that are plain data."""
    allow_undefined: list[str] = field(default_factory=list)
    """Globs of the symbols that something outside the wheel defines."""
    parts: dict[str, str] = field(default_factory=dict)
    """The file name of each part."""
    sources: Sources | None = None
    """None in a part, and where another tool built the binaries."""

    def to_json(self) -> dict[str, object]:
        # The loader looks for the build's id in the file's first 512 bytes.
        data: dict[str, object] = {
            "format": FORMAT,
            "build": self.build,
            "part": self.part,
            "outputs": self.outputs,
            "copies": self.copies,
            "provided": dict(sorted(self.provided.items())),
            "system": sorted(set(self.system)),
        }
        if self.ignore:
            data["ignore"] = self.ignore
        if self.allow_undefined:
            data["allow-undefined"] = self.allow_undefined
        if self.sources:
            for name, value in self.sources._asdict().items():
                data[name.replace("_", "-")] = value
        if self.parts or self.part is None:
            data["parts"] = self.parts
        return data

    def to_text(self) -> str:
        return json.dumps(self.to_json(), indent=0) + "\n"


def short_hash(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:16]


def parse_record(text: str | None, label: str) -> BuildRecord | None:
    """None for a wheel that has no record. `label` names the wheel in errors."""
    if text is None:
        return None
    try:
        data = json.loads(text)
        if data["format"] > FORMAT:
            raise WheelsetError(f"{label} has a build record of a newer wheelset", "upgrade wheelset")
        return _read_record(data)
    except (ValueError, KeyError, TypeError, RecursionError):
        raise WheelsetError(
            f"the build record of {label} is damaged", "download or build that wheel again"
        ) from None


def _read_record(data: Any) -> BuildRecord:
    if not re.fullmatch(r"\w+", data["build"], re.ASCII):
        raise ValueError("the id is not a plain word")
    record = BuildRecord(
        build=data["build"],
        part=_value(data, "part", None, str, NoneType),
        outputs=_table(data, "outputs", str),
        copies=_table(data, "copies", str),
        provided={name: _read_provided(pair) for name, pair in _table(data, "provided", list).items()},
        system=_strings(data, "system"),
        ignore=_strings(data, "ignore"),
        allow_undefined=_strings(data, "allow-undefined"),
        parts=_table(data, "parts", str),
    )
    _check_inside_project(list(record.copies.values()))
    if "inputs" in data:
        record.sources = _read_sources(data)
    return record


def _read_sources(data: Any) -> Sources:
    sources = Sources(
        version=_value(data, "version", "", str),
        version_use=_value(data, "version-use", "", str),
        commit=_value(data, "commit", None, str, NoneType),
        variant=_value(data, "variant", None, str, NoneType),
        build_type=_value(data, "build-type", "", str),
        options=_table(data, "options", str, int),
        toolkits=_table(data, "toolkits", str),
        built_against=_table(data, "built-against", str),
        torch_cxx11_abi=_value(data, "torch-cxx11-abi", None, bool, NoneType),
        recipe=_table(data, "recipe", str),
        complete=_value(data, "complete", True, bool),
        inputs=_table(data, "inputs", str),
        prebuilt=_table(data, "prebuilt", str),
        watched=_strings(data, "watched"),
        listing=_strings(data, "listing"),
    )
    _check_inside_project([*sources.inputs, *sources.prebuilt, *sources.watched])
    return sources


def _read_provided(pair: list[Any]) -> ProvidedLibrary:
    distribution, path = pair
    return ProvidedLibrary(_checked(distribution, str), _checked(path, str))


def _check_inside_project(paths: list[str]) -> None:
    """These paths are opened in the user's checkout, so none may lead out of it."""
    for path in paths:
        if fault := path_fault(path.removeprefix("./")):
            raise ValueError(fault)


def _checked(value: Any, *types: type) -> Any:
    if not isinstance(value, types):
        raise TypeError(value)
    return value


def _value(data: Any, key: str, default: object, *types: type) -> Any:
    return _checked(data.get(key, default), *types)


def _table(data: Any, key: str, *types: type) -> Any:
    return {name: _checked(item, *types) for name, item in _value(data, key, {}, dict).items()}


def _strings(data: Any, key: str) -> list[str]:
    return [_checked(item, str) for item in _value(data, key, [], list)]
