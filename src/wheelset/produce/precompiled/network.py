"""The way to remote files. It reads no configuration and imports no HTTP client until one is asked for."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from wheelset.host.errors import WheelsetError
from wheelset.produce.precompiled.installers.combined import Installers

if TYPE_CHECKING:
    from wheelset.produce.precompiled.http import Client


class Refused(WheelsetError):
    """The server answered, with an error."""

    def __init__(self, message: str, hint: str, status: int) -> None:
        super().__init__(message, hint)
        self.status = status


class CutOff(OSError):
    """A response ended early, and the request may be tried again."""


class Network:
    def __init__(self, env: Mapping[str, str], root: Path, *, is_optional: bool = False) -> None:
        """`is_optional` says that the caller can do without, so that it should not wait long for a connection."""
        self._env = env
        self._root = root
        self._is_optional = is_optional

    @cached_property
    def installers(self) -> Installers:
        return Installers.read(self._env, self._root)

    @cached_property
    def client(self) -> Client:
        try:
            from wheelset.produce.precompiled.http import Client
        except ModuleNotFoundError as error:
            raise WheelsetError(
                f"downloading needs {error.name}, and it is not installed", "run `pip install urllib3`"
            ) from None
        return Client(self.installers, is_optional=self._is_optional)
