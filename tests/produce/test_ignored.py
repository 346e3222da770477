"""What git ignores is not published. Git itself is the judge, also of the builds that cannot run it."""

import os
import random
import shutil
import tarfile

import pytest
from support.commands import run
from support.projects import Project
from support.wheels import payload

from wheelset.produce.ignored import Ignored
from wheelset.produce.sources import Collector

WITHOUT_GIT = {"PATH": "/nowhere"}
with_and_without_git = pytest.mark.parametrize("env", [{}, WITHOUT_GIT], ids=["git", "no git"])


def published(project, env=None):
    """The files of the package in the wheel, which must be those in the sdist."""
    in_wheel = [name for name in payload(project.build(env=env)) if "/.git" not in name]
    with tarfile.open(project.build("--sdist", env=env)) as archive:
        in_sdist = [name.partition("/")[2] for name in archive.getnames()]
    assert sorted(name for name in in_sdist if name.startswith("demo/") and "/.git" not in name) == in_wheel
    return [name.removeprefix("demo/") for name in in_wheel if name != "demo/__init__.py"]


@with_and_without_git
def test_each_submodule_and_nested_clone_has_its_own_rules(project, tmp_path, env):
    inner = Project(tmp_path / "inner").write({"i.py": "", ".gitignore": "*.inner\n"})
    inner.commit()
    outer = Project(tmp_path / "outer").write({"o.py": "", ".gitignore": "*.outer\n"})
    outer.commit()
    outer.git("submodule", "add", "-q", inner.root, "inner")
    outer.commit()
    project.configure().write({".gitignore": "*.top\n"}).commit()
    project.git("submodule", "add", "-q", outer.root, "demo/outer")
    project.git("submodule", "update", "-q", "--init", "--recursive")
    project.commit()
    project.git("clone", "-q", inner.root, "demo/clone")
    strays = ["outer/a.outer", "outer/inner/a.inner", "outer/a.top", "clone/a.inner", "outer/local", "a.top"]
    project.write({f"demo/{name}": "" for name in strays} | {".git/modules/demo/outer/info/exclude": "local"})
    assert published(project, env) == ["clone/i.py", "outer/a.top", "outer/inner/i.py", "outer/o.py"]


@with_and_without_git
def test_a_monorepos_rules_hold_before_the_first_commit(tmp_path, env):
    repository = Project(tmp_path / "mono").write(
        {".gitignore": "/libs/*/demo/above\n", "excludes": "global"}
    )
    repository.git("init", "-q")
    repository.git("config", "core.excludesFile", repository / "excludes")
    repository.write({".git/info/exclude": "local\nforced\n"})
    project = Project(repository / "libs/one").configure()
    project.write({f"demo/{name}": "" for name in ("above", "global", "local", "forced", "kept")})
    project.git("add", "-f", "demo/forced")
    assert published(project, env) == ["forced", "kept"]


@with_and_without_git
def test_a_linked_worktree_shares_the_excludes(project, tmp_path, env):
    project.configure().commit()
    project.write({".git/info/exclude": "local\n"}).git("worktree", "add", "-q", tmp_path / "linked")
    assert published(Project(tmp_path / "linked").write({"demo/local": "", "demo/kept": ""}), env) == ["kept"]


@with_and_without_git
@pytest.mark.parametrize("rules", ["build/\n*.dat\n", "*\n", "*\n!*/\n"])
def test_a_project_that_another_work_tree_ignores_is_whole(tmp_path, env, rules):
    Project(tmp_path).write({".gitignore": rules}).git("init", "-q")
    project = Project(tmp_path / "build/unpacked").configure()
    project.write({"demo/a.dat": "", "demo/own": "", ".gitignore": "own\n"})
    assert published(project, env) == ["a.dat"]


def test_links_do_not_bring_ignored_files_in(project):
    project.configure().write({".gitignore": "/private/\n*.log\n", "private/a.txt": "", "assets/a.txt": ""})
    links = {"folder": "../private", "file": "../private/a.txt", "assets": "../assets"}
    for name, target in links.items():
        (project / "demo" / name).symlink_to(target)
    project.commit()
    assert published(project.write({"assets/b.log": ""})) == ["assets/a.txt"]
    assert "demo/folder/a.txt" in project.log


def test_a_link_brings_in_what_the_build_made(project):
    project.configure('commands = [{ run = ["sh", "-c", "mkdir -p out; test -f out/a || date > out/a"] }]')
    (project.write({".gitignore": "out/\n"}) / "demo/a").symlink_to("../out/a")
    project.commit()
    for _ in range(2):
        assert "demo/a" in payload(project.build())


def test_a_package_that_is_a_link_or_lies_above_the_project_is_filtered(tmp_path):
    repository = Project(tmp_path / "mono").write({".gitignore": "*.log\n", "shared/a.py": ""})
    project = Project(repository / "python").configure('packages = ["../shared", "linked"]')
    (project / "linked").symlink_to("demo")
    repository.commit()
    repository.write({"shared/a.log": "", "python/demo/a.log": ""})
    assert payload(project.build()) == ["linked/__init__.py", "shared/a.py"]


def test_an_ignored_package_loses_only_the_secrets_that_a_rule_singles_out(project):
    project.configure().write({".gitignore": "/demo/\n.env\n*_pb2.py\n"}).commit()
    project.write({"demo/.env": "", "demo/a_pb2.py": "", "demo/roots.pem": ""})
    assert payload(project.build()) == ["demo/__init__.py", "demo/a_pb2.py", "demo/roots.pem"]


@pytest.mark.parametrize("seed", range(25))
def test_random_rules_are_read_as_git_reads_them(project, seed):
    chance = random.Random(seed)
    folders = ["", "a/", "b/", "a/b/", "a/c/", "b/a/", "a/b/c/"]
    files = [folder + name for folder in folders for name in ("x.py", "y.log", "é z")]
    rules = [
        "a",
        "b/",
        "/a",
        "a/b",
        "*.log",
        "x.*",
        "a/*",
        "a/**",
        "**/c",
        "*",
        "*/",
        "b/**/x.py",
        "a/*/",
        "é*",
        "[xy].py",
        "/*.py",
        "c/",
        "\\",
        "#ÿ",
    ]
    project.write(dict.fromkeys(files, "")).git("init", "-q")
    project.git("add", *chance.sample(files, 2))
    project.git("update-index", "--index-version", chance.choice("24"))
    project.git("add", "--intent-to-add", chance.choice(files))
    for path in (".git/info/exclude", ".gitignore", "a/.gitignore"):
        lines = [chance.choice(["", "", "!"]) + rule for rule in chance.sample(rules, 3)]
        project.write({path: "\n".join(lines)})
    answer = run(
        "git", "check-ignore", "-z", "--stdin", input="\0".join(files), cwd=project.root, status=None
    )
    for env in (os.environ, {**os.environ, **WITHOUT_GIT}):
        ignored = Ignored(project.root, None, env)
        assert [file for file in files if ignored(str(project / file))] == answer.stdout.split("\0")[:-1]


def test_a_copy_of_a_submodule_without_its_repository_follows_the_rules_around_it(project):
    project.configure().write(
        {".gitignore": "*.log\n", "demo/v/.git": "gitdir: ../gone\n", "demo/v/a.log": ""}
    )
    project.commit()
    assert published(project) == []
    shutil.rmtree(project / ".git")
    assert published(project) == []


def test_a_file_that_appears_after_git_was_first_asked_is_ignored_too(project):
    project.configure().write({".gitignore": ".env\n"}).commit()
    ignored = Ignored(project.root, None)
    assert not ignored(str(project / "demo/__init__.py"))
    project.write({"demo/.env": ""})
    entries = Collector([]).collect(project / "demo", "demo", "the test", None, ignored)
    assert [entry.path for entry in entries] == ["demo/__init__.py"]
