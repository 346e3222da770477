"""`torch-minimum` and a requirement on torch are compared with the symbols that the binaries import."""

import importlib.util
import json
import re
from pathlib import Path

import pytest
from support import need_module
from support.commands import wheelset
from support.compiling import module_source, shared_library
from support.extensions import LIGHT, extension
from support.wheels import make_wheel, requires

from wheelset.link.torch_abi import is_torch_symbol
from wheelset.link.torch_shims import FIRST_STABLE, added_in

GET_NUM_THREADS = "_ZN2at15get_num_threadsEv"


def library_calling(path, *names):
    declarations = "".join(f"void {name}(void);\n" for name in names)
    calls = "".join(f"{name}();" for name in names)
    return shared_library(path, f"{declarations}void run(void) {{ {calls} }}").read_bytes()


def torch_findings(folder, files, requirement):
    headers = f"Requires-Dist: {requirement}\n"
    wheel = make_wheel(folder, files, tag="py3-none-manylinux_2_17_x86_64", headers=headers)
    (verdict,) = json.loads(wheelset("check", "--json", wheel, status=None).stdout)["wheels"]
    return [(item["level"], item["message"]) for item in verdict["findings"] if item["code"] == "torch-abi"]


def test_a_false_minimum_is_refused_with_the_true_one(project):
    need_module("torch")
    source = module_source("_m", "torch_dtype_float8_e8m0fnu()", "int torch_dtype_float8_e8m0fnu(void);")
    extension(project, {"m.c": source}, 'uses = ["torch-stable"]\ntorch-minimum = "2.10"')
    refusal = project.refuse()
    assert "torch_dtype_float8_e8m0fnu (since 2.11)" in refusal
    assert 'torch-minimum = "2.11"' in refusal
    assert refusal.count("error:") == 1
    assert requires(project.edit("pyproject.toml", "2.10", "2.11").build()) == ["torch>=2.11"]


def test_the_cxx_api_is_refused_in_a_stable_extension_unless_torch_is_pinned(project):
    need_module("torch")
    extension(project, LIGHT, 'uses = ["torch-stable"]')
    refusal = project.refuse()
    assert "outside torch's stable ABI" in refusal
    assert "at::get_num_threads()" in refusal

    project.edit("pyproject.toml", "[tool.wheelset]", '[tool.wheelset]\npins.torch = "exact"').build()
    assert "outside torch's stable ABI" in project.log


def test_an_extension_answers_for_the_library_that_it_links_to(project):
    need_module("torch")
    library_calling(project / "demo/libhelper.so", GET_NUM_THREADS)
    keys = 'uses = ["torch-stable"]\ntorch-minimum = "2.10"\nlibraries = ["helper"]\nlibrary-dirs = ["demo"]'
    extension(project, {"m.c": module_source("_m", "(run(), 1)", "void run(void);")}, keys)
    assert "demo._m is built with torch-stable, but uses symbols outside" in project.refuse()


@pytest.mark.parametrize(
    ("requirement", "symbols", "levels"),
    [
        ("torch>=2.10", ["torch_from_blob"], ["error"]),
        ("torch==2.10.*", ["torch_from_blob"], ["error"]),
        ("torch>=2.11.0.dev0", ["torch_from_blob"], []),
        ("torch", ["torch_from_blob"], []),
        ("torch>=2.9; extra == 'old'", ["torch_from_blob"], []),
        ("torch>=2.6", ["aoti_torch_get_dim"], []),
        ("torch>=2.10", [GET_NUM_THREADS], []),
        ("torch>=2.10", ["aoti_torch_get_dim", GET_NUM_THREADS], ["warning"]),
        ("torch==2.10.0", ["aoti_torch_get_dim", GET_NUM_THREADS], []),
    ],
)
def test_check_takes_the_requirement_as_a_claim(tmp_path, requirement, symbols, levels):
    files = {"demo/libops.so": library_calling(tmp_path / "libops.so", *symbols)}
    found = torch_findings(tmp_path, files, requirement)
    assert [level for level, _ in found] == levels
    if levels == ["error"]:
        assert found[0][1].endswith("needs torch 2.11:\n  torch_from_blob (since 2.11)")


def test_a_library_for_each_torch_only_warns(tmp_path):
    files = {
        "demo/libold.so": library_calling(tmp_path / "libold.so", "aoti_torch_get_dim"),
        "demo/libnew.so": library_calling(tmp_path / "libnew.so", "torch_from_blob"),
    }
    assert [level for level, _ in torch_findings(tmp_path, files, "torch>=2.9")] == ["warning"]


def test_a_function_that_the_wheel_supplies_itself_needs_no_newer_torch(tmp_path):
    fallback = shared_library(tmp_path / "libfallback.so", "void torch_from_blob(void) {}")
    files = {
        "demo/libops.so": library_calling(tmp_path / "libops.so", "torch_from_blob"),
        "demo/libfallback.so": fallback.read_bytes(),
    }
    assert torch_findings(tmp_path, files, "torch>=2.9") == []


@pytest.mark.parametrize(
    ("symbol", "expected"),
    [
        ("_ZNK2at10TensorBase4nameB5cxx11Ev", True),
        ("_ZTVN3c105ErrorE", True),
        ("_ZN5torch7LibraryD1Ev", True),
        ("_ZThn8_N5torch8autograd4NodeD1Ev", True),
        ("_Z16THPVariable_WrapRKN2at10TensorBaseE", True),
        ("?get_num_threads@at@@YAHXZ", True),
        ("??1Library@torch@@QEAA@XZ", True),
        ("??_7Error@c10@@6B@", True),
        ("??$data_ptr@M@TensorBase@at@@QEBAPEAMXZ", True),
        ("_ZN5torch6stable6detail4fromEv", False),
        ("?from@stable@torch@@YAXXZ", False),
        ("_ZN5other4castEN3c104HalfE", False),
        ("?cast@other@@YAXUHalf@c10@@@Z", False),
        ("_ZNSt6vectorIiE2atEm", False),
        ("?format@@YAXXZ", False),
        ("torch_light", False),
    ],
)
def test_torchs_symbols_are_told_from_others(symbol, expected):
    assert is_torch_symbol(symbol) == expected


def guarded_functions(header):
    """Each function of a shim header, with the release in the guard around it."""
    text = re.sub(r"//[^\n]*|/\*.*?\*/", "", header.read_text(), flags=re.DOTALL)
    guards = [FIRST_STABLE]
    for line in text.splitlines():
        if guard := re.match(r"#if .*>= TORCH_VERSION_(\d+)_(\d+)", line):
            guards.append((int(guard[1]), int(guard[2])))
        elif line.startswith("#if"):
            guards.append(guards[-1])
        elif line.startswith("#endif"):
            guards.pop()
        else:
            for name in re.findall(r"\b((?:aoti_)?torch_\w+)\s*\(", line):
                yield name, guards[-1]


def test_the_table_has_every_function_of_the_installed_torch():
    need_module("torch")
    folder = Path(importlib.util.find_spec("torch").origin).parent / "include/torch/csrc"
    headers = [*folder.glob("stable/c/*.h"), *folder.glob("inductor/aoti_torch/*/*shim*.h")]
    functions = dict(pair for header in headers for pair in guarded_functions(header))
    assert len(functions) > 700
    differing = {name for name, added in functions.items() if added_in(name) != added}
    # torch's manifest dates the functions for Metal shaders, which have no guard.
    assert all(name.startswith("aoti_torch_mps_") and functions[name] == FIRST_STABLE for name in differing)
