"""Python's stable ABI: which of it a binary needs, and whether an abi3 tag tells the truth."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator
from fnmatch import fnmatchcase
from functools import cache

from packaging.specifiers import InvalidSpecifier, SpecifierSet

from wheelset.binary import read_binary
from wheelset.binary.model import INIT_PREFIXES
from wheelset.host.errors import listing
from wheelset.link.abi_use import (
    AbiUse,
    FalseClaim,
    Series,
    defined_by,
    dotted,
    imported_binaries,
    libraries_for,
    needed_symbols,
    oldest_allowed,
)
from wheelset.link.graph import Node, Outside, Provided, Supplier
from wheelset.target.abi import STABLE_ABIS, interpreters_of
from wheelset.wheel.content import OnDisk
from wheelset.wheel.wheel import Tag, Wheel

_FIRST_STABLE = (3, 2)
_PYTHON_SYMBOL = re.compile(r"_?Py[A-Z_]")
_PYTHON_LIBRARY = re.compile(r"(lib)?python[\d.]*[dmt]*(_d)?(\.|$)", re.IGNORECASE)
# The usual reason why an abi3 module links to another distribution. None of them has a symbol named like Python's.
_TORCH_OR_GPU_LIBRARY = re.compile(r"(lib)?(torch|c10|cuda|cublas|cudnn|nccl|nvrtc|amdhip)")
_KNOWN_SUPPLIERS = (Supplier.PLATFORM, Supplier.INTERPRETER)


def python_use(node: Node, nodes: list[Node]) -> AbiUse | None:
    """What a binary of the set `nodes` needs of the interpreter. None if it needs nothing."""
    # A program that calls Python has an interpreter of its own.
    if node.binary.is_program and not node.module:
        return None
    names = {name for name in needed_symbols(node, _PYTHON_SYMBOL.match) if _may_be_pythons(node, name)}
    if not names:
        return None
    unbound = names - node.binary.bindings.keys()
    libraries = (library for library in libraries_for(node, nodes) if not _is_interpreter(library))
    names -= defined_by(unbound, libraries)
    added = _additions()
    stable = {name: added[name] for name in names if name in added}
    unstable = names - stable.keys()
    unstable -= _defined_outside(node, unstable & unbound)
    if not stable and not unstable:
        return None
    return AbiUse(stable, sorted(unstable), _FIRST_STABLE)


def claimed_python(tag: Tag) -> Series | None:
    """The oldest Python that an abi3 tag promises. None for any other tag."""
    interpreters = interpreters_of(tag.python, tag.abi)
    return next((item.version for item in interpreters if item.abi in STABLE_ABIS), None)


def false_abi3_claims(wheel: Wheel, nodes: list[Node]) -> Iterator[FalseClaim]:
    """Where the wheel's binaries need more than its tag says. `nodes` are those of its whole set."""
    claimed = claimed_python(wheel.id.tag)
    if claimed is None:
        return
    imported = imported_binaries(nodes)
    for node in nodes:
        if node.wheel is not wheel:
            continue
        use = python_use(node, nodes)
        if use is None:
            continue
        for claim in (_outside_the_abi(node, use, claimed), _too_new(node, use, claimed)):
            if claim:
                yield claim._replace(is_certain=claim.is_certain and node in imported)


def _outside_the_abi(node: Node, use: AbiUse, claimed: Series) -> FalseClaim | None:
    record = node.wheel.record
    allowed = record.allow_undefined if record else []
    names = [name for name in use.unstable if not any(fnmatchcase(name, glob) for glob in allowed)]
    if not names:
        return None
    message = f"{_claim(node)}, but {node.label} uses symbols outside Python's stable ABI:" + listing(names)
    if claimed > max(_additions().values()):
        return FalseClaim(
            message,
            f"if Python {dotted(claimed)} added them to the stable ABI, run `pip install -U abi3info`, "
            "which has the list",
            False,
        )
    unread = _unread_libraries(node)
    if unread and node.binary.bindings.keys().isdisjoint(names):
        return FalseClaim(message, f"that is fine if {unread[0]}, which is not here, defines them", False)
    hint = (
        "compile every source with Py_LIMITED_API and replace those calls, or build one wheel for each Python"
    )
    return FalseClaim(message, hint, True)


def _too_new(node: Node, use: AbiUse, claimed: Series) -> FalseClaim | None:
    lines = use.newer_than(claimed)
    if not lines:
        return None
    minimum = max(use.stable.values())
    message = f"{_claim(node)}, but {node.label} needs the stable ABI of Python {dotted(minimum)}:"
    hint = f"tag it cp3{minimum[1]}-{node.wheel.id.tag.abi}, or do without those symbols"
    # Installers obey Requires-Python too, which may already keep the wheel from the older Pythons.
    required = _oldest_required(node.wheel) or claimed
    return FalseClaim(message + listing(lines), hint, minimum > required)


def _claim(node: Node) -> str:
    tag = node.wheel.id.tag
    return f"the wheel is tagged {tag.python}-{tag.abi}"


def _oldest_required(wheel: Wheel) -> Series | None:
    try:
        return oldest_allowed(SpecifierSet(wheel.metadata.get("Requires-Python")))
    except InvalidSpecifier:
        return None


def _may_be_pythons(node: Node, name: str) -> bool:
    if name.startswith(INIT_PREFIXES):
        return False
    binding = node.binary.bindings.get(name)
    return binding is None or bool(_PYTHON_LIBRARY.match(posixpath.basename(binding.library)))


def _is_interpreter(library: Node) -> bool:
    """A copy of Python in the wheel does not answer for the one that imports the module."""
    return library.binary.exports.defines("Py_Initialize", None)


def _other_libraries(node: Node) -> list[Provided | Outside]:
    """What it links to outside the set, and might define symbols that are named like Python's, as Shiboken does."""
    found = []
    for location in node.closure():
        if isinstance(location, Node) or _TORCH_OR_GPU_LIBRARY.match(posixpath.basename(location.name)):
            continue
        if isinstance(location, Provided) or location.supplier not in _KNOWN_SUPPLIERS:
            found.append(location)
    return found


def _unread_libraries(node: Node) -> list[str]:
    return [location.name for location in _other_libraries(node) if location.file is None]


def _defined_outside(node: Node, names: set[str]) -> set[str]:
    found: set[str] = set()
    if not names:
        return found
    for location in _other_libraries(node):
        if location.file and (binary := read_binary(OnDisk(location.file), str(location.file))):
            found.update(name for name in names if binary.exports.defines(name, None))
    return found


@cache
def _additions() -> dict[str, Series]:
    """The release that added each function and variable of the stable ABI."""
    # Its tables take 30 ms to load, and most wheels claim no stable ABI.
    from abi3info import DATAS, FUNCTIONS

    added = {}
    for table in (FUNCTIONS, DATAS):
        for symbol, item in table.items():
            added[symbol.name] = (item.added.major, item.added.minor)
    return added
