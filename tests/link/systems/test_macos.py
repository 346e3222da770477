"""macOS wheels, built with Clang and lld and judged by llvm-objdump. Nothing here runs one."""

import os
import sys
from pathlib import Path

import pytest
from macholib.MachO import MachO
from support.commands import run, wheelset, written
from support.platforms import (
    ANSWER,
    MODULE,
    NUMBER,
    llvm,
    llvm_folder,
    load_commands,
    macho,
    signature_holds,
    stand_in_python,
)
from support.wheels import make_wheel, member, payload, raw_members

from wheelset.binary import read_binary
from wheelset.link.systems import Change, system_for
from wheelset.target import Platform, Target
from wheelset.target.python import macos_platform
from wheelset.wheel.content import OnDisk

TAG = f"cp{NUMBER}-cp{NUMBER}-macosx_11_0_arm64"
TARGET = ("--target", "macosx_11_0_arm64")


def wheel_with(folder, *files, tag=TAG):
    contents = {f"demo/{file.name}": file.read_bytes() for file in files}
    return make_wheel(folder, {"demo/__init__.py": "", **contents}, tag=tag)


def installed(path, code, *flags, **more):
    """A library that is known by its full path, as Homebrew's are."""
    return macho(path, code, *flags, name=str(path), **more)


def test_repair_bundles_renames_and_signs(tmp_path):
    deep = installed(tmp_path / "opt/libdeep.dylib", "int deep(void) { return 42; }")
    system = macho(tmp_path / "libz.dylib", "int z;", name="/usr/lib/libz.1.dylib")
    core = installed(
        tmp_path / "opt/libcore.dylib", "int deep(void); int answer(void) { return deep(); }", deep
    )
    wheel = wheel_with(tmp_path, macho(tmp_path / "_m.so", MODULE, core, system, "-rpath", "/builder/lib"))
    assert "libcore.dylib is not in the wheel" in wheelset("check", wheel, status=1).stdout
    (repaired,) = written(wheelset("repair", wheel, "-o", tmp_path / "one"))
    new_core, new_deep = (Path(name).name for name in payload(repaired) if name.startswith("demo.libs/"))
    module = load_commands(repaired, "_m.so", tmp_path)
    library = load_commands(repaired, new_core, tmp_path)
    assert module["LOAD_DYLIB"] == [f"@rpath/{new_core}", "/usr/lib/libz.1.dylib"]
    assert module["RPATH"] == ["@loader_path/../demo.libs"]
    assert library["ID_DYLIB"] == [f"@rpath/{new_core}"]
    assert library["LOAD_DYLIB"] == [f"@rpath/{new_deep}"]
    assert library["RPATH"] == ["@loader_path"]
    assert all(signature_holds(member(repaired, name)) for name in ("_m.so", new_core, new_deep))
    assert ": ok" in wheelset("check", repaired).stdout
    (again,) = written(wheelset("repair", repaired, "-o", tmp_path / "two"))
    assert raw_members(again) == raw_members(repaired)


def test_a_header_without_padding_is_refused(tmp_path):
    core = macho(tmp_path / "libcore.dylib", ANSWER, arch="x86_64")
    module = macho(tmp_path / "_m.so", MODULE, core, arch="x86_64", padded=False)
    files = {"demo/_m.so": module.read_bytes(), f"demo/{'far/' * 30}libcore.dylib": core.read_bytes()}
    wheel = make_wheel(tmp_path, files, tag=TAG.replace("arm64", "x86_64"))
    errors = wheelset("repair", wheel, "-o", tmp_path / "out", status=1).stderr
    assert "more bytes in its header" in errors and "-headerpad_max_install_names" in errors


def test_the_tag_is_checked_against_every_binary(project):
    core = macho(project / "out/libcore.dylib", ANSWER, minimum="13.4")
    module = macho(project / "out/_m.so", MODULE, core, "-rpath", "@loader_path")
    wheel = wheel_with(project / "old", module, core)
    assert "but demo/libcore.dylib needs macOS 13.4" in wheelset("check", wheel, status=1).stdout
    result = wheelset("repair", wheel, "-o", project / "new")
    assert "needs macOS 13.4, and the tag macosx_13_0_arm64 lets pip install it on 13.0" in result.stderr
    meant = wheelset("repair", wheel, "-o", project / "meant", env={"MACOSX_DEPLOYMENT_TARGET": "13.4"})
    assert "warning" not in meant.stderr
    (repaired,) = written(result)
    assert repaired.name.endswith("macosx_13_0_arm64.whl")
    project.configure('files = [{ from = "out/*", to = "demo" }]')
    assert "cannot be tagged macosx_11_0_arm64: demo/libcore.dylib needs macOS 13.4" in project.refuse(
        *TARGET
    )
    assert project.build("--target", "macos_arm64").name.endswith("macosx_13_0_arm64.whl")


def test_a_thin_binary_does_not_pass_for_universal2(project):
    wheel = wheel_with(
        project / "old", macho(project / "out/_m.so", MODULE), tag=TAG.replace("arm64", "universal2")
    )
    assert (
        "demo/_m.so is built for aarch64, and the wheel is tagged"
        in wheelset("check", wheel, status=1).stdout
    )
    narrowed = wheelset("repair", wheel, "-o", project / "new")
    assert "one architecture only" in narrowed.stderr
    assert written(narrowed)[0].name.endswith("macosx_11_0_arm64.whl")
    wheelset("repair", wheel, "--plat=macosx_11_0_universal2", "-o", project / "both", status=1)
    project.configure('files = [{ from = "out/*", to = "demo" }]')
    assert "built for aarch64, and the wheel is for x86_64" in project.refuse("--target", "macos_x86_64")


def test_what_resolves_already_is_not_edited(project):
    core = macho(project / "out/libcore.dylib", ANSWER, name="@loader_path/libcore.dylib", padded=False)
    module = macho(project / "out/_m.so", MODULE, core, padded=False)
    wheel = project.configure('files = [{ from = "out/*", to = "demo" }]').build(*TARGET)
    assert [member(wheel, file.name) for file in (core, module)] == [core.read_bytes(), module.read_bytes()]


def test_a_split_and_stripped_release_names_no_folder_of_this_machine(project, tmp_path):
    core = installed(
        project / "out/lib/libcore.dylib",
        "static int hidden(void) { return 1; } int answer(void) { return hidden(); }",
    )
    macho(project / "out/_m.so", MODULE, core, "-rpath", core.parent, "-rpath", "@loader_path/kept")
    library, main = project.configure(
        'files = [{ from = "out", to = "demo" }]\nparts.libdemo = { files = ["demo/lib/**"], package = "libdemo" }',
        'version = "1.0"\ndynamic = ["dependencies"]',
    ).build_all(*TARGET, "--strip")
    commands = load_commands(main, "_m.so", tmp_path)
    assert commands["RPATH"] == ["@loader_path/kept", "@loader_path/../libdemo/lib"]
    assert (
        commands["LOAD_DYLIB"]
        == load_commands(library, ".dylib", tmp_path)["ID_DYLIB"]
        == ["@rpath/libcore.dylib"]
    )
    for data in (member(main, "_m.so"), member(library, ".dylib")):
        assert signature_holds(data) and bytes(tmp_path) not in data and b"_hidden" not in data
    assert library.name == "libdemo-1.0-py3-none-macosx_11_0_arm64.whl"
    assert wheelset("check", library, main).stdout.count(": ok") == 2


def test_a_universal2_extension_with_a_bundled_library(project, tmp_path):
    name = str(tmp_path / "libcore.dylib")
    tools = tmp_path / "tools"
    thin = [
        macho(tmp_path / a / "libcore.dylib", ANSWER, arch=a, name=name, minimum="10.15")
        for a in ("arm64", "x86_64")
    ]
    run(llvm("llvm-lipo"), "-create", *thin, "-output", name)
    tools.mkdir()
    (tools / "lipo").symlink_to(llvm("llvm-lipo"))
    project.write({"m.c": MODULE}).configure(
        f'[[tool.wheelset.extensions]]\nname = "demo._m"\nsources = ["m.c"]\nlibraries = ["{name}"]'
    )
    env = {
        "CC": f"{llvm_folder('clang') / 'clang'} -target x86_64-apple-darwin -B{tools}",
        "LDFLAGS": "-fuse-ld=lld -nostdlib",
        "MACOSX_DEPLOYMENT_TARGET": "10.15",
    }
    python = stand_in_python(tmp_path / "python", "macos")
    wheel = project.build("--target", "macos_universal2", "--target-python", python, env=env)
    assert wheel.name.endswith("-macosx_10_15_universal2.whl")
    commands = load_commands(wheel, f"_m.cpython-{NUMBER}-darwin.so", tmp_path)
    assert len(MachO(str(tmp_path / "otool-input")).headers) == 2
    assert commands["RPATH"] == ["@loader_path/../demo.libs"] * 2
    assert sorted(commands["minos"]) == ["10.15", "11.0"]
    assert ": ok" in wheelset("check", wheel).stdout


@pytest.mark.parametrize(
    ("env", "tag"),
    [
        ({}, "macosx_10_13_x86_64"),
        ({"ARCHFLAGS": "-arch arm64"}, "macosx_11_0_arm64"),
        (
            {"ARCHFLAGS": "-arch arm64 -arch x86_64", "MACOSX_DEPLOYMENT_TARGET": "12.3"},
            "macosx_12_0_universal2",
        ),
    ],
)
def test_archflags_and_the_deployment_target_decide_the_tag(env, tag):
    assert macos_platform("x86_64", "10.13", env).tag == tag


def test_on_macos_codesign_follows_the_edit(tmp_path):
    """codesign is mocked by a script that keeps the file which it was given."""
    tools = tmp_path / "tools"
    tools.mkdir()
    (tools / "codesign").write_text(
        f'#!/bin/sh\n[ "$1 $2 $3" = "--force --sign -" ] && /bin/cp "$4" {tmp_path}/signed\n'
    )
    (tools / "codesign").chmod(0o755)
    platform = Platform("macos", "aarch64")
    content = OnDisk(macho(tmp_path / "_m.so", MODULE, "-rpath", "/old"))
    target = Target(Target.probe(sys.executable, os.environ).python, platform, {"PATH": str(tools)})
    change = Change(run_path=["@loader_path"])
    edited = system_for(platform).rewrite(
        content, read_binary(content, ""), change, tmp_path / "copy", target
    )
    assert read_binary(edited, "").run_path == ("@loader_path",)
    assert (tmp_path / "signed").read_bytes() == edited.read()


@pytest.mark.parametrize(
    ("arch", "minimum", "tag"),
    [("x86_64", "10.15", "macosx_10_13_x86_64"), ("arm64", "14.0", "macosx_11_0_arm64.macosx_14_0_arm64")],
)
def test_macos_tags_that_are_just_too_old(tmp_path, arch, minimum, tag):
    library = macho(tmp_path / "liba.dylib", ANSWER, arch=arch, minimum=minimum)
    wheel = make_wheel(tmp_path, {"demo/liba.dylib": library.read_bytes()}, tag=f"py3-none-{tag}")
    assert f"needs macOS {minimum}" in wheelset("check", wheel, status=1).stdout
