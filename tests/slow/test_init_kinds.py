"""Small projects of many shapes, each moved by `wheelset init --prove`, which compares it with its own old build."""

import pytest
from support import need, need_module
from support.compiling import module_source
from support.setup_py import MODULE, script
from support.wheels import make_wheel

pytestmark = pytest.mark.slow

DEMO = "version='1.0', packages=['demo'], "
PLAIN = DEMO + "ext_modules=[Extension('demo._m', ['m.c'])]"
MAKE_LIBRARY = "libk.a: k.c\n\t$(CC) -fPIC -c k.c && ar rcs libk.a k.o\n"
WITH_K = module_source("_m", "k()", "int k(void);")
KINDS = {
    "options in setup.cfg": {
        "setup.py": script(PLAIN),
        "setup.cfg": "[build_ext]\ninclude_dirs = inc\nparallel = 2\n",
        "MANIFEST.in": "include inc/*.h",
        "inc/n.h": "#define N 42",
        "m.c": module_source("_m", "N", "#include <n.h>"),
    },
    "extensions in pyproject.toml": {
        "pyproject.toml": '[project]\nname = "demo"\nversion = "1"\n[tool.setuptools]\npackages = ["demo"]\n'
        'ext-modules = [{ name = "demo._m", sources = ["m.c"] }]',
    },
    "distutils, in Latin-1 with CRLF": {
        "setup.py": ("# coding: latin-1\n# \xe9\n" + script(PLAIN).replace("setuptools", "distutils.core"))
        .replace("\n", "\r\n")
        .encode("latin-1"),
    },
    "make through a shell": {
        "setup.py": script(
            DEMO + "ext_modules=[Extension('demo._m', ['m.c'], libraries=['k'], library_dirs=['k'])]",
            "import os\nos.system('cd k && make')",
        ),
        "MANIFEST.in": "include k/Makefile k/k.c",
        "k/Makefile": MAKE_LIBRARY,
        "k/k.c": "int k(void) { return 42; }",
        "m.c": WITH_K,
    },
    "a module that make builds": {
        "setup.py": script(
            DEMO + "cmdclass={'build_ext': Make}, ext_modules=[Extension('demo._m', [])]",
            """
            import shutil, subprocess, sysconfig
            from setuptools.command.build_ext import build_ext
            class Make(build_ext):
                def build_extension(self, ext):
                    subprocess.check_call(["make", "INCLUDE=" + sysconfig.get_path("include")])
                    shutil.copy("out.so", self.get_ext_fullpath(ext.name))
            """,
        ),
        "MANIFEST.in": "include Makefile m.c",
        "Makefile": "out.so: m.c\n\t$(CC) -shared -fPIC -I$(INCLUDE) m.c -o out.so\n",
    },
    "a build_py that writes data": {
        "setup.py": script(
            PLAIN + ", cmdclass={'build_py': Data}",
            """
            from setuptools.command.build_py import build_py
            class Data(build_py):
                def run(self):
                    super().run()
                    open(self.build_lib + "/demo/table.py", "w").write(f"squares = {[n * n for n in range(9)]}")
            """,
        ),
    },
    "a generator that the script compiles": {
        "setup.py": script(
            PLAIN,
            """
            import subprocess
            subprocess.check_call(["cc", "gen.c", "-o", "gen"])
            subprocess.check_call("./gen > n.h", shell=True)
            """,
        ),
        "MANIFEST.in": "include gen.c",
        "gen.c": '#include <stdio.h>\nint main(void) { puts("#define N 42"); }',
        "m.c": module_source("_m", "N", '#include "n.h"'),
    },
    "pybind11's helpers": {
        "setup.py": script(
            DEMO + "ext_modules=[Pybind11Extension('demo._m', ['m.cpp'])], cmdclass={'build_ext': build_ext}",
            "from pybind11.setup_helpers import *\nParallelCompile().install()",
        ),
        "m.cpp": module_source("_m"),
    },
    "SWIG": {
        "setup.py": script(DEMO + "ext_modules=[Extension('demo._m', ['demo/m.i'])]"),
        "demo/m.i": "%module m\n%inline %{ int value(void) { return 42; } %}",
    },
}


@pytest.fixture(autouse=True)
def _tools():
    need("gcc", "g++", "make", "swig")
    need_module("setuptools", "pybind11")


@pytest.mark.parametrize("kind", KINDS)
def test_it_is_proved_and_its_module_works(project, site, kind):
    project.write({"demo/__init__.py": "", "m.c": module_source("_m"), **KINDS[kind]})
    project.run("init", "--yes", "--prove")
    assert site.install(project.build()).execute(MODULE) == "42"


def test_a_project_in_a_subfolder_reads_from_above(project, site):
    inner = type(project)(project / "python é")
    inner.write(
        {
            "demo/__init__.py": "",
            "setup.py": script(PLAIN.replace("['m.c']", "glob('../core/*.c')"), "from glob import glob"),
        }
    )
    project.write({"core/m.c": WITH_K, "core/k.c": "int k(void) { return 42; }"}).commit()
    inner.run("init", "--yes")
    assert site.install(inner.build()).execute(MODULE) == "42"


def test_missing_build_requirements_are_fetched_without_those_that_are_there(project, tmp_path):
    make_wheel(
        tmp_path / "w",
        {"outer.py": "from inner import N"},
        "outer",
        headers="Requires-Dist: inner\nRequires-Dist: pytest\n",
    )
    make_wheel(tmp_path / "w", {"inner.py": "N = '4.2'"}, "inner")
    files = {
        "pyproject.toml": '[build-system]\nrequires = ["outer"]',
        "setup.py": script("version=outer.N, packages=['demo']", "import outer"),
        "demo/__init__.py": "",
    }
    project.write(files).run("init", "--yes", env={"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": tmp_path / "w"})
    assert project.build().name.startswith("demo-4.2-")
