"""Reading what CMake leaves in its build dir: the cache, the hook's report, and the file API's replies."""

from __future__ import annotations

import json
import os
import posixpath
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from wheelset.host import process
from wheelset.host.errors import WheelsetError
from wheelset.produce.inputs.command_lines import library_folder

REPORT = "wheelset-report.txt"
"""The file in which hook.cmake writes the final values of variables."""

_QUERY = ".cmake/api/v1/query/client-wheelset"
_CACHE_ENTRY = re.compile(r'^(?!//|#)"?([^"\n]+?)"?:([A-Z]+)=(.*?)\r?$', re.MULTILINE)
_FALSE_WORDS = ("", "0", "OFF", "NO", "FALSE", "N", "IGNORE", "NOTFOUND")


class CacheEntry(NamedTuple):
    type: str
    value: str


class Installer(NamedTuple):
    """One install() rule."""

    component: str
    destination: str
    is_excluded_from_all: bool
    is_script: bool
    copied: list[Path]
    """The files and folders that it installs as they are."""
    names: list[str]
    """What each of those is called below the destination."""


class InstalledLibrary(NamedTuple):
    """A module or shared library, and the install() rule that takes it."""

    target: str
    path: str
    """Below the install prefix, unless it is absolute."""
    component: str
    is_excluded_from_all: bool


def read_cache(folder: Path) -> dict[str, CacheEntry]:
    """The cache entries that a person could edit."""
    try:
        text = (folder / "CMakeCache.txt").read_text(encoding="utf-8", errors="surrogateescape")
    except FileNotFoundError:
        return {}
    return dict(_parse_cache(text))


@lru_cache(maxsize=1)
def _parse_cache(text: str) -> dict[str, CacheEntry]:
    entries = {}
    for name, kind, value in _CACHE_ENTRY.findall(text):
        if kind not in ("INTERNAL", "STATIC"):
            entries[name] = CacheEntry(kind, value)
    return entries


def read_report(folder: Path) -> dict[str, str]:
    """The variables that hook.cmake reported. It writes them in hex, so that any text fits on a line."""
    path = folder / REPORT
    if not path.exists():
        return {}
    values = {}
    for line in path.read_text().split():
        name, _, digits = line.partition("=")
        values[name] = bytes.fromhex(digits).decode(errors="surrogateescape")
    return values


def is_true(value: str) -> bool:
    """Whether CMake's `if` takes a variable with this value for true."""
    word = value.upper()
    return word not in _FALSE_WORDS and not word.endswith("-NOTFOUND")


def ask_file_api(folder: Path) -> None:
    """Have the next run of CMake describe the build."""
    (folder / _QUERY).mkdir(parents=True, exist_ok=True)
    for kind in ("codemodel-v2", "cmakeFiles-v1"):
        (folder / _QUERY / kind).touch()


class FileApi:
    """CMake's description of a configured build."""

    def __init__(self, folder: Path, source: Path, build_type: str) -> None:
        self._folder = folder
        self._source = source
        self._build_type = build_type
        self._replies = folder / ".cmake/api/v1/reply"

    def configure_inputs(self) -> list[str]:
        """The files that CMake read, apart from its own modules and what it generated."""
        paths = set()
        for item in self._reply("cmakeFiles-v1")["inputs"]:
            if not item.get("isGenerated") and not item.get("isCMake"):
                paths.add(self._absolute(item["path"]))
        return sorted(path for path in paths if not Path(path).is_relative_to(self._folder))

    def read_files(self) -> set[str]:
        """The same with those in its build dir, such as what FetchContent has downloaded."""
        items = self._reply("cmakeFiles-v1")["inputs"]
        return {self._absolute(item["path"]) for item in items if not item.get("isCMake")}

    def installers(self) -> list[Installer]:
        installers = []
        for directory in self._model["directories"]:
            for item in self._load(directory["jsonFile"]).get("installers", []):
                installer = Installer(
                    component=item["component"],
                    destination=item.get("destination", "."),
                    is_excluded_from_all=item.get("isExcludeFromAll", False),
                    is_script=item["type"] in ("code", "script"),
                    copied=self._copied_paths(item),
                    names=self._copied_names(item),
                )
                installers.append(installer)
        return installers

    def installed_libraries(self) -> list[InstalledLibrary]:
        """Less those that may be missing."""
        owners = {}
        for item in self._model["targets"]:
            target = self._load(item["jsonFile"])
            if target["type"] in ("MODULE_LIBRARY", "SHARED_LIBRARY"):
                owners[os.path.normpath(self._folder / target["artifacts"][0]["path"])] = target["name"]
        libraries = []
        for item, source, name in self._installed_paths():
            base = self._folder if item["type"] == "target" else self._source
            owner = owners.get(os.path.normpath(base / source))
            if owner and not item.get("isOptional"):
                path = f"{item['destination']}/{name}"
                libraries.append(
                    InstalledLibrary(owner, path, item["component"], item.get("isExcludeFromAll", False))
                )
        return libraries

    def installed_files(self) -> list[str]:
        """Where the rules put targets and files, below the install prefix unless a path is absolute."""
        paths = []
        for item, source, name in self._installed_paths():
            place = posixpath.normpath(f"{item['destination']}/{name}")
            if item["type"] != "directory":
                paths.append(place)
                continue
            folder = self._source / source
            files = [file for file in sorted(folder.rglob("*")) if file.is_file()]
            paths += [f"{place}/{file.relative_to(folder).as_posix()}" for file in files]
        return paths

    def _installed_paths(self) -> Iterator[tuple[Any, str, str]]:
        """Each rule with each of its sources, and what that is called below the destination."""
        for directory in self._model["directories"]:
            for item in self._load(directory["jsonFile"]).get("installers", []):
                for path in item.get("paths", []):
                    if isinstance(path, str):
                        yield item, path, os.path.basename(path)
                    else:
                        yield item, path["from"], path["to"]

    def _copied_paths(self, item: Any) -> list[Path]:
        if item["type"] not in ("file", "directory", "fileSet"):
            return []
        paths = []
        for path in item.get("paths", []):
            # A path that is renamed as it is installed comes as a table.
            source = path if isinstance(path, str) else path["from"]
            paths.append(Path(self._absolute(source)))
        return paths

    def _copied_names(self, item: Any) -> list[str]:
        if not self._copied_paths(item):
            return []
        return [os.path.basename(path) if isinstance(path, str) else path["to"] for path in item["paths"]]

    def shared_libraries(self, targets: list[str]) -> list[str]:
        """The files of the modules and shared libraries that these targets need, or of all of them."""
        by_id = {target["id"]: target for target in self._model["targets"]}
        needed = [
            key
            for key, target in by_id.items()
            if not targets or "all" in targets or target["name"] in targets
        ]
        seen = set(needed)
        paths = []
        # The list grows as it is walked.
        for key in needed:
            target = self._load(by_id[key]["jsonFile"])
            if target["type"] in ("MODULE_LIBRARY", "SHARED_LIBRARY"):
                paths += [os.path.normpath(self._folder / item["path"]) for item in target["artifacts"]]
            more = {item["id"] for item in target.get("dependencies", [])}.intersection(by_id) - seen
            seen |= more
            needed += more
        return paths

    def library_dirs(self) -> list[str]:
        """The folders in which the linker is told to find libraries."""
        folders = []
        for role, word in self._link_arguments():
            if folder := library_folder(word):
                folders.append(folder)
            elif role == "libraries" and not re.match(r"-|/[A-Za-z]+:", word):
                folders.append(os.path.dirname(word))
        absolute = [os.path.normpath(self._folder / folder) for folder in folders]
        return list(dict.fromkeys(absolute))

    def _link_arguments(self) -> list[tuple[str, str]]:
        """Each with its role."""
        words = []
        for target in self._model["targets"]:
            link = self._load(target["jsonFile"]).get("link", {})
            for item in link.get("commandFragments", []):
                # Flags are free text, and may hold anything that a shell takes.
                with suppress(WheelsetError):
                    words += [(item["role"], word) for word in process.split(item["fragment"], "a link line")]
        return words

    @cached_property
    def _model(self) -> Any:
        models = self._reply("codemodel-v2")["configurations"]
        for model in models:
            if model["name"] == self._build_type:
                return model
        return models[0]

    def _reply(self, kind: str) -> Any:
        names = [path.name for path in self._replies.glob("index-*.json")]
        newest_index = self._load(max(names, default="index"))
        return self._load(newest_index["reply"]["client-wheelset"][kind]["jsonFile"])

    def _load(self, name: str) -> Any:
        try:
            return json.loads((self._replies / name).read_text(encoding="utf-8", errors="surrogateescape"))
        except (FileNotFoundError, ValueError):
            # CMake reports success although it could not write these.
            raise WheelsetError(
                f"CMake's description of the build in {self._folder} is missing or cut short",
                "check that the disk is not full, and build again with --fresh",
            ) from None

    def _absolute(self, path: str) -> str:
        return os.path.normpath(os.path.join(self._source, path))
