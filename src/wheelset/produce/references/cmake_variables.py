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

    def assign(name: str, values: Values, scope: int = 0, append: bool = False) -> None:
        for expanded in variables.expand([name]):
            variables.assign(expanded, values, need, scope, append)

    def changed(argument: str, change: Callable[[str], str]) -> Values:
        return {change(value): sureness for value, sureness in variables.expand([argument]).items()}

    def absolute(argument: str, options: list[str]) -> Values:
        base = folder
        for keyword, value in pairwise(options):
            if keyword in ("BASE_DIR", "BASE_DIRECTORY"):
                base = value
        if base != folder:
            return variables.joined([base, argument], "/")
        return changed(argument, lambda path: path if path.startswith(UNKNOWN) else os.path.join(base, path))

    match command.name, command.arguments:
        case "set", [name, *values, "PARENT_SCOPE"]:
            assign(name, variables.expand(values), scope=1)
        case "set", [name, *values] if "CACHE" in values:
            if name not in variables.scopes or "FORCE" in values or "INTERNAL" in values:
                default = variables.expand(values[: values.index("CACHE")])
                variables.assign(name, default, min(need, Need.POSSIBLE), scope=-1)
        case "set", [name, *values]:
            assign(name, variables.expand(values))
        case "option", [name, _, *default]:
            if name not in variables.scopes:
                assign(name, variables.expand(default or ["OFF"]), scope=-1)
        case "project", [name, *_]:
            assign("PROJECT_NAME", variables.expand([name]))
            assign("PROJECT_SOURCE_DIR", {folder: Need.CERTAIN})
            assign(f"{name}_SOURCE_DIR", {folder: Need.CERTAIN}, scope=-1)
        case ("list", ["APPEND" | "PREPEND", name, *values]) | ("list", ["INSERT", name, _, *values]):
            assign(name, variables.expand(values), append=True)
        case "list", ["TRANSFORM", name, "PREPEND", prefix, *options]:
            assign([name, *options][-1], variables.joined([prefix, f"${{{name}}}"], ""))
        case "list", ["TRANSFORM", name, "APPEND", suffix, *options]:
            assign([name, *options][-1], variables.joined([f"${{{name}}}", suffix], ""))
        case "list", ["REMOVE_ITEM" | "FILTER" | "REMOVE_AT", name, *_]:
            variables.scopes[name] = dict.fromkeys(variables.expand([f"${{{name}}}"]), Need.UNLIKELY)
        case "list", ["GET", name, *_, result]:
            assign(result, dict.fromkeys(variables.expand([f"${{{name}}}"]), Need.UNLIKELY))
        case "get_filename_component", [name, path, "ABSOLUTE" | "REALPATH", *options]:
            assign(name, absolute(path, options))
        case "file", ["REAL_PATH", path, name, *options]:
            assign(name, absolute(path, options))
        case "file", ["TO_CMAKE_PATH" | "TO_NATIVE_PATH", path, name]:
            assign(name, variables.expand([path]))
        case "get_filename_component", [name, path, part, *_] if part in _COMPONENTS:
            assign(name, changed(path, _COMPONENTS[part]))
        case "cmake_path", ["GET", source, part, name] if part in _COMPONENTS:
            assign(name, changed(f"${{{source}}}", _COMPONENTS[part]))
        case "cmake_path", ["SET", name, *_, path]:
            assign(name, variables.expand([path]))
        case "cmake_path", ["APPEND" | "ABSOLUTE_PATH" | "NORMAL_PATH" as action, name, *options]:
            source = f"${{{name}}}" if name in variables.scopes else ""
            if options[-2:-1] == ["OUTPUT_VARIABLE"]:
                *options, _, name = options
            if action == "ABSOLUTE_PATH":
                assign(name, absolute(source, options))
            else:
                assign(name, variables.joined([source, *options], "/"))
        case "string", ["CONCAT", name, *values]:
            assign(name, variables.joined(values, ""))
        case "string", ["APPEND", name, *values]:
            assign(name, variables.expand(values), append=True)
        case "string", ["TOLOWER" | "TOUPPER" as action, value, name]:
            assign(name, changed(value, str.lower if action == "TOLOWER" else str.upper))
        case "string", ["REPLACE", old, new, name, *values] if "$" not in old + new:
            assign(name, changed(";".join(values), lambda value: value.replace(old, new)))
        case "cmake_parse_arguments", ["PARSE_ARGV", _, prefix, *keywords] | [prefix, *keywords]:
            by_keyword: dict[str, Values] = {keyword: {} for keyword in variables.expand(keywords[:3])}
            current = by_keyword["UNPARSED_ARGUMENTS"] = {}
            for word, sureness in variables.expand(keywords[3:] or ["${ARGN}"]).items():
                if word in by_keyword:
                    current = by_keyword[word]
                else:
                    current[word] = sureness
            for keyword, given in by_keyword.items():
                assign(f"{prefix}_{keyword}", given)
        case _:
            return command.name in ("string", "list", "cmake_path", "get_filename_component", "unset", "math")
    return True
