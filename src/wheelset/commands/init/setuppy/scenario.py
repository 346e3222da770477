"""The circumstances under which the old build is run."""

from __future__ import annotations

from typing import Literal, NamedTuple

Gpu = Literal["as-is", "present", "toolkit-only", "absent"]


class Scenario(NamedTuple):
    """With its defaults, it is this machine as it is."""

    platform: str = ""
    arch: str = ""
    python: str = ""
    """Such as 3.12."""
    free_threaded: bool | None = None
    gpu: Gpu = "as-is"
    variable: str = ""
    value: str = ""
    """What `variable` is set to."""
    probes_fail: bool = False
    compiler_fails: bool = False
    real_cmake: bool = False
    """Whether CMake's build really runs."""


class Request(NamedTuple):
    """What the probe is told."""

    root: str
    top: str
    """The copy of the repository, which is `root` or lies above it."""
    backend: str
    backend_path: list[str]
    wheel_folder: str
    provided: list[str]
    """The lines of `setup_requires` that are known to be installed."""
    scenario: Scenario
    is_rerun: bool = False
    """A rerun neither downloads nor runs CMake."""
    generators: tuple[str, ...] = ()
    """The programs that a rerun skips."""
    builders: tuple[str, ...] = ()
    """The cffi builders. wheelset runs them in every build, so a rerun tells them the truth about the machine."""
    compiled: tuple[str, ...] = ()
    """The sources that a rerun need not compile."""
