"""Which paths a wheel can hold."""

import os
import sys

import pytest
from support.commands import run
from support.wheels import metadata


def test_names_with_quotes_emoji_and_line_separators_install(project, site):
    odd = ["demo/\"a\", 'b'.txt", "demo/ 🙂 .txt", "demo/#!*[x].txt", "demo/{scripts}/x"]
    wheel = project.configure().write(dict.fromkeys(odd, "x")).build()
    run(sys.executable, "-m", "installer", "--validate-record=all", "--destdir", site.root / "dest", wheel)
    assert all((site.install(wheel).packages / name).is_file() for name in odd)


@pytest.mark.parametrize(
    "name", [b"demo/\xff.txt", b"demo/a\nb", "demo/a\u2028b".encode(), "demo/a\x85b".encode()]
)
def test_a_name_that_record_cannot_hold_is_refused(project, name):
    (project.configure() / os.fsdecode(name)).touch()
    assert "rename it, or exclude it" in project.refuse()


@pytest.mark.parametrize(
    ("tool", "files", "words"),
    [
        ('build-info = "demo/info.py"', {"demo/info.py": "x"}, "two different sources"),
        ('files = [{ from = "x", to = "demo" }]', {"x/sub": "", "demo/sub/a": ""}, "both a file"),
        ('files = [{ from = "x", to = "" }]', {"x/other-1.dist-info/METADATA": ""}, "other-1.dist-info"),
        ('files = [{ from = "x", to = "{metadata}" }]', {"x/RECORD": "x"}, "RECORD"),
        ('files = [{ from = "x", to = "" }]', {"x/demo-1.0.data/scripts/a": ""}, "demo-1.0.data"),
        ('files = [{ from = "x", to = "demo", rename = "../../up" }]', {"x": ""}, "not a plain path"),
    ],
)
def test_paths_that_cannot_be_in_one_wheel(project, tool, files, words):
    assert words in project.configure(tool).write(files).refuse()


@pytest.mark.parametrize("pair", [("caf\u00e9.py", "cafe\u0301.py"), ("README", "readme/a.py")])
def test_paths_that_are_one_on_macos(project, pair):
    project.configure("pure = false").write({f"demo/{name}": "" for name in pair})
    assert "differ only" in project.refuse("--target=macosx_12_0_arm64")


@pytest.mark.parametrize(
    ("name", "version", "stem"),
    [("A__b-.C", "v1!02.0-RC1", "a_b_c-1!2.0rc1"), ("x", "1.0-1+Ubuntu_1-A", "x-1.0.post1+ubuntu.1.a")],
)
def test_odd_names_and_versions_install(project, site, name, version, stem):
    project.write({"m.py": ""}).configure('packages = ["m.py"]', f'version = "{version}"', name)
    wheel, sdist = project.build(), project.build("--sdist")
    assert (wheel.name, sdist.name) == (f"{stem}-py3-none-any.whl", f"{stem}.tar.gz")
    assert metadata(wheel)["Version"] == stem.partition("-")[2]
    site.pip("install", "--no-index", wheel)
