"""Compiling on Windows, under wine. Visual Studio is a mock, whose cl and link run the Clang and LLD inside zig."""

import contextlib
import os
import sys

import pefile
import pytest
from slow.test_platform_wine import WINE, dos, site, wheelset_env, windows_python, wine  # noqa: F401
from support.commands import run
from support.compiling import module_source
from support.downloads import DOWNLOADS
from support.msvc import BARE, EXTENSION, MODULE, cmake_lists
from support.platforms import NUMBER, llvm, pe
from support.projects import Project
from support.wheels import member, payload

pytestmark = pytest.mark.slow

ZIG = "0.13.0"
TRIPLES = {"x64": "x86_64", "x86": "i686", "arm64": "aarch64"}
# It passes the rest of its command line on, and announces headers in French, in code page 850.
FORWARDER = r"""
#include <io.h>
#include <stdio.h>
#include <string.h>
#include <windows.h>
int main(void) {
    static wchar_t line[32768] = COMMAND;
    wchar_t *rest = GetCommandLineW();
    rest = *rest == '"' ? wcschr(rest + 1, '"') + 1 : rest + wcscspn(rest, L" ");
    SECURITY_ATTRIBUTES inherited = {sizeof inherited, NULL, TRUE};
    STARTUPINFOW start = {sizeof start, .dwFlags = STARTF_USESTDHANDLES, .hStdError = GetStdHandle(STD_ERROR_HANDLE)};
    PROCESS_INFORMATION child;
    HANDLE reader;
    CreatePipe(&reader, &start.hStdOutput, &inherited, 0);
    if (!CreateProcessW(NULL, wcscat(line, rest), NULL, NULL, TRUE, 0, NULL, NULL, &start, &child)) return 1;
    CloseHandle(start.hStdOutput);
    FILE *output = _fdopen(_open_osfhandle((intptr_t)reader, 0x4000), "r");
    for (char text[4096]; fgets(text, sizeof text, output);) {
        int is_header = !strncmp(text, "Note: including file:", 21);
        printf("%s%s", is_header ? "Remarque\xff: inclusion du fichier\xff: " : "", text + (is_header ? 21 : 0));
    }
    DWORD status;
    WaitForSingleObject(child.hProcess, INFINITE);
    GetExitCodeProcess(child.hProcess, &status);
    return status;
}
"""
VCVARS = r"""
@set ARCH=x64
@if %1==amd64_arm64 set ARCH=arm64
@set PATH=%~dp0..\..\bin\Hostx64\%ARCH%;%PATH%
@set INCLUDE=%~dp0..\..\include;%INCLUDE%
@set LIB=%~dp0..\..\lib\%ARCH%;%LIB%
"""


def windows_packages(name, *requirements):
    folder = DOWNLOADS / f"windows-{name}"
    if not folder.exists():
        options = ("--platform", "win_amd64", "--only-binary=:all:")
        run(sys.executable, "-m", "pip", "install", "-q", "--target", folder, *options, *requirements)
    return folder.resolve()


def c_string(text):
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"'


@pytest.fixture(scope="module")
def studio(tmp_path_factory, windows_python):  # noqa: F811
    zig = dos(windows_packages(f"zig-{ZIG}", f"ziglang=={ZIG}") / "ziglang/zig.exe")
    root = tmp_path_factory.mktemp("programs") / "Studio 2022"
    for arch, triple in TRIPLES.items():
        tools = {"cl": f"clang --driver-mode=cl --target={triple}-pc-windows-msvc /Zl /GS-"}
        tools |= {"link": "lld-link", "lib": "lib", "rc": "rc"}
        for name, words in tools.items():
            command = c_string(f'"{zig}" {words}')
            pe(root / f"VC/bin/Hostx64/{arch}/{name}.exe", f"#define COMMAND L{command}\n{FORWARDER}")
    vswhere = f"#include <stdio.h>\nint main(void) {{ return puts({c_string(dos(root))}) < 0; }}"
    pe(root / "vswhere.exe", vswhere)
    Project(root).write({"VC/Auxiliary/Build/vcvarsall.bat": VCVARS.replace("\n", "\r\n").encode()})
    return root


@pytest.fixture
def machine(studio, wheelset_env):  # noqa: F811
    """The variables of a machine with Visual Studio, outside any developer prompt."""
    return wheelset_env | {"WINEPATH": f"{dos(studio)};{wheelset_env['WINEPATH']}"}


@pytest.fixture
def x86_prompt(studio, machine):
    return machine | {
        "WINEPATH": f"{dos(studio / 'VC/bin/Hostx64/x86')};{machine['WINEPATH']}",
        "INCLUDE": dos(studio / "VC/include"),
        "LIB": f"{dos(studio / 'VC/lib/x86')};C:\\own",
        "VSINSTALLDIR": dos(studio) + "\\",
        "VSCMD_ARG_TGT_ARCH": "x86",
    }


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path / "O'Brien é/project")


@pytest.fixture
def build(project, windows_python):  # noqa: F811
    def build(env, *arguments, status=0):
        command = (windows_python / "python.exe", "-m", "wheelset", "build", *arguments)
        result = wine(*command, cwd=project.root, env=env, status=status)
        project.log = result.stderr
        return project / result.stdout.strip().replace("\\", "/")

    return build


def test_in_a_prompt_for_x86_an_extension_is_for_this_python_and_follows_its_headers(
    project,
    build,
    x86_prompt,
    site,  # noqa: F811
):
    project.write({"m.c": MODULE}).configure(EXTENSION + BARE)
    for word in ("first", "second"):
        project.write({"n.h": f'#define WORD "{word}"'})
        wheel = build(x86_prompt)
    code = "import ctypes, glob; f = ctypes.CDLL(glob.glob('./Lib/site-packages/demo/*.pyd')[0]).word"
    assert site.install(wheel).execute(f"{code}; f.restype = ctypes.c_char_p; print(f())") == "b'second'"
    build(x86_prompt)
    assert "no work to do" in project.log


def test_another_prompts_folders_are_dropped_and_the_users_kept(windows_python, x86_prompt):  # noqa: F811
    code = (
        "import os; from wheelset.target import Target, msvc;"
        "print(msvc.developer_environment(Target.probe(None, dict(os.environ)))['LIB'])"
    )
    folders = wine(windows_python / "python.exe", "-c", code, env=x86_prompt).stdout.strip().split(";")
    assert [folder.rpartition("\\")[2] for folder in folders] == ["x64", "own"]


def test_cmake_follows_headers_and_libraries_with_msvc(project, build, machine, tmp_path):
    sdk = Project(tmp_path / "an sdk")
    more = f'target_link_directories(core PRIVATE "Z:{sdk.root}")\ntarget_link_libraries(core text)'
    source = """
        #include "n.h"
        const char *text(void);
        __declspec(dllexport) const char *word(int own) { return own ? WORD : text(); }
    """
    project.write({"CMakeLists.txt": cmake_lists(after=more), "core.c": source}).configure()

    def make_library(text):
        sdk.write({"s.c": f'const char *text(void) {{ return "{text}"; }}'})
        run(llvm("clang-cl"), "/Zl", "/c", "s.c", cwd=sdk.root)
        run(llvm("llvm-lib"), "/out:text.lib", "s.obj", cwd=sdk.root)

    make_library("old library")
    project.write({"n.h": '#define WORD "old header"'})
    build(machine)
    project.write({"n.h": '#define WORD "new header"'})
    assert b"new header" in member(build(machine), "core.dll")
    make_library("new library")
    assert b"new library" in member(build(machine), "core.dll")


def test_an_editable_install_is_rebuilt_while_its_module_is_loaded(project, wheelset_env, site):  # noqa: F811
    project.write({"m.c": module_source("_m", "1")}).configure(EXTENSION)
    site.pip("install", "--no-index", "--no-build-isolation", "-e", dos(project.root), env=wheelset_env)
    project.write({"new.c": module_source("_m", "2")})
    script = """
        import shutil, subprocess, sys, demo._m
        shutil.copy("new.c", "m.c")
        subprocess.run([sys.executable, "-c", "import wheelset.backend as b; b.build_editable('dist')"], check=True)
        subprocess.run([sys.executable, "-c", "import demo._m; print('now', demo._m.value())"], check=True)
    """
    project.write({"session.py": script})
    assert "now 2" in wine(site.python, "session.py", cwd=project.root, env=wheelset_env).stdout
    assert list(project.root.glob("build/**/replaced/*.pyd"))


def test_the_consoles_code_page_is_utf8_until_wheelset_ends(project, windows_python, wheelset_env):  # noqa: F811
    script = """
        import ctypes, subprocess, sys
        from wheelset.host.terminal import use_utf8_console
        kernel = ctypes.windll.kernel32
        if sys.argv[1:]:
            use_utf8_console()
        else:
            kernel.SetConsoleOutputCP(850)
            print(subprocess.check_output([sys.executable, "console.py", "child"], text=True))
        print(kernel.GetConsoleOutputCP())
    """
    project.write({"console.py": script})
    # Wine has a console only on a terminal.
    with contextlib.ExitStack() as stack:
        _, terminal = [stack.enter_context(open(end, "r+b", buffering=0)) for end in os.openpty()]
        command = ("wine", windows_python / "python.exe", "console.py")
        output = run(*command, cwd=project.root, env=WINE | wheelset_env, stdin=terminal).stdout
    assert output.split() == ["65001", "850"]


def test_a_commands_relative_program_is_found_from_its_own_folder(project, build, wheelset_env):  # noqa: F811
    pe(
        project / "tools/make.exe",
        '#include <stdio.h>\nint main(void) { return !fopen("../demo/made", "w"); }',
    )
    project.configure('commands = [{ run = ["./make.exe"], cwd = "tools", outputs = ["demo/made"] }]')
    assert member(build(wheelset_env), "demo/made") == b""


def test_cmake_runs_again_when_a_variable_in_mixed_case_changes(project, build, wheelset_env):  # noqa: F811
    lists = """
        cmake_minimum_required(VERSION 3.21)
        project(demo NONE)
        file(WRITE ${CMAKE_BINARY_DIR}/seen "$ENV{Demo_Mode}")
        install(FILES ${CMAKE_BINARY_DIR}/seen DESTINATION demo)
    """
    project.write({"CMakeLists.txt": lists}).configure()
    for mode in ("one", "two"):
        assert member(build(wheelset_env | {"Demo_Mode": mode}), "demo/seen") == mode.encode()


def test_a_cmake_file_on_another_drive_may_change(project, build, wheelset_env, tmp_path):  # noqa: F811
    drive = Project(WINE["WINEPREFIX"] / "drive_c")
    name = f"{tmp_path.parent.name}.cmake"
    lists = f"cmake_minimum_required(VERSION 3.21)\nproject(demo NONE)\ninclude(C:/{name})"
    project.write({"CMakeLists.txt": lists, "data": ""}).configure()
    for folder in ("one", "two"):
        drive.write({name: f"install(FILES data DESTINATION demo/{folder})"})
        assert f"demo/{folder}/data" in payload(build(wheelset_env))
    (drive / name).unlink()


def test_nvidias_wheels_make_a_toolkit_whose_dlls_are_found(project, build, wheelset_env):  # noqa: F811
    names = ("cuda-nvcc", "cuda-runtime", "cuda-crt", "cuda-cccl", "nvvm")
    packages = windows_packages("cuda-13.0", *(f"nvidia-{name}==13.0.*" for name in names))
    script = """
        import ctypes, os, pathlib, shutil, subprocess
        from wheelset.target.toolkits import Toolkit
        folders = Toolkit("", "", pathlib.Path(os.environ["CUDA_HOME"])).library_dirs
        files = [path.name for folder in folders for path in folder.glob("cudart*")]
        runtime = ctypes.CDLL("cudart64_13.dll", winmode=0)
        version = subprocess.check_output([shutil.which("nvcc"), "--version"], text=True)
        pathlib.Path("demo/seen").write_text(f"{files} {version}")
    """
    command = 'commands = [{ run = ["{python}", "probe.py"], outputs = ["demo/seen"] }]'
    project.write({"probe.py": script}).configure(f'toolkit = "cuda==13.0"\n{command}')
    env = wheelset_env | {"PYTHONPATH": f"{wheelset_env['PYTHONPATH']};{dos(packages)}"}
    seen = member(build(env | {"WHEELSET_CUDA_TOOLKIT": "pypi"}), "demo/seen").decode()
    assert "cudart.lib" in seen and "cudart64_13.dll" in seen and "release 13.0" in seen


def test_cibuildwheels_variables_give_a_wheel_for_arm(project, build, machine, tmp_path):
    arm = Project(tmp_path / "arm").write(
        {"libs/exports.def": f"LIBRARY python{NUMBER}.dll\nEXPORTS\nPyLong_FromLong\n"}
    )
    run(
        llvm("llvm-dlltool"),
        "-m",
        "arm64",
        "-d",
        "exports.def",
        "-l",
        f"python{NUMBER}.lib",
        cwd=arm / "libs",
    )
    arm.write({"extra.cfg": f"[build_ext]\nlibrary_dirs={dos(arm / 'libs')}\nplat_name=win-arm64\n"})
    variables = {
        "DIST_EXTRA_CONFIG": dos(arm / "extra.cfg"),
        "SETUPTOOLS_EXT_SUFFIX": f".cp{NUMBER}-win_arm64.pyd",
        "VSCMD_ARG_TGT_ARCH": "arm64",
    }
    lists = cmake_lists(after='message(STATUS "for ${CMAKE_SYSTEM_PROCESSOR}")')
    project.write({"m.c": MODULE, "n.h": '#define WORD ""', "CMakeLists.txt": lists, "core.c": "int core;"})
    # CMake notes modes in NTFS streams when it cross-compiles, and wine makes files of those.
    project.configure('cmake = true\nexclude = ["**/*:cmake_mode_t"]\n' + EXTENSION + BARE)
    wheel = build(machine | variables)
    assert wheel.name.endswith("-win_arm64.whl") and "for ARM64" in project.log
    for name in (f"_m.cp{NUMBER}-win_arm64.pyd", "core.dll"):
        machine_type = pefile.PE(data=member(wheel, name)).FILE_HEADER.Machine
        assert pefile.MACHINE_TYPE[machine_type] == "IMAGE_FILE_MACHINE_ARM64"


def test_windows_says_how_much_memory_the_jobs_have(windows_python, wheelset_env):  # noqa: F811
    code = "from wheelset.target.resources import memory_limit; print(memory_limit())"
    assert int(wine(windows_python / "python.exe", "-c", code, env=wheelset_env).stdout) > 1 << 28
