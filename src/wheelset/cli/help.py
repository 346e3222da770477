"""The texts that --help prints."""

from __future__ import annotations

from argparse import Action, ArgumentParser, BooleanOptionalAction, HelpFormatter

from wheelset.cli.arguments import COMMANDS, GROUPS
from wheelset.cli.arguments.settings import destination_of
from wheelset.config.settings import Settings, settings_of, variable_of

_HELP_COLUMN = 32


class Formatter(HelpFormatter):
    """Gives a flag's value once, however many names the flag has, and a switch as one word."""

    def __init__(self, prog: str) -> None:
        super().__init__(prog, max_help_position=_HELP_COLUMN)

    def _format_action_invocation(self, action: Action) -> str:
        if not action.option_strings:
            return super()._format_action_invocation(action)
        if isinstance(action, BooleanOptionalAction):
            return _switch(action)
        flags = ", ".join(action.option_strings)
        if action.nargs == 0:
            return flags
        return f"{flags} {self._format_args(action, action.dest.upper())}"


def _switch(action: Action) -> str:
    *flags, _ = action.option_strings
    defaults = {destination_of(name): key.default for name, key in Settings.keys.items()}
    if defaults.get(action.dest, action.default):
        flags[-1] = flags[-1].replace("--", "--[no-]", 1)
    return ", ".join(flags)


def overview() -> str:
    lines = [
        "usage: wheelset COMMAND [OPTION]...",
        "",
        "Builds wheels for libraries with a large native core.",
    ]
    for heading, commands in GROUPS.items():
        lines += ["", f"{heading}:"]
        lines += [f"  {name:<11} {command.summary}" for name, command in commands.items()]
    lines += [
        "",
        "`wheelset COMMAND --help` has the options and an example.",
        "`wheelset --version` prints the version.",
    ]
    return "\n".join(lines)


def command_help(name: str, parser: ArgumentParser, words: list[str]) -> str:
    command = COMMANDS[name]
    text = parser.format_help()
    if settings := settings_of(name):
        text += _other_spellings(settings[0])
    text += f"\nexample:\n  wheelset {name} {command.example}\n"
    if command.takes_project_options:
        # Only this needs to load a project.
        from wheelset.cli.project_help import project_help

        text += project_help(words)
    return text


def _other_spellings(setting: str) -> str:
    return (
        f"\nA setting such as --{setting} is also -C {setting}=VALUE, and the variable\n"
        f"{variable_of(setting)}. One that is a switch also takes --no-NAME or --NAME=false.\n"
    )
