"""Options in place of the variables and config settings that steered scikit-build-core."""

from __future__ import annotations

import re
from functools import cached_property
from typing import NamedTuple

from wheelset.commands.init.draft import Draft, TomlTable, lookup
from wheelset.commands.init.existing import Existing
from wheelset.commands.init.scikit_build.cmake_files import cmake_text
from wheelset.config.model import Scalar

OPTION_NAME = re.compile(r"[A-Z][A-Z0-9_]*")
_FALSE_WORDS = ("n", "no", "off", "false", "f")


class Option(NamedTuple):
    name: str
    default: Scalar
    variable: str | None
    """The variable that sets it."""
    help: str = ""

    def declare(self, draft: Draft) -> None:
        table: TomlTable = {"default": self.default}
        if self.help:
            table["help"] = self.help
        draft.table("options").setdefault(self.name, table)
        if not self.variable or self.variable == self.name:
            return
        env = draft.table("env")
        earlier = env.setdefault(self.variable, self.name)
        if earlier != self.name:
            names = [earlier] if isinstance(earlier, str) else list(earlier)
            env[self.variable] = dict.fromkeys([*names, self.name], "{value}")


class OptionNames:
    """Every option is also given to CMake, so a new one must not have the name of a variable that CMake reads."""

    def __init__(self, existing: Existing) -> None:
        self._existing = existing

    def for_variable(self, variable: str, *, is_switch: bool) -> Option:
        name = as_option_name(variable)
        if name in self._taken or name.startswith(("CMAKE_", "SKBUILD", "WHEELSET")):
            name = f"ENV_{name}"
        return Option(name, False if is_switch else "", variable)

    def for_setting(self, key: str) -> Option | None:
        """None if the project does not declare that config setting."""
        table = lookup(self._existing.data, "tool.scikit-build.config-setting", {})
        declared = table.get(key) if isinstance(table, dict) else None
        if not isinstance(declared, dict):
            return None
        name = as_option_name(key)
        if name in self._taken:
            name = f"SETTING_{name}"
        unset = False if declared.get("type") == "bool" else ""
        return Option(name, declared.get("default", unset), declared.get("env"), declared.get("help", ""))

    @cached_property
    def _taken(self) -> set[str]:
        table = lookup(self._existing.data, "tool.scikit-build", {})
        text = cmake_text(self._existing.root, str(lookup(table, "cmake.source-dir", ".")))
        names = set(re.findall(r"\w+", re.sub(r"ENV\{\w+\}", "", text)))
        for part in (table, *table.get("overrides", ())):
            defines = lookup(part, "cmake.define")
            if isinstance(defines, dict):
                names.update(defines)
        return names


def as_option_name(text: str) -> str:
    name = re.sub(r"[^A-Z0-9]", "_", text.upper())
    if OPTION_NAME.fullmatch(name):
        return name
    return f"OPTION_{name.lstrip('_')}"


def counts_as_true(text: str) -> bool:
    """As scikit-build-core reads a variable."""
    if text.isdigit():
        return int(text) != 0
    return bool(text) and text.lower() not in _FALSE_WORDS
