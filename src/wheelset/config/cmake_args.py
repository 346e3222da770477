"""CMake's command line, as users write it in CMAKE_ARGS."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import NamedTuple

from wheelset.config.model import CMake
from wheelset.config.settings import BUILD_TYPES

MULTI_CONFIG_NINJA = "Ninja Multi-Config"

_DEFINE = re.compile(r"-D(?P<name>[^:=]+)(?::[^=]*)?=(?P<value>.*)", re.DOTALL)
# Flags that are another way to set a cache variable.
_FLAGS = {
    "-G": "CMAKE_GENERATOR",
    "--install-prefix": "CMAKE_INSTALL_PREFIX",
    "--toolchain": "CMAKE_TOOLCHAIN_FILE",
}


class CMakeArgument(NamedTuple):
    words: list[str]
    """As given: two words for `-D NAME=VALUE` or `-G NAME`, otherwise one."""
    define: str | None = None
    """The cache variable that it sets, if any."""
    value: str = ""
    """That variable's value."""


def parse_cmake_args(words: list[str]) -> list[CMakeArgument]:
    """Group words into arguments. `-DNAME=V`, `-D NAME=V` and `-DNAME:TYPE=V` all define NAME."""
    arguments = []
    remaining = list(words)
    while remaining:
        given = [remaining.pop(0)]
        if given[0] in ("-D", *_FLAGS) and remaining:
            given.append(remaining.pop(0))
        arguments.append(_parse_argument(given))
    return arguments


def _parse_argument(words: list[str]) -> CMakeArgument:
    text = "".join(words)
    if match := _DEFINE.fullmatch(text):
        return CMakeArgument(words, match["name"], match["value"])
    for flag, variable in _FLAGS.items():
        if text.startswith(flag) and text != flag:
            return CMakeArgument(words, variable, text.removeprefix(flag).removeprefix("=").strip())
    return CMakeArgument(words)


def environment_args(env: Mapping[str, str]) -> list[CMakeArgument]:
    """Those of CMAKE_ARGS."""
    if not env.get("CMAKE_ARGS"):
        return []
    # Imported here to keep subprocess out of the `get_requires` hooks, which rarely get this far.
    from wheelset.host import process

    return parse_cmake_args(process.split(env["CMAKE_ARGS"], "CMAKE_ARGS"))


def argument_value(name: str, cmake: CMake, env: Mapping[str, str]) -> str | None:
    """What cmake.args and CMAKE_ARGS set a cache variable to. The last argument counts."""
    arguments = [*parse_cmake_args(cmake.args), *environment_args(env)]
    return {argument.define: argument.value for argument in arguments}.get(name)


def generator_of(cmake: CMake, env: Mapping[str, str]) -> str:
    """The generator, unless a preset names another."""
    stated = (
        argument_value("CMAKE_GENERATOR", cmake, env)
        or cmake.defines.get("CMAKE_GENERATOR")
        or env.get("CMAKE_GENERATOR")
        or cmake.generator
    )
    if cmake.extra_build_types and stated in (None, "Ninja"):
        return MULTI_CONFIG_NINJA
    return str(stated or "Ninja")


def is_known_build_type(name: str) -> bool:
    """A project may have types of its own, which the `build-type` setting cannot name."""
    return name.lower() in map(str.lower, BUILD_TYPES)
