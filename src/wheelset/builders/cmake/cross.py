"""What CMake needs to know to build for another platform."""

from __future__ import annotations

from pathlib import Path

from wheelset.builders.cmake.defines import Defines
from wheelset.builders.context import Context
from wheelset.config.model import CMake

_SYSTEMS = {"linux": "Linux", "macos": "Darwin", "windows": "Windows"}


def cross_defines(context: Context, cmake: CMake) -> Defines:
    target, toolchain = context.target, context.toolchain
    assert target.cross
    words = [
        *cmake.defines,
        *cmake.args,
        *toolchain.flags("CMAKE_ARGS"),
        *context.plan.user_defines,
        *toolchain.env,
    ]
    if (
        any("CMAKE_TOOLCHAIN_FILE" in word or word.startswith("--toolchain") for word in words)
        or target.platform.os == target.host.os != "linux"
    ):
        return {}
    platform = target.platform
    processor = {
        ("windows", "x86_64"): "AMD64",
        ("windows", "aarch64"): "ARM64",
        ("macos", "aarch64"): "arm64",
    }.get(platform[:2], platform.arch)
    found: Defines = {"CMAKE_SYSTEM_NAME": _SYSTEMS[platform.os], "CMAKE_SYSTEM_PROCESSOR": processor}
    for language, variable in (("C", "CC"), ("CXX", "CXX")):
        if not toolchain.stated(variable):
            found[f"CMAKE_{language}_COMPILER"] = Path(toolchain.compiler(variable)[0]).as_posix()
    if target.cross.zig:
        found |= {"CMAKE_AR": toolchain.zig_program("ar"), "CMAKE_RANLIB": toolchain.zig_program("ranlib")}
        # zig's linker cannot write dependency files, and it has no tool to edit a run path at install time.
        found |= {"CMAKE_LINK_DEPENDS_USE_LINKER": False, "CMAKE_BUILD_WITH_INSTALL_RPATH": True}
    return found
