"""Awkward histories of a build dir, and donors that almost match."""

import json
import os
import shutil
import zipfile
from concurrent.futures import ThreadPoolExecutor

import pytest
from support import CompilerLog, Project, make_wheel, member, module_source, need, payload, run

VALUE = "import plain; print(plain.value())"
EXTENSION = 'extensions = [{ name = "demo._m", sources = ["src/*.c"], include-dirs = ["first", "second"] }]\npackages = ["demo"]'
NO_INDEX = {"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": None, "PIP_CONFIG_FILE": os.devnull}


@pytest.fixture
def extension(project):
    files = {
        "demo/__init__.py": "",
        "first/other.h": "",
        "second/n.h": "#define N 1",
        "src/m.c": module_source("_m", "N", "#include <n.h>"),
    }
    return project.write(files).configure(EXTENSION)


def value_of(site, wheel):
    return site.install(wheel).execute("import demo._m as m; print(m.value())")


def test_a_build_and_a_clean_at_once(extension, tmp_path):
    calls = [["build", "-o", tmp_path / str(index)] if index % 2 else ["clean"] for index in range(8)]
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda call: extension.run(*call), calls))
    assert len({path.read_bytes() for path in tmp_path.glob("*/*.whl")}) == 1


def test_two_projects_share_a_build_dir(extension, site, tmp_path):
    other = Project(shutil.copytree(extension.root, tmp_path / "other")).write({"second/n.h": "#define N 2"})
    wheels = [project.build("--build-dir", tmp_path / "shared") for project in (extension, other, extension)]
    assert [value_of(site, wheel) for wheel in wheels] == ["1", "2", "1"]


def test_flags_that_are_dropped_and_a_source_that_is_removed(extension):
    clean = extension.build().read_bytes()
    extension.write({"src/extra.c": "int extra;"}).build(env={"CFLAGS": "-O0 -g"})
    (extension / "src/extra.c").unlink()
    assert extension.build().read_bytes() == clean


def test_a_header_that_is_swapped_by_a_link(extension, site):
    extension.write({"old.h": "#define N 7"}).build()
    os.utime(extension / "old.h", (1e9, 1e9))
    (extension / "second/n.h").unlink()
    (extension / "second/n.h").symlink_to("../old.h")
    assert value_of(site, extension.build()) == "7"


@pytest.mark.parametrize("folder", ["first", "src"])
def test_a_new_header_that_hides_another(extension, site, folder):
    donor = extension.edit("src/m.c", "<n.h>", '"n.h"').build("-o", "donor")
    extension.write({f"{folder}/n.h": "#define N 5"})
    assert f"{folder}/n.h is new" in extension.refuse(f"--precompiled={donor}")
    assert value_of(site, extension.build()) == "5"


def test_a_new_header_that_hides_another_under_cmake(copy_of, site):
    plain = copy_of("plain").write({"native/second/offset.h": "#define OFFSET 1"})
    plain.edit("native/core.c", '#include "core.h"', '#include "core.h"\n#include "offset.h"')
    plain.append("target_include_directories(core PRIVATE native/second)", "CMakeLists.txt").build()
    assert site.install(plain.write({"native/offset.h": "#define OFFSET 2"}).build()).execute(VALUE) == "44"


@pytest.mark.parametrize("place", ["SOURCE", "BINARY"])
def test_a_generated_header_under_a_compiler_cache(copy_of, site, tmp_path, place):
    need("ccache")
    header = f"${{CMAKE_{place}_DIR}}/made/offset.h"
    rules = f"""
        add_custom_command(OUTPUT {header} COMMAND ${{CMAKE_COMMAND}} -E copy ${{CMAKE_SOURCE_DIR}}/offset.in {header} DEPENDS offset.in VERBATIM)
        target_sources(core PRIVATE {header})
        target_include_directories(core PRIVATE ${{CMAKE_{place}_DIR}}/made)
    """
    plain = copy_of("plain", "a 'b' c").append(rules, "CMakeLists.txt")
    plain.edit("native/core.c", '#include "core.h"', '#include "core.h"\n#include "offset.h"')
    for offset in (1, 2):
        wheel = plain.write({"offset.in": f"#define OFFSET {offset}"}).build(
            "--launcher=ccache", env={"CCACHE_DIR": tmp_path / "ccache"}
        )
        assert site.install(wheel).execute(VALUE) == str(42 + offset)
    assert "native/core.h" in json.loads(member(wheel, "wheelset-build.json"))["inputs"]


def test_a_compiler_that_is_replaced_under_its_name(extension, site, tmp_path):
    compiler = tmp_path / "cc"
    for flag in ("", "-DOVERRIDE"):
        compiler.write_text(f'#!/bin/sh\nexec gcc {flag} "$@"\n')
        compiler.chmod(0o755)
        extension.write({"second/n.h": "#ifdef OVERRIDE\n#define N 9\n#else\n#define N 1\n#endif"})
        wheel = extension.build(env={"CC": compiler})
    assert value_of(site, wheel) == "9"


def test_touching_every_file_changes_no_byte(extension, tmp_path):
    log = CompilerLog(tmp_path)
    before = extension.build(env=log.env).read_bytes()
    for path in extension.root.glob("[fs]*/*"):
        path.touch()
    assert extension.build(env=log.env).read_bytes() == before
    log.take()
    assert extension.build(env=log.env) and log.take() == []


def test_a_rebuilt_static_library_with_an_old_date_is_linked_again(project, site):
    project.write({"m.c": module_source("_m", "n()", "int n(void);")})
    project.configure(
        'extensions = [{ name = "demo._m", sources = ["m.c"], libraries = ["n"], library-dirs = ["."] }]'
    )
    for number in (1, 2):
        run(
            "gcc",
            "-fPIC",
            "-c",
            "-xc",
            "-",
            "-o",
            project / "n.o",
            input=f"int n(void) {{ return {number}; }}",
        )
        run("ar", "rcs", project / "libn.a", project / "n.o")
        os.utime(project / "libn.a", (1e9, 1e9))
        assert value_of(site, project.build()) == str(number)


@pytest.mark.parametrize(
    "line",
    ["unset(USE_X CACHE)", "include(CMakeDependentOption)\ncmake_dependent_option(USE_X x ON MISSING OFF)"],
)
def test_other_ways_in_which_cmake_turns_an_option_off(copy_of, line):
    plain = copy_of("plain").append(line, "CMakeLists.txt").append("[tool.wheelset]\noptions.USE_X = false")
    assert "CMake settled on false" in plain.refuse("-CUSE_X=1")


@pytest.mark.parametrize("archs", [" ; ", "native", "8.0;;sm90"])
def test_lists_that_name_no_architecture(project, archs):
    need("nvcc")
    project.write({"k.cu": ""}).configure('extensions = [{ name = "demo._k", sources = ["k.cu"] }]')
    assert "architecture" in project.refuse(env={"TORCH_CUDA_ARCH_LIST": archs})


@pytest.mark.parametrize("compiler", ["env X=1 gcc", "ccache 'gcc' -DUNUSED"])
def test_compilers_of_several_words_under_mpi(extension, site, tmp_path, compiler):
    need("mpicc", "ccache")
    extension.edit("pyproject.toml", "include-dirs", 'uses = ["mpi"], include-dirs')
    assert value_of(site, extension.build(env={"CC": compiler, "CCACHE_DIR": tmp_path / "ccache"})) == "1"


class TestDonors:
    def test_a_source_that_was_deleted_or_renamed(self, extension):
        donor = extension.write({"src/b.c": "int b;"}).build("-o", "donor")
        (extension / "src/b.c").rename(extension / "src/c.c")
        refusal = extension.refuse(f"--precompiled={donor}")
        assert "src/b.c is missing" in refusal and "src/c.c is new" in refusal

    def test_a_template_that_cmake_configures(self, copy_of):
        plain = copy_of("plain").write({"x.h.in": "1"}).append("configure_file(x.h.in x.h)", "CMakeLists.txt")
        donor = plain.build("-o", "donor")
        assert "x.h.in changed" in plain.write({"x.h.in": "2"}).refuse(f"--precompiled={donor}")

    def test_another_project_with_the_same_sources(self, extension):
        donor = extension.build("-o", "donor")
        extension.edit("pyproject.toml", "demo._m", "demo._other")
        assert "extensions changed" in extension.refuse(f"--precompiled={donor}")

    @pytest.mark.parametrize(
        "tag", ["py3-none-manylinux_2_99_x86_64", "py3-none-musllinux_1_2_x86_64", "cp399-abi3-linux_x86_64"]
    )
    def test_tags_that_are_close(self, project, tmp_path, tag):
        donor = make_wheel(tmp_path, {"demo/x.bin": "x"}, tag=tag)
        assert "cannot be the donor" in project.configure().refuse(
            f"--precompiled={donor}", "--precompiled-check=false"
        )

    def test_a_module_that_the_checkout_has_deleted_stays_deleted(self, extension):
        donor = extension.write({"demo/old.py": "", "demo/old.yaml": ""}).build("-o", "donor")
        for name in ("old.py", "old.yaml"):
            (extension / "demo" / name).unlink()
        assert not [name for name in payload(extension.build(f"--precompiled={donor}")) if "old" in name]

    def test_a_leftover_of_an_in_place_build_gives_way(self, extension):
        donor = extension.build("-o", "donor")
        (name,) = [name for name in payload(donor) if name.endswith(".so")]
        extension.write({name: member(donor, name) + b"stale"})
        assert member(extension.build(f"--precompiled={donor}"), name) == member(donor, name)

    def test_a_donor_whose_binary_was_swapped(self, extension, tmp_path):
        donor = extension.build("-o", "donor")
        with zipfile.ZipFile(donor) as old, zipfile.ZipFile(tmp_path / donor.name, "w") as new:
            for name in old.namelist():
                new.writestr(name, old.read(name).replace(b"GCC", b"BAD"))
        assert "does not match its hash" in extension.refuse(f"--precompiled={tmp_path / donor.name}")

    @pytest.mark.parametrize(
        ("source", "words"),
        [
            ("ftp://example.org/a.whl", "does not exist"),
            ("pyproject.toml", "not a"),
            ("http://[x/a.whl", "not a valid URL"),
        ],
    )
    def test_sources_that_are_no_donor(self, project, source, words):
        assert words in project.configure().refuse(f"--precompiled={source}", env=NO_INDEX)


class TestEditable:
    def test_data_and_files_beside_a_subpackage(self, extension, site):
        extension.write({"demo/sub/__init__.py": "", "demo/sub/a.txt": "x"}).run(
            "develop", "--python", site.python
        )
        code = "import importlib.resources as r, pkgutil, demo; print(r.files('demo.sub').joinpath('a.txt').read_text(), [m.name for m in pkgutil.iter_modules(demo.__path__)])"
        assert site.execute(code, env={"PATH": ""}) == "x ['_m', 'sub']"

    def test_a_deleted_module_is_gone(self, extension, site):
        extension.write({"demo/old.py": ""}).run("develop", "--python", site.python)
        (extension / "demo/old.py").unlink()
        assert "No module named 'demo.old'" in site.execute("import demo.old", status=1)

    def test_importing_from_the_projects_own_folder(self, extension, site):
        extension.run("develop", "--python", site.python)
        assert (
            run(site.python, "-c", "import demo._m as m; print(m.value())", cwd=extension.root).stdout
            == "1\n"
        )

    def test_a_second_build_does_not_configure_again(self, copy_of, site):
        plain = copy_of("plain")
        plain.run("develop", "--python", site.python)
        assert "configuring" not in plain.run("develop", "--python", site.python).stderr
