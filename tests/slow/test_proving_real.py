"""`wheelset init --prove` on published sdists, and in cases that take several builds."""

import shutil

import pytest
from support import need, need_module
from support.compiling import module_source
from support.downloads import sdist_from_pypi

pytestmark = pytest.mark.slow

PURE = 'from setuptools import setup\nsetup(name="demo", version="1.0", packages=["demo"])\n'
SDISTS = {
    "lz4==4.4.5": "5f0b9e53c1e82e88c10d7c180069363980136b9d7a8306c4dca4f760d60c39f0",
    "markupsafe==3.0.4": "2e9ad7dd851bf45fab9f75cbff4cb493fee9979e8d8c7c9c3ee119022518edd6",
    "deflate==0.9.0": "962e0a6f1ea3a94b900a8ea0ce138fa92bfcbafda5b86367104a259ffcd3462b",
}


@pytest.mark.parametrize("requirement", SDISTS)
def test_a_published_project_is_proved(requirement, tmp_path):
    need("gcc")
    project = sdist_from_pypi(requirement, SDISTS[requirement], tmp_path)
    verdict = project.run("init", "--yes", "--prove").stdout
    assert "proved: nothing is lost" in verdict
    assert "not compared" not in verdict


def test_a_module_that_is_left_out_of_a_published_project_is_a_loss(project, tmp_path):
    need("gcc")
    unpacked = sdist_from_pypi("markupsafe==3.0.4", SDISTS["markupsafe==3.0.4"], tmp_path)
    # tar gives root's files to the archive's owner, and git works only in a folder of one's own.
    shutil.copytree(unpacked.root, project.root, dirs_exist_ok=True)
    project.commit()
    project.run("init", "--yes")
    project.append('[[tool.wheelset.when]]\nif = { platform = "linux" }\nexclude = ["_native.py"]')
    assert "lost markupsafe/_native.py" in project.run("init", "--yes", "--prove", status=1).stdout


def test_torch_is_reused_and_other_requirements_are_fetched(project):
    need("g++")
    need_module("torch")
    files = {
        "setup.py": """
            from setuptools import setup
            from torch.utils.cpp_extension import BuildExtension, CppExtension
            setup(
                name="demo", version="1.0", packages=["demo"], install_requires=["torch>=2", "six==1.16.0"],
                ext_modules=[CppExtension("demo._ops", ["ops.cpp"])], cmdclass={"build_ext": BuildExtension},
            )
        """,
        "ops.cpp": module_source("_ops", 'c10::utils::get_env("X").has_value()', "#include <c10/util/env.h>"),
        "demo/__init__.py": "import six, torch",
    }
    result = project.write(files).run("init", "--yes", "--prove")
    assert "2 modules imported\n" in result.stdout
    assert "fetching six==1.16.0" in result.stderr
    assert "fetching torch" not in result.stderr


def contents(project):
    return {path: path.read_bytes() for path in project.root.rglob("*") if path.is_file()}


def test_a_dry_run_in_a_linked_work_tree_changes_nothing(project, tmp_path):
    project.write({"setup.py": PURE, "demo/__init__.py": ""}).commit()
    project.git("worktree", "add", "-q", tmp_path / "linked")
    before = contents(project)
    result = project.run("init", tmp_path / "linked", "--yes", "--prove", "--dry-run")
    assert "proved: nothing is lost" in result.stderr
    assert "proved" not in result.stdout
    assert contents(project) == before
    assert not (tmp_path / "linked/pyproject.toml").exists()


def test_an_sdist_that_does_not_build_and_a_module_with_other_code_are_losses(project):
    project.write({"setup.py": PURE, "demo/__init__.py": "x = 1", "other.py": "x = 2"}).commit()
    project.configure(
        """
        packages = []
        sdist.exclude = ["other.py"]
        files = [{ from = "other.py", to = "demo", rename = "__init__.py" }]
        """
    )
    lost = project.run("init", "--yes", "--prove", status=1).stdout
    assert "the new build from its sdist failed" in lost
    assert "demo/__init__.py holds other code" in lost
