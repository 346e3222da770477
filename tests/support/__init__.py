"""What the tests share. This module finds the checkout and the tools that a test requires."""

import importlib.util
import os
import shutil
from pathlib import Path

import pytest

from wheelset.host.errors import WheelsetError
from wheelset.target.environments import find_python

ROOT = Path(__file__).resolve().parents[2]


def missing(reason):
    """A missing tool skips a test, except in CI, which must run everything."""
    if os.environ.get("CI"):
        pytest.fail(reason)
    pytest.skip(reason)


def need(*programs):
    for program in programs:
        if not shutil.which(program):
            missing(f"{program} is not installed")


def need_module(*modules):
    for module in modules:
        if not importlib.util.find_spec(module):
            missing(f"{module} is not installed")


def need_python(version):
    try:
        return find_python(version, os.environ)
    except WheelsetError:
        missing(f"Python {version} is not installed")
