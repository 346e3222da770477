"""Precompiled wheels whose recorded sources all match, and which still may not serve."""

import shutil

from support.projects import Project

PROJECT = 'version = "1.0"\ndynamic = ["dependencies"]'
EXTENSION = 'extensions = [{ name = "demo.libx", sources = ["c/a.c"] }]'
SOURCES = {"c/a.c": "int v(void) { return 1; }"}


def test_a_wheel_that_was_built_against_a_prebuilt_part_is_refused(project):
    """Its record lacks the part's sources, so an edit of those would go unseen."""
    project.configure('parts.core.files = ["demo/*.dat"]', PROJECT).write({"demo/core.dat": ""})
    part, whole = project.build_all("-o", "whole")
    project.build_all(f"--precompiled={whole}")

    thin = project.build(f"--prebuilt-part={part}", "-o", "thin")
    shutil.copy(part, thin.parent)
    assert "prebuilt" in project.refuse(f"--precompiled={thin}")


def test_a_later_torch_may_serve_but_not_the_same_one_for_another_cuda(project, tmp_path):
    def with_torch(version):
        files = {f"torch-{version}.dist-info/METADATA": f"Name: torch\nVersion: {version}\n"}
        return {"PYTHONPATH": Project(tmp_path / version).write(files).root}

    project.write(SOURCES).configure(EXTENSION, PROJECT).append('pins.torch = "minimum"')
    precompiled = project.build("-o", "published", env=with_torch("2.9.0+cu126"))
    project.build(f"--precompiled={precompiled}", env=with_torch("2.10.0+cu126"))
    assert "2.9.0+cu130" in project.refuse(f"--precompiled={precompiled}", env=with_torch("2.9.0+cu130"))
