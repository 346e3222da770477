"""A command that runs setup.py for the files that it generates, and keeps it from compiling."""

from __future__ import annotations

import re
from typing import NamedTuple

from wheelset.commands.init.document import is_superseded
from wheelset.commands.init.draft import Draft, TomlTable, lookup, unique
from wheelset.commands.init.existing import Existing
from wheelset.commands.init.setuppy.observed import Observed
from wheelset.commands.init.setuppy.places import SETUP_PY_LIB, SETUP_PY_TEMP
from wheelset.commands.init.tree import text_of
from wheelset.wheel.names import requirement_name

_HEAD = """\
# Runs setup.py for the files that it generates. wheelset compiles the extensions.
import os, runpy, sys, setuptools
from distutils.command.build_ext import build_ext
from setuptools.command.build_ext import build_ext as subclass
build_ext.build_extension = subclass.build_extension = lambda *_: None
"""
_SKIP_ARCHIVES = """\
from setuptools.command.build_clib import build_clib
build_clib.build_libraries = lambda *_: None
"""
_SKIP_CYTHON = """\
import Cython.Build
Cython.Build.cythonize = lambda *_, **__: [setuptools.Extension("none", [])]
"""
_SKIP_PYPROJECT = """\
from setuptools.config import pyprojecttoml
pyprojecttoml.apply_configuration = lambda distribution, *_: distribution
"""
_HIDE_PROJECT = """\
sys.path.append(sys.path.pop(0))
"""
_TAIL = """\
sys.argv[0] = "setup.py"
runpy.run_path(os.path.abspath("setup.py"), run_name="__main__")
"""
_FOLDERS = ["egg_info", "--egg-base", "{build}"]
_BUILD = [
    "build",
    "--build-base",
    "{build}/setup-py",
    "--build-temp",
    SETUP_PY_TEMP,
    "--build-lib",
    SETUP_PY_LIB,
]
_BUILD_PY = ["build_py", "--build-lib", SETUP_PY_LIB]
# wheelset requests these programs only for a CMake build of its own.
_PROGRAMS = ("cmake", "ninja")


class SetupCommand(NamedTuple):
    phases: set[str]
    """Those in which the files were made."""
    skips_archives: bool
    skips_cython: bool


def setup_command(
    existing: Existing, observed: Observed, how: SetupCommand, outputs: list[str], draft: Draft
) -> None:
    script = _HEAD
    if how.skips_archives:
        script += _SKIP_ARCHIVES
    if how.skips_cython:
        script += _SKIP_CYTHON
    # setuptools would refuse the [project] table that init writes beside the arguments of setup().
    if "project" not in existing.data:
        script += _SKIP_PYPROJECT
    if lookup(existing.data, "build-system.build-backend") == "setuptools.build_meta":
        script += _HIDE_PROJECT

    if "build" in how.phases:
        words = _FOLDERS + _BUILD
    elif "build_py" in how.phases:
        words = _FOLDERS + _BUILD_PY
    else:
        words = ["--name"]
    draft.append("commands", {"run": ["{python}", "-c", script + _TAIL, *words], "outputs": outputs})
    draft.extend("build-requires", _requirements(existing, observed))


def _requirements(existing: Existing, observed: Observed) -> list[str]:
    """Those of the old build that `build-system.requires` loses."""
    lines = [*lookup(existing.data, "build-system.requires", []), *observed["setup_requires"]]
    unused = ["pytest-runner"]
    if not re.search(r"(from|import) wheel\b", text_of(existing.root / "setup.py")):
        unused.append("wheel")
    if not any(call["role"].startswith("cmake") for call in observed["processes"]):
        unused += _PROGRAMS
    kept = [line for line in lines if is_superseded(line) and requirement_name(line) not in unused]
    if "setuptools" not in map(requirement_name, kept):
        kept.append("setuptools")
    return unique(kept)


def runs_setup_py(command: TomlTable) -> bool:
    return any(word.endswith(_TAIL) for word in command["run"])


def pass_options(command: TomlTable, values: dict[str, dict[str, str] | None]) -> None:
    """A command gets each option as a variable, which setup.py may read otherwise: "0" is a true string.

    `values` has, for each option, what setup.py must see for each of its values. It sees nothing for any other.
    An option that is text has None.
    """
    lines = ""
    for name, spellings in values.items():
        lines += f"value = os.environ.pop({name!r})\n"
        if spellings is None:
            lines += f"if value: os.environ[{name!r}] = value\n"
            continue
        for given, seen in spellings.items():
            lines += f"if value == {given!r}: os.environ[{name!r}] = {seen!r}\n"
    command["run"] = [word.replace(_TAIL, lines + _TAIL) for word in command["run"]]
