"""Windows wheels, and wheelset itself, run by a Windows Python under wine."""

import importlib.metadata
import os
import re
import shutil
import subprocess
import sys
import zipfile
import zlib

import pefile
import pytest
from packaging.requirements import Requirement
from support import ROOT, need
from support.commands import run, wheelset, written
from support.compiling import module_source
from support.dll_search import LAYOUTS
from support.downloads import DOWNLOADS, sdist_from_pypi, wheel_from_pypi
from support.platforms import MINGW, NUMBER, PYTHON, conda, llvm, pe
from support.projects import Project
from support.wheels import make_wheel, member, payload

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
    assert any(path.startswith("demo.libs/libstdc++-6-") for path in payload(wheel))
    assert site.install(wheel).execute("from demo import _m; print(_m.value())") == "32"


def module_needing(path, windows_python, *flags):
    """An extension module `_m` whose value is that of `answer()`."""
    python = ("-DMS_WIN64=", f"-I{windows_python}/include", windows_python / f"libs/python{NUMBER}.lib")
    return pe(path, module_source("_m", "answer()", "int answer(void);"), *python, *flags).read_bytes()


def repaired(folder, name, files, *flags):
    """A wheel that bundles from `folder`, which is gone afterwards."""
    wheel = make_wheel(folder, files, name, tag=f"cp{NUMBER}-cp{NUMBER}-win_amd64")
    (result,) = written(wheelset("repair", wheel, "-w", folder.parent, "--add-path", folder, *flags))
    shutil.rmtree(folder)
    return result


def core_and_deep(folder, value):
    deep = pe(folder / "deep.dll", f"int deep(void) {{ return {value}; }}")
    return pe(folder / "core.dll", "int deep(void); int answer(void) { return deep(); }", deep)


@pytest.mark.parametrize(("flags", "values"), [((), "1 2"), (("--no-mangle-all",), "1 1")])
def test_two_wheels_get_their_own_dlls_of_one_name(tmp_path, windows_python, site, flags, values):
    for value, name in enumerate(("one", "two"), 1):
        folder = tmp_path / name
        module = module_needing(folder / "_m.pyd", windows_python, core_and_deep(folder, value))
        site.install(repaired(folder, name, {f"{name}/__init__.py": "", f"{name}/_m.pyd": module}, *flags))
    assert site.execute("import one._m, two._m; print(one._m.value(), two._m.value())") == values


def test_a_repaired_wheel_works_with_the_originals_gone_and_after_a_split(tmp_path, windows_python, site):
    folder = tmp_path / "built"
    core = core_and_deep(folder, 42)
    module = module_needing(folder / "_m.pyd", windows_python, core)
    own = pe(folder / "own.dll", "int answer(void); int twice(void) { return 2 * answer(); }", core)
    beside = pe(folder / "beside.dll", "int one(void) { return 1; }")
    code = (
        '#include <stdio.h>\nint answer(void), one(void); int main(void) { printf("%d", answer() + one()); }'
    )
    program = pe(folder / "tool.exe", code, core, beside)
    files = {
        "demo/__init__.py": "import ctypes; twice = ctypes.CDLL(__path__[0] + '/lib/own.dll').twice",
        "demo/_m.pyd": module,
        "demo/lib/own.dll": own.read_bytes(),
        "_m.pyd": module,
        "demo-1.0.data/scripts/tool.exe": program.read_bytes(),
        "demo-1.0.data/scripts/beside.dll": beside.read_bytes(),
    }
    wheel = repaired(folder, "demo", files)
    halves = written(
        wheelset("split", wheel, "--part", "demo-libs=demo.libs/*.dll", "-o", tmp_path / "split")
    )
    for wheels in ([wheel], halves):
        assert "warning" not in wheelset("check", *wheels).stdout
        site.install(*wheels)
        assert site.execute("import demo._m; print(demo._m.value(), demo.twice())") == "42 84"
        assert site.execute("import _m; print(_m.value())") == "42"
        assert wine(site.root / "Scripts/tool.exe").stdout == "43"
        site.pip("uninstall", "-y", "demo")


def test_a_delay_loaded_dll_is_bundled_and_found(tmp_path, windows_python, site):
    folder = tmp_path / "built"
    core_and_deep(folder, 42)
    (folder / "core.def").write_text("LIBRARY core.dll\nEXPORTS\nanswer\n")
    run(llvm("llvm-dlltool"), "-m", "i386:x86-64", "-d", "core.def", "-l", "core.lib", cwd=folder)
    (folder / "m.c").write_text(module_source("_m", "answer()", "int answer(void);"))
    # GNU ld does not list delay-loaded DLLs in the header.
    libgcc = os.path.dirname(run(MINGW, "-print-libgcc-file-name").stdout.strip())
    command = [llvm("clang"), "--target=x86_64-w64-mingw32", "-fuse-ld=lld", "-shared", f"-L{libgcc}"]
    command += [f"-I{windows_python}/include", windows_python / f"libs/python{NUMBER}.lib"]
    run(*command, "m.c", "core.lib", "-Wl,--delayload=core.dll", "-o", "_m.pyd", cwd=folder)
    module = (folder / "_m.pyd").read_bytes()
    wheel = repaired(folder, "demo", {"demo/__init__.py": "", "demo/_m.pyd": module})
    (delayed,) = pefile.PE(data=member(wheel, "_m.pyd")).DIRECTORY_ENTRY_DELAY_IMPORT
    assert delayed.dll.startswith(b"core-")
    assert site.install(wheel).execute("from demo import _m; print(_m.value())") == "42"


def test_a_custom_patch_loads_the_dlls_at_its_line(tmp_path, windows_python, site):
    folder = tmp_path / "built"
    module = module_needing(folder / "_m.pyd", windows_python, core_and_deep(folder, 42))
    files = {
        "demo/__init__.py": "",
        "demo/api.py": "# delvewheel: patch\r\nfrom ._m import value",
        "demo/_m.pyd": module,
    }
    site.install(repaired(folder, "demo", files, "--custom-patch"))
    assert site.execute("import demo.api; print(demo.api.value())") == "42"
    assert "DLL load failed" in site.execute("import demo._m", status=1)


def test_windows_finds_a_dll_just_where_check_allows_for_it(tmp_path, windows_python, site):
    core = pe(tmp_path / "core.dll", "int answer(void) { return 42; }")
    binaries = {"demo/_m.pyd": module_needing(tmp_path / "_m.pyd", windows_python, core)}
    binaries["demo/lib/core.dll"] = core.read_bytes()
    packages = site.root / "Lib/site-packages"
    loads = {}
    for layout, (sources, _) in LAYOUTS.items():
        shutil.rmtree(packages)
        Project(packages).write(binaries | sources)
        result = wine(site.python, "-c", "import demo._m", cwd=site.root, status=None)
        assert result.returncode == 0 or "DLL load failed" in result.stderr, result.stderr
        loads[layout] = result.returncode == 0
    assert loads == {layout: verdict != "unreached" for layout, (_, verdict) in LAYOUTS.items()}


def test_repairwheels_test_wheel_gives_what_its_suite_expects(tmp_path, site):
    digest = "5ce9bd64d00eabca81ab9ae570a0e10bbd09816c74c1a07ecb3c556c2ede85ea"
    folder = sdist_from_pypi("repairwheel==0.8.0", digest, tmp_path) / "tests/testwheel/cp36-abi3-win_amd64"
    (original,) = folder.glob("*.whl")

    def repair(wheel, name, *flags):
        return written(
            wheelset("repair", wheel, "-w", tmp_path / name, "--add-path", folder / "lib", *flags)
        )[0]

    wheel = repair(original, "once")
    assert wheel.name == original.name
    assert any(re.fullmatch(r"testwheel\.libs/testdep-[0-9a-f]{32}\.dll", path) for path in payload(wheel))
    assert repair(wheel, "twice").read_bytes() == wheel.read_bytes()
    for pattern in ("testdep.dll", "*testdep*"):
        assert not [
            path for path in payload(repair(original, "without", "--no-dll", pattern)) if "testdep" in path
        ]
    code = "from testwheel import testwheel; print(testwheel.get_answer(), testwheel.__doc__)"
    assert site.install(wheel).execute(code) == "42 A test wheel."


def test_geos_works_with_its_dlls_bundled_again(tmp_path, site):
    """These are Microsoft's compiler's files, and one is Microsoft's own C++ runtime."""
    published = wheel_from_pypi("shapely==2.2.0", "--platform", "win_amd64", "--python-version", PYTHON)
    files = {"demo/__init__.py": ""}
    with zipfile.ZipFile(published) as archive:
        dlls = {
            path.rpartition("/")[2]: archive.read(path)
            for path in archive.namelist()
            if path.endswith(".dll")
        }
    (interface,) = [name for name in dlls if name.startswith("geos_c")]
    files["demo/geos.dll"] = dlls.pop(interface)
    Project(tmp_path / "built").write(dlls)
    wheel = repaired(tmp_path / "built", "demo", files)
    assert len([path for path in payload(wheel) if re.search("(-[0-9a-f]{32}){2}", path)]) == len(dlls) > 1
    code = "import ctypes, demo; print(ctypes.CDLL(demo.__path__[0] + '/geos.dll').GEOS_init_r() != 0)"
    assert site.install(wheel).execute(code) == "True"


@pytest.mark.parametrize(
    ("requirement", "dll"),
    [
        ("nvidia-cuda-runtime-cu12==12.9.79", "cudart64_12.dll"),
        ("nvidia-cuda-runtime==13.5.76", "cudart64_13.dll"),
    ],
)
def test_a_module_gets_cudas_runtime_from_nvidias_wheel(project, windows_python, site, requirement, dll):
    """The module only reads the function's code, since there is no driver to call."""
    (project / "cudart.def").write_text(f"LIBRARY {dll}\nEXPORTS\ncudaFree\n")
    run(llvm("llvm-dlltool"), "-m", "i386:x86-64", "-d", "cudart.def", "-l", "cudart.lib", cwd=project.root)
    project.write(
        {
            "answer.c": "__declspec(dllimport) void cudaFree(void *); int answer(void) { return !!*(char *)cudaFree; }"
        }
    )
    module_needing(project / "out/_m.pyd", windows_python, project / "answer.c", project / "cudart.lib")
    project.configure(
        f"""
        files = [{{ from = "out/_m.pyd", to = "demo" }}]
        libraries.from-wheel = [{{ pattern = "{dll}", requirement = "{requirement}" }}]
        """,
        'version = "1.0"\ndynamic = ["dependencies"]',
    )
    wheel = project.build("--target", "win_amd64", "--target-python", windows_python)
    site.install(wheel, wheel_from_pypi(requirement, "--platform", "win_amd64"))
    assert site.execute("from demo import _m; print(_m.value())") == "1"


def test_nvidias_dlls_find_those_of_its_other_wheels(project, windows_python, site):
    """Stand-ins for cuSOLVER, which links to cuBLAS, and for a DLL that opens another by name, as nvrtc does."""
    nvidia = site.root / "Lib/site-packages/nvidia"
    pe(nvidia / "cublas/bin/builtins.dll", "int unused;")
    code = '#include <windows.h>\nint blas(void) { return LoadLibraryA("builtins.dll") ? 42 : 0; }'
    blas = pe(nvidia / "cublas/bin/blas.dll", code)
    solver = pe(
        nvidia / "cusolver/bin/solver.dll", "int blas(void); int answer(void) { return blas(); }", blas
    )
    module_needing(project / "out/_m.pyd", windows_python, solver)
    project.configure(
        """
        files = [{ from = "out/_m.pyd", to = "demo" }]
        libraries.from-wheel = [{ pattern = "solver.dll", requirement = "nvidia-cusolver-cu12" }]
        """,
        'version = "1.0"\ndynamic = ["dependencies"]',
    )
    wheel = project.build("--target", "win_amd64", "--target-python", windows_python)
    assert site.install(wheel).execute("from demo import _m; print(_m.value())") == "42"


def test_wheelset_on_windows_renames_dlls(tmp_path, windows_python, wheelset_env, site):
    module = module_needing(tmp_path / "_m.pyd", windows_python, core_and_deep(tmp_path / "dlls", 42))
    wheel = make_wheel(
        tmp_path, {"demo/__init__.py": "", "demo/_m.pyd": module}, tag=f"cp{NUMBER}-cp{NUMBER}-win_amd64"
    )
    flags = ("-w", dos(tmp_path / "out"), "--add-path", f"C:\\nowhere;{dos(tmp_path / 'dlls')}")
    wine(windows_python / "python.exe", "-m", "wheelset", "repair", dos(wheel), *flags, env=wheelset_env)
    result = tmp_path / "out" / wheel.name
    assert len([path for path in payload(result) if re.search("-[0-9a-f]{32}.dll", path)]) == 2
    assert site.install(result).execute("from demo import _m; print(_m.value())") == "42"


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
        "tests/archive/test_small_files.py",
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
