"""Unusual shared libraries."""

import json
import re
import shutil
import struct
import tempfile
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.commands import run, wheelset, written
from support.compiling import shared_library
from support.wheels import make_wheel, member, names, payload, readelf, run_path

FROM_OUT = 'files = [{ from = "out", to = "demo" }]'
USER = "int deep(void); int top(void) { return deep(); }"
CALL = "import ctypes, demo; print(ctypes.CDLL(demo.__path__[0] + '/libtop.so').top())"


@pytest.mark.parametrize("path", ["${ORIGIN}/lib:.", "lib:$ORIGIN/../../../../../../../..{tmp}/lib"])
def test_odd_run_paths_keep_no_folder_of_this_machine(project, site, tmp_path, path):
    deep = shared_library(project / "out/lib/libdeep.so", "int deep(void) { return 1; }")
    shared_library(
        project / "out/libtop.so", USER, deep, f"-Wl,-rpath,{path.replace('{tmp}', str(tmp_path))}"
    )
    wheel = project.configure(FROM_OUT).build()
    assert run_path(wheel, "libtop.so", tmp_path)[1] in ("$ORIGIN/lib", "${ORIGIN}/lib")
    assert site.install(wheel).execute(CALL) == "1"


@pytest.mark.parametrize("folder", ["out/lib", "../outside"])
def test_a_need_that_is_an_absolute_path(project, site, tmp_path, folder):
    deep = (project / folder).resolve() / "libdeep.so"
    deep.parent.mkdir(parents=True)
    run("gcc", "-shared", "-fPIC", "-xc", "-", "-o", deep, input="int deep(void) { return 2; }")
    shared_library(project / "out/libtop.so", USER, deep)
    wheel = project.configure(FROM_OUT).build("--strip")
    deep.unlink()
    assert site.install(wheel).execute(CALL) == "2" and str(tmp_path).encode() not in member(
        wheel, "libtop.so"
    )


def test_a_run_path_that_depends_on_the_working_directory_is_an_error(tmp_path):
    library = shared_library(tmp_path / "liba.so", "int a;", "-Wl,-rpath,$ORIGIN::lib")
    wheel = make_wheel(tmp_path, {"demo/liba.so": library.read_bytes()}, tag="py3-none-linux_x86_64")
    assert "depends on the working directory" in wheelset("check", wheel, status=1).stdout


def test_a_bundled_library_with_symbol_versions_and_a_cycle(project, site, tmp_path):
    (tmp_path / "map").write_text("V1 { global: *; };")
    flags = (f"-Wl,--version-script={tmp_path}/map", "-Wl,-rpath,$ORIGIN,--no-as-needed")
    first = shared_library(tmp_path / "outside/libdeep.so", "int x;")
    second = shared_library(tmp_path / "outside/libback.so", "int back(void) { return 3; }", *flags, first)
    shared_library(first, "int back(void); int deep(void) { return back(); }", *flags, second)
    shared_library(project / "out/libtop.so", USER, first, f"-Wl,-rpath,{first.parent}")
    wheel = project.configure(FROM_OUT).build("--strip")
    shutil.rmtree(first.parent)
    assert site.install(wheel).execute(CALL) == "3" and len(payload(wheel)) == 4


@pytest.mark.parametrize(
    ("code", "compiler", "words"),
    [
        (
            "void *dlopen(const char *, int); int deep(void) { return !dlopen(0, 1); }",
            "gcc",
            "dlopen@GLIBC_2.34",
        ),
        (
            "void _ZSt28__throw_bad_array_new_lengthv(void); int deep(void) { _ZSt28__throw_bad_array_new_lengthv(); }",
            "g++",
            "GLIBCXX_3.4.29",
        ),
    ],
)
def test_a_bundled_librarys_symbols_count_for_the_tag(project, tmp_path, code, compiler, words):
    deep = shared_library(tmp_path / "outside/libdeep.so", code, compiler=compiler)
    shared_library(project / "out/libtop.so", USER, deep, f"-Wl,-rpath,{deep.parent}")
    refusal = project.configure(FROM_OUT).refuse(env={"AUDITWHEEL_PLAT": "manylinux2014_x86_64"})
    assert "libdeep" in refusal and words in refusal


def test_a_library_with_no_stack_header_gets_an_executable_one(tmp_path):
    data = bytearray(shared_library(tmp_path / "liba.so", "int a;").read_bytes())
    at = data.index(struct.pack("<I", 0x6474E551))
    data[at : at + 4] = bytes(4)
    wheel = make_wheel(tmp_path, {"demo/liba.so": bytes(data)}, tag="py3-none-linux_x86_64")
    assert "executable stack" in wheelset("check", wheel, status=1).stdout
    (repaired,) = written(wheelset("repair", "--clear-execstack", wheel, "-w", tmp_path / "out"))
    assert re.search(r"GNU_STACK .* RW  ", readelf(repaired, "liba.so", tmp_path, "-lW"))


def test_a_bundled_library_with_an_executable_stack(project, tmp_path):
    deep = shared_library(tmp_path / "outside/libdeep.so", "int deep(void) { return 1; }", "-Wl,-z,execstack")
    shared_library(project / "out/libtop.so", USER, deep, f"-Wl,-rpath,{deep.parent}")
    project.configure(FROM_OUT).build()
    assert "executable stack" in project.log
    wheelset("check", project.append("libraries.clear-execstack = true").build())


def test_two_libraries_of_one_name_that_differ(project, tmp_path):
    for number in (1, 2):
        deep = shared_library(
            tmp_path / f"outside{number}/libdeep.so", f"int deep(void) {{ return {number}; }}"
        )
        shared_library(project / f"out/libtop{number}.so", USER, deep, f"-Wl,-rpath,{deep.parent}")
    wheel = project.configure(FROM_OUT).build()
    assert len([name for name in payload(wheel) if "libdeep" in name]) == 1
    assert f"would load {deep} on this machine, but in the wheel it gets the bundled" in project.log


@settings(max_examples=6)
@given(
    st.lists(
        st.tuples(
            st.sampled_from(["demo", "demo/lib", "other", None]),
            st.sampled_from(["$ORIGIN", "/absent", "$ORIGIN/lib:/absent"]),
            st.booleans(),
        ),
        min_size=1,
        max_size=3,
    )
)
def test_repairing_twice_changes_nothing(chain):
    with tempfile.TemporaryDirectory() as name:
        folder, files, needs = Path(name), {}, []
        for index, (place, path, new_tags) in enumerate([*chain, ("demo", "/absent", True)]):
            flags = f"-Wl,--no-as-needed,--{'en' if new_tags else 'dis'}able-new-dtags,-rpath,{path}"
            needs = [shared_library(folder / f"lib{index}.so", f"int n{index};", flags, *needs)]
            files |= {f"{place}/lib{index}.so": needs[0].read_bytes()} if place else {}
        wheels = [make_wheel(folder, files, tag="py3-none-linux_x86_64")]
        for out in ("once", "twice"):
            wheels += written(
                wheelset("repair", wheels[-1], "-w", folder / out, env={"LD_LIBRARY_PATH": folder})
            )
        assert wheels[1].read_bytes() == wheels[2].read_bytes()
        assert json.loads(wheelset("check", "--json", wheels[2]).stdout)["wheels"][0]["findings"] == []
        assert len([name for name in names(wheels[2]) if name.endswith(".so")]) <= len(chain) + 1
