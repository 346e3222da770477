"""Random edits of a project, after each of which an incremental build must equal a clean one."""

import itertools
import os
import random
import shutil
import zipfile

from support.commands import run
from support.projects import BUILD_SYSTEM, Project

LONG_AGO = 1e9
COMMON = """
[project]
name = "demo"
version = "1.0"
[tool.wheelset]
packages = ["demo"]
options.MODE = { default = 1 }
variants.one = { default = true, local = "one" }
variants.two = { local = "two", options = { MODE = 2 } }
"""
MAIN = """
#include "own.h"
#include "ignored.h"
#include <found.h>
#include <above.h>
#if __has_include("maybe.h")
#include "maybe.h"
#else
#define MAYBE 0
#endif
#if __has_include(<by_variable.h>)
#include <by_variable.h>
#else
#define BY_VARIABLE 0
#endif
#ifndef FLAG
#define FLAG 0
#endif
#ifndef COMPILER
#define COMPILER 0
#endif
int archived(void);
int values[] = {OWN, IGNORED, FOUND, ABOVE, MAYBE, BY_VARIABLE, FLAG, COMPILER, MODE, EXTRA};
int first(void) { return archived(); }
int second(void) { return 2; }
"""
CMAKE = """
cmake_minimum_required(VERSION 3.21)
project(demo C)
file(STRINGS number.txt NUMBER)
file(GLOB SOURCES c/*.c ../core/*.c)
if(EXISTS ${CMAKE_SOURCE_DIR}/switch.txt)
  math(EXPR NUMBER "${NUMBER} + 1000")
endif()
configure_file(mode.h.in ${CMAKE_SOURCE_DIR}/made/mode.h)
add_custom_command(OUTPUT table.c COMMAND cp ${CMAKE_SOURCE_DIR}/table.in table.c DEPENDS table.in VERBATIM)
add_library(x SHARED ${SOURCES} table.c)
set_target_properties(x PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_SOURCE_DIR}/made)
target_compile_options(x PRIVATE -include ${CMAKE_SOURCE_DIR}/made/mode.h)
target_compile_definitions(x PRIVATE EXTRA=${NUMBER}$ENV{DIGIT})
target_include_directories(x PRIVATE ${CMAKE_BINARY_DIR} first second ../core)
target_link_options(x PRIVATE -L${CMAKE_SOURCE_DIR}/vendor)
target_link_libraries(x PRIVATE -larchived)
target_link_options(x PRIVATE -Wl,--version-script=${CMAKE_SOURCE_DIR}/exports.map)
install(TARGETS x DESTINATION demo)
install(DIRECTORY data DESTINATION demo)
"""
EXTENSION = """
[[tool.wheelset.extensions]]
name = "demo.libx"
sources = ["c/*.c", "../core/*.c"]
include-dirs = ["first", "second", "../core"]
defines = { EXTRA = 0, MODE = 1 }
libraries = ["archived"]
library-dirs = ["vendor"]
link-flags = ["-Wl,--version-script=exports.map"]
[[tool.wheelset.when]]
if = { MODE = 2 }
extensions = [{ name = "demo.libx", defines = { MODE = 2 } }]
"""
COMMANDS = """
[[tool.wheelset.commands]]
run = ["{python}", "generate.py"]
inputs = ["schemas/*"]
outputs = ["demo/*.py"]
[[tool.wheelset.commands]]
run = ["make", "-s"]
inputs = ["c/*.c", "../core/*.c", "first/*.h", "second/*.h", "exports.map", "vendor/*.a"]
outputs = ["made/*.so"]
[[tool.wheelset.files]]
from = "made/*.so"
to = "demo"
"""
MAKEFILE = """
OBJECTS = $(patsubst %.c,%.o,$(sort $(wildcard c/*.c ../core/*.c)))
made/libx.so: $(OBJECTS)
\tmkdir -p made
\t$(CC) -shared $^ -Lvendor -larchived -Wl,--version-script=exports.map -o $@
%.o: %.c
\t$(CC) $(CFLAGS) -fPIC -DEXTRA=0 -DMODE=$(MODE) -Ifirst -Isecond -I../core -c $< -o $@
"""
GENERATOR = """
import os, pathlib
for schema in pathlib.Path("schemas").iterdir():
    pathlib.Path(f"demo/{schema.name}_made.py").write_text(f"# {schema.read_text()} {os.environ['MODE']}")
"""
# A file of this name beside the compiler is a script that it runs once, when it has compiled something.
COMPILER = """#!/bin/sh
{gcc} -DCOMPILER={number} "$@" || exit
case "$*" in *main.c*) if [ -e "{pending}" ]; then sh "{pending}"; rm "{pending}"; fi ;; esac
"""


class Walk:
    """A project in a monorepo, built with `kind`: "cmake", "extensions" or "make"."""

    def __init__(self, kind, seed, folder):
        self.kind = kind
        self.random = random.Random(f"{kind} {seed}")
        self.folder = folder
        self.top = folder / "work" / "repository"
        self.project = Project(self.top / "python")
        self.files = {}
        """What the user has written, by path from the project."""
        self.variant = "one"
        self.env = {}
        self.history = []
        self.earlier_wheels = []
        self.accepted = 0
        self.refused = 0
        self._count = 0
        self._write_project()

    def take_steps(self, count):
        edits = []
        self.check()
        for _ in range(count):
            if not edits:
                edits = self._edits()
                self.random.shuffle(edits)
            for edit in [edits.pop() for _ in range(min(len(edits), self.random.choice([1, 1, 2])))]:
                self.history.append(edit.__name__)
                edit()
            self.check()

    def check(self):
        incremental = self._build(self.project)
        clean = self._build(self._fresh_checkout("clean"))
        self._compare(_members(incremental), _members(clean), "the incremental wheel differs")
        for path, content in self.files.items():
            assert (self.project / path).read_bytes() == content, self._story(f"{path} was changed")
        if self.earlier_wheels:
            self._offer(self.random.choice(self.earlier_wheels[-2:]), clean)
        self.earlier_wheels.append(incremental)

    def _offer(self, precompiled, clean):
        checkout = self._fresh_checkout("contributor")
        arguments = ["--variant", self.variant, "--precompiled", precompiled]
        result = checkout.run("build", *arguments, env=self.env, status=None)
        if result.returncode or "other flags or compilers" in result.stderr:
            self.refused += 1
            return
        self.accepted += 1
        taken = _members(checkout / result.stdout.strip(), with_record=False)
        self._compare(taken, _members(clean, with_record=False), "a stale precompiled wheel was accepted")

    def _compare(self, members, expected, fault):
        for name in sorted(members.keys() | expected.keys(), key=lambda name: ".dist-info/" in name):
            lines = [table.get(name, b"absent").splitlines() for table in (members, expected)]
            assert members.get(name) == expected.get(name), self._story(
                f"{fault} in {name}: {_first_difference(*lines)}"
            )

    def _build(self, project):
        output = self.folder / "wheels" / str(self._next())
        return project.build("--variant", self.variant, "-o", output, env=self.env)

    def _fresh_checkout(self, name):
        top = self.folder / name / "repository"
        shutil.rmtree(top, ignore_errors=True)
        shutil.copytree(self.top / ".git", top / ".git")
        return Project(top / "python").write(self.files)

    def _story(self, fault):
        return f"{fault}, after {', '.join(self.history[-6:])}"

    def _next(self):
        self._count += 1
        return self._count

    def _write_project(self):
        tables = {"cmake": "", "extensions": EXTENSION, "make": COMMANDS}
        files = {
            "pyproject.toml": BUILD_SYSTEM + COMMON + tables[self.kind],
            "../.gitignore": "ignored.h\nmade/\n*.o\n*_made.py\n",
            "demo/__init__.py": "",
            "c/main.c": MAIN,
            "c/own.h": "#define OWN 0",
            "c/ignored.h": "#define IGNORED 0",
            "first/unused.h": "",
            "second/found.h": "#define FOUND 0",
            "../core/above.h": "#define ABOVE 0",
            "../core/core.c": "int core = 0;",
            "exports.map": "{ global: *; };",
        }
        if self.kind == "cmake":
            files |= {"CMakeLists.txt": CMAKE, "number.txt": "1", "table.in": "int table;", "data/a.txt": ""}
            files |= {"mode.h.in": "#define MODE @MODE@"}
        if self.kind == "make":
            files |= {"Makefile": MAKEFILE, "generate.py": GENERATOR, "schemas/a": ""}
        for path, text in files.items():
            self._write(path, text)
        self.rebuild_the_static_library()
        Project(self.top).commit()

    def _write(self, path, content):
        if isinstance(content, str):
            content = content.encode() + b"\n"
        self.files[path] = content
        self.project.write({path: content})
        if self.random.random() < 0.6:
            os.utime(self.project / path, (LONG_AGO, LONG_AGO))

    def _toggle(self, path, content):
        if self.files.pop(path, None) is None:
            self._write(path, content)
        else:
            (self.project / path).unlink()

    def _edits(self):
        edits = [
            self.edit_a_header, self.edit_an_ignored_header, self.edit_a_header_above, self.edit_a_source_above,
            self.add_or_remove_a_source, self.hide_a_header, self.add_or_remove_a_tested_header,
            self.edit_the_version_script, self.rebuild_the_static_library, self.edit_python, self.change_nothing,
            self.switch_the_variant, self.switch_the_compiler, self.change_the_flags, self.change_a_search_variable,
            self.fail_a_build, self.save_during_a_build,
        ]  # fmt: skip
        if self.kind == "cmake":
            edits += [
                self.edit_what_cmake_reads,
                self.add_or_remove_what_cmake_tests,
                self.edit_a_custom_input,
            ]
            edits += [
                self.add_or_drop_a_configured_header,
                self.change_a_cmake_variable,
                self.add_or_remove_data,
            ]
        if self.kind == "make":
            edits += [self.add_or_remove_a_schema, self.edit_the_generator]
        return edits

    def edit_a_header(self):
        self._write("c/own.h", f"#define OWN {self._next()}")

    def edit_an_ignored_header(self):
        self._write("c/ignored.h", f"#define IGNORED {self._next()}")

    def edit_a_header_above(self):
        self._write("../core/above.h", f"#define ABOVE {self._next()}")

    def edit_a_source_above(self):
        self._write("../core/core.c", f"int core = {self._next()};")

    def add_or_remove_a_source(self):
        folder, name = self.random.choice([("c", "near"), ("../core", "far")])
        self._toggle(f"{folder}/{name}.c", f"int {name} = {self._next()};")

    def hide_a_header(self):
        self._toggle("first/found.h", f"#define FOUND {self._next()}")

    def add_or_remove_a_tested_header(self):
        self._toggle("c/maybe.h", f"#define MAYBE {self._next()}")

    def edit_the_version_script(self):
        hidden = self.random.choice(["first", "second"])
        self._write("exports.map", f"V{self._next()} {{ global: *; local: {hidden}; }};")

    def rebuild_the_static_library(self):
        source = f"int archived(void) {{ return {self._next()}; }}"
        run("gcc", "-fPIC", "-c", "-xc", "-", "-o", "archived.o", input=source, cwd=self.folder)
        run("ar", "rcsD", "libarchived.a", "archived.o", cwd=self.folder)
        self._write("vendor/libarchived.a", (self.folder / "libarchived.a").read_bytes())

    def edit_python(self):
        self._write("demo/mine.py", f"WORK = {self._next()}")

    def change_nothing(self):
        pass

    def switch_the_variant(self):
        self.variant = {"one": "two", "two": "one"}[self.variant]

    def switch_the_compiler(self):
        folder = self.folder / "compilers" / self.random.choice("ab")
        text = COMPILER.format(gcc=shutil.which("gcc"), number=self._next(), pending=self.folder / "pending")
        (Project(folder).write({"cc": text}) / "cc").chmod(0o755)
        self.env["PATH"] = f"{folder}{os.pathsep}{os.environ['PATH']}"

    def change_the_flags(self):
        self.env["CFLAGS"] = self.random.choice([None, f"-DFLAG={self._next()}"])

    def change_a_search_variable(self):
        folder = self.folder / "headers" / str(self._next())
        Project(folder).write({"by_variable.h": f"#define BY_VARIABLE {self._next()}"})
        self.env["CPATH"] = self.random.choice([None, folder, folder])

    def fail_a_build(self):
        self.edit_a_header()
        self._toggle("c/zbroken.c", "not C")
        self.project.refuse("--variant", self.variant, "--jobs=1", env=self.env)
        self._toggle("c/zbroken.c", "")
        self.edit_a_header()

    def save_during_a_build(self):
        self.switch_the_compiler()
        text = f"#define OWN {self._next()}\n"
        header = self.project / "c/own.h"
        (self.folder / "pending").write_text(
            f"printf '{text}' > '{header}'; touch -t 200101010000 '{header}'"
        )
        self.files["c/own.h"] = text.encode()
        self.earlier_wheels.append(self._build(self.project))

    def edit_what_cmake_reads(self):
        self._write("number.txt", str(self._next()))

    def add_or_remove_what_cmake_tests(self):
        self._toggle("switch.txt", "")

    def edit_a_custom_input(self):
        self._write("table.in", f"int table = {self._next()};")

    def add_or_drop_a_configured_header(self):
        self._toggle("found.h.in", f"#define FOUND {self._next()}")
        line = "configure_file(found.h.in found.h)" if "found.h.in" in self.files else ""
        self._write("CMakeLists.txt", CMAKE + line)

    def change_a_cmake_variable(self):
        self.env["DIGIT"] = self.random.choice([None, "1", "2"])

    def add_or_remove_data(self):
        self._toggle("data/b.txt", str(self._next()))

    def add_or_remove_a_schema(self):
        self._toggle("schemas/b", str(self._next()))

    def edit_the_generator(self):
        self._write("generate.py", GENERATOR.replace("# ", f"# {self._next()} "))


def _members(wheel, with_record=True):
    """The content of each member. RECORD would only repeat a difference."""
    left_out = ("/RECORD",) if with_record else ("/RECORD", "/wheelset-build.json")
    with zipfile.ZipFile(wheel) as archive:
        return {name: archive.read(name) for name in archive.namelist() if not name.endswith(left_out)}


def _first_difference(lines, expected):
    pairs = itertools.zip_longest(lines, expected, fillvalue=b"")
    return next(((line[:80], other[:80]) for line, other in pairs if line != other), None)
