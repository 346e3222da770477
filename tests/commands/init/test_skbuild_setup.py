"""`wheelset init` beside a setup.py that uses classic scikit-build, or scikit-build-core's plug-in."""

import shutil
import sys

from support import need, need_module
from support.commands import run
from support.compiling import module_source
from support.wheels import payload


def old_wheel(project, folder):
    copy = shutil.copytree(project.root, folder / "old")
    run(
        sys.executable, "-c", "import setuptools.build_meta as backend; backend.build_wheel('dist')", cwd=copy
    )
    (wheel,) = copy.glob("dist/*.whl")
    return wheel


def test_a_classic_project_keeps_its_layout_modules_and_hook(project, site, tmp_path):
    need("cmake", "gcc")
    need_module("skbuild")
    files = {
        "setup.py": """
            import os
            from skbuild import setup

            UNWANTED = (".h",)
            version = open("VERSION").read().strip()

            def without_headers(paths):
                return [path for path in paths if not path.endswith(UNWANTED)]

            setup(
                name="demo",
                version=version,
                packages=["demo", "demo.sub"],
                package_dir={"": "src", "demo.sub": "elsewhere"},
                exclude_package_data={"demo": ["*.log"]},
                cmake_source_dir="native",
                cmake_args=["-DVERSION=" + version, "-DHEADERS=" + os.path.abspath("include")],
                cmake_process_manifest_hook=without_headers,
            )
        """,
        "native/CMakeLists.txt": """
            cmake_minimum_required(VERSION 3.21)
            project(demo C)
            find_package(PythonExtensions REQUIRED)
            add_library(_core MODULE m.c)
            python_extension_module(_core)
            target_include_directories(_core PRIVATE ${HEADERS})
            target_compile_definitions(_core PRIVATE ANSWER=${VERSION})
            install(FILES a.txt b.log DESTINATION src/demo)
            install(TARGETS _core DESTINATION src/demo)
            install(FILES a.txt DESTINATION elsewhere)
            install(FILES a.txt ${HEADERS}/six.h DESTINATION share/demo)
            install(FILES top.py DESTINATION .)
        """,
        "native/m.c": module_source("_core", "(long)(SIX * ANSWER)", '#include "six.h"'),
        "VERSION": "7.0",
        "include/six.h": "#define SIX 6",
    }
    empty = [
        "native/a.txt",
        "native/b.log",
        "src/demo/x.txt",
        "src/demo/y.txt",
        "src/demo/z.txt",
        "native/top.py",
        "src/demo/__init__.py",
        "elsewhere/__init__.py",
    ]
    project.write(files | dict.fromkeys(empty, ""))
    expected = sorted(payload(old_wheel(project, tmp_path)))
    assert "demo-7.0.data/data/share/demo/a.txt" in expected

    project.run("init", "--yes")
    text = (project / "pyproject.toml").read_text()
    assert "demo/_core." in text
    assert "wheelset-init" not in text
    assert "-DVERSION={project.version" in text
    wheel = project.build()
    assert sorted(payload(wheel)) == expected
    assert site.install(wheel).execute("import demo._core as core; print(core.value())") == "42"
    assert "scikit-build" in project.call_hook("get_requires_for_build_wheel")


def test_an_extension_links_to_what_cmake_installs(project, site):
    need("cmake", "gcc")
    need_module("skbuild")
    files = {
        "setup.py": """
            from setuptools import Extension
            from skbuild import setup
            from skbuild.constants import CMAKE_INSTALL_DIR

            top = CMAKE_INSTALL_DIR()
            folders = {"include_dirs": [top + "/include"], "library_dirs": [top + "/lib"]}
            setup(name="demo", version="1.0", ext_modules=[Extension("demo", ["m.c"], libraries=["six"], **folders)])
        """,
        "CMakeLists.txt": """
            cmake_minimum_required(VERSION 3.21)
            project(demo C)
            set(CMAKE_POSITION_INDEPENDENT_CODE ON)
            add_library(six STATIC six/six.c)
            install(TARGETS six DESTINATION lib)
            install(FILES six/six.h DESTINATION include)
        """,
        "six/six.c": "int six(void) { return 6; }",
        "six/six.h": "int six(void);",
        "m.c": module_source("demo", "six()", "#include <six.h>"),
    }
    project.write(files).run("init", "--yes")
    assert site.install(project.build()).execute("import demo; print(demo.value())") == "6"


def test_the_plugin_keeps_its_arguments_and_its_table(project):
    need("cmake")
    need_module("scikit_build_core")
    files = {
        "pyproject.toml": """
            [build-system]
            requires = ["scikit-build-core", "setuptools"]
            build-backend = "scikit_build_core.setuptools.build_meta"
            [tool.scikit-build]
            cmake.source-dir = "."
            cmake.define.NAME = "usual"
            overrides = [{ if.env.RARE = true, cmake.define.NAME = "rare" }]
        """,
        "setup.py": """
            from setuptools import setup
            setup(name="demo", version="1.0", packages=["demo"], cmake_install_dir="demo/data")
        """,
        "CMakeLists.txt": """
            cmake_minimum_required(VERSION 3.21)
            project(demo NONE)
            install(FILES CMakeLists.txt DESTINATION . RENAME ${NAME}.txt)
        """,
        "demo/__init__.py": "",
    }
    project.write(files).run("init", "--yes")
    assert sorted(payload(project.build())) == ["demo/__init__.py", "demo/data/usual.txt"]
    assert "demo/data/rare.txt" in payload(project.build(env={"RARE": "1"}))
