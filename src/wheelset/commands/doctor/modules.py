"""Whether a distribution's extension modules are for this Python and this machine."""

from __future__ import annotations

from collections.abc import Iterator

from wheelset.commands.check.verdict import ERROR, Finding
from wheelset.commands.doctor.installation import Installation
from wheelset.commands.doctor.wording import some
from wheelset.link.graph import Node
from wheelset.link.systems import system_for
from wheelset.target import Target
from wheelset.target.abi import Suffix
from wheelset.wheel.fields import Fields


def built_for(node: Node, target: Target) -> str | None:
    """What a binary was built for, if that is not this machine and this Python."""
    binary = node.binary
    platform = target.platform
    if binary.format != system_for(platform).format:
        return "another operating system"
    if not binary.has_code_for(platform.archs):
        return " and ".join(binary.archs)
    if binary.libc and binary.libc != platform.libc and binary.needed:
        return binary.libc
    return _other_python(node, target)


def _other_python(node: Node, target: Target) -> str | None:
    suffix = Suffix.of(node.name)
    if suffix is None or not node.module or suffix.built_for.loads_in(target.python.interpreter):
        return None
    if suffix.built_for.is_too_new_for(target.python.interpreter):
        return f"{suffix.abi} of Python 3.15 or newer"
    return suffix.abi


def check_modules(main: Installation, binaries: list[Node], target: Target) -> Iterator[Finding]:
    """A module may lie beside its builds for other Pythons, and a package may carry libraries for every platform."""
    reasons = {node: built_for(node, target) for node in binaries}
    fitting = {_stem(node) for node, reason in reasons.items() if reason is None}
    is_pure = Fields(main.distribution.text("WHEEL")).get("Tag").endswith("-any")
    has_nothing_to_load = not fitting and not is_pure and main.distribution.files
    unfit: dict[str, list[Node]] = {}
    for node, reason in reasons.items():
        if reason and _stem(node) not in fitting and (node.module or has_nothing_to_load):
            unfit.setdefault(reason, []).append(node)
    for reason, nodes in unfit.items():
        is_python = reason == _other_python(nodes[0], target)
        here = f"{target.python.abi} on {target.platform.tag} {target.platform.libc}".strip()
        yield Finding(
            ERROR,
            "wrong-python" if is_python else "wrong-platform",
            f"this Python is {here}, and cannot load what was built for {reason}: "
            + some(node.path for node in nodes),
            f"install it with this Python's own pip: `python -m pip install --force-reinstall {main.wheel.id.name}`",
        )


def _stem(node: Node) -> str:
    return node.name.partition(".")[0]
