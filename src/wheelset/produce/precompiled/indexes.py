"""Reads from the configuration of pip and uv where they look for wheels."""

from __future__ import annotations

import configparser
import os
import sys
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from wheelset.config.project import parse_toml
from wheelset.host.errors import WheelsetError
from wheelset.host.text import as_boolean, read_text

_PYPI = "https://pypi.org/simple/"
_UV_INDEX_VARIABLES = ("UV_INDEX", "UV_EXTRA_INDEX_URL", "UV_DEFAULT_INDEX", "UV_INDEX_URL")


def configured_indexes(env: Mapping[str, str], root: Path) -> list[str]:
    """The find-links locations and indexes of pip and uv, in the order in which to search them."""
    pip = _pip_settings(env)
    uv_indexes = _uv_indexes_in_env(env) + _uv_indexes_in_files(env, root)
    found = pip.get("find-links", "").split()
    found += [link for link in env.get("UV_FIND_LINKS", "").split(",") if link]
    if as_boolean(pip.get("no-index", "")) or as_boolean(env.get("UV_NO_INDEX", "")):
        return found
    found += uv_indexes
    found += pip.get("extra-index-url", "").split()
    uv_replaces_pypi = env.get("UV_DEFAULT_INDEX") or env.get("UV_INDEX_URL")
    if "index-url" in pip:
        found += pip["index-url"].split()
    elif not uv_replaces_pypi:
        found.append(_PYPI)
    return list(dict.fromkeys(found))


def _user_config_dir(env: Mapping[str, str]) -> Path:
    variable = "APPDATA" if os.name == "nt" else "XDG_CONFIG_HOME"
    return Path(env.get(variable) or os.path.expanduser("~/.config"))


def _pip_settings(env: Mapping[str, str]) -> dict[str, str]:
    """pip's options by their long names. Variables override files."""
    settings: dict[str, str] = {}
    for file in _pip_config_files(env):
        if file.is_file():
            settings.update(_read_pip_config(file))
    for variable, value in env.items():
        if variable.startswith("PIP_") and value:
            name = variable.removeprefix("PIP_").lower().replace("_", "-")
            settings[name] = value
    return settings


def _pip_config_files(env: Mapping[str, str]) -> list[Path]:
    """The files that pip may read. Later ones override earlier ones."""
    chosen = env.get("PIP_CONFIG_FILE")
    if chosen == os.devnull:
        return []
    folders = [
        "/etc/xdg/pip",
        "/etc",
        os.path.expanduser("~/.pip"),
        os.path.expanduser("~/Library/Application Support/pip"),
        str(_user_config_dir(env) / "pip"),
        sys.prefix,
    ]
    name = "pip.ini" if os.name == "nt" else "pip.conf"
    files = [Path(folder, name) for folder in folders]
    if chosen:
        files.append(Path(chosen))
    return files


def _read_pip_config(file: Path) -> dict[str, str]:
    parser = configparser.RawConfigParser(strict=False)
    try:
        parser.read_string(read_text(file))
    except configparser.Error:
        raise WheelsetError(
            f"{file} is not a valid pip configuration", "`pip config list` shows the fault"
        ) from None
    settings = {}
    for section in ("global", "install"):
        if parser.has_section(section):
            for key, value in parser.items(section):
                settings[key.replace("_", "-")] = value
    return settings


def _uv_indexes_in_env(env: Mapping[str, str]) -> list[str]:
    urls = []
    for variable in _UV_INDEX_VARIABLES:
        for index in env.get(variable, "").split():
            # An index is given as URL or as NAME=URL.
            is_named = "=" in index.partition("://")[0]
            if is_named:
                urls.append(index.partition("=")[2])
            else:
                urls.append(index)
    return urls


def _uv_indexes_in_files(env: Mapping[str, str], root: Path) -> list[str]:
    urls = []
    for file in (root / "uv.toml", root / "pyproject.toml", _user_config_dir(env) / "uv/uv.toml"):
        if not file.is_file():
            continue
        table = parse_toml(read_text(file), str(file))
        if file.name == "pyproject.toml":
            table = table.get("tool", {}).get("uv", {})
        # A malformed table is for uv to report.
        with suppress(LookupError, TypeError, AttributeError):
            urls += [str(index["url"]) for index in table.get("index", []) if not index.get("explicit")]
    return urls
