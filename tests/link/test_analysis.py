"""Where the analysis finds each dependency, and what it finds notable about that."""

import pytest
from support.graphs import MACOS, MODULE, WINDOWS, Scene, describe, library, module, snapshot

from wheelset.config.model import FromWheel, Preload
from wheelset.link.findings import findings
from wheelset.link.search import Reach
from wheelset.wheel.build_record import ProvidedLibrary

CORE = "libcore.so.1"
ON_MACHINE = {f"/opt/lib/{CORE}": library()}


def outcome(scene, **search):
    """The location of the main wheel's first dependency, and the kinds of all findings."""
    graph = scene.analyze(**search)
    assert graph.problems.found == []
    user = graph.nodes_of(scene.wheel_set.main)[0]
    location = user.dependencies[user.binary.needed[0]]
    return describe(location), [finding.kind.name for finding in findings(graph)]


@pytest.mark.parametrize(
    ("dependency", "location", "kinds"),
    [
        ("libc.so.6", "PLATFORM", []),
        ("libstdc++.so.6", "PLATFORM", []),
        ("libcuda.so.1", "SYSTEM", ["FROM_SYSTEM"]),
        ("libnvidia-ml.so.1", "SYSTEM", ["FROM_SYSTEM"]),
        ("libmpi.so.40", "SYSTEM", ["FROM_SYSTEM"]),
        ("libpython3.12.so.1.0", "INTERPRETER", ["LIBPYTHON"]),
        (CORE, f"bundle /opt/lib/{CORE}", ["NOT_BUNDLED"]),
    ],
)
def test_only_an_ordinary_library_of_this_machine_is_bundled(dependency, location, kinds):
    scene = Scene({MODULE: module(dependency)}).with_files({f"/opt/lib/{dependency}": library()})
    assert outcome(scene) == (location, kinds)


@pytest.mark.parametrize(
    ("run_path", "paths", "chosen", "kinds"),
    [
        (["$ORIGIN/far/away"], ["demo", "demo/far/away"], "demo/far/away", []),
        (["$ORIGIN/b", "$ORIGIN/a"], ["demo/a", "demo/b"], "demo/b", []),
        ([], ["other", "demo/lib"], "demo/lib", ["UNREACHED"]),
        (["$ORIGIN/wrong"], ["demo/lib"], "demo/lib", ["UNREACHED"]),
    ],
)
def test_the_run_path_decides_and_then_the_nearest_copy(run_path, paths, chosen, kinds):
    copies = {f"{folder}/{CORE}": library() for folder in paths}
    scene = Scene({MODULE: module(CORE, run_path=tuple(run_path)), **copies}).with_files(ON_MACHINE)
    assert outcome(scene) == (f"in demo {chosen}/{CORE}", kinds)


def test_a_library_is_also_found_by_its_soname():
    scene = Scene({MODULE: module(CORE), "demo/libcore.so.1.2.3": library(soname=CORE)})
    assert outcome(scene) == ("in demo demo/libcore.so.1.2.3", ["UNREACHED"])


@pytest.mark.parametrize(("required", "kinds"), [(True, []), (False, ["IN_UNREQUIRED_WHEEL"])])
def test_a_part_serves_only_a_wheel_that_requires_it(required, kinds):
    scene = Scene({MODULE: module(CORE, run_path=("$ORIGIN/lib",))})
    scene.with_part("core", {f"demo/lib/{CORE}": library()}, required)
    assert outcome(scene) == (f"in core demo/lib/{CORE}", kinds)


def test_a_required_part_is_preferred_to_a_nearer_one_that_is_not():
    scene = Scene({MODULE: module(CORE)})
    scene.with_part("near", {f"demo/{CORE}": library()}, required=False)
    scene.with_part("far", {f"far/{CORE}": library()})
    assert outcome(scene) == (f"in far far/{CORE}", ["UNREACHED"])


@pytest.mark.parametrize(("run_path", "from_platform"), [((), True), (("$ORIGIN",), False)])
def test_the_platform_stands_in_for_a_copy_that_no_run_path_reaches(run_path, from_platform):
    scene = Scene({MODULE: module("libz.so.1", run_path=run_path), "demo/libz.so.1": library()})
    graph = scene.analyze()
    assert graph.comes_from_platform(graph.nodes[0], "libz.so.1") is from_platform
    assert findings(graph) == []


@pytest.mark.parametrize(
    ("rule", "location"),
    [
        ({"requirement": "core>=2", "dir": "core/lib"}, "from core core/lib"),
        ({"requirement": "nvidia-cublas-cu12"}, "from nvidia-cublas-cu12 nvidia/cublas/lib"),
        ({"requirement": "nvidia-cublas"}, "from nvidia-cublas nvidia/cu13/lib"),
    ],
)
def test_a_from_wheel_rule_comes_before_this_machine(rule, location):
    scene = Scene({MODULE: module(CORE)}).with_files(ON_MACHINE)
    rules = [FromWheel(pattern="libcore.so*", **rule)]
    assert outcome(scene, libraries={"from_wheel": rules}) == (f"{location}/{CORE}", ["FROM_REQUIREMENT"])


def test_a_wrong_from_wheel_rule_is_a_problem_of_the_graph(tmp_path):
    scene = Scene({MODULE: module(CORE)}).with_distribution(tmp_path, "core", "core/libother.so")
    graph = scene.analyze(libraries={"from_wheel": [FromWheel(pattern=CORE, requirement="core")]})
    ((message, _),) = graph.problems.found
    assert "the installed 1.0 does not" in message
    assert graph.nodes[0].dependencies == {}


@pytest.mark.parametrize(
    ("requires", "kind", "optional"),
    [
        (["core>=1"], "FROM_REQUIREMENT", False),
        (['core; extra == "fast"'], "FROM_REQUIREMENT", True),
        ([], "UNDECLARED", False),
    ],
)
def test_a_library_of_an_installed_distribution_is_never_bundled(tmp_path, requires, kind, optional):
    scene = Scene({MODULE: module(CORE)}, requires=requires)
    scene.with_distribution(tmp_path, "core", f"core/{CORE}")
    assert outcome(scene) == (f"from core core/{CORE}", [kind])
    assert scene.analyze().nodes[0].dependencies[CORE].optional is optional


def test_what_an_earlier_link_found_comes_before_this_machine():
    scene = Scene({MODULE: module(CORE)}).with_files(ON_MACHINE)
    known = {CORE: ProvidedLibrary("core", f"core/{CORE}")}
    assert outcome(scene, known=known) == (f"from core core/{CORE}", ["FROM_REQUIREMENT"])


@pytest.mark.parametrize(
    ("dependency", "requirement", "use_tables", "location"),
    [
        (CORE, "libcore", True, "from libcore"),
        (CORE, "libcore-cu12", True, "from libcore-cu12"),
        (CORE, "libcore", False, "NOBODY"),
        (CORE, "core", True, "NOBODY"),
        ("libc10.so", "torch", True, "from torch"),
        ("libcublasLt.so.12", "torch", True, "from torch"),
        ("libcurl.so.4", "torch", True, "NOBODY"),
        ("libcups.so.2", "nvidia-cublas-cu12", True, "NOBODY"),
        ("libcudnn.so.9", "nvidia-cublas-cu12", True, "NOBODY"),
        ("libcudart.so.13", "nvidia-cuda-runtime", True, "from nvidia-cuda-runtime"),
        ("librocksdb.so.8", "torch", True, "NOBODY"),
    ],
)
def test_a_requirement_supplies_only_what_it_is_known_to_ship(dependency, requirement, use_tables, location):
    scene = Scene({MODULE: module(dependency)}, requires=[requirement])
    assert outcome(scene, use_tables=use_tables)[0] == location


@pytest.mark.parametrize("dependency", [CORE, "libstdc++.so.6"])
@pytest.mark.parametrize("search", [{"excluded": ["LIB*"]}, {"libraries": {"system": ["lib*.so.?"]}}])
def test_a_library_left_to_the_user_comes_from_neither_platform_nor_machine(dependency, search):
    scene = Scene({MODULE: module(dependency)}).with_files(ON_MACHINE)
    assert outcome(scene, **search) == ("SYSTEM", ["FROM_SYSTEM"])


@pytest.mark.parametrize(
    ("run_path", "search", "location"),
    [
        ((), {"excluded": [CORE]}, "SYSTEM"),
        (("$ORIGIN",), {"excluded": [CORE]}, f"in demo demo/{CORE}"),
        ((), {"libraries": {"system": [CORE]}}, f"in demo demo/{CORE}"),
    ],
)
def test_only_exclude_covers_a_library_that_the_set_holds(run_path, search, location):
    scene = Scene({MODULE: module(CORE, run_path=run_path), f"demo/{CORE}": library()})
    assert outcome(scene, **search)[0] == location


def test_a_program_needs_libpython_itself():
    scene = Scene({"demo/tool": library("libpython3.12.so.1.0", is_program=True)})
    assert outcome(scene) == ("SYSTEM", ["FROM_SYSTEM"])


@pytest.mark.parametrize(
    ("reach", "of_requirement", "of_machine", "of_nobody"),
    [
        (Reach.SET, "SYSTEM", "SYSTEM", "SYSTEM"),
        (Reach.REQUIREMENTS, "from dep dep/libdep.so", "NOBODY", "NOBODY"),
        (Reach.MACHINE, "from dep dep/libdep.so", "THIS_MACHINE", "NOBODY"),
        (Reach.BUNDLE, "from dep dep/libdep.so", f"bundle /opt/lib/{CORE}", "NOBODY"),
    ],
)
def test_each_reach_looks_one_step_further(tmp_path, reach, of_requirement, of_machine, of_nobody):
    user = module("libown.so", "libc.so.6", "libdep.so", CORE, "libabsent.so")
    scene = Scene({MODULE: user, "demo/libown.so": library()}, requires=["dep"])
    scene.with_distribution(tmp_path, "dep", "dep/libdep.so").with_files(ON_MACHINE)
    locations = scene.analyze(reach).nodes[0].dependencies.values()
    expected = ["in demo demo/libown.so", "PLATFORM", of_requirement, of_machine, of_nobody]
    assert [describe(location) for location in locations] == expected


def test_the_dependencies_of_bundled_libraries_are_found_too_even_in_a_cycle():
    files = {"/opt/liba.so": library("libb.so"), "/opt/libb.so": library("liba.so", "libabsent.so")}
    graph = Scene({MODULE: module("liba.so", "libb.so")}).with_files(files).analyze()
    user, first, second = graph.nodes
    assert user.dependencies == {"liba.so": first, "libb.so": second}
    assert second.dependencies["liba.so"] is first
    (missing,) = [finding for finding in findings(graph) if finding.kind.name == "MISSING"]
    assert missing.user is second
    assert missing.dependency == "libabsent.so"


@pytest.mark.parametrize(("required", "holders"), [(True, ["core"]), (False, ["core", "demo"])])
def test_what_a_required_part_bundles_serves_the_main_wheel(required, holders):
    scene = Scene({MODULE: module(CORE)}).with_files(ON_MACHINE)
    graph = scene.with_part("core", {"core/libuser.so": library(CORE)}, required).analyze()
    assert [node.wheel.id.name for node in graph.nodes if node.bundled_from] == holders


def test_a_read_only_wheel_bundles_nothing_and_has_no_findings():
    scene = Scene({}).with_part("core", {"core/libuser.so": library(CORE, executable_stack=True)})
    scene.wheel_set.read_only = scene.wheel_set.parts
    graph = scene.with_files(ON_MACHINE).analyze()
    assert [node.path for node in graph.nodes] == ["core/libuser.so"]
    assert findings(graph) == []


def test_an_opened_library_is_bundled_and_a_preloaded_one_is_not():
    scene = Scene({}).with_files({"/opt/libopened.so": library(), "/opt/libearly.so": library()})
    group = Preload(name="early", libraries=["libearly.so"])
    graph = scene.analyze(libraries={"dlopen": ["libopened.so"], "preload": [group]})
    assert describe(graph.opened["libopened.so"]) == "bundle /opt/libopened.so"
    assert describe(graph.preloaded["libearly.so"]) == "SYSTEM"


@pytest.mark.parametrize(
    ("binary", "kinds"),
    [
        (module("libabsent.so"), ["MISSING"]),
        (module("libabsent.so", archs=("aarch64",)), ["OTHER_PROCESSOR"]),
        (module("absent.dll", format="pe"), ["OTHER_SYSTEM"]),
        (module(executable_stack=True), ["EXECUTABLE_STACK"]),
        (module(run_path=("/home/me/lib",)), ["OUTSIDE_RUN_PATH"]),
        (module(run_path=("lib",)), ["OUTSIDE_RUN_PATH"]),
        (module(run_path=("$ORIGIN/../lib",)), []),
    ],
)
def test_findings_about_one_binary(binary, kinds):
    assert [finding.kind.name for finding in findings(Scene({MODULE: binary}).analyze())] == kinds


@pytest.mark.parametrize(
    ("dependency", "fields", "location", "kinds"),
    [
        ("@rpath/libown.dylib", {"run_path": ("@loader_path/lib",)}, "in demo demo/lib/libown.dylib", []),
        ("@loader_path/lib/libown.dylib", {}, "in demo demo/lib/libown.dylib", []),
        ("/build/libown.dylib", {}, "in demo demo/lib/libown.dylib", ["UNREACHED"]),
        ("/usr/lib/libSystem.B.dylib", {}, "PLATFORM", []),
        ("@rpath/libpython3.12.dylib", {}, "INTERPRETER", ["LIBPYTHON"]),
        ("@rpath/libweak.dylib", {"weak": frozenset(["@rpath/libweak.dylib"])}, "SYSTEM", ["FROM_SYSTEM"]),
        ("@rpath/libweak.dylib", {}, "NOBODY", ["MISSING"]),
    ],
)
def test_locations_on_macos(dependency, fields, location, kinds):
    user = module(dependency, format="macho", **fields)
    scene = Scene({MODULE: user, "demo/lib/libown.dylib": library(format="macho")}, MACOS)
    assert outcome(scene) == (location, kinds)


@pytest.mark.parametrize(
    ("dependency", "location", "kinds"),
    [
        ("BESIDE.DLL", "in demo demo/beside.dll", []),
        ("below.dll", "in demo demo/bin/below.dll", ["UNREACHED"]),
        ("KERNEL32.dll", "PLATFORM", []),
        ("python312.dll", "PLATFORM", []),
        ("nvcuda.dll", "SYSTEM", ["FROM_SYSTEM"]),
        ("absent.dll", "NOBODY", ["MISSING"]),
    ],
)
def test_locations_on_windows(dependency, location, kinds):
    dlls = {"demo/beside.dll": library(format="pe"), "demo/bin/below.dll": library(format="pe")}
    scene = Scene({"demo/_m.pyd": module(dependency, format="pe"), **dlls}, WINDOWS)
    assert outcome(scene) == (location, kinds)


@pytest.mark.parametrize("reach", Reach)
def test_the_analysis_changes_nothing_and_says_nothing(reach, capfd):
    scene = Scene({MODULE: module(CORE, "libpart.so", "libabsent.so")}).with_files(ON_MACHINE)
    scene.with_part("core", {"core/libpart.so": library(CORE)})
    before = snapshot(scene.wheel_set, scene.binaries)
    findings(scene.analyze(reach))
    assert snapshot(scene.wheel_set, scene.binaries) == before
    assert capfd.readouterr() == ("", "")
