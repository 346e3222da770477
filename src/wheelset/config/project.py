"""A project on disk: its pyproject.toml, read and checked."""

from __future__ import annotations

import json
import re
import sys
import unicodedata
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from wheelset.config.layers import TOP as TOP
from wheelset.config.layers import layers as layers
from wheelset.config.model import Config
from wheelset.config.reader import FILE, read_table
from wheelset.config.rules import check_rules
from wheelset.host.errors import Problems, WheelsetError, nearest
from wheelset.host.text import read_text

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

TomlTable = dict[str, Any]

STAMP_FILE = "wheelset-sdist.json"
STAMP_FORMAT = 2


class SdistStamp(NamedTuple):
    """What an sdist records about the checkout that it was made from."""

    version: str
    commit: str | None = None
    variant: str | None = None
    project_name: str | None = None
    """The checkout's `[project].name`, which a variant's sdist has replaced."""
    sources: str | None = None
    """A hash of the native sources if they are the commit's, and otherwise empty."""
    project_dir: str = ""
    """The project's folder in the sdist, if it has sources above it."""


class Project(NamedTuple):
    root: Path
    table: TomlTable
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
        if self.sdist and self.sdist.project_name:
            return self.sdist.project_name
        return self.name

    @property
    def top(self) -> Path:
        """The top of its sdist, or else its own folder."""
        if self.sdist and self.sdist.project_dir:
            return self.root.parents[self.sdist.project_dir.count("/")]
        return self.root

    @property
    def dynamic(self) -> list[str]:
        return list(self.table.get("dynamic", []))


def parse_toml(text: str, label: str = FILE) -> TomlTable:
    try:
        return tomllib.loads(text)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise WheelsetError(f"{label} is not valid TOML: {error}", _syntax_hint(text, str(error))) from None


def _syntax_hint(text: str, error: str) -> str:
    """Text that is pasted from a web page may have curly quotes or no-break spaces, which are hard to see."""
    character = _character_at_error(text, error)
    if character.isascii():
        return "correct the syntax there"
    name = unicodedata.name(character, "character").lower()
    return f"replace the {name} there with plain ASCII"


def _character_at_error(text: str, error: str) -> str:
    """Empty if the error names no position, or the end of a line."""
    position = re.search(r"line (\d+), column (\d+)", error)
    if position is None:
        return ""
    line = text.split("\n")[int(position[1]) - 1]
    column = int(position[2])
    return line[column - 1 : column]


def load_project(root: Path) -> Project:
    """Read and check a project's pyproject.toml. One error reports all of its mistakes."""
    root = root.resolve()
    stamp = _read_stamp(root)
    if stamp:
        root /= stamp.project_dir
    else:
        stamp = _stamp_above(root)
    if not (root / FILE).is_file():
        raise WheelsetError(
            f"there is no {FILE} in {root}", "name the project's folder, or run `wheelset init` there"
        )
    data = parse_toml(read_text(root / FILE, FILE))
    problems = Problems()
    config = _read_config(data, problems)
    table = _subtable(data, "project", problems)
    if not isinstance(table.get("name"), str):
        problems.add(f"{FILE}: project.name is missing", 'add a [project] table with name = "..."')
    requires = _subtable(data, "build-system", problems).get("requires", [])
    _check_strings(requires, "build-system.requires", problems)
    _check_strings(table.get("dynamic", []), "project.dynamic", problems)
    # A key that failed to read is absent from the model, and would only cause follow-on errors.
    if not problems.found:
        check_rules(config, table, problems)
    problems.raise_any()
    return Project(root, table, requires, config, stamp)


def _read_config(data: TomlTable, problems: Problems) -> Config:
    tool = _subtable(data, "tool", problems)
    for name in tool:
        if name != "wheelset" and nearest(name, ["wheelset"], cutoff=0.8):
            problems.add(f"{FILE}: [tool.{name}] is not read by wheelset", 'did you mean "[tool.wheelset]"?')
    return read_table(Config, _subtable(tool, "wheelset", problems), TOP, problems)


def _check_strings(value: object, path: str, problems: Problems) -> None:
    if not isinstance(value, list) or not all(isinstance(item, str) for item in value):
        problems.add(f"{FILE}: {path} must be a list of strings")


def _subtable(data: TomlTable, name: str, problems: Problems) -> TomlTable:
    value = data.get(name, {})
    if isinstance(value, dict):
        return value
    problems.add(f"{FILE}: {name} must be a table")
    return {}


def _stamp_above(root: Path) -> SdistStamp | None:
    """A build may also start in the project's own folder of an sdist."""
    for top in root.parents:
        # An sdist around the project may be somebody else's.
        with suppress(WheelsetError, OSError):
            stamp = _read_stamp(top)
            if stamp and top / stamp.project_dir == root:
                return stamp
    return None


def _read_stamp(root: Path) -> SdistStamp | None:
    if not (root / "PKG-INFO").is_file():
        return None
    if not (root / STAMP_FILE).is_file():
        # Another backend's sdist, with its pyproject.toml rewritten: the version sources still decide.
        return None
    try:
        stamp = json.loads(read_text(root / STAMP_FILE))
        if stamp["format"] > STAMP_FORMAT:
            raise WheelsetError("this sdist was made by a newer wheelset", "upgrade wheelset")
        folder = stamp.get("project-dir", "")
        if not (root / folder).resolve().is_relative_to(root) or (
            folder and {"", ".", ".."} & set(folder.split("/"))
        ):
            raise ValueError(folder)
        return SdistStamp(
            stamp["version"],
            stamp["commit"],
            stamp["variant"],
            stamp["project-name"],
            stamp.get("sources"),
            folder,
        )
    except (ValueError, KeyError, TypeError):
        raise WheelsetError(f"{STAMP_FILE} is damaged", "download the sdist again") from None
