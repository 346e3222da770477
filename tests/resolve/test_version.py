"""Versions from files and git."""

import pytest
from support.commands import run
from support.plans import failure, plan
from support.projects import Project


@pytest.mark.parametrize(
    ("name", "text", "regex"),
    [
        ("v.txt", " v1.2.3\n\n", ""),
        ("v.py", "import missing\n__version__: str = '1.2.3'\n", ""),
        ("v.h", '#define V "1.2.3"\n', "regex = '^#define V \"(?P<value>.*)\"$'"),
    ],
)
def test_versions_from_files(project, name, text, regex):
    project.write({name: text}).configure(
        f'[tool.wheelset.version]\nfile = "{name}"\n{regex}', 'dynamic = ["version"]'
    )
    assert plan(project).version == "1.2.3"


def test_a_version_in_three_macros(project):
    tool = "version.file = 'v.h'\nversion.regex = '(?s)MAJOR (?P<major>.).*MINOR (?P<minor>.).*PATCH (?P<patch>.)'"
    project.write({"v.h": "#define MAJOR 1\n#define MINOR 2\n#define PATCH 3\n"}).configure(
        tool, 'dynamic = ["version"]'
    )
    assert plan(project).version == "1.2.3"


def test_a_computed_version_is_refused_not_guessed(project):
    project.write({"v.py": "__version__ = '1'\n__version__ = compute()\n"}).configure(
        'version.file = "v.py"', 'dynamic = ["version"]'
    )
    assert "never run" in failure(project)


def test_versions_from_git(project, tmp_path):
    project.configure("version.git = true", 'dynamic = ["version"]')
    assert "not a git checkout" in failure(project)
    project.commit()
    assert "git tag v0.1.0" in failure(project)
    project.git("tag", "v1.4.0")
    assert plan(project).version == "1.4.0"
    project.commit()
    project.commit()
    assert plan(project).version == "1.4.1.dev2"
    run("git", "clone", "-q", "--depth=1", project.root.as_uri(), tmp_path / "shallow")
    assert "git fetch --unshallow" in failure(Project(tmp_path / "shallow"))


@pytest.mark.parametrize(
    ("tag", "at_the_tag", "two_commits_later"),
    [
        ("v1.2.3", "1.2.3", "1.2.4.dev2"),
        ("1.9", "1.9", "1.10.dev2"),
        ("v2.0.0rc1", "2.0.0rc1", "2.0.0rc2.dev2"),
        ("v2.0.0-rc.1", "2.0.0rc1", "2.0.0rc2.dev2"),
        ("v1.0rc1.post1", "1.0rc1.post1", "1.0rc1.post2.dev2"),
        ("v1.0.dev0", "1.0.dev0", "1.0.dev2"),
        ("v1.0.post1.dev3+a", "1.0.post1.dev3+a", "1.0.post1.dev5+a"),
        ("v1.0+cpu", "1.0+cpu", "1.1.dev2"),
        ("v1!2.0", "1!2.0", "1!2.1.dev2"),
        ("v2024.01.05", "2024.1.5", "2024.1.6.dev2"),
        ("pkg-1.2", "1.2", "1.3.dev2"),
        ("my.pkg/v1.2", "1.2", "1.3.dev2"),
    ],
)
def test_commits_after_a_tag_lead_up_to_the_next_release(project, tag, at_the_tag, two_commits_later):
    project.configure("version.git = true", 'dynamic = ["version"]').commit()
    project.git("tag", tag)
    assert plan(project).version == at_the_tag
    project.commit()
    project.commit()
    assert plan(project).version == two_commits_later


def test_only_the_tags_of_the_enclosing_repository_decide_the_version(project, tmp_path):
    other = Project(tmp_path / "other")
    other.commit()
    other.git("tag", "v9.0")
    inner = Project(project / "python").configure("version.git = true", 'dynamic = ["version"]')
    project.commit()
    project.git("tag", "v1.0")
    # This also leaves the tree dirty.
    inner.append('[tool.setuptools_scm]\nversion_scheme = "post-release"')
    assert plan(inner, GIT_DIR=str(other / ".git"), SETUPTOOLS_SCM_PRETEND_VERSION="7").version == "1.0"


@pytest.mark.parametrize("change", ["commit", "file"])
def test_the_version_is_bound_when_its_source_moves_between_the_hooks(project, tmp_path, change):
    project.write({"v": "1.0"}).configure(
        "version.git = true" if change == "commit" else 'version.file = "v"', 'dynamic = ["version"]'
    ).commit()
    project.git("tag", "v1.0")
    folder = project.call_hook("prepare_metadata_for_build_wheel", tmp_path)
    project.write({"v": "2.0"}).commit()
    assert project.call_hook("build_wheel", tmp_path, None, tmp_path / folder).startswith("demo-1.0-")


@pytest.mark.parametrize("tag", ["nightly", "build-7-of-x"])
def test_a_tag_that_is_no_version_gives_none(project, tag):
    project.configure("version.git = true", 'dynamic = ["version"]').commit()
    project.git("tag", tag)
    assert "tag" in project.refuse()


def test_a_worktree_has_its_repositorys_tags(project, tmp_path):
    project.configure("version.git = true", 'dynamic = ["version"]').commit()
    project.git("tag", "release/v2.1")
    project.git("worktree", "add", "-q", tmp_path / "tree")
    assert project.build(tmp_path / "tree").name.startswith("demo-2.1-")
