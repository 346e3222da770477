"""The commands of CMake that only compute values."""

from __future__ import annotations

import os
from collections.abc import Callable
from itertools import pairwise

from wheelset.produce.references.cmake_language import UNKNOWN, Command, Values, Variables
from wheelset.produce.references.found import Need

# Paths keep their `..`, which tells how far above the project they lead.
_COMPONENTS: dict[str, Callable[[str], str]] = {
    "DIRECTORY": lambda path: f"{path}/..",
    "PATH": lambda path: f"{path}/..",
    "PARENT_PATH": lambda path: f"{path}/..",
    "NAME": lambda path: os.path.basename(os.path.normpath(path)),
    "FILENAME": os.path.basename,
    "NAME_WE": lambda path: os.path.basename(path).partition(".")[0],
    "STEM": lambda path: os.path.basename(path).partition(".")[0],
}


def compute(command: Command, variables: Variables, folder: str, need: Need) -> bool:
    """Run a command, and say whether it was one of these. `folder` is the current source folder."""
    computer = _Computer(variables, folder, need)
    for run in (computer.definitions, computer.lists, computer.paths, computer.strings, computer.arguments):
        if run(command):
            return True
    return command.name in ("string", "list", "cmake_path", "get_filename_component", "unset", "math")


class _Computer:
    """Each public method runs one family of commands, and says whether the command was of that family."""

    def __init__(self, variables: Variables, folder: str, need: Need) -> None:
        self._variables = variables
        self._folder = folder
        self._need = need

    def definitions(self, command: Command) -> bool:
        match command.name, command.arguments:
            case "set", [name, *values, "PARENT_SCOPE"]:
                self._assign(name, self._variables.expand(values), scope=1)
            case "set", [name, *values] if "CACHE" in values:
                if name not in self._variables.scopes or "FORCE" in values or "INTERNAL" in values:
                    default = self._variables.expand(values[: values.index("CACHE")])
                    self._variables.assign(name, default, min(self._need, Need.POSSIBLE), scope=-1)
            case "set", [name, *values]:
                self._assign(name, self._variables.expand(values))
            case "option", [name, _, *default]:
                if name not in self._variables.scopes:
                    self._assign(name, self._variables.expand(default or ["OFF"]), scope=-1)
            case "project", [name, *_]:
                self._assign("PROJECT_NAME", self._variables.expand([name]))
                self._assign("PROJECT_SOURCE_DIR", {self._folder: Need.CERTAIN})
                self._assign(f"{name}_SOURCE_DIR", {self._folder: Need.CERTAIN}, scope=-1)
            case _:
                return False
        return True

    def lists(self, command: Command) -> bool:
        match command.name, command.arguments:
            case ("list", ["APPEND" | "PREPEND", name, *values]) | ("list", ["INSERT", name, _, *values]):
                self._assign(name, self._variables.expand(values), append=True)
            case "list", ["TRANSFORM", name, "PREPEND", prefix, *options]:
                self._assign([name, *options][-1], self._variables.joined([prefix, f"${{{name}}}"], ""))
            case "list", ["TRANSFORM", name, "APPEND", suffix, *options]:
                self._assign([name, *options][-1], self._variables.joined([f"${{{name}}}", suffix], ""))
            case "list", ["REMOVE_ITEM" | "FILTER" | "REMOVE_AT", name, *_]:
                self._variables.scopes[name] = dict.fromkeys(
                    self._variables.expand([f"${{{name}}}"]), Need.UNLIKELY
                )
            case "list", ["GET", name, *_, result]:
                self._assign(result, dict.fromkeys(self._variables.expand([f"${{{name}}}"]), Need.UNLIKELY))
            case _:
                return False
        return True

    def paths(self, command: Command) -> bool:
        match command.name, command.arguments:
            case "get_filename_component", [name, path, "ABSOLUTE" | "REALPATH", *options]:
                self._assign(name, self._absolute(path, options))
            case "file", ["REAL_PATH", path, name, *options]:
                self._assign(name, self._absolute(path, options))
            case "file", ["TO_CMAKE_PATH" | "TO_NATIVE_PATH", path, name]:
                self._assign(name, self._variables.expand([path]))
            case "get_filename_component", [name, path, part, *_] if part in _COMPONENTS:
                self._assign(name, self._changed(path, _COMPONENTS[part]))
            case "cmake_path", ["GET", source, part, name] if part in _COMPONENTS:
                self._assign(name, self._changed(f"${{{source}}}", _COMPONENTS[part]))
            case "cmake_path", ["SET", name, *_, path]:
                self._assign(name, self._variables.expand([path]))
            case "cmake_path", ["APPEND" | "ABSOLUTE_PATH" | "NORMAL_PATH" as action, name, *options]:
                source = f"${{{name}}}" if name in self._variables.scopes else ""
                if options[-2:-1] == ["OUTPUT_VARIABLE"]:
                    *options, _, name = options
                if action == "ABSOLUTE_PATH":
                    self._assign(name, self._absolute(source, options))
                else:
                    self._assign(name, self._variables.joined([source, *options], "/"))
            case _:
                return False
        return True

    def strings(self, command: Command) -> bool:
        match command.name, command.arguments:
            case "string", ["CONCAT", name, *values]:
                self._assign(name, self._variables.joined(values, ""))
            case "string", ["APPEND", name, *values]:
                self._assign(name, self._variables.expand(values), append=True)
            case "string", ["TOLOWER" | "TOUPPER" as action, value, name]:
                self._assign(name, self._changed(value, str.lower if action == "TOLOWER" else str.upper))
            case "string", ["REPLACE", old, new, name, *values] if "$" not in old + new:
                self._assign(name, self._changed(";".join(values), lambda value: value.replace(old, new)))
            case _:
                return False
        return True

    def arguments(self, command: Command) -> bool:
        match command.name, command.arguments:
            case "cmake_parse_arguments", ["PARSE_ARGV", _, prefix, *keywords] | [prefix, *keywords]:
                by_keyword: dict[str, Values] = {
                    keyword: {} for keyword in self._variables.expand(keywords[:3])
                }
                current = by_keyword["UNPARSED_ARGUMENTS"] = {}
                for word, sureness in self._variables.expand(keywords[3:] or ["${ARGN}"]).items():
                    if word in by_keyword:
                        current = by_keyword[word]
                    else:
                        current[word] = sureness
                for keyword, given in by_keyword.items():
                    self._assign(f"{prefix}_{keyword}", given)
            case _:
                return False
        return True

    def _assign(self, name: str, values: Values, scope: int = 0, append: bool = False) -> None:
        for expanded in self._variables.expand([name]):
            self._variables.assign(expanded, values, self._need, scope, append)

    def _changed(self, argument: str, change: Callable[[str], str]) -> Values:
        return {change(value): sureness for value, sureness in self._variables.expand([argument]).items()}

    def _absolute(self, argument: str, options: list[str]) -> Values:
        base = self._folder
        for keyword, value in pairwise(options):
            if keyword in ("BASE_DIR", "BASE_DIRECTORY"):
                base = value
        if base != self._folder:
            return self._variables.joined([base, argument], "/")
        return self._changed(
            argument, lambda path: path if path.startswith(UNKNOWN) else os.path.join(base, path)
        )
