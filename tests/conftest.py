import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings
from support import ROOT
from support.environments import Site
from support.projects import Project

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def _clean_environment(tmp_path_factory):
    """Nothing in the developer's shell may steer a build, and no build may write to the developer's cache."""
    from wheelset.config.settings import HONOURED

    with pytest.MonkeyPatch.context() as patch:
        for name in list(os.environ):
            steers = name.startswith(("WHEELSET_", "USE_", "BUILD_", "CMAKE_")) or name in (
                *HONOURED,
                "DEBUG",
                "LD_LIBRARY_PATH",
            )
            if steers and not name.startswith(("CUDA_HOME", "CUDA_PATH", "ROCM_")):
                patch.delenv(name)
        patch.setenv("WHEELSET_CACHE_DIR", str(tmp_path_factory.mktemp("cache")))
        patch.setenv("WHEELSET_LAUNCHER", "none")
        patch.setenv("PATH", os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]]))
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
    command = [sys.executable, "-m", "pip", "wheel", "-q", "-w", folder, source, "patchelf", "pybind11"]
    subprocess.run(command, check=True, capture_output=True)
    return folder
