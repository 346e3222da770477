"""What the person who starts a build has chosen, from flags, config settings and variables."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from fnmatch import fnmatchcase
from typing import NamedTuple

from wheelset.config import skbuild_variables
from wheelset.config.cmake_args import environment_args, is_known_build_type
from wheelset.config.model import BuildConfig, CMake, Option, Scalar
from wheelset.config.rules import AUTO, PASSED_VALUE, env_effects, is_switch, parse_option, spell
from wheelset.config.settings import WHEEL_SETTINGS, Settings, parse_setting, parse_switch, variable_of
from wheelset.host import report
from wheelset.host.errors import Problems, UsageError, nearest, suggest

PROJECT_SETTINGS = "[tool.wheelset.settings]"

_OTHER_VARIABLES = (
    "WHEELSET_CACHE_DIR",
    "WHEELSET_CACHE_SIZE",
    "WHEELSET_REBUILDING",
    "WHEELSET_BUILDING_IN",
)


class Invocation(NamedTuple):
    """What a build was started with, before any of it is interpreted."""

    flags: Mapping[str, str]
    config_settings: Mapping[str, str]
    env: Mapping[str, str]
    installs: bool = False
    """Whether the wheels are only installed here, and nobody else gets them."""


class OptionValue(NamedTuple):
    value: Scalar
    source: str
    demanded: bool = False
    """Somebody asked for this value, so CMake must not settle on another."""
    help: str = ""


class Overrides(NamedTuple):
    """The settings, options and defines that an invocation amounts to in a project."""

    settings: Settings
    options: dict[str, OptionValue]
    defines: dict[str, str]
    """For CMake, from forwarded variables and config settings."""
    env: dict[str, str]
    sources: dict[str, str]
    """Where each setting that was given came from."""


class _Assignment(NamedTuple):
    name: str
    text: str
    source: str


def read_overrides(
    invocation: Invocation,
    config: BuildConfig,
    options: Mapping[str, Option],
    forwarded: list[str],
    *,
    uses_cmake: bool = False,
) -> Overrides:
    """`forwarded` holds the patterns and names of every define that any variant lets users set."""
    problems = Problems(UsageError)
    env = dict(invocation.env)
    config_settings = skbuild_variables.take_config_settings(invocation.config_settings, env)

    # From the weakest source to the strongest, since a later assignment replaces an earlier one.
    assignments = []
    if uses_cmake and is_known_build_type(env.get("CMAKE_BUILD_TYPE", "")):
        assignments.append(
            _Assignment("build-type", env["CMAKE_BUILD_TYPE"], "the variable CMAKE_BUILD_TYPE")
        )
    for name, value in config.settings.items():
        assignments.append(_Assignment(name, spell(value), PROJECT_SETTINGS))
    for assignment in _from_env_table(config, invocation.env, problems):
        if assignment.name in Settings.keys or assignment.name in options:
            assignments.append(assignment)
        else:
            env.setdefault(assignment.name, assignment.text)
    if uses_cmake:
        assignments += _from_skbuild_settings(env)
    assignments += _from_cmake_args(env, options, uses_cmake=uses_cmake)
    assignments += _from_option_variables(env, options)
    assignments += _from_setting_variables(env)
    for name, text in config_settings.items():
        assignments.append(_Assignment(name, text, f"-C {name}"))
    for name, text in invocation.flags.items():
        assignments.append(_Assignment(name, text, f"--{name}"))

    defines = _forwarded_variables(config, invocation.env, options)
    overrides = Overrides(settings=Settings(), options={}, defines=defines, env=env, sources={})
    for assignment in assignments:
        with problems.collect():
            _assign(overrides, assignment, options, forwarded)
    problems.raise_any()
    return overrides


def read_wheel_settings(invocation: Invocation) -> Settings:
    """The settings of a command for finished wheels. Variables that only steer builds are not looked at."""
    for name in invocation.config_settings:
        if name not in WHEEL_SETTINGS:
            raise UsageError(
                f"-C {name} is not a setting of this command, which works on wheels that are already built",
                suggest(name, WHEEL_SETTINGS),
            )
    variables = [variable_of(name) for name in WHEEL_SETTINGS]
    env = {name: value for name, value in invocation.env.items() if name in variables}
    return read_overrides(invocation._replace(env=env), BuildConfig(), options={}, forwarded=[]).settings


def _matches_any(name: str, patterns: list[str]) -> bool:
    return any(fnmatchcase(name, pattern) for pattern in patterns)


def _forwarded_variables(
    config: BuildConfig, env: Mapping[str, str], options: Mapping[str, Option]
) -> dict[str, str]:
    if not isinstance(config.cmake, CMake):
        return {}
    patterns = config.cmake.forward_env
    return {name: env[name] for name in sorted(env) if name not in options and _matches_any(name, patterns)}


def _assign(
    overrides: Overrides, assignment: _Assignment, options: Mapping[str, Option], forwarded: list[str]
) -> None:
    name, text, source = assignment
    if name in Settings.keys:
        declared = Settings.keys[name]
        setattr(overrides.settings, declared.attribute, parse_setting(declared, text, source))
        overrides.sources[name] = source
    elif name in options:
        value = parse_option(options[name], text, source)
        overrides.options[name] = OptionValue(value, source, demanded=value != AUTO, help=options[name].help)
    elif _matches_any(name, forwarded):
        if match := nearest(name, options, cutoff=0.9):
            report.warn(
                f"{source} is passed to CMake, but is not one of the project's options",
                f'did you mean "{match}"?',
            )
        overrides.defines[name] = text
    else:
        hint = (
            suggest(name, [*Settings.keys, *options])
            or "`wheelset build --help` lists the settings and options; to set a CMake variable, "
            'use CMAKE_ARGS="-DNAME=VALUE"'
        )
        raise UsageError(f"unknown setting or option: {source}", hint)


def _from_env_table(config: BuildConfig, env: Mapping[str, str], problems: Problems) -> list[_Assignment]:
    """What the variables that `[tool.wheelset.env]` names set."""
    assignments: list[_Assignment] = []
    for variable, effect in config.env.items():
        text = env.get(variable, "")
        if text.strip():
            with problems.collect():
                assignments += _from_env_entry(variable, text, env_effects(effect))
    return assignments


def _from_env_entry(variable: str, text: str, effects: dict[str, Scalar]) -> Iterator[_Assignment]:
    source = f"the variable {variable}"
    passes_value = PASSED_VALUE in effects.values()
    if not passes_value and not parse_switch(text, source):
        return
    for name, value in effects.items():
        if value == PASSED_VALUE:
            yield _Assignment(name, text, source)
        else:
            yield _Assignment(name, spell(value), source)


def _from_skbuild_settings(env: Mapping[str, str]) -> Iterator[_Assignment]:
    for variable, name in skbuild_variables.SETTINGS.items():
        if env.get(variable):
            yield _Assignment(name, env[variable], f"the variable {variable}")


def _from_cmake_args(
    env: Mapping[str, str], options: Mapping[str, Option], *, uses_cmake: bool
) -> Iterator[_Assignment]:
    given = [(argument, "CMAKE_ARGS") for argument in environment_args(env)]
    if uses_cmake:
        given = skbuild_variables.skbuild_defines(env) + given
    for argument, variable in given:
        source = f"-D{argument.define} in {variable}"
        if argument.define and argument.define in options:
            yield _Assignment(argument.define, argument.value, source)
        elif uses_cmake and argument.define == "CMAKE_BUILD_TYPE" and is_known_build_type(argument.value):
            yield _Assignment("build-type", argument.value, source)


def _from_option_variables(env: Mapping[str, str], options: Mapping[str, Option]) -> Iterator[_Assignment]:
    for name, option in options.items():
        # An empty switch is off. For a choice or a number, empty can only mean unset.
        if name in env and (is_switch(option) or env[name].strip()):
            yield _Assignment(name, env[name], f"the variable {name}")


def _from_setting_variables(env: Mapping[str, str]) -> Iterator[_Assignment]:
    settings = {variable_of(name): name for name in Settings.keys}
    for variable, text in sorted(env.items()):
        if variable in settings:
            if text.strip():
                yield _Assignment(settings[variable], text, f"the variable {variable}")
        elif variable.startswith("WHEELSET_") and variable not in _OTHER_VARIABLES:
            report.warn(
                f"unknown variable {variable} in the environment is ignored",
                suggest(variable, [*settings, *_OTHER_VARIABLES]),
            )
