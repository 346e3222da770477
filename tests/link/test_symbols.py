"""Undefined symbols in finished wheels, as `check` reports them. The real dynamic loader is the judge."""

import json
import sys
import sysconfig

import pytest
from support import need
from support.commands import run, wheelset
from support.compiling import module_source, shared_library
from support.wheels import make_wheel

PYTHON = f"cp3{sys.version_info[1]}"
TAG = f"{PYTHON}-{PYTHON}-manylinux_2_34_x86_64"
MODULE = "demo/_m" + sysconfig.get_config_var("EXT_SUFFIX")
PRELOAD = "import ctypes, os\nctypes.CDLL({}, ctypes.RTLD_GLOBAL)\n"
BESIDE = "-Wl,-rpath,$ORIGIN"


class Files:
    """The files of a wheel that is put together by hand."""

    def __init__(self, folder):
        self.folder = folder
        self.files = {"demo/__init__.py": ""}

    def outside(self, name, code, *flags, language="c"):
        path = self.folder / "libraries" / name
        path.parent.mkdir(exist_ok=True)
        compiler = {"c": "gcc", "c++": "g++"}[language]
        include = "-I" + sysconfig.get_path("include")
        source = [compiler, "-shared", "-fPIC", include, "-x", language, "-", "-x", "none"]
        run(*source, "-o", path, f"-Wl,-soname,{name},--no-as-needed", BESIDE, *flags, input=code)
        return path

    def library(self, name, code, *flags, **more):
        path = self.outside(name, code, *flags, **more)
        self.files[f"demo/{name}"] = path.read_bytes()
        return path

    def module(self, declaration, call, *flags, **more):
        path = self.outside("m.so", module_source("_m", call, declaration), *flags, **more)
        self.files[MODULE] = path.read_bytes()

    def wheel(self, headers=""):
        return make_wheel(self.folder / "dist", self.files, tag=TAG, headers=headers)

    def dependency(self, library, version):
        files = {"dep/__init__.py": "", f"dep/{library.name}": library.read_bytes()}
        return make_wheel(self.folder / f"dep-{version}", files, "dep", version, TAG)


@pytest.fixture
def demo(tmp_path):
    return Files(tmp_path)


def findings(*arguments):
    """The level and the text of each finding about symbols."""
    result = wheelset("check", "--json", *arguments, status=None)
    (verdict,) = json.loads(result.stdout)["wheels"]
    found = [item for item in verdict["findings"] if item["code"].endswith("-symbol")]
    assert result.returncode == any(item["level"] == "error" for item in found), verdict
    return [(item["level"], f"{item['message']}\n{item['hint']}") for item in found]


def only(level, *arguments):
    ((found_level, text),) = findings(*arguments)
    assert found_level == level, text
    return text


def version_script(folder, text):
    (folder / "versions").write_text(text)
    return f"-Wl,--version-script={folder / 'versions'}"


@pytest.mark.parametrize(
    ("declaration", "call", "words"),
    [
        ("int helper(void);", "helper()", "a source file was left out"),
        ("extern int counter;", "counter", "\n  counter"),
        ("extern __thread int counter;", "counter", "\n  counter"),
        ("int PyLong_Invented(void);", "PyLong_Invented()", "C API has no such name"),
        ("const char *zlibVersion(void);", "*zlibVersion()", "link it to libz.so.1"),
        ("void *__cxa_allocate_exception(long);", "!__cxa_allocate_exception(1)", "-lstdc++"),
    ],
)
def test_a_module_that_cannot_be_imported_fails(demo, site, declaration, call, words):
    demo.module(declaration, call)
    wheel = demo.wheel()
    assert words in only("error", wheel)
    assert "undefined symbol" in site.install(wheel).execute("import demo._m", status=1)


@pytest.mark.parametrize(
    ("declaration", "call"),
    [
        ("__attribute__((weak)) int helper(void);", "helper ? helper() : 42"),
        ("volatile double x = 1;", "42 + 0 * tan(x)"),
    ],
    ids=["weak", "libm, which Python has loaded"],
)
def test_a_module_that_can_be_imported_passes(demo, site, declaration, call):
    demo.module(declaration, call)
    wheel = demo.wheel()
    assert findings(wheel) == []
    assert site.install(wheel).execute("import demo._m as m; print(m.value())") == "42"


def test_a_library_takes_symbols_from_the_module_and_its_other_libraries(demo, site):
    core = demo.library(
        "libcore.so", "int back(void), base(void); int core(void) { return back() + base(); }"
    )
    base = demo.library("libbase.so", "int base(void) { return 40; }")
    demo.module("int core(void); int back(void) { return 2; }", "core()", core, base)
    assert findings(demo.wheel()) == []
    assert site.install(demo.wheel()).execute("import demo._m as m; print(m.value())") == "42"

    demo.module("int core(void); int back(void) { return 2; }", "core()", core)
    text = only("error", demo.wheel())
    assert f"demo/libcore.so, which {MODULE} loads," in text
    assert "link it to libbase.so" in text


def test_a_symbol_must_have_the_right_version(demo, site, tmp_path):
    code = "int core(void) { return 42; }"
    new = demo.library("libcore.so", code, version_script(tmp_path, "CORE_2 { core; };"))
    demo.module("int core(void);", "core()", new)
    assert findings(demo.wheel()) == []

    demo.library("libcore.so", code, version_script(tmp_path, "CORE_1 { core; };"))
    assert "core@CORE_2" in only("error", demo.wheel())
    assert "CORE_2" in site.install(demo.wheel()).execute("import demo._m", status=1)


def test_the_other_cxx_abi_is_named_and_the_symbol_demangled(demo):
    definition = "#include <string>\nnamespace geo { int size(const std::string &s) { return s.size(); } }"
    core = demo.library("libcore.so", definition, "-D_GLIBCXX_USE_CXX11_ABI=0", language="c++")
    declaration = "#include <string>\nnamespace geo { int size(const std::string &); }"
    demo.module(declaration, 'geo::size("a")', core, language="c++")
    text = only("error", demo.wheel())
    assert "geo::size(std::__cxx11::basic_string" in text
    assert "-D_GLIBCXX_USE_CXX11_ABI=0" in text
    for pattern in ("geo::*", "geo::size", "_ZN3geo*"):
        assert findings(demo.wheel(), "--allow-undefined", pattern) == []
    only("error", demo.wheel(), "--allow-undefined", "other::*")


def test_a_package_may_preload_its_own_library(demo, site):
    demo.library("libbase.so", "int base(void) { return 42; }")
    demo.module("int base(void);", "base()")
    demo.files["demo/__init__.py"] = PRELOAD.format("__path__[0] + '/libbase.so'")
    only("note", demo.wheel())
    assert site.install(demo.wheel()).execute("import demo._m as m; print(m.value())") == "42"


def test_a_library_from_elsewhere_leaves_a_doubt_unless_the_symbol_has_an_owner(demo):
    many = "".join(f"int core_{number}(void) {{ return 1; }}" for number in range(12))
    core = demo.library("libcore.so", many)
    demo.files["demo/__init__.py"] = PRELOAD.format("os.environ['BASE']")
    demo.module("int base(void);", "base()", core)
    assert "RTLD_GLOBAL" in only("warning", demo.wheel())
    demo.module("int core_99(void);", "core_99()", core)
    only("error", demo.wheel())


@pytest.mark.parametrize(
    ("requirement", "level"),
    [
        ("some-host", "warning"),
        ('some-host; extra == "gui"', "warning"),
        ('some-host; extra == "tests"', "error"),
        ("numpy", "error"),
    ],
)
def test_a_requirement_that_is_not_at_hand_may_be_the_host(demo, requirement, level):
    demo.module("int host(void);", "host()")
    only(level, demo.wheel(f"Requires-Dist: {requirement}\n"))


def test_a_plug_in_takes_symbols_from_its_host(demo):
    demo.library("libplug.so", "int host(void); int plug(void) { return host(); }")
    assert "plug-in" in only("warning", demo.wheel())
    demo.library("libhost.so", "int host(void) { return 1; }")
    only("note", demo.wheel())


def test_a_driver_answers_only_for_its_own_symbols(demo):
    driver = demo.outside("libcuda.so.1", "int cuInit(void) { return 0; }")
    demo.module("int cuInit(void), launch(void);", "cuInit() + launch()", driver)
    text = only("error", demo.wheel())
    assert "launch" in text
    assert "cuInit" not in text


def test_a_program_needs_the_symbols_of_its_libraries(demo, tmp_path):
    core = demo.library("libcore.so", "int core(void) { return 0; }")
    code = "int core(void); int main(void) { return core(); }"
    run("gcc", "-x", "c", "-", "-x", "none", core, BESIDE, "-o", tmp_path / "tool", input=code)
    demo.files["demo/tool"] = (tmp_path / "tool").read_bytes()
    assert findings(demo.wheel()) == []
    demo.library("libcore.so", "int other(void) { return 0; }")
    assert "demo/tool has an undefined symbol" in only("error", demo.wheel())


def test_a_module_for_another_processor_is_resolved_too(tmp_path):
    need("aarch64-linux-gnu-gcc")
    code = (
        "int helper(void), PyLong_FromLong(long); int PyInit__m(void) { return PyLong_FromLong(helper()); }"
    )
    module = shared_library(tmp_path / "m.so", code, compiler="aarch64-linux-gnu-gcc")
    wheel = make_wheel(tmp_path, {"demo/_m.so": module.read_bytes()}, tag="cp39-cp39-manylinux_2_28_aarch64")
    text = only("error", wheel)
    assert "helper" in text
    assert "PyLong_FromLong" not in text


def test_a_dll_must_define_what_is_imported_from_it(tmp_path):
    need("x86_64-w64-mingw32-gcc")

    def dll(name, code, *more):
        run(
            "x86_64-w64-mingw32-gcc",
            "-shared",
            "-x",
            "c",
            "-",
            "-x",
            "none",
            *more,
            "-o",
            name,
            input=code,
            cwd=tmp_path,
        )
        return (tmp_path / name).read_bytes()

    files = {"demo/core.dll": dll("core.dll", "int core(void) { return 1; }")}
    files["demo/_m.pyd"] = dll("_m.pyd", "int core(void); int PyInit__m(void) { return core(); }", "core.dll")
    assert findings(make_wheel(tmp_path, files, tag="cp312-cp312-win_amd64")) == []
    files["demo/core.dll"] = dll("core.dll", "int other(void) { return 1; }")
    assert "another version of demo/core.dll" in only(
        "error", make_wheel(tmp_path, files, tag="cp312-cp312-win_amd64")
    )


class TestAgainst:
    @pytest.fixture
    def wheels(self, demo):
        """A wheel, a version of its dependency that serves it, and one that does not."""
        old = demo.dependency(demo.outside("libdep.so", "int first(void) { return 1; }"), "1.0")
        library = demo.outside("libdep.so", "int first(void) { return 1; } int second(void) { return 2; }")
        new = demo.dependency(library, "2.0")
        demo.module(
            "int first(void), second(void);", "first() + second()", library, "-Wl,-rpath,$ORIGIN/../dep"
        )
        return demo.wheel("Requires-Dist: dep\nRequires-Dist: unrelated\n"), new, old

    def test_a_wheel_or_a_folder_of_wheels(self, wheels):
        wheel, new, old = wheels
        assert findings(wheel) == []
        assert findings(wheel, "--against", new) == []
        for spelling in (old, old.parent):
            text = only("error", wheel, "--against", spelling)
            assert "libdep.so of dep 1.0" in text
            assert "\n  second" in text
            assert "first" not in text

    def test_installed_packages(self, wheels, site):
        wheel, new, old = wheels
        assert findings(wheel, "--against", site.install(new).packages) == []
        only("error", wheel, "--against", site.install(old).root)

    def test_what_merely_happens_to_be_installed_gives_a_warning(self, wheels, site):
        wheel, _, old = wheels
        result = wheelset("check", wheel, env={"PYTHONPATH": site.install(old).packages})
        assert "warning: " + MODULE in result.stdout

    def test_a_version_without_the_library(self, wheels, tmp_path):
        empty = make_wheel(tmp_path, {"dep/__init__.py": ""}, "dep", "3.0")
        assert (
            "libdep.so is not in the wheel"
            in wheelset("check", wheels[0], "--against", empty, status=1).stdout
        )

    def test_refusals(self, wheels, tmp_path):
        wheel, new, old = wheels
        assert "twice" in wheelset("check", wheel, "--against", new, "--against", old, status=2).stderr
        assert "does not exist" in wheelset("check", wheel, "--against", tmp_path / "no.whl", status=2).stderr
        assert (
            "holds no wheel" in wheelset("check", wheel, "--against", tmp_path / "libraries", status=2).stderr
        )
