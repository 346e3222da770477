"""What conditions and templates ask about the machine: its toolkits, its torch and its compiler."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

from wheelset.config.cmake_args import parse_cmake_args
from wheelset.config.model import Scalar
from wheelset.config.settings import Settings
from wheelset.resolve.toolkits import stated_version
from wheelset.target import Target


class Detected(NamedTuple):
    """What is known from configuring CMake, or from a precompiled wheel's build record."""

    options: Mapping[str, Scalar] = {}
    toolkits: Mapping[str, str] = {}
    versions: Mapping[str, str] = {}
    """The versions of the distributions that a precompiled wheel was built against."""
    machine: Mapping[str, str] = {}
    """What the conditions found on the machine that built a precompiled wheel."""


class Machine(NamedTuple):
    """A setting outranks a precompiled wheel's record, which outranks what is installed."""

    settings: Settings
    detected: Detected
    target: Target

    def find(self, name: str) -> str | None:
        """The version of "cuda", "rocm" or "torch", or the family and version of the "compiler"."""
        recorded = self.detected.machine.get(name)
        if name == "compiler":
            return recorded or self._compiler()
        if name == "torch":
            return recorded or self.detected.versions.get(name) or self._torch()
        known = stated_version(self.settings, name) or recorded or self.detected.toolkits.get(name)
        if known:
            return known
        toolkit = self.target.toolkit(name)
        if toolkit is None:
            return None
        return toolkit.release or toolkit.version

    def toolkit_version(self, kind: str) -> str | None:
        """The `major.minor` version of "cuda" or "rocm"."""
        version = self.find(kind)
        if not version:
            return None
        return ".".join(version.split(".")[:2])

    def _torch(self) -> str | None:
        distribution = self.target.installed.get("torch")
        if distribution is None:
            return None
        return distribution.version

    def _compiler(self) -> str | None:
        # Imported here to keep subprocess out of the `get_requires` hooks, which rarely get this far.
        from wheelset.host import process

        env = self.target.env
        arguments = parse_cmake_args(process.split(env.get("CMAKE_ARGS", ""), "CMAKE_ARGS"))
        defines = {argument.define: argument.value for argument in arguments}
        choices = [defines.get("CMAKE_CXX_COMPILER"), env.get("CXX")]
        choices += [defines.get("CMAKE_C_COMPILER"), env.get("CC")]
        stated = next((choice for choice in choices if choice and choice.strip()), None)
        return self.target.compiler(stated)
