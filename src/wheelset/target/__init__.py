"""The target of a build as a value: interpreter, platform, toolkits and torch."""

from __future__ import annotations

import copy
from collections.abc import Mapping
from functools import cached_property
from typing import TYPE_CHECKING

from wheelset.target.python import Platform, Python, probe_python

if TYPE_CHECKING:
    from wheelset.target.cross import Cross
    from wheelset.target.installed import Installed
    from wheelset.target.toolkits import Toolkit
    from wheelset.target.torch import Torch

__all__ = ["Platform", "Python", "Target"]


class Target:
    """What is costly to find out is probed on first use, and once."""

    def __init__(
        self, python: Python, platform: Platform, env: Mapping[str, str], cross: Cross | None = None
    ) -> None:
        self.python, self.platform, self.env, self.cross = python, platform, env, cross
        self.host = cross.host if cross else platform

    @classmethod
    def probe(cls, executable: str | None, env: Mapping[str, str]) -> Target:
        return cls(*probe_python(executable, env), env)

    def with_variable(self, name: str, value: str) -> Target:
        """A copy that keeps what has been probed."""
        other = copy.copy(self)
        other.env = {**self.env, name: value}
        return other

    @cached_property
    def installed(self) -> Installed:
        from wheelset.target.installed import Installed

        version = self.python.version
        return Installed(
            self.python.site_dirs,
            {"python_version": f"{version[0]}.{version[1]}", "python_full_version": self.python.dotted},
        )

    @cached_property
    def cuda(self) -> Toolkit | None:
        from wheelset.target.toolkits import find_cuda

        return find_cuda(self.python, self.env)

    @cached_property
    def rocm(self) -> Toolkit | None:
        from wheelset.target.toolkits import find_rocm

        return find_rocm(self.python, self.env)

    def toolkit(self, kind: str) -> Toolkit | None:
        return self.cuda if kind == "cuda" else self.rocm

    @cached_property
    def torch(self) -> Torch | None:
        from wheelset.target.torch import probe_torch

        distribution = self.installed.get("torch")
        return probe_torch(distribution, self.python.executable, self.env) if distribution else None
