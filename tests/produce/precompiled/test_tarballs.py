"""Precompiled wheels that come in a tarball."""

import io
import tarfile

from support.limits import refused
from support.projects import Project
from support.wheels import make_wheel

NAME = "demo-1.0-py3-none-any.whl"


def test_a_link_in_a_tarball_of_wheels_is_not_followed(project, tmp_path):
    link = tarfile.TarInfo("demo-1.0-py3-none-any.whl")
    link.type = tarfile.SYMTYPE
    link.linkname = str(make_wheel(tmp_path, {"demo/x.bin": "x"}))
    with tarfile.open(tmp_path / "wheels.tar.gz", "w:gz") as tar:
        tar.addfile(link)
    assert "holds no wheel" in project.configure().refuse(f"--precompiled={tmp_path}/wheels.tar.gz")


def test_an_archive_of_wheels_that_inflates_too_far(tmp_path):
    member = tarfile.TarInfo(NAME)
    member.size = 4 << 30
    with tarfile.open(tmp_path / "wheels.tar.gz", "w:gz") as archive:
        archive.fileobj.write(member.tobuf() + bytes(io.DEFAULT_BUFFER_SIZE))
    project = Project.copy("plain", tmp_path / "plain")
    assert "inflates to more than" in refused(
        "build", "--precompiled", tmp_path / "wheels.tar.gz", cwd=project.root
    )
