"""The workflow that `wheelset ci github` prints: actionlint reads it, and its shell steps run here."""

import json
import os
import re
import shutil
import sys

import pytest
from support import need, need_module, need_python
from support.commands import run
from support.compiling import module_source
from support.environments import Site
from support.index import served
from support.platforms import conda
from support.projects import Project

pytestmark = pytest.mark.slow

# Keeps each release as a folder, which a static server then offers at GitHub's path.
GH = """#!/bin/sh -e
folder="$RELEASES/$3"
case "$1 $2" in
"release view") test -d "$folder" ;;
"release create") mkdir -p "$folder" ;;
"release upload") shift 4; cp "$@" "$folder/" ;;
*) exit 2 ;;
esac
"""


@pytest.mark.parametrize("matrix", ['matrix.python = ["3.12"]', 'matrix.target = ["win32"]'])
@pytest.mark.parametrize("shards", [1, 4])
def test_actionlint_passes_it(project, matrix, shards):
    tools = conda("linux-64", "shellcheck", package="actionlint", name="actionlint") / "bin"
    project.configure(matrix).write({"release.yml": project.run("ci", "github", f"--shards={shards}").stdout})
    run(tools / "actionlint", "-shellcheck", tools / "shellcheck", project / "release.yml")


class Runner:
    """Runs the shell steps of jobs, each in a new clone, and does what the actions between them would."""

    def __init__(self, workflow, folder, url):
        self.workflow = workflow
        self.folder = folder
        self.jobs_run = 0
        self.log = ""
        site = Site(folder / "python").share("pip")
        Project(site.bin).write({"gh": GH})
        (site.bin / "gh").chmod(0o755)
        self.env = workflow["env"] | {
            "PATH": f"{site.bin}{os.pathsep}{os.environ['PATH']}",
            "PYTHONPATH": None,
            "RUNNER_OS": "Linux",
            "GITHUB_SERVER_URL": url,
            "GITHUB_REPOSITORY": "owner/repo",
            "RELEASES": folder / "web/owner/repo/releases/download",
        }

    def release(self, tag):
        """Returns the names of the build jobs that it took."""
        shutil.rmtree(self.folder / "artifacts", ignore_errors=True)
        jobs = json.loads(self._run("plan", tag).removeprefix("jobs="))
        for job in jobs:
            expressions = {"${{ matrix.job.arguments }}": job["arguments"], "${{ matrix.job.id }}": job["id"]}
            if compile_job := self.workflow["jobs"].get("compile"):
                for shard in compile_job["strategy"]["matrix"]["shard"]:
                    self._run("compile", tag, expressions | {"${{ matrix.shard }}": shard})
            self._run("build", tag, expressions)
        if jobs:
            self._run("index", tag, {"${{ github.token }}": "token"})
        return [job["name"] for job in jobs]

    def _run(self, name, tag, expressions=None):
        self.jobs_run += 1
        checkout = self.folder / f"checkout {self.jobs_run}"
        temporary = self.folder / f"temp {self.jobs_run}"
        output = Project(temporary).write({"output": ""}) / "output"
        env = self.env | {"RUNNER_TEMP": temporary, "GITHUB_OUTPUT": output, "GITHUB_REF_NAME": tag}
        expressions = {
            "${{ runner.temp }}": str(temporary),
            "${{ strategy.job-index }}": str(self.jobs_run),
            **(expressions or {}),
        }

        def filled(text):
            return re.sub(r"\$\{\{.*?\}\}", lambda match: expressions[match[0]], text)

        for step in self.workflow["jobs"][name]["steps"]:
            action = step.get("uses", "").partition("@")[0]
            if action == "actions/checkout":
                run("git", "clone", "-q", "--branch", tag, self.folder / "origin.git", checkout)
            elif action == "actions/upload-artifact":
                source = filled(step["with"]["path"]).removesuffix("/*.whl")
                shutil.copytree(source, self.folder / "artifacts" / filled(step["with"]["name"]))
            elif action == "actions/download-artifact":
                for artifact in (self.folder / "artifacts").glob(filled(step["with"]["pattern"])):
                    shutil.copytree(artifact, filled(step["with"]["path"]), dirs_exist_ok=True)
            elif "run" in step:
                own = {key: filled(value) for key, value in step.get("env", {}).items()}
                self.log += run(
                    "bash", "-eo", "pipefail", "-c", step["run"], cwd=checkout, env=env | own
                ).stderr
        return output.read_text()


@pytest.mark.parametrize("shards", [1, 2])
def test_its_steps_release_what_is_missing(tmp_path, wheelhouse, shards):
    need("gcc", "jq", "uv", "ccache")
    need_module("yaml")
    import yaml

    other_python = need_python("3.12")
    (wheelset,) = wheelhouse.glob("wheelset-*.whl")
    repository = Project(tmp_path / "repository")
    project = Project(repository / "python package").write({"m.c": module_source("_m")})
    project.configure(
        """
        extensions = [{ name = "demo._m", sources = ["m.c"] }]
        variants = { cpu.local = "cpu", fast.local = "fast" }
        matrix = { python = ["3.11"], variant = ["cpu", "fast"] }
        """
    )
    project.edit("pyproject.toml", '["wheelset"]', f'["wheelset @ {wheelset.as_uri()}"]')
    origin = tmp_path / "origin.git"
    run("git", "init", "-q", "--bare", origin)

    def push(tag):
        repository.commit()
        repository.git("tag", tag)
        repository.git("push", "-q", origin, tag)

    push("v1.0")
    workflow = yaml.safe_load(project.run("ci", "github", f"--shards={shards}").stdout)
    (tmp_path / "web").mkdir()
    with served(tmp_path / "web") as server:
        url = server.url
        runner = Runner(workflow, tmp_path, url)
        assert runner.release("v1.0") == ["variant cpu, python 3.11", "variant fast, python 3.11"]
        assert runner.log.count("took 1 objects") == (2 if shards > 1 else 0)
        assert runner.release("v1.0") == []

        project.edit(
            "pyproject.toml", '"fast"] }', '"fast"], include = [{ variant = "cpu", python = "3.12" }] }'
        )
        push("v1.0-more")
        assert runner.release("v1.0-more") == ["variant cpu, python 3.12"]

        run("git", "clone", "-q", "--branch", "gh-pages", origin, tmp_path / "web/pages")
        assert not list((tmp_path / "web/pages").rglob("*.whl"))
        for index, (python, installer) in enumerate([(sys.executable, "pip"), (other_python, "uv")]):
            site = Site(tmp_path / f"user{index}", python)
            getattr(site, installer)("install", "demo", "--index-url", f"{url}/pages/whl/cpu/")
            assert site.execute("import demo._m; print(demo._m.value())") == "42"
