"""A command that writes one file from a template, for a file that CMake or a compiler reads."""

from __future__ import annotations

from wheelset.commands.init.draft import TomlTable

_WRITE_FILE = (
    "import pathlib, sys; file = pathlib.Path(sys.argv[1]); "
    "file.parent.mkdir(parents=True, exist_ok=True); file.write_bytes(sys.argv[2].encode())"
)


def file_command(path: str, template: str) -> TomlTable:
    return {"run": ["{python}", "-c", _WRITE_FILE, path, template], "outputs": [path]}
