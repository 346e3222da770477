"""A project on disk: its pyproject.toml, read and checked."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from wheelset.config.model import BuildConfig, Config
from wheelset.config.reader import FILE, child, read_table
from wheelset.host.errors import Problems, WheelsetError, nearest
from wheelset.host.text import read_text

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

TOP = "tool.wheelset"
STAMP_FILE = "wheelset-sdist.json"
STAMP_FORMAT = 1


class SdistStamp(NamedTuple):
    """What an sdist remembers of the checkout that it was made from."""

    version: str
    commit: str | None = None
    variant: str | None = None
    project_name: str | None = None
    """The checkout's `[project].name`, which a variant's sdist has replaced."""


class Project(NamedTuple):
    root: Path
    table: dict[str, Any]
    """`[project]`, as parsed."""
    build_requires: list[str]
    config: Config
    sdist: SdistStamp | None

    @property
    def name(self) -> str:
        return str(self.table["name"])

    @property
    def base_name(self) -> str:
        """The name from which default packages and part names follow."""
        return (self.sdist and self.sdist.project_name) or self.name

    @property
    def dynamic(self) -> list[str]:
        return list(self.table.get("dynamic", []))


def layers(config: Config) -> Iterator[tuple[str, BuildConfig]]:
    """Every table that can take part in a build, with its key path."""
    yield TOP, config
    yield from ((f"{TOP}.when[{at}]", block) for at, block in enumerate(config.when))
    for name, variant in config.variants.items():
        path = child(f"{TOP}.variants", name)
        yield path, variant
        yield from ((f"{path}.when[{at}]", block) for at, block in enumerate(variant.when))


def parse_toml(text: str, label: str = FILE) -> dict[str, Any]:
    try:
        return tomllib.loads(text)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise WheelsetError(f"{label} is not valid TOML: {error}", _syntax_hint(text, str(error))) from None


def _syntax_hint(text: str, error: str) -> str:
    """Text that is pasted from a page brings characters that look like the right ones."""
    import re
    import unicodedata

    place = re.search(r"line (\d+), column (\d+)", error)
    letter = text.split("\n")[int(place[1]) - 1][int(place[2]) - 1 :][:1] if place else ""
    if letter.isascii():
        return "correct the syntax there"
    return f"replace the {unicodedata.name(letter, 'character').lower()} there with plain ASCII"


def load_project(root: Path) -> Project:
    from wheelset.config.rules import check_rules

    root = root.resolve()
    if not (root / FILE).is_file():
        raise WheelsetError(
            f"there is no {FILE} in {root}", "name the project's folder, or run `wheelset init` there"
        )
    data = parse_toml(read_text(root / FILE, FILE))
    problems = Problems()
    tool = _subtable(data, "tool", problems)
    for name in tool:
        if name != "wheelset" and nearest(name, ["wheelset"], cutoff=0.8):
            problems.add(f"{FILE}: [tool.{name}] is not read by wheelset", 'did you mean "[tool.wheelset]"?')
    config = read_table(Config, _subtable(tool, "wheelset", problems), TOP, problems)
    table = _subtable(data, "project", problems)
    if not isinstance(table.get("name"), str):
        problems.add(f"{FILE}: project.name is missing", 'add a [project] table with name = "..."')
    requires = _subtable(data, "build-system", problems).get("requires", [])
    for where, value in (("build-system.requires", requires), ("project.dynamic", table.get("dynamic", []))):
        if not isinstance(value, list) or not all(isinstance(item, str) for item in value):
            problems.add(f"{FILE}: {where} must be a list of strings")
    # A key that failed to read is absent from the model, and would only cause follow-on errors.
    if not problems.found:
        check_rules(config, table, problems)
    problems.raise_any()
    return Project(root, table, requires, config, _read_stamp(root))


def _subtable(data: dict[str, Any], name: str, problems: Problems) -> dict[str, Any]:
    value = data.get(name, {})
    if isinstance(value, dict):
        return value
    problems.add(f"{FILE}: {name} must be a table")
    return {}


def _read_stamp(root: Path) -> SdistStamp | None:
    if not (root / "PKG-INFO").is_file():
        return None
    if not (root / STAMP_FILE).is_file():
        # Another backend's sdist, with its pyproject.toml rewritten: the version sources still decide.
        return None
    import json

    try:
        stamp = json.loads(read_text(root / STAMP_FILE))
        if stamp["format"] > STAMP_FORMAT:
            raise WheelsetError("this sdist was made by a newer wheelset", "upgrade wheelset")
        return SdistStamp(stamp["version"], stamp["commit"], stamp["variant"], stamp["project-name"])
    except (ValueError, KeyError, TypeError):
        raise WheelsetError(f"{STAMP_FILE} is damaged", "download the sdist again") from None
