"""The cache entries that batches.cmake reads."""

from __future__ import annotations

from wheelset.config.model import CMake
from wheelset.produce.build import Build
from wheelset.produce.cmake.state import Defines
from wheelset.produce.cmake.syntax import cmake_list
from wheelset.produce.headers import spelled_header
from wheelset.wheel.build_record import short_hash

_EVERY_TARGET = "*"


def batch_defines(build: Build, cmake: CMake) -> Defines:
    return _unity(build, cmake) | _pch(build, cmake)


def _unity(build: Build, cmake: CMake) -> Defines:
    if not cmake.unity:
        return {}
    excluded = build.files(cmake.unity_exclude, "unity-exclude")
    return {
        "WHEELSET_UNITY": "auto" if cmake.unity is True else str(cmake.unity),
        "WHEELSET_UNITY_EXCLUDE": cmake_list(path.as_posix() for path in excluded),
    }


def _pch(build: Build, cmake: CMake) -> Defines:
    assert isinstance(cmake.pch, dict)
    headers = {target: names for target, names in cmake.pch.items() if names}
    if not headers:
        return {}
    found: Defines = {
        "WHEELSET_PCH_TARGETS": cmake_list(target for target in headers if target != _EVERY_TARGET),
        # No cache stores what is compiled with a precompiled header, and zig makes none.
        "WHEELSET_PCH_AS_TEXT": bool(build.plan.settings.objects) or build.toolchain.is_zig,
    }
    for target, names in headers.items():
        spellings = [spelled_header(build, name) for name in names]
        if target == _EVERY_TARGET:
            variable = "WHEELSET_PCH"
            text = "".join(f"#if __has_include({name})\n#include {name}\n#endif\n" for name in spellings)
        else:
            variable = f"WHEELSET_PCH_{target}"
            text = "".join(f"#include {name}\n" for name in spellings)
        file = build.build_dir.root / "pch" / f"{short_hash(target)}.hpp"
        build.build_dir.write(file, text)
        found[variable] = file.as_posix()
    return found
