"""An abi3 tag is compared with the symbols that the binaries import."""

import json

import pytest
from support.browser import dom
from support.commands import run, wheelset
from support.compiling import module_source, shared_library
from support.extensions import VALUE, extension
from support.platforms import llvm, macho, pe
from support.wheels import make_wheel

LINUX = "manylinux_2_17_x86_64"


def calling(*names, function="PyInit__m"):
    declarations = "".join(f"void {name}(void);\n" for name in names)
    calls = "".join(f"{name}();" for name in names)
    return f"{declarations}void {function}(void) {{ {calls} }}\n"


def wheel_of(folder, code, *flags, python="cp310-abi3", more=None, headers=""):
    module = shared_library(folder / "_m.abi3.so", code, *flags)
    files = {"demo/_m.abi3.so": module.read_bytes(), **(more or {})}
    return make_wheel(folder, files, tag=f"{python}-{LINUX}", headers=headers)


def abi3_findings(wheel):
    (verdict,) = json.loads(wheelset("check", "--json", wheel, status=None).stdout)["wheels"]
    return [(item["level"], item["message"]) for item in verdict["findings"] if item["code"] == "abi3"]


def test_a_build_that_claims_too_old_a_python_is_told_the_true_minimum(project, site):
    source = module_source("_m", "PyObject_CheckBuffer(self) + 7", "int PyObject_CheckBuffer(PyObject *);")
    extension(project, {"m.c": source}, tool='python-tag = "cp310-abi3"')
    refusal = project.refuse()
    assert "PyObject_CheckBuffer (since 3.11)" in refusal
    assert "cp311-abi3" in refusal

    wheel = project.edit("pyproject.toml", "cp310", "cp311").build()
    assert site.install(wheel).execute(VALUE) == "7"
    assert abi3_findings(wheel) == []


def test_a_prebuilt_module_outside_the_stable_abi_is_refused_by_name(project):
    project.configure()
    shared_library(project / "demo/_m.abi3.so", calling("PyLong_FromLong", "PyUnicode_New"))
    refusal = project.refuse()
    assert "outside Python's stable ABI:\n  PyUnicode_New" in refusal
    assert "PyLong_FromLong" not in refusal


@pytest.mark.parametrize("python", ["cp310-abi3", "cp310.cp312-abi3"])
def test_check_names_both_kinds_of_symbol(tmp_path, python):
    wheel = wheel_of(tmp_path, calling("PyUnicode_New", "PyType_GetName", "Py_NewRef"), python=python)
    outside, too_new = abi3_findings(wheel)
    assert outside[0] == too_new[0] == "error"
    assert outside[1].endswith(":\n  PyUnicode_New")
    assert too_new[1].endswith("Python 3.11:\n  PyType_GetName (since 3.11)")


def test_a_wheel_for_one_python_may_use_anything(tmp_path):
    assert abi3_findings(wheel_of(tmp_path, calling("PyUnicode_New"), python="cp311-cp311")) == []


def test_weak_imports_and_lookalikes_claim_nothing(tmp_path):
    code = calling("PyType_GetName", "PyUnicode_New", "Pyramid", "PyLong_FromLong")
    code += "#pragma weak PyType_GetName\n#pragma weak PyUnicode_New\n"
    assert abi3_findings(wheel_of(tmp_path, code)) == []


def test_what_the_wheel_defines_is_not_pythons_but_what_its_library_imports_is(tmp_path):
    library = shared_library(tmp_path / "libown.so", calling("PyFrame_GetBack", function="PyOwn_Make"))
    more = {"demo/libown.so": library.read_bytes()}
    wheel = wheel_of(tmp_path, calling("PyOwn_Make"), library, "-Wl,-rpath,$ORIGIN", more=more)
    ((level, message),) = abi3_findings(wheel)
    assert level == "error"
    assert "demo/libown.so uses" in message
    assert message.endswith(":\n  PyFrame_GetBack")


def test_a_library_that_is_not_here_may_define_the_symbol(tmp_path):
    library = shared_library(tmp_path / "libbinder.so", "void PyBinder_Make(void) {}")
    wheel = wheel_of(tmp_path, calling("PyBinder_Make"), library, headers="Requires-Dist: binder\n")
    assert [level for level, _ in abi3_findings(wheel)] == ["warning"]


def test_a_library_that_no_module_loads_only_warns(tmp_path):
    plugin = shared_library(tmp_path / "libplugin.so", calling("PyUnicode_New", function="attach"))
    wheel = wheel_of(tmp_path, calling("PyLong_FromLong"), more={"demo/libplugin.so": plugin.read_bytes()})
    assert [level for level, _ in abi3_findings(wheel)] == ["warning"]


def test_requires_python_can_keep_the_wheel_from_the_pythons_that_lack_a_symbol(tmp_path):
    wheel = wheel_of(tmp_path, calling("PyType_GetName"), headers="Requires-Python: >=3.11\n")
    assert [level for level, _ in abi3_findings(wheel)] == ["warning"]


def test_a_windows_module_is_judged(tmp_path):
    exports = tmp_path / "python3.def"
    exports.write_text("LIBRARY python3.dll\nEXPORTS\nPyType_GetName\n")
    run(llvm("llvm-dlltool"), "-m", "i386:x86-64", "-d", exports, "-l", tmp_path / "python3.lib")
    module = pe(tmp_path / "_m.pyd", calling("PyType_GetName"), tmp_path / "python3.lib")
    wheel = make_wheel(tmp_path, {"demo/_m.pyd": module.read_bytes()}, tag="cp310-abi3-win_amd64")
    ((level, message),) = abi3_findings(wheel)
    assert level == "error"
    assert "PyType_GetName (since 3.11)" in message


def test_a_macos_module_is_judged(tmp_path):
    module = macho(tmp_path / "_m.abi3.so", calling("_PyLong_New", "_Py_Dealloc"))
    files = {"demo/_m.abi3.so": module.read_bytes()}
    ((level, message),) = abi3_findings(make_wheel(tmp_path, files, tag="cp310-abi3-macosx_11_0_arm64"))
    assert level == "error"
    assert message.endswith(":\n  _PyLong_New")


def test_inspect_shows_the_true_minimums_and_the_processor(tmp_path):
    code = calling("PyType_GetName", "PyLong_FromLong", "torch_from_blob", "aoti_torch_get_dim")
    wheel = wheel_of(tmp_path, code, "-Wl,-z,x86-64-v3", python="cp312-abi3")
    (described,) = json.loads(wheelset("inspect", "--json", wheel).stdout)["wheels"]
    for subject in (described, *described["binaries"]):
        assert subject["python-abi"] == {"minimum": "3.11", "newest": ["PyType_GetName"], "unstable": []}
        assert subject["torch-abi"] == {"minimum": "2.11", "newest": ["torch_from_blob"], "unstable": []}
        assert subject["cpu-level"] == "x86-64-v3"

    wheelset("inspect", wheel, "--html", tmp_path / "page.html")
    for shown in (wheelset("inspect", wheel).stdout, dom(tmp_path / "page.html")):
        assert "3.11 or newer, because of PyType_GetName" in shown
        assert "2.11 or newer, because of torch_from_blob" in shown
        assert "x86-64-v3 or newer" in shown


def test_inspect_says_what_keeps_a_module_from_the_stable_abi(tmp_path):
    wheel = wheel_of(tmp_path, calling("PyUnicode_New"), python="cp311-cp311")
    shown = wheelset("inspect", wheel).stdout
    assert "Python's stable ABI: not kept to, because of PyUnicode_New" in shown
    assert "torch" not in shown
