"""`wheelset check --pypi` and `--max-size`."""

import sys

import pytest
from support.commands import wheelset
from support.foreign import findings
from support.wheels import make_wheel

from wheelset.archive.wheelfile import WheelFile
from wheelset.commands.check.pypi import check_for_pypi
from wheelset.commands.check.verdict import Verdict

ENTRY_POINTS = "demo-1.0.dist-info/entry_points.txt"
BAD_RST = "\nTitle\n===\n\n`unclosed\n"


def said(path):
    file = WheelFile.open(path)
    verdict = Verdict(path.name)
    check_for_pypi(file, file.load(), verdict)
    return [f"{finding.level}: {finding.message}" for finding in verdict.findings]


def with_metadata(folder, headers, version="2.4"):
    text = f"Metadata-Version: {version}\nName: demo\nVersion: 1.0\n{headers}\n"
    return make_wheel(folder, {"demo-1.0.dist-info/METADATA": text})


@pytest.mark.parametrize(
    ("headers", "expected"),
    [
        ("Summary: " + "x" * 513, "513 characters"),
        ("Summary: one\n two", "single line"),
        ("Classifier: Made :: Up", "does not know the classifier"),
        ("Classifier: Private :: Do Not Upload", "keeps it off PyPI"),
        ("Classifier: Natural Language :: Ukranian", "deprecated"),
        ("Author-email: nobody", "email address"),
        ("Author-email: Ann <ann@localhost>", "email address"),
        ("Maintainer-email: a..b@example.org", "email address"),
        ("Maintainer-email: ann@build.local", "email address"),
        ("Home-page: example.org", "the URL"),
        ("Project-URL: Source, git@example.org:demo.git", "the URL"),
        ("Download-URL: https://example.org:99999/", "the URL"),
        ("Project-URL: Chat, irc://example.org", "the URL"),
        ("Project-URL: " + "x" * 33 + ", https://example.org", "URL label"),
        ("Project-URL: A, https://example.org\nProject-URL: A, https://example.com", "one label"),
        ("License: MIT\nLicense-Expression: MIT", "beside"),
        ("License-Expression: Made-Up", "invalid metadata"),
        ("Description-Content-Type: text/html", "invalid metadata"),
        ("Dynamic: version", "invalid metadata"),
        ("Provides-Extra: a b", "invalid metadata"),
        ("Provides-Dist: a b c", "not a requirement"),
        ("Obsoletes-Dist: a @ https://example.org/a.zip", "URL requirement"),
        (BAD_RST, "cannot render the description as reStructuredText: line "),
        ("Description-Content-Type: text/x-rst; charset=UTF-8\n" + BAD_RST, "cannot render"),
    ],
)
def test_metadata_that_pypi_refuses(tmp_path, headers, expected):
    (message,) = said(with_metadata(tmp_path, headers))
    assert message.startswith("error") and expected in message


@pytest.mark.parametrize(
    "headers",
    [
        "Summary: " + "é" * 512,
        "Classifier: Environment :: GPU :: NVIDIA CUDA",
        'Author-email: "Doe, J." <j.doe+x@mail.example.org>, Ann <ann@example.org>',
        "Author-email: jörg@bücher.de",
        "Author-email: \nHome-page: \nDescription-Content-Type: ",
        "Project-URL: Bug Tracker, HTTPS://example.org/a b?c=d, e",
        'Requires-Dist: a; platform_release == "x@y"',
        "X-Unknown: 1",
        "Description-Content-Type: text/markdown\n" + BAD_RST,
        "\nTitle\n=====\n",
    ],
)
def test_metadata_that_pypi_takes(tmp_path, headers):
    assert said(with_metadata(tmp_path, headers)) == []


def test_a_field_must_not_be_newer_than_the_metadata_version(tmp_path):
    assert "introduced in" in said(with_metadata(tmp_path, "License-Expression: MIT", "2.1"))[0]
    assert said(with_metadata(tmp_path, "License-File: LICENSE", "2.1")) == []
    assert "Metadata-Version 2.0" in said(with_metadata(tmp_path, "", "2.0"))[0]


def test_a_description_that_could_not_be_rendered_here_is_not_passed_in_silence(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "readme_renderer", None)
    (message,) = said(with_metadata(tmp_path, BAD_RST))
    assert message.startswith("warning") and "not checked" in message


@pytest.mark.parametrize(
    ("text", "is_refused"),
    [
        ("[console_scripts]\nk++ = k:f\n", True),
        ("[gui_scripts]\n../k = k:f\n", True),
        ("[console_scripts]\nk = k:f\nk = k:g\n", True),
        ("k = k:f\n", True),
        (b"[a]\n\xff = k:f\n", True),
        ("[console_scripts]\nk-2.x = k:f\nK-2.x = k:f%\n[plugins]\nc++ = k:f\n", False),
    ],
)
def test_entry_points(tmp_path, text, is_refused):
    assert len(said(make_wheel(tmp_path, {ENTRY_POINTS: text}))) == is_refused


@pytest.mark.parametrize(
    ("platform", "refusals"),
    [
        ("macosx_10_13_x86_64.macosx_26_0_arm64.musllinux_1_2_riscv64.linux_armv7l.win_arm64", 0),
        ("macosx_13_3_arm64.freebsd_14_amd64.manylinux_2_36_mips64.manylinux1_aarch64.linux_aarch64", 5),
    ],
)
def test_platform_tags(tmp_path, platform, refusals):
    assert len(said(make_wheel(tmp_path, {}, tag=f"py3-none-{platform}"))) == refusals


def test_a_name_in_an_old_spelling_is_refused_until_it_is_rewritten(tmp_path):
    wheel = make_wheel(tmp_path, {}, name="My.Demo")
    assert "not with my_demo" in said(wheel)[0]
    wheelset("edit", wheel, "-o", tmp_path / "out")
    assert said(next(tmp_path.glob("out/*.whl"))) == []


def test_a_wheel_that_unpacks_like_a_bomb(tmp_path):
    assert "zip bomb" in said(make_wheel(tmp_path, {"zeros": bytes(65 << 20)}))[0]


def test_a_stated_size_holds_for_any_index(tmp_path):
    wheel = make_wheel(tmp_path, {})
    size = wheel.stat().st_size
    assert findings(wheel, "--max-size", size) == []
    assert findings(wheel, "--max-size", size - 1) == ["error size"]
    assert 'such as "100 MiB"' in wheelset("check", "--max-size", "big", wheel, status=2).stderr
