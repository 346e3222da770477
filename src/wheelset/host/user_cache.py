"""Where the user's cache is. It holds downloads, probes and build environments."""

from __future__ import annotations

import os
import sys
from collections.abc import Mapping
from pathlib import Path


def cache_dir(env: Mapping[str, str]) -> Path:
    if chosen := env.get("WHEELSET_CACHE_DIR"):
        return Path(chosen).absolute()
    home = Path(env.get("HOME") or os.path.expanduser("~"))
    if os.name == "nt":
        return Path(env.get("LOCALAPPDATA") or home) / "wheelset"
    default = home / ("Library/Caches" if sys.platform == "darwin" else ".cache")
    return Path(env.get("XDG_CACHE_HOME") or default) / "wheelset"
