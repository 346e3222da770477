"""A shallow clone may have the nearest tag, and still lack some of the commits since."""

from support.projects import Project


def test_a_tag_within_reach_gives_no_version_to_a_later_commit(project, tmp_path):
    project.configure("version.git = true", 'dynamic = ["version"]').commit()
    project.commit()
    project.git("tag", "v1.0")
    project.commit()
    project.git("clone", "-q", "--depth=2", project.root.as_uri(), tmp_path / "clone")
    clone = Project(tmp_path / "clone")
    assert clone.git("tag") == "v1.0"
    assert "--unshallow" in clone.refuse()

    clone.git("fetch", "-q", "--unshallow")
    assert ".dev1" in clone.build().name
