"""Reading what CMake leaves in its build dir: the cache, our hook's report, and the file API's replies."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from wheelset.host import process
from wheelset.host.errors import WheelsetError

_QUERY = ".cmake/api/v1/query/client-wheelset"
_ENTRY = re.compile(r'^(?!//|#)"?([^"\n]+?)"?:([A-Z]+)=(.*?)\r?$', re.MULTILINE)


class CacheEntry(NamedTuple):
    type: str
    value: str


def read_cache(folder: Path) -> dict[str, CacheEntry]:
    """The entries that a person could edit."""
    try:
        text = (folder / "CMakeCache.txt").read_text(encoding="utf-8", errors="surrogateescape")
    except FileNotFoundError:
        return {}
    return {
        name: CacheEntry(kind, value)
        for name, kind, value in _ENTRY.findall(text)
        if kind not in ("INTERNAL", "STATIC")
    }


def read_report(folder: Path) -> dict[str, str]:
    path = folder / "wheelset-report.txt"
    pairs = (line.partition("=") for line in (path.read_text().split() if path.exists() else ()))
    return {name: bytes.fromhex(value).decode(errors="surrogateescape") for name, _, value in pairs}


def is_true(value: str) -> bool:
    """As CMake's `if` judges a variable."""
    word = value.upper()
    return word not in ("", "0", "OFF", "NO", "FALSE", "N", "IGNORE", "NOTFOUND") and not word.endswith(
        "-NOTFOUND"
    )


def ask_file_api(folder: Path) -> None:
    (folder / _QUERY).mkdir(parents=True, exist_ok=True)
    for kind in ("codemodel-v2", "cmakeFiles-v1"):
        (folder / _QUERY / kind).touch()


class FileApi:
    def __init__(self, folder: Path, source: Path, build_type: str) -> None:
        self._folder, self._source, self._build_type = folder, source, build_type
        self._replies = folder / ".cmake/api/v1/reply"

    def _load(self, name: str) -> Any:
        try:
            return json.loads((self._replies / name).read_text(encoding="utf-8", errors="surrogateescape"))
        except (FileNotFoundError, ValueError):
            # CMake reports success although it could not write these.
            raise WheelsetError(
                f"CMake's description of the build in {self._folder} is missing or cut short",
                "check that the disk is not full, and build again with --fresh",
            ) from None

    def _reply(self, kind: str) -> Any:
        index = self._load(max((path.name for path in self._replies.glob("index-*.json")), default="index"))
        return self._load(index["reply"]["client-wheelset"][kind]["jsonFile"])

    @cached_property
    def _model(self) -> Any:
        models = self._reply("codemodel-v2")["configurations"]
        return next((model for model in models if model["name"] == self._build_type), models[0])

    def _absolute(self, path: str) -> str:
        return os.path.normpath(os.path.join(self._source, path))

    def configure_inputs(self) -> list[str]:
        inputs = self._reply("cmakeFiles-v1")["inputs"]
        paths = {
            self._absolute(item["path"])
            for item in inputs
            if not item.get("isGenerated") and not item.get("isCMake")
        }
        return sorted(path for path in paths if not Path(path).is_relative_to(self._folder))

    @cached_property
    def installers(self) -> list[dict[str, Any]]:
        return [
            item
            for folder in self._model["directories"]
            for item in self._load(folder["jsonFile"]).get("installers", [])
        ]

    def installed_sources(self) -> Iterator[Path]:
        """The files and folders that are installed as they are."""
        for installer in self.installers:
            for path in (
                installer.get("paths", []) if installer["type"] in ("file", "directory", "fileSet") else ()
            ):
                yield Path(self._absolute(path if isinstance(path, str) else path["from"]))

    def library_dirs(self) -> list[str]:
        words = (
            word
            for target in self._model["targets"]
            for item in self._load(target["jsonFile"]).get("link", {}).get("commandFragments", [])
            if item["role"] in ("libraries", "libraryPath")
            for word in process.split(item["fragment"], "a link line")
        )
        folders = (
            word[2:] if word.startswith("-L") else os.path.dirname(word)
            for word in words
            if word.startswith("-L") or not word.startswith("-")
        )
        return list(dict.fromkeys(os.path.normpath(self._folder / folder) for folder in folders))
