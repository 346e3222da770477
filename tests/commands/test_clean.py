"""`wheelset clean`."""

import os
from pathlib import Path

import pytest
from support.stopping import start, wait_for

from wheelset.host import storage
from wheelset.produce.build_dir import clean


@pytest.mark.parametrize("place", [".", "elsewhere"])
def test_clean_removes_only_what_we_made(project, place):
    project.configure().write({f"{place}/mine/file": "x", "build/other": "x"})
    before = set(project.root.rglob("*"))
    project.build("--build-dir", place, "-o", project.root.parent)
    project.run("clean", "--build-dir", place)
    assert set(project.root.rglob("*")) == before


def test_a_folder_that_we_did_not_make_is_never_taken_over(project):
    project.configure().write({"build/wheelset/default-linux_x86_64/mine": "x"})
    assert "wheelset did not make it" in project.refuse("--fresh")
    project.run("clean")
    assert (project / "build/wheelset/default-linux_x86_64/mine").exists()


def test_a_build_that_waits_for_clean_succeeds(project, monkeypatch):
    project.configure().build()
    (folder,) = project.root.glob("build/wheelset/*")
    remove_tree = storage.remove_tree
    builds = []

    def remove_while_a_build_waits(path):
        if not builds:
            builds.append(start(project))
            assert "waiting" in builds[0].stderr.readline()
        remove_tree(path)

    def rmdir_once_the_build_has_begun(path):
        wait_for(lambda: builds[0].poll() is not None or (folder / "scratch").exists())
        os.rmdir(path)

    monkeypatch.setattr(storage, "remove_tree", remove_while_a_build_waits)
    monkeypatch.setattr(Path, "rmdir", rmdir_once_the_build_has_begun)
    assert clean(project.root, None, os.environ, rescue=lambda folder: None) == [folder]
    _, errors = builds[0].communicate()
    assert builds[0].returncode == 0, errors
    assert (folder / ".wheelset-build-dir").exists()
