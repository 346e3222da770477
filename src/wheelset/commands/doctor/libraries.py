"""Libraries that are missing or out of reach, and others that the dynamic loader refuses."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from pathlib import Path

from wheelset.commands.check.verdict import ERROR, NOTE, WARNING, Finding
from wheelset.commands.doctor.impact import Impact, at_most_warning
from wheelset.commands.doctor.installation import Installation, label_of, reinstall_hint
from wheelset.commands.doctor.loads import Load
from wheelset.commands.doctor.torch import TORCH_LIBRARY, rebuild_hint
from wheelset.commands.doctor.wording import path_of, some
from wheelset.link.graph import Node, Provided, Supplier, is_supplied_by
from wheelset.link.library_graph import LibraryGraph
from wheelset.link.loader_data import Library
from wheelset.link.search import DRIVERS, MPI, matches_any
from wheelset.target import Target
from wheelset.target.installed import Distribution
from wheelset.wheel.names import normalize

# The first glibc whose dlopen refuses to make the stack executable.
_STRICT_GLIBC = (2, 41)
_REMEDIES = (
    (DRIVERS, "it comes with the GPU's driver: install that, or start the container with access to the GPU"),
    (MPI, "install the MPI that it was built with, or load that MPI's environment module"),
    (("libGL.so*",), "install the system's OpenGL (libgl1 or mesa-libGL), or use a headless build"),
    (("libpython*",), "use a Python that was built with --enable-shared, or rebuild without linking to it"),
    (
        ("libcudart.*", "libcublas*", "libcudnn*", "libcufft*", "libcurand*", "libcusolver*", "libcusparse*"),
        "install that major version of NVIDIA's library, or a build for the CUDA that you have",
    ),
)


def by_dependency(loads: Iterable[Load]) -> list[list[Load]]:
    groups: dict[str, list[Load]] = {}
    for load in loads:
        groups.setdefault(load.dependency, []).append(load)
    return list(groups.values())


def users_of(loads: list[Load]) -> str:
    return some(path_of(load.user) for load in loads)


class Libraries:
    def __init__(self, graph: LibraryGraph, impact: Impact, reported: set[str]) -> None:
        """`reported` are the distributions that other checks look for."""
        self._reported = reported
        self._graph = graph
        self._impact = impact
        self._target = graph.search.machine.target

    def check(self, loads: list[Load]) -> Iterator[Finding]:
        missing = [load for load in self.missing(loads) if not self._is_explained(load)]
        of_torch = [load for load in missing if self._torch_lacks(load.dependency)]
        if of_torch:
            yield self._wrong_torch(of_torch)
        for group in by_dependency(load for load in missing if not self._torch_lacks(load.dependency)):
            yield self._missing(group)
        # What one module has loaded serves those that are imported after it.
        reached = {load.dependency for load in loads if load.actual and load.root.module}
        unreached = [load for load in loads if load.shipped and load.dependency not in reached]
        # Whoever opens a plain library may bring a run path of their own.
        for group in by_dependency(
            load for load in unreached if not load.actual and load.root.is_entry_point
        ):
            yield from self._unreachable(group)
        yield from self._executable_stacks(loads)

    def missing(self, loads: list[Load]) -> list[Load]:
        return [load for load in loads if not (load.actual or load.shipped) and self._must_be_a_file(load)]

    def _must_be_a_file(self, load: Load) -> bool:
        if load.dependency in load.user.binary.weak:
            return False
        system = self._graph.system
        if system.format == "elf":
            return True
        # macOS and Windows serve their own libraries from caches and virtual names.
        if load.location is None or is_supplied_by(load.location, Supplier.PLATFORM):
            return False
        return not system.is_interpreter(load.dependency)

    def _is_explained(self, load: Load) -> bool:
        if load.location is None:
            # Another distribution needs it, and may well load it first, as torch does.
            return self._is_installed_somewhere(load.dependency)
        known = self._graph.search.known.get(load.dependency)
        if known is None or self._target.installed.get(known.distribution):
            return False
        return normalize(known.distribution) in self._reported

    def _torch_lacks(self, name: str) -> bool:
        if not TORCH_LIBRARY.match(name):
            return False
        torch = self._target.installed.get("torch")
        return torch is None or name not in torch.libraries

    def _wrong_torch(self, loads: list[Load]) -> Finding:
        level = self._impact.level({load.root for load in loads})
        names = some(load.dependency for load in loads)
        torch = self._target.installed.get("torch")
        if torch is None:
            message = f"torch is not installed, so {names} cannot be found; needed by {users_of(loads)}"
            return Finding(level, "missing-library", message, "install the torch that it was built against")
        message = f"{label_of(torch)} has no {names}; needed by {users_of(loads)}"
        hint = (
            f"install the build of torch that it was made for, or {rebuild_hint(loads[0].root.wheel.id.name)}"
        )
        return Finding(level, "wrong-torch", message, hint)

    def _missing(self, loads: list[Load]) -> Finding:
        name = loads[0].dependency
        level = self._impact.level({load.root for load in loads})
        is_optional = name in self._graph.search.optional
        if is_optional or (level == WARNING and matches_any(name, DRIVERS)):
            level = NOTE
        message = f"{name} is not found; needed by {users_of(loads)}"
        return Finding(level, "missing-library", message, self._remedy(name))

    def _holder_of(self, name: str) -> Distribution | None:
        return next((other for other in self._target.installed if name in other.libraries), None)

    def _is_installed_somewhere(self, name: str) -> bool:
        holder = self._holder_of(name)
        return holder is not None and (holder.site / holder.libraries[name]).is_file()

    def _remedy(self, name: str) -> str:
        if holder := self._holder_of(name):
            return f"it belongs to {holder.name}: {reinstall_hint(holder)}"
        if known := self._graph.search.known.get(name):
            return f"install the version of {known.distribution} that has it"
        for globs, remedy in _REMEDIES:
            if matches_any(name, globs):
                return remedy
        return f"install the package that has it, or add its folder to {self._graph.system.search_variable}"

    def _unreachable(self, loads: list[Load]) -> Iterator[Finding]:
        load = loads[0]
        assert load.shipped
        if self._impact.sources.open_libraries or TORCH_LIBRARY.match(load.dependency):
            return
        level = self._impact.level({other.root for other in loads})
        hint = f"add {load.shipped.file.parent} to {self._graph.system.search_variable}"
        if isinstance(load.location, Provided):
            holder = self._target.installed.get(load.location.distribution)
            if holder and self._impact.sources.import_any_of(holder):
                return
            # The user may import it first.
            level = at_most_warning(level)
        yield Finding(
            level,
            "unreachable-library",
            f"{load.shipped.file} is installed, but no run path leads to it; needed by {users_of(loads)}",
            f"{hint}, and tell the package's authors",
        )

    def _executable_stacks(self, loads: list[Load]) -> Iterator[Finding]:
        target = self._target
        is_strict = target.platform.libc == "glibc" and target.platform.version >= _STRICT_GLIBC
        if not is_strict or "glibc.rtld.execstack=2" in target.env.get("GLIBC_TUNABLES", ""):
            return
        demands = [(root, root.path) for root in self._impact.roots if root.binary.executable_stack]
        for load in loads:
            if load.actual and load.actual.binary.executable_stack:
                demands.append((load.root, str(load.actual.file)))
        refused = [(root, path) for root, path in demands if _has_plain_stack(root.loaded_by)]
        if refused:
            yield Finding(
                self._impact.level({root for root, _ in refused}),
                "executable-stack",
                f"this glibc refuses the executable stack of {some(path for _, path in refused)}",
                "upgrade the package, or run `patchelf --clear-execstack` on the file",
            )


def _has_plain_stack(interpreter: Node | None) -> bool:
    return interpreter is not None and not interpreter.binary.executable_stack


def check_preload_groups(main: Installation, graph: LibraryGraph) -> Iterator[Finding]:
    """No binary need link to what a generated loader preloads."""
    machine = graph.search.machine
    for group in (group for loader in main.loaders for group in loader.groups):
        for library in group.libraries:
            if library.part or _is_in_a_site(library, machine.target):
                continue
            if library.system and machine.locate(None, library.name):
                continue
            hint = f"install it, or add its folder to {graph.system.search_variable}"
            if library.install:
                hint = f'run `pip install "{library.install}"`'
            message = (
                f"{library.name} is not found; {main.label} loads it at import, "
                f"as part of its preload group {group.name}"
            )
            yield Finding(NOTE if group.optional else ERROR, "missing-library", message, hint)


def _is_in_a_site(library: Library, target: Target) -> bool:
    return any(Path(site, path).is_file() for site in target.python.site_dirs for path in library.paths)
