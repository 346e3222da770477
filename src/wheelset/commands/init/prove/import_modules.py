"""A script that imports modules in turn. It imports nothing of wheelset.

Its arguments are a JSON file with their names, the file to which it adds a line of JSON for each, and the seconds
that one may take. If a module ends the process, it is the first that has no line.
"""

from __future__ import annotations

import faulthandler
import importlib
import json
import os
import sys
from pathlib import Path
from types import ModuleType


def describe(name: str) -> dict[str, object]:
    try:
        module = importlib.import_module(name)
        members = vars(module) if isinstance(module, ModuleType) else {}
    except BaseException as error:
        return {"error": f"{type(error).__name__}: {error}"}
    names = [key for key, value in members.items() if not isinstance(value, ModuleType)]
    version = members.get("__version__")
    return {
        "names": [key for key in names if isinstance(key, str) and not key.startswith("__")],
        "version": version if isinstance(version, str) else None,
    }


def main(names: list[str], results: str, seconds: float) -> None:
    # Modules that parse the command line as they load should find it empty.
    del sys.argv[1:]
    for name in names:
        faulthandler.dump_traceback_later(seconds, exit=True)
        line = json.dumps(describe(name))
        with open(results, "a", encoding="utf-8") as file:
            print(line, file=file)
    # A thread that a module started would keep the process alive.
    os._exit(0)


if __name__ == "__main__":
    main(json.loads(Path(sys.argv[1]).read_bytes()), sys.argv[2], float(sys.argv[3]))
