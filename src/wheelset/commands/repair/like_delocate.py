"""What the flags that `repair` shares with delocate-wheel mean."""

from __future__ import annotations

from wheelset.host import report
from wheelset.host.errors import Problems
from wheelset.link.finished import stated_platform
from wheelset.link.graph import Node
from wheelset.target import Platform
from wheelset.wheel.wheel import Wheel


def excluded_globs(patterns: list[str], platform: Platform) -> list[str]:
    """For macOS, a pattern without wildcards is a piece of a library's name or path."""
    if platform.os != "macos":
        return patterns
    return [pattern if set(pattern) & set("*?[") else f"*{pattern}*" for pattern in patterns]


def tag_for_macos_version(version: tuple[int, int] | None, platform: Platform) -> str | None:
    if version is None or platform.os != "macos":
        return None
    return platform._replace(version=version).tag


def check_archs(binaries: list[Node], required: list[str]) -> None:
    problems = Problems()
    for node in binaries:
        if lacking := [arch for arch in required if arch not in node.binary.archs]:
            problems.add(
                f"{node.label} has no code for {' or '.join(lacking)}, which --require-archs names",
                "build it for that too, or correct the flag",
            )
    problems.raise_any()


def warn_of_newer_macos(wheel: Wheel, deployment_target: tuple[int, int] | None) -> None:
    platform = stated_platform(wheel)
    expected = platform and Platform.from_tag(tag_for_macos_version(deployment_target, platform) or "")
    if platform and expected and platform.version > expected.version:
        report.warn(
            f"{wheel.id.filename} needs a newer macOS than MACOSX_DEPLOYMENT_TARGET says",
            "pass --require-target-macos-version, "
            "which gives the wheel that tag or names the binary that needs a newer macOS",
        )
