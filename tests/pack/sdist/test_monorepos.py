"""Sdists of projects that have sources above them, or linked in."""

import json
import sys
import tarfile

import pytest
from support import need
from support.commands import run, source_env
from support.projects import Project, unpack
from support.wheels import member, payload

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="uses links and a Unix compiler")

START = "cmake_minimum_required(VERSION 3.20)\nproject(demo C)\n"
MODULE = """
    #include <Python.h>
    #include "../../shared/answer.h"
    static struct PyModuleDef module = {PyModuleDef_HEAD_INIT, "_m"};
    PyMODINIT_FUNC PyInit__m(void) {
        PyObject *made = PyModule_Create(&module);
        PyModule_AddIntConstant(made, "answer", answer());
        return made;
    }
"""
EXTENSION = '[[tool.wheelset.extensions]]\nname = "demo._m"\nsources = {}\n'


def in_sdist(path):
    with tarfile.open(path) as archive:
        return sorted(name.partition("/")[2] for name in archive.getnames())


def above(sdist, folder="python/"):
    ours = ("PKG-INFO", "pyproject.toml", "wheelset-sdist.json")
    return [name for name in in_sdist(sdist) if not name.startswith(folder) and name not in ours]


@pytest.fixture
def repository(tmp_path):
    return Project(tmp_path / "repository").write({"unrelated/big.bin": bytes(2 << 20), "unrelated/a.c": ""})


@pytest.fixture
def inner(repository):
    return Project(repository / "python").configure()


def test_the_sdist_builds_the_same_wheel_and_the_same_sdist(repository, inner, tmp_path, site):
    repository.write(
        {
            ".gitignore": "*.log\n",
            "README.md": "Hello",
            "COPYING": "Terms",
            "VERSION": "2.0",
            "requirements/a.txt": "-r b.txt",
            "requirements/b.txt": "six; python_version < '3'",
            "core/answer.c": "#include <value.h>\nint answer(void) { return VALUE; }\n",
            "core/include/value.h": "#define VALUE 42\n",
            "core/include/debug.log": "",
            "shared/answer.h": "int answer(void);\n",
            "python/native/m.c": MODULE,
            "python/LICENSE": "Own terms",
        }
    )
    inner.configure(
        'version.file = "../VERSION"\nlicense-files = ["../COPYING"]\nrequirements = ["../requirements/a.txt"]\n'
        + EXTENSION.format(["native/m.c", "../core/*.c"])
        + 'include-dirs = ["../core/include"]\n[tool.wheelset.parts.demo-core]\nfiles = ["demo/data.txt"]',
        'dynamic = ["version", "dependencies", "license-files"]\nreadme = "../README.md"\nlicense = "MIT"',
    ).write({"demo/data.txt": ""})
    repository.commit()
    repository.write({"core/include/.env": "TOKEN=1"})
    sdist = inner.build("--sdist")
    assert "warning" not in inner.log
    assert above(sdist) == [
        "COPYING",
        "LICENSE",
        "README.md",
        "VERSION",
        "core/answer.c",
        "core/include/value.h",
        "requirements/a.txt",
        "requirements/b.txt",
        "shared/answer.h",
    ]
    run("twine", "check", "--strict", sdist)
    unpacked = unpack(sdist, tmp_path / "elsewhere")
    wheels = unpacked.build_all()
    assert [wheel.read_bytes() for wheel in wheels] == [wheel.read_bytes() for wheel in inner.build_all()]
    assert site.install(*wheels).execute("import demo._m; print(demo._m.answer)") == "42"
    assert unpacked.build("--sdist").read_bytes() == sdist.read_bytes()
    assert Project(unpacked / "python").build("--sdist").read_bytes() == sdist.read_bytes()


def test_pip_uv_and_build_take_it_though_the_repository_has_a_pyproject_toml(repository, inner, tmp_path):
    repository.write({"pyproject.toml": '[project]\nversion = "3.0"\n', "lib/demo/__init__.py": ""})
    inner.configure(
        "packages = ['../lib/demo']\nversion = { file = '../pyproject.toml', regex = '\"(?P<value>.*)\"' }",
        'dynamic = ["version"]\ndescription = "Größe"',
    )
    sdist = inner.build("--sdist")
    assert above(sdist, "source/python/") == ["source/lib/demo/__init__.py", "source/pyproject.toml"]
    frontends = {
        "pip": ["pip", "wheel", "--no-build-isolation", "--no-deps", "--no-cache-dir", sdist, "-w"],
        "uv": [
            "uv",
            "build",
            "--no-build-isolation",
            "--no-cache",
            "-p",
            sys.executable,
            sdist,
            "--wheel",
            "-o",
        ],
        "build": ["build", "-nx", unpack(sdist, tmp_path).root, "-o"],
    }
    for name, command in frontends.items():
        run(sys.executable, "-m", *command, tmp_path / name, env=source_env())
        assert payload(tmp_path / name / "demo-3.0-py3-none-any.whl") == ["demo/__init__.py"]


def test_what_only_cmake_names_builds_with_the_same_record(repository, inner, tmp_path):
    need("cmake")
    repository.write(
        {
            "libs/core/CMakeLists.txt": "add_library(core SHARED a.c)\ntarget_include_directories(core PRIVATE ../..)",
            "libs/core/a.c": '#include "shared/a.h"\nint a(void) { return A; }',
            "libs/other/b.h": "",
            "libs/other/b.c": "",
            "shared/a.h": "#define A 1",
            "python/CMakeLists.txt": f"{START}add_subdirectory(../libs/core core)\ninstall(TARGETS core DESTINATION demo)",
        }
    ).commit()
    wheel = unpack(inner.build("--sdist"), tmp_path / "elsewhere").build()
    assert "../shared/a.h" in json.dumps(json.loads(member(wheel, "wheelset-build.json")))
    assert wheel.read_bytes() == inner.build().read_bytes()


@pytest.mark.parametrize(
    "lines",
    [
        "target_sources(x PRIVATE ../core/a.c)",
        "set(TOP ${CMAKE_SOURCE_DIR}/..)\nif(WIN32)\nadd_library(x ${TOP}/core/a.c)\nendif()",
        "get_filename_component(TOP ${PROJECT_SOURCE_DIR} DIRECTORY)\nfile(GLOB_RECURSE S ${TOP}/core/*.c)",
        "cmake_path(GET CMAKE_CURRENT_LIST_DIR PARENT_PATH TOP)\nadd_subdirectory(${TOP}/core b)",
        "function(use name)\nadd_subdirectory(../${name} b)\nendfunction()\nuse(core)",
        "foreach(name IN ITEMS core)\nadd_library(x ../${name}/a.c)\nendforeach()",
        'set(S a.c)\nlist(TRANSFORM S PREPEND "${demo_SOURCE_DIR}/../core/")\nadd_library(x ${S})',
        "target_sources(x PRIVATE $<$<BOOL:${A}>:${CMAKE_CURRENT_SOURCE_DIR}/../core/a.c>)",
        "FetchContent_Declare(c SOURCE_DIR ${CMAKE_SOURCE_DIR}/../core)",
        "add_custom_command(OUTPUT b.c COMMAND python make.py)",
        "# add_subdirectory(../unrelated)\nmessage(../unrelated)\ninstall(FILES ../core/a.c DESTINATION ../unrelated)",
    ],
)
def test_cmake_is_followed_however_it_spells_a_path(repository, inner, lines):
    inner.write({"CMakeLists.txt": START + lines, "make.py": 'open("../core/a.c")'})
    repository.write({"core/a.c": '#include "../x.h"', "x.h": "", "README.md": ""}).commit()
    assert above(inner.build("--sdist")) == ["core/a.c", "x.h"]
    assert "warning" not in inner.log


def test_a_source_dir_above_brings_what_it_uses_and_what_is_small(repository, inner):
    inner.configure('cmake.source-dir = ".."\nsdist.exclude = ["../docs/"]')
    repository.write(
        {
            "CMakeLists.txt": f"{START}list(APPEND CMAKE_MODULE_PATH ${{CMAKE_SOURCE_DIR}}/cmake)\ninclude(Parts)",
            "cmake/Parts.cmake": "add_subdirectory(big)",
            "big/CMakeLists.txt": "",
            "big/table.bin": bytes(2 << 20),
            "docs/a.md": "",
            "small/a.txt": "",
            "small/deploy.key": "",
        }
    ).commit()
    repository.write({"notes.txt": ""})
    expected = ["CMakeLists.txt", "big/CMakeLists.txt", "big/table.bin", "cmake/Parts.cmake", "small/a.txt"]
    assert above(inner.build("--sdist")) == expected
    assert "../unrelated" in inner.log


def test_a_command_brings_what_its_makefile_reads(repository, inner):
    inner.configure('[[tool.wheelset.commands]]\nrun = ["make", "-C", "../core"]')
    repository.write(
        {"core/Makefile": "include ../rules.mk", "rules.mk": "S = ../extra/*.c", "extra/a.c": ""}
    )
    assert above(inner.build("--sdist")) == ["core/Makefile", "extra/a.c", "rules.mk"]


def test_linked_sources_become_copies_with_what_they_include(repository, inner, tmp_path):
    repository.write(
        {"core/native/m.c": MODULE, "shared/answer.h": "#define answer() 42\n", "data.txt": "data"}
    )
    (inner / "core").symlink_to("../core")
    (inner / "demo/data.txt").symlink_to("../../data.txt")
    inner.configure(EXTENSION.format(["core/native/m.c"]))
    repository.commit()
    sdist = inner.build("--sdist")
    assert "shared/answer.h" in in_sdist(sdist) and "warning" not in inner.log
    wheel = unpack(sdist, tmp_path / "elsewhere").build()
    assert payload(wheel) == payload(inner.build()) and member(wheel, "data.txt") == b"data"


def test_without_git_a_link_that_cmake_uses_is_followed(repository, inner):
    repository.write({"core/a.c": '#include "../x.h"', "core/.env": "", "x.h": "x"})
    (inner / "core").symlink_to("../core")
    inner.write({"CMakeLists.txt": f"{START}add_library(x core/a.c)"})
    names = in_sdist(inner.build("--sdist"))
    assert {"core/a.c", "x.h"} <= set(names) and "core/.env" not in names


def test_what_a_wheel_would_lose_is_named(project):
    rules = "".join(f'[[tool.wheelset.files]]\nfrom = "{name}"\nto = "demo"\n' for name in ("data", "absent"))
    project.configure(f'exclude = ["demo/tests/"]\nsdist.exclude = ["*.json", "tests/"]\n{rules}')
    files = ["demo/table.json", "demo/tests/a.py", "demo/local.bin", "data/a.txt", "data/big.bin"]
    project.write({".gitignore": "*.bin", **dict.fromkeys(files, "")}).commit()
    project.build("--sdist")
    assert [name for name in [*files, "absent"] if name in project.log] == ["demo/table.json", "absent"]


def test_a_link_to_the_top_stays_a_link(repository, inner, tmp_path):
    (inner / "top").symlink_to("..")
    inner.configure('[[tool.wheelset.files]]\nfrom = "top/data/a.txt"\nto = "demo"')
    repository.write({"data/a.txt": ""}).commit()
    sdist = inner.build("--sdist")
    assert above(sdist) == ["data/a.txt"]
    unpacked = unpack(sdist, tmp_path / "elsewhere")
    assert "demo/a.txt" in payload(unpacked.build())
    assert unpacked.build("--sdist").read_bytes() == sdist.read_bytes()


@pytest.mark.parametrize("target", ["../.git/config", "../untracked.txt"])
def test_a_link_to_what_git_does_not_track_is_refused(repository, inner, target):
    (inner / "link").symlink_to(target)
    repository.commit()
    repository.write({"untracked.txt": ""})
    assert "leads out of the project" in inner.refuse("--sdist")


def test_whatever_the_build_would_miss_is_named(repository, inner, tmp_path):
    Project(tmp_path).write({"other/CMakeLists.txt": ""})
    lines = """
        add_library(x a.c skipped.c)
        add_subdirectory(../../other other)
        add_subdirectory(../$ENV{PART} part)
        configure_file(made.h.in ${CMAKE_SOURCE_DIR}/made.h)
        option(WITH_TESTS "" OFF)
        if(WITH_TESTS)
            add_subdirectory(tests)
        endif()
    """
    inner.configure('sdist.exclude = ["skipped.c", "tests/"]').write(
        {
            "CMakeLists.txt": START + lines,
            "a.c": '#include "../local.h"\n#include "made.h"',
            "skipped.c": "",
            "made.h.in": "",
            "made.h": "",
            "tests/CMakeLists.txt": "",
        }
    )
    repository.write({".gitignore": "local.h\nmade.h\n", "local.h": ""}).commit()
    assert above(inner.build("--sdist"), "") == []
    assert "../local.h, which a.c uses: git ignores it" in inner.log
    assert "skipped.c, which CMakeLists.txt uses: sdist.exclude matches it" in inner.log
    assert "../../other, which CMakeLists.txt uses: it is outside the repository" in inner.log
    assert "../${...}, in CMakeLists.txt" in inner.log
    assert "made.h" not in inner.log and "tests" not in inner.log
