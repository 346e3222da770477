"""Released versions of wheelset, installed from the checkout's git history."""

import shutil
import sys

from support import ROOT, missing, need
from support.commands import run, written
from support.environments import Site
from support.projects import Project

# The commit of each release. Everything in tests/slow/released runs once for each.
RELEASES = [
    "03f2673",
]


class Release:
    """A release's source tree, its wheel with those of its dependencies, and an environment that has it."""

    def __init__(self, commit, folder):
        need("git")
        if run("git", "cat-file", "-e", f"{commit}^{{commit}}", cwd=ROOT, status=None).returncode:
            missing(f"the git history lacks the released commit {commit}; run `git fetch --unshallow`")
        self.tree = folder / "tree"
        self.tree.mkdir()
        run("git", "archive", "--output", folder / "tree.tar", commit, cwd=ROOT)
        run("tar", "xf", folder / "tree.tar", "-C", self.tree)

        self.wheelhouse = folder / "wheelhouse"
        run(sys.executable, "-m", "pip", "wheel", "-q", "-w", self.wheelhouse, self.tree)
        self.installed = Installation(folder / "venv", self.wheelhouse)

    def copy_example(self, name, root):
        shutil.copytree(self.tree / "examples" / name, root, symlinks=True)
        return Project(root)


class Installation:
    """A virtual environment with wheelset in it, which can be upgraded in place."""

    def __init__(self, root, wheelhouse):
        self.site = Site(root)
        self.install_from(wheelhouse)

    def install_from(self, wheelhouse):
        (wheel,) = wheelhouse.glob("wheelset-*.whl")
        # The checkout may have the version of the last release, and must replace it all the same.
        self.site.uv(
            "install", "--no-index", "--find-links", wheelhouse, "--reinstall-package=wheelset", wheel
        )

    def run(self, *arguments, env=None, **more):
        env = {"PYTHONPATH": None, **(env or {})}
        result = run(self.site.bin / "wheelset", *arguments, env=env, **more)
        assert "Traceback" not in result.stderr, result.stderr
        return result

    def build(self, project, *arguments, **more):
        """Everything that `wheelset build` writes. Its messages are kept in `project.log`."""
        result = self.run("build", *arguments, cwd=project.root, **more)
        project.log = result.stderr
        return written(result, project.root)


def assert_sample_works(site, answer="42"):
    """Use each binary of tests/projects/sample, each in a process of its own."""
    assert site.execute("import sample._extra; print(sample.value())") == answer
    assert site.execute("import _native; print(_native.value())") == answer
    assert run(site.bin / "sample-tool", env={"PYTHONPATH": None}).stdout == f"{answer}\n"


def take_events(sample):
    """The configure steps and commands that a copy of tests/projects/sample has run since the last call."""
    path = sample.root.parent / "events"
    if not path.exists():
        return []
    events = path.read_text().split()
    path.unlink()
    return sorted(events)
