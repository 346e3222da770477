"""Sdists of a project that takes sources from a submodule beside it."""

from support.projects import Project


def test_an_empty_one_that_the_build_needs_stops_the_sdist(project, tmp_path):
    library = Project(tmp_path / "library").write({"core.h": ""})
    library.commit()
    inner = Project(project / "python").write({"m.c": '#include "../library/core.h"'})
    inner.configure('extensions = [{ name = "demo._m", sources = ["m.c"] }]')
    project.commit()
    project.git("submodule", "add", "-q", library.root, "library")
    project.commit()
    inner.build("--sdist", "-o", tmp_path / "whole")

    project.git("submodule", "deinit", "--all", "-f")
    assert "../library" in inner.refuse("--sdist")
