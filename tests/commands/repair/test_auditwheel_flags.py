"""The flags and variables that `repair` shares with auditwheel."""

import os
import shutil
import sys
import zipfile
import zlib
from pathlib import Path

import pytest
from support.commands import wheelset, written
from support.compiling import shared_library
from support.foreign import MODULE, VALUE, findings, wheel_with
from support.wheels import make_wheel, member, payload


@pytest.fixture
def repair(tmp_path):
    def repaired(*arguments, env=None):
        (wheel,) = written(wheelset("repair", "-w", tmp_path / "out", *arguments, env=env))
        return wheel

    return repaired


@pytest.fixture
def refusal(tmp_path):
    def said(*arguments, env=None, status=1):
        result = wheelset("repair", "-w", tmp_path / "none", *arguments, env=env, status=status)
        assert not list(tmp_path.glob("none/*"))
        return result.stderr

    return said


@pytest.fixture
def raw(tmp_path, built):
    """A wheel whose module has a run path to a library outside it."""
    return wheel_with(tmp_path, built, "absolute", platform="linux_x86_64", library=False)


def test_lib_sdir_names_the_folder_of_bundled_libraries(repair, raw, site):
    wheel = repair("-L", "/.libs/", raw)
    assert [os.path.dirname(name) for name in payload(wheel) if "libtop" in name] == ["demo/.libs"]
    assert site.install(wheel).execute(VALUE) == "42"


@pytest.mark.parametrize("suffix", ["/../..", "-1.0.dist-info"])
def test_lib_sdir_stays_among_the_installed_files(refusal, raw, suffix):
    assert "reserved for metadata" in refusal(f"--lib-sdir={suffix}", raw, status=2)


def test_no_update_tags_bundles_and_keeps_the_name(repair, raw):
    wheel = repair("--no-update-tags", "--plat", "manylinux_2_28_x86_64", raw)
    assert wheel.name == raw.name
    assert any("libtop-" in name for name in payload(wheel))
    assert findings(wheel) == []


def test_no_update_tags_does_not_keep_a_false_tag(refusal, tmp_path, built):
    assert "leave out --no-update-tags" in refusal("--no-update-tags", wheel_with(tmp_path, built, "recent"))


def test_the_zip_level_applies_to_every_file(repair, tmp_path, built):
    text = " ".join(str(number**2) for number in range(5000)).encode()
    original = wheel_with(tmp_path, built, more={"demo/squares.txt": text})

    def packed_size(*arguments, env=None):
        with zipfile.ZipFile(repair(*arguments, original, env=env)) as archive:
            return archive.getinfo("demo/squares.txt").compress_size

    def size_at(level):
        stream = zlib.compressobj(level, wbits=-15)
        return len(stream.compress(text) + stream.flush())

    variable = {"AUDITWHEEL_ZIP_COMPRESSION_LEVEL": "1"}
    assert packed_size(env=variable) == size_at(1)
    assert packed_size("-z", "9", env=variable) == size_at(9)
    assert packed_size("-z0") == len(text)


@pytest.mark.parametrize("name", ["AUDITWHEEL_ZIP_COMPRESSION_LEVEL", "AUDITWHEEL_PATCHER"])
def test_a_wrong_variable_is_named(refusal, raw, name):
    assert f'{name} is "11"' in refusal(raw, env={name: "11"}, status=2)


def test_the_order_of_the_search(repair, refusal, tmp_path, built):
    original = wheel_with(tmp_path, built, "bare", library=False)
    for number in (1, 2, 3):
        shared_library(tmp_path / f"{number}/libtop.so", f'char top[] = "copy {number}";')
    usual = {"LD_LIBRARY_PATH": str(tmp_path / "1")}
    both = {**usual, "AUDITWHEEL_LD_LIBRARY_PATH": f"/nowhere:{tmp_path / '2'}"}

    def bundled(*arguments, env):
        wheel = repair(*arguments, original, env=env)
        (name,) = [name for name in payload(wheel) if "libtop" in name]
        return member(wheel, name)

    assert b"copy 2" in bundled(env=both)
    assert b"copy 3" in bundled("--ldpaths", tmp_path / "3", env=usual)
    assert b"copy 2" in bundled("--ldpaths", tmp_path / "3", env=both)
    assert "cannot be found" in refusal("--ldpaths=", original, env=usual)


def test_a_pure_wheel_is_copied_only_on_request(repair, refusal, tmp_path):
    pure = make_wheel(tmp_path, {"demo/__init__.py": ""})
    assert "--allow-pure-python-wheel" in refusal(pure)
    copy = repair("--allow-pure-python-wheel", "--plat", "manylinux_2_28_x86_64", pure)
    assert copy.name == pure.name
    assert copy.read_bytes() == pure.read_bytes()


def test_no_patcher_serves_only_a_wheel_that_needs_no_edit(repair, refusal, raw, tmp_path, built):
    assert "must be edited" in refusal(raw, env={"AUDITWHEEL_PATCHER": "none"})
    wheel = repair("--patcher", "none", "--exclude", "libtop.so", raw)
    assert "manylinux" in wheel.name
    assert member(wheel, MODULE) == built["absolute"]


def test_the_chosen_patcher_is_the_one_that_runs(repair, refusal, raw, tmp_path, site):
    folder = tmp_path / "bin"
    folder.mkdir()
    env = {"PATH": str(folder)}
    assert "lief-patchelf, which is not on PATH" in refusal("--patcher", "lief-patchelf", raw, env=env)

    patchelf = shutil.which("patchelf", path=f"{Path(sys.executable).parent}:{os.environ['PATH']}")
    script = folder / "lief-patchelf"
    script.write_text(f'#!/bin/sh\necho "$1" >> "$0.log"\nexec "{patchelf}" "$@"\n')
    script.chmod(0o755)
    wheel = repair("--patcher", "lief-patchelf", raw, env=env)
    assert "--replace-needed" in (folder / "lief-patchelf.log").read_text()
    assert site.install(wheel).execute(VALUE) == "42"


def test_a_raised_processor_level_must_be_meant(repair, refusal, tmp_path):
    library = shared_library(tmp_path / "libfast.so", "int fast;", "-Wl,-z,x86-64-v3")
    original = make_wheel(tmp_path, {"demo/libfast.so": library.read_bytes()}, tag="py3-none-linux_x86_64")
    assert "demo/libfast.so needs x86-64-v3" in refusal(original)
    assert "manylinux" in repair("--disable-isa-ext-check", original).name
