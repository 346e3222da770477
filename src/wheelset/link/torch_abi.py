"""torch's stable ABI: which of it a binary needs, and whether `torch-minimum` and `torch>=X` tell the truth."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping

from packaging.requirements import InvalidRequirement, Requirement

from wheelset.binary.demangle import demangle
from wheelset.host.errors import listing
from wheelset.link.abi_use import (
    AbiUse,
    FalseClaim,
    Series,
    combined,
    defined_by,
    dotted,
    imported_binaries,
    libraries_for,
    needed_symbols,
    oldest_allowed,
)
from wheelset.link.graph import Node
from wheelset.link.torch_shims import FIRST_STABLE, added_in
from wheelset.wheel.names import requirement_name
from wheelset.wheel.wheel import Wheel

_UNSTABLE_SYMBOL = re.compile(
    r"""
    # A member of one of torch's namespaces, or its vtable, type information, guard variable or thunk.
    _Z (T[A-Z] | GV | Th\w+?_)? Z? N [rVKRO]* (2at | 3c10 | 6caffe2 | 5torch(?!6stable|10headeronly))
    # The same as MSVC spells it, where the outermost namespace ends the name.
    | \? (\?[_A-Z0-9])? ((\w+@)* | \?\$.*?@) (at | c10 | caffe2 | (?<!stable@)(?<!headeronly@)torch) @@
    # torch_python's conversions between tensors and Python objects.
    | (_Z\d+|\?)? THP[A-Z]
    | _ZN8pybind116detail11type_casterIN (2at | 3c10)
    """,
    re.VERBOSE,
)


def torch_use(node: Node, nodes: list[Node]) -> AbiUse | None:
    """What a binary of the set `nodes` needs of an installed torch. None if it needs nothing."""
    names = needed_symbols(node, is_torch_symbol)
    if names:
        names -= defined_by(names, libraries_for(node, nodes))
    if not names:
        return None
    stable = {name: added for name in names if (added := added_in(name))}
    return AbiUse(stable, sorted(names - stable.keys()), FIRST_STABLE)


def is_torch_symbol(name: str) -> bool:
    return bool(added_in(name) or _UNSTABLE_SYMBOL.match(name))


def false_torch_claims(
    wheel: Wheel, nodes: list[Node], extensions: Mapping[str, Series | None]
) -> Iterator[FalseClaim]:
    """Where the wheel's binaries need more of torch than it says. `nodes` are those of its whole set.

    `extensions` are the modules that were built with `torch-stable`, each with its `torch-minimum`.
    """
    requirement = _torch_requirement(wheel)
    if requirement is None and not extensions:
        return
    own = [node for node in nodes if node.wheel is wheel]
    uses = {node: use for node in own if (use := torch_use(node, nodes))}
    reported: set[Node] = set()
    for node in own:
        name = _extension_name(node)
        if name not in extensions:
            continue
        loaded = [node, *(location for location in node.closure() if isinstance(location, Node))]
        use = combined(torch_use(binary, nodes) for binary in loaded)
        if use and (claims := list(_against_extension(name, use, extensions[name], requirement))):
            reported.update(loaded)
            yield from claims
    if requirement is None:
        return
    imported = imported_binaries(nodes)
    for node, use in uses.items():
        # A package may hold a library for each torch, and open the one that fits.
        is_optional = node not in imported and len(uses) > 1
        if node not in reported:
            yield from _against_requirement(node, use, requirement, is_optional)


def _against_extension(
    name: str, use: AbiUse, claimed: Series | None, requirement: Requirement | None
) -> Iterator[FalseClaim]:
    if use.unstable:
        is_pinned = requirement is not None and _has_upper_bound(requirement)
        yield FalseClaim(
            f"{name} is built with torch-stable, but uses symbols outside torch's stable ABI:"
            + listing(demangle(use.unstable).values()),
            'call only torch::stable and the C shim, or write uses = ["torch"], '
            "which ties the wheel to one release of torch",
            claimed is not None or not is_pinned,
        )
    if claimed and (lines := use.newer_than(claimed)):
        minimum = dotted(max(use.stable.values()))
        yield FalseClaim(
            f"{name} has torch-minimum {dotted(claimed)}, but needs torch {minimum}:" + listing(lines),
            f'write torch-minimum = "{minimum}", or do without those symbols',
            True,
        )


def _against_requirement(
    node: Node, use: AbiUse, requirement: Requirement, is_optional: bool
) -> Iterator[FalseClaim]:
    claimed = oldest_allowed(requirement.specifier)
    assert claimed
    claim = f"the wheel requires torch{requirement.specifier}"
    # Many functions of the first stable release are older than it, by how much is not recorded.
    if lines := use.newer_than(max(claimed, FIRST_STABLE)):
        minimum = dotted(max(use.stable.values()))
        yield FalseClaim(
            f"{claim}, but {node.label} needs torch {minimum}:" + listing(lines),
            f"require torch>={minimum}, or do without those symbols",
            not use.unstable and not is_optional,
        )
    if use.stable and use.unstable and not _has_upper_bound(requirement):
        yield FalseClaim(
            f"{claim}, but beside the stable ABI {node.label} uses symbols that any release may change:"
            + listing(demangle(use.unstable).values()),
            "call only torch::stable and the C shim, or require the torch that it was built against",
            False,
        )


def _extension_name(node: Node) -> str:
    """Its name in the configuration, which a library of operators has too."""
    path = node.entry.moved_from or node.path
    return path.partition(".")[0].replace("/", ".")


def _has_upper_bound(requirement: Requirement) -> bool:
    return any(item.operator not in (">=", ">", "!=") for item in requirement.specifier)


def _torch_requirement(wheel: Wheel) -> Requirement | None:
    """The requirement on torch with the highest lower bound, since markers may limit the others to other machines."""
    bounds = {}
    for line in wheel.requirements:
        if requirement_name(line) != "torch":
            continue
        try:
            requirement = Requirement(line)
        except (InvalidRequirement, RecursionError, SyntaxError):
            continue
        is_for_an_extra = "extra" in str(requirement.marker)
        if not is_for_an_extra and (oldest := oldest_allowed(requirement.specifier)):
            bounds[oldest] = requirement
    if not bounds:
        return None
    return bounds[max(bounds)]
