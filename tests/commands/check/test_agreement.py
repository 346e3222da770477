"""`wheelset check` accepts what a build or a repair made."""

import json

import pytest
from support import need
from support.commands import wheelset, written
from support.compiling import shared_library
from support.foreign import findings, wheel_with
from support.wheels import make_wheel, member, payload

PARTS = 'version = "1.0"\ndynamic = ["dependencies"]'
LINUX = "py3-none-linux_x86_64"


@pytest.fixture(scope="module")
def firmware(tmp_path_factory):
    """A library that could never load: it asks for an executable stack, and for a library that is gone."""
    folder = tmp_path_factory.mktemp("firmware")
    gone = shared_library(folder / "libgone.so", "int gone(void) { return 1; }")
    code = "int gone(void); int start(void) { return gone(); }"
    return shared_library(folder / "firmware.so", code, gone, "-Wl,-z,execstack").read_bytes()


def recorded(wheel, key):
    return json.loads(member(wheel, "wheelset-build.json")).get(key)


def rewrite(*arguments, folder):
    return written(wheelset(*arguments, "-o", folder))


def test_a_binary_stays_ignored_through_every_command(project, firmware, built, tmp_path):
    project.configure('libraries.ignore = ["demo/blobs/*.so"]')
    project.write({"demo/blobs/a.so": firmware, "demo/blobs/b.so": firmware})
    wheel = project.write({"demo/libtop.so": built["library"]}).build()
    assert findings(wheel) == []
    halves = rewrite("split", wheel, "--part", "blob=demo/blobs/a.so", folder=tmp_path / "split")
    assert findings(*halves) == []
    edited = rewrite("edit", *halves, "--name", "other", folder=tmp_path / "edited")
    part, main = rewrite("repair", *edited, folder=tmp_path / "repaired")
    assert findings(part, main) == []
    assert member(part, "a.so") == member(main, "b.so") == firmware


@pytest.mark.parametrize("ignore", [["demo/blobs/a.so"], ["demo/**/*.so", "!demo/blobs/libtop.so"]])
def test_a_binary_stays_ignored_when_a_part_moves_it(project, firmware, built, tmp_path, ignore):
    part = 'parts.blob = { files = ["demo/blobs"], package = "demo_blob" }'
    project.configure(f"libraries.ignore = {json.dumps(ignore)}\n{part}", PARTS)
    wheels = project.write(
        {"demo/blobs/a.so": firmware, "demo/blobs/libtop.so": built["library"]}
    ).build_all()
    assert "demo_blob/blobs/a.so" in payload(wheels[0])
    assert findings(*wheels) == []
    repaired = rewrite("repair", *wheels, folder=tmp_path / "repaired")
    assert member(repaired[0], "a.so") == firmware
    assert findings(*repaired) == []


def test_repair_records_what_it_was_told_to_ignore(firmware, built, tmp_path):
    wheel = wheel_with(tmp_path, built, more={"demo/a.so": firmware, "demo/b.so": firmware})
    assert "error executable-stack" in findings(wheel)
    both = ["--ignore", "demo/a.so", "--ignore", "demo/b.so"]
    (once,) = rewrite("repair", wheel, *both, folder=tmp_path / "once")
    assert findings(once) == []
    (twice,) = rewrite("repair", once, "--ignore", "demo/b.so", folder=tmp_path / "twice")
    assert recorded(twice, "ignore") == ["demo/a.so", "demo/b.so"]


def test_an_excluded_library_is_accepted_once_check_or_repair_is_told(built, tmp_path):
    wheel = wheel_with(tmp_path, built, "bare", library=False)
    assert "error missing-library" in findings(wheel)
    assert findings(wheel, "--exclude", "libtop*") == ["note system-library"]
    (repaired,) = rewrite("repair", wheel, "--exclude", "libtop*", folder=tmp_path / "out")
    assert findings(repaired) == ["note system-library"]


def test_the_build_record_remembers_an_excluded_library(project, built, tmp_path):
    project.configure('files = [{ from = "libuser.so", to = "demo" }]').write({"libuser.so": built["bare"]})
    wheel = project.build("--no-repair")
    (repaired,) = rewrite("repair", wheel, "--exclude", "libtop*", folder=tmp_path / "out")
    assert recorded(repaired, "system") == ["libtop.so"]
    assert findings(repaired) == ["note system-library"]


class TestLibstdcxxFromTheUser:
    """The version of a library that is left to the user does not limit the platform tag."""

    @pytest.fixture
    def recent(self, tmp_path):
        need("gcc")
        (tmp_path / "versions").write_text("GLIBCXX_3.4.30 { global: recent; };")
        script = f"-Wl,--version-script={tmp_path / 'versions'}"
        runtime = shared_library(tmp_path / "libstdc++.so.6", "int recent(void) { return 1; }", script)
        code = "int recent(void); int use(void) { return recent(); }"
        return shared_library(tmp_path / "libuser.so", code, runtime).read_bytes()

    def test_by_configuration(self, project, recent):
        project.configure('libraries.system = ["libstdc++*"]\nfiles = [{ from = "libuser.so", to = "demo" }]')
        wheel = project.write({"libuser.so": recent}).build()
        assert "manylinux_2_5_" in wheel.name
        assert findings(wheel) == ["note system-library"]

    def test_by_flag(self, recent, tmp_path):
        wheel = make_wheel(tmp_path, {"demo/libuser.so": recent}, tag=LINUX)
        (repaired,) = rewrite("repair", wheel, "--exclude", "libstdc++*", folder=tmp_path / "out")
        assert "manylinux_2_5_" in repaired.name
        assert findings(repaired) == ["note system-library"]
