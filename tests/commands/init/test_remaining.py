"""What `init` leaves to do, how it is written, and what it refuses."""

import pytest
from support.projects import unpack

from wheelset.cli import main
from wheelset.commands.init import command
from wheelset.commands.init.detect import detect
from wheelset.commands.init.document import rewrite
from wheelset.commands.init.draft import Draft
from wheelset.commands.init.existing import read_existing
from wheelset.config.project import parse_toml
from wheelset.host.errors import WheelsetError

PROJECT = '[project]\nname = "demo"\nversion = "1.0"\n'


def backend(name, more=""):
    return {"pyproject.toml": f'[build-system]\nrequires = []\nbuild-backend = "{name}"\n{PROJECT}{more}'}


def test_a_blocker_comes_first_and_stops_builds_until_it_is_deleted(project, monkeypatch, capsys, tmp_path):
    draft = Draft(
        project={"name": "demo", "version": "1.0"},
        advice=["Third.", "Second."],
        by_hand=["Second.", "First.", "Second."],
        blockers=["First."],
    )
    monkeypatch.setattr(command, "_make_draft", lambda *_: draft)
    project.write({"demo/__init__.py": ""})
    assert main(["init", str(project.root), "--yes"]) == 0
    said = capsys.readouterr().err
    assert [line for line in said.splitlines() if line.endswith(".")] == [
        "warning: to finish by hand: First.",
        "warning: to finish by hand: Second.",
        "note: Third.",
    ]
    assert "wheelset build" not in said

    assert "First." in project.refuse()
    assert "First." in project.call_hook("build_editable", project / "dist", status=1)
    assert "First." in project.run("plan").stderr
    sdist = project.build("--sdist")
    assert "First." in project.log
    assert "First." in unpack(sdist, tmp_path / "unpacked").refuse()
    project.edit("pyproject.toml", 'unfinished = ["First."]', "").build()


def test_a_block_stops_only_the_builds_to_which_it_applies(project):
    project.configure(
        'options.GPU = { default = false }\nwhen = [{ if = { GPU = true }, unfinished = ["Port it."] }]'
    )
    project.build()
    assert "Port it." in project.refuse("-C", "GPU=1")


def test_the_texts_stay_comments():
    text = 'a\n[tool.other]\r\nb = "\x00\x7f\udc80" https://user:hunter2@example.org ' + "word " * 60
    written = rewrite("", Draft(blockers=[text], by_hand=[text + "x"], advice=[text + "y"]), [])
    assert set(parse_toml(written)["tool"]) == {"wheelset", "uv"}
    assert "hunter2" not in written
    assert max(len(line) for line in written.splitlines() if line.startswith("#")) <= 100


@pytest.mark.parametrize("text", ['a = "\\n"\n', "\nb\n\tc", "d\n'''", "e\n'", "f\r\ng", "h\n\x00"])
def test_tables_and_strings_read_back_as_they_were(text):
    extension = {"name": "a", "flags": {"c": ["-O3"] * 20}, "defines": {f"A.{n}": text for n in range(9)}}
    tool = {
        "packages": [],
        "files": [],
        "generate": [{"path": "a.py", "template": text}],
        "commands": [{"run": ["python", "-c", text * 20], "env": {"A": text}}],
        "when": [{"extensions": [extension]}, {"if": {"platform": "linux"}, "commands": [{"run": [text]}]}],
    }
    written = rewrite("", Draft(tool=tool), [])
    assert parse_toml(written)["tool"]["wheelset"] == tool
    assert "[[tool.wheelset.generate]]" in written
    assert "[[tool.wheelset.when.commands]]" in written
    assert ("template = '''\n" in written) == text.startswith(("a", "\nb"))


@pytest.mark.parametrize(
    ("files", "words"),
    [
        (backend("mesonpy") | {"setup.py": ""}, "built with Meson"),
        (backend("maturin"), "built with Cargo"),
        ({"setup.py": "from setuptools_rust import RustExtension"}, "built with Cargo"),
        ({"MODULE.bazel": "", "lib/a.cc": ""}, "built with Bazel"),
        ({"pyproject.toml": PROJECT, "Cargo.toml": "", "src/lib.rs": ""}, "built with Cargo"),
        (backend("hatchling.build", "[tool.hatch.build.hooks.cython]"), "hooks.cython"),
        (backend("poetry.core.masonry.api", "[tool.poetry]\nbuild = 'build.py'"), "tool.poetry.build"),
        (backend("pdm.backend") | {"pdm_build.py": ""}, "pdm_build.py"),
        (backend("sipbuild.api"), "sipbuild.api"),
    ],
)
def test_a_native_build_is_refused_without_the_advice_to_change_backend(project, files, words):
    with pytest.raises(WheelsetError, match=words) as caught:
        detect(read_existing(project.write(files).root), None)
    assert "build-backend =" not in str(caught.value)
    assert "tool.wheelset.commands" in str(caught.value)


def test_a_backend_that_only_copies_can_be_changed(project):
    project.write(backend("hatchling.build", "[tool.hatch.build.hooks.vcs]"))
    assert 'build-backend = "wheelset.backend"' in project.run("init", status=1).stderr


def test_a_wheel_without_what_meson_builds_is_not_made_in_silence(project):
    project.write({"meson.build": "", "mod.c": ""}).configure()
    assert "nothing runs Meson" in project.refuse()
    project.append('packages = ["demo"]').build()
    assert "nothing runs Meson" in project.log
    project.append("pure = true").build()
    assert "Meson" not in project.log
