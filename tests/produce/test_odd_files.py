"""Links, modes and ignored files in a project."""

import stat
import zipfile

import pytest
from support.commands import run
from support.wheels import payload

FROM_OUT = 'files = [{ from = "out", to = "demo" }]'


class TestLinks:
    def test_a_link_to_a_program_keeps_both_names(self, project):
        project.write({"out/tool.c": "int main(void) { return 0; }"})
        run("gcc", "tool.c", "-o", "tool-1.2", cwd=project / "out")
        (project / "out/tool").symlink_to("tool-1.2")
        assert {"demo/tool", "demo/tool-1.2"} <= set(payload(project.configure(FROM_OUT).build()))


@pytest.mark.parametrize(("mode", "packed"), [(0o700, 0o755), (0o4755, 0o755), (0o400, 0o644)])
def test_only_the_executable_bit_is_carried(project, mode, packed):
    (project.configure().write({"demo/run": "#!/bin/sh\n"}) / "demo/run").chmod(mode)
    with zipfile.ZipFile(project.build()) as archive:
        assert stat.S_IMODE(archive.getinfo("demo/run").external_attr >> 16) == packed


def test_a_mode_change_alone_reaches_a_warm_build(project):
    project.configure().write({"demo/run": "#!/bin/sh\n" * 99}).install_build()
    (project / "demo/run").chmod(0o755)
    with zipfile.ZipFile(project.install_build()) as archive:
        assert archive.getinfo("demo/run").external_attr >> 16 & 0o111


@pytest.mark.parametrize("where", [".git/info/exclude", "demo/.gitignore"])
def test_every_way_of_ignoring_a_file_is_reported(project, where):
    project.configure().commit()
    project.write({where: "made.py\n", "demo/made.py": ""})
    assert "demo/made.py" not in payload(project.build()) and "demo/made.py" in project.log


def test_a_tracked_file_is_packed_although_a_pattern_ignores_it(project):
    project.configure().write({"demo/kept.dat": ""}).commit()
    assert "demo/kept.dat" in payload(project.write({".gitignore": "*.dat"}).build())
