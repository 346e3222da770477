"""Reads uv's configuration as `uv pip install` does in a project's folder."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from wheelset.config.project import parse_toml
from wheelset.host.errors import WheelsetError
from wheelset.host.text import as_boolean, read_text
from wheelset.produce.precompiled.installers.model import (
    PYPI,
    InstallerConfig,
    Layout,
    Login,
    Store,
    count,
    seconds,
)
from wheelset.wheel.names import normalize

T = TypeVar("T")


class _Table(NamedTuple):
    """A table of one of uv's files. A value of the wrong type is an error, since it may be what keeps a name private."""

    file: Path
    values: Mapping[str, Any]

    def get(self, key: str, kind: type[T]) -> T | None:
        if key not in self.values:
            return None
        return self._checked(key, self.values[key], kind)

    def items(self, key: str, kind: type[T]) -> list[T]:
        return [self._checked(key, item, kind) for item in self.get(key, list) or []]

    def table(self, key: str) -> _Table:
        return _Table(self.file, self.get(key, dict) or {})

    def tables(self, key: str) -> list[_Table]:
        return [_Table(self.file, values) for values in self.items(key, dict)]

    def location(self, text: str) -> str:
        """A path is relative to the file that holds it."""
        if "://" in text or text.startswith("file:"):
            return text
        return str(self.file.parent / text)

    def error(self, key: str) -> WheelsetError:
        return WheelsetError(
            f"{self.file}: uv's {key} is not valid", "run `uv pip list` to see what is wrong"
        )

    def _checked(self, key: str, value: object, kind: type[T]) -> T:
        if not isinstance(value, kind):
            raise self.error(key)
        return value


class _Index(NamedTuple):
    store: Store
    name: str | None = None
    is_default: bool = False
    is_explicit: bool = False


def read_uv_config(env: Mapping[str, str], root: Path) -> InstallerConfig:
    files = _config_files(env, root)
    # [pip] outranks the top level, whichever file each is in.
    tables = [file.table("pip") for file in files] + files
    # Sources are the project's metadata, which no choice of configuration file switches off.
    projects = [_tool_table(folder) for folder in _project_folders(root)]
    indexes = _indexes(env, tables)
    every_index = indexes + [_index_of(entry) for table in projects for entry in table.tables("index")]

    config = InstallerConfig()
    links = [link for link in env.get("UV_FIND_LINKS", "").split(",") if link]
    links += [table.location(link) for table in tables for link in table.items("find-links", str)]
    config.find_links = [Store(link, Layout.FLAT) for link in links]
    config.indexes = [index.store for index in indexes if not index.is_default and not index.is_explicit]
    default = next((index for index in indexes if index.is_default), _Index(PYPI))
    if not default.is_explicit:
        config.indexes.append(default.store)
    config.no_index = bool(as_boolean(env.get("UV_NO_INDEX", "")) or _first(tables, "no-index", bool))
    strategy = env.get("UV_INDEX_STRATEGY") or _first(tables, "index-strategy", str) or "first-index"
    config.stops_at_first_index = strategy == "first-index"
    config.pinned = _pinned(projects, every_index)
    config.logins = _logins(env, every_index)
    _read_connection(config, env, files)
    return config


def _read_connection(config: InstallerConfig, env: Mapping[str, str], files: list[_Table]) -> None:
    paths = [env.get("SSL_CERT_FILE", ""), *env.get("SSL_CERT_DIR", "").split(os.pathsep)]
    config.certificates = [path for path in paths if os.path.exists(path)]
    config.client_certificate = env.get("SSL_CLIENT_CERT") or None
    config.insecure_hosts = env.get("UV_INSECURE_HOST", "").split()
    config.insecure_hosts += [host for file in files for host in file.items("allow-insecure-host", str)]
    for scheme in ("http", "https"):
        if proxy := _first(files, f"{scheme}-proxy", str):
            config.proxies[scheme] = proxy
    if direct := [host for file in files for host in file.items("no-proxy", str)]:
        config.proxies["no"] = ",".join(direct)
    config.timeout = seconds(env.get("UV_HTTP_TIMEOUT", ""))
    config.retries = count(env.get("UV_HTTP_RETRIES", ""))
    offline = as_boolean(env.get("UV_OFFLINE", ""))
    if offline is None or not env.get("UV_OFFLINE"):
        offline = _first(files, "offline", bool)
    config.offline = bool(offline)


def _first(tables: list[_Table], key: str, kind: type[T]) -> T | None:
    for table in tables:
        if key in table.values:
            return table.get(key, kind)
    return None


def _indexes(env: Mapping[str, str], tables: list[_Table]) -> list[_Index]:
    """By rank. The first default is the one that counts, and so is the first of a name."""
    declared = [_index_of(entry) for table in tables for entry in table.tables("index")]
    indexes = []
    if default := env.get("UV_DEFAULT_INDEX"):
        indexes.append(_index_in_variable(default, declared)._replace(is_default=True))
    indexes += [_index_in_variable(word, declared) for word in env.get("UV_INDEX", "").split()]
    indexes += _unnamed(env.get("UV_EXTRA_INDEX_URL", "").split())
    indexes += _unnamed(env.get("UV_INDEX_URL", "").split(), is_default=True)
    indexes += declared
    for table in tables:
        indexes += _unnamed(map(table.location, table.items("extra-index-url", str)))
        if url := table.get("index-url", str):
            indexes += _unnamed([table.location(url)], is_default=True)

    unique: dict[object, _Index] = {}
    for index in indexes:
        unique.setdefault(index.name or index, index)
    return list(unique.values())


def _unnamed(urls: Iterable[str], *, is_default: bool = False) -> list[_Index]:
    return [_Index(Store(url, Layout.INDEX), is_default=is_default) for url in urls]


def _index_of(entry: _Table) -> _Index:
    url = entry.get("url", str)
    if not url:
        raise entry.error("index")
    layout = Layout.FLAT if entry.get("format", str) == "flat" else Layout.INDEX
    return _Index(
        Store(entry.location(url), layout),
        name=entry.get("name", str),
        is_default=bool(entry.get("default", bool)),
        is_explicit=bool(entry.get("explicit", bool)),
    )


def _index_in_variable(word: str, declared: list[_Index]) -> _Index:
    """It is given as URL, as NAME=URL, or by the name that a file gave it."""
    for index in declared:
        if index.name == word:
            return index._replace(is_explicit=False)
    if named := re.fullmatch(r"([\w.-]+)=(.+)", word):
        return _Index(Store(named[2], Layout.INDEX), named[1])
    return _Index(Store(word, Layout.INDEX))


def _pinned(projects: list[_Table], indexes: list[_Index]) -> dict[str, list[Store]]:
    pinned: dict[str, list[Store]] = {}
    for project in projects:
        sources = project.table("sources")
        for package, source in sources.values.items():
            # A list gives one source for each marker or extra.
            if isinstance(source, list):
                entries = sources.tables(package)
            else:
                entries = [sources.table(package)]
            if names := {entry.get("index", str) for entry in entries} - {None}:
                stores = [index.store for index in indexes if index.name in names]
                pinned.setdefault(normalize(package), stores)
    return pinned


def _logins(env: Mapping[str, str], indexes: list[_Index]) -> list[Login]:
    logins = []
    for index in indexes:
        if index.name is None:
            continue
        prefix = "UV_INDEX_" + re.sub(r"[^A-Z0-9]", "_", index.name.upper())
        user = env.get(f"{prefix}_USERNAME", "")
        password = env.get(f"{prefix}_PASSWORD", "")
        if user or password:
            logins.append(Login(index.store.location, user, password))
    return logins


def _config_files(env: Mapping[str, str], root: Path) -> list[_Table]:
    """Earlier ones outrank later ones."""
    if chosen := env.get("UV_CONFIG_FILE"):
        return [_read(Path(chosen).absolute())]
    if as_boolean(env.get("UV_NO_CONFIG", "")):
        return []
    files = []
    for folder in _project_folders(root):
        if os.path.isfile(folder / "uv.toml"):
            files.append(_read(folder / "uv.toml"))
        else:
            files.append(_tool_table(folder))
    for candidates in ([_user_file(env)], _system_files(env)):
        existing = [path for path in candidates if os.path.isfile(path)]
        files += [_read(path) for path in existing[:1]]
    return files


def _project_folders(root: Path) -> list[Path]:
    """The nearest folder that configures uv, and the root of the workspace around it."""
    folders: list[Path] = []
    for folder in (root.absolute(), *root.absolute().parents):
        settings = _tool_table(folder).values
        if "workspace" in settings:
            return [*folders, folder]
        if not folders and (settings or os.path.isfile(folder / "uv.toml")):
            folders.append(folder)
    return folders


def _tool_table(folder: Path) -> _Table:
    file = folder / "pyproject.toml"
    if not os.path.isfile(file):
        return _Table(file, {})
    return _read(file).table("tool").table("uv")


def _read(file: Path) -> _Table:
    return _Table(file, parse_toml(read_text(file), str(file)))


def _user_file(env: Mapping[str, str]) -> Path:
    home = Path(env.get("HOME") or os.path.expanduser("~"))
    variable = "APPDATA" if os.name == "nt" else "XDG_CONFIG_HOME"
    return Path(env.get(variable) or home / ".config", "uv/uv.toml")


def _system_files(env: Mapping[str, str]) -> list[Path]:
    if as_boolean(env.get("UV_NO_SYSTEM_CONFIG", "")):
        return []
    if os.name == "nt":
        return [Path(env.get("PROGRAMDATA", "C:/ProgramData"), "uv/uv.toml")]
    bases = (env.get("XDG_CONFIG_DIRS") or "/etc/xdg").split(os.pathsep)
    return [Path(base, "uv/uv.toml") for base in (*bases, "/etc")]
