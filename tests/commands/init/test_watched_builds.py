"""`wheelset init` translates what a setup.py does, and not only what it declares."""

import os

import pytest
from support import need, need_module
from support.compiling import module_source, shared_library
from support.setup_py import MODULE, migrate, moved, script
from support.wheels import member, payload

DEMO = "version='1.2.3', packages=['demo'], "
CMAKE_LISTS = """
    cmake_minimum_required(VERSION 3.21)
    project(demo C)
    find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)
    python_add_library(_m MODULE WITH_SOABI m.c)
    target_compile_definitions(_m PRIVATE RINGS=${RINGS})
"""


@pytest.fixture(autouse=True)
def _tools():
    need("gcc")
    need_module("setuptools")


def with_build_ext(body, sources="'m.c'", before=""):
    subclass = f"""
{before}
import os, shutil, subprocess, sys
from setuptools.command.build_ext import build_ext
class Custom(build_ext):
    def build_extension(self, ext):
        target = os.path.abspath(self.get_ext_fullpath(ext.name))
        {body}
"""
    return script(
        DEMO + f"cmdclass={{'build_ext': Custom}}, ext_modules=[Extension('demo._m', [{sources}])]", subclass
    )


def test_the_compilers_real_calls_are_translated(project, site):
    body = """
        ext.extra_compile_args = ["-DRINGS=7"]
        self.compiler.compiler_so.append("-fno-common")
        ext.extra_objects = self.compiler.compile(["own.c"], self.build_temp, macros=[("OWN", "30")])
        super().build_extension(ext)
    """
    files = {
        "setup.py": with_build_ext(body).replace(
            DEMO, DEMO + "libraries=[('part', {'sources': ['part.c']})], "
        ),
        "m.c": module_source("_m", "RINGS + own() + part()", "int own(void), part(void);"),
        "own.c": "#ifndef RINGS\nint own(void) { return OWN; }\n#endif\n",
        "part.c": "int part(void) { return 100; }",
    }
    (extension,) = moved(project, files)["extensions"]
    assert extension["file-flags"]["own.c"] == ["-DOWN=30", "-fno-common"]
    assert site.install(project.build()).execute(MODULE) == "137"


def test_a_wheel_without_a_module_of_the_old_build_is_refused(project):
    moved(
        project,
        {
            "setup.py": script(DEMO + "ext_modules=[Extension('demo._m', ['m.c'])]"),
            "m.c": module_source("_m"),
        },
    )
    project.edit("pyproject.toml", '[[tool.wheelset.extensions]]\nname = "demo._m"\nsources = ["m.c"]', "")
    assert "demo/_m" in project.refuse()


def test_feature_probes_get_true_answers_and_are_listed(project, site):
    body = """
        open("probe.c", "w").write("int probe;")
        for flag in ("-fno-such-flag", "-DRINGS=5"):
            try:
                self.compiler.compile(["probe.c"], extra_postargs=[flag])
                ext.extra_compile_args.append(flag)
            except Exception:
                pass
        os.remove("probe.c")
        super().build_extension(ext)
    """
    files = {"setup.py": with_build_ext(body), "m.c": module_source("_m", "RINGS"), "demo/__init__.py": ""}
    _, said = migrate(project, files)
    assert "decided on RINGS" in said
    assert "tested for -fno-such-flag" in said
    assert site.install(project.build()).execute(MODULE) == "5"


def test_an_extension_whose_failure_is_caught_is_optional(project):
    body = """
        try:
            super().build_extension(ext)
        except Exception:
            print("going on without it")
    """
    tool = moved(project, {"setup.py": with_build_ext(body), "m.c": "not C"})
    assert tool["extensions"][0]["optional"] is True
    assert "require" not in tool


def test_a_library_that_a_plain_compiler_call_links_keeps_its_name(project, site):
    body = 'subprocess.run(["gcc", "-shared", "-fPIC", "-DN=4", "k.c", "-o", os.path.dirname(target) + "/libk.so"])'
    tool = moved(project, {"setup.py": with_build_ext(body, sources=""), "k.c": "int k(void) { return N; }"})
    assert "commands" not in tool
    code = "import ctypes, demo; print(ctypes.CDLL(demo.__path__[0] + '/libk.so').k())"
    assert site.install(project.build()).execute(code) == "4"


CONFIGURE = """
        subprocess.check_call(["cmake", "-S", ".", "-B", self.build_temp, "-DRINGS=7", "-DCMAKE_BUILD_TYPE=Release",
                               "-DPython_EXECUTABLE=" + sys.executable, %s])
"""
CMAKE_DRIVERS = {
    "an output folder": (
        CONFIGURE % '"-DCMAKE_LIBRARY_OUTPUT_DIRECTORY=" + os.path.dirname(target)'
        + '        subprocess.check_call(["cmake", "--build", ".", "-j", "2"], cwd=self.build_temp)',
        "install(FILES m.c DESTINATION include)",
    ),
    "an install prefix": (
        CONFIGURE % '"-DCMAKE_INSTALL_PREFIX=" + os.path.dirname(target)'
        + '        subprocess.check_call(["cmake", "--build", self.build_temp, "--target", "install"])',
        "install(TARGETS _m DESTINATION .)",
    ),
    "a copy from the build dir": (
        CONFIGURE % ""
        + '        subprocess.check_call(["cmake", "--build", self.build_temp, "--target", "_m"])\n'
        + "        shutil.copy(os.path.join(self.build_temp, os.path.basename(target)), target)",
        "add_executable(broken EXCLUDE_FROM_ALL m.c)",
    ),
    "a copy of a part of the prefix": (
        CONFIGURE % ""
        + '        subprocess.check_call(["cmake", "--build", self.build_temp])\n'
        + '        subprocess.check_call(["cmake", "--install", self.build_temp, "--prefix", "staged"])\n'
        + '        shutil.copytree("staged/demo", os.path.dirname(target), dirs_exist_ok=True)',
        "install(TARGETS _m DESTINATION demo)\ninstall(FILES m.c DESTINATION include)",
    ),
}


@pytest.mark.parametrize("way", CMAKE_DRIVERS)
def test_cmake_is_taken_over_however_its_outputs_reached_the_wheel(project, site, way):
    need("cmake", "make")
    body, rules = CMAKE_DRIVERS[way]
    files = {
        "setup.py": with_build_ext(body, sources=""),
        "CMakeLists.txt": CMAKE_LISTS + rules,
        "m.c": module_source("_m", "RINGS"),
    }
    tool = moved(project, files)
    assert "commands" not in tool
    assert tool["require"] == ["demo/_m{python.ext-suffix}"]
    (project / "setup.py").unlink()
    wheel = project.build()
    assert [name.partition(".")[0] for name in sorted(payload(wheel))] == ["demo/__init__", "demo/_m"]
    assert site.install(wheel).execute(MODULE) == "7"


def test_a_program_that_generates_a_source_becomes_a_command(project, site):
    body = """
        subprocess.check_call([sys.executable, "generate.py", "made.h"])
        super().build_extension(ext)
    """
    files = {
        "setup.py": with_build_ext(body),
        "generate.py": "import sys; open(sys.argv[1], 'w').write('#define RINGS ' + open('rings').read())",
        "rings": "3",
        "m.c": module_source("_m", "RINGS", '#include "made.h"'),
    }
    tool = moved(project, files)
    assert tool["commands"] == [{"run": ["{python}", "generate.py", "made.h"], "outputs": ["made.h"]}]
    (project / "setup.py").unlink()
    assert site.install(project.write({"rings": "4"}).build()).execute(MODULE) == "4"


def test_setup_py_goes_on_generating_what_only_its_code_can(project, site):
    body = """
        if not os.path.exists("demo/made.c"):
            shutil.copy("m.c.in", "demo/made.c")
        rings = int(open("rings").read()) * (2 if os.getenv("DOUBLE") else 1)
        os.makedirs(self.build_temp, exist_ok=True)
        open(self.build_temp + "/rings.h", "w").write(f"#define RINGS {rings}")
        open(os.path.dirname(target) + "/table.bin", "w").write(str(rings))
        ext.include_dirs.append(self.build_temp)
        ext.define_macros += [("DOUBLED", None)] * bool(os.getenv("DOUBLE"))
        super().build_extension(ext)
    """
    files = {
        "setup.py": with_build_ext(body, sources="'demo/made.c'"),
        "rings": "3",
        "m.c.in": module_source("_m", "RINGS", '#include "rings.h"'),
        ".gitignore": "made.c\n",
        "demo/made.c": "left by an earlier build",
    }
    moved(project, files)
    (project / "demo/made.c").unlink()
    wheel = project.write({"rings": "4"}).build()
    assert "demo/made.c" not in payload(wheel)
    assert member(wheel, "demo/table.bin") == b"4"
    assert site.install(wheel).execute(MODULE) == "4"
    assert member(project.build(env={"DOUBLE": "1"}), "demo/table.bin") == b"8"


def test_files_that_hold_only_the_version_become_templates(project, site):
    before = """
        VERSION = "1.2.3"
        open("demo/about.py", "w").write(f"version = '{VERSION}'\\n")
        open("about.h", "w").write(f'#define TEXT "{VERSION}"\\n')
    """
    setup = script("version=VERSION, packages=['demo'], ext_modules=[Extension('demo._m', ['m.c'])]", before)
    moved(project, {"setup.py": setup, "m.c": module_source("_m", "sizeof TEXT", '#include "about.h"')})
    (project / "setup.py").unlink()
    site.install(project.edit("pyproject.toml", '"1.2.3"', '"10.20.30"').build())
    assert site.execute("import demo.about; print(demo.about.version)") == "10.20.30"
    assert site.execute(MODULE) == "9"


def test_cffi_builders_run_in_every_build(project, site):
    need_module("cffi")
    builder = "import cffi\nffi = cffi.FFI()\nffi.cdef('int abs(int);')\nffi.set_source({!r}, {!r})\n"
    setup = script(
        DEMO + "cffi_modules=['a.py:ffi', 'c.py:ffi'], ext_modules=[b.ffi.distutils_extension()]", "import b"
    )
    files = {
        "setup.py": setup,
        "a.py": builder.format("demo._a", "#include <stdlib.h>"),
        "b.py": builder.format("demo._b", "#include <stdlib.h>"),
        "c.py": builder.format("demo._c", None),
    }
    moved(project, files)
    site.share("cffi")
    code = "from demo import _a, _b, _c; print(_a.lib.abs(-1) + _b.lib.abs(-2) + _c.ffi.dlopen(None).abs(-4))"
    assert site.install(project.build()).execute(code) == "7"


def test_a_library_that_a_cffi_builder_names_is_compiled_in(project, site):
    need_module("cffi")
    arguments = "ext_package='demo', cffi_modules=['a.py:ffi'], libraries=[('part', {'sources': ['part.c']})]"
    builder = "import cffi\nffi = cffi.FFI()\nffi.cdef('int part();')\nffi.set_source('_a', 'int part();', libraries=['part'])"
    moved(
        project, {"setup.py": script(DEMO + arguments), "a.py": builder, "part.c": "int part() { return 5; }"}
    )
    assert (
        site.share("cffi").install(project.build()).execute("import demo._a; print(demo._a.lib.part())")
        == "5"
    )


def test_cythons_old_command_gives_the_pyx_as_the_source(project):
    need_module("Cython")
    arguments = (
        "cmdclass={'build_ext': old_build_ext}, ext_modules=[Extension('demo._m', ['m.pyx'], language='c++')]"
    )
    setup = script(DEMO + arguments, "from Cython.Distutils.old_build_ext import old_build_ext")
    (extension,) = moved(project, {"setup.py": setup, "m.pyx": ""})["extensions"]
    assert extension == {"name": "demo._m", "sources": ["m.pyx"], "flags": {"cython": ["--cplus"]}}


@pytest.fixture
def outside(tmp_path):
    """A library of this machine, with a header."""
    shared_library(tmp_path / "outside/lib/libring.so", "int ring(void) { return 9; }")
    (tmp_path / "outside/include").mkdir()
    (tmp_path / "outside/include/ring.h").write_text("int ring(void);")
    return tmp_path / "outside"


def test_pkg_config_is_asked_again_in_every_build(project, site, outside):
    need("pkg-config")
    text = (
        f"Name: ring\nDescription:\nVersion: 1\nCflags: -I{outside}/include\nLibs: -L{outside}/lib -lring\n"
    )
    (outside / "ring.pc").write_text(text)
    before = "import subprocess\nflags = subprocess.getoutput('pkg-config --cflags --libs ring').split()"
    setup = script(
        DEMO
        + "ext_modules=[Extension('demo._m', ['m.c'], extra_compile_args=flags[:1], extra_link_args=flags[1:])]",
        before,
    )
    env = {"PKG_CONFIG_PATH": outside}
    tool = moved(
        project, {"setup.py": setup, "m.c": module_source("_m", "ring()", "#include <ring.h>")}, env=env
    )
    assert tool["extensions"] == [{"name": "demo._m", "sources": ["m.c"], "pkg-config": ["ring"]}]
    assert site.install(project.build(env=env)).execute(MODULE) == "9"
    assert "PKG_CONFIG_PATH" in project.refuse()


def test_a_path_of_this_machine_is_not_written_and_stops_the_build(project, outside):
    setup = script(
        DEMO
        + "ext_modules=[Extension('demo._m', ['m.c'], include_dirs=[os.environ['HOME'] + '/include', '/opt/own/include'])]",
        "import os",
    )
    files = {"setup.py": setup, "m.c": module_source("_m"), "demo/__init__.py": ""}
    data, said = migrate(project, files, env={"HOME": outside})
    assert data["tool"]["wheelset"]["extensions"][0]["include-dirs"] == ["/opt/own/include"]
    assert os.fspath(outside) not in (project / "pyproject.toml").read_text()
    assert "next, run" not in said
    assert "outside/include" in project.refuse()


def test_the_headers_of_a_build_requirement_are_found_where_it_is_installed(project, site, tmp_path):
    for name, text in {
        "heads/__init__.py": "",
        "heads/h.h": "#define H 6",
        "heads-1.dist-info/METADATA": "Name: heads\nVersion: 1",
    }.items():
        (tmp_path / "more" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "more" / name).write_text(text)
    setup = script(
        DEMO + "ext_modules=[Extension('demo._m', ['m.c'], include_dirs=heads.__path__)]", "import heads"
    )
    env = {"PYTHONPATH": os.pathsep.join([str(tmp_path / "more"), os.environ.get("PYTHONPATH", "")])}
    tool = moved(project, {"setup.py": setup, "m.c": module_source("_m", "H", "#include <h.h>")}, env=env)
    assert (tool["extensions"][0]["include-dirs"], tool["build-requires"]) == (
        ["{site.heads}/heads"],
        ["heads"],
    )
    assert site.install(project.build(env=env)).execute(MODULE) == "6"


def test_a_call_of_another_build_system_is_refused(project):
    project.write(
        {
            "setup.py": with_build_ext('subprocess.check_call(["meson", "setup", "b"])', sources=""),
            "demo/__init__.py": "",
        }
    )
    assert "Meson" in project.run("init", "--yes", status=1).stderr
    assert not (project / "pyproject.toml").exists()


def test_a_declared_extension_that_was_never_built_stops_the_build(project):
    tool = moved(project, {"setup.py": with_build_ext("pass", sources="")})
    assert "demo._m" in tool["unfinished"][0]
