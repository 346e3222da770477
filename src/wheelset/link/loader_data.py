"""The data that a generated loader or launcher holds in its PLAN line. docs/formats.md describes it."""

from __future__ import annotations

from typing import Any, NamedTuple

from wheelset import runtime
from wheelset.link.graph import Node, Provided
from wheelset.wheel.manifest import Entry, installed_path

LOADER = "_wheelset_loader"
LARGEST_GENERATED = 1 << 20


class Library(NamedTuple):
    name: str
    paths: tuple[str, ...] = ()
    """Where it may be, relative to site-packages."""
    install: str | None = None
    """The requirement that installs it."""
    part: str | None = None
    """The part that holds it, as a dist-info folder spells the name."""
    system: bool = False
    """Whether the system's copy serves when no path does."""
    required: bool = False
    """Whether the loader fails without it, if it is loaded at once."""
    modules: tuple[str, ...] = ()
    """The extension modules for which it is loaded. With none, it is loaded at once."""
    export: bool = False
    """A program needs it, so its folder is put on the search path and it is not loaded."""
    preload: bool = False
    """A preload group names it, as opposed to its being a dependency of one that is named."""
    on_run_path: bool = False
    """Whether its users find it by themselves when the set is installed in one folder."""

    @property
    def key(self) -> tuple[str, bool, bool]:
        """A plan lists a library once for each way in which it is used."""
        return self.name, self.export, bool(self.modules)

    @classmethod
    def in_set(cls, node: Node) -> Library:
        return cls(node.name, (installed_path(node.path),), f"{node.wheel.id.name}=={node.wheel.id.version}")

    @classmethod
    def in_distribution(cls, provided: Provided) -> Library:
        return cls(provided.name, provided.paths, provided.install, system=provided.optional)


class PreloadGroup(NamedTuple):
    name: str
    is_global: bool
    optional: bool
    libraries: list[Library]


class PartCheck(NamedTuple):
    """A part that must come from the same build."""

    install: str
    files: str
    """What is needed from it, for messages."""
    build: str
    required: bool
    state: str = ""


class TorchCheck(NamedTuple):
    """The torch that the binaries were built against. With nothing known, any torch serves."""

    version: str = ""
    wanted: str = ""
    """The versions that work."""
    abi: bool | None = None


class LoaderPlan(NamedTuple):
    name: str
    version: str
    depth: int
    """How many folders below site-packages the loader lies, plus one."""
    owns: str
    """A file of the package, by which another distribution of the same package is recognised."""
    conflicting_dists: list[str]
    torch: TorchCheck | None
    parts: dict[str, PartCheck]
    groups: list[PreloadGroup]
    libraries: list[Library]

    @property
    def has_work(self) -> bool:
        return bool(self.conflicting_dists or self.torch or self.parts or self.groups or self.libraries)

    def to_data(self) -> dict[str, object]:
        return {
            "name": self.name,
            "version": self.version,
            "depth": self.depth,
            "rivals": self.conflicting_dists,
            "owns": self.owns,
            "torch": self.torch and self.torch._asdict(),
            "parts": {name: _part_data(part) for name, part in self.parts.items()},
            "groups": [_group_data(group) for group in self.groups],
            "libraries": [_library_data(library) for library in self.libraries],
        }


class LauncherPlan(NamedTuple):
    name: str
    program: str
    libraries: list[Library]

    def to_data(self) -> dict[str, object]:
        libraries = [_library_data(library) for library in self.libraries]
        return {"name": self.name, "program": self.program, "libraries": libraries}


def _group_data(group: PreloadGroup) -> dict[str, object]:
    libraries = [_library_data(library) for library in group.libraries]
    return {"name": group.name, "global": group.is_global, "optional": group.optional, "libraries": libraries}


def _library_data(library: Library) -> dict[str, object]:
    data = {key: value for key, value in library._asdict().items() if value}
    # The generated modules take any other key that is absent for false.
    data["paths"] = list(library.paths)
    data["required"] = library.required
    data["modules"] = list(library.modules)
    return data


def read_plan(entry: Entry) -> LoaderPlan | LauncherPlan | None:
    """The data of a generated loader or launcher. None for any other file, and for one that is damaged."""
    if entry.content.size >= LARGEST_GENERATED:
        return None
    return parse_plan(entry.content.read().decode(errors="replace"))


def parse_plan(text: str) -> LoaderPlan | LauncherPlan | None:
    data = runtime.plan_in(text) if "\nPLAN = {" in text else None
    if data is None:
        return None
    try:
        if "program" in data:
            return LauncherPlan(_text(data["name"]), _text(data["program"]), _read_libraries(data))
        return _read_loader(data)
    except (KeyError, TypeError, AttributeError):
        return None


def _read_loader(data: Any) -> LoaderPlan:
    return LoaderPlan(
        name=_text(data["name"]),
        version=_text(data["version"]),
        depth=data["depth"],
        owns=data["owns"],
        conflicting_dists=[_text(name) for name in data["rivals"]],
        torch=TorchCheck(**data["torch"]) if data["torch"] else None,
        parts={name: _read_part(part) for name, part in data["parts"].items()},
        groups=[_read_group(group) for group in data["groups"]],
        libraries=_read_libraries(data),
    )


def _part_data(part: PartCheck) -> dict[str, object]:
    return {key: value for key, value in part._asdict().items() if value or key != "state"}


def _read_part(data: Any) -> PartCheck:
    return PartCheck(
        _text(data["install"]), data["files"], data["build"], data["required"], _text(data.get("state", ""))
    )


def _read_group(data: Any) -> PreloadGroup:
    return PreloadGroup(data["name"], data["global"], data["optional"], _read_libraries(data))


def _read_libraries(data: Any) -> list[Library]:
    return [_read_library(library) for library in data["libraries"]]


def _read_library(data: Any) -> Library:
    return Library(
        name=_text(data["name"]),
        paths=tuple(_text(path) for path in data["paths"]),
        install=_text(data.get("install", "")) or None,
        part=_text(data.get("part", "")) or None,
        system=bool(data.get("system")),
        required=bool(data.get("required")),
        modules=tuple(_text(module) for module in data.get("modules", ())),
        export=bool(data.get("export")),
        preload=bool(data.get("preload")),
        on_run_path=bool(data.get("on_run_path")),
    )


def _text(value: object) -> str:
    if not isinstance(value, str):
        raise TypeError(value)
    return value
