"""The manual's recipes for Meson, Cargo and Bazel."""

import re

import pytest
from support import ROOT, need, need_module
from support.compiling import module_source
from support.projects import Project

pytestmark = pytest.mark.slow


def check_recipe(tool, project, site, source):
    """The project is refused, builds with the recipe, and follows an edit of `source`."""
    assert f"built with {tool.title()}" in project.run("init", "--yes", status=1).stderr
    manual = (ROOT / "docs/proving.md").read_text("utf-8")
    recipe = re.search(
        rf"<!-- recipe for {tool} -->\n```toml\n\[tool.wheelset\]\n(.*?)```", manual, re.DOTALL
    )[1]
    project.write({"ember/__init__.py": ""}).configure(recipe, name="ember")
    code = "import ember._core; print(ember._core.value())"
    assert site.install(project.build()).execute(code) == "42"
    assert site.install(project.edit(source, "42", "43").build()).execute(code) == "43"


def test_meson(project, site):
    need("gcc", "ninja")
    need_module("mesonbuild")
    build = """
        project('ember', 'c')
        py = import('python').find_installation(pure: false)
        py.extension_module('_core', 'core.c', install: true, subdir: 'ember')
    """
    check_recipe(
        "meson", project.write({"meson.build": build, "core.c": module_source("_core")}), site, "core.c"
    )


def test_cargo(project, site):
    """The crate calls Python's C API itself, so that it needs no registry."""
    need("cargo")
    files = {
        "Cargo.toml": """
            [package]
            name = "ember"
            version = "1.0.0"
            edition = "2021"
            [lib]
            name = "_core"
            crate-type = ["cdylib"]
        """,
        "src/lib.rs": """
            use std::ffi::{c_char, c_int, c_long, c_void};
            use std::ptr::null_mut;
            type Object = *mut c_void;
            #[repr(C)]
            struct Method(*const c_char, unsafe extern "C" fn(Object, Object) -> Object, c_int, usize);
            extern "C" {
                fn PyModule_Create2(definition: *mut usize, api: c_int) -> Object;
                fn PyModule_AddObject(module: Object, name: *const c_char, value: Object) -> c_int;
                fn PyCFunction_NewEx(method: *mut Method, owner: Object, module: Object) -> Object;
                fn PyLong_FromLong(number: c_long) -> Object;
            }
            unsafe extern "C" fn value(_: Object, _: Object) -> Object { PyLong_FromLong(42) }
            #[no_mangle]
            pub unsafe extern "C" fn PyInit__core() -> Object {
                // A PyModuleDef, as words: its reference count, and its name.
                let definition = Box::leak(Box::new([0usize; 13]));
                definition[0] = 1;
                definition[5] = c"_core".as_ptr() as usize;
                let module = PyModule_Create2(definition.as_mut_ptr(), 3);
                let method = Box::leak(Box::new(Method(c"value".as_ptr(), value, 4, 0)));
                PyModule_AddObject(module, method.0, PyCFunction_NewEx(method, null_mut(), null_mut()));
                module
            }
        """,
    }
    check_recipe("cargo", project.write(files), site, "src/lib.rs")


def test_bazel(project, site, tmp_path):
    """Bazel 7 has its C++ rules built in. Stand-ins replace the wrappers around them that it would download."""
    need("bazel", "gcc")
    rules = ("cc_toolchain", "cc_toolchain_suite", "cc_library")
    stand_in = Project(tmp_path / "stand-in").write(
        {
            "WORKSPACE": "",
            "BUILD": "",
            "bzl_library.bzl": "def bzl_library(**given): pass",
            "python/BUILD": "",
            "python/defs.bzl": "".join(
                f"def py_{name}(**given): pass\n" for name in ("binary", "library", "test")
            ),
            "cc/BUILD": "",
            "cc/defs.bzl": "".join(f"def {name}(**given): native.{name}(**given)\n" for name in rules),
        }
    )
    options = [f"startup --output_user_root={tmp_path}/bazel"]
    options.append("common --noenable_bzlmod --repository_disable_download")
    options += [
        f"common --override_repository={name}={stand_in.root}"
        for name in ("rules_cc", "rules_python", "bazel_skylib")
    ]
    files = {
        "WORKSPACE": "",
        ".bazelrc": "\n".join(options),
        "BUILD": 'cc_binary(name = "_core.so", srcs = ["core.c"], linkshared = True)',
        "core.c": module_source("_core"),
    }
    check_recipe("bazel", project.write(files), site, "core.c")
