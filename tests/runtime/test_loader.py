"""How the generated loader finds a part."""

import pytest
from support.commands import run, wheelset, written
from support.compiling import shared_library
from support.environments import Site
from support.wheels import member, payload

from wheelset.runtime import loader


def test_a_part_installed_by_links_is_found_from_a_zipped_path_entry(copy_of, site, tmp_path):
    plain = copy_of("plain").append(
        '[tool.wheelset.parts.libplain]\nfiles = ["plain/lib/**"]\npackage = "libplain"'
    )
    cache = ("--cache-dir", tmp_path / "cache", "--link-mode=symlink")
    run("uv", "pip", "install", "--python", site.python, "--no-index", *cache, *plain.build_all())
    path = f"{tmp_path}/missing:{next(plain.root.glob('dist/plain*'))}.zip"
    assert site.execute("import plain; print(plain.value())", env={"PYTHONPATH": path}) == "42"
    (site.packages / "libplain/lib/libcore.so.1").unlink()
    assert "libplain==1.0" in site.execute("import plain", status=1)


def test_a_part_of_another_version_is_passed_over_or_named(copy_of, site, tmp_path):
    plain = copy_of("plain").append(
        '[tool.wheelset.parts.libplain]\nfiles = ["plain/lib/**"]\npackage = "libplain"'
    )
    (part, main), (newer, _) = plain.build_all(), plain.build_all("--version=2")
    assert "libplain-2 is installed" in site.install(newer, main).execute("import plain", status=1)
    site.uv("install", "--no-index", "--target", tmp_path / "other", part)
    assert site.execute("import plain; print(plain.value())", env={"PYTHONPATH": tmp_path / "other"}) == "42"


def test_a_named_loader_stays_the_only_one(copy_of, site, tmp_path):
    plain = copy_of("plain").append('[tool.wheelset.libraries]\nloader = "plain._libs"')
    whole = plain.build()
    halves = written(wheelset("split", whole, "--part=libplain=plain/lib/**", "-o", tmp_path / "set"))
    part, main = written(wheelset("repair", *halves, "-o", tmp_path / "repaired"))
    assert payload(main) == [name for name in payload(whole) if name not in payload(part)]
    assert member(main, "plain/__init__.py") == member(whole, "plain/__init__.py")
    assert member(main, "plain/_libs.py") == member(halves[1], "plain/_libs.py")

    site.install(main).uv("install", "--no-index", "--no-deps", "--target", tmp_path / "other", part)
    init = site.packages / "plain/__init__.py"
    init.write_text("from . import _libs\n" + init.read_text())
    assert site.execute("import plain; print(plain.value())", env={"PYTHONPATH": tmp_path / "other"}) == "42"


def test_a_launcher_runs_under_a_path_with_a_space(project, tmp_path):
    library = shared_library(project / "out/libtop.so", "int top(void) { return 42; }")
    source = '#include <stdio.h>\nint top(void); int main(void) { printf("%d", top()); }'
    run("gcc", "-x", "c", "-", "-x", "none", library, "-o", project / "tool", input=source)
    project.configure('files = [{ from = "out", to = "demo" }, { from = "tool", to = "{scripts}" }]')
    site = Site(tmp_path / "my env").install(project.build())
    assert run(site.bin / "tool").stdout == "42"


@pytest.mark.parametrize(
    ("message", "waits"),
    [
        ("/site/libpart.so: undefined symbol: hook", True),
        ("Error relocating /site/libpart.so: hook: symbol not found", True),
        ("dlopen(/site/libpart.dylib, 0x0006): symbol not found in flat namespace '_hook'", True),
        (
            "dlopen(/site/libpart.dylib, 0x0006): Symbol not found: _hook\n  Referenced from: libpart.dylib",
            True,
        ),
        ("dlopen(/site/libpart.dylib, 0x0006): Library not loaded: @rpath/libother.dylib", False),
    ],
)
def test_each_system_has_its_words_for_a_missing_symbol(message, waits):
    assert loader._waits_for_its_user({"name": "libpart"}, ImportError(message)) == waits
