"""The flags of settings, in groups by their purpose."""

from __future__ import annotations

from argparse import SUPPRESS, ArgumentParser, BooleanOptionalAction, _ArgumentGroup

from wheelset.config.settings import Settings, settings_of
from wheelset.config.table import Key, Purpose


def destination_of(name: str) -> str:
    """The attribute in which the parser stores a setting's flag: a boolean, or a list of the values given."""
    return f"flag:{name}"


def add_settings(parser: ArgumentParser, command: str) -> None:
    """For a command that takes only the settings that apply to it."""
    _add_assignments(parser, "a setting")
    groups = _add_groups(parser)
    for name in settings_of(command):
        _add_flag(groups, Settings.keys[name], command)


def add_project_settings(parser: ArgumentParser, command: str) -> dict[Purpose, _ArgumentGroup]:
    """These commands take every setting, so that a script can give all of them the same flags."""
    _add_assignments(parser, "a setting, or one of the project's options")
    groups = _add_groups(parser)
    for key in Settings.keys.values():
        _add_flag(groups, key, command)
    return groups


def _add_assignments(parser: ArgumentParser, text: str) -> None:
    parser.add_argument(
        "-C", "--config-setting", action="append", default=[], metavar="NAME=VALUE", help=text
    )


def _add_groups(parser: ArgumentParser) -> dict[Purpose, _ArgumentGroup]:
    """argparse leaves out of the help a group that shows no flag."""
    return {purpose: parser.add_argument_group(purpose.value) for purpose in Purpose}


def _add_flag(groups: dict[Purpose, _ArgumentGroup], key: Key, command: str) -> None:
    assert key.purpose
    group = groups[key.purpose]
    flags = [f"--{key.name}"]
    if key.short:
        flags.insert(0, key.short)
    text = _help_of(key, command)
    destination = destination_of(key.name)
    if key.name == "variant":
        group.add_argument(*flags, action="append", default=[], metavar=key.metavar, help=text)
    elif key.type is bool:
        group.add_argument(*flags, dest=destination, action=BooleanOptionalAction, help=text)
    else:
        # Not argparse's `choices`: the setting checks its own value, in any case and with a hint.
        metavar = "|".join(key.choices) or key.metavar
        group.add_argument(*flags, dest=destination, action="append", metavar=metavar, help=text)


def _help_of(key: Key, command: str) -> str:
    if command not in key.commands:
        return SUPPRESS
    text = key.help.replace("`", "")
    if key.choices:
        text += f" The default is {key.default}."
    if key.default is True:
        text += " On by default."
    if key.separator:
        text += " Repeatable."
    if key.name == "variant" and command in ("build", "plan"):
        text += " Repeatable, or all."
    return text
