"""Repairing Windows wheels, with delvewheel's flags. pefile judges the edits, and the slow suite loads them."""

import json
import os
import re
import shutil
import sys

import pefile
import pytest
from support import need, need_module
from support.commands import run, wheelset, written
from support.platforms import NUMBER, dlls_of, msvc_dll, pe
from support.wheels import make_wheel, member, payload, raw_members

from wheelset.binary.pe_strings import dlls_among_strings
from wheelset.host.errors import WheelsetError
from wheelset.link.systems.windows_edit import rename_imports
from wheelset.target import Target
from wheelset.wheel.content import BLOCK, Generated

TAG = f"cp{NUMBER}-cp{NUMBER}-win_amd64"
EXPORT = "__declspec(dllexport)"
USER = f"int answer(void); {EXPORT} int PyInit__m(void) {{ return answer(); }}\n"
ANSWER = f"{EXPORT} int answer(void) {{ return 42; }}\n"
slow = pytest.mark.slow


@pytest.fixture(scope="module")
def dlls(tmp_path_factory):
    """_m.pyd needs core.dll, which needs deep.dll. Nothing needs extra.dll."""
    need_module("delvewheel")
    folder = tmp_path_factory.mktemp("dlls")
    deep = msvc_dll(folder / "deep.dll", f"{EXPORT} int deep(void) {{ return 42; }}")
    core = msvc_dll(
        folder / "core.dll", f"int deep(void); {EXPORT} int answer(void) {{ return deep(); }}", deep
    )
    msvc_dll(folder / "extra.dll", ANSWER)
    msvc_dll(folder / "_m.pyd", USER, core)
    return folder


def wheel_with(folder, module, files=None):
    files = {"demo/__init__.py": "", "demo/_m.pyd": module.read_bytes(), **(files or {})}
    return make_wheel(folder / "in", files, tag=TAG)


def repair(wheel, *flags, **more):
    """The repaired wheel, and the messages."""
    result = wheelset("repair", wheel, "-w", wheel.parent / "out", *flags, **more)
    (repaired,) = written(result)
    return repaired, result.stderr


def bundled(wheel):
    names = [path.removeprefix("demo.libs/") for path in payload(wheel) if path.startswith("demo.libs/")]
    return [re.sub("-[0-9a-f]{32}", "-HASH", name) for name in names]


def test_a_line_for_delvewheel_works(tmp_path, dlls):
    (dlls / "core.pdb").write_text("symbols")
    flags = ["-vv", "--add-path", f"{tmp_path};{dlls}", "--add-dll", "EXTRA.dll", "--no-mangle", "x.dll;DEE*"]
    flags += ["--no-dll", "a.dll;b.dll", "--ignore-existing", "--with-mangle", "--analyze-existing"]
    repaired, _ = repair(
        wheel_with(tmp_path, dlls / "_m.pyd"), *flags, "--include-symbols", "--include-imports"
    )
    assert bundled(repaired) == [
        *("core-HASH.dll", "core.lib", "core.pdb", "deep.dll", "deep.lib", "extra.dll", "extra.lib")
    ]
    (name,) = dlls_of(member(repaired, "_m.pyd"))
    assert member(repaired, name) == (dlls / "core.dll").read_bytes()
    components = json.loads(member(repaired, ".cdx.json"))["components"]
    assert {item["bom-ref"]: item["name"] for item in components}[f"demo.libs/{name}"] == "core.dll"


@slow
def test_a_dll_that_is_named_at_run_time_keeps_its_name(tmp_path, dlls):
    files = {"demo/api.py": "import ctypes\nlib = ctypes.CDLL('Deep')"}
    repaired, messages = repair(wheel_with(tmp_path, dlls / "_m.pyd", files), "--add-path", dlls)
    assert bundled(repaired) == ["core-HASH.dll", "deep.dll"]
    assert "deep.dll keeps its name, since demo/api.py may ask for it" in messages


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le"])
def test_names_are_found_among_strings_and_not_in_import_tables(dlls, encoding):
    module = (dlls / "_m.pyd").read_bytes().ljust(BLOCK - 10, b"\0")

    def found(text):
        return dlls_among_strings(Generated(module + text.encode(encoding))) & {"core.dll"}

    assert found("lib\\Core.DLL\0") == {"core.dll"}
    assert found("") == found("hardcore.dll\0") == found("core.dll is missing\0") == set()


@slow
def test_a_name_depends_on_all_that_the_dll_loads(tmp_path, dlls):
    msvc_dll(tmp_path / "newer/deep.dll", f"{EXPORT} int deep(void) {{ return 43; }}")
    shutil.copy(dlls / "core.dll", tmp_path / "newer")
    wheel = wheel_with(tmp_path, dlls / "_m.pyd")
    names = [
        dlls_of(member(repair(wheel, "--add-path", path)[0], ".pyd")) for path in (dlls, tmp_path / "newer")
    ]
    assert names[0] != names[1]


@slow
def test_without_delvewheel_dlls_keep_their_names(tmp_path, dlls):
    code = "import sys; sys.modules['delvewheel'] = None; from wheelset.cli import main; sys.exit(main())"
    wheel = wheel_with(tmp_path, dlls / "_m.pyd")
    result = run(sys.executable, "-c", code, "repair", wheel, "-w", tmp_path, "--add-path", dlls)
    assert bundled(written(result)[0]) == ["core.dll", "deep.dll"]
    assert 'pip install "delvewheel' in result.stderr


@slow
def test_what_delvewheel_has_repaired_stays_as_it_is(tmp_path, dlls):
    wheel = wheel_with(tmp_path, dlls / "_m.pyd")
    run(sys.executable, "-m", "delvewheel", "repair", wheel, "-w", tmp_path / "theirs", "--add-path", dlls)
    theirs = tmp_path / "theirs" / wheel.name
    ours, _ = repair(theirs, "--add-path", dlls)
    files = [path for path in payload(theirs) if not path.endswith("/")]
    assert payload(ours) == files
    assert all(raw_members(ours)[path] == raw_members(theirs)[path] for path in files)


@slow
def test_a_dll_in_system32_is_left_to_the_user_unless_there_is_another(tmp_path, dlls):
    system = shutil.copytree(dlls, tmp_path / "Windows/System32")
    wheel = wheel_with(tmp_path, dlls / "_m.pyd")
    repaired, messages = repair(wheel, env={"PATH": system})
    assert bundled(repaired) == [] and "core.dll is only in" in messages
    assert "core.dll must come from the user's system" in wheelset("check", repaired).stdout
    repaired, _ = repair(wheel, env={"PATH": f"{system}{os.pathsep}{dlls}"})
    assert bundled(repaired) == ["core-HASH.dll", "deep-HASH.dll"]


@slow
def test_the_cxx_runtime_comes_from_the_toolset_and_not_from_path(tmp_path):
    def with_toolset(path, minor):
        image = pefile.PE(data=path.read_bytes())
        image.OPTIONAL_HEADER.MinorLinkerVersion = minor
        image.write(path)
        return path

    old = msvc_dll(tmp_path / "java/msvcp140.dll", ANSWER)
    new = tmp_path / "redist/x64/Microsoft.VC143.CRT/msvcp140.dll"
    msvc_dll(new, ANSWER)
    with_toolset(new, 40)
    wheel = wheel_with(tmp_path, with_toolset(msvc_dll(tmp_path / "_m.pyd", USER, old), 41))

    without, messages = repair(wheel, "--exclude", "other.dll")
    assert bundled(without) == [] and "msvcp140.dll cannot be found, so users must supply it" in messages
    assert "from an older Visual C++" in repair(without, env={"PATH": old.parent})[1]
    repaired, messages = repair(without, env={"PATH": old.parent, "VCToolsRedistDir": tmp_path / "redist"})
    (name,) = dlls_of(member(repaired, "_m.pyd"))
    assert bundled(repaired) == ["msvcp140-HASH.dll"] and member(repaired, name) == new.read_bytes()
    assert "warning" not in messages

    program = pe(tmp_path / "tool.exe", "int answer(void); int main(void) { return answer(); }", old)
    wheel = wheel_with(tmp_path, tmp_path / "_m.pyd", {"demo/tool.exe": program.read_bytes()})
    assert bundled(repair(wheel, "--add-path", new.parent)[0]) == ["msvcp140.dll"]


@slow
def test_a_dll_to_which_exports_are_forwarded_is_bundled_under_its_name(tmp_path, dlls):
    front = msvc_dll(tmp_path / "front.dll", "int unused;", "/export:answer=extra.answer")
    wheel = wheel_with(tmp_path, msvc_dll(tmp_path / "_m.pyd", USER, front))
    assert bundled(repair(wheel, "--add-path", f"{tmp_path};{dlls}")[0]) == ["extra.dll", "front-HASH.dll"]


@slow
def test_an_import_by_number_follows_the_new_name(tmp_path):
    core = msvc_dll(tmp_path / "core.dll", "int answer(void) { return 1; }", "/export:answer,@7,NONAME")
    wheel = wheel_with(tmp_path, msvc_dll(tmp_path / "_m.pyd", USER, core))
    repaired, _ = repair(wheel, "--add-path", tmp_path)
    (entry,) = pefile.PE(data=member(repaired, "_m.pyd")).DIRECTORY_ENTRY_IMPORT
    assert entry.dll.startswith(b"core-") and [item.ordinal for item in entry.imports] == [7]


@slow
def test_a_signature_goes_only_from_a_file_that_is_edited(tmp_path, dlls):
    need("osslsigncode", "openssl")
    key = ("-newkey", "rsa:2048", "-nodes", "-keyout", "key", "-out", "cert", "-subj", "/CN=test")
    run("openssl", "req", "-x509", *key, cwd=tmp_path)
    for name in ("core.dll", "deep.dll"):
        run(
            "osslsigncode",
            "sign",
            "-certs",
            "cert",
            "-key",
            "key",
            "-in",
            dlls / name,
            "-out",
            name,
            cwd=tmp_path,
        )
    repaired, messages = repair(wheel_with(tmp_path, dlls / "_m.pyd"), "--add-path", tmp_path)
    core, deep = (member(repaired, path) for path in payload(repaired) if path.startswith("demo.libs/"))
    assert deep == (tmp_path / "deep.dll").read_bytes()
    assert pefile.PE(data=core).OPTIONAL_HEADER.DATA_DIRECTORY[4].Size == 0
    assert len(core) == (dlls / "core.dll").stat().st_size
    assert messages.partition("repeated from above")[0].count("loses its signature") == 1


def renamed(tmp_path, data, name):
    target = Target.probe(None, os.environ)
    return rename_imports(Generated(data), {"core.dll": name}, tmp_path / "copy.pyd", target).read()


# No section has this much padding, so the editor must add one.
LONG_NAME = "c" * 600 + ".dll"


def test_data_after_the_sections_stays_where_it_is(tmp_path, dlls):
    data = (dlls / "_m.pyd").read_bytes() + b"payload"
    edited = renamed(tmp_path, data, "core-1.dll")
    assert dlls_of(edited) == ["core-1.dll"] and edited[len(data) - 7 :] == b"payload"
    with pytest.raises(WheelsetError, match="no room for the new names"):
        renamed(tmp_path, data, LONG_NAME)


@slow
def test_mingws_symbols_move_behind_a_new_section(tmp_path, dlls):
    module = pe(tmp_path / "_m.pyd", USER, "-g", dlls / "core.dll")
    edited = renamed(tmp_path, module.read_bytes(), LONG_NAME)
    assert len(edited) > module.stat().st_size
    nm = "x86_64-w64-mingw32-nm"
    assert run(nm, tmp_path / "copy.pyd").stdout == run(nm, module).stdout != ""


@slow
def test_no_name_is_written_into_a_section_of_gpu_code(tmp_path, dlls):
    code = '__attribute__((section(".nv_fatb"), used)) const char code[8] = "fatbin";\n' + USER
    module = msvc_dll(tmp_path / "_m.pyd", code, dlls / "core.dll").read_bytes()
    before, after = (pefile.PE(data=data) for data in (module, renamed(tmp_path, module, "c" * 499 + ".dll")))
    (old,), (new,) = (
        [item for item in image.sections if item.Name == b".nv_fatb"] for image in (before, after)
    )
    assert old.__pack__() == new.__pack__() and len(after.sections) == len(before.sections) + 1


@slow
def test_a_shared_init_file_is_left_alone(tmp_path, dlls):
    files = {
        "ns/__init__.py": "# shared",
        "ns/own/__init__.py": "",
        "ns/own/_m.pyd": (dlls / "_m.pyd").read_bytes(),
    }
    repaired, _ = repair(make_wheel(tmp_path, files, tag=TAG), "--add-path", dlls, "--namespace-pkg", "ns")
    assert member(repaired, "ns/__init__.py") == b"# shared"
    assert b"_wheelset_loader" in member(repaired, "ns/own/__init__.py")


@slow
def test_contradictory_and_unmet_flags_are_refused(tmp_path, dlls):
    wheel = wheel_with(tmp_path, dlls / "_m.pyd")
    for flags, status, message in (
        (["--include", "a.dll", "--exclude", "*.dll"], 2, "both included and excluded"),
        (["--include", "absent.dll"], 1, "--include names absent.dll, which cannot be found"),
        (["--custom-patch"], 1, "has the line `# delvewheel: patch`"),
    ):
        result = wheelset("repair", wheel, "-w", tmp_path / "out", "--add-path", dlls, *flags, status=status)
        assert message in result.stderr and not list(tmp_path.glob("out/*"))


def test_debug_symbols_has_the_pdb_that_belongs_to_each_binary(project):
    for name, flags in {"a": [], "b": ["/pdbaltpath:%_PDB%"], "stale": []}.items():
        msvc_dll(project / f"out/{name}.dll", f"{EXPORT} int {name};", "/debug", *flags)
    shutil.copy(project / "out/a.pdb", project / "out/stale.pdb")
    project.configure('files = [{ from = "out/*.dll", to = "demo" }]')
    project.build_all("--target", "win_amd64", "--debug-symbols")
    (archive,) = project.root.glob("dist/*.debug.zip")
    expected = []
    for name in ("a", "b"):
        (entry,) = pefile.PE(project / f"out/{name}.dll").DIRECTORY_ENTRY_DEBUG
        expected.append(f"{name}.pdb/{entry.entry.Signature_String}/{name}.pdb")
        assert member(archive, f"/{name}.pdb") == (project / f"out/{name}.pdb").read_bytes()
    assert payload(archive) == expected
    assert "the debug symbols of demo/stale.dll are left out" in project.log
