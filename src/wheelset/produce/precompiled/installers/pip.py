"""Reads pip's configuration as `pip install` does. pip has no API, and is absent from isolated builds."""

from __future__ import annotations

import configparser
import os
import sys
from collections.abc import Mapping
from pathlib import Path

from wheelset.host.errors import WheelsetError
from wheelset.host.text import as_boolean, read_text
from wheelset.produce.precompiled.installers.model import PYPI, InstallerConfig, Layout, Store, count, seconds

_ALIASES = {"pypi-url": "index-url", "default-timeout": "timeout"}


def read_pip_config(env: Mapping[str, str]) -> InstallerConfig:
    options = _options(env)
    config = InstallerConfig()
    config.find_links = [Store(link, Layout.FLAT) for link in options.get("find-links", "").split()]
    urls = [options.get("index-url", PYPI.location), *options.get("extra-index-url", "").split()]
    config.indexes = [Store(url, Layout.INDEX) for url in urls]
    config.no_index = _is_on(options.get("no-index", ""))

    bundles = [options.get("cert"), env.get("REQUESTS_CA_BUNDLE") or env.get("CURL_CA_BUNDLE")]
    config.certificates = [os.path.expanduser(path) for path in bundles if path]
    if "client-cert" in options:
        config.client_certificate = os.path.expanduser(options["client-cert"])
    config.insecure_hosts = options.get("trusted-host", "").split()
    if "proxy" in options:
        config.proxies = {"http": options["proxy"], "https": options["proxy"], "no": ""}
    config.ignores_proxy_variables = _is_on(options.get("no-proxy-env", ""))
    config.timeout = seconds(options.get("timeout", ""))
    config.retries = count(options.get("retries", ""))
    return config


def _is_on(text: str) -> bool:
    return text.lower() in ("y", "t") or bool(as_boolean(text))


def _options(env: Mapping[str, str]) -> dict[str, str]:
    """By their long names. Variables outrank [install] in any file, which outranks [global] in any file."""
    sections: dict[str, dict[str, str]] = {"global": {}, "install": {}}
    for file in _config_files(env):
        if not os.path.isfile(file):
            continue
        parser = _parse(file)
        for section, values in sections.items():
            if parser.has_section(section):
                values.update({_long_name(key): value for key, value in parser.items(section)})
    variables = {_long_name(name[4:]): value for name, value in env.items() if name.startswith("PIP_")}
    options = {}
    for values in (*sections.values(), variables):
        options.update({name: value for name, value in values.items() if value})
    return options


def _long_name(key: str) -> str:
    name = key.lower().replace("_", "-").removeprefix("--")
    return _ALIASES.get(name, name)


def _parse(file: Path) -> configparser.RawConfigParser:
    parser = configparser.RawConfigParser(strict=False)
    try:
        parser.read_string(read_text(file))
    except configparser.Error:
        raise WheelsetError(
            f"{file} is not a valid pip configuration", "run `pip config list` to see what is wrong"
        ) from None
    return parser


def _config_files(env: Mapping[str, str]) -> list[Path]:
    """Later ones override earlier ones."""
    chosen = env.get("PIP_CONFIG_FILE")
    if chosen == os.devnull:
        return []
    folders = _system_folders(env)
    if not (chosen and os.path.exists(chosen)):
        folders += _user_folders(env)
    # As a tool or in an isolated build, wheelset runs in another environment than the user's pip.
    if active := env.get("VIRTUAL_ENV"):
        folders.append(Path(active))
    folders.append(Path(sys.prefix))
    name = "pip.ini" if os.name == "nt" else "pip.conf"
    files = [folder / name for folder in folders]
    if chosen:
        files.append(Path(chosen))
    return files


def _system_folders(env: Mapping[str, str]) -> list[Path]:
    if os.name == "nt":
        return [Path(env.get("PROGRAMDATA", "C:/ProgramData"), "pip")]
    if sys.platform == "darwin":
        bases = env.get("XDG_DATA_DIRS") or "/opt/homebrew/share:/Library/Application Support"
        return [Path(base, "pip") for base in bases.split(os.pathsep)]
    bases = env.get("XDG_CONFIG_DIRS") or "/etc/xdg"
    return [*(Path(base, "pip") for base in bases.split(os.pathsep)), Path("/etc")]


def _user_folders(env: Mapping[str, str]) -> list[Path]:
    if os.name == "nt":
        home = Path(os.path.expanduser("~"))
        return [home / "pip", Path(env.get("APPDATA") or home, "pip")]
    home = Path(env.get("HOME") or os.path.expanduser("~"))
    native = home / "Library/Application Support/pip"
    if sys.platform == "darwin" and native.is_dir():
        return [home / ".pip", native]
    return [home / ".pip", Path(env.get("XDG_CONFIG_HOME") or home / ".config", "pip")]
