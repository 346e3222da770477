"""`wheelset diff`."""

import json
import zipfile

import pytest
from support import need
from support.commands import wheelset, written
from support.compiling import shared_library
from support.wheels import make_wheel

LINUX = "py3-none-linux_x86_64"
INFO = "demo-1.0.dist-info"


def diff(a, b, status=1):
    return json.loads(wheelset("diff", a, b, "--json", status=status).stdout)


def rows(result):
    return {tuple(item.values()) for item in result["differences"]}


@pytest.fixture
def pair(tmp_path):
    def make(a, b):
        return [make_wheel(tmp_path / name, **{"files": {}, **side}) for name, side in (("a", a), ("b", b))]

    return make


def test_another_tools_wheel_equals_ours(project, tmp_path):
    project.write({"LICENSE": "terms", "README.md": "# Demo\n\nText.\n", "demo/__init__.py": "x = 1\n"})
    project.configure(
        project="""
        version = "1.0"
        readme = "README.md"
        license = "MIT"
        license-files = ["LICENSE"]
        requires-python = ">=3.9,<4"
        keywords = ["a", "b"]
        authors = [{ name = "Ada L.", email = "ada@example.org" }]
        urls = { Homepage = "https://example.org" }
        dependencies = ["Typing_Extensions>=4.0,<5", "six; os_name == 'nt' or python_version < '3'"]
        optional-dependencies = { Fast_IO = ["uvloop[b,a]; sys_platform != 'win32'"] }
        scripts = { demo = "demo:main" }
        """
    )
    headers = (
        "Home-page: https://example.org\nAuthor: Ada L.\nAuthor-email: ada@example.org\nLicense: MIT\n"
        "Keywords: b a\nPlatform: UNKNOWN\nRequires-Python: <4, >=3.9\nProvides-Extra: fast_io\n"
        "Requires-Dist: uvloop[a,b] ; extra == 'fast_io' and (sys_platform!='win32')\n"
        "Requires-Dist: six ; (python_version<'3' or os_name=='nt')\nRequires-Dist: typing-extensions (<5,>=4)\n"
        "Description-Content-Type: text/markdown\nDynamic: author\n\n# Demo\r\n\r\nText.\r\n\r\n"
    )
    files = {
        "demo-1.0.data/purelib/demo/__init__.py": "x = 1\n",
        f"{INFO}/LICENSE": "terms",
        f"{INFO}/top_level.txt": "demo\n",
        f"{INFO}/entry_points.txt": "[console_scripts]\ndemo=demo : main\n\n",
    }
    theirs = make_wheel(tmp_path / "old", files, headers=headers)
    assert wheelset("diff", theirs, project.build()).stdout.endswith("no difference\n")


def test_what_was_lost_is_named(pair):
    a, b = pair(
        {
            "files": {"d/a.py": "1", "d/gone.txt": "", f"{INFO}/entry_points.txt": "[g]\nx = d:x\ny = d:y\n"},
            "headers": "Requires-Dist: numpy>=1\nRequires-Dist: six\nRequires-Dist: rich\nSummary: old\n",
        },
        {
            "files": {"d/a.py": "22", "d/new.py": "", f"{INFO}/entry_points.txt": "[g]\ny = d:z\n"},
            "headers": "Requires-Dist: numpy>=2\nRequires-Dist: rich; extra == 'ui'\nSummary: new\n",
            "tag": LINUX,
        },
    )
    result = diff(a, b)
    assert (result["format"], result["same"]) == (1, False)
    assert result["lost"] == {
        "files": ["d/gone.txt"],
        "requirements": ["rich", "six"],
        "entry-points": ["[g] x"],
    }
    assert rows(result) >= {
        ("tags", "changed", "tag", "py3-none-any", LINUX),
        ("metadata", "changed", "Summary", "old", "new"),
        ("requirements", "changed", "numpy", "numpy>=1", "numpy>=2"),
        ("requirements", "added", 'rich; extra == "ui"', None, None),
        ("entry-points", "changed", "[g] y", "d:y", "d:z"),
        ("files", "changed", "d/a.py", "1 B", "2 B"),
        ("files", "added", "d/new.py", None, None),
    }
    text = wheelset("diff", a, b, status=1).stdout
    assert "losses: files\n  lost  d/gone.txt" in text
    assert text.endswith("lost from A: 1 file, 2 requirements, 1 entry point\n")


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("x~=1.0", "x~=1.0.0"),
        ("x[a]", "x"),
        ("x; os_name == 'a' and (os_name == 'b' or os_name == 'c')", "x; os_name == 'a' and os_name == 'b' or os_name == 'c'"),
        ("x >= bad line", "x >= worse line"),
    ],
)  # fmt: skip
def test_requirements_that_only_look_alike_differ(pair, old, new):
    result = diff(*pair({"headers": f"Requires-Dist: {old}\n"}, {"headers": f"Requires-Dist: {new}\n"}))
    assert [row[:3] for row in rows(result)] == [("requirements", "changed", "x")]


def test_a_lost_executable_bit_is_reported(pair, tmp_path):
    side = {"files": {"d/run": "#!/bin/sh\n"}}
    a, b = pair(side, side)
    with zipfile.ZipFile(a) as source, zipfile.ZipFile(b, "w") as target:
        for name in source.namelist():
            target.writestr(name, source.read(name))
    assert rows(diff(a, b)) == {("modes", "changed", "d/run", "executable", "not executable")}


def test_renamed_binaries_are_compared_by_dependencies_and_run_path(pair, tmp_path):
    need("gcc")

    def side(digits, suffix, *flags):
        helper = shared_library(tmp_path / f"libh-{digits}.so", "int h(void) { return 1; }")
        user = shared_library(tmp_path / "m.so", "int h(void); int m(void) { return h(); }", helper, *flags)
        files = {f"demo.libs/{helper.name}": helper.read_bytes(), f"d/m{suffix}": user.read_bytes()}
        return {"files": files, "tag": LINUX}

    old = side("0123abcd", ".cpython-311-x86_64-linux-gnu.so", "-Wl,--no-as-needed", "-lm")
    new = side("89abcdef", ".abi3.so", "-Wl,--disable-new-dtags,-rpath,$ORIGIN")
    result = diff(*pair(old, new))
    assert result["lost"]["files"] == []
    assert ("libraries", "lost", "d/m.abi3.so", "libm.so.6", None) in rows(result)
    assert ("run-paths", "added", "d/m.abi3.so", None, "$ORIGIN") in rows(result)
    assert not any("libh" in str(row) for row in rows(result) if row[0] == "libraries")


def test_a_library_that_is_bundled_under_its_full_version_is_not_lost(pair, tmp_path):
    need("gcc")

    def side(name):
        helper = shared_library(tmp_path / name, "int h(void) { return 1; }")
        user = shared_library(tmp_path / "m.so", "int h(void); int m(void) { return h(); }", helper)
        return {"files": {"d/m.so": user.read_bytes()}, "tag": LINUX}

    result = diff(*pair(side("libh.so.1"), side("libh-0123abcd.so.1.0.0")))
    assert [row for row in rows(result) if row[0] == "libraries"] == []


def test_a_whole_wheel_equals_its_parts(copy_of, tmp_path):
    need("gcc", "cmake")
    whole = copy_of("plain").build()
    parts = written(wheelset("split", whole, "--part", "libplain=**/libcore*", "-o", tmp_path / "x,y"))
    for spelling in (tmp_path / "x,y", tmp_path / "x,y" / "*.whl"):
        assert "B is a set: plain with libplain" in diff(whole, spelling, status=0)["notes"]
    wheelset("diff", whole, ",".join(part.name for part in parts), cwd=tmp_path / "x,y")
    (main,) = [part for part in parts if part.name.startswith("plain")]
    lost = diff(whole, main)["lost"]["files"]
    assert lost
    assert all("libcore" in path for path in lost)


def test_the_requirements_of_a_part_count_under_its_extra(tmp_path):
    extra = "Provides-Extra: gpu\nRequires-Dist: "
    whole = make_wheel(tmp_path / "a", {"d/k": "1"}, headers=f"{extra}cupy; extra == 'gpu'\n")
    make_wheel(tmp_path / "b", {}, headers=f"{extra}a-part==1.0; extra == 'gpu'\n")
    make_wheel(tmp_path / "b", {"d/k": "1"}, name="a_part", headers="Requires-Dist: cupy\n")
    assert diff(whole, tmp_path / "b", status=0)["same"]


def test_a_side_must_be_one_set(tmp_path):
    one = make_wheel(tmp_path / "two", {"d/a.py": ""})
    make_wheel(tmp_path / "two", {"d/a.py": ""}, version="2.0")
    assert "2 wheels of demo" in wheelset("diff", one, tmp_path / "two", status=2).stderr
    other = make_wheel(tmp_path, {"d/a.py": ""}, name="other")
    assert "both hold d/a.py" in wheelset("diff", one, f"{one},{other}", status=2).stderr
    assert "does not exist" in wheelset("diff", one, tmp_path / "absent.whl", status=2).stderr


def test_a_file_that_does_not_match_its_hash_is_an_error(pair):
    side = {"files": {"d/a.py": "good"}}
    a, b = pair(side, side)
    with zipfile.ZipFile(a) as source, zipfile.ZipFile(b, "w") as target:
        for name in source.namelist():
            target.writestr(name, source.read(name).replace(b"good", b"evil"))
    assert "does not match its hash" in wheelset("diff", a, b, status=1).stderr


def test_control_characters_do_not_reach_the_terminal(pair):
    text = wheelset("diff", *pair({"headers": "Summary: \x1b[2Jx\n"}, {}), status=1).stdout
    assert "Summary: \\x1b[2Jx" in text


def test_losses_come_first_and_noise_is_folded(pair, tmp_path):
    need("gcc")
    helper = shared_library(tmp_path / "libh.so", "int h(void) { return 1; }")
    flags = ["-Wl,--no-as-needed", "-lm", helper, "-Wl,-rpath,/home/builder/lib"]
    old = shared_library(tmp_path / "m.so", "int h(void); int m(void) { return h(); }", *flags).read_bytes()
    new = shared_library(tmp_path / "m.so", "int m(void) { return 0; }").read_bytes()
    a, b = pair(
        {
            "files": {"d/m.so": old, "d/m.c": "/* Generated by Cython 3.0 */", "d/own.c": ""},
            "headers": "Platform: any\nSummary: old\nRequires-Dist: torch>=2\nRequires-Dist: six<2\n",
            "tag": "cp310-abi3-linux_x86_64",
        },
        {
            "files": {"d/m.so": new},
            "headers": "Summary: new\nRequires-Dist: torch==2.9.*\nRequires-Dist: six\n",
            "tag": "cp311-cp311-linux_x86_64",
        },
    )
    result = diff(a, b)
    assert result["lost"]["files"] == ["d/m.c", "d/own.c"]
    assert {item["a"] or item["subject"] for item in result["losses"]} == {
        "cp310-abi3-linux_x86_64",
        "six<2",
        "d/own.c",
        "libh.so",
    }
    text = wheelset("diff", a, b, status=1).stdout
    assert text.index("libh.so") < text.index("Summary")
    for noise in ("libm.so.6", "/home/builder", "d/m.c", "Platform"):
        assert noise not in text
        assert noise in wheelset("diff", a, b, "--verbose", status=1).stdout


def test_modules_pair_up_across_the_suffixes_of_3_15_and_dropping_abi3t_is_a_loss(pair, tmp_path):
    need("gcc")
    module = shared_library(tmp_path / "m.so", "int m;").read_bytes()
    a, b = pair(
        {"files": {"d/m.abi3t-x86_64-linux-gnu.so": module}, "tag": "cp315-abi3.abi3t-linux_x86_64"},
        {"files": {"d/m.abi3.so": module}, "tag": "cp315-abi3-linux_x86_64"},
    )
    assert [item["subject"] for item in diff(a, b)["losses"]] == ["tag"]
    assert diff(b, a)["losses"] == []
