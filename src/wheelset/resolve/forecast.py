"""Resolves a cell as the machine that builds it will, on one that may lack its Python, toolkit and torch."""

from __future__ import annotations

import re
from collections.abc import Mapping
from contextlib import suppress
from functools import partial

from packaging.specifiers import SpecifierSet

from wheelset.config.settings import Settings
from wheelset.host import report
from wheelset.host.errors import WheelsetError
from wheelset.resolve.job import Job, for_cell, request_for
from wheelset.resolve.spec import BuildSpec, Cell, Request, resolve_spec
from wheelset.resolve.toolkits import required_toolkits
from wheelset.resolve.variants import version_in_name
from wheelset.target import Python, Target
from wheelset.target.cross import cross_target, ext_suffix_for
from wheelset.target.environments import find_python

# "3.12" stands for its newest release, which any bound within 3.12 lets in.
_NEWEST_PATCH = 99
_PYTHON_VERSION = re.compile(r"3\.(\d+)(?:\.(\d+))?(t?)")


class Forecaster:
    """Makes the specs of one job's cells, which share what is probed of this machine."""

    def __init__(self, job: Job) -> None:
        self._request = request_for(job, None)
        self._targets: dict[object, Target] = {}
        self.project = self._request.project

    def spec(self, cell: Cell) -> BuildSpec:
        self._check_python(cell)
        request = for_cell(self._request, cell)
        request = request._replace(target_for=partial(self._target_for, cell), is_forecast=True)
        # Conditions may test the toolkit, so it is settled from the tables that apply without any.
        config = self.project.config
        ranges = required_toolkits(self.project.root, config)
        if cell.variant in config.variants:
            ranges |= required_toolkits(self.project.root, config.variants[cell.variant])
        draft = _with_toolkits(request, {kind: _lowest(kind, ranges[kind], cell.variant) for kind in ranges})
        ranges = required_toolkits(self.project.root, draft.config)
        return _with_toolkits(
            request, {kind: _expected(kind, ranges[kind], request, draft) for kind in ranges}
        )

    def _check_python(self, cell: Cell) -> None:
        required = self.project.table.get("requires-python", "")
        match = _PYTHON_VERSION.fullmatch(cell.python or "")
        if match and not SpecifierSet(required).contains(f"3.{match[1]}.{match[2] or _NEWEST_PATCH}"):
            raise WheelsetError(
                f"{self.project.name} needs Python {required}, and {cell.python} is asked for",
                "leave that Python out, or widen requires-python",
            )

    def _target_for(self, cell: Cell, settings: Settings, env: Mapping[str, str]) -> Target:
        key = (
            cell.python,
            cell.has_own_environment,
            settings.target,
            settings.target_python,
            frozenset(env.items()),
        )
        if key not in self._targets:
            host = self._request.target_for(settings.changed(target=None), env)
            target = Target(_python_of(cell, host), host.platform, env)
            if settings.target:
                # The cell says which Python it is for, whichever headers are at hand.
                python_home = None if cell.python else settings.target_python
                target = cross_target(target, settings.target, python_home)
            self._targets[key] = target
        return self._targets[key]


def _python_of(cell: Cell, host: Target) -> Python:
    python = host.python
    if match := _PYTHON_VERSION.fullmatch(cell.python or ""):
        version = (3, int(match[1]), int(match[2] or _NEWEST_PATCH))
        python = python._replace(implementation="cpython", version=version, free_threaded=bool(match[3]))
        python = python._replace(ext_suffix=ext_suffix_for(python, host.platform))
    elif cell.python:
        python = Target.probe(find_python(cell.python, host.env), host.env).python
    if cell.has_own_environment:
        # What is installed here says nothing about that environment.
        return python._replace(site_dirs=[])
    return python


def _with_toolkits(request: Request, versions: Mapping[str, str | None]) -> BuildSpec:
    toolkits = {kind: version for kind, version in versions.items() if version}
    return resolve_spec(request._replace(detected=request.detected._replace(toolkits=toolkits)))


def _expected(kind: str, accepted: str, request: Request, draft: BuildSpec) -> str | None:
    """The version that a build here would use if it can run, and otherwise the lowest that the cell accepts."""
    lowest = _lowest(kind, accepted, draft.variant)
    if re.fullmatch(r"==\s*\d+\.\d+(\.\*)?", accepted):
        return lowest
    # A toolkit that is broken here, or a CUDA_HOME that leads nowhere, is no concern of another machine.
    with suppress(WheelsetError):
        found = resolve_spec(request).toolkit_version(kind)
        if found and SpecifierSet(accepted).contains(found):
            return found

    subject = f'the variant "{draft.variant}"' if draft.variant else draft.project.name
    hint = f'say which with toolkit = "{kind}==X.Y", or pass --{kind}-version X.Y'
    used = draft.templates_used("name", "local", "local-suffix")
    # A precompiled wheel's record tells the version.
    if any(name.startswith(f"{kind}.") for name in used) and not draft.settings.precompiled:
        if lowest is None:
            raise WheelsetError(
                f"{subject} has its {kind} version in the wheel's name, "
                "and that version is not known on this machine",
                hint,
            )
        report.warn(
            f"{subject} has its {kind} version in the wheel's name, and the plan assumes {lowest}", hint
        )
    return lowest


def _lowest(kind: str, accepted: str, variant: str | None) -> str | None:
    """The version in the variant's name, or else the lowest in the range. None if the range has no lower bound."""
    candidates = []
    if named := version_in_name(kind, variant):
        candidates.append(named if "." in named else f"{named}.0")
    bounds = re.findall(r"(?:>=?|==|~=)\s*(\d+)(?:\.(\d+))?", accepted)
    for major, minor in sorted((int(major), int(minor or 0)) for major, minor in bounds):
        candidates += [f"{major}.{number}" for number in range(minor, minor + 10)]
    return next((version for version in candidates if SpecifierSet(accepted).contains(version)), None)
