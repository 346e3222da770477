"""Windows wheels, built with MinGW and clang-cl and judged by pefile. The slow suite runs them under wine."""

import configparser
import json
import os
import re
import shutil

import pefile
import pytest
from support import need, need_module
from support.commands import wheelset, written
from support.platforms import ANSWER, MINGW, MODULE, NUMBER, dlls_of, llvm_folder, pe, stand_in_python
from support.wheels import make_wheel, member, payload, raw_members, requires

from wheelset import runtime

TAG = f"cp{NUMBER}-cp{NUMBER}-win_amd64"
EXTENSION = '[[tool.wheelset.extensions]]\nname = "demo._m"\nsources = ["csrc/**/*.c"]\n'


@pytest.fixture(scope="module")
def python(tmp_path_factory):
    need(MINGW)
    return stand_in_python(tmp_path_factory.mktemp("python"), "windows")


@pytest.fixture(scope="module")
def built(tmp_path_factory, python):
    """A module and a program that need Core.dll, which needs deep.dll."""
    need_module("delvewheel")
    folder = tmp_path_factory.mktemp("built")
    deep = pe(folder / "deep.dll", "int deep(void) { return 42; }")
    core = pe(folder / "Core.dll", "int deep(void); int answer(void) { return deep(); }", deep)
    pe(folder / "_m.pyd", MODULE, core, python / f"libs/python{NUMBER}.lib")
    pe(folder / "my-tool.exe", "int answer(void); int main(void) { return answer(); }", core)
    return folder


def target(python):
    return "--target", "win_amd64", "--target-python", python


def preloaded(wheel):
    plan = runtime.plan_in(member(wheel, "demo/_wheelset_loader.py").decode())
    paths = [library["paths"][0] for library in plan["libraries"] if not library.get("export")]
    return [re.sub("-[0-9a-f]{32}", "-HASH", path) for path in paths]


def foreign_wheel(folder, built, **files):
    files = {"demo/_m.pyd": "_m.pyd", **files}
    contents = {path: (built / name).read_bytes() for path, name in files.items()}
    return make_wheel(folder, {"demo/__init__.py": "", **contents}, tag=TAG)


def test_repair_bundles_dlls_in_any_letter_case_and_only_once(tmp_path, built):
    (tmp_path / "dlls").mkdir()
    for name in ("Core.dll", "deep.dll"):
        shutil.copy(built / name, tmp_path / "dlls" / name.upper())
    wheel = foreign_wheel(tmp_path, built)
    assert "Core.dll is not in the wheel" in wheelset("check", wheel, status=1).stdout
    assert (
        "Core.dll, which cannot be found" in wheelset("repair", wheel, "-o", tmp_path / "no", status=1).stderr
    )
    env = {"PATH": f"{tmp_path / 'dlls'}{os.pathsep}{os.environ['PATH']}"}
    (repaired,) = written(wheelset("repair", wheel, "-o", tmp_path / "one", env=env))
    assert preloaded(repaired) == ["demo.libs/DEEP-HASH.DLL", "demo.libs/CORE-HASH.DLL"]
    assert ": ok" in wheelset("check", repaired).stdout
    (again,) = written(wheelset("repair", repaired, "-o", tmp_path / "two", env=env))
    assert raw_members(again) == raw_members(repaired)


def test_check_knows_where_windows_looks(tmp_path, built):
    beside = foreign_wheel(tmp_path / "a", built, **{f"demo/{n}": n for n in ("Core.dll", "deep.dll")})
    assert wheelset("check", beside).stdout.split() == [f"{beside.name}:", "ok", "tag:", "win_amd64"]
    apart = foreign_wheel(tmp_path / "b", built, **{f"demo/lib/{n}": n for n in ("Core.dll", "deep.dll")})
    assert "Core.dll is in the wheel, but" in wheelset("check", apart, status=1).stdout


def test_a_binary_of_another_architecture_or_python_is_reported(tmp_path, built):
    files = {"demo/_m.pyd": (built / "_m.pyd").read_bytes()}
    wheel = make_wheel(tmp_path, files, tag="cp39-cp39-win_arm64")
    report = wheelset("check", wheel, status=1).stdout
    assert "demo/_m.pyd is built for x86_64, and the wheel is tagged win_arm64" in report
    assert f"is built for cp{NUMBER}, and the wheel is tagged cp39-cp39" in report


def test_a_dll_can_be_in_the_wheel_bundled_in_another_wheel_or_on_the_system(project, built, python):
    others = [
        pe(project / f"elsewhere/{name}.dll", f"int {name}(void) {{ return 1; }}") for name in ("gpu", "blas")
    ]
    calls = "int gpu(void), blas(void); int more(void) { return gpu() + blas(); }"
    pe(
        project / "out/_m.pyd",
        MODULE + calls,
        built / "Core.dll",
        *others,
        python / f"libs/python{NUMBER}.lib",
    )
    wheel = project.configure(
        f"""
        files = [{{ from = "out/_m.pyd", to = "demo" }}, {{ from = "{built}/Core.dll", to = "demo/lib" }}]
        libraries.search = ["{built}"]
        libraries.system = ["gpu.dll"]
        libraries.from-wheel = [{{ pattern = "blas.dll", requirement = "blas", dir = "blas/bin" }}]
        """,
        'version = "1.0"\ndynamic = ["dependencies"]',
    ).build(*target(python))
    assert sorted(preloaded(wheel)) == ["blas/bin/blas.dll", "demo.libs/deep-HASH.dll", "demo/lib/Core.dll"]
    assert requires(wheel) == ["blas"] and ": ok" in wheelset("check", wheel).stdout


def test_an_isolated_build_asks_for_the_editor_only_for_windows(project):
    project.write({"out/a.dll": ""}).configure('files = [{ from = "out/a.dll", to = "demo" }]')
    for settings, is_asked_for in (({"target": "win_amd64"}, True), ({}, False)):
        lines = project.call_hook("get_requires_for_build_wheel", settings)
        assert any(line.startswith("delvewheel") for line in lines) == is_asked_for


def test_a_program_in_scripts_gets_an_entry_point(project, built):
    project.configure(
        f'files = [{{ from = "{built}/*.dll", to = "demo" }}, {{ from = "{built}/*.exe", to = "{{scripts}}" }}]',
        'version = "1.0"\nscripts = { other = "demo:main" }',
    )
    wheel = project.build("--target", "win_amd64")
    points = configparser.ConfigParser()
    points.read_string(member(wheel, "entry_points.txt").decode())
    scripts = dict(points["console_scripts"])
    assert scripts.keys() == {"other", "my-tool"} and "demo.libs/bin/my-tool.exe" in payload(wheel)
    assert scripts["my-tool"].removesuffix(":main").replace(".", "/") + ".py" in payload(wheel)
    project.edit("pyproject.toml", "other =", "my-tool =")
    assert "my-tool is both a console script and a program" in project.refuse("--target", "win_amd64")


@pytest.mark.parametrize(
    ("files", "message"),
    [
        (["demo/aux.py"], "cannot be a file name on Windows"),
        (["demo/Ops/a.py", "demo/ops/b.py"], "differ only in letter case"),
    ],
)
def test_names_that_windows_cannot_hold(project, files, message):
    project.configure().write(dict.fromkeys(files, ""))
    assert message in project.refuse("--target", "win_amd64")


def test_mingw_builds_a_pyd_and_its_import_library_reproducibly(project, python):
    project.write({"csrc/m.c": MODULE + ANSWER + "#ifndef MS_WIN64\n#error\n#endif\n"})
    project.configure('files = [{ from = "{extensions}/demo/_m.lib", to = "demo/lib" }]\n' + EXTENSION)
    wheel = project.build(*target(python), "--strip")
    assert wheel.name == f"demo-1.0-{TAG}.whl"
    assert payload(wheel) == ["demo/__init__.py", f"demo/_m.cp{NUMBER}-win_amd64.pyd", "demo/lib/_m.lib"]
    image = pefile.PE(data=member(wheel, ".pyd"))
    assert (image.FILE_HEADER.NumberOfSymbols, image.FILE_HEADER.TimeDateStamp) == (0, 0)
    first = wheel.read_bytes()
    assert project.build(*target(python), "--strip", "--fresh").read_bytes() == first


def test_an_abi3_module_links_to_python3_dll(project, python):
    project.write({"csrc/m.c": MODULE + ANSWER}).configure('python-tag = "cp310-abi3"\n' + EXTENSION)
    wheel = project.build(*target(python))
    assert wheel.name == "demo-1.0-cp310-abi3-win_amd64.whl"
    assert "python3.dll" in dlls_of(member(wheel, "demo/_m.pyd"))


@pytest.mark.parametrize(
    ("build_type", "flags"), [("Release", {"/O2", "/MD"}), ("Debug", {"/Od", "/Z7", "/MD"})]
)
def test_msvc_command_lines_work_with_clang_cl(project, python, build_type, flags):
    """There is no Microsoft C runtime here, so the module does without."""
    deep = "csrc/" + "a folder with a long name/" * 12
    project.write(
        {f"{deep}m.c": MODULE + '#include "n.h"\nint answer(void) { return N; }', f"{deep}n.h": "#define N 1"}
    )
    project.configure(EXTENSION + 'link-flags = ["/NODEFAULTLIB", "/NOENTRY"]\nflags.c = ["/GS-"]')
    arguments = (*target(python), "--build-type", build_type)
    env = {"CC": llvm_folder("clang-cl") / "clang-cl"}
    first = member(project.build(*arguments, env=env), ".pyd")
    assert dlls_of(first) == [f"python{NUMBER}.dll"]
    (commands,) = project.root.glob("build/**/compile_commands.json")
    (command,) = json.loads(commands.read_text())
    assert flags <= set(command["arguments"]) and len(os.path.relpath(command["output"], project.root)) < 100
    assert "rspfile" in commands.with_name("build.ninja").read_text()
    project.write({f"{deep}n.h": "#define N 2"})
    assert member(project.build(*arguments, env=env), ".pyd") != first


def test_unity_and_pch_work_with_clang_cl(project, python):
    sources = {"csrc/a.c": "int answer(void) { return N; }", "csrc/m.c": MODULE, "n.h": "#define N 1"}
    keys = 'link-flags = ["/NODEFAULTLIB", "/NOENTRY"]\nflags.c = ["/GS-"]\nunity = 2\npch = ["n.h"]'
    project.write(sources).configure(EXTENSION + keys)
    env = {"CC": llvm_folder("clang-cl") / "clang-cl"}
    first = member(project.build(*target(python), env=env), ".pyd")
    assert "compiling csrc/a.c, csrc/m.c" in project.log
    assert list(project.root.glob("build/**/precompiled.pch"))
    project.write({"n.h": "#define N 2"})
    assert member(project.build(*target(python), env=env), ".pyd") != first


def test_the_engine_example_takes_its_windows_files(copy_of, built):
    project = copy_of("engine")
    project.write({"out/bindings.dll": (built / "deep.dll").read_bytes()})
    wheel = project.build("--target", "win_amd64")
    assert member(wheel, "transport.cfg") == (project / "data/windows/transport.cfg").read_bytes()
    assert wheel.name.endswith("win_amd64.whl")
    assert {'pywin32; sys_platform == "win32"', 'mpi4py; sys_platform != "win32"'} <= set(requires(wheel))


def test_windows_sources_that_share_a_name_or_have_none_in_ascii(project, tmp_path):
    need(MINGW)
    sources = {"a/x.c": "int a;", "b/x.c": "int b;", "한 글/가.c": "int c;", "한 글/나.c": "int d;"}
    sources["m.c"] = (
        "extern int a, b, c, d; __declspec(dllexport) int PyInit__m(void) { return a + b + c + d; }"
    )
    project.write(sources).configure('extensions = [{ name = "demo._m", sources = ["**/*.c"] }]')
    wheel = project.build(
        "--target=win_amd64", "--target-python", stand_in_python(tmp_path / "python", "windows")
    )
    assert any(name.endswith(".pyd") for name in payload(wheel))
