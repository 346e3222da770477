"""Completion scripts, which shtab makes from the commands' arguments."""

from __future__ import annotations

from argparse import Action, ArgumentParser, Namespace

import shtab

from wheelset.cli.arguments import COMMANDS, add_arguments
from wheelset.cli.arguments.settings import destination_of
from wheelset.config.settings import Settings

_WHEELS = shtab.glob("*.whl")
_PATHS_BY_METAVAR = {
    "DIR": shtab.DIRECTORY,
    "FILE": shtab.FILE,
    "PATH": shtab.FILE,
    "VERSION|PATH": shtab.FILE,
    "WHEEL": _WHEELS,
    "A": _WHEELS,
    "B": _WHEELS,
}
_PATHS_BY_SETTING = {
    "debug-files": shtab.FILE,
    "prebuilt-part": _WHEELS,
    "precompiled": _WHEELS,
}

# bash makes three words of `--flag=value` and of `-C NAME=VALUE`, and shtab would count them as
# positional arguments. So it is shown only the command, the flag before the cursor and the current word.
_BASH_WRAPPER = """
_wheelset() {
  local current=${COMP_WORDS[COMP_CWORD]} previous=${COMP_WORDS[COMP_CWORD-1]} words=(wheelset)
  if [[ $current == = ]]; then
    current=
  elif [[ $previous == = ]]; then
    previous=${COMP_WORDS[COMP_CWORD-2]}
  fi
  (( COMP_CWORD > 1 )) && words+=("${COMP_WORDS[1]}")
  [[ $previous == -* ]] && words+=("$previous")
  local COMP_WORDS=("${words[@]}" "$current") COMP_CWORD=${#words[@]}
  _shtab_wheelset
  if [[ $COMP_CWORD == 1 && -z $current ]]; then
    COMPREPLY+=(--help --version)
  fi
}
complete -o bashdefault -F _wheelset wheelset"""

# shtab's script can be autoloaded or evaluated, but not sourced. As the body of a function, it can be all three.
_ZSH_WRAPPER = """#compdef wheelset
_wheelset() {{
{script}
}}
if [[ $zsh_eval_context[-1] == loadautofunc ]]; then _wheelset "$@"; else compdef _wheelset wheelset; fi"""


def completion(arguments: Namespace) -> None:
    """Print the completion script for a shell."""
    root = ArgumentParser(prog="wheelset")
    root.add_argument("--version", action="store_true", help="print the version")
    subparsers = root.add_subparsers()
    parsers = {}
    for name, command in COMMANDS.items():
        parser = subparsers.add_parser(name, help=command.summary)
        add_arguments(name, parser)
        _attach_completers(parser)
        parsers[name] = parser

    if arguments.shell == "bash":
        print(shtab.complete(root, "bash") + _BASH_WRAPPER)
    elif arguments.shell == "zsh":
        print(_zsh_script(root, parsers))
    else:
        print(shtab.complete(root, "fish"))


def _attach_completers(parser: ArgumentParser) -> None:
    """Tell shtab which values and paths each argument takes."""
    settings = {destination_of(name): key for name, key in Settings.keys.items()}
    for action in parser._actions:
        paths = _PATHS_BY_METAVAR.get(str(action.metavar))
        if key := settings.get(action.dest):
            action.choices = key.choices
            paths = _PATHS_BY_SETTING.get(key.name, paths)
        if paths:
            action.complete = paths  # type: ignore[attr-defined]
        if action.nargs == "?":
            # In `--strip false DIR`, shtab takes "false" for the one DIR.
            action.nargs = "+"


def _zsh_script(root: ArgumentParser, parsers: dict[str, ArgumentParser]) -> str:
    preamble = []
    for name, parser in parsers.items():
        for action in parser._actions:
            if action.nargs != 0:
                _allow_attached_value(action)
            if action.nargs == "+":
                # shtab's spec for "+" completes the first word and rules out the rest, so they get their own.
                action.nargs = None
                completer = action.complete["zsh"]  # type: ignore[attr-defined]
                preamble.append(f'_shtab_wheelset_{name}_options+=("*:{action.metavar}:{completer}")')
    script = shtab.complete(root, "zsh", preamble="\n".join(preamble))
    return _ZSH_WRAPPER.format(script=script)


def _allow_attached_value(action: Action) -> None:
    """zsh completes `--flag=VALUE` and `-fVALUE` only for flags that are declared as `--flag=` and `-f+`."""
    action.option_strings = [
        f"{flag}=" if flag.startswith("--") else f"{flag}+" for flag in action.option_strings
    ]
