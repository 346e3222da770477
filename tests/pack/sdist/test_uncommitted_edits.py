"""An sdist that was made with uncommitted edits names a commit whose sources it does not have."""

import json

from support.projects import unpack
from support.wheels import member

PROJECT = 'version = "1.0"\ndynamic = ["dependencies"]'


def state_of(project):
    """What the loader compares, to tell whether a part is from the same sources as its main wheel."""
    part, _ = project.build_all()
    return json.loads(member(part, "wheelset-build.json"))["state"]


def test_its_wheels_do_not_pass_for_those_of_the_commit(project, tmp_path):
    project.configure('parts.headers.files = ["demo/*.h"]', PROJECT)
    project.write({"demo/core.h": "#define SIZE 1"}).commit()
    committed = state_of(project)

    project.write({"demo/core.h": "#define SIZE 2"})
    edited = unpack(project.build("--sdist"), tmp_path / "edited")
    assert state_of(edited) != committed
