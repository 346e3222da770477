"""Awkward files and archives."""

import io
import os
import signal
import stat
import subprocess
import sys
import tarfile
import zipfile

import pytest
from support import (
    make_wheel,
    member,
    metadata,
    names,
    payload,
    run,
    shared_library,
    source_env,
    wheelset,
    written,
)

FROM_OUT = 'files = [{ from = "out", to = "demo" }]'


@pytest.mark.parametrize("count", [65_534, 65_535])
def test_member_counts_at_the_edge_of_zip64(tmp_path, count):
    wheel = make_wheel(tmp_path, {f"demo/{index}": "" for index in range(count - 3)})
    (edited,) = written(wheelset("edit", wheel, "--version=2"))
    run("unzip", "-tq", edited)
    assert len(names(edited)) == count


def test_a_streamed_wheel_with_folders_and_a_comment_is_made_fit_for_pypi(tmp_path):
    class Pipe(io.FileIO):
        def tell(self):
            raise OSError

    streamed = tmp_path / "demo-1.0-py3-none-any.whl"
    with (
        zipfile.ZipFile(make_wheel(tmp_path / "in", {"demo/a.py": "x"})) as old,
        Pipe(streamed, "w") as pipe,
        zipfile.ZipFile(pipe, "w", zipfile.ZIP_DEFLATED) as new,
    ):
        new.comment = b"signed"
        new.writestr("demo/", b"")
        for name in old.namelist():
            new.writestr(name, old.read(name))
    found = wheelset("check", "--pypi", streamed, status=1).stdout
    assert "data descriptors" in found and "comment" in found
    (edited,) = written(wheelset("edit", streamed, "-o", tmp_path / "out"))
    assert "ok" in wheelset("check", "--pypi", edited).stdout and payload(edited) == ["demo/a.py"]


class TestLinks:
    def test_a_chain_that_lacks_the_soname(self, project):
        shared_library(project / "out/libx.so.1.2", "int x;", "-Wl,-soname,libx.so.1")
        (project / "out/libx.so").symlink_to("libx.so.1.2")
        assert payload(project.configure(FROM_OUT).build()) == ["demo/__init__.py", "demo/libx.so.1"]

    def test_a_chain_across_folders(self, project, site):
        real = shared_library(project / "out/lib/libx.so.1", "int x(void) { return 3; }")
        shared_library(project / "out/libuser.so", "int x(void); int y(void) { return x(); }", real)
        (project / "out/libx.so").symlink_to(real)
        wheel = project.configure(FROM_OUT).build()
        assert [name for name in payload(wheel) if "libx" in name] == ["demo/lib/libx.so.1"]
        assert (
            site.install(wheel).execute(
                "import ctypes, demo; print(ctypes.CDLL(demo.__path__[0] + '/libuser.so').y())"
            )
            == "3"
        )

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


def test_names_with_quotes_emoji_and_line_separators_install(project, site):
    odd = ["demo/\"a\", 'b'.txt", "demo/ 🙂 .txt", "demo/#!*[x].txt", "demo/{scripts}/x"]
    wheel = project.configure().write(dict.fromkeys(odd, "x")).build()
    run(sys.executable, "-m", "installer", "--validate-record=all", "--destdir", site.root / "dest", wheel)
    assert all((site.install(wheel).packages / name).is_file() for name in odd)


@pytest.mark.parametrize(
    "name", [b"demo/\xff.txt", b"demo/a\nb", "demo/a\u2028b".encode(), "demo/a\x85b".encode()]
)
def test_a_name_that_record_cannot_hold_is_refused(project, name):
    (project.configure() / os.fsdecode(name)).touch()
    assert "rename it, or exclude it" in project.refuse()


@pytest.mark.parametrize(
    ("tool", "files", "words"),
    [
        ('build-info = "demo/info.py"', {"demo/info.py": "x"}, "two different sources"),
        ('files = [{ from = "x", to = "demo" }]', {"x/sub": "", "demo/sub/a": ""}, "both a file"),
        ('files = [{ from = "x", to = "" }]', {"x/other-1.dist-info/METADATA": ""}, "other-1.dist-info"),
        ('files = [{ from = "x", to = "{metadata}" }]', {"x/RECORD": "x"}, "RECORD"),
        ('files = [{ from = "x", to = "" }]', {"x/demo-1.0.data/scripts/a": ""}, "demo-1.0.data"),
        ('files = [{ from = "x", to = "demo", rename = "../../up" }]', {"x": ""}, "not a plain path"),
    ],
)
def test_paths_that_cannot_be_in_one_wheel(project, tool, files, words):
    assert words in project.configure(tool).write(files).refuse()


@pytest.mark.parametrize("pair", [("caf\u00e9.py", "cafe\u0301.py"), ("README", "readme/a.py")])
def test_paths_that_are_one_on_macos(project, pair):
    project.configure("pure = false").write({f"demo/{name}": "" for name in pair})
    assert "differ only" in project.refuse("--target=macosx_12_0_arm64")


@pytest.mark.parametrize(
    ("name", "version", "stem"),
    [("A__b-.C", "v1!02.0-RC1", "a_b_c-1!2.0rc1"), ("x", "1.0-1+Ubuntu_1-A", "x-1.0.post1+ubuntu.1.a")],
)
def test_odd_names_and_versions_install(project, site, name, version, stem):
    project.write({"m.py": ""}).configure('packages = ["m.py"]', f'version = "{version}"', name)
    wheel, sdist = project.build(), project.build("--sdist")
    assert (wheel.name, sdist.name) == (f"{stem}-py3-none-any.whl", f"{stem}.tar.gz")
    assert metadata(wheel)["Version"] == stem.partition("-")[2]
    site.pip("install", "--no-index", wheel)


@pytest.mark.parametrize("where", [".git/info/exclude", "demo/.gitignore"])
def test_every_way_of_ignoring_a_file_is_reported(project, where):
    project.configure().commit()
    project.write({where: "made.py\n", "demo/made.py": ""})
    assert "demo/made.py" not in payload(project.build()) and "demo/made.py" in project.log


def test_a_tracked_file_is_packed_although_a_pattern_ignores_it(project):
    project.configure().write({"demo/kept.dat": ""}).commit()
    assert "demo/kept.dat" in payload(project.write({".gitignore": "*.dat"}).build())


@pytest.mark.parametrize("command", ["edit", "repair", "split", "sdist"])
@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGTERM])
def test_every_command_can_be_stopped_while_it_writes(project, tmp_path, command, stop):
    wheel = make_wheel(tmp_path / "in", {"demo/a": "", "demo/b": ""}, tag="py3-none-linux_x86_64")
    arguments = {
        "edit": ["edit", wheel, "--version=2"],
        "repair": ["repair", wheel],
        "split": ["split", wheel, "--part=a=demo/a"],
        "sdist": ["build", "--sdist", project.configure().root],
    }[command]
    # It stops at the last moment: everything is written, and nothing has its final name.
    code = f"import os, wheelset.host.storage as s, wheelset.cli as c; s.Outputs._publish = lambda _: os.kill(os.getpid(), {int(stop)}); c.main()"
    stopped = subprocess.run(
        [sys.executable, "-c", code, *arguments, "-o", tmp_path / "out"],
        env=os.environ | source_env(),
        capture_output=True,
    )
    assert stopped.returncode in (-9, 130) and not list((tmp_path / "out").glob("[!.]*"))
    resumed, clean = (written(wheelset(*arguments, "-o", tmp_path / name)) for name in ("out", "clean"))
    assert sorted((tmp_path / "out").iterdir()) == sorted(resumed)
    assert [path.read_bytes() for path in resumed] == [path.read_bytes() for path in clean]


def test_a_set_that_fails_at_its_last_wheel_leaves_none(project):
    project.write({"demo/big": os.urandom(50_000), "demo/small": "", "demo/__init__.py": ""})
    project.configure(
        'max-size = "20 kB"\nparts.small.files = ["demo/small"]', 'version = "1"\ndynamic = ["dependencies"]'
    )
    assert "max-size" in project.refuse()


@pytest.mark.parametrize(
    "name", ["..\\up.py", "demo-1.0.data/scripts/../../../up", "demo-1.0.data/elsewhere/x"]
)
@pytest.mark.parametrize("command", [["check"], ["repair"], ["edit", "--version=2"], ["inspect"]])
def test_other_ways_out_of_a_wheel(tmp_path, name, command):
    wheel = make_wheel(tmp_path, {name: "x"}, tag="py3-none-linux_x86_64")
    result = wheelset(*command, wheel, cwd=tmp_path, status=1)
    assert "error" in result.stdout + result.stderr and list(tmp_path.iterdir()) == [wheel]


def test_a_link_in_a_tarball_of_wheels_is_not_followed(project, tmp_path):
    link = tarfile.TarInfo("demo-1.0-py3-none-any.whl")
    link.type, link.linkname = tarfile.SYMTYPE, str(make_wheel(tmp_path, {"demo/x.bin": "x"}))
    with tarfile.open(tmp_path / "wheels.tar.gz", "w:gz") as tar:
        tar.addfile(link)
    assert "holds no wheel" in project.configure().refuse(f"--precompiled={tmp_path}/wheels.tar.gz")


def test_a_script_in_the_data_folder_survives_a_new_name(tmp_path):
    wheel = make_wheel(tmp_path, {"demo-1.0.data/scripts/run": "#!/bin/sh\n"})
    (edited,) = written(wheelset("edit", wheel, "--name=Other.Name"))
    assert member(edited, "other_name-1.0.data/scripts/run") == b"#!/bin/sh\n"
