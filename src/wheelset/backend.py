"""The PEP 517 and PEP 660 hooks. Each imports only what it needs, since every one runs in a new process."""

from __future__ import annotations

import os
from collections.abc import Mapping
from pathlib import Path

from wheelset.boundary import boundary
from wheelset.config.choices import Call

ConfigSettings = Mapping[str, str | list[str]] | None

__all__ = [
    "build_editable",
    "build_sdist",
    "build_wheel",
    "get_requires_for_build_editable",
    "get_requires_for_build_sdist",
    "get_requires_for_build_wheel",
    "prepare_metadata_for_build_editable",
    "prepare_metadata_for_build_wheel",
]

_LISTS = {"extra-requires": "|", "debug-files": ";", "prebuilt-part": ";"}


def _call(config_settings: ConfigSettings) -> Call:
    """A setting that is repeated has its last value, unless it is a list."""
    settings = {}
    for name, value in (config_settings or {}).items():
        values = [str(item) for item in value] if isinstance(value, list) else [str(value)]
        settings[name] = _LISTS[name].join(values) if name in _LISTS else "".join(values[-1:])
    return Call({}, settings, dict(os.environ))


def _optional(folder: str | None) -> Path | None:
    return Path(folder) if folder else None


def get_requires_for_build_sdist(config_settings: ConfigSettings = None) -> list[str]:
    return []


def get_requires_for_build_wheel(config_settings: ConfigSettings = None) -> list[str]:
    with boundary():
        from wheelset.pipeline.start import requires_for_wheel

        return requires_for_wheel(Path(), _call(config_settings))


def prepare_metadata_for_build_wheel(metadata_directory: str, config_settings: ConfigSettings = None) -> str:
    with boundary():
        from wheelset.pipeline import hooks

        return hooks.prepare_metadata(Path(), _call(config_settings), Path(metadata_directory))


def build_wheel(
    wheel_directory: str, config_settings: ConfigSettings = None, metadata_directory: str | None = None
) -> str:
    with boundary():
        from wheelset.pipeline import hooks

        return hooks.build_wheel(
            Path(), _call(config_settings), Path(wheel_directory), _optional(metadata_directory)
        )


def build_sdist(sdist_directory: str, config_settings: ConfigSettings = None) -> str:
    with boundary():
        from wheelset.pipeline.source import build_sdists
        from wheelset.pipeline.start import start

        return build_sdists([start(Path(), _call(config_settings))], Path(sdist_directory))[0].name


get_requires_for_build_editable = get_requires_for_build_wheel
prepare_metadata_for_build_editable = prepare_metadata_for_build_wheel


def build_editable(
    wheel_directory: str, config_settings: ConfigSettings = None, metadata_directory: str | None = None
) -> str:
    with boundary():
        from wheelset.pipeline import develop

        return develop.build_editable(
            Path(), _call(config_settings), Path(wheel_directory), _optional(metadata_directory)
        )
