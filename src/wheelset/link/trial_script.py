"""Imports a module, opens a library if one is named, and writes down what happened.

The target's Python runs it as a script, so it uses the standard library alone.
"""

from __future__ import annotations

import ctypes
import json
import os
import signal
import sys
import traceback

SECONDS_ALLOWED = 300


def main(site: str, answer: str, module: str, library: str = "") -> None:
    opened: list[object] = []

    def note_opening(event: str, arguments: tuple[object, ...]) -> None:
        if event == "ctypes.dlopen" and arguments[0]:
            opened.append(arguments[0])

    sys.addaudithook(note_opening)
    sys.path.insert(0, site)
    # An import may wait for ever, such as for the other ranks of an MPI job.
    signal.alarm(SECONDS_ALLOWED)
    error = None
    during_import = True
    try:
        if module:
            __import__(module)
        during_import = False
        if library:
            ctypes.CDLL(library)
    except BaseException:
        error = traceback.format_exc()
    with open(answer, "w", encoding="utf-8") as file:
        json.dump({"error": error, "during_import": during_import, "opened_libraries": bool(opened)}, file)
    # Threads that the package started must not keep the process alive.
    os._exit(0)


if __name__ == "__main__":
    main(*sys.argv[1:])
