"""What each producer requires and names, and the one list that both `plan` and a build walk."""

import os

import pytest
from support.wheels import payload

from wheelset.config.overrides import Invocation
from wheelset.produce.producers import compiling_producers, precompiled_producers
from wheelset.resolve.load import load_spec

LISTS = "cmake_minimum_required(VERSION 3.21)\nproject(demo LANGUAGES NONE)\n"
EXTENSION = 'extensions = [{{ name = "demo._m", sources = ["{}"], uses = {} }}]'
COMMAND = 'commands = [{ run = ["make"], inputs = ["Makefile", "gen/*.in"] }]'
FILES = 'files = [{ from = "vendor/*.so", to = "demo" }]'
CMAKE = 'cmake.source-dir = "native"'


def spec_of(project, tool, release=False):
    project.write({"native/CMakeLists.txt": LISTS, "m.cpp": "", "m.pyx": ""}).configure(tool)
    invocation = Invocation({}, {"release": str(release)}, {"PATH": os.environ["PATH"]})
    return load_spec(project.root, invocation)


def requirements_of(spec):
    return [producer.requires(spec) for producer in compiling_producers(spec.config, spec.cmake)]


@pytest.mark.parametrize(
    ("tool", "packages", "programs"),
    [
        ("", [], []),
        (COMMAND, [], []),
        (CMAKE, [], ["cmake", "ninja"]),
        (f'{CMAKE}\ncmake.generator = "Unix Makefiles"', [], ["cmake"]),
        (EXTENSION.format("m.cpp", []), [], ["ninja"]),
        (EXTENSION.format("m.pyx", ["numpy"]), ["numpy", "cython"], ["ninja"]),
        (EXTENSION.format("m.cpp", ["pybind11"]), ["pybind11"], ["ninja"]),
        (EXTENSION.format("m.cpp", ["torch", "pybind11"]), ["torch"], ["ninja"]),
    ],
)
def test_the_packages_and_programs_that_producers_require(project, tool, packages, programs):
    required = requirements_of(spec_of(project, tool))
    assert [package for each in required for package in each.packages] == packages
    assert [program for each in required for program in each.programs] == programs


@pytest.mark.parametrize(
    ("tool", "in_install", "in_release"),
    [
        ("", False, False),
        (CMAKE, False, True),
        (EXTENSION.format("m.cpp", []), False, True),
        (COMMAND, True, True),
        (FILES, True, True),
    ],
)
def test_what_wheelset_links_itself_needs_editing_only_in_a_release(project, tool, in_install, in_release):
    for release, expected in [(False, in_install), (True, in_release)]:
        required = requirements_of(spec_of(project, tool, release))
        assert any(each.may_need_editing for each in required) is expected


def test_a_precompiled_build_requires_nothing_for_compiling(project):
    spec = spec_of(project, f"{CMAKE}\n" + EXTENSION.format("m.pyx", ["numpy"]), release=True)
    required = [producer.requires(spec) for producer in precompiled_producers(spec.config)]
    assert required
    assert [each for each in required if any(each)] == []


@pytest.mark.parametrize(
    ("tool", "sources"),
    [
        ("", ["demo"]),
        (COMMAND, ["Makefile", "gen/*.in", "demo"]),
        (CMAKE, ["native", "demo"]),
        (
            'extensions = [{ name = "m", sources = ["*.cpp"], include-dirs = ["inc"] }]',
            ["*.cpp", "inc", "demo"],
        ),
        (FILES, ["demo", "vendor/*.so"]),
    ],
)
def test_the_sources_that_producers_name(project, tool, sources):
    spec = spec_of(project, f'packages = ["demo"]\n{tool}')
    producers = compiling_producers(spec.config, spec.cmake)
    assert [pattern for producer in producers for pattern in producer.sources()] == sources


@pytest.mark.parametrize(
    ("arguments", "steps", "ran"),
    [
        (
            [],
            ["run `sh note before`", "configure with CMake", "build with CMake", "run `sh note after`"],
            ["before", "configure", "build", "after"],
        ),
        (
            ["--part", "data"],
            ["run `sh note before`", "configure with CMake", "build with CMake"],
            ["before", "configure", "build"],
        ),
    ],
    ids=["whole set", "one part"],
)
def test_plan_lists_the_steps_that_the_build_runs(project, arguments, steps, ran):
    lists = """
execute_process(COMMAND sh note configure WORKING_DIRECTORY ${CMAKE_SOURCE_DIR})
add_custom_target(noted ALL sh note build WORKING_DIRECTORY ${CMAKE_SOURCE_DIR})
install(FILES note DESTINATION demo/data)
"""
    tool = """
        commands = [{ run = ["sh", "note", "after"], stage = "after" }, { run = ["sh", "note", "before"] }]
        parts.data = { files = ["demo/data"], cmake.targets = ["noted"] }
    """
    project.write({"CMakeLists.txt": LISTS + lists, "note": 'echo "$1" >> notes\n'})
    project.configure(tool, 'version = "1.0"\ndynamic = ["dependencies"]')
    assert [step["step"] for step in project.plan(*arguments)["builds"][0]["steps"]] == steps
    part = project.build_all(*arguments)[0]
    assert payload(part) == ["demo/data/note"]
    assert (project / "notes").read_text().split() == ran
