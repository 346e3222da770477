"""Parses the command line. Only the chosen command's parser is built."""

from __future__ import annotations

import os
from argparse import ArgumentParser, Namespace

from wheelset import __version__
from wheelset.cli.arguments import COMMANDS, add_arguments
from wheelset.cli.help import Formatter, command_help, overview
from wheelset.config.settings import parse_switch
from wheelset.host.errors import UsageError, nearest, suggest

_HELP_HINT = "add --help to see what it takes"
_BUILDING_COMMANDS = ("build", "develop", "install")
# As build, pip and uv spell it.
_NOT_ISOLATED = ("--no-isolation", "-n", "--no-build-isolation")
# Fewer than `--NAME=VALUE` accepts, since a word such as "n" or "none" may well be meant as DIR.
_SWITCH_VALUES = ("true", "false", "on", "off", "yes", "no", "0", "1")


def parse(argv: list[str]) -> Namespace:
    """Parse the words after `wheelset`. For --help and --version it prints the answer and exits."""
    if not argv or not argv[0]:
        raise UsageError("name a command", suggest("", COMMANDS))
    name, *words = argv
    if name == "--version":
        print(f"wheelset {__version__}")
        raise SystemExit(0)
    if name in ("-h", "--help", "help"):
        print(overview())
        raise SystemExit(0)
    if name not in COMMANDS:
        raise UsageError(f'"{name}" is not a command', suggest(name, COMMANDS) or _HELP_HINT)

    parser = command_parser(name)
    if "-h" in words or "--help" in words:
        print(command_help(name, parser, words), end="")
        raise SystemExit(0)
    flags = [flag for action in parser._actions for flag in action.option_strings]
    arguments, unknown = parser.parse_known_intermixed_args(_normalize_switches(words, flags))
    if unknown:
        hint = _hint_for(name, unknown[0].partition("=")[0], flags)
        raise UsageError(f"wheelset {name} does not take {unknown[0]}", hint)
    return arguments


def _hint_for(command: str, flag: str, flags: list[str]) -> str:
    if command in _BUILDING_COMMANDS and flag in _NOT_ISOLATED:
        return "leave it out: wheelset does not isolate its builds"
    if command == "build" and flag in ("--wheel", "-w"):
        return "leave it out: wheels are what it builds, unless you add --sdist"
    # What many flags begin with would make any two of them look alike.
    prefix = "--no-" if flag.startswith("--no-") else "--"
    names = [known.removeprefix(prefix) for known in flags if known.startswith(prefix)]
    if match := nearest(flag.removeprefix(prefix), names, cutoff=0.7):
        return f'did you mean "{prefix}{match}"?'
    return _HELP_HINT


def command_parser(name: str) -> ArgumentParser:
    command = COMMANDS[name]
    parser = ArgumentParser(
        prog=f"wheelset {name}",
        # argparse's own would list every flag.
        usage=f"wheelset {name} {command.operands} [OPTION]...",
        description=command.summary[0].upper() + command.summary[1:] + ".",
        formatter_class=Formatter,
        allow_abbrev=False,
        add_help=False,
    )
    parser.add_argument("-h", "--help", action="store_true", help="show this help")
    parser.set_defaults(command=name, module=command.module)
    add_arguments(name, parser)
    return parser


def _normalize_switches(words: list[str], flags: list[str]) -> list[str]:
    """Spell `--NAME=false` and `--NAME false` as `--no-NAME`, and their opposites as `--NAME`.

    An argparse flag with an optional value would take DIR for its value.
    """
    normalized = []
    remaining = list(words)
    while remaining:
        word = remaining.pop(0)
        flag, equals, value = word.partition("=")
        negation = flag.replace("--", "--no-", 1)
        is_switch = flag.startswith("--") and flag in flags and negation in flags
        if not is_switch:
            normalized.append(word)
            continue
        if equals:
            is_on = parse_switch(value, flag)
        elif remaining and _is_switch_value(remaining[0]):
            is_on = parse_switch(remaining.pop(0), flag)
        else:
            is_on = True
        normalized.append(flag if is_on else negation)
    return normalized


def _is_switch_value(word: str) -> bool:
    return word.lower() in _SWITCH_VALUES and not os.path.isdir(word)
