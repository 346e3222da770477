"""What the stable ABIs of Python and of torch have in common: how a binary uses one, and a false claim about it."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from typing import NamedTuple

from packaging.specifiers import SpecifierSet

from wheelset.link.graph import Node
from wheelset.target.abi import STABLE_ABIS
from wheelset.target.python import abi_of_suffix

Series = tuple[int, int]
"""The major and minor numbers of a release."""

_LOWER_BOUNDS = (">=", ">", "==", "===", "~=")


class AbiUse(NamedTuple):
    """The symbols that one binary needs of Python, or of torch."""

    stable: dict[str, Series]
    """Those of the stable ABI, each with the release that added it."""
    unstable: list[str]
    first: Series
    """The first release that had a stable ABI."""

    @property
    def minimum(self) -> Series | None:
        """The oldest release whose stable ABI has every symbol. None if no release's has."""
        if self.unstable:
            return None
        return max(self.stable.values(), default=None)

    def newer_than(self, series: Series) -> list[str]:
        """A line for each symbol that was added later, the newest first."""
        names = sorted(name for name, added in self.stable.items() if added > series)
        names.sort(key=self.stable.__getitem__, reverse=True)
        return [f"{name} (since {dotted(self.stable[name])})" for name in names]


def combined(uses: Iterable[AbiUse | None]) -> AbiUse | None:
    """What several binaries need together."""
    present = [use for use in uses if use]
    if not present:
        return None
    stable = {name: added for use in present for name, added in use.stable.items()}
    unstable = {name for use in present for name in use.unstable}
    return AbiUse(stable, sorted(unstable), present[0].first)


class FalseClaim(NamedTuple):
    message: str
    hint: str
    is_certain: bool
    """False if the wheel may work wherever it can be installed all the same."""


def dotted(series: Series) -> str:
    return f"{series[0]}.{series[1]}"


def series_of(version: str) -> Series | None:
    match = re.match(r"(\d{1,9})(?:\.(\d{1,9}))?", version)
    if match is None:
        return None
    return int(match[1]), int(match[2] or 0)


def oldest_allowed(specifiers: SpecifierSet) -> Series | None:
    """None if there is no lower bound."""
    bounds = [series_of(item.version) for item in specifiers if item.operator in _LOWER_BOUNDS]
    return max(filter(None, bounds), default=None)


def needed_symbols(node: Node, is_wanted: Callable[[str], object]) -> set[str]:
    """The wanted imports that the binary cannot do without."""
    binary = node.binary
    return {name for name in binary.imports if is_wanted(name)} - binary.weak_imports


def defined_by(names: set[str], libraries: Iterable[Node]) -> set[str]:
    """Those of the names that one of the libraries defines."""
    found: set[str] = set()
    for library in libraries:
        if len(found) == len(names):
            break
        exported = library.binary.exports.names
        found.update(name for name in names if name in exported)
    return found


def libraries_for(node: Node, nodes: Iterable[Node]) -> list[Node]:
    """The binaries of the set that may supply a symbol: those that it links to, and any that may be preloaded."""
    linked = [location for location in node.closure() if isinstance(location, Node)]
    others = [other for other in nodes if other is not node and not other.is_entry_point]
    return list(dict.fromkeys([*linked, *others]))


def imported_binaries(nodes: Iterable[Node]) -> set[Node]:
    """The extension modules and all that they link to. Any other library is opened only if the package chooses to."""
    found = set()
    for node in nodes:
        # Libraries of torch operators are built and named as modules, but have no init function.
        if node.module or abi_of_suffix(node.name) in STABLE_ABIS or node.name.endswith(".pyd"):
            found.add(node)
            found.update(location for location in node.closure() if isinstance(location, Node))
    return found
