"""What the person who starts a build has chosen, from flags, config settings and variables."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from fnmatch import fnmatchcase
from typing import NamedTuple

from wheelset.config.cmake_args import parse_cmake_args
from wheelset.config.model import BuildConfig, CMake, Option, Scalar
from wheelset.config.rules import AUTO, parse_option, spell
from wheelset.config.settings import Settings, parse_setting, parse_switch, variable_of
from wheelset.host import process, report
from wheelset.host.errors import Problems, UsageError, nearest, suggest

_OTHER_VARIABLES = (
    "WHEELSET_CACHE_DIR",
    "WHEELSET_CACHE_SIZE",
    "WHEELSET_REBUILDING",
    "WHEELSET_BUILDING_IN",
)


class Invocation(NamedTuple):
    flags: Mapping[str, str]
    config_settings: Mapping[str, str]
    env: Mapping[str, str]


class OptionValue(NamedTuple):
    value: Scalar
    source: str
    demanded: bool = False
    """Somebody asked for this value, so CMake must not settle on another."""
    help: str = ""


class Overrides(NamedTuple):
    settings: Settings
    options: dict[str, OptionValue]
    defines: dict[str, str]
    """For CMake, from forwarded variables and config settings."""
    env: dict[str, str]
    sources: dict[str, str]


class _Assignment(NamedTuple):
    name: str
    text: str
    source: str


def read_overrides(
    invocation: Invocation, config: BuildConfig, options: Mapping[str, Option], forwarded: list[str]
) -> Overrides:
    """`forwarded` holds the patterns and names of every define that any variant lets users set."""
    choices = Overrides(Settings(), {}, {}, dict(invocation.env), {})
    problems = Problems(UsageError)
    assignments = [
        _Assignment(name, spell(value), "[tool.wheelset.settings]") for name, value in config.settings.items()
    ]
    for variable, effect in config.env.items():
        with problems.collect():
            for assignment in _known_variable(variable, effect, invocation.env):
                if assignment.name in Settings.keys or assignment.name in options:
                    assignments.append(assignment)
                else:
                    choices.env.setdefault(assignment.name, assignment.text)
    assignments += _variables(choices.env, options)
    assignments += [
        _Assignment(name, text, f"-C {name}") for name, text in invocation.config_settings.items()
    ]
    assignments += [_Assignment(name, text, f"--{name}") for name, text in invocation.flags.items()]
    patterns = config.cmake.forward_env if isinstance(config.cmake, CMake) else []
    choices.defines.update(
        {
            name: invocation.env[name]
            for name in sorted(invocation.env)
            if name not in options and _any(name, patterns)
        }
    )
    for assignment in assignments:
        with problems.collect():
            _assign(choices, assignment, options, forwarded)
    problems.raise_any()
    return choices


def _any(name: str, patterns: list[str]) -> bool:
    return any(fnmatchcase(name, pattern) for pattern in patterns)


def _assign(
    choices: Overrides, assignment: _Assignment, options: Mapping[str, Option], forwarded: list[str]
) -> None:
    name, text, source = assignment
    if name in Settings.keys:
        declared = Settings.keys[name]
        setattr(choices.settings, declared.attribute, parse_setting(declared, text, source))
        choices.sources[name] = source
    elif name in options:
        value = parse_option(options[name], text, source)
        choices.options[name] = OptionValue(value, source, value != AUTO, options[name].help)
    elif _any(name, forwarded):
        if match := nearest(name, options, cutoff=0.9):
            report.warn(
                f"{source} is passed to CMake, but is not one of the project's options",
                f'did you mean "{match}"?',
            )
        choices.defines[name] = text
    else:
        hint = (
            suggest(name, [*Settings.keys, *options])
            or "`wheelset build --help` lists them; CMAKE_ARGS passes anything to CMake"
        )
        raise UsageError(f"{source} is not a setting or an option", hint)


def _known_variable(
    variable: str, effect: str | dict[str, Scalar], env: Mapping[str, str]
) -> Iterator[_Assignment]:
    text, source = env.get(variable, ""), f"the variable {variable}"
    effects = {effect: "{value}"} if isinstance(effect, str) else effect
    if text.strip() and ("{value}" in effects.values() or parse_switch(text, source)):
        for name, value in effects.items():
            yield _Assignment(name, text if value == "{value}" else spell(value), source)


def _variables(env: Mapping[str, str], options: Mapping[str, Option]) -> Iterator[_Assignment]:
    for argument in parse_cmake_args(process.split(env.get("CMAKE_ARGS", ""), "CMAKE_ARGS")):
        if argument.define and argument.define in options:
            yield _Assignment(argument.define, argument.value, f"-D{argument.define} in CMAKE_ARGS")
    for name, option in options.items():
        # An empty switch is off. For a choice or a number, empty can only mean unset.
        is_switch = not option.choices and (isinstance(option.default, bool) or option.default == AUTO)
        if name in env and (is_switch or env[name].strip()):
            yield _Assignment(name, env[name], f"the variable {name}")
    settings = {variable_of(name): name for name in Settings.keys}
    for variable in sorted(name for name in env if name.startswith("WHEELSET_")):
        if variable in settings and env[variable].strip():
            yield _Assignment(settings[variable], env[variable], f"the variable {variable}")
        elif variable not in settings and variable not in _OTHER_VARIABLES:
            report.warn(
                f"the variable {variable} is not a setting", suggest(variable, [*settings, *_OTHER_VARIABLES])
            )
