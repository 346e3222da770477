"""Homes for shared libraries in a build, the loader, and tags."""

import json
import shutil
import struct
import sys
import sysconfig
import zipfile

import pytest
from support import missing, need
from support.commands import run, wheelset
from support.compiling import module_source, shared_library
from support.environments import Site
from support.projects import Project
from support.wheels import make_wheel, member, names, payload, readelf, run_path

DYNAMIC = 'version = "1.0"\ndynamic = ["dependencies", "optional-dependencies"]'
VALUE = "import demo._m as m; print(m.value())"


def linking(project, *libraries, tool="", folder="../outside", name="demo._m", expression="top()"):
    """A project whose extension calls top(), from libraries in a folder outside it."""
    extension = f'extensions = [{{ name = "{name}", sources = ["m.c"], libraries = {json.dumps(libraries)}, library-dirs = ["{folder}"] }}]'
    return project.write(
        {"m.c": module_source(name.rpartition(".")[2], expression, "int top(void);")}
    ).configure(f"{extension}\n{tool}", DYNAMIC)


@pytest.fixture
def outside(tmp_path):
    """libtop needs libdeep, and finds it by a run path of its own."""
    deep = shared_library(tmp_path / "outside/deep/libdeep.so.3", "int deep(void) { return 40; }")
    shared_library(
        tmp_path / "outside/libtop.so",
        "int deep(void); int top(void) { return deep() + 2; }",
        deep,
        "-Wl,-rpath,$ORIGIN/deep",
    )
    return tmp_path / "outside"


@pytest.fixture
def provider(tmp_path):
    """A distribution that ships libtop.so, as a wheel and installed in a folder."""
    library = shared_library(tmp_path / "libtop.so", "int top(void) { return 7; }")
    wheel = make_wheel(
        tmp_path / "links",
        {"vendor/lib/libtop.so": library.read_bytes()},
        "vendor_top",
        tag="py3-none-linux_x86_64",
    )
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(tmp_path / "build-site")
    return wheel, {"PYTHONPATH": tmp_path / "build-site"}


def auditwheel_tag(wheel):
    return json.loads(run(sys.executable, "-m", "auditwheel", "show", "--json", wheel).stdout)["overall_tag"]


def test_a_chain_is_bundled_and_imports_without_the_originals(project, outside, site, tmp_path):
    wheel = linking(project, "top").build("--verify")
    assert auditwheel_tag(wheel) in wheel.name
    bundled = [name for name in payload(wheel) if name.startswith("demo.libs/")]
    assert [name.partition("-")[0] for name in bundled] == ["demo.libs/libdeep", "demo.libs/libtop"]
    assert not any("loader" in name for name in payload(wheel)) and member(wheel, "demo/__init__.py") == b""
    assert not any(str(tmp_path).encode() in member(wheel, name) for name in names(wheel))
    sbom = json.loads(member(wheel, "sboms/wheelset.cdx.json"))
    assert [item["name"] for item in sbom["components"]] == ["libdeep.so.3", "libtop.so"]
    shutil.rmtree(outside)
    assert site.install(wheel).execute(VALUE) == "42"


def test_debians_libyaml(project, site):
    if run("gcc", "-E", "-", input="#include <yaml.h>", status=None).returncode:
        missing("libyaml-dev is not installed")
    linking(project, "yaml", folder=".").write(
        {"m.c": module_source("_m", "yaml_get_version_string()[0] - '0'", "#include <yaml.h>")}
    )
    wheel = project.build()
    assert auditwheel_tag(wheel) in wheel.name
    loaded = site.install(wheel).execute(
        "import demo._m as m; print(m.value(), {line.split()[-1] for line in open('/proc/self/maps') if '/libyaml' in line})"
    )
    assert loaded.startswith(f"0 {{'{site.packages}/demo.libs/libyaml-") and "," not in loaded
    assert json.loads(member(wheel, ".cdx.json"))["components"][0]["purl"].startswith("pkg:")


def test_an_install_build_leaves_outside_libraries_where_they_are(project, outside, site):
    wheel = linking(project, "top").install_build()
    assert wheel.name.endswith("-linux_x86_64.whl") and len(payload(wheel)) == 2
    assert site.install(wheel).execute(VALUE) == "42"


def test_a_library_with_no_home_is_an_error_in_a_release_and_a_warning_otherwise(project, outside, tmp_path):
    (outside / "deep/libdeep.so.3").unlink()
    assert "needs libdeep.so.3, which cannot be found" in linking(project, "top").refuse()
    wheel = project.append('libraries.system = ["libdeep*"]').build()
    assert "libdeep.so.3" in readelf(wheel, payload(wheel)[0], tmp_path)
    (outside / "libtop.so").rename(tmp_path / "libtop.so")
    project.configure('files = [{ from = "m.so", to = "demo" }]')
    shared_library(project / "m.so", "int top(void); int f(void) { return top(); }", tmp_path / "libtop.so")
    project.install_build()
    assert "warning: demo/m.so needs libtop.so, which cannot be found" in project.log


@pytest.mark.parametrize("name", ["libcuda.so.99", "libmpi.so.99", "libnvidia-ml.so.99"])
def test_drivers_and_mpi_are_never_bundled(project, tmp_path, name):
    library = shared_library(tmp_path / "outside" / name, "int top(void) { return 1; }")
    wheel = linking(project, str(library)).build("--verify")
    assert len(payload(wheel)) == 2 and "manylinux" in wheel.name
    assert f"it needs {name}" in project.log


def test_repair_can_be_turned_off(project, outside, tmp_path):
    wheel = linking(project, "top").build("--repair=false")
    assert wheel.name.endswith("-linux_x86_64.whl") and run_path(wheel, ".so", tmp_path) is None


class TestAnotherDistribution:
    FOLDER = "../build-site/vendor/lib"

    def test_an_undeclared_owner_gives_the_line_to_add(self, project, provider):
        assert 'add "vendor-top" to project.dependencies' in linking(
            project, "top", folder=self.FOLDER
        ).refuse(env=provider[1])

    def test_a_declared_one_is_linked_and_found_anywhere_on_the_path(self, project, provider, site, tmp_path):
        source = '"""Doc."""\nfrom __future__ import annotations\nimport inspect\nLINE = inspect.currentframe().f_lineno\n'
        linking(project, "top", folder=self.FOLDER, tool='dependencies = ["vendor-top>=1"]').write(
            {"demo/__init__.py": source}
        )
        wheel = project.build("--verify", env=provider[1])
        assert not any("libtop" in name for name in names(wheel))
        assert (
            'demo needs libtop.so, and it was not found. Run `pip install "vendor-top>=1"`'
            in site.install(wheel).execute(VALUE, status=1)
        )
        assert (
            site.execute(VALUE + "; import demo; print(demo.LINE, demo.__doc__)", env=provider[1])
            == "7\n4 Doc."
        )
        assert "may be supplied by the requirement vendor-top" in wheelset("check", wheel).stdout
        shared_library(tmp_path / "old/libtop.so", "int top(void) { return -1; }")
        assert site.install(provider[0]).execute(VALUE, env={"LD_LIBRARY_PATH": tmp_path / "old"}) == "7"
        assert site.execute("import demo, ctypes; print(hasattr(ctypes.CDLL(None), 'top'))") == "False"

    def test_a_from_wheel_rule_with_an_extra(self, project, provider, site, tmp_path):
        rule = 'libraries.from-wheel = [{ pattern = "libtop.*", requirement = "vendor-top", dir = "vendor/lib", extra = "top" }]'
        site.install(wheel := linking(project, "top", folder="..", tool=rule).build())
        assert b'Requires-Dist: vendor-top; extra == "top"' in member(wheel, "/METADATA")
        assert site.execute("import demo; print('fine')") == "fine"
        assert 'pip install "vendor-top"' in site.execute(VALUE, status=1)
        assert site.execute(VALUE, env={"LD_LIBRARY_PATH": tmp_path}) == "7"
        assert site.execute(VALUE, env=provider[1]) == "7"

    @pytest.mark.parametrize("name", ["top_level", "space.inner"])
    def test_a_module_outside_any_package(self, project, provider, site, name):
        linking(
            project, "top", folder=self.FOLDER, name=name, tool='packages = []\ndependencies = ["vendor-top"]'
        )
        printed = site.install(project.build(env=provider[1])).execute(
            f"import {name} as m; print(m.value(), m.__name__, m.__file__[-3:])", env=provider[1]
        )
        assert printed == f"7 {name} .so"

    def test_the_project_may_import_the_loader_itself(self, project, provider, site):
        linking(
            project,
            "top",
            folder=self.FOLDER,
            tool='dependencies = ["vendor-top"]\nlibraries.loader = "demo._libs"',
        )
        wheel = project.build(env=provider[1])
        assert member(wheel, "demo/__init__.py") == b""
        assert site.install(wheel).execute("import demo._libs; " + VALUE, env=provider[1]) == "7"


@pytest.mark.parametrize(
    "source",
    [
        "",
        "# only a comment",
        "x = 1\n",
        '"""é"""  # why\ndef f(): ...\n',
        "#!/bin/python\n# coding: utf-8\n\n@(lambda f: f)\ndef f(): ...\n",
        "# c\ntry:\n    x = 1\nfinally:\n    pass\n",
        "\ufeff'''a\r\nb'''\r\nx = 1\r\n",
        "from __future__ import (\n annotations)\nif 1: x = 1\n",
    ],
)
def test_the_added_import_runs_first_and_moves_no_line(source):
    import ast

    from wheelset.link.inject import add_import

    edited = add_import(source.encode(), "from . import loader")
    before, after = ast.parse(source.encode()), ast.parse(edited)
    (position,) = [at for at, node in enumerate(after.body) if ast.unparse(node) == "from . import loader"]
    assert all(isinstance(node, ast.Expr) or node.module == "__future__" for node in after.body[:position])
    del after.body[position]
    assert [(node.lineno, ast.dump(node)) for node in after.body] == [
        (node.lineno, ast.dump(node)) for node in before.body
    ]
    assert add_import(edited, "from . import loader") == edited


def test_preload_groups(project, site):
    shared_library(project.configure() / "demo/lib/libshown.so", "int shown(void) { return 5; }")
    project.configure("""
        [[tool.wheelset.libraries.preload]]
        name = "own"
        libraries = ["libshown.so"]
        global = true
        [[tool.wheelset.libraries.preload]]
        name = "absent"
        libraries = ["libabsent.so.9"]
        optional = true
    """)
    code = "import ctypes; from demo import _wheelset_loader as l; print(ctypes.CDLL(None).shown(), l.available('own'), l.available('absent'), l.error('absent'))"
    assert site.install(project.build()).execute(code).startswith("5 True False demo needs libabsent.so.9")
    assert "libabsent.so.9" in site.install(
        project.edit("pyproject.toml", "optional = true", "").build()
    ).execute("import demo", status=1)


@pytest.mark.parametrize("opener", ["C", "ctypes"])
def test_a_library_that_is_opened_by_name_keeps_it(project, site, tmp_path, opener):
    shared_library(tmp_path / "outside/libplug.so", "int plug;")
    source = module_source(
        "_m", 'dlopen("libplug.so", RTLD_NOW) != NULL' if opener == "C" else "1", "#include <dlfcn.h>"
    )
    wheel = linking(project, "dl", tool='libraries.dlopen = ["libplug.so"]').write({"m.c": source}).build()
    assert "demo.libs/libplug.so" in payload(wheel)
    assert site.install(wheel).execute(VALUE + "; import ctypes; ctypes.CDLL('libplug.so')") == "1"


class TestPrebuiltBinaries:
    @pytest.fixture
    def prebuilt(self, project):
        return project.configure('files = [{ from = "out", to = "demo" }]')

    def test_run_paths_are_cleaned_and_the_wheels_copy_wins(self, prebuilt, site, tmp_path):
        deep = shared_library(prebuilt / "out/lib/libdeep.so", "int deep(void) { return 1; }")
        code = "int deep(void); int top(void) { return deep(); }"
        shared_library(prebuilt / "out/lib/libbare.so", code, deep)
        shared_library(
            prebuilt / "out/libtop.so",
            code,
            deep,
            "-Wl,--enable-new-dtags,-rpath,/build/machine:$ORIGIN/lib::$ORIGIN/kept",
        )
        wheel = prebuilt.build()
        assert run_path(wheel, "libtop.so", tmp_path) == (
            "RPATH",
            "$ORIGIN/lib:$ORIGIN/kept",
        ) and b"/build/machine" not in member(wheel, "libtop.so")
        assert run_path(wheel, "libbare.so", tmp_path) == ("RPATH", "$ORIGIN")
        shared_library(tmp_path / "old/libdeep.so", "int deep(void) { return -1; }")
        call = f"import ctypes; print(ctypes.CDLL('{site.packages}/demo/libtop.so').top())"
        assert site.install(wheel).execute(call, env={"LD_LIBRARY_PATH": tmp_path / "old"}) == "1"

    def test_a_symbol_that_shares_the_run_paths_bytes_survives(self, prebuilt, site):
        shared_library(
            prebuilt / "out/liba.so",
            "int shared_tail(void) { return 3; }",
            "-Wl,-rpath,/some/where/shared_tail",
        )
        site.install(prebuilt.build())
        assert (
            site.execute(f"import ctypes; print(ctypes.CDLL('{site.packages}/demo/liba.so').shared_tail())")
            == "3"
        )

    def test_a_truncated_file(self, prebuilt):
        library = shared_library(prebuilt / "out/liba.so", "int a;")
        library.write_bytes(library.read_bytes()[:5000])
        assert "demo/liba.so is a damaged binary: it is truncated" in prebuilt.refuse()

    def test_another_processors_file(self, prebuilt):
        library = shared_library(prebuilt / "out/liba.so", "int a;")
        library.write_bytes(library.read_bytes()[:18] + struct.pack("<H", 183) + library.read_bytes()[20:])
        assert "built for aarch64, and the wheel is for x86_64" in prebuilt.refuse()
        assert (
            member(prebuilt.append('libraries.ignore = ["demo/*.so"]').build(), "liba.so")
            == library.read_bytes()
        )

    def test_an_executable_stack(self, prebuilt, tmp_path):
        shared_library(prebuilt / "out/liba.so", "int a;", "-Wl,-z,execstack")
        assert (
            "RWE" in readelf(prebuilt.build(), "liba.so", tmp_path, "-lW")
            and "executable stack" in prebuilt.log
        )
        assert "RWE" not in readelf(
            prebuilt.append("libraries.clear-execstack = true").build(), "liba.so", tmp_path, "-lW"
        )

    @pytest.mark.parametrize("version", ["0.14.3", "0.18.0"])
    def test_a_patchelf_that_is_known_to_corrupt_is_refused(self, prebuilt, tmp_path, version):
        deep = shared_library(prebuilt / "out/lib/libdeep.so", "int deep;")
        shared_library(prebuilt / "out/liba.so", "extern int deep; int *a = &deep;", deep)
        bare = Site(tmp_path / "bare").share("packaging", "platformdirs", "pyproject-metadata", "tomli")
        Project(bare.bin).write({"patchelf": f"#!/bin/sh\necho patchelf {version}\n"})
        (bare.bin / "patchelf").chmod(0o755)
        call = {"python": bare.python, "env": {"PATH": ""}}
        refusal = prebuilt.call_hook("build_wheel", tmp_path, {"release": "true"}, status=1, **call)
        assert f"patchelf is {version}" in refusal
        wheel = prebuilt.install_build(**call)
        assert "warning: demo/liba.so may not find its libraries" in prebuilt.log
        assert member(wheel, "liba.so") == (prebuilt / "out/liba.so").read_bytes()

    def test_one_that_resolves_is_touched_only_in_a_release(self, prebuilt, tmp_path):
        deep = shared_library(prebuilt / "out/lib/libdeep.so", "int deep;")
        flags = "-Wl,--enable-new-dtags,-rpath,$ORIGIN/lib"
        user = shared_library(prebuilt / "out/liba.so", "extern int deep; int *a = &deep;", deep, flags)
        assert member(prebuilt.install_build(), "liba.so") == user.read_bytes()
        assert run_path(prebuilt.build(), "liba.so", tmp_path) == ("RPATH", "$ORIGIN/lib")

    def test_a_module_for_another_python(self, prebuilt):
        shared_library(
            prebuilt / "out/_m.cpython-38-x86_64-linux-gnu.so",
            module_source("_m"),
            "-I" + sysconfig.get_path("include"),
        )
        assert "is built for cp38" in prebuilt.refuse()


def test_a_tag_that_is_too_old_names_the_file_and_symbol(project):
    linking(project, folder=".").write({"m.c": module_source("_m", "gettid()")})
    for message in (
        project.refuse("--platform-tag=manylinux2014_x86_64"),
        project.refuse(env={"AUDITWHEEL_PLAT": "manylinux_2_28_x86_64"}),
    ):
        assert "demo/_m.cpython" in message and "gettid@GLIBC_2.30" in message
    assert project.build("--platform-tag=manylinux_2_35_x86_64").name.endswith(
        "-manylinux_2_31_x86_64.manylinux_2_35_x86_64.whl"
    )


def test_a_program_in_scripts_gets_a_launcher(copy_of, site, tmp_path):
    wheel = copy_of("plain").edit("CMakeLists.txt", "plain/bin", '"${SKBUILD_SCRIPTS_DIR}"').build()
    assert run(site.install(wheel).bin / "tool").stdout == "42\n"
    run(sys.executable, "-m", "pip", "install", "--no-index", "--target", tmp_path / "target", wheel)
    assert run(tmp_path / "target/bin/tool").stdout == "42\n"


def test_symbols_are_stripped_before_patching_and_gdb_finds_them(project, outside, site, tmp_path):
    need("gdb")
    wheel, symbols = linking(project, "top").build_all("--debug-symbols")
    assert all(
        ".symtab" not in readelf(wheel, name, tmp_path, "-SW") for name in payload(wheel) if ".so" in name
    )
    assert site.install(wheel).execute(VALUE) == "42"
    shutil.unpack_archive(symbols, tmp_path / "debug")
    (module,) = site.packages.glob("demo/_m*.so")
    answer = run(
        "gdb",
        "-batch",
        "-nx",
        "-iex",
        f"set debug-file-directory {tmp_path}/debug",
        "-ex",
        "info line value",
        module,
    ).stdout
    assert 'Line 3 of "' in answer and "m.c" in answer


def test_verify_catches_a_module_that_needs_the_build_dir(project):
    source = module_source("_m").replace(
        "{ return PyModuleDef_Init",
        '{ if (access(WHERE, F_OK)) return PyErr_Format(PyExc_ImportError, "gone"); return PyModuleDef_Init',
    )
    project.write({"m.c": source}).configure(
        """extensions = [{ name = "demo._m", sources = ["m.c"], defines.WHERE = '"{extensions}"' }]"""
    )
    assert "demo._m does not import once it is installed: ImportError: gone" in project.refuse("--verify")
    project.build()
    assert "no work to do" in project.log
