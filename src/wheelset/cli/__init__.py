"""The `wheelset` command."""

from __future__ import annotations

import sys
from importlib import import_module


def main(argv: list[str] | None = None) -> int:
    """Run a command, and return its exit status."""
    # Imported here because the hooks import this package too, and need no parser.
    from wheelset.cli.parser import parse
    from wheelset.host.boundary import boundary
    from wheelset.host.utf8 import restart_if_needed

    if argv is None:
        restart_if_needed()
        argv = sys.argv[1:]
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):
            # A file's name may hold anything, and printing it must not fail.
            stream.reconfigure(errors="backslashreplace")
    with boundary():
        arguments = parse(argv)
        module = import_module(f"wheelset.cli.{arguments.module}")
        command = getattr(module, arguments.command)
        return int(command(arguments) or 0)
