"""An incremental build by make gives what a clean one gives."""

import os
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from support.commands import run
from support.projects import Project
from support.wheels import member

MAKEFILE = b"""\
out/libx.so: $(patsubst %.c,%.o,$(wildcard *.c))
\tmkdir -p out; $(CC) -shared *.o -o $@
%.o: %.c
\t@echo compiling $<; $(CC) -DN=$(N) -I../include -fPIC -c $<
"""
SOURCES = {
    "native/Makefile": MAKEFILE,
    "native/a.c": '#include "n.h"\nint b(void) __attribute__((weak));\nint v(void) { return N + H + (b ? 100 : 0); }',
    "native/c.c": "int c;",
    "include/n.h": "#define H 0\n",
}
RULES = 'options.N = { default = 1 }\nfiles = [{ from = "native/out/*.so", to = "demo" }]\n'
DECLARED = 'commands = [{ run = ["make", "-C", "native"], inputs = ["native/*.c"], outputs = ["native/out/*.so"] }]\n'
UNDECLARED = 'commands = [{ run = ["make", "-C", "native"] }]\n'
VARIANTS = 'variants.a = { default = true, local = "a" }\nvariants.b = { local = "b", options = { N = 2 } }\n'


def value(wheel):
    library = wheel.with_suffix(".so")
    library.write_bytes(member(wheel, "libx.so"))
    return int(run(sys.executable, "-c", f"import ctypes; print(ctypes.CDLL({str(library)!r}).v())").stdout)


def write_with_old_date(project, path, text):
    os.utime(project.write({path: text}) / path, (1e9, 1e9))


@pytest.mark.parametrize("command", [DECLARED, UNDECLARED], ids=["declared", "undeclared"])
def test_edits_that_make_would_miss_are_built_and_no_others(project, command):
    project.write({**SOURCES, "native/b.c": "int b(void) { return 0; }"}).configure(RULES + command)
    assert value(project.build()) == 101
    project.write({"demo/__init__.py": "edited = 1"}).build()
    assert "compiling" not in project.log

    write_with_old_date(project, "include/n.h", "#define H 10\n")
    assert value(project.build()) == 111
    assert (project / "native/a.c").stat().st_mtime < (project / "native/a.o").stat().st_mtime

    write_with_old_date(project, "native/c.c", "int d;")
    project.build()
    assert project.log.count("compiling") == 1
    assert (project / "native/c.c").stat().st_mtime == 1e9

    (project / "native/b.c").unlink()
    assert value(project.build()) == 11
    assert "warning" not in project.log


def test_variants_that_build_at_once_or_in_turn_keep_their_objects_apart(project):
    project.write(SOURCES).configure(RULES + UNDECLARED + VARIANTS)
    with ThreadPoolExecutor() as pool:
        wheels = list(pool.map(lambda name: project.build("--variant", name), "ab"))
    assert list(map(value, wheels)) == [1, 2]
    assert list(map(value, project.build_all("--variant", "all"))) == [1, 2]


@pytest.mark.parametrize("ignored", ["", "*.o\nout/\n"], ids=["unignored", "ignored"])
def test_what_was_made_by_hand_is_not_trusted(project, ignored):
    project.write({**SOURCES, ".gitignore": ignored}).configure(RULES + DECLARED).commit()
    run("make", "-C", project / "native", "N=7")
    assert value(project.build()) == 1
    run("make", "-B", "-C", project / "native", "N=7")
    assert value(project.build()) == 1


def test_a_depfile_names_a_header_that_no_include_line_does(project):
    makefile = MAKEFILE.replace(b"-fPIC", b"-fPIC -MMD -DHEADER='\"../other/h.txt\"'")
    source = "#include HEADER\nint v(void) { return H; }"
    project.write(
        {**SOURCES, "native/Makefile": makefile, "native/a.c": source, "other/h.txt": "#define H 1"}
    )
    project.configure(RULES + DECLARED).build()
    assert value(project.write({"other/h.txt": "#define H 2"}).build()) == 2
    assert project.log.count("compiling") == 1


def test_another_compiler_on_the_path_or_a_variable_of_the_makefile_starts_afresh(project, tmp_path):
    project.write({**SOURCES, "native/Makefile": MAKEFILE.replace(b"$(N)", b"$(NUMBER)")}).configure(
        RULES + DECLARED
    )
    assert value(project.build(env={"NUMBER": "3"})) == 3
    assert value(project.build(env={"NUMBER": "M+4", "CC": "cc -DM=0"})) == 4
    tools = Project(tmp_path / "tools").write({"cc": '#!/bin/sh\nexec gcc "$@" -UM -DM=1\n'})
    (tools / "cc").chmod(0o755)
    path = f"{tools.root}:{os.environ['PATH']}"
    assert value(project.build(env={"NUMBER": "M+4", "CC": "cc -DM=0", "PATH": path})) == 5


def test_a_failed_build_leaves_nothing_current_above_the_project(tmp_path):
    top = Project(tmp_path / "top").write(SOURCES)
    project = Project(top / "python").configure((RULES + DECLARED).replace('"native', '"../native'))
    top.commit()
    project.build()
    top.write({"native/z.c": "oops"})
    project.refuse("-C", "N=2")
    (top / "native/z.c").unlink()
    assert value(project.build()) == 1


def test_a_generated_source_goes_with_an_input_that_only_the_makefile_names(project):
    makefile = MAKEFILE.replace(b"*.c))", b"*.c)) $(patsubst %.in,%.o,$(wildcard *.in))")
    makefile += b"%.c: %.in\n\tcp $< $@\n.SECONDARY:\n"
    project.write({**SOURCES, "native/Makefile": makefile}).configure(RULES + DECLARED).build()
    assert value(project.write({"native/b.in": "int b(void) { return 0; }"}).build()) == 101
    (project / "native/b.in").unlink()
    assert value(project.build()) == 1


def test_a_checkout_without_the_generated_header_takes_the_precompiled_wheel(project, tmp_path):
    files = {**SOURCES, "native/Makefile": MAKEFILE + b"a.o: config.h\nconfig.h:\n\ttouch $@\n"}
    precompiled = project.write(files).configure(RULES + DECLARED).build()
    other = Project(tmp_path / "other").write(files).configure(RULES + DECLARED)
    assert value(other.build("--precompiled", precompiled)) == 1
    assert "n.h" in other.write({"include/n.h": "#define H 1"}).refuse("--precompiled", precompiled)
