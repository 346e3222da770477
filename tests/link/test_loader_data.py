"""The data in a generated loader or launcher reads back as it was written, by this release or by the first."""

import pytest

from wheelset import runtime
from wheelset.link.loader_data import (
    LauncherPlan,
    Library,
    LoaderPlan,
    PartCheck,
    PreloadGroup,
    TorchCheck,
    parse_plan,
)

IN_PART = Library("liba.so", ("a/liba.so",), "core==1.0", part="core", required=True, modules=("demo._m",))
FOR_PROGRAM = Library("libb.so", ("b/libb.so",), "b>=2", export=True)
PRELOADED = Library("libmpi.so", system=True, preload=True)
LOADER = LoaderPlan(
    name="demo",
    version="1.0",
    depth=2,
    owns="demo/__init__.py",
    conflicting_dists=["demo_cpu"],
    torch=TorchCheck("2.9.0", "==2.9.*", True),
    parts={"core": PartCheck("core==1.0", "liba.so", "0123", required=True)},
    groups=[PreloadGroup("mpi", is_global=True, optional=False, libraries=[PRELOADED])],
    libraries=[IN_PART, FOR_PROGRAM],
)
FIRST_RELEASE_LOADER = {
    "name": "demo",
    "version": "1.0",
    "depth": 2,
    "rivals": ["demo_cpu"],
    "owns": "demo/__init__.py",
    "torch": {"version": "2.9.0", "wanted": "==2.9.*", "abi": True},
    "parts": {"core": {"install": "core==1.0", "files": "liba.so", "build": "0123", "required": True}},
    "groups": [
        {
            "name": "mpi",
            "global": True,
            "optional": False,
            "libraries": [{"name": "libmpi.so", "paths": [], "system": True, "preload": True}],
        }
    ],
    "libraries": [
        {
            "name": "liba.so",
            "paths": ["a/liba.so"],
            "install": "core==1.0",
            "part": "core",
            "required": True,
            "modules": ["demo._m"],
        },
        {
            "name": "libb.so",
            "paths": ["b/libb.so"],
            "install": "b>=2",
            "system": False,
            "required": False,
            "modules": [],
            "export": True,
        },
    ],
}


@pytest.mark.parametrize(
    ("module", "plan"),
    [
        ("loader", LOADER),
        ("loader", LoaderPlan("démo", "1.0", 1, "démo.py", [], None, {}, [], [])),
        ("loader", LoaderPlan("demo", "1.0", 1, "demo.py", [], TorchCheck(), {}, [], [])),
        ("launcher", LauncherPlan("demo", "demo.libs/bin/tool", [IN_PART, FOR_PROGRAM])),
    ],
)
def test_a_plan_reads_back_as_it_was_written(module, plan):
    assert parse_plan(runtime.render(module, plan.to_data())) == plan


def test_a_loader_of_the_first_release_is_read_whole():
    assert parse_plan(runtime.render("loader", FIRST_RELEASE_LOADER)) == LOADER


def test_a_launcher_of_the_first_release_is_read_whole():
    library = {"name": "liba.so", "paths": ["a/liba.so"], "install": "demo==1.0"}
    text = runtime.render("launcher", {"name": "demo", "program": "bin/tool", "libraries": [library]})
    assert parse_plan(text) == LauncherPlan(
        "demo", "bin/tool", [Library("liba.so", ("a/liba.so",), "demo==1.0")]
    )


@pytest.mark.parametrize(
    "damage", [{"name": 1}, {"parts": []}, {"torch": {"other": 1}}, {"libraries": [{"name": "a"}]}]
)
def test_damaged_data_is_no_plan(damage):
    assert parse_plan(runtime.render("loader", FIRST_RELEASE_LOADER | damage)) is None
