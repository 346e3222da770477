"""From a matrix to an index, and from there into pip's and uv's hands."""

import json
import shutil
from types import SimpleNamespace

import pytest
from support import need, need_python
from support.commands import run, written
from support.compiling import CompilerLog, module_source
from support.environments import Site
from support.index import installer_env, served
from support.plans import DYNAMIC
from support.projects import Project
from support.torches import torch_index

pytestmark = pytest.mark.slow

REPORT = "import framework as f; print(f.__version__, f.config()['USE_CUDA'], f.dot((1, 2, 0), (3, 4, 0)))"


@pytest.fixture(scope="module")
def release(tmp_path_factory):
    need("nvcc", "uv")
    need_python("3.11")
    need_python("3.12")
    folder = tmp_path_factory.mktemp("release")
    project = Project.copy("framework", folder / "framework").write({".gitignore": "build\ndist\n"})
    project.commit()
    planned = project.plan("--matrix", "--missing", folder / "site")["wheels"]
    wheels = project.build_all("--matrix", "--missing", folder / "site", env={"TORCH_CUDA_ARCH_LIST": "9.0"})
    project.run("check", *wheels)
    project.run("index", *wheels, "-o", folder / "site")
    shutil.rmtree(project / "dist")
    with served(folder / "site") as server:
        yield SimpleNamespace(
            project=project,
            planned=planned,
            wheels=wheels,
            folder=folder / "site",
            url=server.url,
            requests=server.requests,
        )


class TestFramework:
    def test_the_plan_lists_what_is_built(self, release):
        planned = [(wheel["name"], wheel["version"]) for wheel in release.planned]
        assert len(planned) == 6
        assert planned == [tuple(wheel.name.split("-")[:2]) for wheel in release.wheels]

    @pytest.mark.parametrize("installer", ["pip", "uv"])
    @pytest.mark.parametrize("python", ["3.11", "3.12"])
    @pytest.mark.parametrize(("channel", "cuda"), [("cpu", "OFF"), ("cu130", "ON")])
    def test_each_channel_installs(self, release, tmp_path, installer, python, channel, cuda):
        site = Site(tmp_path / "venv", need_python(python))
        getattr(site, installer)("install", "framework", env=installer_env(f"{release.url}/{channel}/"))
        assert site.execute(REPORT) == f"2.1.0+{channel} {cuda} 11.0"

    def test_locking_downloads_no_wheel(self, release, project):
        table = 'name = "user"\nversion = "1"\nrequires-python = ">=3.11,<3.13"\ndependencies = ["framework"]'
        project.write({"pyproject.toml": f"[project]\n{table}\n"})
        release.requests.clear()
        words = ["lock", "--no-cache", "--python", need_python("3.11")]
        run("uv", *words, cwd=project.root, env=installer_env(f"{release.url}/cu130/"))
        assert (project / "uv.lock").read_text().count(".whl") == 3
        assert any(path.endswith(".whl.metadata") for path in release.requests)
        assert not [path for path in release.requests if path.endswith(".whl")]

    @pytest.mark.parametrize("source", ["same", "prefer"])
    def test_precompiled_finds_its_wheel(self, release, tmp_path, site, source):
        run("git", "clone", "-q", release.project.root, tmp_path / "clone")
        clone = Project(tmp_path / "clone")
        clone.append(f'[tool.wheelset.precompiled]\nstores = ["{release.url}/{{project.variant}}/"]')
        log = CompilerLog(tmp_path)
        env = installer_env(f"{release.url}/absent/") | log.env
        wheel = clone.install_build({"variant": "cu130", "precompiled": source}, env=env)
        assert not log.take()
        assert site.install(wheel).execute(REPORT) == "2.1.0 ON 11.0"

    def test_a_second_run_builds_nothing(self, release):
        for store in (release.folder, release.url):
            assert not release.project.plan("--matrix", "--missing", store)["wheels"]
            assert not release.project.build_all("--matrix", "--missing", store)
        assert not (release.project / "dist").exists()
        (job,) = release.project.plan("--matrix", "--missing", f"{release.url}/cpu/")["jobs"]
        assert job["arguments"] == "--variant=cu130 --python=3.11 --python=3.12"


@pytest.fixture(scope="module")
def two_torches(tmp_path_factory):
    """A site with the channels `torch`, of two stand-ins, and `simple`, of an extension that is built for each."""
    need("gcc", "uv")
    folder = tmp_path_factory.mktemp("torches")
    torch_index(folder / "site/torch", "2.8.0+cpu", "2.9.1+cpu")
    with served(folder / "site") as server:
        url = server.url
        project = Project(folder / "project")
        source = module_source("_m", "TORCH_VERSION[2] - '0'", "#include <torch/version.h>")
        project.write({"m.c": source}).configure(
            """
            local = "torch{torch.version}"
            pins.torch = "exact"
            matrix.torch = ["2.8.0", "2.9.1"]
            extensions = [{ name = "demo._m", sources = ["m.c"], include-dirs = ["{site.torch}/torch/include"] }]
            """,
            DYNAMIC,
        )
        wheels = project.build_all("--matrix", env=installer_env(f"{url}/torch/"))
        assert len(wheels) == 2, project.log
        assert json.loads(project.run("index", *wheels, "-o", folder / "site", "--json").stdout)["files"]
        assert not written(project.run("build", "--matrix", "--missing", url))
        yield url


@pytest.mark.parametrize("installer", ["pip", "uv"])
@pytest.mark.parametrize("torch", ["2.8.0", "2.9.1"])
@pytest.mark.parametrize("torch_is_on_offer", [False, True])
def test_the_installer_picks_the_wheel_for_the_installed_torch(
    two_torches, site, installer, torch, torch_is_on_offer
):
    site.uv("install", f"torch=={torch}", env=installer_env(f"{two_torches}/torch/"))
    words = ["demo"]
    if torch_is_on_offer:
        # An installer would upgrade torch for the sake of the higher version, unless it is told not to.
        words += [f"torch=={torch}", "--extra-index-url", f"{two_torches}/torch/"]
    getattr(site, installer)("install", *words, env=installer_env(f"{two_torches}/simple/"))
    code = "import torch, demo._m; print(torch.__version__, demo._m.value())"
    assert site.execute(code) == f"{torch}+cpu {torch[2]}"
