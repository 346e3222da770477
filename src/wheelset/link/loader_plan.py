"""What a loader is told: which libraries to load, in which order, and from where."""

from __future__ import annotations

import posixpath
from collections.abc import Iterable
from typing import Any

from wheelset import runtime
from wheelset.binary import read_binary
from wheelset.link.graph import Node, Outside, Provided
from wheelset.link.homes import Home, Homes
from wheelset.link.rules import LinkRules
from wheelset.link.systems import System
from wheelset.wheel.content import OnDisk
from wheelset.wheel.manifest import installed_path
from wheelset.wheel.names import escape, requirement_name
from wheelset.wheel.wheel import Wheel

LOADER = "_wheelset_loader"
Library = dict[str, Any]


class Planner:
    """For one wheel of a set."""

    def __init__(
        self, homes: Homes, wheels: list[Wheel], nodes: list[Node], rules: LinkRules, system: System
    ) -> None:
        self._homes, self._wheel, self._wheels = homes, homes.wheel, wheels
        self._nodes, self._rules, self._system = nodes, rules, system

    def plan(
        self, path: str, nodes: list[Node], *, primary: bool, everything: bool = False
    ) -> dict[str, Any]:
        init = f"{posixpath.dirname(path)}/__init__.py"
        rules, libraries = self._rules, self._libraries(nodes, everything)
        groups = [
            self._group(group.name, group.libraries, group.global_, group.optional)
            for group in rules.libraries.preload
            if primary
        ]
        if primary and not any("dlopen" in node.binary.imports for node in self._nodes):
            # No binary can be given a run path for these, so they must be loaded before Python asks for their names.
            libraries += [
                {**library, "required": False, "modules": []}
                for home in self._homes.opened
                for library in self._described([home], True)
            ]
        links_torch = any(
            _is_torch(home) for node in nodes if not node.binary.is_program for home in node.closure()
        )
        wants_torch = links_torch or (
            rules.torch and rules.torch["always"] and any(node.module for node in nodes)
        )
        torch = {
            key: value
            for key, value in (rules.torch or {"version": "", "wanted": "", "abi": None}).items()
            if key != "always"
        }
        return {
            "name": self._wheel.id.name,
            "version": self._wheel.id.version,
            "depth": path.count("/") + 1,
            "rivals": list(rules.conflicting_dists) if primary else [],
            "owns": next(
                (entry.path for entry in self._wheel.manifest if installed_path(entry.path) == init), path
            ),
            "torch": torch if wants_torch else None,
            "parts": self._parts(
                [*libraries, *(library for group in groups for library in group["libraries"])], primary
            ),
            "groups": groups,
            "libraries": libraries,
        }

    def _libraries(self, nodes: list[Node], everything: bool) -> list[Library]:
        needed = {home for node in nodes for home in node.homes.values()}
        found: dict[tuple[str, bool], Library] = {}
        for node in (node for node in nodes if node.module or node not in needed):
            is_program = node.binary.is_program
            whole = everything and not is_program and not node.module
            for library in self._described([*node.closure(), *[node] * whole], whole):
                known = found.setdefault(
                    (library["name"], is_program), {**library, "required": False, "modules": []}
                )
                known["modules"] += [node.module] if node.module else []
                known["required"] |= bool(
                    whole or (node.module and node.wheel is self._wheel and not self._is_optional(node))
                )
                known.update({"export": True} if is_program else {})
        return list(found.values())

    def _is_optional(self, node: Node) -> bool:
        homes = node.closure()
        return any(
            (isinstance(home, Provided) and home.optional)
            or (isinstance(home, Node) and self._wheel.siblings.get(home.wheel.id.name))
            for home in homes
        )

    def _described(self, homes: Iterable[Home], own_too: bool) -> list[Library]:
        """How the loader finds each. The wheel's own libraries need no help where there are run paths."""
        homes = list(homes)
        foreign = [home for home in homes if isinstance(home, Node) and home.wheel is not self._wheel]
        # One of ours that a sibling's library needs must be there first, in case the two lie apart.
        needed_first = {home for node in foreign for home in node.closure()}
        libraries: list[Library] = []
        for home in homes:
            if isinstance(home, Provided) and not _is_torch(home):
                libraries += [describe_provided(item) for item in self._with_its_needs(home, {home.name})]
            elif isinstance(home, Node) and (
                own_too or home in foreign or home in needed_first or not self._system.origin
            ):
                part = {"part": escape(home.wheel.id.name)} if home in foreign else {}
                libraries.append({**describe_node(home), **part})
            elif isinstance(home, Outside) and home.folder and not self._system.origin:
                libraries.append(
                    {"name": home.name, "paths": [(home.folder / home.name).as_posix()], "system": True}
                )
        return libraries

    def _with_its_needs(self, provided: Provided, seen: set[str]) -> list[Provided]:
        binary = (
            read_binary(OnDisk(provided.file), str(provided.file))
            if provided.file and provided.file.is_file()
            else None
        )
        before: list[Provided] = []
        for need in binary.needed if binary else ():
            if (name := self._system.file_name(need)) not in seen and not self._system.provides(need, None):
                seen.add(name)
                providers = self._homes.providers
                if (other := providers.by_rule(name) or providers.by_requirement(name)) and not _is_torch(
                    other
                ):
                    before += self._with_its_needs(other, seen)
        return [*before, provided]

    def _group(self, name: str, names: list[str], is_global: bool, optional: bool) -> dict[str, Any]:
        libraries: list[Library] = []
        for home in map(self._homes.without_bundling, names):
            if isinstance(home, Node):
                libraries += self._described([*home.closure(), home], True)
            else:
                libraries += (
                    map(describe_provided, self._with_its_needs(home, {home.name}))
                    if isinstance(home, Provided)
                    else [{"name": home.name, "paths": [], "system": True}]
                )
            libraries[-1]["preload"] = True
        return {"name": name, "global": is_global, "optional": optional, "libraries": libraries}

    def _parts(self, libraries: list[Library], primary: bool) -> dict[str, Any]:
        parts = {}
        for wheel in self._wheels:
            names = list(
                dict.fromkeys(
                    library["name"] for library in libraries if library.get("part") == escape(wheel.id.name)
                )
            )
            required = primary and self._wheel.siblings.get(wheel.id.name, "not a sibling") is None
            if names or required:
                install = f"{wheel.id.name}=={wheel.id.version}"
                parts[escape(wheel.id.name)] = {
                    "install": install,
                    "files": ", ".join(names) or "files",
                    "build": self._rules.builds[wheel.id.name],
                    "required": required,
                }
        return parts


def describe_node(node: Node) -> Library:
    return {
        "name": node.name,
        "paths": [installed_path(node.entry.path)],
        "install": f"{node.wheel.id.name}=={node.wheel.id.version}",
    }


def describe_provided(home: Provided) -> Library:
    return {"name": home.name, "paths": list(home.paths), "install": home.install, "system": home.optional}


def _is_torch(home: Home) -> bool:
    return isinstance(home, Provided) and home.distribution == "torch"


def merge_plans(earlier: dict[str, Any], plan: dict[str, Any]) -> dict[str, Any]:
    """What the earlier plan says stands, except about libraries that have moved to a part since."""
    moved = {library["name"]: library for library in plan["libraries"] if library.get("part")}
    known = {library["name"] for library in earlier["libraries"]}

    def updated(libraries: list[Library]) -> list[Library]:
        return [
            {**library, **{key: moved[library["name"]][key] for key in ("part", "install")}}
            if library["name"] in moved
            else library
            for library in libraries
        ]

    return {
        **earlier,
        "torch": earlier["torch"] or plan["torch"],
        "parts": {**plan["parts"], **earlier["parts"]},
        "groups": [{**group, "libraries": updated(group["libraries"])} for group in earlier["groups"]],
        "libraries": updated(earlier["libraries"])
        + [library for library in plan["libraries"] if library["name"] not in known],
    }


def libraries_of_loaders(wheel: Wheel) -> dict[str, list[str]]:
    """What a finished wheel's loaders and launchers take from other distributions: each one's name, and the path there."""
    found: dict[str, list[str]] = {}
    ours = (wheel.generator or "").startswith("wheelset")
    for entry in wheel.manifest:
        # `libraries.loader` can put it anywhere, but only in a wheel that we built.
        likely = (
            entry.path.endswith(f"/{LOADER}.py")
            or entry.path.startswith("{scripts}/")
            or (ours and entry.path.endswith(".py"))
        )
        text = (
            entry.content.read().decode(errors="replace") if likely and entry.content.size < 1 << 20 else ""
        )
        plan = runtime.plan_in(text) if "\nPLAN = {" in text else None
        libraries = (plan or {}).get("libraries")
        for library in libraries if isinstance(libraries, list) else ():
            match library:
                case {"name": str(name), "install": str(install), "paths": [str(path), *_]}:
                    if install and path not in wheel.manifest:
                        found[name] = [requirement_name(install), path]
    return found
