"""Puts the loader, and launchers for programs, into the wheels that need them."""

from __future__ import annotations

import posixpath
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from wheelset import report, runtime
from wheelset.binary import read_binary
from wheelset.content import Generated, OnDisk
from wheelset.errors import WheelsetError
from wheelset.link.graph import Node, Outside, Provided
from wheelset.link.homes import Home, Homes
from wheelset.link.inject import add_import
from wheelset.link.rules import LinkRules
from wheelset.link.systems import System
from wheelset.manifest import Entry, installed_path, scheme_of
from wheelset.names import escape, requirement_name
from wheelset.wheel import Wheel

LOADER = "_wheelset_loader"
_ORIGIN = "the library loader"

Library = dict[str, Any]


class Loaders:
    """For one wheel of a set."""

    def __init__(
        self, homes: Homes, wheels: list[Wheel], nodes: list[Node], rules: LinkRules, system: System
    ) -> None:
        self._homes, self._wheel, self._wheels, self._nodes, self._rules, self._system = (
            homes,
            homes.wheel,
            wheels,
            nodes,
            rules,
            system,
        )
        self._paths = {installed_path(entry.path): entry.path for entry in self._wheel.manifest}
        self._is_main = self._wheel is wheels[-1]

    def add(self) -> list[str]:
        """Returns the paths of the loaders."""
        packages = [name for name, owner in self._rules.part_packages.items() if owner == self._wheel.id.name]
        added = [self._add_part_package(package) for package in packages]
        nodes = [
            node
            for node in self._nodes
            if not scheme_of(node.entry.path) and (node.wheel is self._wheel or self._is_main)
        ]
        nodes = [
            node
            for node in nodes
            if node.module or node.entry.path.partition("/")[0] not in self._rules.part_packages
        ]
        if self._is_main and (chosen := self._rules.libraries.loader):
            path = chosen.replace(".", "/") + ".py"
            self._write(path, "loader", self._plan(path, nodes, primary=True))
            return [*added, path]
        sites: dict[str, list[Node]] = {
            package: [] for package in self._packages() if self._is_main and package not in packages
        }
        for node in nodes:
            if (site := self._site_of(node)) is not None:
                sites.setdefault(site, []).append(node)
        # Checks that concern the whole wheel go in the packages that have binaries, or failing that, in all.
        with_binaries = [site for site, members in sites.items() if members]
        for site, members in sites.items():
            path = f"{site}/{LOADER}.py"
            plan = self._plan(
                path, members, primary=self._is_main and (site in with_binaries or not with_binaries)
            )
            if any(plan[key] for key in ("rivals", "torch", "groups", "libraries", "parts")):
                self._write(path, "loader", plan)
                self._hook_in(site, members)
                added.append(path)
        if self._is_main and self._rules.libraries.preload and not added:
            raise WheelsetError(
                "libraries.preload needs a package in which to run",
                "add a package, or name a module in libraries.loader",
            )
        return added

    def _packages(self) -> list[str]:
        """The outermost folders that have an __init__.py."""
        folders = {
            path[:-12] for path in self._paths if path.endswith("/__init__.py") and not scheme_of(path)
        }
        return sorted(
            folder for folder in folders if not any(parent in folders for parent in _parents(folder))
        )

    def _site_of(self, node: Node) -> str | None:
        path = installed_path(node.entry.path)
        package = next((parent for parent in _parents(path) if f"{parent}/__init__.py" in self._paths), None)
        elsewhere = any(
            f"{parent}/__init__.py" in wheel.manifest for parent in _parents(path) for wheel in self._wheels
        )
        if not elsewhere and package is None and node.module and node.wheel is self._wheel:
            return node.module.replace(".", "/")
        return package

    def _hook_in(self, site: str, members: list[Node]) -> None:
        manifest, init = self._wheel.manifest, self._paths.get(f"{site}/__init__.py")
        if init is None:
            self._add_stand_in(site, members[0])
        elif (
            self._rules.edit_init
            and runtime.plan_in(manifest[init].content.read().decode(errors="replace")) is None
        ):
            before = manifest[init].content.read()
            try:
                after = add_import(before, f"from . import {LOADER}")
            except (SyntaxError, ValueError) as error:
                raise WheelsetError(
                    f"cannot add the library loader to {init}: {error}", "correct the file's encoding"
                ) from None
            if after != before:
                manifest.replace(replace(manifest[init], content=Generated(after)))

    def _add_stand_in(self, site: str, node: Node) -> None:
        if node.name.startswith("__init__."):
            report.warn(
                f"{node.entry.path} is its own package, so nothing can run the library loader before it",
                "give it an __init__.py",
            )
            return
        self._write(f"{site}/__init__.py", "stand_in", {"loader": LOADER, "file": node.name})
        if stub := self._paths.get(f"{site}.pyi"):
            self._wheel.manifest.add(
                Entry(f"{site}/__init__.pyi", self._wheel.manifest[stub].content, _ORIGIN)
            )

    def _write(self, path: str, module: str, plan: dict[str, Any]) -> None:
        manifest, text = self._wheel.manifest, runtime.render(module, plan)
        path = self._paths.get(path, path)
        earlier = (
            runtime.plan_in(manifest[path].content.read().decode(errors="replace"))
            if path in manifest
            else None
        )
        if earlier is None:
            manifest.add(Entry(path, Generated(text), _ORIGIN))
        elif module == "loader" and not self._rules.from_project:
            # The project's configuration made the earlier one, and is not at hand now.
            merged = _merge(earlier, plan)
            if merged != earlier:
                manifest.replace(Entry(path, Generated(runtime.render(module, merged)), _ORIGIN))
        elif self._rules.from_project:
            manifest.replace(Entry(path, Generated(text), _ORIGIN))

    def _plan(
        self, path: str, nodes: list[Node], *, primary: bool, everything: bool = False
    ) -> dict[str, Any]:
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
            "rivals": list(rules.rivals) if primary else [],
            "owns": self._paths.get(f"{posixpath.dirname(path)}/__init__.py", path),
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

    def _add_part_package(self, package: str) -> str:
        paths = sorted(
            (path[len(package) + 1 :] for path in self._paths if path.startswith(f"{package}/")),
            key=lambda path: (path.count("/"), path),
        )
        nodes = [
            node
            for node in self._nodes
            if node.wheel is self._wheel and node.entry.path.startswith(f"{package}/") and not node.module
        ]
        libraries = [node.entry.path[len(package) + 1 :] for node in nodes if not node.binary.is_program]
        folders = {
            "include_dir": next(
                (path[: path.index("include/") + 7] for path in paths if "/include/" in f"/{path}"), "include"
            ),
            "library_dir": posixpath.dirname(
                min(libraries, key=lambda path: path.count("/"), default="lib/")
            ),
            "cmake_dir": next(
                (
                    posixpath.dirname(path)
                    for path in paths
                    if path.endswith(("Config.cmake", "-config.cmake"))
                ),
                "lib/cmake",
            ),
        }
        self._write(f"{package}/__init__.py", "part_package", {"loader": LOADER, **folders})
        path = f"{package}/{LOADER}.py"
        self._write(path, "loader", self._plan(path, nodes, primary=False, everything=True))
        return path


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


def _parents(path: str) -> list[str]:
    """The outermost first."""
    return [path[:at] for at, letter in enumerate(path) if letter == "/"]


def _merge(earlier: dict[str, Any], plan: dict[str, Any]) -> dict[str, Any]:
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
