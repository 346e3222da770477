"""Recognising the flags that came from pkg-config, so that it is asked again in every build."""

from __future__ import annotations

import os
import shlex
from collections.abc import Iterable, Iterator
from functools import cache

from wheelset.commands.init.setuppy.command_lines import PKG_CONFIG, CommandLine, parse, program_name
from wheelset.commands.init.setuppy.observed import Observed
from wheelset.host import process


def asked_packages(observed: Observed, libraries: list[str]) -> dict[str, CommandLine]:
    """The packages whose flags the script asked for, and whose libraries are among these."""
    names = []
    for call in observed["processes"]:
        program, *words = call["argv"]
        asks_for_flags = any(word.startswith(("--cflags", "--libs")) for word in words)
        if program_name(program) in PKG_CONFIG and asks_for_flags and call["status"] == 0:
            names += [word.split()[0] for word in words if word[:1].isalpha()]
    return dict(_linked(names, libraries))


def package_giving(folder: str, libraries: list[str]) -> tuple[str, CommandLine] | None:
    """A package that explains a folder which the script found in another way, such as by pg_config."""
    for name, flags in _linked(_all_packages(), libraries):
        if folder in flags.include_dirs + flags.library_dirs:
            return name, flags
    return None


def _linked(names: Iterable[str], libraries: list[str]) -> Iterator[tuple[str, CommandLine]]:
    for name in names:
        flags = _flags(name)
        if flags.libraries and set(flags.libraries) <= set(libraries):
            yield name, flags


@cache
def _flags(package: str) -> CommandLine:
    answer = process.try_capture(["pkg-config", "--cflags", "--libs", package], env=os.environ)
    return parse(["cc", *shlex.split(answer or "")], os.getcwd())


@cache
def _all_packages() -> list[str]:
    answer = process.try_capture(["pkg-config", "--list-all"], env=os.environ) or ""
    return sorted(line.split()[0] for line in answer.splitlines() if line.strip())
