"""Finding out what builds a folder at present."""

from __future__ import annotations

from enum import Enum

from wheelset.commands.init.document import BACKEND
from wheelset.commands.init.draft import lookup
from wheelset.commands.init.existing import Existing
from wheelset.host.errors import UsageError, WheelsetError


class Origin(Enum):
    NOTHING = "nothing"
    CMAKE = "a CMakeLists.txt"
    SCIKIT_BUILD = "a scikit-build-core configuration"
    SETUPTOOLS = "a setuptools configuration"


def detect(existing: Existing, template: str | None) -> Origin:
    origin = _origin(existing)
    if template and origin is not Origin.NOTHING:
        raise UsageError(
            f"--template starts a new project, and {existing.root} already has {origin.value}",
            "leave out --template to translate it, or name a new folder",
        )
    return origin


def _origin(existing: Existing) -> Origin:
    root = existing.root
    data = existing.data
    backend = lookup(data, "build-system.build-backend", "")
    if backend == BACKEND or lookup(data, "tool.wheelset") is not None:
        raise WheelsetError(
            f"{root} is already configured for wheelset",
            "edit pyproject.toml; `wheelset plan` shows what it builds",
        )
    if backend == "scikit_build_core.build":
        return Origin.SCIKIT_BUILD
    if (root / "setup.py").is_file() or backend.startswith("setuptools."):
        return Origin.SETUPTOOLS
    if backend:
        raise WheelsetError(
            f"this project is built by {backend}, and only setuptools and scikit-build-core can be translated",
            f'under [build-system], write requires = ["wheelset"] and build-backend = "{BACKEND}"',
        )
    if lookup(data, "tool.scikit-build") is not None:
        return Origin.SCIKIT_BUILD
    setup_cfg = root / "setup.cfg"
    if setup_cfg.is_file() and b"[metadata]" in setup_cfg.read_bytes():
        return Origin.SETUPTOOLS
    if (root / "CMakeLists.txt").is_file():
        return Origin.CMAKE
    # Frontends fall back on setuptools for a project that names no backend.
    if "project" in data:
        return Origin.SETUPTOOLS
    return Origin.NOTHING
