"""Finding LLVM's tools, which work on every system's binaries from any host."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping
from pathlib import Path

from wheelset.host import process


def find_llvm(name: str, env: Mapping[str, str], oldest: int = 0) -> str | None:
    """Debian and others install some of them only with the version after the name."""
    versioned = [
        (int(path.name.rpartition("-")[2]), str(path))
        for folder in filter(None, env.get("PATH", os.defpath).split(os.pathsep))
        for path in Path(folder).glob(f"{name}-[0-9][0-9]")
    ]
    found = [process.which(name, env), *(path for _, path in sorted(versioned, reverse=True))]
    return next((path for path in found if path and (not oldest or _version(path, env) >= oldest)), None)


def _version(path: str, env: Mapping[str, str]) -> int:
    match = re.search(r"version (\d+)", process.try_capture([path, "--version"], env=env) or "")
    return int(match[1]) if match else 0
