"""The PEP 517 and PEP 660 hooks. Each imports only what it needs, since every one runs in a new process."""

from __future__ import annotations

from collections.abc import Mapping

from wheelset.cli.boundary import boundary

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


def get_requires_for_build_sdist(config_settings: ConfigSettings = None) -> list[str]:
    return []


def get_requires_for_build_wheel(config_settings: ConfigSettings = None) -> list[str]:
    with boundary():
        from wheelset.resolve.load import hook_invocation, requires_for_wheel

        return requires_for_wheel(hook_invocation(config_settings))


def prepare_metadata_for_build_wheel(metadata_directory: str, config_settings: ConfigSettings = None) -> str:
    with boundary():
        from wheelset.commands import hooks
        from wheelset.resolve import load as start

        return hooks.prepare_metadata(start.hook_invocation(config_settings), metadata_directory)


def build_wheel(
    wheel_directory: str, config_settings: ConfigSettings = None, metadata_directory: str | None = None
) -> str:
    with boundary():
        from wheelset.commands import hooks
        from wheelset.resolve import load as start

        return hooks.build_wheel(start.hook_invocation(config_settings), wheel_directory, metadata_directory)


def build_sdist(sdist_directory: str, config_settings: ConfigSettings = None) -> str:
    with boundary():
        from wheelset.commands import sdist as source
        from wheelset.resolve import load as start

        return source.build_sdist(start.hook_invocation(config_settings), sdist_directory)


get_requires_for_build_editable = get_requires_for_build_wheel
prepare_metadata_for_build_editable = prepare_metadata_for_build_wheel


def build_editable(
    wheel_directory: str, config_settings: ConfigSettings = None, metadata_directory: str | None = None
) -> str:
    with boundary():
        from wheelset.commands import develop
        from wheelset.resolve import load as start

        return develop.build_editable(
            start.hook_invocation(config_settings), wheel_directory, metadata_directory
        )
