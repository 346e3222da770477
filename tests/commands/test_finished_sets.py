"""What `edit` and `repair` do to wheels that an earlier command has split or repaired."""

import json
import zipfile

from support.commands import wheelset, written
from support.compiling import shared_library
from support.wheels import make_wheel, member, payload, run_path

LINUX = "py3-none-linux_x86_64"


def recorded_parts(wheel):
    return list(json.loads(member(wheel, "wheelset-build.json"))["parts"].values())


def libraries(folder):
    top = shared_library(folder / "outside/libtop.so", "int top(void) { return 1; }")
    user = shared_library(folder / "liba.so", "int top(void); int a(void) { return top(); }", top)
    return top, user.read_bytes()


def test_each_platforms_main_wheel_keeps_its_own_part(tmp_path):
    for arch in ("aarch64", "x86_64"):
        whole = make_wheel(
            tmp_path, {"demo/a.py": "", "demo/d/x": arch}, tag=f"py3-none-manylinux_2_17_{arch}"
        )
        wheelset("split", whole, "--part", "core=demo/d", "-o", tmp_path / "set")
    wheelset("edit", tmp_path / "set", "--version", "2", "-o", tmp_path / "edited")
    for arch in ("aarch64", "x86_64"):
        main = tmp_path / f"edited/demo-2-py3-none-manylinux_2_17_{arch}.whl"
        assert recorded_parts(main) == [f"core-2-py3-none-manylinux_2_17_{arch}.whl"]


def test_the_record_follows_a_part_that_repair_retags(tmp_path):
    top, _ = libraries(tmp_path)
    whole = make_wheel(tmp_path, {"demo/a.py": "", "demo/d/libtop.so": top.read_bytes()}, tag=LINUX)
    wheelset("split", whole, "--part", "core=demo/d", "-o", tmp_path / "set")
    part, main = written(wheelset("repair", tmp_path / "set", "-o", tmp_path / "repaired"))
    assert "manylinux" in part.name
    assert recorded_parts(main) == [part.name]


def test_a_library_that_was_bundled_before_is_not_bundled_again(tmp_path):
    top, user = libraries(tmp_path)
    env = {"LD_LIBRARY_PATH": top.parent}
    original = make_wheel(tmp_path, {"demo/liba.so": user}, tag=LINUX)
    (once,) = written(wheelset("repair", original, "-o", tmp_path / "once", env=env))
    with zipfile.ZipFile(once) as archive:
        files = {name: archive.read(name) for name in payload(once)}
    grown = make_wheel(tmp_path / "grown", files | {"demo/libb.so": user}, tag=LINUX)
    (twice,) = written(wheelset("repair", grown, "-o", tmp_path / "twice", env=env))
    assert payload(twice) == sorted([*payload(once), "demo/libb.so"])
    assert run_path(twice, "libb.so", tmp_path) == ("RPATH", "$ORIGIN/../demo.libs")


def test_an_excluded_library_stays_excluded(tmp_path):
    top, user = libraries(tmp_path)
    original = make_wheel(tmp_path, {"demo/liba.so": user, "demo/lib/libtop.so": top.read_bytes()}, tag=LINUX)
    (once,) = written(wheelset("repair", original, "--exclude", "libtop.so", "-o", tmp_path / "once"))
    (twice,) = written(wheelset("repair", once, "-o", tmp_path / "twice"))
    assert member(twice, "liba.so") == user
    assert "no run path" not in wheelset("check", twice).stdout
