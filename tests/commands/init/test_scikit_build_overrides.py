"""Overrides as `when` blocks. scikit-build-core says what each build should get."""

import copy
import itertools
import sys
from types import SimpleNamespace

import pytest
from support import need_module
from support.wheels import payload

from wheelset.commands.init.change import prepare, save
from wheelset.commands.init.existing import read_existing
from wheelset.commands.init.scikit_build.translate import translate_scikit_build
from wheelset.config.model import CMake
from wheelset.config.overrides import Invocation
from wheelset.config.project import parse_toml
from wheelset.resolve.load import load_spec

HEAD = """\
[build-system]
requires = ["scikit-build-core"]
build-backend = "scikit_build_core.build"
[project]
name = "demo"
version = "1.0"
[tool.scikit-build]
"""
MACHINES = [
    ("linux", "x86_64", "linux", "x86_64"),
    ("linux", "aarch64", "linux", "aarch64"),
    ("macos", "aarch64", "darwin", "arm64"),
    ("windows", "x86_64", "win32", "AMD64"),
]
TABLES = {
    "lists": """
        cmake.args = ["-DBASE=1"]
        [[tool.scikit-build.overrides]]
        if.env.FAST = true
        inherit.cmake.args = "append"
        cmake.args = ["-DFAST=1"]
        [[tool.scikit-build.overrides]]
        if = { platform-system = "darwin|win32", python-version = ">=3.12" }
        cmake.args = ["-DONLY=1"]
        [[tool.scikit-build.overrides]]
        if.any = { platform-machine = "aarch64|AMD64", abi-flags = "t" }
        inherit.cmake.args = "prepend"
        cmake.args = ["-DFIRST=1"]
        [[tool.scikit-build.overrides]]
        if.python-version = ">=3"
        inherit.cmake.args = "append"
        cmake.args = ["-DLAST=1"]
    """,
    "tables": """
        cmake.define = { A = "1", LIST = ["a", "b"] }
        [[tool.scikit-build.overrides]]
        if.env.MODE = "^(gpu|both)$"
        if.not.platform-system = "darwin"
        inherit.cmake.define = "append"
        cmake.define = { LIST = ["c"], GPU = "1" }
        [[tool.scikit-build.overrides]]
        if = { state = "editable", env.FAST = false }
        cmake.define = { B = "2" }
        [[tool.scikit-build.overrides]]
        if = { env.MODE = ".+", from-sdist = true }
        inherit.cmake.define = "prepend"
        cmake.define = { A = "0", ANY = "1" }
    """,
    "single values": """
        wheel.py-api = "cp310"
        [[tool.scikit-build.overrides]]
        if.any = { abi-flags = "t", python-version = "!=3.11.*,<3.13" }
        wheel.py-api = ""
        [[tool.scikit-build.overrides]]
        if = { env.FAST = true, implementation-name = "cpython", scikit-build-version = ">=0.10" }
        wheel.py-api = "cp311"
        [[tool.scikit-build.overrides]]
        if.env.MODE = false
        wheel.cmake = false
        [[tool.scikit-build.overrides]]
        if.any = { platform-system = "linux", env.MODE = "^cpu$", failed = true }
        wheel.cmake = true
    """,
}


def translated(project, table):
    project.write({"pyproject.toml": HEAD + table, "CMakeLists.txt": "if(FAST)\nendif()"})
    existing = read_existing(project.root)
    draft = translate_scikit_build(existing)
    save(prepare(existing, draft))
    return draft


def joined(defines):
    return {name: ";".join(value) if isinstance(value, list) else value for name, value in defines.items()}


def ours(config):
    if config.cmake is False:
        return config.python_tag, None
    cmake = config.cmake if isinstance(config.cmake, CMake) else CMake()
    return config.python_tag, (cmake.args, joined(cmake.defines))


def theirs(table):
    wheel = table.get("wheel", {})
    cmake = table.get("cmake", {})
    tag = f"{wheel['py-api']}-abi3" if wheel.get("py-api") else None
    if wheel.get("cmake") is False:
        return tag, None
    return tag, (cmake.get("args", []), joined(cmake.get("define", {})))


@pytest.mark.parametrize("name", TABLES)
def test_every_build_gets_what_the_overrides_gave_it(project, monkeypatch, name):
    need_module("scikit_build_core")
    from scikit_build_core.settings import skbuild_overrides as oracle

    old = parse_toml(HEAD + TABLES[name])["tool"]["scikit-build"]
    draft = translated(project, TABLES[name])
    assert not draft.blockers
    monkeypatch.chdir(project.root)
    results = set()
    for env in ({}, {"FAST": "1"}, {"MODE": "gpu"}, {"MODE": "cpu", "FAST": "off"}, {"MODE": "0"}):
        spec = load_spec(project.root, Invocation({}, {}, env))
        cases = itertools.product(MACHINES, (10, 11, 12, 13), ("", "t"), ("wheel", "editable"), (False, True))
        for (system, arch, platform, machine), minor, flags, state, from_sdist in cases:
            interpreter = SimpleNamespace(
                platform=platform, version_info=(3, minor), implementation=sys.implementation
            )
            monkeypatch.setattr(oracle, "sys", interpreter)
            monkeypatch.setattr(oracle, "platform", SimpleNamespace(machine=machine.strip))
            monkeypatch.setattr(oracle, "get_abi_flags", flags.strip)
            (project / "PKG-INFO").unlink(missing_ok=True)
            if from_sdist:
                (project / "PKG-INFO").touch()
            table = copy.deepcopy(old)
            oracle.process_overrides(table, state=state, retry=False, env=env)

            facts = spec.facts._replace(
                platform=system,
                archs=(arch,),
                python=f"3.{minor}.1",
                free_threaded=bool(flags),
                editable=state == "editable",
                from_sdist=from_sdist,
            )
            assert ours(spec.config_under(facts)) == theirs(table), (env, facts)
            results.add(repr(theirs(table)))
    assert len(results) > 4


def test_cmake_that_was_off_only_as_a_fallback_is_on(project):
    table = """
        wheel.cmake = false
        [[tool.scikit-build.overrides]]
        if.any = { system-cmake = ">=3.17", cmake-wheel = true }
        wheel.cmake = true
        [[tool.scikit-build.overrides]]
        if = { failed = true, env.CI = false }
        wheel.cmake = false
    """
    draft = translated(project, table)
    assert draft.tool == {}
    assert "stays failed" in draft.advice[0]


def test_a_test_without_an_equivalent_stops_the_build_if_it_turned_cmake_on(project):
    table = "wheel.cmake = false\noverrides = [{ if.platform-node = 'builder', wheel.cmake = true }]"
    assert "platform-node" in translated(project, table).blockers[0]


def test_an_option_does_not_take_the_name_of_a_variable_of_cmake(project):
    draft = translated(project, "overrides = [{ if.env.FAST = true, build.targets = ['a'] }]")
    assert draft.tool["env"] == {"FAST": "ENV_FAST"}


def test_config_settings_packages_and_refusals_follow_their_conditions(project):
    table = """
        wheel.cmake = false
        config-setting."demo.lite" = { type = "bool", env = "LITE" }
        [[tool.scikit-build.overrides]]
        if.config-setting."demo.lite" = true
        wheel.packages = ["lite"]
        [[tool.scikit-build.overrides]]
        if.from-sdist = true
        fail = true
    """
    translated(project.write({"demo/__init__.py": "", "lite/__init__.py": ""}), table)
    assert payload(project.build()) == ["demo/__init__.py"]
    assert payload(project.build(env={"LITE": "1"})) == ["lite/__init__.py"]
    assert "refuse this build" in project.write({"PKG-INFO": "Name: demo\nVersion: 1.0\n"}).refuse()
