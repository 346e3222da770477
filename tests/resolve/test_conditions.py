"""Conditions on versions, on free threading and on the compiler."""

import itertools
import json
import os
import shutil
import sys

import pytest
from packaging.requirements import Requirement
from support.compiling import module_source
from support.extensions import extension
from support.plans import DYNAMIC, failure, plan
from support.wheels import names

from wheelset.config.overrides import Invocation
from wheelset.resolve.load import load_spec
from wheelset.resolve.machine import Detected
from wheelset.resolve.spec import resolve_spec

MINOR = sys.version_info.minor


def block(condition, keys='exclude = ["held"]'):
    return f"[[tool.wheelset.when]]\nif = {{ {condition} }}\n{keys}\n"


def holds(project, condition, settings=None, found=None, **env):
    project.configure(block(condition))
    spec = load_spec(project.root, Invocation({}, settings or {}, {"PATH": os.environ["PATH"], **env}))
    spec = resolve_spec(spec.request._replace(detected=Detected(machine=found or {})))
    return spec.config.exclude == ["held"]


@pytest.mark.parametrize(
    ("name", "wanted", "inside", "outside"),
    [
        ("cuda", ">=12.8", ["12.8", "12.10", "13.0"], ["12.6", "11.9"]),
        ("cuda", ">= 12.3, < 13", ["12.3", "12.9"], ["12.2", "13.0"]),
        ("cuda", "<=12.8", ["12.8.1"], ["12.9"]),
        ("cuda", "12.8", ["12.8", "12.8.1"], ["12.9"]),
        ("cuda", 12, ["12.0", "12.9"], ["13.0"]),
        ("cuda", ["<12", ">=13"], ["11.8", "13.1"], ["12.4"]),
        ("rocm", ">6.2.0,<6.3", ["6.2.1"], ["6.2.0", "6.3.0"]),
        ("torch", ">=2.9", ["2.9.0a0+git12ab", "2.9.0.dev20250101+cu128", "2.10.0"], ["2.8.1"]),
        ("torch", "~=2.4.1", ["2.4.1+cpu"], ["2.4.0", "2.5.0"]),
        ("compiler", "gcc>=12", ["gcc 12.2.0"], ["gcc 11.4.0", "clang 18.1.0"]),
        ("compiler", ["msvc", "clang"], ["msvc", "clang 18.1.0"], ["gcc 12.2.0"]),
    ],
)
def test_a_range_holds_for_the_versions_in_it(project, name, wanted, inside, outside):
    condition = f"{name} = {json.dumps(wanted)}"
    held = [found for found in inside + outside if holds(project, condition, found={name: found})]
    assert held == inside


def test_python_and_free_threading_are_the_targets(project):
    assert holds(project, f'python = "<=3.{MINOR}"')
    assert holds(project, f'python = "3.{MINOR}", free-threaded = false')
    assert not holds(project, f'python = ">3.{MINOR}"')
    assert not holds(project, "free-threaded = true")


def test_the_compiler_is_known_by_its_macros_and_not_by_its_name(project, tmp_path):
    if not shutil.which("clang") or not shutil.which("gcc"):
        pytest.skip("needs gcc and clang")
    (tmp_path / "gcc").symlink_to(shutil.which("clang"))
    assert holds(project, 'compiler = "clang>=3"', CC=str(tmp_path / "gcc"))
    assert holds(project, 'compiler = "gcc"', CC="gcc")
    assert holds(project, 'compiler = "clang"', CC="gcc", CMAKE_ARGS="-DCMAKE_CXX_COMPILER=clang")
    assert not holds(project, 'compiler = ["gcc", "clang", "msvc"]', CC="no-such-compiler")


@pytest.mark.parametrize(
    ("condition", "words"),
    [
        ('cuda = "=>12"', "neither a version nor a range"),
        ('torch = "~=2"', "neither a version nor a range"),
        ("python = true", "neither a version nor a range"),
        ("python = 3.12", "with quotes"),
        ('compiler = "gc"', 'did you mean "gcc"?'),
    ],
)
def test_a_malformed_condition_is_explained(project, condition, words):
    assert words in failure(project.configure(block(condition)))


def test_requirements_under_a_python_condition_become_markers(project):
    blocks = {
        "a": 'python = "<3.11"',
        "b": 'python = ">=3.10,!=3.12.*", platform = "linux"',
        "c": 'python = ["3.9", ">3.13.1"]',
        "d": 'python = ">=3"',
    }
    tool = "".join(block(condition, f'dependencies = ["{name}"]') for name, condition in blocks.items())
    lines = plan(project.configure(tool, DYNAMIC)).main.requirements
    assert {'a; python_version < "3.11"', "d"} < set(lines)
    for minor, patch, system in itertools.product(range(8, 16), (0, 1, 2), ("linux", "win32")):
        place = {
            "python_version": f"3.{minor}",
            "python_full_version": f"3.{minor}.{patch}",
            "sys_platform": system,
        }
        applied = {
            item.name for item in map(Requirement, lines) if item.marker and item.marker.evaluate(place)
        }
        expected = {
            "a": minor < 11,
            "b": minor >= 10 and minor != 12 and system == "linux",
            "c": minor == 9 or (minor, patch) > (13, 1),
        }
        assert applied == {name for name in expected if expected[name]}


def test_a_wheel_whose_files_depend_on_python_is_tagged_for_one(project):
    files = block(f'python = "<=3.{MINOR}"', 'files = [{ from = "old.py", to = "demo" }]')
    wheel = project.write({"old.py": ""}).configure(files).build()
    assert "demo/old.py" in names(wheel)
    assert f"-cp3{MINOR}-cp3{MINOR}-" in wheel.name
    project.configure('python-tag = "py3-none"\n' + files).build()
    assert "install this wheel, but a `when` block chooses different files" in project.log


def test_a_precompiled_wheel_answers_for_the_machine_that_built_it(project):
    more = block(
        'compiler = ["gcc", "clang"], cuda = ">=12.8"', 'extensions = [{ name = "demo._m", defines.X = 1 }]'
    )
    wheel = extension(project, {"m.c": module_source("_m", "X")}).append(more).build("--cuda-version=12.9")
    taken = project.install_build({"precompiled": str(wheel)}, env={"CC": "no-such-compiler"})
    assert any("_m." in name for name in names(taken))
