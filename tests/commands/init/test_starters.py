"""`wheelset init` where there is nothing to translate, and how it asks, shows and saves."""

import os
import re
import sys
from site import getsitepackages

import pytest
from support import ROOT, need, need_module
from support.commands import run, source_env, wheelset
from support.projects import Project
from support.wheels import payload, requires

from wheelset.commands.init import change, starters
from wheelset.commands.init.existing import read_existing
from wheelset.config.project import load_project, parse_toml
from wheelset.host.errors import WheelsetError


def settings(project):
    return parse_toml((project / "pyproject.toml").read_text())


def test_cmake_starter_builds_and_imports(tmp_path, site):
    need("cmake", "gcc")
    wheelset("init", tmp_path / "new/My Lib", "--yes")
    project = Project(tmp_path / "new/My Lib")
    wheel = project.build()
    assert wheel.name.startswith("my_lib-0.1.0-")
    assert "my_lib/lib/libmy_lib_core.so" in payload(wheel)
    assert site.install(wheel).execute("import my_lib; print(my_lib.add(2, 3))") == "5.0"


@pytest.mark.slow
def test_torch_starter_builds_and_runs_its_operator(project, site):
    need_module("torch")
    project.run("init", "--template", "torch", "--yes")
    wheel = project.build()
    assert "-cp310-abi3-" in wheel.name
    assert requires(wheel) == ["torch>=2.10"]
    code = "import torch, project; a = torch.arange(4.).view(2, 2); print(project.add(a, a.T).tolist())"
    assert site.install(wheel).share("torch").execute(code) == "[[0.0, 3.0], [3.0, 6.0]]"


def test_cuda_starter_builds_and_imports_with_or_without_a_gpu(project, site):
    need("nvcc")
    project.run("init", "--template", "cuda", "--yes")
    code = """
        import project
        try:
            print(project.device_count() > 0, project.add([1, 2], [3, 4]))
        except RuntimeError as error:
            print(project.device_count() > 0, str(error)[:5])
    """
    wheel = project.build(env={"TORCH_CUDA_ARCH_LIST": "7.5+PTX"})
    assert site.install(wheel).execute(code) in ("True [4.0, 6.0]", "False CUDA:")


def test_uv_sync_sees_a_native_edit(project):
    need("uv", "cmake", "gcc")
    project.run("init", "--yes")
    run(sys.executable, "-m", "venv", "--without-pip", project / ".venv")
    env = source_env({"PYTHONPATH": os.pathsep.join(getsitepackages())})
    env |= {"UV_CACHE_DIR": project.root.parent / "uv", "VIRTUAL_ENV": None}

    def synced():
        run("uv", "sync", "--offline", "--no-build-isolation", cwd=project.root, env=env)
        code = "import project; print(project.add(2, 3))"
        return run(project / ".venv/bin/python", "-c", code, env={"PYTHONPATH": None}).stdout.strip()

    assert synced() == "5.0"
    project.edit("native/core.c", "a + b", "a * b")
    assert synced() == "6.0"


@pytest.mark.parametrize(
    ("folder", "name"), [("3d", "my-3d"), ("json", "my-json"), ("Café.x", "cafe-x"), ("한글", "my-project")]
)
def test_any_folder_gives_an_importable_name(tmp_path, folder, name):
    assert starters.starter(tmp_path / folder, "cmake").project["name"] == name


def test_a_fresh_repository_keeps_its_files(project):
    project.write(
        {"README.md": "mine", ".gitignore": "x", "pyproject.toml": "# top\n[tool.ruff]\nfix = true # why\n"}
    )
    project.run("init", "--yes")
    assert (project / "README.md").read_text() == "mine"
    assert (project / ".gitignore").read_text() == "x"
    assert (project / "pyproject.toml").read_text().startswith("# top\n[tool.ruff]\nfix = true # why\n")
    assert load_project(project.root).name == "project"


def test_a_bare_cmake_project_gets_only_a_configuration(copy_of):
    need("cmake", "gcc")
    project = copy_of("plain")
    (project / "pyproject.toml").unlink()
    assert "install() rules" in project.run("init", "--yes").stderr
    assert "plain/bin/tool" in payload(project.build())
    assert not (project / ".gitignore").exists()


def test_a_bare_cmake_project_keeps_its_version_and_gets_its_build_requirements(project):
    lists = """
        cmake_minimum_required(VERSION 3.21)
        PROJECT(geo VERSION 0.3.1 LANGUAGES CXX)
        find_package(nanobind QUIET)
        add_subdirectory(python)
    """
    project.write(
        {"CMakeLists.txt": lists, "python/CMakeLists.txt": "find_package(pybind11 CONFIG REQUIRED)"}
    )
    project.run("init", input="y\n")
    assert settings(project)["project"]["version"] == "0.3.1"
    assert settings(project)["build-system"]["requires"] == ["wheelset", "pybind11"]


def test_dry_run_prints_a_patch_and_writes_nothing(tmp_path):
    patch = wheelset("init", tmp_path / "new", "--dry-run").stdout
    assert not (tmp_path / "new").exists()
    project = Project(tmp_path / "new")
    run("git", "apply", input=patch, cwd=project.root)
    assert settings(project)["project"]["name"] == "new"
    assert (project / "native/core.c").exists()


@pytest.mark.parametrize(("answer", "status"), [("y\n", 0), ("n\n", 1), ("\n", 1), ("", 2)])
def test_it_asks_first(project, answer, status):
    result = project.run("init", input=answer, status=status)
    assert "+[build-system]" in result.stdout
    assert "[y/N]" in result.stderr
    assert bool(os.listdir(project.root)) == (status == 0)
    assert ("--yes" in result.stderr) == (status == 2)


@pytest.mark.parametrize(
    ("files", "arguments", "status", "words"),
    [
        ({"native/core.c": "mine"}, [], 1, "would overwrite these files:\n  native/core.c"),
        ({"native": "a file"}, [], 1, "native"),
        ({"setup.py": ""}, ["--template", "cuda"], 2, "leave out --template"),
        ({"pyproject.toml": "[tool.wheelset]"}, [], 1, "already configured"),
        ({"pyproject.toml": "[project"}, [], 1, "not valid TOML"),
        ({"pyproject.toml": "project = 1"}, [], 1, "project must be a table"),
        ({"pyproject.toml": "tool = { ruff = {} }"}, [], 1, "nothing was written"),
        ({"pyproject.toml": "[build-system]\nrequires = [1]"}, [], 1, "a list of strings"),
        ({"pyproject.toml": "[build-system]\nbuild-backend = 'mesonpy'"}, [], 1, "built with Meson"),
        ({"file": ""}, ["file"], 2, "not a folder"),
        ({}, ["--timeout", "nan"], 2, "above 0"),
    ],
)
def test_refusals_leave_the_folder_as_it_was(project, files, arguments, status, words):
    project.write(files)
    before = {path: path.is_file() and path.read_bytes() for path in project.root.rglob("*")}
    assert words in project.run("init", "--yes", *arguments, status=status).stderr
    assert {path: path.is_file() and path.read_bytes() for path in project.root.rglob("*")} == before


def test_an_edit_made_while_it_asks_is_not_overwritten(project):
    planned = change.prepare(read_existing(project.root), starters.starter(project.root, "cmake"))
    project.write({"pyproject.toml": "# mine"})
    with pytest.raises(WheelsetError, match="edited meanwhile"):
        change.save(planned)
    assert os.listdir(project.root) == ["pyproject.toml"]


def test_the_guide_holds_only_valid_configuration(project):
    blocks = re.findall(r"```toml\n(.*?)```", (ROOT / "docs/migrating.md").read_text(), re.DOTALL)
    ours = [block for block in blocks if not block.startswith("# before")]
    assert ours
    for block in ours:
        project.write(
            {"pyproject.toml": block if "[project]" in block else f'[project]\nname = "x"\n{block}'}
        )
        assert load_project(project.root).config.given()
