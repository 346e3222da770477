"""The build record: what a wheel's binaries were made from. docs/formats.md describes it."""

from __future__ import annotations

import hashlib
import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from types import NoneType
from typing import Any, NamedTuple

from wheelset.host.errors import WheelsetError
from wheelset.wheel.manifest import path_fault

FILE = "wheelset-build.json"
FORMAT = 2
"""The newest. It differs from 1 only in that paths may lead above the project, and is written only then."""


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
    optional: Mapping[str, str] = {}
    """The inputs that a checkout need not have, such as those that git ignores."""
    globs: Mapping[str, list[str]] = {}
    search_dirs: Sequence[str] = []
    search_names: Sequence[str] = []
    found: Sequence[str] = []
    incidental: Sequence[str] = []
    installed: Sequence[str] = []
    variables: dict[str, str] | None = None
    """None if it is not known what they were."""
    compilers: Mapping[str, str] = {}
    machine: Mapping[str, str] = {}
    """The toolkits, torch and compiler that conditions found."""
    asked_build_type: str = ""
    """The setting's value, if CMake settled on another type."""

    @property
    def paths(self) -> list[str]:
        """Every path and pattern that is looked up in a checkout."""
        return [
            *self.inputs,
            *self.prebuilt,
            *self.watched,
            *self.optional,
            *self.globs,
            *self.search_dirs,
            *self.installed,
        ]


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
    state: str = ""
    """A hash that tells apart the sources of builds with one id, such as those with uncommitted edits."""
    sources: Sources | None = None
    """None in a part, and where another tool built the binaries."""
    variant: str | None = None
    """The variant that was built. A part from an older wheelset does not state it."""
    gpu_archs: list[str] = field(default_factory=list)
    """The GPUs that its CUDA code was pruned for."""
    gpu_driver: int = 0
    """The oldest driver that reads its CUDA code, if that was recompressed."""

    def is_of_build(self, build: str, state: str) -> bool:
        """A wheel that states no state fits any."""
        return self.build == build and (self.state == state or not (self.state and state))

    def to_json(self) -> dict[str, object]:
        leads_above = self.sources and any(path.startswith("..") for path in self.sources.paths)
        # The loader looks for the build's id and state in the file's first 512 bytes.
        data: dict[str, object] = {"format": 2 if leads_above else 1, "build": self.build}
        if self.state:
            data["state"] = self.state
        data |= {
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
        if self.gpu_archs:
            data["gpu-archs"] = self.gpu_archs
        if self.gpu_driver:
            data["gpu-driver"] = self.gpu_driver
        if self.variant and not self.sources:
            data["variant"] = self.variant
        if self.sources:
            for name, value in self.sources._asdict().items():
                if name not in Sources._field_defaults or value != Sources._field_defaults[name]:
                    data[name.replace("_", "-")] = value
        if self.parts or self.part is None:
            data["parts"] = self.parts
        return data

    def to_text(self) -> str:
        return json.dumps(self.to_json(), indent=0) + "\n"


def short_hash(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:16]


def is_relative_path(path: str) -> bool:
    """Whether a record can hold this path or pattern. It may lead up at its start, and nowhere else."""
    below = re.sub(r"^(?:\.\.?(?:/|$))*", "", path)
    return not below or not path_fault(below)


def parse_record(text: str | None, label: str) -> BuildRecord | None:
    """None for a wheel that has no record. `label` names the wheel in errors."""
    if text is None:
        return None
    try:
        data = json.loads(text)
        if data["format"] > FORMAT:
            raise WheelsetError(
                f"{label} was built by a newer wheelset, whose build record this one cannot read",
                "upgrade wheelset",
            )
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
        state=_value(data, "state", "", str),
        variant=_value(data, "variant", None, str, NoneType),
        gpu_archs=_strings(data, "gpu-archs"),
        gpu_driver=_value(data, "gpu-driver", 0, int),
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
        optional=_table(data, "optional", str),
        globs={pattern: _strings(data["globs"], pattern) for pattern in _table(data, "globs", list)},
        search_dirs=_strings(data, "search-dirs"),
        search_names=_strings(data, "search-names"),
        found=_strings(data, "found"),
        incidental=_strings(data, "incidental"),
        installed=_strings(data, "installed"),
        variables=None if data.get("variables") is None else _table(data, "variables", str),
        compilers=_table(data, "compilers", str),
        machine=_table(data, "machine", str),
        asked_build_type=_value(data, "asked-build-type", "", str),
    )
    if data["format"] == 1:
        _check_inside_project([path for path in sources.paths if path != "."])
    elif not all(map(is_relative_path, sources.paths)):
        raise ValueError("a path is not relative")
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
