"""The manual against the product."""

import os
import re
import runpy
import shlex

import jsonschema
import pytest
from support import ROOT, need, need_module, need_python
from support.commands import wheelset
from support.environments import Site
from support.manual import blocks, exchanges, run_page
from support.projects import Project

from wheelset.cli.parser import parse
from wheelset.config.describe import json_schema
from wheelset.config.project import load_project, parse_toml
from wheelset.config.rules import FIELDS

PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("examples/*/README.md")])
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))


def blocks_of(page):
    return blocks(page.read_text("utf-8"))


def code_in(language):
    """The text of the manual's code blocks in this language."""
    return [block.text for page in PAGES for block in blocks_of(page) if block.language == language]


def pages_that_run():
    for page in PAGES:
        runs = [block for block in blocks_of(page) if block.action.startswith("run")]
        marks = [pytest.mark.slow for block in runs if "slow" in block.flags]
        if runs:
            yield pytest.param(page, marks=marks, id=str(page.relative_to(ROOT)))


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", page.read_text("utf-8"))
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


def test_the_generated_pages_are_current():
    for name, text in runpy.run_path(ROOT / "scripts/generate_docs.py")["pages"]().items():
        assert (ROOT / "docs" / name).read_text("utf-8") == text, "run scripts/generate_docs.py"


def test_the_schema_takes_the_examples_and_refuses_mistakes():
    validator = jsonschema.Draft202012Validator(json_schema())
    validator.check_schema(validator.schema)
    for path in ROOT.glob("examples/*/pyproject.toml"):
        validator.validate(parse_toml(path.read_text())["tool"]["wheelset"])
    for mistake in ({"pakages": []}, {"files": [{"from": "a"}]}, {"variants": {"a": {"local": 1}}}):
        assert not validator.is_valid(mistake)


def test_the_toml_is_valid(project):
    texts = code_in("toml")
    assert len(texts) > 20
    validator = jsonschema.Draft202012Validator(json_schema())
    for text in texts:
        tables = parse_toml(text)
        validator.validate(tables.get("tool", {}).get("wheelset", {}))
        if "project" not in tables:
            text += f'\n[project]\nname = "ember"\ndynamic = {sorted(set(FIELDS.values()))}'
        project.write({"pyproject.toml": text})
        assert load_project(project.root).name == "ember"


def test_the_commands_parse():
    text = "\n".join(page.read_text("utf-8") for page in PAGES)
    typed = [exchange.command for transcript in code_in("console") for exchange in exchanges(transcript)]
    shell = "\n".join([*code_in("sh"), *typed]).replace("\\\n", " ")
    lines = re.findall(r"(?m)^(?:\w+=\S+ )*wheelset ([a-z].*?)(?: 2?>.*| [|&].*)?$", shell)
    lines += re.findall(r"`(?:\w+=\S+ )*wheelset ((?:build|develop|install|plan) -[^`]*)`", text)
    assert len(lines) > 30
    for line in lines:
        if "--help" in line:
            continue
        assert parse(shlex.split(line, comments=True)).command == line.split()[0]


@each_page
def test_the_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / (path or page.name)
        assert target.exists(), path
        if anchor:
            assert anchor in anchors(target), f"{path}#{anchor}"


def test_every_page_is_in_both_tables_of_contents():
    for page in ROOT.glob("docs/*.md"):
        assert f"(docs/{page.name})" in (ROOT / "README.md").read_text("utf-8")
        assert page.name == "index.md" or f"({page.name})" in (ROOT / "docs/index.md").read_text("utf-8")


@pytest.mark.parametrize("page", list(pages_that_run()))
def test_the_commands_run(page, tmp_path, wheelhouse):
    need("cmake", "gcc")
    site = Site(tmp_path / "venv").share("pip")
    folder = tmp_path / "ember"
    site.uv("install", "--no-index", "--find-links", wheelhouse, "wheelset", "patchelf")
    Project(site.bin).write({"pip": '#!/bin/sh\nexec python -m pip "$@"'})
    (site.bin / "pip").chmod(0o755)
    for block in blocks_of(page):
        last_word = block.action.rpartition(" ")[2]
        if block.action == "run in starter" and not folder.exists():
            wheelset("init", folder, "--yes")
        elif block.action.startswith("run in ") and not folder.exists():
            Project.copy(last_word, folder)
        elif block.action.startswith("run with "):
            need_module(last_word)
            site.share(last_word)
        if block.action.startswith("run"):
            for version in re.findall(r"--python (\d\S+)", block.text):
                need_python(version)
    folder.mkdir(exist_ok=True)
    env = {
        "PATH": f"{site.bin}{os.pathsep}{os.environ['PATH']}",
        "VIRTUAL_ENV": site.root,
        "PYTHONPATH": None,
        "PIP_NO_INDEX": 1,
        # Otherwise each command of the page would compile wheelset anew.
        "PYTHONDONTWRITEBYTECODE": None,
    }
    run_page(blocks_of(page), folder, tmp_path / "logs", env)


def run_transcript(folder, transcript, marker="run"):
    before = "<!-- write a/b -->\n```\none 'two'\nthree\n```\n<!-- run -->\n```sh\ncd a\n```\n"
    page = f"{before}<!-- {marker} -->\n```console\n{transcript}\n```"
    run_page(blocks(page), folder, folder / "logs")


@pytest.mark.parametrize(
    ("transcript", "marker"),
    [
        ("$ cat b\none 'two'\nthree", "run"),
        ("$ cat \\\n  b  # a comment\n...\no...'\n...\nthree\n...", "run"),
        ("$ word=said\n$ echo $word >&2\nsaid", "run"),
        ("$ echo no; false\nno\n$ true", "run, fails"),
    ],
)
def test_a_true_transcript_passes(tmp_path, transcript, marker):
    run_transcript(tmp_path, transcript, marker)


@pytest.mark.parametrize(
    ("transcript", "marker", "complaint"),
    [
        ("$ cat b\none 'too'\nthree", "run", "but printed"),
        ("$ cat b\nthree\n...\none 'two'", "run", "but printed"),
        ("$ cat b\none 'two'", "run", "but printed"),
        ("$ cat b\none...three", "run", "but printed"),
        ("$ cat b\n...\nthr.e", "run", "but printed"),
        ("$ cat b", "run", "but printed"),
        ("$ false", "run", "failed"),
        ("$ true", "run, fails", "no command failed"),
        ("$ exit\n$ true", "run", "not reached"),
    ],
)
def test_a_false_transcript_fails(tmp_path, transcript, marker, complaint):
    with pytest.raises(AssertionError, match=complaint):
        run_transcript(tmp_path, transcript, marker)
