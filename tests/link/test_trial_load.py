"""A build refuses a module with an undefined symbol, and loads it first so as to raise no false alarm."""

import pytest
from support.commands import wheelset
from support.compiling import module_source, shared_library

EXTENSION = '[[tool.wheelset.extensions]]\nname = "demo._m"\nsources = ["m.c"]\n'
VALUE = "import demo._m as m; print(m.value())"


@pytest.fixture
def calling_base(project):
    """A project whose module calls a function that it does not link to."""
    return project.write({"m.c": module_source("_m", "base()", "int base(void);")})


def preloading(path, indent=""):
    return f"{indent}import ctypes; ctypes.CDLL({str(path)!r}, ctypes.RTLD_GLOBAL)\n"


def test_a_release_and_an_install_build_are_refused(calling_base):
    project = calling_base.configure(EXTENSION)
    assert "has an undefined symbol" in project.refuse()
    assert "\n  base" in project.call_hook("build_wheel", project / "out", status=1)


def test_an_allowed_symbol_is_recorded_for_check_and_repair(calling_base, tmp_path):
    wheel = calling_base.configure('libraries.allow-undefined = ["bas?"]\n' + EXTENSION).build()
    assert "undefined" not in calling_base.log
    assert "undefined" not in wheelset("check", wheel).stdout
    wheelset("repair", wheel, "-o", tmp_path / "repaired")


def test_what_loads_is_built_without_a_word(calling_base, site, tmp_path):
    base = shared_library(tmp_path / "libbase.so", "int base(void) { return 42; }")
    wheel = calling_base.write({"demo/__init__.py": preloading(base)}).configure(EXTENSION).build()
    assert "warning" not in calling_base.log
    assert site.install(wheel).execute(VALUE) == "42"


def test_preloading_another_library_is_no_excuse(calling_base, tmp_path):
    other = shared_library(tmp_path / "libother.so", "int other(void) { return 42; }")
    project = calling_base.write({"demo/__init__.py": preloading(other)}).configure(EXTENSION)
    assert "has an undefined symbol" in project.refuse()


def test_a_package_that_preloads_later_gets_a_warning(calling_base, site, tmp_path):
    base = shared_library(tmp_path / "libbase.so", "int base(void) { return 42; }")
    init = "def start():\n" + preloading(base, "    ")
    wheel = calling_base.write({"demo/__init__.py": init}).configure(EXTENSION).build()
    assert "warning: demo/_m" in calling_base.log
    assert site.install(wheel).execute("import demo; demo.start(); " + VALUE) == "42"


def test_a_package_that_cannot_be_imported_here_gets_a_warning(calling_base):
    project = calling_base.write({"demo/__init__.py": "import some_host"})
    project.configure(EXTENSION, 'version = "1.0"\ndependencies = ["some-host"]').build()
    assert "a requirement that is not installed here" in project.log


def test_a_global_preload_group_defines_symbols(calling_base, site):
    shared_library(calling_base / "demo/libbase.so", "int base(void) { return 42; }")
    group = 'libraries.preload = [{ name = "base", libraries = ["libbase.so"], global = true }]\n'
    wheel = calling_base.write({"demo/__init__.py": ""}).configure(group + EXTENSION).build()
    assert "loading" not in calling_base.log
    assert site.install(wheel).execute(VALUE) == "42"
    wheelset("check", wheel)


def test_a_library_that_the_package_opens_is_refused(project):
    shared_library(project / "demo/libcore.so", "int base(void); int core(void) { return base(); }")
    project.write({"demo/__init__.py": ""}).configure().build()
    assert "plug-in" in project.log
    project.write({"demo/__init__.py": "import ctypes; ctypes.CDLL(__path__[0] + '/libcore.so')"})
    assert "demo/libcore.so has an undefined symbol" in project.refuse()


def test_a_private_build_of_a_platform_library(calling_base, tmp_path):
    private = shared_library(tmp_path / "private/libz.so.1", "int base(void) { return 42; }")
    linked = f'libraries = ["{private}"]\nlink-flags = ["-Wl,-rpath,{private.parent}"]\n'
    project = calling_base.configure(EXTENSION + linked)
    assert "a private build of libz.so.1" in project.refuse()
