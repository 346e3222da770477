"""Completion scripts, made from the parser so that they cannot fall behind it."""

from __future__ import annotations

import argparse
import shlex
from dataclasses import dataclass

from wheelset.cli.parser import COMMANDS, command_parser

_FOLDERS, _FILES, _WHEELS = "folders", "files", "wheels"
_PATHS = {"DIR": _FOLDERS, "FILE": _FILES, "PATH": _FILES, "VERSION|PATH": _FILES}
_PATHS |= dict.fromkeys(("WHEEL", "A", "B"), _WHEELS)
_SETTING_PATHS = {
    "build-dir": _FOLDERS,
    "precompiled": _WHEELS,
    "prebuilt-part": _WHEELS,
    "debug-files": _FILES,
}


@dataclass(frozen=True)
class Argument:
    flags: list[str]
    """Empty for a positional argument."""
    help: str
    takes_value: bool
    choices: list[str]
    paths: str | None


def completion(arguments: argparse.Namespace) -> None:
    commands = {name: _arguments(name) for name in COMMANDS}
    print({"bash": _bash, "zsh": _zsh, "fish": _fish}[arguments.shell](commands))


def _arguments(command: str) -> list[Argument]:
    found = []
    for action in command_parser(command)._actions:
        if action.help == argparse.SUPPRESS:
            continue
        metavar = str(action.metavar or "")
        # A setting spells its choices in its metavar, and leaves checking them to the settings.
        spelled = metavar.split("|") if "|" in metavar and not metavar.isupper() else []
        found.append(
            Argument(
                list(action.option_strings),
                " ".join((action.help or "").split()).split(". ")[0].rstrip("."),
                action.nargs != 0,
                list(action.choices or spelled),
                _PATHS.get(metavar) or _SETTING_PATHS.get(action.dest.removeprefix("flag:")),
            )
        )
    return found


def _positional(arguments: list[Argument]) -> Argument:
    return next((item for item in arguments if not item.flags), Argument([], "", True, [], None))


_BASH = """_wheelset_offer() {{
    local line
    while IFS= read -r line; do COMPREPLY+=("$line"); done < <(compgen "$@" -- "$current")
}}
_wheelset() {{
    local current=${{COMP_WORDS[COMP_CWORD]}} previous=${{COMP_WORDS[COMP_CWORD-1]}}
    COMPREPLY=()
    # bash makes three words of --flag=value.
    if [[ $current == = ]]; then current=; elif [[ $previous == = ]]; then previous=${{COMP_WORDS[COMP_CWORD-2]}}; fi
    if (( COMP_CWORD == 1 )); then _wheelset_offer -W '{commands} --help --version'; return 0; fi
    case "${{COMP_WORDS[1]}} $previous $current" in
{cases}
    esac
    return 0
}}
complete -o filenames -F _wheelset wheelset"""


def _bash(commands: dict[str, list[Argument]]) -> str:
    def offer(item: Argument) -> str:
        paths = {_FOLDERS: "-d", _FILES: "-f", _WHEELS: "-o plusdirs -f -X '!*.whl'"}
        words = f"-W {shlex.quote(' '.join(item.choices))}" if item.choices else paths.get(item.paths or "")
        return f"_wheelset_offer {words}" if words else ":"

    cases = []
    for name, arguments in commands.items():
        for item in arguments:
            if item.flags and item.takes_value:
                cases.append("|".join(f"'{name} {flag} '*" for flag in item.flags) + f") {offer(item)} ;;")
        flags = " ".join(flag for item in arguments for flag in item.flags)
        cases.append(
            f"'{name} '*) if [[ $current == -* ]]; then _wheelset_offer -W '{flags}'; else {offer(_positional(arguments))}; fi ;;"
        )
    return _BASH.format(commands=" ".join(commands), cases="\n".join(f"        {case}" for case in cases))


_ZSH = """#compdef wheelset
_wheelset() {{
    if (( CURRENT == 2 )); then
        local -a names=({commands})
        _describe command names
        return
    fi
    shift words
    (( CURRENT-- ))
    case $words[1] in
{cases}
    esac
}}
if [[ $zsh_eval_context[-1] == loadautofunc ]]; then _wheelset "$@"; else compdef _wheelset wheelset; fi"""


def _zsh(commands: dict[str, list[Argument]]) -> str:
    def specs(item: Argument) -> list[str]:
        paths = {_FOLDERS: "_files -/", _FILES: "_files", _WHEELS: '_files -g "*.whl"'}
        offer = f"({' '.join(item.choices)})" if item.choices else paths.get(item.paths or "", " ")
        text = item.help.replace("\\", "\\\\").replace("[", "\\[").replace("]", "\\]")
        value = f":value:{offer}" * item.takes_value
        joiners = {flag: ("=" if flag.startswith("--") else "+") * item.takes_value for flag in item.flags}
        return [f"*{flag}{joiner}[{text}]{value}" for flag, joiner in joiners.items()] or [f"*{value}"]

    cases = []
    for name, arguments in commands.items():
        words = dict.fromkeys(shlex.quote(spec) for item in arguments for spec in specs(item))
        cases.append(" \\\n            ".join([f"        {name}) _arguments", *words]) + " ;;")
    names = " ".join(shlex.quote(f"{name}:{COMMANDS[name][2]}") for name in commands)
    return _ZSH.format(commands=names, cases="\n".join(cases))


def _fish(commands: dict[str, list[Argument]]) -> str:
    def quote(text: str) -> str:
        return "'" + text.replace("\\", "\\\\").replace("'", "\\'") + "'"

    paths = {_FOLDERS: "(__fish_complete_directories)", _WHEELS: "(__fish_complete_suffix .whl)"}
    lines = [
        'function __wheelset_is; set -l words (commandline -opc); test "$words[2]" = "$argv[1]"; end',
        "complete -c wheelset -f",
    ]
    for name, arguments in commands.items():
        lines.append(f"complete -c wheelset -n __wheelset_is -a {name} -d {quote(COMMANDS[name][2])}")
        for item in arguments:
            words = [f"-l {flag[2:]}" if flag.startswith("--") else f"-s {flag[1:]}" for flag in item.flags]
            if item.flags and item.takes_value:
                words.append("-r -F" if item.paths == _FILES else "-x")
            if offer := " ".join(item.choices) or paths.get(item.paths or ""):
                words.append(f"-a {quote(offer)}")
            words += [f"-d {quote(item.help)}"] if item.flags else []
            lines.append(f"complete -c wheelset -n '__wheelset_is {name}' {' '.join(words)}")
    return "\n".join(dict.fromkeys(lines))
