"""Loads a project and resolves an invocation to a build spec. The `get_requires` hooks go no further."""

from __future__ import annotations

import os
import time
from collections.abc import Mapping
from pathlib import Path

from wheelset.config.overrides import Invocation
from wheelset.config.project import load_project
from wheelset.config.settings import Settings, combine_repeated
from wheelset.host import report
from wheelset.host.errors import UsageError
from wheelset.resolve.spec import BuildSpec, Request, resolve_spec
from wheelset.target import Target
from wheelset.target.cross import cross_target, implied_target


def hook_invocation(config_settings: Mapping[str, str | list[str]] | None) -> Invocation:
    """The invocation of a hook. Frontends pass a repeated config setting as a list."""
    settings = {}
    for name, value in (config_settings or {}).items():
        if isinstance(value, list):
            settings[name] = combine_repeated(name, [str(item) for item in value])
        else:
            settings[name] = str(value)
    return Invocation({}, settings, dict(os.environ))


def make_request(root: Path, invocation: Invocation, python: str | None = None) -> Request:
    """`python` is the interpreter to build for; None is the one that is running."""
    targets: dict[object, Target] = {}

    def target_for(settings: Settings, env: Mapping[str, str]) -> Target:
        report.set_level(quiet=settings.quiet, verbose=settings.verbose)
        key = (settings.target, settings.target_python, frozenset(env.items()))
        if settings.target and "," in settings.target:
            raise UsageError(
                f'target is "{settings.target}", and one build has one target',
                "for several, repeat --target with `wheelset build`, or list them in [tool.wheelset.matrix]",
            )
        if key not in targets:
            target = Target.probe(python, env)
            if name := settings.target or implied_target(target):
                target = cross_target(target, name, settings.target_python)
            targets[key] = target
        return targets[key]

    return Request(load_project(root), invocation, target_for, time.time())


def load_spec(root: Path, invocation: Invocation, python: str | None = None) -> BuildSpec:
    """The spec of the one build that an invocation asks for."""
    return resolve_spec(make_request(root, invocation, python))
