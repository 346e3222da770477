"""An extension module whose file name states no Python must not end up in the wheels of two."""

from __future__ import annotations

from typing import NamedTuple

from wheelset.host import report
from wheelset.host.errors import WheelsetError
from wheelset.link.graph import Node
from wheelset.produce.produced import Produced
from wheelset.resolve.plan import Plan
from wheelset.target.abi import STABLE_ABIS, built_for_dll
from wheelset.target.python import abi_of_suffix
from wheelset.wheel.content import OnDisk


class _Copy(NamedTuple):
    abi: str
    """That of the interpreter whose build first held these bytes."""
    date: int


class ModuleCopies:
    """The modules that the builds of one job have packed, by their digests."""

    def __init__(self) -> None:
        self._seen: dict[str, _Copy] = {}

    def add(self, plan: Plan, produced: Produced, nodes: list[Node], digests: dict[str, str]) -> None:
        """Note the binaries of a wheel that has just been written with these digests."""
        modules = [node for node in nodes if node.module and not abi_of_suffix(node.name)]
        if not modules:
            return
        files = {entry.path: entry.content for entry in produced.entries}
        for node in modules:
            file = files.get(node.entry.moved_from or node.path)
            if not isinstance(file, OnDisk):
                continue
            copy = _Copy(plan.target.python.abi, file.stat.st_mtime_ns)
            first = self._seen.setdefault(digests[node.path], copy)
            if first.abi != copy.abi and not _serves_every_python(node, nodes, plan):
                _complain(node, first, copy)


def _serves_every_python(node: Node, nodes: list[Node], plan: Plan) -> bool:
    """Symbols alone cannot prove it, since macros compile the layout of one Python's objects into the code."""
    says_abi3 = "abi3" in (plan.config.python_tag or "")
    links_to_abi3 = any(dll and dll.abi in STABLE_ABIS for dll in map(built_for_dll, node.binary.needed))
    if not says_abi3 and not links_to_abi3:
        return False
    from wheelset.link.stable_abi import python_use

    use = python_use(node, nodes)
    return use is None or not use.unstable


def _complain(node: Node, first: _Copy, second: _Copy) -> None:
    message = f"the same {node.path} would be in the wheels for both {first.abi} and {second.abi}"
    hint = (
        "supply a module for each Python, or build for one Python at a time; "
        'if it was compiled with Py_LIMITED_API, say so with a python-tag such as "cp310-abi3"'
    )
    if first.date == second.date:
        raise WheelsetError(f"{message}, and it was compiled for only one Python", hint)
    # It was written again: perhaps copied, or perhaps compiled with other headers to the same bytes.
    report.warn(f"{message}, which is right only if it was compiled for each", hint)
