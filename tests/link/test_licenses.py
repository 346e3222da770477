"""The licences of bundled libraries. The package databases other than dpkg's are written here."""

import json
import os
from pathlib import Path

import pytest
from support import missing
from support.commands import run, wheelset, written
from support.compiling import shared_library
from support.projects import Project
from support.wheels import make_wheel, member, names, payload

from wheelset.link.system_packages import find_package

APK_DATABASE = """\
P:other
V:1-r0
F:usr/share
R:libtop.so

P:libtop
V:2.1-r3
o:top
F:usr
F:usr/lib
R:libtop.so
"""
RPM = """#!/bin/sh
case "$2 $3" in
    "-f --qf") echo libtop 2.1-3.el9 top-2.1.src.rpm;;
    "-a --qf") printf 'top-2.1.src.rpm libtop\\ntop-2.1.src.rpm top-common\\nx.src.rpm x\\n';;
    "--docfiles libtop") echo "$DOCS/README"; [ "$4" != top-common ] || echo "$DOCS/COPYING";;
esac
"""


def conda_record(tmp_path):
    extracted = str(tmp_path / "pkgs/top-2.1")
    return json.dumps(
        {"name": "top", "version": "2.1", "files": ["lib/libtop.so"], "link": {"source": extracted}}
    )


def found(file, env=None):
    package = find_package(file, env or os.environ)
    return package.name, package.version, {name: path.read_text() for name, path in package.licenses.items()}


def wheel_that_needs(library, folder, headers=""):
    user = shared_library(folder / "libuser.so", "int user;", "-Wl,--no-as-needed", library)
    files = {"demo/libuser.so": user.read_bytes()}
    return make_wheel(folder, files, tag="py3-none-linux_x86_64", headers=headers)


def repair(wheel, library):
    result = wheelset("repair", wheel, "-o", wheel.parent / "out", env={"LD_LIBRARY_PATH": library.parent})
    return written(result)[0], result.stderr


def test_conda(tmp_path):
    Project(tmp_path).write({
        "env/conda-meta/damaged.json": "{",
        "env/conda-meta/top.json": conda_record(tmp_path),
        "pkgs/top-2.1/info/licenses/third/MIT.txt": "mit",
    })  # fmt: skip
    assert found(tmp_path / "env/lib/libtop.so") == ("top", "2.1", {"third/MIT.txt": "mit"})
    assert find_package(tmp_path / "env/lib/libother.so", os.environ) is None


def test_conda_with_an_installed_licence(tmp_path):
    record = {"name": "gcc", "version": "16", "files": ["lib/libgomp.so", "share/licenses/gcc/EXCEPTION"]}
    Project(tmp_path).write(
        {"conda-meta/gcc.json": json.dumps(record), "share/licenses/gcc/EXCEPTION": "gpl"}
    )
    assert found(tmp_path / "lib/libgomp.so") == ("gcc", "16", {"EXCEPTION": "gpl"})


def test_homebrew(tmp_path):
    keg = Project(tmp_path / "Cellar/top/2.1_1")
    keg.write({"INSTALL_RECEIPT.json": "{}", "COPYING.LIB": "lgpl", "README": ""})
    assert found(keg / "lib/libtop.dylib") == ("top", "2.1_1", {"COPYING.LIB": "lgpl"})


def test_apk(tmp_path):
    Project(tmp_path).write({"lib/apk/db/installed": APK_DATABASE, "usr/share/licenses/top/LICENSE": "bsd"})
    assert found(tmp_path / "usr/lib/libtop.so") == ("libtop", "2.1-r3", {"LICENSE": "bsd"})


def test_rpm_asks_the_packages_of_the_same_source(tmp_path):
    Project(tmp_path).write({"rpm": RPM, "README": "", "COPYING": "gpl"})
    (tmp_path / "rpm").chmod(0o755)
    env = {"PATH": str(tmp_path), "DOCS": str(tmp_path)}
    assert found(tmp_path / "libtop.so", env) == ("libtop", "2.1-3.el9", {"COPYING": "gpl"})


def test_debians_copyright_comes_with_the_texts_that_it_points_to(tmp_path):
    if not Path("/usr/share/doc/libgomp1/copyright").is_file():
        missing("Debian's libgomp1 is not installed")
    library = Path(run("gcc", "-print-file-name=libgomp.so.1").stdout.strip())
    wheel, log = repair(wheel_that_needs(library, tmp_path), library)
    assert b"GCC RUNTIME LIBRARY EXCEPTION" in member(wheel, "licenses/bundled/libgomp1/copyright")
    assert member(wheel, "libgomp1/GPL-3") == Path("/usr/share/common-licenses/GPL-3").read_bytes()
    assert "no licence file" not in log


@pytest.mark.parametrize(
    ("headers", "is_warned"),
    [("", True), ("License-File: laptop.txt\n", True), ("License-File: third_party/top/LICENSE\n", False)],
)
def test_a_library_without_a_licence_is_named_unless_the_project_has_one(tmp_path, headers, is_warned):
    library = shared_library(tmp_path / "outside/libtop.so.2", "int top;")
    wheel, log = repair(wheel_that_needs(library, tmp_path, headers), library)
    assert ("bundles libtop.so.2, for which no licence file was found" in log) == is_warned
    assert not any("licenses/" in name for name in names(wheel))


def test_a_build_packs_them_and_a_precompiled_build_keeps_them(project, tmp_path):
    Project(tmp_path).write({
        "env/conda-meta/top.json": conda_record(tmp_path),
        "pkgs/top-2.1/info/licenses/LICENSE": "mit",
    })  # fmt: skip
    library = shared_library(tmp_path / "env/lib/libtop.so", "int top;")
    shared_library(tmp_path / "libuser.so", "int user;", "-Wl,--no-as-needed", library)
    command = '{ run = ["cp", "../libuser.so", "demo"], outputs = ["demo/libuser.so"] }'
    project.configure(f'commands = [{command}]\nlibraries.search = ["../env/lib"]')
    wheel = project.build()
    assert member(wheel, "licenses/bundled/top/LICENSE") == b"mit"
    assert b"pkg:conda/top@2.1" in member(wheel, "wheelset.cdx.json")

    library.unlink()
    again = project.build("--precompiled", wheel, "-o", tmp_path / "again")
    assert member(again, "licenses/bundled/top/LICENSE") == b"mit"


def test_a_licence_that_is_added_to_a_finished_wheel_as_the_hint_says_ends_the_warning(tmp_path):
    library = shared_library(tmp_path / "outside/libtop.so.2", "int top;")
    wheel = wheel_that_needs(library, tmp_path)
    _, log = repair(wheel, library)
    assert "add a file such as licenses/libtop.txt to the wheel's dist-info folder" in log
    files = {name: member(wheel, name) for name in payload(wheel)}
    files["demo-1.0.dist-info/licenses/libtop.txt"] = "mit"
    _, log = repair(make_wheel(tmp_path / "again", files, tag=wheel.stem.split("-", 2)[2]), library)
    assert "bundling" in log
    assert "no licence file" not in log
