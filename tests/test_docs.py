"""The manual against the product."""

import re
import runpy
import shlex
from typing import NamedTuple

import jsonschema
import pytest
from support import ROOT, need, need_module, need_python
from support.commands import run
from support.environments import Site
from support.projects import Project

from wheelset.cli.parser import parse
from wheelset.config.describe import json_schema
from wheelset.config.project import load_project, parse_toml
from wheelset.config.rules import FIELDS

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")), *sorted(ROOT.glob("examples/*/README.md"))]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))


class Block(NamedTuple):
    """A code block. The comment above it, if any, says how it is to be run."""

    comment: str
    language: str
    text: str


def blocks(page):
    found = re.findall(r"(?:<!-- ([^\n]*) -->\n)?```(\w*)\n(.*?)```", page.read_text("utf-8"), re.DOTALL)
    return [Block(*groups) for groups in found]


def code_in(*languages):
    """The text of the manual's code blocks in these languages."""
    return [block.text for page in PAGES for block in blocks(page) if block.language in languages]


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
    for text in texts:
        tables = parse_toml(text)
        jsonschema.validate(tables.get("tool", {}).get("wheelset", {}), json_schema())
        if "project" not in tables:
            text += f'\n[project]\nname = "ember"\ndynamic = {sorted(set(FIELDS.values()))}'
        project.write({"pyproject.toml": text})
        assert load_project(project.root).name == "ember"


def test_the_commands_parse():
    text = "\n".join(page.read_text("utf-8") for page in PAGES)
    shell = "\n".join(code_in("sh", "console"))
    lines = re.findall(r"(?m)^(?:\$ )?(?:\w+=\S+ )*wheelset ([a-z]+ [^>\n]*)", shell)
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
    if page.parent.name == "docs":
        assert f"docs/{page.name}" in (ROOT / "README.md").read_text("utf-8")


@pytest.mark.parametrize(
    "page", [page for page in PAGES if "<!-- run" in page.read_text("utf-8")], ids=lambda page: page.name
)
def test_the_commands_run(page, tmp_path, wheelhouse):
    need("cmake", "gcc")
    site = Site(tmp_path / "venv").share("pip")
    folder = tmp_path / "work"
    site.uv("install", "--no-index", "--find-links", wheelhouse, "wheelset", "patchelf")
    Project(site.bin).write({"pip": '#!/bin/sh\nexec python -m pip "$@"'})
    (site.bin / "pip").chmod(0o755)
    script = [f". {site.bin}/activate"]
    for comment, _, text in blocks(page):
        if comment.startswith("run in ") and not folder.exists():
            Project.copy(comment.split()[-1], folder)
        if comment == "run with torch":
            need_module("torch")
            site.share("torch")
        if comment.startswith("run"):
            script.append(text)
            for version in re.findall(r"--python (\S+)", text):
                need_python(version)
        elif comment == "append to pyproject.toml":
            script.append(f"printf '\\n%s' {shlex.quote(text)} >> pyproject.toml")
    folder.mkdir(exist_ok=True)
    run("bash", "-euxc", "\n".join(script), cwd=folder, env={"PYTHONPATH": None, "PIP_NO_INDEX": 1})
