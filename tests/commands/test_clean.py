"""`wheelset clean`."""

import pytest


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
