"""Plans, resolved in this process."""

import os

import pytest

from wheelset.config.overrides import Invocation
from wheelset.host.errors import WheelsetError
from wheelset.host.git import Checkout
from wheelset.resolve.load import load_spec
from wheelset.resolve.resolver import resolve_plan

DYNAMIC = 'version = "1.0"\ndynamic = ["dependencies", "optional-dependencies"]'


def plan(project, settings=None, **env):
    """The plan of a build that sees only PATH and `env`."""
    invocation = Invocation({}, settings or {}, {"PATH": os.environ["PATH"], **env})
    spec = load_spec(project.root, invocation)
    return resolve_plan(spec, Checkout.find(project.root, spec.target.env))


def failure(project, settings=None, **env):
    """The message of a plan that must be refused."""
    with pytest.raises(WheelsetError) as caught:
        plan(project, settings, **env)
    return str(caught.value)


def required(project, files, tool='requirements = ["r.txt"]', **env):
    """The main wheel's requirements, in a project with these files and this `[tool.wheelset]`."""
    project.write(files).configure(tool, DYNAMIC)
    return plan(project, **env).main.requirements
