"""What dyld accepts and where it looks, as its source says. LLVM judges the files, and nothing here runs one."""

import re
import struct

import pytest
from support.commands import run, wheelset, written
from support.platforms import ANSWER, MODULE, NUMBER, llvm, load_commands, macho, signature_holds
from support.wheels import make_wheel, member, payload

from wheelset.binary import macho_exports, macho_imports, read_binary
from wheelset.link.systems import system_for
from wheelset.target import Platform
from wheelset.wheel.content import Generated, OnDisk

TAG = f"cp{NUMBER}-cp{NUMBER}-macosx_11_0_arm64"
FRAMEWORK = "/opt/homebrew/opt/python@3.11/Frameworks/Python.framework/Versions/3.11/Python"
OTHER = "int other(void) { return 1; }"
USES_BOTH = MODULE + "int other(void); int (*pointer)(void) = other;"


def wheel_of(folder, module, **more):
    data = module if isinstance(module, bytes) else module.read_bytes()
    return make_wheel(folder, {"demo/__init__.py": "", "demo/_m.so": data, **more}, tag=TAG)


def repaired(wheel, folder, **options):
    (result,) = written(wheelset("repair", wheel, "-o", folder / "repaired", **options))
    return result


def bundled(wheel):
    return sorted(name.partition("/")[2] for name in payload(wheel) if name.startswith("demo.libs/"))


def bound_to(data, folder):
    """For each import, the library that dyld's tables name. The symbol table must agree."""
    (folder / "bound").write_bytes(data)
    tables = run(llvm("llvm-objdump"), "--macho", "--bind", "--lazy-bind", folder / "bound").stdout
    found = {symbol: library for library, symbol in re.findall(r"(?m)(\S+) +_([A-Za-z]\w+)$", tables)}
    symbols = run(llvm("llvm-nm"), "-m", "-u", folder / "bound").stdout
    for symbol, library in found.items():
        origin = "dynamically looked up" if library == "flat-namespace" else f"from {library}"
        assert f"_{symbol} ({origin})" in symbols
    return found


def test_a_weak_library_is_bundled_and_stays_weak(tmp_path):
    weak = macho(tmp_path / "opt/libweak.dylib", ANSWER, name=str(tmp_path / "opt/libweak.dylib"))
    wheel = wheel_of(tmp_path, macho(tmp_path / "_m.so", MODULE, "-weak_library", weak))
    result = repaired(wheel, tmp_path)
    assert load_commands(result, "_m.so", tmp_path)["LOAD_WEAK_DYLIB"] == [f"@rpath/{bundled(result)[0]}"]

    weak.unlink()
    assert not bundled(repaired(wheel, tmp_path / "without"))


def test_a_repeated_run_path_fails_the_check_and_is_removed_from_each_architecture(tmp_path):
    flags = ("-rpath", "@loader_path/aa", "-rpath", "@loader_path/ab")
    arm = macho(tmp_path / "arm/_m.so", MODULE, *flags)
    intel = macho(tmp_path / "intel/_m.so", MODULE, *flags, "-rpath", "/usr/local/lib", arch="x86_64")
    intel.write_bytes(intel.read_bytes().replace(b"path/ab", b"path/aa"))
    run(llvm("llvm-lipo"), "-create", arm, intel, "-output", tmp_path / "_m.so")
    files = {"demo/_m.so": (tmp_path / "_m.so").read_bytes()}
    wheel = make_wheel(tmp_path, files, tag=TAG.replace("arm64", "universal2"))
    assert "repeats the run path @loader_path/aa" in wheelset("check", wheel, status=1).stdout

    run_path = load_commands(repaired(wheel, tmp_path), "_m.so", tmp_path)["RPATH"]
    assert sorted(run_path) == ["@loader_path/aa"] * 2 + ["@loader_path/ab"] * 2


def test_a_stale_signature_fails_the_check_and_is_renewed(tmp_path):
    module = macho(tmp_path / "_m.so", MODULE, "-rpath", "@loader_path/aa")
    wheel = wheel_of(tmp_path, module.read_bytes().replace(b"path/aa", b"path/bb"))
    assert "has no valid code signature" in wheelset("check", wheel, status=1).stdout
    assert signature_holds(member(repaired(wheel, tmp_path), "_m.so"))


def test_an_unsigned_arm_binary_is_refused_with_a_remedy(tmp_path):
    wheel = wheel_of(tmp_path, macho(tmp_path / "_m.so", MODULE, "-no_adhoc_codesign"))
    assert "codesign --sign -" in wheelset("repair", wheel, "-o", tmp_path / "out", status=1).stderr


@pytest.mark.parametrize("libraries_before", [0, 15])
@pytest.mark.parametrize("name", [FRAMEWORK, "@rpath/libpython3.13t.dylib"])
def test_the_link_to_python_is_removed_and_its_symbols_come_from_the_process(
    tmp_path, name, libraries_before
):
    python = macho(tmp_path / "python.dylib", "int PyLong_FromLong(void) { return 0; }", name=name)
    filler = macho(tmp_path / "filler.dylib", "int filler;", name="/usr/lib/libfiller00.dylib").read_bytes()
    before = [tmp_path / f"filler{index}.dylib" for index in range(libraries_before)]
    for index, path in enumerate(before):
        path.write_bytes(filler.replace(b"filler00", b"filler%02d" % index))
    first = macho(tmp_path / "first.dylib", ANSWER, name="/usr/lib/libfirst.dylib")
    second = macho(tmp_path / "second.dylib", OTHER, name="/usr/lib/libsecond.dylib")
    wheel = wheel_of(tmp_path, macho(tmp_path / "_m.so", USES_BOTH, *before, python, first, second))
    assert f"{name} is missing from many Python installations" in wheelset("check", wheel).stdout

    result = repaired(wheel, tmp_path)
    assert name not in load_commands(result, "_m.so", tmp_path)["LOAD_DYLIB"]
    assert bound_to(member(result, "_m.so"), tmp_path) == {
        "PyLong_FromLong": "flat-namespace",
        "answer": "libfirst",
        "other": "libsecond",
    }
    assert signature_holds(member(result, "_m.so"))


@pytest.mark.parametrize(("kind", "layout", "shift"), [(1, "<I", 9), (2, "<I4x", 9), (3, "<Q8x", 32)])
def test_chained_fixups_are_renumbered(kind, layout, shift):
    rows = b"".join(struct.pack(layout, ordinal | 3 * ordinal << shift) for ordinal in (1, 2, 3))
    table = struct.pack("<8xIIIII", 28, 28 + len(rows), 3, kind, 0) + rows + b"__\0_a\0_b\0_c\0"
    edited = macho_imports.renumbered_fixups(table, {1: 1, 2: macho_imports.FLAT_LOOKUP, 3: 2})
    lookups = [(name, ordinal) for name, ordinal, _ in macho_imports.from_chained_fixups(edited)]
    assert lookups == [("a", 1), ("b", macho_imports.FLAT_LOOKUP), ("c", 2)]


def test_a_symbol_that_is_re_exported_follows_its_library():
    def trie(ordinal):
        return b"\x00\x01_a\0\x06" + b"\x03\x08" + bytes([ordinal]) + b"\0\x00"

    assert macho_exports.renumbered(trie(3), {3: 2}) == trie(2)


def test_two_names_of_one_library_become_one_dependency(tmp_path):
    real = macho(tmp_path / "libx.1.dylib", ANSWER + OTHER, name=str(tmp_path / "libx.1.dylib"))
    alias = tmp_path / "libx.dylib"
    alias.symlink_to(real)
    linked = [
        macho(tmp_path / "stubs/a.dylib", ANSWER, name=str(real)),
        macho(tmp_path / "stubs/b.dylib", OTHER, name=str(alias)),
    ]
    result = repaired(wheel_of(tmp_path, macho(tmp_path / "_m.so", USES_BOTH, *linked)), tmp_path)
    (library,) = bundled(result)
    assert load_commands(result, "_m.so", tmp_path)["LOAD_DYLIB"] == [f"@rpath/{library}"]
    bindings = bound_to(member(result, "_m.so"), tmp_path)
    assert bindings["answer"] == bindings["other"] != "flat-namespace"


def test_two_libraries_of_one_name_are_both_bundled(tmp_path):
    paths = (tmp_path / "a/libx.dylib", tmp_path / "b/libx.dylib")
    libraries = [macho(path, code, name=str(path)) for path, code in zip(paths, (ANSWER, OTHER), strict=True)]
    result = repaired(wheel_of(tmp_path, macho(tmp_path / "_m.so", USES_BOTH, *libraries)), tmp_path)
    assert len(bundled(result)) == 2
    assert ": ok" in wheelset("check", result).stdout


def test_a_library_of_the_system_is_not_exchanged_for_a_namesake(tmp_path):
    apples = macho(tmp_path / "apple/libiconv.2.dylib", ANSWER, name="/usr/lib/libiconv.2.dylib")
    gnus = macho(tmp_path / "gnu/libiconv.2.dylib", OTHER)
    module = macho(tmp_path / "_m.so", MODULE, apples)
    wheel = wheel_of(tmp_path, module, **{"demo/libiconv.2.dylib": gnus.read_bytes()})
    assert ": ok" in wheelset("check", wheel).stdout
    assert member(repaired(wheel, tmp_path), "_m.so") == module.read_bytes()


def test_the_run_path_to_swifts_runtime_stays(tmp_path):
    swift = macho(tmp_path / "libswift_Concurrency.dylib", ANSWER)
    module = macho(tmp_path / "_m.so", MODULE, swift, "-rpath", "/usr/lib/swift", "-rpath", "/builder")
    result = repaired(wheel_of(tmp_path, module), tmp_path)
    assert load_commands(result, "_m.so", tmp_path)["RPATH"] == ["/usr/lib/swift"]
    assert "warning" not in wheelset("check", result).stdout


def test_a_linked_library_starts_its_run_path_from_where_it_really_is(tmp_path):
    deep = macho(tmp_path / "Cellar/deep/libdeep.dylib", OTHER)
    link = tmp_path / "opt/lib/libcore.dylib"
    code = "int other(void); int answer(void) { return other(); }"
    core = macho(
        tmp_path / "Cellar/core/libcore.dylib", code, deep, "-rpath", "@loader_path/../deep", name=str(link)
    )
    link.parent.mkdir(parents=True)
    link.symlink_to(core)
    assert len(bundled(repaired(wheel_of(tmp_path, macho(tmp_path / "_m.so", MODULE, core)), tmp_path))) == 2


def test_the_fallback_variable_is_searched(tmp_path):
    core = macho(tmp_path / "lib/libcore.dylib", ANSWER, name="/gone/libcore.dylib")
    wheel = wheel_of(tmp_path, macho(tmp_path / "_m.so", MODULE, core))
    assert bundled(repaired(wheel, tmp_path, env={"DYLD_FALLBACK_LIBRARY_PATH": str(core.parent)}))


def test_a_split_wheel_asks_for_its_parts_library_by_its_install_name(tmp_path):
    core = macho(tmp_path / "libcore.dylib", ANSWER, name="/DLC/demo/.dylibs/libcore.dylib")
    as_linked = macho(tmp_path / "linked/libcore.dylib", ANSWER, name="@loader_path/.dylibs/libcore.dylib")
    module = macho(tmp_path / "_m.so", MODULE, as_linked)
    whole = wheel_of(tmp_path, module, **{"demo/.dylibs/libcore.dylib": core.read_bytes()})
    part, main = written(wheelset("split", whole, "--part=libdemo=demo/.dylibs/*", "-o", tmp_path / "set"))
    commands = load_commands(main, "_m.so", tmp_path)
    assert commands["LOAD_DYLIB"] == load_commands(part, ".dylib", tmp_path)["ID_DYLIB"]
    assert commands["RPATH"] == ["@loader_path/.dylibs"]


def test_another_distributions_library_is_asked_for_by_its_install_name(project, tmp_path):
    name = "/DLC/blas/.dylibs/libblas.dylib"
    macho(project / "out/_m.so", MODULE, macho(tmp_path / "libblas.dylib", ANSWER, name=name))
    wheel = project.configure(
        'files = [{ from = "out/*", to = "demo" }]\n'
        'libraries.from-wheel = [{ pattern = "libblas.dylib", requirement = "blas", dir = "blas/.dylibs" }]',
        'version = "1.0"\ndynamic = ["dependencies"]',
    ).build("--target", "macosx_11_0_arm64")
    assert load_commands(wheel, "_m.so", tmp_path)["LOAD_DYLIB"] == [name]
    assert b"blas/.dylibs/libblas.dylib" in member(wheel, "_wheelset_loader.py")
    assert member(repaired(wheel, tmp_path), "_m.so") == member(wheel, "_m.so")


@pytest.mark.parametrize(
    ("install_name", "asked_for"),
    [
        ("/opt/build/libblas.3.dylib", "/opt/build/libblas.3.dylib"),
        ("@rpath/libblas.3.dylib", "@rpath/libblas.3.dylib"),
        ("libblas.dylib", "libblas.dylib"),
        ("@loader_path/libblas.dylib", "@rpath/libblas.dylib"),
    ],
)
def test_an_installed_library_decides_the_name(tmp_path, install_name, asked_for):
    library = read_binary(OnDisk(macho(tmp_path / "libblas.dylib", ANSWER, name=install_name)), "")
    system = system_for(Platform("macos", "aarch64"))
    assert system.need_when_preloaded("/usr/local/lib/libblas.dylib", "libblas.dylib", library) == asked_for


@pytest.mark.parametrize(("sdk", "is_refused"), [("15.0", False), ("26.0", True)])
def test_a_repeated_dependency_is_a_defect_with_a_new_sdk(tmp_path, sdk, is_refused):
    libraries = [macho(tmp_path / f"lib{name}.dylib", f"int {name};", arch="x86_64") for name in ("aa", "ab")]
    module = macho(tmp_path / "_m.so", MODULE, *libraries, arch="x86_64", minimum=sdk)
    binary = read_binary(Generated(module.read_bytes().replace(b"libab", b"libaa")), "")
    assert bool(binary.defects) == is_refused


@pytest.mark.parametrize(
    ("requirement", "status"), [("demo-metal==1.0", 0), ("demo-metal", 1), ("numpy==1.0", 1)]
)
def test_a_companion_distribution_may_fill_a_folder_of_the_package(tmp_path, requirement, status):
    core = macho(tmp_path / "libcore.dylib", ANSWER)
    wheel = wheel_of(tmp_path, macho(tmp_path / "_m.so", MODULE, core, "-rpath", "@loader_path/lib"))
    (edited,) = written(wheelset("edit", wheel, "--add-requirement", requirement, "-o", tmp_path / "out"))
    assert "libcore.dylib" in wheelset("check", edited, status=status).stdout
