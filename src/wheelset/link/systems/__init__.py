"""The seam between the link stage and each system's loader and binary format."""

from __future__ import annotations

from wheelset.link.systems.base import Change, Patcher, System, TagFinding
from wheelset.link.systems.linux import Linux
from wheelset.target import Platform

__all__ = ["Change", "Patcher", "System", "TagFinding", "system_for"]


def system_for(platform: Platform) -> System:
    # A build needs one system, and the others bring their own binary readers with them.
    if platform.os == "windows":
        from wheelset.link.systems.windows import Windows

        return Windows(platform)
    if platform.os == "macos":
        from wheelset.link.systems.macos import MacOS

        return MacOS(platform)
    return Linux(platform)
