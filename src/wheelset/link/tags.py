"""A wheel's tags, from its binaries."""

from __future__ import annotations

from collections.abc import Iterator

from wheelset.host.errors import UsageError, WheelsetError
from wheelset.link.graph import Node, Supplier, is_supplied_by
from wheelset.link.importable import abi_faults, suffix_faults
from wheelset.link.options import LinkOptions
from wheelset.link.search import Reach
from wheelset.link.systems.base import TagFinding, Use
from wheelset.target import Platform, Python
from wheelset.target.abi import ABI3, ABI3T, FIRST_ABI3T, STABLE_ABIS, StableAbi
from wheelset.target.python import abi_of_suffix
from wheelset.wheel.wheel import Tag


def check_requested(tag: str, platform: Platform) -> None:
    wanted = Platform.from_tag(tag)
    if wanted is None:
        raise UsageError(f'"{tag}" is not a platform tag', "use one such as manylinux_2_28_x86_64")
    if wanted.os != platform.os or wanted.arch != platform.arch:
        raise WheelsetError(
            f"the tag {tag} is asked for, and the binaries are for {platform.tag}",
            "correct the tag, or build for its platform with --target",
        )


def platform_tag(nodes: list[Node], options: LinkOptions) -> TagFinding:
    """The platform tag of a wheel whose binaries have been repaired, with the reason for it."""
    system = options.search.system
    platform = system.platform
    requested = options.search.platform_tag
    uses = [_use_of(node) for node in nodes]
    if not options.release:
        if platform.os == "macos":
            # Every tag for macOS promises a version.
            return _explained(system.best_tag(uses), nodes, platform)
        return TagFinding(platform.tag, "an install build promises nothing about other machines")
    if platform.os == "linux" and options.search.reach < Reach.BUNDLE and not requested:
        return TagFinding(platform.tag, "repair is off, so it may need libraries of this machine")

    best = _explained(system.best_tag(uses), nodes, platform)
    tags = [best.tag]
    reason = best.reason
    if requested:
        if objection := system.objection(requested, uses):
            raise WheelsetError(
                f"the wheel cannot be tagged {requested}: {objection}",
                f"build on an older system or with target={requested}, or ask for {best.tag}",
            )
        has_older_tags = platform.os == "linux" and not requested.startswith("linux_")
        if options.only_requested_tag or not nodes or not has_older_tags:
            tags.clear()
            reason = "that was asked for"
        elif requested != best.tag:
            reason = f"{requested} was asked for, and {best.tag} fits too: {reason}"
        tags.append(requested)
    elif platform.os == "linux" and best.tag == platform.tag:
        raise WheelsetError(
            f"no manylinux or musllinux tag fits: {best.reason}",
            "build with an older compiler, use only the library's public functions, or pass --no-repair",
        )
    system.warn_of_coarse_tag(tags[-1], uses, options.target)
    return TagFinding(".".join(sorted(set(system.spellings(tags)))), reason)


def _explained(best: TagFinding, nodes: list[Node], platform: Platform) -> TagFinding:
    if best.reason:
        return best
    if not nodes:
        return best._replace(reason="it is built for this platform, though it holds no binary")
    if platform.os == "windows":
        return best._replace(reason="its binaries are for that platform")
    return best._replace(reason="its binaries need nothing newer")


def _use_of(node: Node) -> Use:
    locations = node.dependencies.items()
    from_platform = [name for name, location in locations if is_supplied_by(location, Supplier.PLATFORM)]
    return node.path, node.binary, from_platform


def python_tag(
    nodes: list[Node], configured: str | None, python: Python, stable: StableAbi | None, platform_tag: str
) -> Tag:
    """`configured` is `python-tag`, and `stable` what it asks for if this Python can build that."""
    bound = [node for node in nodes if node.binary.uses_python or abi_of_suffix(node.name)]
    if configured and configured.endswith("-none"):
        tag = Tag(*configured.split("-"))
    elif not bound:
        tag = Tag()
    elif stable := stable or _stated_stable_abi(bound, python):
        tag = Tag(stable.python_tag, stable.abi_tag)
    else:
        tag = Tag(python.tag, python.abi)
    # The Python at hand knows its own suffix best, however its packager has spelled that.
    foreign = [node for node in bound if not node.name.endswith(python.ext_suffix)]
    for fault in [*abi_faults(bound, tag), *suffix_faults(foreign, bound, platform_tag)]:
        raise WheelsetError(
            fault, "build the module for this Python or its stable ABI, or correct python-tag"
        )
    return tag


def _stated_stable_abi(nodes: list[Node], python: Python) -> StableAbi | None:
    """A name does not tell the oldest Python that a module serves, so the tag starts at this one."""
    if python.implementation != "cpython":
        return None
    stated = {abi_of_suffix(node.name) for node in nodes}
    version = python.version[:2]
    if stated == {ABI3T} and version >= FIRST_ABI3T:
        return StableAbi(version, STABLE_ABIS)
    if stated.issubset(STABLE_ABIS) and not python.free_threaded:
        return StableAbi(version, (ABI3,))
    return None


def python_tag_faults(nodes: list[Node], tag: Tag) -> Iterator[str]:
    """Why these binaries would not load in every Python that the tag names."""
    yield from abi_faults(nodes, tag)
    yield from suffix_faults(nodes, nodes, tag.platform)
