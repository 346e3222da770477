"""What is built again after a change, and what is not."""

import json
import os
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest
from support import need
from support.commands import run
from support.compiling import CompilerLog, module_source
from support.extensions import value_of, with_two_include_dirs
from support.projects import Project
from support.wheels import member

VALUE = "import plain; print(plain.value())"


@pytest.fixture
def extension(project):
    return with_two_include_dirs(project)


def test_a_build_and_a_clean_at_once(extension, tmp_path):
    calls = []
    for index in range(4):
        calls.append(["clean"])
        calls.append(["build", "-o", tmp_path / str(index)])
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
    precompiled = extension.edit("src/m.c", "<n.h>", '"n.h"').build("-o", "published")
    extension.write({f"{folder}/n.h": "#define N 5"})
    assert f"{folder}/n.h is new" in extension.refuse(f"--precompiled={precompiled}")
    assert value_of(site, extension.build()) == "5"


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
    extension.build(env=log.env)
    assert log.take() == []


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
