"""Which DLLs of a wheel Windows will find, going by the package's code. The slow suite holds this against wine."""

import pytest
from support.dll_search import LAYOUTS
from support.graphs import WINDOWS, Scene, describe, library, module

from wheelset.link.search import Reach
from wheelset.wheel.content import Generated
from wheelset.wheel.manifest import Entry

MODULE = "demo/_m.pyd"
CORE = "demo/lib/core.dll"
ADD = "import os\nos.add_dll_directory(os.path.join(os.path.dirname(__file__), 'lib'))"


def dll(*needed, **fields):
    return library(*needed, format="pe", **fields)


def graph_of(sources, binaries=None, requires=(), abi="cp311"):
    binaries = binaries or {MODULE: module("CORE.dll", format="pe"), CORE: dll()}
    scene = Scene(binaries, WINDOWS, requires)
    scene.wheel_set.main.retag(abi=abi)
    for path, text in {"demo/__init__.py": "", **sources}.items():
        scene.wheel_set.main.manifest.add(Entry(path, Generated(text), "a test"))
    return scene.analyze(Reach.REQUIREMENTS, use_tables=True)


def verdict(graph, path=MODULE):
    (user,) = [node for node in graph.nodes if node.path == path]
    (name,) = user.binary.needed
    if graph.is_unreached(user, name):
        return "unreached"
    return "unproven" if graph.is_unproven(user, name) else "found"


@pytest.mark.parametrize("layout", LAYOUTS)
def test_the_packages_code_decides(layout):
    sources, expected = LAYOUTS[layout]
    assert verdict(graph_of(sources)) == expected


@pytest.mark.parametrize(
    "code",
    [
        "os.add_dll_directory(",
        "a = b = __file__\n" + "a = a + b + a\nb = os.path.join(a, b)\n" * 40 + "os.add_dll_directory(a)",
        "def f(x): return f(x)\nos.add_dll_directory(f(1))",
    ],
)
def test_code_that_cannot_be_followed_raises_no_alarm(code):
    assert verdict(graph_of({"demo/__init__.py": code})) == "unproven"


def test_path_serves_old_pythons_and_programs():
    sources, _ = LAYOUTS["PATH"]
    assert verdict(graph_of(sources, abi="cp37m")) == "found"
    program = {"demo/tool.exe": dll("core.dll", is_program=True), CORE: dll()}
    assert verdict(graph_of(sources, program), "demo/tool.exe") == "found"
    assert verdict(graph_of({"demo/__init__.py": ADD}, program), "demo/tool.exe") == "unproven"
    assert verdict(graph_of({}, program), "demo/tool.exe") == "unreached"


def test_a_dependency_is_not_looked_for_beside_a_dll_of_another_folder():
    binaries = {MODULE: module("core.dll", format="pe"), CORE: dll("deep.dll"), "demo/more/deep.dll": dll()}
    assert verdict(graph_of({"demo/__init__.py": ADD}, binaries), CORE) == "unreached"


def test_a_module_that_the_package_imports_may_have_loaded_the_dll():
    binaries = {
        MODULE: module("core.dll", format="pe"),
        "demo/lib/_first.pyd": dll("core.dll", modules=("_first",)),
        CORE: dll(),
    }
    assert verdict(graph_of({"demo/__init__.py": "from .lib import _first"}, binaries)) == "unproven"
    assert verdict(graph_of({}, binaries)) == "unreached"


@pytest.mark.parametrize(
    ("flags", "expected"), [(0x800, "unreached"), (0x100, "unreached"), (0x1000, "found")]
)
def test_dependent_load_flags_limit_the_search(flags, expected):
    binaries = {MODULE: module("core.dll", format="pe", search_flags=flags), CORE: dll()}
    assert verdict(graph_of({"demo/__init__.py": ADD}, binaries)) == expected


def test_a_delay_loaded_dll_is_certain_only_if_it_is_preloaded():
    binaries = {MODULE: module("core.dll", format="pe", weak=frozenset(["core.dll"])), CORE: dll()}
    assert verdict(graph_of({"demo/__init__.py": ADD}, binaries)) == "unproven"
    assert verdict(graph_of(LAYOUTS["a preload"][0], binaries)) == "found"


def test_a_folder_of_the_prefix_can_be_added():
    code = "import os, sys\nos.add_dll_directory(os.path.join(sys.prefix, 'Library', 'bin'))"
    binaries = {MODULE: module("core.dll", format="pe"), "{data}/Library/bin/core.dll": dll()}
    assert verdict(graph_of({"demo/__init__.py": code}, binaries)) == "found"


@pytest.mark.parametrize(("folder", "expected"), [("Qt6/bin", "from demo-qt6"), ("lib", "NOBODY")])
def test_a_requirement_may_supply_the_dlls_of_a_folder_that_is_named_after_it(folder, expected):
    sources = {"demo/__init__.py": ADD.replace("lib", folder)}
    graph = graph_of(sources, {MODULE: module("core.dll", format="pe")}, ["demo-sip", "demo-qt6"])
    assert describe(graph.nodes[0].dependencies["core.dll"]) == expected
