"""Versions from files and git that change or are unusual."""

import pytest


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
