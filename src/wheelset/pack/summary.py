"""What a build or a repair says of each wheel when it ends."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterator

from wheelset.host import report
from wheelset.link.graph import Location, Node, Outside, Provided, Supplier
from wheelset.link.linker import LinkedWheel

_MOST_NAMES = 8
_ON_THIS_MACHINE = "found on this machine, and not bundled"
_SUPPLIERS = {
    Supplier.SYSTEM: "left to the user's system",
    Supplier.THIS_MACHINE: _ON_THIS_MACHINE,
    Supplier.NOBODY: "not found",
}


def wheel_summary(verb: str, filename: str, size: int, result: LinkedWheel) -> list[str]:
    tag = f"  tagged {_without_aliases(result.wheel.id.tag.platform)}"
    if result.tag_reason:
        tag += f", because {result.tag_reason}"
    return [f"{verb} {filename} ({report.size(size)})", tag, *_library_lines(result)]


def editable_summary(result: LinkedWheel) -> list[str]:
    """The wheel that is installed only points at the files, so its size and tag say nothing."""
    wheel = result.wheel.id
    return [f"built {wheel.name} {wheel.version} as editable", *_library_lines(result)]


def _library_lines(result: LinkedWheel) -> Iterator[str]:
    """The libraries that are neither the project's own nor on every machine, by where they come from."""
    if bundled := {node.bundled_from.name for node in result.nodes if node.bundled_from}:
        yield f"  bundled: {_some(bundled)}"
    names = defaultdict(set)
    for location in result.locations:
        if source := _source_of(location, result):
            names[source].add(location.name)
    for source in sorted(names):
        yield f"  {source}: {_some(names[source])}"


def _source_of(location: Location, result: LinkedWheel) -> str | None:
    match location:
        case Outside(supplier=supplier):
            return _SUPPLIERS.get(supplier)
        case Provided(declared=False):
            return _ON_THIS_MACHINE
        case Provided(distribution=distribution, optional=True):
            return f"linked from {distribution}, or else from the user's system"
        case Provided(distribution=distribution):
            return f"linked from {distribution}"
        case Node(wheel=wheel) if wheel is not result.wheel:
            return f"linked from {wheel.id.name}"
    return None


def _some(names: Collection[str]) -> str:
    listed = sorted(names)
    if len(listed) <= _MOST_NAMES or report.level == report.VERBOSE:
        return ", ".join(listed)
    return f"{', '.join(listed[:_MOST_NAMES])} and {len(listed) - _MOST_NAMES} more, which --verbose lists"


def _without_aliases(platform: str) -> str:
    """manylinux2014 and its like only repeat a newer spelling, for old installers."""
    tags = platform.split(".")
    modern = [tag for tag in tags if not tag.startswith(("manylinux1", "manylinux20"))]
    return " and ".join(modern or tags)
