"""What is planned for a library graph, before any file is touched."""

import hashlib
import re
from pathlib import Path

import pytest
from support.graphs import MACOS, MODULE, WINDOWS, Scene, library, module, snapshot

from wheelset.link.options import LinkOptions
from wheelset.link.repairs import plan_repairs
from wheelset.link.search import Reach
from wheelset.link.systems import Change
from wheelset.wheel.build_record import ProvidedLibrary

CORE = "libcore.so.1"


def planned(graph, release=True):
    options = LinkOptions(graph.search, Path("unused"), 1, release, temporary_dirs=[Path("/src/build")])
    return plan_repairs(graph, options)


def changes(graph, release=True):
    repairs = planned(graph, release)
    assert repairs.problems.found == []
    return {node.path: change for node, change in repairs.changes.items()}


def short_hash(path):
    """The fake machine's files hold their own paths."""
    return hashlib.sha256(path.encode()).hexdigest()[:8]


@pytest.mark.parametrize(
    ("fields", "folder", "run_path"),
    [
        ({}, "demo", ["$ORIGIN"]),
        ({}, "demo/lib", ["$ORIGIN/lib"]),
        ({}, "other", ["$ORIGIN/../other"]),
        ({"run_path": ("/opt/lib", "lib", "$ORIGIN/kept")}, "demo", ["$ORIGIN/kept", "$ORIGIN"]),
        ({"run_path": ("$ORIGIN/../../../../../far", "$ORIGIN")}, "demo", ["$ORIGIN"]),
        ({"run_path": ("$ORIGIN",), "passes_run_path_on": False}, "demo", ["$ORIGIN"]),
    ],
)
def test_a_release_gets_a_run_path_that_starts_at_the_binary(fields, folder, run_path):
    graph = Scene({MODULE: module(CORE, **fields), f"{folder}/{CORE}": library()}).analyze()
    assert changes(graph) == {MODULE: Change(run_path=run_path)}


@pytest.mark.parametrize("dependency", [CORE, "libc.so.6", "libcuda.so.1"])
def test_a_binary_that_loads_is_left_alone(dependency):
    scene = Scene({MODULE: module(dependency, run_path=("$ORIGIN",)), f"demo/{CORE}": library()})
    assert changes(scene.analyze()) == {}


def test_a_dependency_takes_the_name_of_the_file_that_serves_it():
    graph = Scene({MODULE: module(CORE), "demo/libcore.so.1.2": library(soname=CORE)}).analyze()
    assert changes(graph) == {MODULE: Change(["$ORIGIN"], renamed={CORE: "libcore.so.1.2"})}


def test_a_run_path_leads_to_another_distribution():
    graph = Scene({MODULE: module(CORE)}).analyze(known={CORE: ProvidedLibrary("core", f"core/lib/{CORE}")})
    assert changes(graph) == {MODULE: Change(["$ORIGIN/../core/lib"])}


def test_libpython_is_dropped_and_the_stack_cleared_on_request():
    scene = Scene({MODULE: module("libpython3.12.so.1.0", executable_stack=True)})
    dropped = ["libpython3.12.so.1.0"]
    assert changes(scene.analyze()) == {MODULE: Change(dropped=dropped)}
    cleared = scene.analyze(libraries={"clear_execstack": True})
    assert changes(cleared) == {MODULE: Change(dropped=dropped, clear_stack=True)}


def test_bundled_libraries_get_unique_names_and_find_each_other():
    files = {"/opt/liba.so.1": library("libb.so", run_path=("$ORIGIN/../lib",)), "/opt/libb.so": library()}
    graph = Scene({MODULE: module("liba.so.1")}).with_files(files).analyze()
    first, second = [node.name for node in planned(graph).bundled]
    assert second == f"libb-{short_hash('/opt/libb.so')}.so"
    # The name of a library covers those that it needs.
    assert re.fullmatch(r"liba-[0-9a-f]{8}\.so\.1", first)
    assert short_hash("/opt/liba.so.1") not in first
    assert changes(graph) == {
        MODULE: Change(["$ORIGIN/../demo.libs"], renamed={"liba.so.1": first}),
        f"demo.libs/{first}": Change(["$ORIGIN"], soname=first, renamed={"libb.so": second}),
        f"demo.libs/{second}": Change(soname=second),
    }


def test_an_opened_library_keeps_its_name_and_callers_of_dlopen_reach_it():
    scene = Scene({MODULE: module(imports=frozenset(["dlopen"]))})
    scene.with_files({f"/opt/{CORE}": library(soname=CORE)})
    graph = scene.analyze(libraries={"dlopen": [CORE]})
    assert [node.path for node in planned(graph).bundled] == [f"demo.libs/{CORE}"]
    assert changes(graph) == {MODULE: Change(["$ORIGIN/../demo.libs"])}


@pytest.mark.parametrize(
    ("folder", "release", "run_path"),
    [
        ("/opt/lib", False, ["/opt/kept", "/opt/lib"]),
        ("/usr/lib", False, ["/opt/kept"]),
        ("/opt/lib", True, []),
    ],
)
def test_only_an_install_build_may_name_folders_of_this_machine(folder, release, run_path):
    scene = Scene({MODULE: module(CORE, run_path=("/src/build/lib", "/opt/kept"))})
    graph = scene.with_files({f"{folder}/{CORE}": library()}).analyze(Reach.MACHINE)
    assert changes(graph, release) == {MODULE: Change(run_path)}


def test_within_the_set_only_what_has_moved_is_linked_again():
    user = module(CORE, "libpython3.12.so.1.0", run_path=("/opt/lib",))
    scene = Scene({MODULE: user, f"moved/{CORE}": library()})
    assert changes(scene.analyze(Reach.SET)) == {}
    scene.binaries[1].entry.moved_from = f"demo/{CORE}"
    assert changes(scene.analyze(Reach.SET)) == {MODULE: Change(["/opt/lib", "$ORIGIN/../moved"])}


def test_a_program_in_scripts_goes_behind_a_launcher():
    scene = Scene({"{scripts}/tool": library(CORE, is_program=True), f"demo/{CORE}": library()})
    (script,) = planned(scene.analyze()).moved_programs.values()
    assert script.path == "{scripts}/tool"
    assert changes(scene.analyze()) == {"demo.libs/bin/tool": Change(["$ORIGIN/../../demo"])}


def test_no_run_path_leads_to_another_install_scheme():
    repairs = planned(Scene({MODULE: module(CORE), f"{{data}}/lib/{CORE}": library()}).analyze())
    assert [(node.path, folder) for node, folder in repairs.across_schemes] == [(MODULE, "{data}/lib")]
    assert repairs.changes == {}


@pytest.mark.parametrize("folder", ["a:b", "$a"])
def test_a_folder_that_no_run_path_can_spell_is_a_problem(folder):
    repairs = planned(Scene({MODULE: module(CORE), f"demo/{folder}/{CORE}": library()}).analyze())
    ((message, _),) = repairs.problems.found
    assert "a run path cannot hold" in message


def test_on_macos_the_build_folder_leaves_every_install_name():
    built = "/build/libown.dylib"
    binaries = {
        MODULE: module(built, format="macho"),
        "demo/lib/libown.dylib": library(format="macho", soname=built),
    }
    assert changes(Scene(binaries, MACOS).analyze()) == {
        MODULE: Change(["@loader_path/lib"], renamed={built: "@rpath/libown.dylib"}),
        "demo/lib/libown.dylib": Change(soname="@rpath/libown.dylib"),
    }


def test_on_windows_nothing_is_edited_for_a_dll_that_keeps_its_name():
    scene = Scene({"demo/_m.pyd": module("core.dll", format="pe")}, WINDOWS)
    scene.with_files({"/opt/core.dll": library(format="pe")})
    repairs = planned(scene.analyze(libraries={"keep_names": ["CORE*"]}))
    assert [node.path for node in repairs.bundled] == ["demo.libs/core.dll"]
    assert repairs.changes == {}


def test_on_windows_nothing_leads_a_program_in_data_to_site_packages():
    program = library("core.dll", format="pe", is_program=True)
    scene = Scene({"{data}/bin/tool.exe": program, "demo/core.dll": library(format="pe")}, WINDOWS)
    ((node, folder),) = planned(scene.analyze()).across_schemes
    assert (node.path, folder) == ("{data}/bin/tool.exe", "{site}/demo")


@pytest.mark.parametrize("reach", [Reach.MACHINE, Reach.BUNDLE])
def test_planning_changes_neither_the_graph_nor_its_wheels(reach):
    program = library(CORE, "libown.so", is_program=True)
    scene = Scene({MODULE: module(CORE, "libown.so"), "{scripts}/tool": program, "demo/libown.so": library()})
    graph = scene.with_files({f"/opt/{CORE}": library()}).analyze(reach)
    before = snapshot(scene.wheel_set, graph.nodes)
    first = changes(graph)
    assert {MODULE, "demo.libs/bin/tool"} <= first.keys()
    assert snapshot(scene.wheel_set, graph.nodes) == before
    assert changes(graph) == first
