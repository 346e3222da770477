"""Finding LLVM's tools, which work on every system's binaries from any host."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping
from pathlib import Path

from wheelset.host import process


def find_llvm(name: str, env: Mapping[str, str], oldest: int = 0) -> str | None:
    """The path of an LLVM tool whose major version is at least `oldest`."""
    for path in [process.which(name, env), *_versioned_paths(name, env)]:
        if path and (not oldest or _major_version(path, env) >= oldest):
            return path
    return None


def _versioned_paths(name: str, env: Mapping[str, str]) -> list[str]:
    """Programs named like `llvm-strip-19`, newest first. Debian installs some tools only under such names."""
    found = []
    for folder in env.get("PATH", os.defpath).split(os.pathsep):
        if not folder:
            continue
        for path in Path(folder).glob(f"{name}-[0-9][0-9]"):
            version = int(path.name.rpartition("-")[2])
            found.append((version, str(path)))
    return [path for _, path in sorted(found, reverse=True)]


def _major_version(path: str, env: Mapping[str, str]) -> int:
    output = process.try_capture([path, "--version"], env=env) or ""
    match = re.search(r"version (\d+)", output)
    if match is None:
        return 0
    return int(match[1])
