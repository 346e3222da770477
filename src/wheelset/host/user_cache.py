"""Where the user's cache is. It holds downloads, probes and build environments."""

from __future__ import annotations

import os
from collections.abc import Mapping
from pathlib import Path

import platformdirs

# platformdirs never reads LOCALAPPDATA, and reads XDG_CACHE_HOME on macOS only since 4.6.
_BASE_VARIABLE = "LOCALAPPDATA" if os.name == "nt" else "XDG_CACHE_HOME"


def cache_dir(env: Mapping[str, str]) -> Path:
    if chosen := env.get("WHEELSET_CACHE_DIR"):
        return Path(chosen).absolute()
    if base := env.get(_BASE_VARIABLE):
        return Path(base) / "wheelset"
    try:
        return platformdirs.user_cache_path("wheelset", appauthor=False, opinion=False)
    except RuntimeError:
        # A container's user may have neither HOME nor an account, and must still be able to build.
        return Path("build/wheelset-cache").absolute()
