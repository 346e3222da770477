import os
import shutil
import sys
from pathlib import Path

import pytest
from hypothesis import settings
from support import ROOT
from support.commands import run
from support.environments import Site
from support.projects import Project

from wheelset.config.settings import HONOURED

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")


def _steers_builds(variable):
    # These only say where a toolkit is installed.
    if variable.startswith(("CUDA_HOME", "CUDA_PATH", "ROCM_")):
        return False
    if variable.startswith(("WHEELSET_", "USE_", "BUILD_", "CMAKE_")):
        return True
    return variable in (*HONOURED, "DEBUG", "LD_LIBRARY_PATH")


@pytest.fixture(scope="session", autouse=True)
def _clean_environment(tmp_path_factory):
    """Nothing in the developer's shell may steer a build, and no build may write to the developer's cache."""
    with pytest.MonkeyPatch.context() as patch:
        for variable in list(os.environ):
            if _steers_builds(variable):
                patch.delenv(variable)
        patch.setenv("WHEELSET_CACHE_DIR", str(tmp_path_factory.mktemp("cache")))
        patch.setenv("WHEELSET_LAUNCHER", "none")
        patch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
        patch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
        yield


@pytest.fixture
def project(tmp_path):
    """An empty project folder to write files into."""
    return Project(tmp_path / "project")


@pytest.fixture
def copy_of(tmp_path):
    """Copies one of tests/projects or examples, so that a test can edit and build it."""
    return lambda name, folder=None: Project.copy(name, tmp_path / (folder or name))


@pytest.fixture
def site(tmp_path):
    """A fresh virtual environment."""
    return Site(tmp_path / "venv")


@pytest.fixture(scope="session")
def wheelhouse(tmp_path_factory):
    """wheelset and its dependencies as wheels, for isolated builds that use no index."""
    folder = tmp_path_factory.mktemp("wheelhouse")
    source = tmp_path_factory.mktemp("wheelset")
    shutil.copytree(ROOT / "src", source / "src", ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, source)
    run(sys.executable, "-m", "pip", "wheel", "-q", "-w", folder, source, "patchelf", "pybind11")
    return folder
