"""What `doctor` says about libraries, against what importing really does."""

import shutil

import pytest
from support.compiling import shared_library
from support.doctor import IMPORT, MODULE, examine, module, summary, unpack_into

from wheelset.commands.doctor.command import diagnose
from wheelset.target import Target

RUNPATH = "-Wl,--enable-new-dtags,-rpath,$ORIGIN/lib"
RPATH = "-Wl,--disable-new-dtags,-rpath,$ORIGIN/lib"
TOP = "int top(void) { return 42; }"


@pytest.fixture
def top(tmp_path):
    return shared_library(tmp_path / "built/libtop.so", TOP)


def install(site, top, *flags, more=(), headers=""):
    files = {"demo/__init__.py": "", MODULE: module(top.parent, top, *flags), **dict(more)}
    unpack_into(site.packages, files, headers=headers)


def install_bundled(site, top, *flags):
    install(site, top, *flags, more={"demo/lib/libtop.so": top.read_bytes()})


def test_a_missing_library_is_an_error_until_the_search_path_has_it(site, top):
    install(site, top)
    assert "libtop.so: cannot open" in site.execute(IMPORT, status=1)
    report = examine(site)
    assert summary(report) == ["error missing-library"]
    assert f"libtop.so is not found; needed by {MODULE}" == report.findings[0].message
    assert summary(examine(site, LD_LIBRARY_PATH=top.parent)) == []
    assert summary(examine(site, LD_PRELOAD=top)) == []


def test_what_a_library_of_the_machine_needs_is_followed(site, tmp_path):
    deep = shared_library(tmp_path / "gone/libdeep.so", "int deep(void) { return 1; }")
    top = shared_library(tmp_path / "built/libtop.so", "int deep(); int top() { return deep(); }", deep)
    install(site, top)
    (finding,) = examine(site, LD_LIBRARY_PATH=top.parent).findings
    assert finding.level == "error"
    assert finding.message == f"libdeep.so is not found; needed by {top}"


@pytest.mark.parametrize(("name", "remedy"), [("libcuda.so.9", "driver"), ("libmpi.so.999", "MPI")])
def test_what_is_left_to_the_user_must_be_on_this_machine(site, tmp_path, name, remedy):
    install(site, shared_library(tmp_path / "built" / name, TOP))
    report = examine(site)
    assert summary(report) == ["error missing-library"]
    assert remedy in report.findings[0].hint


@pytest.mark.parametrize(
    ("init", "level"),
    [
        ("try:\n    from . import _m\nexcept ImportError:\n    _m = None\n", "note"),
        ("try:\n    from . import _m\nexcept ImportError:\n    raise SystemExit('broken')\n", "error"),
        ("from ._m import value\n", "error"),
    ],
)
def test_a_module_that_the_package_does_without_is_no_error(site, top, init, level):
    working = module(top.parent, name="_core", expression="1")
    install(site, top, more={"demo/__init__.py": init, "demo/_core.so": working})
    assert summary(examine(site)) == [f"{level} missing-library"]


def test_a_library_that_no_run_path_reaches_is_an_error_unless_the_package_loads_it(site, top):
    install_bundled(site, top)
    assert "libtop.so: cannot open" in site.execute(IMPORT, status=1)
    assert summary(examine(site)) == ["error unreachable-library"]

    preload = "import ctypes; ctypes.CDLL(__path__[0] + '/lib/libtop.so')"
    install(site, top, more={"demo/lib/libtop.so": top.read_bytes(), "demo/__init__.py": preload})
    assert site.execute(IMPORT) == "42"
    assert summary(examine(site)) == []


def test_the_search_variable_shadows_a_runpath_and_not_an_rpath(site, top, tmp_path):
    old = shared_library(tmp_path / "old/libtop.so", "int other(void) { return 0; }")
    install_bundled(site, top, RUNPATH)
    assert summary(examine(site)) == []
    assert "undefined symbol: top" in site.execute(IMPORT, status=1, env={"LD_LIBRARY_PATH": old.parent})
    report = examine(site, LD_LIBRARY_PATH=old.parent)
    assert summary(report) == ["error shadowed-library"]
    assert "lacks top" in report.findings[0].message
    assert report.findings[0].hint == f"take {old.parent} out of LD_LIBRARY_PATH"

    install_bundled(site, top, RPATH)
    assert site.execute(IMPORT, env={"LD_LIBRARY_PATH": old.parent}) == "42"
    assert summary(examine(site, LD_LIBRARY_PATH=old.parent)) == []
    assert "undefined symbol: top" in site.execute(IMPORT, status=1, env={"LD_PRELOAD": old})
    assert summary(examine(site, LD_PRELOAD=old)) == ["error shadowed-library"]


def test_a_shadow_that_loads_is_a_warning_and_an_equal_copy_is_nothing(site, top, tmp_path):
    other = shared_library(tmp_path / "other/libtop.so", "int top(void) { return 7; }")
    install_bundled(site, top, RUNPATH)
    assert summary(examine(site, LD_LIBRARY_PATH=other.parent)) == ["warning shadowed-library"]
    assert summary(examine(site, LD_LIBRARY_PATH=top.parent)) == []


def test_an_old_copy_of_a_system_library_is_named_with_the_version_that_it_lacks(site, tmp_path):
    script = tmp_path / "versions"
    script.write_text("GLIBCXX_3.4 { global: *; };")
    old = shared_library(tmp_path / "conda/libstdc++.so.6", TOP, f"-Wl,--version-script={script}")
    terminate = "void _ZSt24__throw_out_of_range_fmtPKcz(const char *, ...);"
    binary = module(
        tmp_path, "-lstdc++", expression='(_ZSt24__throw_out_of_range_fmtPKcz(""), 1)', before=terminate
    )
    unpack_into(site.packages, {MODULE: binary})
    assert summary(examine(site)) == []
    assert "GLIBCXX_3.4.20" in site.execute("import demo._m", status=1, env={"LD_LIBRARY_PATH": old.parent})
    report = examine(site, LD_LIBRARY_PATH=old.parent)
    assert summary(report) == ["error shadowed-library"]
    assert "lacks GLIBCXX_3.4.20" in report.findings[0].message


def test_a_shadow_between_two_requirements_is_found(site, tmp_path):
    deep = shared_library(tmp_path / "built/libdeep.so", "int deep(void) { return 42; }")
    top = shared_library(
        tmp_path / "built/libtop.so", "int deep(); int top() { return deep(); }", deep, RUNPATH
    )
    unpack_into(
        site.packages,
        {"vendor/libtop.so": top.read_bytes(), "vendor/lib/libdeep.so": deep.read_bytes()},
        "vendor",
    )
    install(site, top, "-Wl,-rpath,$ORIGIN/../vendor", headers="Requires-Dist: vendor\n")
    assert site.execute(IMPORT) == "42"
    assert summary(examine(site)) == []

    old = shared_library(tmp_path / "old/libdeep.so", TOP)
    assert summary(examine(site, LD_LIBRARY_PATH=old.parent)) == ["error shadowed-library"]

    shutil.rmtree(site.packages / "vendor")
    (finding,) = examine(site).findings
    assert finding.level == "error"
    assert '--force-reinstall --no-deps "vendor==1.0"' in finding.hint


def test_a_gpu_extension_beside_a_torch_without_gpu_support_is_the_wrong_torch(site, tmp_path):
    cuda = shared_library(tmp_path / "built/libtorch_cuda.so", TOP)
    install(site, cuda)
    assert summary(examine(site)) == ["error missing-library"]
    unpack_into(site.packages, {"torch/version.py": "cuda = None"}, "torch", "2.9.0+cpu")
    assert summary(examine(site)) == ["error wrong-torch"]

    files = {"torch/version.py": "cuda = '12.8'", "torch/lib/libtorch_cuda.so": cuda.read_bytes()}
    unpack_into(site.packages, files, "torch", "2.9.0+cpu")
    report = examine(site)
    assert summary(report) == []
    assert report.facts["torch"] == "2.9.0+cpu, CUDA 12.8"


def test_a_module_for_another_python_is_an_error_unless_ours_is_beside_it(site, tmp_path):
    binary = module(tmp_path, expression="1")
    other = {"demo/_m.cpython-37m-x86_64-linux-gnu.so": binary}
    unpack_into(site.packages, other)
    report = examine(site)
    assert summary(report) == ["error wrong-python"]
    assert "cp37m" in report.findings[0].message
    unpack_into(site.packages, {**other, MODULE: binary})
    assert summary(examine(site)) == []


def test_a_module_for_another_processor_is_an_error(site, tmp_path):
    binary = bytearray(module(tmp_path, expression="1"))
    s390 = 22
    binary[18] = s390
    unpack_into(site.packages, {"demo/_m.so": bytes(binary)})
    assert summary(examine(site)) == ["error wrong-platform"]


@pytest.mark.parametrize("size", [0, 200])
def test_a_truncated_module_is_an_error(site, tmp_path, size):
    binary = module(tmp_path, expression="1")
    unpack_into(site.packages, {MODULE: binary})
    (site.packages / MODULE).write_bytes(binary[:size])
    assert summary(examine(site)) == ["error damaged-binary", "warning changed-file"]


def test_an_executable_stack_is_an_error_only_where_glibc_refuses_it(site, tmp_path):
    unpack_into(site.packages, {MODULE: module(tmp_path, "-Wl,-z,execstack", expression="1")})
    target = Target.probe(str(site.python), {})
    for version, expected in [((2, 40), []), ((2, 41), ["error executable-stack"])]:
        target.platform = target.platform._replace(version=version)
        assert summary(diagnose("demo", target)) == expected
