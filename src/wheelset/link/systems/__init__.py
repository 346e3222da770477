"""The seam between the link stage and each system's loader and binary format."""

from __future__ import annotations

from wheelset.link.systems.base import Change, Patcher, System, TagFinding
from wheelset.link.systems.linux import Linux
from wheelset.link.systems.macos import MacOS
from wheelset.link.systems.windows import Windows
from wheelset.target import Platform

__all__ = ["Change", "Patcher", "System", "TagFinding", "system_for"]


def system_for(platform: Platform) -> System:
    if platform.os == "windows":
        return Windows(platform)
    if platform.os == "macos":
        return MacOS(platform)
    return Linux(platform)
