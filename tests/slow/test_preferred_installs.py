"""An sdist whose default is `precompiled = "prefer"`, as pip and uv install it."""

import os
import shutil

import pytest
from support import need_module
from support.compiling import module_source
from support.extensions import LIGHT, extension
from support.projects import Project
from support.server import Server

pytestmark = pytest.mark.slow

TOOL = 'settings.precompiled = "prefer"\nprecompiled.stores = ["{}/simple"]\n'


@pytest.fixture(scope="module")
def release(tmp_path_factory):
    """The project, with its sdist, and a server that has its wheel."""
    project = Project(tmp_path_factory.mktemp("release") / "demo")
    with Server(project / "dist") as server:
        tool = TOOL.format(server.url) + 'build-requires = ["pybind11"]'
        extension(project, {"m.c": module_source("_m")}, tool=tool)
        project.wheel = project.build()
        project.sdist = project.build("--sdist", "-o", project / "../sdist")
        project.server = server
        assert not server.requests
        yield project


@pytest.mark.parametrize("store", ["has the wheel", "is empty", "is down"])
@pytest.mark.parametrize("isolated", [True, False])
@pytest.mark.parametrize("tool", ["pip", "uv"])
def test_an_sdist_takes_the_wheel_or_compiles(release, wheelhouse, site, tmp_path, tool, isolated, store):
    answers = {"is empty": (404,), "is down": (503,)}
    release.server.answers = {"/simple/demo/": answers.get(store)}
    env = {
        "PIP_CONFIG_FILE": os.devnull,
        "PIP_FIND_LINKS": None,
        "PIP_RETRIES": "0",
        "PYTHONPATH": None,
        "no_proxy": "127.0.0.1",
        "WHEELSET_CACHE_DIR": tmp_path / "cache",
    }
    links = shutil.copytree(wheelhouse, tmp_path / "links")
    arguments = ["--no-index", "--find-links", links, "--verbose"]
    if not isolated:
        site.uv("install", *arguments, "wheelset", "pybind11")
        arguments.append("--no-build-isolation")
    if store == "has the wheel":
        # Neither a compiler nor a build requirement may be needed.
        env["CC"] = "false"
        next(links.glob("pybind11*")).unlink()
    if tool == "pip":
        result = site.pip("install", "--no-cache-dir", *arguments, release.sdist, env=env)
    else:
        result = site.uv("install", *arguments, release.sdist, env=env)
    log = result.stdout + result.stderr
    assert ("taking the binaries" in log) == (store == "has the wheel")
    assert ("no precompiled wheel fits" in log) == (store != "has the wheel")
    site.execute("import demo._m")


def test_the_wheel_is_taken_only_for_its_torch(project, tmp_path):
    need_module("torch")
    with Server(project / "dist") as server:
        wheel = extension(project, LIGHT, 'uses = ["torch"]', TOOL.format(server.url)).build()
        env = {"no_proxy": "127.0.0.1"}
        assert project.call_hook("get_requires_for_build_wheel", env=env) == []
        assert f"taking the binaries of {wheel.name}" in project.log
        other = Project(tmp_path / "other")
        other.write({"torch-2.4.0.dist-info/METADATA": "Name: torch\nVersion: 2.4.0\n"})
        assert "torch" in project.call_hook(
            "get_requires_for_build_wheel", env=env | {"PYTHONPATH": other.root}
        )
        assert "and 2.4.0 is installed" in project.log
