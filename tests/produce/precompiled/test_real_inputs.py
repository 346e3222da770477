"""A precompiled wheel, and an editable install, answer to all that their build read."""

import json
import shutil

import pytest
from support.compiling import module_source
from support.editable import with_wheelset
from support.libraries import (
    CMAKE,
    INCLUDES_N,
    LIBRARY,
    V,
    first_on_path,
    script,
    v_of,
    with_cmake,
    with_extension,
)
from support.projects import Project, unpack
from support.wheels import member

PART = '[tool.wheelset.parts.libplain]\nfiles = ["plain/lib/**"]\ncmake.targets = ["core"]\ncmake.components = []'


def record_of(wheel):
    return json.loads(member(wheel, "wheelset-build.json"))


@pytest.mark.parametrize("repository", [".", "python", None])
def test_sources_beside_the_project(tmp_path, repository):
    top = Project(tmp_path / "top").write({"core/c/a.c": INCLUDES_N, "core/c/n.h": "#define N 1"})
    top.write(
        {"core/CMakeLists.txt": LIBRARY, "python/CMakeLists.txt": f"{CMAKE}add_subdirectory(../core core)"}
    )
    project = Project(top / "python").configure()
    if repository:
        Project(top / repository).commit()
    wheel = project.build("-o", tmp_path / "published")
    assert str(tmp_path) not in json.dumps(record_of(wheel))
    moved = Project(
        shutil.copytree(top.root, tmp_path / "a/b/c", ignore=shutil.ignore_patterns("build")) / "python"
    )
    assert v_of(moved.build(f"--precompiled={wheel}")) == "1"
    assert "warning" not in moved.log
    assert "../core/c/n.h changed" in moved.write({"../core/c/n.h": ""}).refuse(f"--precompiled={wheel}")


class TestIgnoredFiles:
    def test_a_download_is_compared_if_it_is_there(self, project):
        files = {"c/a.c": INCLUDES_N, "deps/n.h": "#define N 1", ".gitignore": "deps/\npublished/\ndist/"}
        with_extension(project, files, 'include-dirs = ["deps"]').commit()
        wheel = project.build("-o", "published")
        assert "deps/n.h changed" in project.write({"deps/n.h": ""}).refuse(f"--precompiled={wheel}")
        shutil.rmtree(project / "deps")
        project.build(f"--precompiled={wheel}")
        assert "were not compared:\n  deps/n.h" in project.log

    def test_a_local_header_that_hides_another(self, project):
        files = {"c/a.c": INCLUDES_N, "inc/n.h": "#define N 1", ".gitignore": "/c/n.h\npublished/"}
        with_extension(project, files, 'include-dirs = ["inc"]').commit()
        plain = project.build("-o", "published/plain")
        assert "c/n.h is new" in project.write({"c/n.h": "#define N 2"}).refuse(f"--precompiled={plain}")
        local = project.build("-o", "published/local")
        (project / "c/n.h").unlink()
        assert "c/n.h is missing" in project.refuse(f"--precompiled={local}")

    def test_what_the_build_generates_and_an_environment_hold_are_no_sources(self, project):
        code = "configure_file(n.h.in ${CMAKE_SOURCE_DIR}/c/n.h)\ninclude_directories(env/include)"
        files = {
            "c/a.c": INCLUDES_N,
            "n.h.in": "#include <e.h>",
            "env/include/e.h": "#define N 1",
            "env/pyvenv.cfg": "",
        }
        wheel = with_cmake(project, files, code).build("-o", "published")
        (project / "c/n.h").unlink()
        project.write({"env/include/e.h": ""}).build(f"--precompiled={wheel}")
        assert "warning" not in project.log


def test_installed_files(project):
    rules = """
        install(FILES NOTICE DESTINATION demo RENAME notice.txt)
        install(DIRECTORY c/ DESTINATION demo/include FILES_MATCHING PATTERN *.hpp)
    """
    files = {"c/a.c": f"#define N 1\n{V}", "c/api.hpp": "", "NOTICE": "one"}
    wheel = with_cmake(project, files, after=rules).build("-o", "published")
    project.write({"c/README": "not installed", "NOTICE": "two"})
    result = project.run("build", f"--precompiled={wheel}", status=None)
    assert "c/README" not in result.stderr
    assert result.returncode or member(project / result.stdout.strip(), "notice.txt") == b"two"
    assert "c/more.hpp is new" in project.write({"c/more.hpp": ""}).refuse(f"--precompiled={wheel}")


def test_flags_and_compilers_that_differ_are_named(project, tmp_path):
    env = {"LDFLAGS": "-Wl,-O1", "CPPFLAGS": f"-I{project.root}/c", "LEVEL": "1", "API_TOKEN": "secret"}
    with_cmake(project, {"c/a.c": V}, "add_compile_definitions(N=1$ENV{LEVEL})\nset(A $ENV{API_TOKEN})")
    wheel = project.build("-o", "published", env=env)
    assert "API_TOKEN" not in json.dumps(record_of(wheel))
    project.build(f"--precompiled={wheel}", env=env)
    assert "warning" not in project.log

    script(tmp_path / "bin/cc", 'exec gcc "$@"')
    other = env | {"LDFLAGS": None, "CMAKE_ARGS": "-DFAST=1", "LEVEL": "2"} | first_on_path(tmp_path / "bin")
    project.build(f"--precompiled={wheel}", env=other)
    for words in ("CMAKE_ARGS=-DFAST=1 is set here", "LDFLAGS was set", "LEVEL is set here", "CC is "):
        assert words in project.log
    assert "CPPFLAGS" not in project.log


class TestHalves:
    @pytest.fixture
    def plain(self, copy_of):
        return copy_of("plain").append(PART).write({".gitignore": "out/"})

    def state_of(self, project, *arguments):
        return record_of(project.build_all("-o", "out", *arguments)[0])["state"]

    @pytest.mark.parametrize("has_git", [True, False])
    @pytest.mark.slow
    def test_only_native_edits_make_another_build(self, plain, site, has_git):
        if has_git:
            plain.commit()
        old_part, _ = plain.build_all("-o", "out/old")
        plain.write({"build.log": "text"}).append("# edited", "src/plain/__init__.py")
        assert self.state_of(plain) == record_of(old_part)["state"]

        plain.append("int added;", "native/core.c")
        _, new_main = plain.build_all("-o", "out/new")
        assert "comes from another build" in site.install(old_part, new_main).execute(
            "import plain", status=1
        )
        plain.build_all(f"--prebuilt-part={old_part}", "-o", "out/thin")
        assert "was built from other sources" in plain.log

    def test_an_sdist_is_its_commit_until_it_is_edited(self, plain, tmp_path):
        plain.commit()
        unpacked = unpack(plain.build("--sdist", "-o", "out"), tmp_path / "unpacked")
        committed = self.state_of(plain)
        assert self.state_of(unpacked) == committed
        assert self.state_of(unpacked.append("int added;", "native/core.c")) != committed


def test_an_editable_install_rebuilds_for_what_cmake_read_and_for_a_new_header(project, site):
    probe = '#if __has_include("more.h")\n#include "more.h"\n#else\n#define MORE 0\n#endif'
    code = """
        find_package(Python REQUIRED COMPONENTS Development.Module)
        file(STRINGS ../n.txt N)
        python_add_library(_m MODULE WITH_SOABI c/m.c)
        target_compile_definitions(_m PRIVATE N=${N}$ENV{DIGIT})
        install(TARGETS _m DESTINATION demo)
    """
    files = {"CMakeLists.txt": CMAKE + code, "c/m.c": module_source("_m", "N + MORE", probe), "../n.txt": "1"}
    project.write(files).configure()
    project.run("develop", "--python", site.python, "--rebuild", "--no-deps", env={"DIGIT": "0"})
    value = "import demo._m as m; print(m.value())"
    project.write({"../n.txt": "2"})
    assert site.execute(value, env=with_wheelset(site)) == "20"
    project.write({"c/more.h": "#define MORE 5"})
    assert site.execute(value, env=with_wheelset(site)) == "25"
