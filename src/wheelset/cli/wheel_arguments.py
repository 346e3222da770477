"""The arguments that every command for finished wheels has: the wheels, and a few settings."""

from __future__ import annotations

import os
from argparse import Namespace
from pathlib import Path

from wheelset.cli.invocation import invocation_from
from wheelset.commands.index.filenames import BY_PRODUCTS, SDIST_SUFFIX
from wheelset.config.overrides import read_wheel_settings
from wheelset.config.settings import Settings
from wheelset.host import patterns, report
from wheelset.host.errors import UsageError


def wheel_paths(words: list[str]) -> list[Path]:
    """The wheels among the files, since `dist/*` also matches the sdist and what else a build writes."""
    paths = file_paths(words)
    others = [path for path in paths if path.name.endswith((SDIST_SUFFIX, *BY_PRODUCTS))]
    if others == paths:
        kind = "an sdist" if others[0].name.endswith(SDIST_SUFFIX) else "not a wheel"
        raise UsageError(
            f"{others[0]} is {kind}, and this command works on wheels",
            "name a .whl file, which `wheelset build` or `pip wheel` makes",
        )
    for path in others:
        report.note(f"passing over {path.name}, which is not a wheel")
    return [path for path in paths if path not in others]


def file_paths(words: list[str]) -> list[Path]:
    """Folders are opened, and patterns expanded, which Windows shells leave to the program."""
    paths: list[Path] = []
    for word in words:
        if os.path.isdir(word):
            found = sorted(Path(word).glob("*.whl"))
            fault = "holds no wheel"
        else:
            found = patterns.expand(Path(), word)
            fault = "does not exist"
        if not found:
            raise UsageError(f"{word} {fault}", "check the path's spelling")
        paths += found
    return list(dict.fromkeys(paths))


def apply_settings(arguments: Namespace) -> Settings:
    """Read the settings, and make messages follow them."""
    settings = read_wheel_settings(invocation_from(arguments))
    report.set_level(quiet=settings.quiet, verbose=settings.verbose)
    return settings
