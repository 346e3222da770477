"""A script that calls one hook of a build backend, as a frontend does. It imports nothing of wheelset.

Its argument is a JSON file with the call. It writes the hook's value to the same file.
"""

from __future__ import annotations

import importlib
import json
import os
import sys
from functools import reduce
from pathlib import Path


def main(file: Path) -> None:
    call = json.loads(file.read_bytes())
    # The script's own folder would hide the project's modules of the same names.
    sys.path[:] = [folder for folder in sys.path if folder != os.path.dirname(os.path.realpath(__file__))]
    sys.path[:0] = map(os.path.abspath, call["path"])
    module, _, attributes = call["backend"].partition(":")
    backend = reduce(getattr, filter(None, attributes.split(".")), importlib.import_module(module))
    value = []
    if hasattr(backend, call["hook"]) or not call["hook"].startswith("get_requires"):
        value = getattr(backend, call["hook"])(*call["arguments"])
    file.write_text(json.dumps({"value": value}), encoding="utf-8")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
