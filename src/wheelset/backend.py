"""The PEP 517 and PEP 660 hooks. Each imports only what it needs, since every one runs in a new process."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path

from wheelset.host.boundary import boundary
from wheelset.host.utf8 import in_utf8_mode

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


@in_utf8_mode
def get_requires_for_build_wheel(config_settings: ConfigSettings = None) -> list[str]:
    with boundary():
        from wheelset.produce.requirements import isolated_build_requires
        from wheelset.resolve.load import hook_invocation, load_spec

        return isolated_build_requires(load_spec(Path(), hook_invocation(config_settings)))


@in_utf8_mode
def prepare_metadata_for_build_wheel(metadata_directory: str, config_settings: ConfigSettings = None) -> str:
    with boundary():
        from wheelset.commands import hooks

        return hooks.prepare_metadata(metadata_directory, config_settings)


@in_utf8_mode
def build_wheel(
    wheel_directory: str, config_settings: ConfigSettings = None, metadata_directory: str | None = None
) -> str:
    with boundary():
        from wheelset.commands import hooks

        return hooks.build_wheel(wheel_directory, config_settings, metadata_directory)


@in_utf8_mode
def build_sdist(sdist_directory: str, config_settings: ConfigSettings = None) -> str:
    with boundary():
        from wheelset.commands.sdist import build_sdists
        from wheelset.resolve.load import hook_invocation, load_spec

        spec = load_spec(Path(), hook_invocation(config_settings))
        (sdist,) = build_sdists([spec], Path(sdist_directory))
        return sdist.name


@in_utf8_mode
def get_requires_for_build_editable(config_settings: ConfigSettings = None) -> list[str]:
    with boundary():
        from wheelset.produce.requirements import isolated_build_requires
        from wheelset.resolve.load import hook_invocation, make_request
        from wheelset.resolve.spec import resolve_spec

        request = make_request(Path(), hook_invocation(config_settings))
        return isolated_build_requires(resolve_spec(request._replace(editable=True)))


@in_utf8_mode
def prepare_metadata_for_build_editable(
    metadata_directory: str, config_settings: ConfigSettings = None
) -> str:
    with boundary():
        from wheelset.commands import hooks

        return hooks.prepare_metadata(metadata_directory, config_settings, editable=True)


@in_utf8_mode
def build_editable(
    wheel_directory: str, config_settings: ConfigSettings = None, metadata_directory: str | None = None
) -> str:
    with boundary():
        from wheelset.commands import hooks

        return hooks.build_editable(wheel_directory, config_settings, metadata_directory)
