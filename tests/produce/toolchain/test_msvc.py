"""Builds in MSVC's dialect, with clang-cl and lld-link standing in for it."""

import json
import os
from pathlib import Path

import pefile
import pytest
from support import need, need_module
from support.commands import run
from support.extensions import DYNAMIC, commands
from support.msvc import BARE, EXTENSION, MODULE, cmake_lists, stand_in_cl
from support.platforms import llvm, stand_in_python
from support.wheels import member, payload

from wheelset.host.errors import WheelsetError
from wheelset.produce.toolchain.show_includes import learn_prefix

FRENCH = "Remarque\xa0: inclusion du fichier\xa0: ".encode("cp850")
ITALIAN = b"Nota: file incluso "
CORE = '#include "n.h"\n__declspec(dllexport) const char *word(void) { return WORD; }\n'


def word(text):
    return {"n.h": f'#define WORD "{text}"\n'}


@pytest.fixture(scope="module")
def target(tmp_path_factory):
    python = stand_in_python(tmp_path_factory.mktemp("python"), "windows")
    return ("--target", "win_amd64", "--target-python", python)


@pytest.fixture
def cl(tmp_path):
    return stand_in_cl(tmp_path / "tools")


def extension(project, keys=""):
    return project.write({"m.c": MODULE} | word("first")).configure(EXTENSION + BARE + keys)


def library(project, **more):
    return project.write({"CMakeLists.txt": cmake_lists(**more), "core.c": CORE} | word("first")).configure()


def cmake_commands(project):
    (path,) = project.root.glob("build/wheelset/*/cmake/compile_commands.json")
    return [item["command"].split() for item in json.loads(path.read_text())]


@pytest.mark.parametrize(
    "prefix",
    [
        b"Note: including file:",
        b"Hinweis: Einlesen der Datei:",
        FRENCH,
        ITALIAN,
        "メモ: インクルード ファイル: ".encode("cp932"),
        "注意: 包含文件: ".encode("gbk"),
        "Примечание: включение файла: ".encode(),
    ],
)
def test_the_words_before_a_header_are_learnt_as_bytes(tmp_path, prefix):
    compiler = str(stand_in_cl(tmp_path / "tools", prefix)["CC"])
    learnt = learn_prefix([compiler], tmp_path / "a folder", os.environ)
    assert learnt.encode(errors="surrogateescape") == prefix.rstrip(b" ")


def test_the_words_end_where_a_windows_path_starts(tmp_path):
    compiler = tmp_path / "cl"
    compiler.write_text(
        "#!/bin/sh\nprintf '%s\\r\\n' probe.c 'Nota: file incluso  c:\\a b\\c: d\\wheelset-probe.h'\n"
    )
    compiler.chmod(0o755)
    assert learn_prefix([str(compiler)], tmp_path, os.environ) == "Nota: file incluso"


def test_a_compiler_that_lists_no_headers_is_refused(tmp_path):
    compiler = str(stand_in_cl(tmp_path / "tools", b"")["CC"])
    with pytest.raises(WheelsetError, match="does not list the headers"):
        learn_prefix([compiler], tmp_path, os.environ)


def test_an_extension_follows_its_headers_when_cl_speaks_french(project, target, tmp_path):
    """The launcher answers in another code page than the compiler's."""
    launcher = tmp_path / "launcher"
    launcher.write_text('#!/bin/bash\nset -o pipefail\n"$@" | iconv -f cp850 -t utf-8\n')
    launcher.chmod(0o755)
    env = stand_in_cl(tmp_path / "tools", FRENCH) | {"WHEELSET_LAUNCHER": launcher}
    extension(project).build(*target, env=env)
    assert "Remarque" not in project.log
    assert b"second" in member(project.write(word("second")).build(*target, env=env), ".pyd")


@pytest.mark.slow
def test_cmake_follows_its_headers_when_cl_has_changed_its_language(project, target, tmp_path):
    words = tmp_path / "tools/words.sed"
    env = stand_in_cl(tmp_path / "tools", FRENCH)
    library(project).build(*target, env=env)
    words.write_bytes(b"s/^Note: including file:/" + ITALIAN + b"/")
    for text in ("second", "third"):
        assert text.encode() in member(project.write(word(text)).build(*target, env=env), "core.dll")
        assert "configuring" not in project.log


@pytest.mark.parametrize("make", [extension, pytest.param(library, marks=pytest.mark.slow)])
def test_debug_symbols_leave_the_pdb_file_that_the_binary_names(project, target, cl, make):
    wheel = make(project).build_all(*target, "--debug-symbols", env=cl)[0]
    (name,) = [name for name in payload(wheel) if name.endswith((".pyd", ".dll"))]
    (built,) = project.root.glob(f"build/wheelset/*/[ce]*/**/{Path(name).name}")
    entries = [item.entry for item in pefile.PE(built).DIRECTORY_ENTRY_DEBUG if item.struct.Type == 2]
    pdb = Path(entries[0].PdbFileName.rstrip(b"\0").decode())
    assert pdb.is_absolute()
    assert "S_GPROC32" in run(llvm("llvm-pdbutil"), "dump", "--symbols", pdb).stdout


@pytest.mark.slow
@pytest.mark.parametrize("version", ["3.10", "3.25"])
def test_behind_a_cache_cmake_embeds_debug_information(project, target, cl, tmp_path, version):
    cache = tmp_path / "sccache"
    cache.write_text('#!/bin/sh\nexec "$@"\n')
    cache.chmod(0o755)
    own_flags = 'string(APPEND CMAKE_C_FLAGS " /Zi")\nadd_library(more STATIC ../core.c)\ntarget_compile_options(more PRIVATE $<$<CONFIG:Debug>:/ZI>)'
    library(project, after="add_subdirectory(more)", version=version).write(
        {"more/CMakeLists.txt": own_flags}
    )
    project.build(*target, "--build-type", "Debug", env=cl | {"WHEELSET_LAUNCHER": cache})
    lines = cmake_commands(project)
    assert len(lines) == 2
    for words in lines:
        flags = {word[1:] for word in words}
        assert {"Z7", "MD"} <= flags and not {"Zi", "ZI", "MDd"} & flags
    assert "unknown argument" not in project.log


@pytest.mark.slow
@pytest.mark.parametrize("cache", ["ccache", "sccache"])
def test_a_real_cache_stores_cmakes_objects_with_debug_information(project, target, cl, tmp_path, cache):
    need(cache)
    library(project, before="add_compile_options(-Zl -GS-)")
    arguments = (*target, "--build-type", "RelWithDebInfo", "--objects", tmp_path / "objects")
    # Here clang-cl is a link to clang, and ccache goes by that name.
    env = cl | {"CC": "clang-cl", "WHEELSET_LAUNCHER": cache, "CCACHE_COMPILERTYPE": "clang-cl"}
    for taken in (0, 1):
        project.build(*arguments, "--fresh", env=env)
        assert f"took {taken} objects" in project.log
    assert b"second" in member(project.write(word("second")).build(*arguments, env=env), "core.dll")


@pytest.mark.slow
def test_cmake_links_again_when_a_library_in_its_search_changes(project, target, cl, tmp_path):
    folder = tmp_path / "sdk/lib"
    folder.mkdir(parents=True)

    def make_library(text):
        (folder / "s.c").write_text(f'const char *text(void) {{ return "{text}"; }}')
        run(cl["CC"], "/c", "s.c", cwd=folder)
        run(llvm("llvm-lib"), "/out:text.lib", "s.obj", cwd=folder)

    library(
        project, after=f"target_link_directories(core PRIVATE {folder})\ntarget_link_libraries(core text)"
    )
    project.write({"n.h": "const char *text(void);\n#define WORD text()"})
    for text in ("first", "second"):
        make_library(text)
        assert text.encode() in member(project.build(*target, env=cl), "core.dll")


@pytest.mark.slow
def test_cmake_finds_the_dll_of_a_library_in_its_search(project, target, cl, tmp_path):
    sdk = tmp_path / "sdk"
    (sdk / "lib").mkdir(parents=True)
    (sdk / "bin").mkdir()
    (sdk / "s.c").write_text('__declspec(dllexport) const char *text(void) { return ""; }')
    run(cl["CC"], "/c", "s.c", cwd=sdk)
    run(llvm("lld-link"), "/DLL", "/NOENTRY", "/out:bin/text.dll", "/implib:lib/text.lib", "s.obj", cwd=sdk)
    library(
        project, after=f"target_link_directories(core PRIVATE {sdk}/lib)\ntarget_link_libraries(core text)"
    )
    project.write({"n.h": "const char *text(void);\n#define WORD text()"})
    assert [name for name in payload(project.build(*target, env=cl)) if name.startswith("demo.libs/text")]


@pytest.mark.slow
def test_clang_cl_compiles_for_the_targets_architecture(project, cl):
    library(project, before='message(STATUS "for ${CMAKE_SYSTEM_PROCESSOR}")')
    wheel = project.build("--target", "win_arm64", env=cl | {"CC": "clang-cl"})
    machine = pefile.PE(data=member(wheel, "core.dll")).FILE_HEADER.Machine
    assert pefile.MACHINE_TYPE[machine] == "IMAGE_FILE_MACHINE_ARM64"


@pytest.mark.parametrize(("arguments", "is_set"), [("", True), ("-A x64", False)])
def test_visual_studios_generator_is_told_the_architecture(project, cl, arguments, is_set):
    """CMake has no such generator here, so only what it is given can be seen."""
    env = cl | {"CMAKE_GENERATOR": "Visual Studio 17 2022", "CMAKE_ARGS": arguments}
    library(project).refuse("--target", "win32", env=env)
    (defines,) = project.root.glob("build/wheelset/*/defines.cmake")
    assert ('"CMAKE_GENERATOR_PLATFORM" "Win32"' in defines.read_text()) == is_set


def test_what_cl_would_refuse_or_ignore_is_avoided(project, target, cl):
    need_module("pybind11")
    keys = 'uses = ["pybind11"]\nflags.cxx = ["-std=c++11", "/source-charset:utf-8"]'
    project.write({"m.c++": f'extern "C" {{\n{MODULE}\n}}'} | word("first"))
    project.configure(EXTENSION.replace("m.c", "m.c++") + BARE + keys).build(*target, env=cl)
    words = commands(project)["m.c++"]
    assert "/std:c++17" in words and "/TP" in words and "/utf-8" not in words


@pytest.mark.slow
def test_nvcc_gets_what_it_needs_of_cl_and_what_torch_gives_it(project, target, cl, tmp_path):
    """nvcc is a mock, which fails once the command lines are written."""
    need_module("torch")
    nvcc = tmp_path / "cuda/bin/nvcc"
    nvcc.parent.mkdir(parents=True)
    nvcc.write_text('#!/bin/sh\n[ "$1" = --version ] && echo release 13.2\n')
    nvcc.chmod(0o755)
    keys = 'uses = ["torch"]\ncuda-archs = ["9.0"]'
    project.write({"k.cu": ""}).configure(EXTENSION.replace("m.c", "k.cu") + keys, DYNAMIC)
    env = cl | {"CC": "clang-cl", "CUDA_HOME": tmp_path / "cuda"}
    project.refuse(*target, "--debug-symbols", env=env)
    words = commands(project)["k.cu"]
    for flag in ("/MD", "/EHsc", "/wd4251", "/Z7", "/Zc:preprocessor"):
        assert f"-Xcompiler={flag}" in words
    assert {"--use-local-env", "--diag_suppress=field_without_dll_interface"} <= set(words)
    assert not {"-g", "-ccbin"} & set(words)
