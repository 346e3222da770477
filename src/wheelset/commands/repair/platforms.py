"""Which platform a finished wheel is for, where its tag does not say."""

from __future__ import annotations

from collections.abc import Iterator

from wheelset.binary import looks_binary
from wheelset.binary.policy import Policy
from wheelset.host import report
from wheelset.host.errors import Problems, WheelsetError
from wheelset.link.binaries import read_nodes
from wheelset.link.finished import SYSTEM_OF_FORMAT, stated_platform
from wheelset.link.graph import Node
from wheelset.target import Platform, resources
from wheelset.wheel.manifest import Entry, Manifest
from wheelset.wheel.wheel import Wheel


def platform_of(wheel: Wheel, requested_tag: str | None, host: Platform) -> Platform | None:
    """None for a pure wheel. What neither its tag nor its binaries say follows the requested tag, or the host."""
    expected = Platform.from_tag(requested_tag or "") or host
    platform = stated_platform(wheel) or _platform_of_binaries(wheel, expected)
    if platform and platform.arch == "universal2" and not (requested_tag or "").endswith("universal2"):
        return _narrowed(platform, wheel)
    if platform is None or platform.os != "linux" or platform.version != (0, 0):
        return platform
    # A plain linux tag does not say which C library it means.
    libc = _libc_of(wheel) or expected.libc or "glibc"
    policy = Policy.parse(requested_tag or "")
    if policy and policy.libc != libc:
        raise WheelsetError(
            f"the tag {requested_tag} is asked for, and {wheel.id.filename} is built for {libc}",
            "correct --plat or AUDITWHEEL_PLAT; `--plat auto` finds the tag that fits",
        )
    return platform._replace(libc=libc)


def _narrowed(universal: Platform, wheel: Wheel) -> Platform:
    """setuptools gives a wheel the tag of a universal Python, even if it built for one architecture alone."""
    first = next((node for node in _cheapest_first(wheel) if _system_of(node) == "macos"), None)
    if first is None or len(first.binary.archs) > 1:
        return universal
    archs = {arch for node in _read(wheel) if _system_of(node) == "macos" for arch in node.binary.archs}
    if len(archs) != 1 or not archs < set(universal.archs):
        return universal
    thin = universal._replace(arch=archs.pop())
    report.warn(
        f"{wheel.id.filename} has code for one architecture only, and so becomes {thin.tag}",
        'for both, build with ARCHFLAGS="-arch arm64 -arch x86_64"',
    )
    return thin


def _platform_of_binaries(wheel: Wheel, expected: Platform) -> Platform | None:
    """setuptools tags a wheel `any` when its binaries are package data."""
    nodes = _read(wheel)
    fitting = [node for node in nodes if _system_of(node) == expected.os]
    # Another system's programs are data, as the Windows launchers in pip's own wheel are.
    libraries = [node for node in nodes if not node.binary.is_program]
    if not fitting and not libraries:
        return None
    first = (fitting or libraries)[0]
    system = _system_of(first)
    alike = [node for node in nodes if _system_of(node) == system]
    arch = first.binary.archs[0]
    if any(set(node.binary.archs) >= set(expected.archs) for node in alike):
        arch = expected.arch
    return Platform(system, arch)


def _libc_of(wheel: Wheel) -> str | None:
    return next((node.binary.libc for node in _cheapest_first(wheel) if node.binary.libc), None)


def _cheapest_first(wheel: Wheel) -> Iterator[Node]:
    """For what one binary tells. The rest are left to the link stage."""
    for entry in sorted(wheel.manifest, key=_reading_order):
        if looks_binary(entry.path, entry.content):
            yield from _read(Wheel(wheel.id, Manifest([entry]), record=wheel.record))


def _reading_order(entry: Entry) -> tuple[bool, int]:
    """Modules and libraries come before files that are probably no binaries at all."""
    return not entry.path.endswith(".so"), entry.content.size


def _read(wheel: Wheel) -> list[Node]:
    damage = Problems()
    nodes = read_nodes([wheel], resources.cpu_limit(), damage)
    damage.raise_any()
    return nodes


def _system_of(node: Node) -> str:
    return SYSTEM_OF_FORMAT[node.binary.format]
