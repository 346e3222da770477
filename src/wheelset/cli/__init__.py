"""The `wheelset` command."""

from __future__ import annotations

import sys


def main(argv: list[str] | None = None) -> int:
    from wheelset.cli.parser import parse

    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):
            # A file's name may hold anything, and printing it must not fail.
            stream.reconfigure(errors="backslashreplace")

    from importlib import import_module

    from wheelset.cli.boundary import boundary

    with boundary():
        arguments = parse(sys.argv[1:] if argv is None else argv)
        return int(
            getattr(import_module(f"wheelset.cli.{arguments.module}"), arguments.command)(arguments) or 0
        )
