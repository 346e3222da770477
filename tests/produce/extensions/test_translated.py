"""Cython, SWIG and cffi sources."""

import pytest
from support import need_module
from support.compiling import CompilerLog
from support.wheels import member, payload

FAST = "--build-type=Debug"
NEEDS_CFFI = 'version = "1.0"\ndependencies = ["cffi"]'
BUILDER = """
    import glob, os, cffi
    from names import NAME

    def make():
        ffi = cffi.FFI()
        ffi.cdef(open("api.h").read())
        macros = [("BASE", os.environ.get("DEMO_BASE", "1"))]
        ffi.set_source(NAME, '#include "api.h"', sources=glob.glob("c/*.c"), include_dirs=["."], define_macros=macros)
        return ffi

    if __name__ == "__main__":
        raise SystemExit("compiled in place")
"""


def configure(project, sources, keys="", metadata='version = "1.0"', name="demo._m"):
    return project.configure(
        f'[[tool.wheelset.extensions]]\nname = "{name}"\nsources = {sources}\n{keys}', metadata
    )


def test_cython_follows_directives_and_shares_its_public_header(project, site):
    need_module("Cython")
    files = {
        "demo/_m.pyx": """
            # distutils: sources = c/use.c
            # distutils: define_macros = TENS=20
            # distutils: undef_macros = GONE
            from demo.sub.decl cimport N
            cdef extern from "_m.h":
                int use()
            cdef public int given():
                return 1
            def value():
                return N + use()
        """,
        # The project's header has the name of the one that Cython writes.
        "demo/_m.h": 'extern "C" int use(void);\n',
        "demo/sub/__init__.py": "",
        "demo/sub/decl.pxd": """
            # distutils: language = c++
            # distutils: extra_compile_args = -DHUNDREDS=300 -std=c++14
            cdef extern from "n.h":
                int N
        """,
        "demo/sub/n.h": "#ifndef GONE\nconstexpr int N = HUNDREDS + TENS;\n#endif\n",
        "c/use.c": "int use(void) { return 1; }\n",
    }
    configure(project.configure().write(files), '["demo/_m.pyx"]', 'defines = ["GONE"]')
    assert site.install(project.build(FAST)).execute("import demo._m as m; print(m.value())") == "321"
    project.edit("demo/sub/decl.pxd", "300", "400")
    assert "demo/sub/decl.pxd changed" in str(project.plan(FAST))
    assert site.install(project.build(FAST)).execute("import demo._m as m; print(m.value())") == "421"


def test_c_includes_the_public_header_of_a_python_file_that_cython_compiles(project, site):
    need_module("Cython")
    files = {
        "demo/_m.py": "def value():\n    return use()\ndef given():\n    return 7\n",
        "demo/_m.pxd": "cdef extern int use()\ncdef public int given()\n",
        "c/use.c": '#include "demo/_m.h"\nint use(void) { return given(); }\n',
    }
    configure(project.configure().write(files), '["c/use.c", "demo/_m.py"]', 'include-dirs = ["."]')
    assert project.call_hook("get_requires_for_build_wheel") == ["cython"]
    assert site.install(project.build(FAST)).execute("import demo._m as m; print(m.value())") == "7"


def test_a_cffi_builder_gives_sources_and_flags_and_is_followed(project, site, tmp_path):
    need_module("cffi")
    files = {
        "tools/make.py": BUILDER,
        "tools/names.py": "NAME = 'demo._m'\n",
        "api.h": "int f(void);\n",
        "c/f.c": "int f(void) { return BASE + 1; }\n",
    }
    configure(project.write(files), '["tools/make.py:make"]', metadata=NEEDS_CFFI)
    assert project.call_hook("get_requires_for_build_wheel") == ["cffi"]
    log = CompilerLog(tmp_path)
    wheel = project.build(FAST, env=log.env)
    assert "warning" not in project.log
    assert site.share("cffi").install(wheel).execute("from demo._m import lib; print(lib.f())") == "2"
    record = member(wheel, "wheelset-build.json").decode()
    assert all(name in record for name in [*files, "DEMO_BASE", "c/*.c"])
    assert not list(project.root.rglob("__pycache__"))

    log.take()
    project.build(FAST, env=log.env)
    assert log.take() == []
    project.append("int g(void);", "api.h").write({"c/g.c": "int g(void) { return BASE; }\n"})
    wheel = project.build(FAST, env={"DEMO_BASE": "5"})
    assert site.install(wheel).execute("from demo._m import lib; print(lib.f(), lib.g())") == "6 5"


def test_a_cffi_builder_without_c_gives_a_python_module(project, site):
    need_module("cffi")
    builder = "import cffi\nffi = cffi.FFI()\nffi.cdef('int abs(int);')\nffi.set_source('demo._m', None)\n"
    wheel = configure(project.write({"make.py": builder}), '["make.py"]').build()
    assert payload(wheel) == ["demo/__init__.py", "demo/_m.py"]
    assert 'add "cffi" to project.dependencies' in project.log
    assert (
        site.share("cffi").install(wheel).execute("from demo._m import ffi; print(ffi.dlopen(None).abs(-3))")
        == "3"
    )


@pytest.mark.parametrize(
    ("source", "message"),
    [("make.py:other", "make.py does not define other"), ("make.py:ffi", "builds the module demo._x, but")],
)
def test_a_cffi_builder_that_does_not_fit_is_refused(project, source, message):
    need_module("cffi")
    project.write({"make.py": "import cffi\nffi = cffi.FFI()\nffi.set_source('demo._x', '')\n"})
    messages = configure(project, f'["{source}"]').refuse()
    assert message in messages
    assert "Traceback" not in messages


def test_swig_writes_a_python_module_and_its_includes_are_followed(project, site):
    need_module("swig")
    files = {
        "swig/api.i": '%module api\n%{\n#include "api.h"\n%}\n%include "more.i"\n%include "api.h"\n',
        "swig/more.i": "%constant int LEVEL = 1;\n",
        "include/api.h": "#ifdef WITH_BOX\nstruct Box { int twice(int x); };\n#endif\n",
        "box.cpp": '#include "api.h"\nint Box::twice(int x) { return 2 * x; }\n',
        "demo/__init__.py": "",
        "demo/api.py": "# This file was automatically generated by SWIG\nraise ImportError\n",
    }
    keys = 'include-dirs = ["include"]\ndefines = ["WITH_BOX"]'
    configure(project.write(files), '["swig/*.i", "box.cpp"]', keys)
    code = "from demo import api; print(api.Box().twice(api.LEVEL))"
    assert site.install(project.build(FAST)).execute(code) == "2"

    project.edit("swig/more.i", "1", "4").edit("swig/api.i", "module api", "module renamed")
    (project / "demo/api.py").unlink()
    wheel = project.build(FAST)
    assert "demo/api.py" not in payload(wheel)
    assert site.install(wheel).execute(code.replace("api", "renamed")) == "8"


def test_an_extension_that_would_hide_swigs_module_is_refused(project):
    need_module("swig")
    configure(project.write({"api.i": "%module api\n"}), '["api.i"]', name="demo.api")
    assert "name the extension demo._api" in project.refuse()
