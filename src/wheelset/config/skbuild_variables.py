"""The variables with which users steer scikit-build-core, and which projects' install instructions name."""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping

from wheelset.config.cmake_args import CMakeArgument, is_known_build_type, parse_cmake_args
from wheelset.config.model import CMake
from wheelset.host import report
from wheelset.host.errors import UsageError, suggest

SETTINGS = {
    "SKBUILD_CMAKE_FRESH": "fresh",
    "SKBUILD_CMAKE_VERBOSE": "verbose",
    "SKBUILD_BUILD_VERBOSE": "verbose",
    "SKBUILD_INSTALL_STRIP": "strip",
}
"""Each with the setting that it stands for."""

# Each with the attribute of the `cmake` table that it replaces.
_LISTS = {
    "SKBUILD_CMAKE_TARGETS": "targets",
    "SKBUILD_BUILD_TARGETS": "targets",
    "SKBUILD_INSTALL_COMPONENTS": "components",
}
_TEXTS = {"SKBUILD_CMAKE_SOURCE_DIR": "source_dir"}
_ARGS = "SKBUILD_CMAKE_ARGS"
_DEFINE = "SKBUILD_CMAKE_DEFINE"
_BUILD_TYPE = "SKBUILD_CMAKE_BUILD_TYPE"
_TOOLCHAIN_FILE = "SKBUILD_CMAKE_TOOLCHAIN_FILE"

OBEYED = (*_LISTS, *_TEXTS, _ARGS, _DEFINE, _BUILD_TYPE, _TOOLCHAIN_FILE, *SETTINGS)


def take_config_settings(config_settings: Mapping[str, str], env: dict[str, str]) -> dict[str, str]:
    """Move those such as `cmake.define.NAME` to their variables in `env`, which outrank them. Returns the rest."""
    rest = {}
    for name, text in config_settings.items():
        key = name.removeprefix("skbuild.")
        variable = "SKBUILD_" + re.sub(r"[-.]", "_", key).upper()
        if key.startswith("cmake.define."):
            env[_DEFINE] = f"{key.removeprefix('cmake.define.')}={text};{env.get(_DEFINE, '')}"
        elif "." in key and variable in OBEYED:
            env[variable] = env.get(variable) or text
        else:
            rest[name] = text
    return rest


def skbuild_defines(env: Mapping[str, str]) -> list[tuple[CMakeArgument, str]]:
    """What the variables set in CMake's cache, from the weakest to the strongest, each with its variable."""
    found = [(_define(f"CMAKE_BUILD_TYPE={name}"), _BUILD_TYPE) for name in _items(env, _BUILD_TYPE)[:1]]
    if path := env.get(_TOOLCHAIN_FILE):
        found.append((_define(f"CMAKE_TOOLCHAIN_FILE={path}"), _TOOLCHAIN_FILE))
    # A semicolon that no NAME= follows belongs to a list.
    for item in filter(None, re.split(r";\s*(?=[^;=]+=)", env.get(_DEFINE, "").strip("; "))):
        argument = _define(item)
        if argument.define is None:
            raise UsageError(
                f'{_DEFINE} holds "{item}", which is not of the form NAME=VALUE',
                'write "NAME=VALUE;OTHER=VALUE"',
            )
        found.append((argument, _DEFINE))
    found += [(argument, _ARGS) for argument in parse_cmake_args(_items(env, _ARGS)) if argument.define]
    return found


def with_skbuild_variables(cmake: CMake, env: Mapping[str, str], options: Collection[str]) -> CMake:
    """As in scikit-build-core, a list replaces the project's, and defines are added to the project's."""
    changes: dict[str, object] = {}
    for variable, attribute in _LISTS.items():
        if items := _items(env, variable):
            changes[attribute] = items
    for variable, attribute in _TEXTS.items():
        if env.get(variable):
            changes[attribute] = env[variable]
    if extra := _items(env, _BUILD_TYPE)[1:]:
        changes["extra_build_types"] = extra

    if words := _items(env, _ARGS):
        arguments = [argument for argument in parse_cmake_args(words) if not is_assignment(argument, options)]
        changes["args"] = [word for argument in arguments for word in argument.words]
    defines = {}
    for argument, variable in skbuild_defines(env):
        if variable != _ARGS and not is_assignment(argument, options):
            defines[str(argument.define)] = argument.value
    if defines:
        changes["defines"] = cmake.defines | defines
    return cmake.changed(**changes)


def is_assignment(argument: CMakeArgument, options: Collection[str]) -> bool:
    """Whether it is read as an option or a setting, which something stronger may then override."""
    if argument.define == "CMAKE_BUILD_TYPE":
        return is_known_build_type(argument.value)
    return argument.define in options


def warn_of_unread(env: Mapping[str, str]) -> None:
    for variable in sorted(env):
        if variable.startswith("SKBUILD_") and variable not in OBEYED and env[variable]:
            hint = suggest(variable, OBEYED) or "`wheelset build --help` lists the settings"
            report.warn(f"{variable} is set, and wheelset does not read it", hint)


def _items(env: Mapping[str, str], variable: str) -> list[str]:
    return [item.strip() for item in env.get(variable, "").split(";") if item.strip()]


def _define(text: str) -> CMakeArgument:
    (argument,) = parse_cmake_args([f"-D{text}"])
    return argument
