"""The Pythons that conditions can tell apart, and whether one wheel can serve them all."""

from __future__ import annotations

import re
from itertools import product
from typing import NamedTuple

from packaging.specifiers import SpecifierSet

from wheelset.config.model import BuildConfig
from wheelset.config.table import Affects
from wheelset.resolve.conditions import tests_any
from wheelset.resolve.spec import BuildSpec
from wheelset.target.abi import ABI3T

PythonVersion = tuple[int, int, int]
OLDEST: PythonVersion = (3, 0, 0)
_FILE_KEYS = {name: key for name, key in BuildConfig.keys.items() if key.affects & Affects.FILES}


class PythonRange(NamedTuple):
    """The versions from `start` up to `end`, which is not one of them."""

    start: PythonVersion
    end: PythonVersion | None


def dotted(version: PythonVersion) -> str:
    return ".".join(map(str, version))


def python_ranges(spec: BuildSpec) -> list[PythonRange]:
    """All versions of Python, cut wherever a condition may change its answer."""
    cuts: set[PythonVersion] = set()
    for versions in spec.tested_values("python"):
        for written in re.findall(r"\d+(?:\.\d+)*", versions):
            major, minor, patch, *_ = [*map(int, written.split(".")), 0, 0]
            cuts.update([(major, minor, patch), (major, minor + 1, 0), (major + 1, 0, 0)])
            if written.count(".") > 1:
                cuts.add((major, minor, patch + 1))
    # No wheel of ours is for Python 2, and a bound at 4 would only lengthen every marker.
    starts = sorted(cut for cut in cuts if OLDEST < cut < (4, 0, 0))
    return [PythonRange(start, end) for start, end in zip([OLDEST, *starts], [*starts, None], strict=True)]


def differs_by_python(spec: BuildSpec) -> bool:
    """Whether a Python that a shared tag, such as py3 or abi3, lets in would get other files."""
    in_templates = any(name.startswith("python.") for name in spec.templates_used(*_FILE_KEYS))
    if in_templates and not spec.config.python_tag:
        return True
    if not any(tests_any(block, "python", "free-threaded") for block in spec.blocks):
        return False
    oldest = _oldest_served(spec)
    required = SpecifierSet(spec.project.table.get("requires-python", ""))
    # The lower bound of requires-python may lie inside a range, so each minor version is tried too.
    versions = {item.start for item in python_ranges(spec)}
    versions.update((3, minor, 0) for minor in range(spec.target.python.version[1] + 1))
    served = [dotted(version) for version in versions if version >= oldest and dotted(version) in required]
    builds = [False, True]
    if stable := spec.target.python.stable_abi(spec.config.python_tag):
        builds = [abi == ABI3T for abi in stable.tags]

    ours = _file_keys(spec.config)
    for python, free_threaded in product(served, builds):
        facts = spec.facts._replace(python=python, free_threaded=free_threaded)
        if _file_keys(spec.config_under(facts)) != ours:
            return True
    return False


def _oldest_served(spec: BuildSpec) -> PythonVersion:
    if match := re.match(r"(?:cp|py)3(\d+)", spec.config.python_tag or ""):
        return (3, int(match[1]), 0)
    return OLDEST


def _file_keys(config: BuildConfig) -> list[object]:
    return [getattr(config, key.attribute) for key in _FILE_KEYS.values()]
