"""The part of a command's help that lists a project's own options and variants."""

from __future__ import annotations

import os
from pathlib import Path

from wheelset.config.model import Option
from wheelset.config.project import load_project
from wheelset.config.reader import FILE
from wheelset.config.rules import declared_options, spell
from wheelset.host import report
from wheelset.host.errors import WheelsetError


def project_help(words: list[str]) -> str:
    """Help on the project that the command line names. Empty if that project cannot be loaded."""
    try:
        config = load_project(_project_folder(words)).config
    except WheelsetError:
        return ""
    text = ""
    rows = [_option_row(name, option) for name, option in declared_options(config).items()]
    if rows:
        text += f"\nthis project's options (-C NAME=VALUE, or the variable NAME):\n{report.table(rows)}\n"
    if config.variants:
        text += f"\nthis project's variants: {', '.join(config.variants)}\n"
    return text


def _project_folder(words: list[str]) -> Path:
    # The words are not parsed, because help must work beside any mistake in them.
    for word in words:
        if os.path.isfile(os.path.join(word, FILE)):
            return Path(word)
    return Path()


def _option_row(name: str, option: Option) -> tuple[str, ...]:
    meaning = option.help
    if option.choices:
        meaning += f" ({', '.join(option.choices)})"
    return name, f"default: {spell(option.default)}", meaning
