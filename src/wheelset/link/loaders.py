"""Puts the loader into the packages that need it."""

from __future__ import annotations

import posixpath
from dataclasses import replace
from typing import Any

from wheelset import runtime
from wheelset.host import report
from wheelset.host.errors import WheelsetError
from wheelset.link.graph import Node
from wheelset.link.homes import Homes
from wheelset.link.inject import add_import
from wheelset.link.loader_plan import LOADER, Planner, merge_plans
from wheelset.link.rules import LinkRules
from wheelset.link.systems import System
from wheelset.wheel.content import Generated
from wheelset.wheel.manifest import Entry, installed_path, scheme_of
from wheelset.wheel.wheel import Wheel

_ORIGIN = "the library loader"


class Loaders:
    """For one wheel of a set."""

    def __init__(
        self, homes: Homes, wheels: list[Wheel], nodes: list[Node], rules: LinkRules, system: System
    ) -> None:
        self._wheel, self._wheels, self._nodes, self._rules = homes.wheel, wheels, nodes, rules
        self._planner = Planner(homes, wheels, nodes, rules, system)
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
            self._write(path, "loader", self._planner.plan(path, nodes, primary=True))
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
            plan = self._planner.plan(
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
            merged = merge_plans(earlier, plan)
            if merged != earlier:
                manifest.replace(Entry(path, Generated(runtime.render(module, merged)), _ORIGIN))
        elif self._rules.from_project:
            manifest.replace(Entry(path, Generated(text), _ORIGIN))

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
        self._write(path, "loader", self._planner.plan(path, nodes, primary=False, everything=True))
        return path


def _parents(path: str) -> list[str]:
    """The outermost first."""
    return [path[:at] for at, letter in enumerate(path) if letter == "/"]
