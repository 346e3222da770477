"""Windows wheels, and wheelset itself, run by a Windows Python under wine."""

import importlib.metadata
import os
import subprocess
import sys
import zlib

import pytest
from packaging.requirements import Requirement
from support import ROOT, need
from support.commands import run, wheelset
from support.compiling import module_source
from support.downloads import DOWNLOADS
from support.platforms import MINGW, NUMBER, PYTHON, conda, pe
from support.projects import Project
from support.wheels import payload

pytestmark = pytest.mark.slow

WINE = {"WINEPREFIX": DOWNLOADS / "wine", "WINEDEBUG": "-all", "PYTHONPATH": None, "WHEELSET_CACHE_DIR": None}
# pip evaluates markers for this machine, so colorama, which only Windows needs, is named.
TEST_PACKAGES = ["pytest", "colorama", "hypothesis", "installer", "jsonschema"]


def dos(path):
    return "Z:" + str(path).replace("/", "\\")


def wine(program, *arguments, env=None, **more):
    return run("wine", program, *arguments, env=WINE | (env or {}), stdin=subprocess.DEVNULL, **more)


@pytest.fixture(scope="module")
def windows_python():
    need("wine", MINGW)
    prefix = conda("win-64")
    WINE["WINEPREFIX"].mkdir(exist_ok=True)
    # Left to itself, wine starts and stops its services for every program, and they hold our pipes open.
    env = os.environ | {name: str(value) for name, value in WINE.items() if value}
    for command in (["wineserver", "-p30"], ["wine", "wineboot", "-i"]):
        subprocess.run(command, env=env, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    return prefix


@pytest.fixture(scope="module")
def wheelset_env(windows_python):
    """The variables under which the Windows Python finds the wheelset under test, and a Windows MinGW."""
    names = {Requirement(line).name for line in importlib.metadata.requires("wheelset")}
    packages = [*sorted(names - {"patchelf"}), *TEST_PACKAGES]
    folder = DOWNLOADS / f"windows-packages-{NUMBER}-{zlib.crc32(repr(packages).encode()):x}"
    if not folder.exists():
        options = ("--platform", "win_amd64", "--python-version", PYTHON, "--only-binary=:all:")
        run(sys.executable, "-m", "pip", "install", "-q", "--target", folder, *options, *packages)
    mingw = conda("win-64", package="m2w64-gcc", name="mingw")
    return {
        "PYTHONPATH": f"{dos(ROOT / 'src')};{dos(folder)}",
        "WINEPATH": f"{dos(folder / 'bin')};{dos(mingw / 'Library/mingw-w64/bin')}",
    }


class WindowsSite:
    def __init__(self, root, windows_python):
        wine(windows_python / "python.exe", "-m", "venv", "--without-pip", dos(root))
        self.root = root
        self.python = root / "Scripts/python.exe"
        (self._pip,) = windows_python.glob("Lib/ensurepip/_bundled/pip-*.whl")

    def pip(self, *arguments, **more):
        wine(
            self.python,
            dos(self._pip / "pip"),
            "--isolated",
            "--disable-pip-version-check",
            *arguments,
            **more,
        )

    def install(self, *wheels):
        self.pip("install", "--no-index", "--no-deps", "--no-compile", *map(dos, wheels))
        return self

    def execute(self, code, status=0):
        result = wine(self.python, "-c", code, cwd=self.root, status=status)
        if status != 0:
            return result.stderr
        return result.stdout.strip()


@pytest.fixture
def site(tmp_path, windows_python):
    return WindowsSite(tmp_path / "venv", windows_python)


def build_on_windows(project, windows_python, wheelset_env):
    result = wine(
        windows_python / "python.exe", "-m", "wheelset", "build", cwd=project.root, env=wheelset_env
    )
    project.log = result.stderr
    return project / result.stdout.strip().replace("\\", "/")


def test_the_split_example_imports_with_its_dll_in_the_library_wheel(copy_of, windows_python, site):
    library, main = copy_of("framework").build_all(
        "--local=none", "--target", "win_amd64", "--target-python", windows_python
    )
    assert library.name.endswith("-py3-none-win_amd64.whl")
    assert {"libframework/lib/libframework_core.dll", "libframework/lib/libframework_core.dll.a"} <= {
        *payload(library)
    }
    assert f"framework/_C.cp{NUMBER}-win_amd64.pyd" in payload(main)
    assert not [name for name in payload(main) + payload(library) if "framework_support" in name]
    assert wheelset("check", library, main).stdout.count(": ok") == 2
    site.install(library, main)
    assert site.execute("import framework; print(framework.dot((1, 2, 3), (4, 5, 6)))") == "32.0"
    assert site.execute("import libframework; libframework.load(); print('loaded')") == "loaded"
    assert wine(site.root / "Scripts/framework-bench.exe").stdout.strip() == "14"
    site.pip("uninstall", "-y", "libframework")
    assert "pip install" in site.execute("import framework", status=1)


def test_a_cxx_extension_brings_mingws_runtime(project, windows_python, site):
    body = 'static long thrown() { try { throw std::runtime_error("four"); } catch (std::exception &e) { return strlen(e.what()); } }'
    project.write(
        {"m.cpp": module_source("_m", "thrown() * sizeof(Py_ssize_t)", f"#include <stdexcept>\n{body}")}
    )
    project.configure('[[tool.wheelset.extensions]]\nname = "demo._m"\nsources = ["m.cpp"]')
    wheel = project.build("--target", "win_amd64", "--target-python", windows_python)
    assert "demo.libs/libstdc++-6.dll" in payload(wheel)
    assert site.install(wheel).execute("from demo import _m; print(_m.value())") == "32"


def test_wheelset_on_windows_packs_prebuilt_files(copy_of, windows_python, wheelset_env, site):
    project = copy_of("runtime")
    core = pe(project / "out/runtime.dll", (project / "native/runtime.c").read_text())
    flags = ("-DMS_WIN64=", f"-I{windows_python}/include", core, windows_python / f"libs/python{NUMBER}.lib")
    pe(project / "out/runtime_state.pyd", (project / "native/state.c").read_text(), *flags)
    wheel = build_on_windows(project, windows_python, wheelset_env)
    assert wheel.name.endswith(f"-cp{NUMBER}-cp{NUMBER}-win_amd64.whl")
    assert (
        ": ok"
        in wine(windows_python / "python.exe", "-m", "wheelset", "check", dos(wheel), env=wheelset_env).stdout
    )
    site.install(wheel)
    assert wine(site.root / "Scripts/runtime-test.exe").stdout.strip() == "['cpu'] 42"


def test_wheelset_on_windows_compiles_deep_sources_and_then_nothing(
    project, windows_python, wheelset_env, site
):
    deep = "csrc/" + "a long name/" * 8
    project.write({f"{deep}f{n}.c": f"int f{n}(void) {{ return {n}; }}" for n in range(4)})
    project.write({"csrc/m.c": module_source("_m", "f3()", "int f3(void);")})
    project.configure('[[tool.wheelset.extensions]]\nname = "demo._m"\nsources = ["csrc/**/*.c"]')
    wheel = build_on_windows(project, windows_python, wheelset_env)
    assert site.install(wheel).execute("from demo import _m; print(_m.value())") == "3"
    build_on_windows(project, windows_python, wheelset_env)
    assert "no work to do" in project.log


def test_wheelset_on_windows_runs_cmake(copy_of, windows_python, wheelset_env, site):
    wheel = build_on_windows(copy_of("plain"), windows_python, wheelset_env)
    assert site.install(wheel).execute("import plain; print(plain.value())") == "42"


def test_an_editable_install_on_windows_follows_its_source(copy_of, wheelset_env, site):
    project = copy_of("plain")
    site.pip("install", "--no-index", "--no-build-isolation", "-e", dos(project.root), env=wheelset_env)
    project.append("edited = True", "src/plain/__init__.py")
    assert site.execute("import plain; print(plain.value(), plain.edited)") == "42 True"


def test_the_archive_and_config_tests_pass_on_windows(windows_python, wheelset_env, tmp_path):
    options = ("-q", "-p", "no:cacheprovider", "--basetemp", dos(tmp_path / "base"))
    files = (
        "tests/archive/test_archive.py",
        "tests/wheel/test_manifest.py",
        "tests/host/test_storage.py",
        "tests/config/test_config.py",
    )
    result = wine(
        windows_python / "python.exe",
        "-m",
        "pytest",
        *options,
        *files,
        cwd=ROOT,
        env=wheelset_env | {"CI": None},
    )
    print(result.stdout)
    assert " passed" in result.stdout


def test_every_module_imports_on_windows(windows_python, wheelset_env):
    code = (
        "import pkgutil, wheelset;"
        "names = [module.name for module in pkgutil.walk_packages(wheelset.__path__, 'wheelset.')];"
        "print(len([__import__(name) for name in names if not name.endswith(('__main__', 'torch_probe'))]))"
    )
    assert int(wine(windows_python / "python.exe", "-c", code, env=wheelset_env).stdout) > 100


def test_a_lock_makes_another_process_wait(windows_python, wheelset_env, project):
    script = """
        import pathlib, subprocess, sys
        from wheelset.host import storage
        with storage.locked(pathlib.Path("lock"), "it"):
            if len(sys.argv) > 1:
                sys.exit(print("second"))
            child = subprocess.Popen([sys.executable, "locks.py", "child"], stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
            print(child.stdout.readline(), end="")
        print(child.stdout.read(), end="")
    """
    project.write({"locks.py": script})
    output = wine(windows_python / "python.exe", "locks.py", cwd=project.root, env=wheelset_env).stdout
    assert output.splitlines() == ["wheelset: waiting for another build that is using it", "second"]


def test_visual_studio_is_found_through_vswhere(windows_python, wheelset_env, tmp_path):
    """Visual Studio is mocked: a vswhere that names a folder, and a vcvarsall.bat there."""
    studio = tmp_path / "Visual Studio (2022)"
    answer = dos(studio).replace("\\", "\\\\")
    pe(
        tmp_path / "Microsoft Visual Studio/Installer/vswhere.exe",
        f'#include <stdio.h>\nint main(void) {{ return puts("{answer}") < 0; }}',
    )
    Project(studio).write({"VC/Auxiliary/Build/vcvarsall.bat": b"@set Include=headers for %1\r\n"})
    code = (
        "import os, sys; from wheelset.target import Target, cross, msvc;"
        "host = Target.probe(None, {**os.environ, 'PROGRAMFILES(X86)': sys.argv[1]});"
        "print([msvc.developer_environment(t)['INCLUDE'] for t in (host, cross.cross_target(host, 'win_arm64', None))])"
    )
    found = wine(windows_python / "python.exe", "-c", code, dos(tmp_path), env=wheelset_env).stdout.strip()
    assert found == "['headers for amd64', 'headers for amd64_arm64']"
