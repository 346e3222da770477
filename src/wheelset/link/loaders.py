"""Puts the loader into the packages that need it."""

from __future__ import annotations

import posixpath
from dataclasses import replace

from wheelset import runtime
from wheelset.host import report
from wheelset.host.errors import WheelsetError
from wheelset.link.graph import Node, Outside
from wheelset.link.inject import add_import
from wheelset.link.library_graph import LibraryGraph
from wheelset.link.loader_data import LOADER, LoaderPlan, read_plan
from wheelset.link.loader_plan import LoaderPlanner, loading_at_once, merge_plans
from wheelset.link.options import LinkOptions
from wheelset.wheel.content import Generated
from wheelset.wheel.manifest import Entry, installed_path, scheme_of
from wheelset.wheel.wheel import Wheel

_ORIGIN = "the library loader"


def add_loaders(wheel: Wheel, graph: LibraryGraph, options: LinkOptions) -> list[str]:
    """Returns the paths of the loaders."""
    return _Loaders(wheel, graph, options).add()


class _Loaders:
    def __init__(self, wheel: Wheel, graph: LibraryGraph, options: LinkOptions) -> None:
        self._wheel = wheel
        self._graph = graph
        self._options = options
        self._planner = LoaderPlanner(wheel, graph, options.loader)
        self._paths = {installed_path(entry.path): entry.path for entry in wheel.manifest}
        self._shared_inits = {f"{folder}/__init__.py" for folder in options.loader.namespace_packages}
        self._is_main = wheel is graph.wheel_set.main
        owners = options.loader.part_packages
        self._part_packages = [package for package, owner in owners.items() if owner == wheel.id.name]

    def add(self) -> list[str]:
        libraries = self._graph.search.libraries
        added = [self._add_part_package(package) for package in self._part_packages]
        nodes = [node for node in self._graph.nodes if self._serves(node)]
        plans = self._plans_of_packages(nodes)
        if path := self._named_loader(has_work=bool(plans)):
            self._write_loader(path, self._planner.plan(path, nodes, primary=True))
            return [*added, path]
        for package, plan in plans.items():
            path = f"{package}/{LOADER}.py"
            self._write_loader(path, plan)
            self._run_on_import(package, nodes)
            added.append(path)
        if self._is_main and libraries.preload and not added:
            raise WheelsetError(
                "libraries.preload is set, "
                "but the wheel has no Python package whose import could load those libraries",
                "add a package, or name a module in libraries.loader",
            )
        return added

    def _serves(self, node: Node) -> bool:
        """A main wheel's loaders also serve its parts' binaries, except the libraries of a part's own package."""
        if scheme_of(node.path) or not (self._is_main or node.wheel is self._wheel):
            return False
        if self._finds_its_dlls(node):
            return False
        return bool(node.module) or node.path.partition("/")[0] not in self._options.loader.part_packages

    def _finds_its_dlls(self, node: Node) -> bool:
        """Whether a finished Windows wheel sees to that already, as one does that delvewheel has repaired."""
        if self._options.from_project or self._graph.system.format != "pe" or self._graph.opened:
            return False
        for location in [node, *node.closure()]:
            if isinstance(location, Outside):
                continue
            if not isinstance(location, Node) or location.bundled_from or location.wheel is not self._wheel:
                return False
            if any(self._graph.is_unproven(location, name) for name in location.dependencies):
                return False
        return True

    def _named_loader(self, *, has_work: bool) -> str | None:
        """The path of the loader that `libraries.loader` names, or named when a finished wheel was built."""
        if not self._is_main:
            return None
        if name := self._graph.search.libraries.loader:
            return name.replace(".", "/") + ".py"
        was_built_by_wheelset = (self._wheel.generator or "").startswith("wheelset")
        if self._options.from_project or not (has_work and was_built_by_wheelset):
            return None
        if any(path.endswith(f"/{LOADER}.py") for path in self._paths):
            return None
        for path, stored_path in self._paths.items():
            if path.endswith(".py") and not scheme_of(path):
                plan = read_plan(self._wheel.manifest[stored_path])
                if isinstance(plan, LoaderPlan) and plan.name == self._wheel.id.name:
                    return path
        return None

    def _plans_of_packages(self, nodes: list[Node]) -> dict[str, LoaderPlan]:
        """For each package that needs a loader."""
        members: dict[str, list[Node]] = {}
        if self._is_main:
            members = {package: [] for package in self._top_packages() if package not in self._part_packages}
        for node in nodes:
            if (package := self._package_of(node)) is not None:
                members.setdefault(package, []).append(node)
        # Checks that concern the whole wheel go in the packages that have binaries, or failing that, in all.
        primary = {package for package, binaries in members.items() if binaries} or set(members)
        plans = {}
        for package, binaries in members.items():
            path = f"{package}/{LOADER}.py"
            plan = self._planner.plan(path, binaries, primary=self._is_main and package in primary)
            if plan.has_work:
                plans[package] = plan
        return plans

    def _top_packages(self) -> list[str]:
        """The outermost folders that have an __init__.py."""
        inits = [path for path in self._paths if path.endswith("/__init__.py") and not scheme_of(path)]
        folders = {posixpath.dirname(path) for path in inits if path not in self._shared_inits}
        return sorted(folder for folder in folders if folders.isdisjoint(_parents(folder)))

    def _package_of(self, node: Node) -> str | None:
        """The package whose loader serves a binary. A module that is in no package gets one of its own name."""
        inits = [f"{parent}/__init__.py" for parent in _parents(installed_path(node.path))]
        inits = [init for init in inits if init not in self._shared_inits]
        for init in inits:
            if init in self._paths:
                return posixpath.dirname(init)
        in_a_sibling = any(init in wheel.manifest for init in inits for wheel in self._graph.wheel_set.wheels)
        if node.module and node.wheel is self._wheel and not in_a_sibling:
            return node.module.replace(".", "/")
        return None

    def _run_on_import(self, package: str, nodes: list[Node]) -> None:
        path = self._paths.get(f"{package}/__init__.py")
        if path is None:
            self._add_stand_in(package, next(node for node in nodes if self._package_of(node) == package))
            return
        init = self._wheel.manifest[path]
        if not self._options.loader.edit_init or _is_generated(init):
            return
        before = init.content.read()
        try:
            after = add_import(before, f"from . import {LOADER}")
        except (SyntaxError, ValueError) as error:
            raise WheelsetError(
                f"cannot add the library loader to {path}: {error}", "correct the file's encoding"
            ) from None
        if after != before:
            self._wheel.manifest.replace(replace(init, content=Generated(after)))

    def _add_stand_in(self, package: str, node: Node) -> None:
        if node.name.startswith("__init__."):
            report.warn(
                f"{node.path} is a package's compiled __init__, "
                "so the libraries that it needs cannot be preloaded",
                "rename the extension module, and import it from an __init__.py",
            )
            return
        self._write(f"{package}/__init__.py", "stand_in", {"file": node.name})
        if stub := self._paths.get(f"{package}.pyi"):
            content = self._wheel.manifest[stub].content
            self._wheel.manifest.add(Entry(f"{package}/__init__.pyi", content, _ORIGIN))

    def _add_part_package(self, package: str) -> str:
        prefix = f"{package}/"
        nodes = [
            node
            for node in self._graph.nodes_of(self._wheel)
            if node.path.startswith(prefix) and not node.module
        ]
        files = [path.removeprefix(prefix) for path in self._paths if path.startswith(prefix)]
        libraries = [node.path.removeprefix(prefix) for node in nodes if not node.binary.is_program]
        data: dict[str, object] = dict(_part_folders(files, libraries))
        self._write(f"{package}/__init__.py", "part_package", data)
        path = f"{package}/{LOADER}.py"
        self._write_loader(path, self._planner.plan(path, nodes, primary=False, load_all=True))
        return path

    def _write_loader(self, path: str, plan: LoaderPlan) -> None:
        existing = self._paths.get(path)
        earlier = None
        if existing and not self._options.from_project:
            earlier = read_plan(self._wheel.manifest[existing])
        if isinstance(earlier, LoaderPlan):
            # The project's configuration made the earlier one, and is not at hand now.
            plan = merge_plans(earlier, plan)
        if posixpath.basename(path) != f"{LOADER}.py":
            plan = loading_at_once(plan)
        if plan != earlier:
            self._write(path, "loader", plan.to_data())

    def _write(self, path: str, module: str, data: dict[str, object]) -> None:
        """Replaces a module that was generated earlier, and no other file."""
        manifest = self._wheel.manifest
        path = self._paths.get(path, path)
        if path in manifest and _is_generated(manifest[path]):
            manifest.remove(path)
        manifest.add(Entry(path, Generated(runtime.render(module, data)), _ORIGIN))


def _is_generated(entry: Entry) -> bool:
    return runtime.plan_in(entry.content.read().decode(errors="replace")) is not None


def _part_folders(files: list[str], libraries: list[str]) -> dict[str, str]:
    """Where a part's package keeps its headers, libraries and CMake files. The shallowest candidate wins."""
    files = sorted(files, key=lambda path: (path.count("/"), path))
    headers = [path for path in files if "/include/" in f"/{path}"]
    configs = [path for path in files if path.endswith(("Config.cmake", "-config.cmake"))]
    folders = {"include_dir": "include", "library_dir": "lib", "cmake_dir": "lib/cmake"}
    if headers:
        folders["include_dir"] = headers[0].partition("include/")[0] + "include"
    if libraries:
        folders["library_dir"] = posixpath.dirname(min(libraries, key=lambda path: path.count("/")))
    if configs:
        folders["cmake_dir"] = posixpath.dirname(configs[0])
    return folders


def _parents(path: str) -> list[str]:
    """The outermost first."""
    return [path[:index] for index, letter in enumerate(path) if letter == "/"]
