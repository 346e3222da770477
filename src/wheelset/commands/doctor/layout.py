"""Where an installed distribution's files are. RECORD says so only for a plain install of a wheel."""

from __future__ import annotations

import ast
import json
import os
import re
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

from wheelset import runtime
from wheelset.target.installed import Distribution
from wheelset.wheel.names import escape

_MODULE_SUFFIXES = (".py", ".so", ".pyd")
# The finder that setuptools generates for an editable install holds each package's folder in this line.
_SETUPTOOLS_MAPPING = re.compile(r"^MAPPING\b[^=]*= (\{.*\})$", re.MULTILINE)


def installed_files(distribution: Distribution) -> dict[str, Path]:
    """Each file by the path that it would have in a wheel."""
    files = {}
    for path in _listed_paths(distribution):
        if not is_incidental(path):
            files[_path_in_wheel(path)] = Path(os.path.abspath(distribution.site / path))
    for name, top in _unlisted_tops(distribution).items():
        files.update(_files_below(name, top))
    return files


def is_incidental(path: str) -> bool:
    """Whether it is bytecode or metadata, which installers and Python rewrite as they like."""
    return path.endswith(".pyc") or path.partition("/")[0].endswith((".dist-info", ".egg-info"))


def editable_root(distribution: Distribution) -> Path | None:
    """The project's folder, if the install is editable."""
    if plan := _finder_plan(distribution):
        return Path(plan["root"])
    try:
        origin = json.loads(distribution.text("direct_url.json"))
        if origin["dir_info"]["editable"]:
            return Path(url2pathname(urlsplit(origin["url"]).path))
    except (ValueError, KeyError, TypeError, AttributeError):
        pass
    return None


def editable_folders(distribution: Distribution) -> list[Path]:
    """The folders that an editable install puts on the module path."""
    folders = []
    for text in _startup_texts(distribution, ".pth"):
        folders += [Path(line) for line in text.splitlines() if os.path.isabs(line)]
    if plan := _finder_plan(distribution):
        folders.append(Path(plan["tree"]))
    return list(dict.fromkeys(folders))


def _finder_plan(distribution: Distribution) -> dict[str, str] | None:
    """The data of the finder that serves one of wheelset's own editable installs."""
    for text in _startup_texts(distribution, f"_wheelset_editable_{escape(distribution.name)}.py"):
        return runtime.plan_in(text)
    return None


def top_level_names(distribution: Distribution) -> list[str]:
    """What its metadata says can be imported, or else its own name."""
    return distribution.text("top_level.txt").split() or [escape(distribution.name)]


def _listed_paths(distribution: Distribution) -> list[str]:
    if distribution.files:
        return list(distribution.files)
    # pip's list for an egg-info folder starts from that folder.
    lines = distribution.text("installed-files.txt").splitlines()
    paths = [os.path.relpath(distribution.folder / line, distribution.site) for line in lines]
    return [Path(path).as_posix() for path in paths]


def _path_in_wheel(path: str) -> str:
    outside = re.match(r"(\.\./)+|/", path)
    if outside is None:
        return path
    return "{data}/" + path[outside.end() :]


def _unlisted_tops(distribution: Distribution) -> dict[str, Path]:
    """The packages and modules that no list of files covers."""
    names = top_level_names(distribution)
    tops: dict[str, Path] = {}
    if root := editable_root(distribution):
        for folder in editable_folders(distribution):
            # A folder that the install made, or a project's src, holds nothing else. A project's root does.
            tops |= _tops_in(folder, names, everything=folder != root)
        tops |= _mapped_packages(distribution)
    elif not _listed_paths(distribution):
        tops = _tops_in(distribution.site, names, everything=False)
    return tops


def _tops_in(folder: Path, names: list[str], *, everything: bool) -> dict[str, Path]:
    if not folder.is_dir():
        return {}
    wanted = {name.lower() for name in names}
    tops = {}
    for child in sorted(folder.iterdir()):
        stem, _, suffix = child.name.partition(".")
        is_importable = child.name.endswith(_MODULE_SUFFIXES) or suffix in ("", "libs")
        if stem and is_importable and (everything or stem.lower() in wanted):
            tops[child.name] = child
    return tops


def _mapped_packages(distribution: Distribution) -> dict[str, Path]:
    tops = {}
    for text in _startup_texts(distribution, "_finder.py"):
        for package, location in _mapping_in(text).items():
            path = Path(location)
            if path.is_dir():
                tops[package.replace(".", "/")] = path
            else:
                tops |= _tops_in(path.parent, [path.name], everything=False)
    return tops


def _mapping_in(finder: str) -> dict[str, str]:
    match = _SETUPTOOLS_MAPPING.search(finder)
    if match is None:
        return {}
    try:
        return dict(ast.literal_eval(match[1]))
    except (ValueError, SyntaxError, TypeError):
        return {}


def _startup_texts(distribution: Distribution, suffix: str) -> Iterator[str]:
    for path in distribution.files:
        file = distribution.site / path
        if "/" not in path and path.endswith(suffix) and file.is_file():
            yield file.read_text(encoding="utf-8", errors="replace")


def _files_below(name: str, top: Path) -> Iterator[tuple[str, Path]]:
    if top.is_file():
        yield name, top
    for folder, _, file_names in os.walk(top):
        for file_name in sorted(file_names):
            file = Path(folder, file_name)
            if not is_incidental(file_name):
                yield f"{name}/{file.relative_to(top).as_posix()}", file
