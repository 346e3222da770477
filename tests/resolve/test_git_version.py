"""Which of git's tags give the version."""

import sys

import pytest
from support import need_module
from support.commands import run
from support.plans import failure, plan
from support.projects import Project

ARCHIVAL = {
    ".gitattributes": ".git_archival.txt export-subst\n",
    ".git_archival.txt": """
        node: $Format:%H$
        describe-name: $Format:%(describe:tags=true,match=*[0-9]*)$
        ref-names: $Format:%D$
    """,
}
ASK_SETUPTOOLS_SCM = """
import sys, setuptools_scm
for root in sys.argv[1:]:
    print(setuptools_scm.get_version(root, local_scheme="no-local-version"))
"""


def from_git(project, more=""):
    return project.configure(f"version.git = true\n{more}", 'dynamic = ["version"]')


def with_history(repository, *commits):
    """Each commit is given as its tags, with spaces between them."""
    for tags in commits:
        repository.commit()
        for tag in tags.split():
            repository.git("tag", tag)
    return repository


def archived(repository, folder):
    archive = Project(folder)
    repository.git("archive", "-o", archive / "all.tar", "HEAD")
    run("tar", "xf", "all.tar", cwd=folder)
    return archive


@pytest.mark.parametrize(
    ("history", "version"),
    [
        (["v1.2.0", "proto-v0.3.0", "demo-tools/v7.0"], "1.2.1.dev2"),
        (["v1.2.0", "ci/trunk/12345 nightly-2025.01.01 20250101 build-7 2025-01-01"], "1.2.1.dev1"),
        (["v1.2.0", "v1.2.0-hotfix v1.2.0-cuda-12.1 v1.2.0-build-5"], "1.2.1.dev1"),
        (["demo-1.0", "v2.0", "other-3.0"], "2.1.dev1"),
        (["v1.0", "Demo_v2.0"], "2.0"),
        (["v1.2.0", "v1"], "1.2.1.dev1"),
        (["v4.1", "v5"], "5"),
        (["20250101"], "20250101"),
        (["v2.4.0-rc-2"], "2.4.0rc2"),
        (["v1.0rc1 v1.0 v1 zlib-9.0"], "1.0"),
        (["v1.0 v1.1.dev0"], "1.0"),
        (["v1.0 v1.1.dev0", ""], "1.1.dev1"),
        (["apache-arrow-14.0", "ci/1.5"], "14.1.dev1"),
    ],
)
def test_only_the_projects_own_tags_count(project, history, version):
    assert plan(with_history(from_git(project), *history)).version == version


def test_an_annotated_candidate_does_not_hide_its_release(project):
    with_history(from_git(project), "v1.0").git("tag", "-am", "candidate", "v1.0rc1")
    assert plan(project).version == "1.0"
    project.git("tag", "-am", "mended", "v1.0.post1")
    assert plan(project).version == "1.0.post1"


def test_a_subfolder_prefers_its_own_tags_and_never_takes_a_siblings(project):
    inner = from_git(Project(project / "bindings"))
    with_history(project.write({"proto/a": ""}), "proto-v0.3")
    assert "proto" in failure(inner)
    with_history(project, "v5.0")
    assert plan(inner).version == "5.0"
    with_history(project, "bindings/v1.0", "v6.0")
    assert plan(inner).version == "1.1.dev1"


def test_match_chooses_among_several_components(project):
    with_history(from_git(project), "core2-v1.0", "proto-v0.3 r7")
    assert "several components" in failure(project)
    assert plan(from_git(project, 'version.match = "core2-*"')).version == "1.1.dev1"
    assert plan(from_git(project, 'version.match = ["x*", "r*"]')).version == "7"
    assert "matches x*" in failure(from_git(project, 'version.match = "x*"'))
    assert "git = true" in failure(project.configure('version.match = "v*"'))


def test_a_shallow_clone_needs_a_tag_of_its_own_at_its_commit(project, tmp_path):
    with_history(from_git(project), "v1.0", "ci/1")
    run("git", "clone", "-q", "--depth=1", project.root.as_uri(), tmp_path / "shallow")
    shallow = Project(tmp_path / "shallow")
    assert "--unshallow" in failure(shallow)
    shallow.git("tag", "v1.1")
    assert plan(shallow).version == "1.1"


def test_an_archive_gives_a_subfolder_its_version_but_not_another_components(project, tmp_path):
    from_git(Project(project / "python"))
    with_history(project.write(ARCHIVAL), "v1.0", "")
    assert plan(Project(archived(project, tmp_path / "a") / "python")).version == "1.1.dev1"
    assert plan(Project(tmp_path / "a/python")).commit == project.git("rev-parse", "HEAD")
    with_history(project, "proto-v0.3")
    assert "proto-v0.3" in failure(Project(archived(project, tmp_path / "b") / "python"))
    project.git("tag", "v1.1")
    assert plan(Project(archived(project, tmp_path / "c") / "python")).version == "1.1"


def test_an_archival_file_with_its_placeholders_gives_no_version(project):
    assert "not a git checkout" in failure(from_git(project).write(ARCHIVAL))


def test_clones_and_archives_get_the_versions_that_setuptools_scm_gives(tmp_path):
    need_module("setuptools_scm")
    projects = []
    for tag in ("v1.0-1", "v1.0-rc1", "1.2.3", "demo-v2.0.dev0", "release-1.0b2", "V3.1"):
        for distance in (0, 2):
            clone = from_git(Project(tmp_path / f"{tag}.{distance}")).write(ARCHIVAL)
            with_history(clone, tag, *[""] * distance)
            projects += [clone, archived(clone, tmp_path / f"{tag}.{distance}.archive")]
    roots = [project.root for project in projects]
    expected = run(sys.executable, "-c", ASK_SETUPTOOLS_SCM, *roots).stdout.split()
    assert [plan(project).version for project in projects] == expected


def test_init_keeps_setuptools_scms_choice_of_tags(project):
    text = """
        [build-system]
        requires = ["scikit-build-core", "setuptools-scm"]
        build-backend = "scikit_build_core.build"
        [project]
        name = "demo"
        dynamic = ["version"]
        [tool.scikit-build]
        metadata.version.provider = "scikit_build_core.metadata.setuptools_scm"
        [tool.setuptools_scm]
        git_describe_command = 'git describe --dirty --tags --long --match "core-[0-9]*"'
    """
    project.write({"pyproject.toml": text, "CMakeLists.txt": "", "demo/__init__.py": ""})
    with_history(project, "core-1.0", "v7.0").run("init", "--yes")
    assert plan(project).version == "1.1.dev1"
