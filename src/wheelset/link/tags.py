"""A wheel's tags, from its binaries."""

from __future__ import annotations

from collections.abc import Iterator

from wheelset.host.errors import UsageError, WheelsetError
from wheelset.link.graph import Node, Supplier, is_supplied_by
from wheelset.link.options import LinkOptions
from wheelset.link.search import Reach
from wheelset.link.systems.base import Use
from wheelset.target import Platform, Python
from wheelset.target.python import abi_of_suffix
from wheelset.wheel.wheel import Tag


def check_requested(tag: str, platform: Platform) -> None:
    wanted = Platform.from_tag(tag)
    if wanted is None:
        raise UsageError(f'"{tag}" is not a platform tag', "use one such as manylinux_2_28_x86_64")
    if wanted.os != platform.os or wanted.arch != platform.arch:
        raise WheelsetError(
            f"the tag {tag} is asked for, and the binaries are for {platform.tag}",
            "correct the tag, or build for that target",
        )


def platform_tag(nodes: list[Node], options: LinkOptions) -> str:
    """The platform tag of a wheel whose binaries have been repaired."""
    system = options.search.system
    platform = system.platform
    requested = options.search.platform_tag
    uses = [_use_of(node) for node in nodes]
    if not options.release:
        # Every tag for macOS promises a version.
        return system.best_tag(uses).tag if platform.os == "macos" else platform.tag
    if platform.os == "linux" and options.search.reach < Reach.BUNDLE and not requested:
        return platform.tag

    best = system.best_tag(uses)
    tags = [best.tag]
    if requested:
        if objection := system.objection(requested, uses):
            raise WheelsetError(
                f"the wheel cannot be tagged {requested}: {objection}",
                f"build on an older system or with target={requested}, or ask for {best.tag}",
            )
        has_older_tags = platform.os == "linux" and not requested.startswith("linux_")
        if options.only_requested_tag or not nodes or not has_older_tags:
            tags.clear()
        tags.append(requested)
    elif platform.os == "linux" and best.tag == platform.tag:
        raise WheelsetError(
            f"no manylinux or musllinux tag fits: {best.reason}",
            "build with an older compiler, use only the library's public functions, or pass repair=false",
        )
    return ".".join(sorted(set(system.spellings(tags))))


def _use_of(node: Node) -> Use:
    locations = node.dependencies.items()
    from_platform = [name for name, location in locations if is_supplied_by(location, Supplier.PLATFORM)]
    return node.path, node.binary, from_platform


def python_tag(
    nodes: list[Node], configured: str | None, python: Python, stable: tuple[int, int] | None
) -> Tag:
    """`configured` is `python-tag`, and `stable` the oldest Python if this is an abi3 build."""
    bound = [node for node in nodes if node.binary.uses_python or abi_of_suffix(node.name)]
    stated_abis = {abi_of_suffix(node.name) for node in bound}
    if configured and configured.endswith("-none"):
        tag = Tag(*configured.split("-"))
    elif not bound:
        tag = Tag()
    elif stable:
        tag = Tag(f"cp3{stable[1]}", "abi3")
    elif stated_abis == {"abi3"} and not python.free_threaded:
        tag = Tag(python.tag, "abi3")
    else:
        tag = Tag(python.tag, python.abi)
    for fault in python_tag_faults(bound, tag):
        raise WheelsetError(
            fault, "build the module for this Python or its stable ABI, or correct python-tag"
        )
    return tag


def python_tag_faults(nodes: list[Node], tag: Tag) -> Iterator[str]:
    """Why these binaries would not load in every Python that the tag names."""
    claimed = _claimed_abis(tag)
    claim = f"the wheel is tagged {tag.python}-{tag.abi}"
    built_for: dict[str | None, set[str | None]] = {}
    for node in nodes:
        # Libraries have no import name, and so are judged together.
        if node.module or _abi_of(node):
            built_for.setdefault(node.module, set()).add(_abi_of(node))
    for node in nodes:
        abi = _abi_of(node)
        if abi == "abi3":
            if unserved := _unserved(claimed, built_for[node.module]):
                yield f"{node.path} is built for abi3, which the free-threaded {unserved[0]} does not load"
        elif abi and (abi not in claimed or _unserved(claimed, built_for[node.module])):
            yield f"{node.path} is built for {abi}, and {claim}"
        elif node.module and tag.abi == "none" and tag.python.startswith("py"):
            yield f"{node.path} is an extension module, and {claim}"


def _claimed_abis(tag: Tag) -> list[str]:
    """A tag that names no ABI claims the usual one of each of its Pythons."""
    if tag.abi == "none":
        return tag.python.split(".")
    return tag.abi.split(".")


def _unserved(claimed: list[str], built_for: set[str | None]) -> list[str]:
    """The ABIs that can load none of a module's files. None stands for a file that states no ABI."""
    if None in built_for:
        return []
    unserved = [abi for abi in claimed if abi not in built_for]
    if "abi3" in built_for:
        return [abi for abi in unserved if _is_free_threaded(abi)]
    return unserved


def _is_free_threaded(abi: str) -> bool:
    return abi.endswith("t") and abi != "abi3t"


def _abi_of(node: Node) -> str | None:
    """The Python ABI that a binary's file name states, or else the DLL that it links to."""
    if node.binary.uses_python and (abi := abi_of_suffix(node.name)):
        return abi
    for dependency in node.binary.needed:
        if dependency.lower().startswith("python3") and dependency[7:8].isdigit():
            return f"cp{dependency[6:-4]}"
    return None
