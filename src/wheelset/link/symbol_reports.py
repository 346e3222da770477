"""Undefined symbols in words: demangled, grouped by binary, and with their likely cause."""

from __future__ import annotations

from typing import NamedTuple

from wheelset.binary.demangle import demangle, name_components
from wheelset.host.errors import listing
from wheelset.link.doubts import Doubt
from wheelset.link.graph import Node, Supplier, is_supplied_by
from wheelset.link.library_graph import LibraryGraph
from wheelset.link.scopes import Library, Owner
from wheelset.link.symbols import Undefined

_MOST_NAMES_SHOWN = 25
_TORCH_NAMESPACES = ("at", "c10", "c10d", "torch", "caffe2")
_TORCH_C_PREFIXES = ("aoti_torch_", "torch_", "THP")


class Cause(NamedTuple):
    explanation: str
    remedy: str


class SymbolReport(NamedTuple):
    message: str
    hint: str
    doubts: frozenset[Doubt]

    @property
    def is_certain(self) -> bool:
        return not self.doubts

    @property
    def is_hosted(self) -> bool:
        """Whether a library that defines the symbols is at hand, and may well be loaded first."""
        return Doubt.HOSTED in self.doubts


def report_symbols(graph: LibraryGraph, undefined: list[Undefined]) -> list[SymbolReport]:
    """One report for each binary and cause, however many modules load that binary."""
    surest: dict[tuple[Node, str], Undefined] = {}
    for item in sorted(undefined, key=lambda item: (Doubt.HOSTED in item.doubts, len(item.doubts))):
        surest.setdefault((item.user, item.name), item)
    readable = demangle({name for _, name in surest})
    causes = _Causes(graph)
    groups: dict[tuple[Node, Cause, frozenset[Doubt]], list[Undefined]] = {}
    for item in surest.values():
        groups.setdefault((item.user, causes.of(item), item.doubts), []).append(item)
    return [_report(items, cause, readable) for (_, cause, _), items in groups.items()]


def _report(items: list[Undefined], cause: Cause, readable: dict[str, str]) -> SymbolReport:
    first = items[0]
    subject = first.user.label
    if first.root is not first.user:
        subject += f", which {first.root.path} loads,"
    count = "an undefined symbol" if len(items) == 1 else f"{len(items)} undefined symbols"
    names = [_spelled(item, readable[item.name]) for item in items]
    message = f"{subject} has {count}; {cause.explanation}:" + listing(names, _MOST_NAMES_SHOWN)
    hint = cause.remedy
    if first.doubts:
        reasons = " and ".join(doubt.value for doubt in Doubt if doubt in first.doubts)
        hint = f"it may load all the same, since {reasons}. If not, {hint}"
    return SymbolReport(message, hint, first.doubts)


def _spelled(item: Undefined, readable: str) -> str:
    """The mangled name is what the ImportError shows, and what people search for."""
    name = f"{item.name}@{item.version}" if item.version else item.name
    return name if readable == item.name else f"{readable}  ({name})"


class _Causes:
    def __init__(self, graph: LibraryGraph) -> None:
        self._graph = graph
        self._overloads: dict[Library, dict[tuple[str, ...], list[str]]] = {}

    def of(self, item: Undefined) -> Cause:
        return (
            self._private_build(item)
            or self._other_cxx_abi(item)
            or _not_linked(item)
            or _other_python(item)
            or _other_torch(item)
            or self._other_version(item)
            or self._left_out()
        )

    def _left_out(self) -> Cause:
        remedy = (
            "add the source or the library that defines it; "
            "if something defines it at run time, list it in libraries.allow-undefined"
        )
        if self._graph.search.runs_here:
            remedy = "install it again; if that does not help, send this report to its authors"
        return Cause("most likely a source file was left out, or a library is not linked", remedy)

    def _private_build(self, item: Undefined) -> Cause | None:
        if item.user.binary.format != "elf":
            return None
        for dependency, location in item.user.dependencies.items():
            if not is_supplied_by(location, Supplier.PLATFORM):
                continue
            found = self._graph.search.machine.locate(item.user, dependency)
            if found and found.binary.exports.defines(item.name, item.version):
                return Cause(
                    f"it was linked to {found.file}, a private build of {dependency}, and users get their system's",
                    "link that library statically, or give it another name so that it is bundled",
                )
        return None

    def _other_cxx_abi(self, item: Undefined) -> Cause | None:
        for library, overload in self._overloads_of(item):
            if (
                _has_new_abi(item.name) != _has_new_abi(overload)
                and _has_string(item.name)
                and _has_string(overload)
            ):
                wanted = int(_has_new_abi(overload))
                return Cause(
                    f"it was compiled for the other C++ ABI than {_described(library)}",
                    f"compile it with -D_GLIBCXX_USE_CXX11_ABI={wanted}, "
                    "or use a build of that library for the other C++ ABI",
                )
        return None

    def _other_version(self, item: Undefined) -> Cause | None:
        library = next((library for library, _ in self._overloads_of(item)), None)
        if binding := item.user.binary.bindings.get(item.name):
            named = self._graph.system.fold(self._graph.system.file_name(binding.library))
            matches = [found for found in item.searched if self._graph.system.fold(found.name) == named]
            library = next(iter(matches), None)
        if library is None:
            others = [found for found in item.searched if found.distribution and found.binary]
            library = next(
                (found for found in others if found.distribution in self._graph.search.against), None
            )
        if library is None:
            return None
        return Cause(
            f"most likely it was built against another version of {_described(library)}",
            "use the version that it was built against, or build it again against this one",
        )

    def _overloads_of(self, item: Undefined) -> list[tuple[Library, str]]:
        """Functions of the same name with other parameters, in the libraries that were searched."""
        components = tuple(name_components(item.name))
        found = []
        for library in item.searched if components else ():
            if library.owner is not Owner.PLATFORM and library.node is not item.user:
                found += [(library, name) for name in self._by_components(library).get(components, [])]
        return found

    def _by_components(self, library: Library) -> dict[tuple[str, ...], list[str]]:
        if library not in self._overloads:
            table: dict[tuple[str, ...], list[str]] = {}
            for name in library.binary.exports.names if library.binary else ():
                table.setdefault(tuple(name_components(name)), []).append(name)
            self._overloads[library] = table
        return self._overloads[library]


def _has_new_abi(name: str) -> bool:
    return "St7__cxx11" in name or "B5cxx11" in name


def _has_string(name: str) -> bool:
    """Whether the symbol may involve a type that the two ABIs lay out differently. The old one omits return types."""
    return _has_new_abi(name) or "Ss" in name or "St4list" in name or name.endswith("v")


def _described(library: Library) -> str:
    if library.distribution:
        return f"{library.name} of {library.distribution.name} {library.distribution.version}"
    return library.node.label if library.node else library.name


def _not_linked(item: Undefined) -> Cause | None:
    if item.defined_in is None:
        return None
    remedy = f"link it to {item.defined_in.name}"
    if item.defined_in.name.startswith("libstdc++"):
        remedy = "link it with the C++ compiler, or with -lstdc++"
    return Cause(f"it is not linked to {_described(item.defined_in)}, where the definition is", remedy)


def _other_python(item: Undefined) -> Cause | None:
    if not item.name.startswith(("Py", "_Py")):
        return None
    return Cause(
        "this Python's C API has no such name",
        "build it for this Python, and look for a warning about an implicit declaration",
    )


def _other_torch(item: Undefined) -> Cause | None:
    components = name_components(item.name)
    is_torchs = (components and components[0] in _TORCH_NAMESPACES) or item.name.startswith(_TORCH_C_PREFIXES)
    distributions = [library.distribution for library in item.searched if library.distribution]
    torch = next((distribution for distribution in distributions if distribution.name == "torch"), None)
    if not is_torchs or torch is None:
        return None
    return Cause(
        f"most likely it was built against another torch than {torch.version}",
        "install the torch that it was built against, or build it again with `pip install --no-build-isolation`",
    )
