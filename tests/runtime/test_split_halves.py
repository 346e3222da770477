"""What worked in a whole wheel works in its halves, whether they are installed together or apart."""

import shutil
import sys
import sysconfig
import textwrap
import zipfile

import pytest
from support.commands import run, wheelset, written
from support.compiling import module_source, shared_library
from support.wheels import make_wheel

TO_LIB = "-Wl,--disable-new-dtags,-rpath,$ORIGIN/lib"
MAPPED = (
    "print(sorted({line.split('/')[-1].strip() for line in open('/proc/self/maps') if '/demo/lib/' in line}))"
)


def extension(path, function, *flags):
    source = module_source(path.stem, f"{function}()", f"int {function}(void);")
    return shared_library(path, source, "-I" + sysconfig.get_path("include"), "-Wl,--no-as-needed", *flags)


def calling(function, other):
    return f"int {other}(void); int {function}(void) {{ return {other}() + 1; }}"


def returning(function, value):
    return f"int {function}(void) {{ return {value}; }}"


def build_cycle(package, name, *flags):
    """A module, and two libraries that need each other. `flags` are for the one that the module links to."""
    first = shared_library(package / f"lib/lib{name}1.so", "")
    second = shared_library(package / f"lib/lib{name}2.so", calling(f"{name}_b", f"{name}_c"), first)
    shared_library(first, calling(f"{name}_a", f"{name}_b") + returning(f"{name}_c", 1), second, *flags)
    own = shared_library(package / f"own/lib{name}.so", "int unused;")
    extension(package / f"{name}.so", f"{name}_a", first, own, TO_LIB + ":$ORIGIN/own")


def build_package(package, outside):
    core = shared_library(package / "lib/libcore.so", returning("core", 42))
    extension(package / "cpu.so", "core", core, TO_LIB)
    shared_library(package / "plugin.so", calling("plugin", "core"), core, TO_LIB)
    shared_library(package / "lib/libalone.so", returning("alone", 9))

    driver = shared_library(outside / "libdriver.so.1", returning("device", 6))
    gpu = shared_library(package / "lib/libgpu.so", calling("gpu", "device"), driver)
    extension(package / "gpu.so", "gpu", gpu, TO_LIB)

    build_cycle(package, "cycle", "-Wl,-rpath,$ORIGIN")
    build_cycle(package, "bare")

    underlinked = shared_library(package / "lib/libunder.so", calling("under", "core"))
    extension(package / "under.so", "under", underlinked, core, TO_LIB)

    kept = shared_library(package / "own/libkept.so", returning("kept", 5))
    extension(package / "moved.so", "kept", kept, "-Wl,-rpath,$ORIGIN/own")


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    return tmp_path_factory.mktemp("halves")


@pytest.fixture(scope="module")
def halves(root):
    build_package(root / "tree/demo", root / "outside")
    files = {str(path.relative_to(root / "tree")): path.read_bytes() for path in root.glob("tree/**/*.so")}
    whole = make_wheel(root, {"demo/__init__.py": "", **files}, tag="cp311-abi3-linux_x86_64")
    return written(wheelset("split", whole, "--part=libdemo=demo/lib/**,demo/moved.so", "-o", root / "set"))


def unpack(wheel, folder):
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(folder)
    return folder


def execute(sites, code, status=0, env=None):
    env = {"PYTHONPATH": ":".join(map(str, sites)), **(env or {})}
    result = run(
        sys.executable, "-S", "-c", textwrap.dedent(code), env=env, status=status, cwd=sites[0].parent
    )
    if status:
        return result.stderr
    return result.stdout.strip()


@pytest.fixture(params=["together", "apart"])
def sites(request, halves, tmp_path):
    part, main = halves
    if request.param == "together":
        unpack(part, tmp_path / "site")
        return [unpack(main, tmp_path / "site")]
    return [unpack(main, tmp_path / "site"), unpack(part, tmp_path / "other")]


@pytest.mark.parametrize(
    ("module", "value"), [("cpu", "42"), ("cycle", "3"), ("bare", "3"), ("under", "43"), ("moved", "5")]
)
def test_a_module_imports_however_its_libraries_are_linked(sites, module, value):
    assert execute(sites, f"import demo.{module} as m; print(m.value(), m.__file__.split('/')[-1])") == (
        f"{value} {module}.so"
    )


def test_an_import_loads_only_its_own_libraries(sites):
    assert execute(sites, f"import demo.cpu; {MAPPED}") == "['libcore.so']"


def test_a_missing_driver_fails_only_the_import_that_needs_it(sites):
    assert execute(sites, "import importlib.util as u; print(u.find_spec('demo.gpu').name)") == "demo.gpu"
    error = execute(sites, "import demo.gpu", status=1).splitlines()[-1]
    assert error.startswith("ImportError")
    assert "libdriver.so.1" in error
    assert "reinstall" not in error


def test_the_package_may_preload_a_library_even_after_a_failure(sites, root):
    code = f"""
        import ctypes, demo
        try:
            import demo.gpu
        except ImportError:
            ctypes.CDLL({str(root / "outside/libdriver.so.1")!r})
            import demo.gpu
            print(demo.gpu.value())
    """
    assert execute(sites, code) == "7"


@pytest.mark.parametrize(
    ("file", "function", "value"),
    [("lib/libalone.so", "alone", "9"), ("plugin.so", "plugin", "43"), ("lib/libcycle1.so", "cycle_a", "3")],
)
def test_ctypes_opens_a_library_beside_the_package(sites, file, function, value):
    code = f"import ctypes, demo; print(ctypes.CDLL(demo.__path__[0] + '/{file}').{function}())"
    assert execute(sites, code) == value


def test_a_module_can_be_loaded_by_its_path(sites):
    code = """
        import demo, importlib.util as util
        spec = util.spec_from_file_location("cycle", demo.__path__[0] + "/cycle.so")
        print(util.module_from_spec(spec).value())
    """
    assert execute(sites, code) == "3"


def test_threads_import_at_once(sites):
    code = """
        import concurrent.futures, importlib, demo
        def value(name):
            return importlib.import_module("demo." + name).value()
        with concurrent.futures.ThreadPoolExecutor(8) as pool:
            print(sum(pool.map(value, ["cpu", "cycle", "bare", "under"] * 2)))
    """
    assert execute(sites, code) == "182"


def test_a_copy_without_dist_info_imports(sites):
    for site in sites:
        for dist_info in site.glob("*.dist-info"):
            shutil.rmtree(dist_info)
    assert execute(sites, "import demo.cpu; print(demo.cpu.value())") == "42"


def test_a_deleted_library_is_named_with_its_part(sites):
    (sites[-1] / "demo/lib/libcore.so").unlink()
    assert execute(sites, "import demo.cycle; print(demo.cycle.value())") == "3"
    assert 'needs libcore.so, and it was not found. Run `pip install "libdemo==1.0"`' in execute(
        sites, "import demo.cpu", status=1
    )


def test_a_namesake_on_the_system_is_not_taken(sites, tmp_path):
    shared_library(tmp_path / "system/libcore.so", returning("core", -1))
    env = {"LD_LIBRARY_PATH": tmp_path / "system"}
    assert execute(sites, "import demo.cpu; print(demo.cpu.value())", env=env) == "42"


def test_halves_in_one_folder_are_left_to_their_run_paths(halves, tmp_path):
    for wheel in halves:
        unpack(wheel, tmp_path / "site")
    code = f"""
        import sys
        finders = list(sys.meta_path)
        import demo
        print("_ctypes" in sys.modules, sys.meta_path == finders)
        {MAPPED}
    """
    assert execute([tmp_path / "site"], code) == "False True\n[]"


def test_a_missing_part_is_reported_by_the_package(halves, tmp_path):
    error = execute([unpack(halves[1], tmp_path / "site")], "import demo", status=1)
    assert 'it is not installed. Run `pip install "libdemo==1.0"`' in error
