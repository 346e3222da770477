"""A wheel's tags, from its binaries."""

from __future__ import annotations

from collections.abc import Iterator

from wheelset.host.errors import UsageError, WheelsetError
from wheelset.link import graph
from wheelset.link.graph import Node, Outside
from wheelset.link.rules import LinkRules
from wheelset.link.systems import System, TagFinding
from wheelset.link.systems.base import Use
from wheelset.target import Platform, Python
from wheelset.target.python import abi_of_suffix
from wheelset.wheel.wheel import Tag


def uses_of(nodes: list[Node]) -> list[Use]:
    return [
        (
            node.entry.path,
            node.binary,
            [
                need
                for need, home in node.homes.items()
                if isinstance(home, Outside) and home.reason == graph.PLATFORM
            ],
        )
        for node in nodes
    ]


def check_requested(tag: str, platform: Platform) -> None:
    wanted = Platform.from_tag(tag)
    if wanted is None:
        raise UsageError(f'"{tag}" is not a platform tag', "use one such as manylinux_2_28_x86_64")
    if (wanted.os, wanted.arch) != (platform.os, platform.arch):
        raise WheelsetError(
            f"the tag {tag} is asked for, and the binaries are for {platform.tag}",
            "correct the tag, or build for that target",
        )


def platform_tag(nodes: list[Node], rules: LinkRules, system: System) -> TagFinding:
    uses, requested = uses_of(nodes), rules.platform_tag
    if not rules.release or (not rules.bundle and not requested and rules.platform.os == "linux"):
        return TagFinding(rules.platform.tag if rules.platform.os != "macos" else system.best_tag(uses).tag)
    if requested and (objection := system.objection(requested, uses)):
        raise WheelsetError(
            f"the wheel cannot be tagged {requested}: {objection}",
            f"build on an older system or with target={requested}, or ask for {system.best_tag(uses).tag}",
        )
    best = system.best_tag(uses)
    if not requested and best.tag == rules.platform.tag and rules.platform.os == "linux":
        raise WheelsetError(
            f"no manylinux or musllinux tag fits: {best.reason}",
            "build with an older compiler, or pass repair=false",
        )
    exact = requested and (
        rules.only_that_tag or not nodes or requested.startswith("linux_") or rules.platform.os != "linux"
    )
    tags = [requested] if requested and exact else [best.tag, *filter(None, [requested])]
    return TagFinding(".".join(sorted(set(system.spellings(tags)))), best.reason)


def python_tag(
    nodes: list[Node], configured: str | None, python: Python, stable: tuple[int, int] | None
) -> Tag:
    """`configured` is `python-tag`, and `stable` the oldest Python if this is an abi3 build."""
    linked = [node for node in nodes if node.binary.uses_python or abi_of_suffix(node.name)]
    stated = {abi_of_suffix(node.name) for node in linked}
    if configured and configured.endswith("-none"):
        tag = Tag(*configured.split("-"))
    elif not linked:
        tag = Tag()
    elif stable:
        tag = Tag(f"cp3{stable[1]}", "abi3")
    elif stated == {"abi3"} and not python.free_threaded:
        tag = Tag(python.tag, "abi3")
    else:
        tag = Tag(python.tag, python.abi)
    if fault := next(python_tag_faults(linked, tag), None):
        raise WheelsetError(
            fault, "build the module for this Python or its stable ABI, or correct python-tag"
        )
    return tag


def python_tag_faults(nodes: list[Node], tag: Tag) -> Iterator[str]:
    abis = tag.abi.split(".")
    for node in nodes:
        own = abi_of_suffix(node.name) if node.binary.uses_python else None
        library = next(
            (
                need
                for need in node.binary.needed
                if need.lower().startswith("python3") and need[7:8].isdigit()
            ),
            None,
        )
        own = own or (f"cp{library[6:-4]}" if library else None)
        if (
            own
            and own != "abi3"
            and (own not in abis or len(abis) > 1)
            and (own, "none") != (tag.python, tag.abi)
        ):
            yield f"{node.entry.path} is built for {own}, and the wheel is tagged {tag.python}-{tag.abi}"
        elif own == "abi3" and all(abi.endswith("t") and abi != "abi3t" for abi in abis):
            yield f"{node.entry.path} is built for abi3, which the free-threaded {tag.abi} does not load"
        elif node.module and tag.abi == "none" and tag.python.startswith("py") and own != "abi3":
            yield f"{node.entry.path} is an extension module, and the wheel is tagged {tag.python}-{tag.abi}"
