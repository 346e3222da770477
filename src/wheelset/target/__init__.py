"""The target of a build as a value: interpreter, platform, toolkits and torch."""

from __future__ import annotations

import copy
from collections.abc import Mapping
from functools import cached_property
from typing import TYPE_CHECKING

from wheelset.target.python import Platform, Python, probe_python

if TYPE_CHECKING:
    from wheelset.target.cross import Cross
    from wheelset.target.cuda_wheels import CudaWheels
    from wheelset.target.installed import Installed
    from wheelset.target.toolkits import Toolkit
    from wheelset.target.torch import Torch

__all__ = ["Platform", "Python", "Target"]


class Target:
    """What a build is for. Whatever is costly to find out is probed once, on first use.

    The probes are imported on first use too, since their imports would double a `get_requires` hook's time.
    """

    def __init__(
        self,
        python: Python,
        platform: Platform,
        env: Mapping[str, str],
        cross: Cross | None = None,
        cuda_wheels: CudaWheels | None = None,
    ) -> None:
        self.python = python
        self.platform = platform
        self.env = env
        self.cross = cross
        self.cuda_wheels = cuda_wheels
        """What stands in for the machine's CUDA toolkit, if anything does."""
        self.host = cross.host if cross else platform
        self._compilers: dict[str | None, str | None] = {}

    @classmethod
    def probe(cls, executable: str | None, env: Mapping[str, str]) -> Target:
        """This machine, with the given interpreter. None is the one that is running."""
        python, platform = probe_python(executable, env)
        return cls(python, platform, env)

    def with_variable(self, name: str, value: str) -> Target:
        """A copy that keeps what has been probed."""
        other = copy.copy(self)
        other.env = {**self.env, name: value}
        return other

    def with_cuda_wheels(self, wheels: CudaWheels) -> Target:
        """A copy that keeps what has been probed, and whose CUDA is that of these wheels."""
        other = copy.copy(self)
        other.env = wheels.variables(self.env)
        other.cuda_wheels = wheels
        return other

    @cached_property
    def installed(self) -> Installed:
        from wheelset.target.installed import Installed

        major, minor, _ = self.python.version
        markers = {"python_version": f"{major}.{minor}", "python_full_version": self.python.dotted}
        return Installed(self.python.site_dirs, markers)

    @property
    def cuda(self) -> Toolkit | None:
        if self.cuda_wheels:
            return self.cuda_wheels.toolkit
        return self._machine_cuda

    @cached_property
    def _machine_cuda(self) -> Toolkit | None:
        from wheelset.target.toolkits import find_cuda

        return find_cuda(self.python, self.env)

    @cached_property
    def rocm(self) -> Toolkit | None:
        from wheelset.target.toolkits import find_rocm

        return find_rocm(self.python, self.env)

    def toolkit(self, kind: str) -> Toolkit | None:
        if kind == "cuda":
            return self.cuda
        return self.rocm

    def compiler(self, stated: str | None) -> str | None:
        """The family and version of this compiler, or of the default one."""
        from wheelset.target.compiler import identify_compiler

        if stated not in self._compilers:
            self._compilers[stated] = identify_compiler(self, stated)
        return self._compilers[stated]

    @cached_property
    def torch(self) -> Torch | None:
        from wheelset.target.torch import probe_torch

        distribution = self.installed.get("torch")
        if distribution is None:
            return None
        return probe_torch(distribution, self.python.executable, self.env)
