"""Listing the wheels in folders, find-links pages and simple indexes."""

from __future__ import annotations

import configparser
import json
import os
import sys
from collections.abc import Iterator, Mapping
from contextlib import suppress
from html.parser import HTMLParser
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import urljoin, urlsplit
from urllib.request import url2pathname

from wheelset.config.project import parse_toml
from wheelset.host.errors import WheelsetError
from wheelset.host.text import as_boolean, read_text
from wheelset.produce.precompiled.downloads import file_name
from wheelset.produce.precompiled.http import Client, NotFound
from wheelset.wheel.names import normalize
from wheelset.wheel.wheel import WheelName

_PYPI = "https://pypi.org/simple/"
_MAX_PAGE = 64 << 20
_ACCEPT = "application/vnd.pypi.simple.v1+json, application/vnd.pypi.simple.v1+html;q=0.2, text/html;q=0.1"


class Offer(NamedTuple):
    name: WheelName
    place: str
    """A path or a URL."""


def is_remote(place: str) -> bool:
    if not place.lower().startswith(("http://", "https://", "file:")):
        return False
    try:
        return urlsplit(place).scheme != "file"
    except ValueError:
        # The address may hold a password, and cannot be taken apart to hide it.
        raise WheelsetError(
            "the address of a donor or a store is not a valid URL", "check its host and brackets"
        ) from None


def local_path(place: str, root: Path) -> Path:
    return root / (
        url2pathname(urlsplit(place).path) if place.startswith("file:") else os.path.expanduser(place)
    )


def list_store(store: str, name: str, root: Path, client: Client) -> list[Offer]:
    """The wheels of one distribution."""
    if is_remote(store):
        places = _links(client, _project_page(store, name)) or (
            [] if store.rstrip("/").endswith("simple") else _links(client, store)
        )
    else:
        folder = local_path(store, root)
        places = [str(path) for path in (*folder.glob("*.whl"), *folder.glob("*/*.whl"))]
    return [offer for offer in offers_at(places) if normalize(offer.name.name) == normalize(name)]


def offers_at(places: list[str]) -> Iterator[Offer]:
    for place in places:
        with suppress(WheelsetError):
            yield Offer(
                WheelName.parse(file_name(place) if is_remote(place) else os.path.basename(place)), place
            )


def _project_page(index: str, name: str) -> str:
    parts = urlsplit(index)
    return parts._replace(path=f"{parts.path.rstrip('/')}/{normalize(name)}/").geturl()


class _Anchors(HTMLParser):
    def __init__(self, base: str) -> None:
        super().__init__()
        self.base = base
        self.links: list[str] = []

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        attributes = dict(attrs)
        # One broken link does not spoil a page.
        with suppress(ValueError):
            if (link := attributes.get("href")) and tag == "base":
                self.base = urljoin(self.base, link)
            elif link and tag == "a" and "data-yanked" not in attributes:
                self.links.append(urljoin(self.base, link))


def _links(client: Client, page: str) -> list[str]:
    def consume(response: Any) -> list[str]:
        text = response.read(_MAX_PAGE).decode(errors="replace")
        if response.headers.get_content_type().endswith("json"):
            with suppress(ValueError, LookupError, TypeError, AttributeError):
                files = [file for file in json.loads(text)["files"] if not file.get("yanked")]
                return [
                    urljoin(response.url, file["url"])
                    + (
                        f"#sha256={digest}"
                        if (digest := file["hashes"].get("sha256")) and "#" not in file["url"]
                        else ""
                    )
                    for file in files
                ]
        parser = _Anchors(response.url)
        parser.feed(text)
        return parser.links

    try:
        # A page must not be able to point at files on this machine.
        return list(filter(is_remote, client.fetch(page, consume, {"Accept": _ACCEPT})))
    except NotFound:
        return []


def configured_indexes(env: Mapping[str, str], root: Path) -> list[str]:
    """Where pip and uv have been told to look."""
    pip = _pip_settings(env)
    uv = [
        item
        for name in ("UV_INDEX", "UV_EXTRA_INDEX_URL", "UV_DEFAULT_INDEX", "UV_INDEX_URL")
        for item in env.get(name, "").split()
    ]
    uv = [item.partition("=")[2] if "=" in item.partition("://")[0] else item for item in uv] + _uv_indexes(
        env, root
    )
    links = [*pip.get("find-links", "").split(), *filter(None, env.get("UV_FIND_LINKS", "").split(","))]
    if as_boolean(pip.get("no-index", "")) or as_boolean(env.get("UV_NO_INDEX", "")):
        return links
    replaced = env.get("UV_DEFAULT_INDEX") or env.get("UV_INDEX_URL")
    return list(
        dict.fromkeys(
            [
                *links,
                *uv,
                *pip.get("extra-index-url", "").split(),
                *pip.get("index-url", "" if replaced else _PYPI).split(),
            ]
        )
    )


def _config_home(env: Mapping[str, str]) -> Path:
    return Path(
        env.get("APPDATA" if os.name == "nt" else "XDG_CONFIG_HOME") or os.path.expanduser("~/.config")
    )


def _pip_settings(env: Mapping[str, str]) -> dict[str, str]:
    name, chosen = "pip.ini" if os.name == "nt" else "pip.conf", env.get("PIP_CONFIG_FILE")
    folders = [
        "/etc/xdg/pip",
        "/etc",
        os.path.expanduser("~/.pip"),
        os.path.expanduser("~/Library/Application Support/pip"),
        str(_config_home(env) / "pip"),
        sys.prefix,
    ]
    files = (
        []
        if chosen == os.devnull
        else [*(Path(folder, name) for folder in folders), *([Path(chosen)] if chosen else [])]
    )
    settings: dict[str, str] = {}
    for file in filter(Path.is_file, files):
        parser = configparser.RawConfigParser(strict=False)
        try:
            parser.read_string(read_text(file))
        except configparser.Error:
            raise WheelsetError(
                f"{file} is not a valid pip configuration", "`pip config list` shows the fault"
            ) from None
        for section in filter(parser.has_section, ("global", "install")):
            settings |= {key.replace("_", "-"): value for key, value in parser.items(section)}
    return settings | {
        name[4:].lower().replace("_", "-"): value
        for name, value in env.items()
        if name.startswith("PIP_") and value
    }


def _uv_indexes(env: Mapping[str, str], root: Path) -> list[str]:
    found = []
    for file in filter(
        Path.is_file, (root / "uv.toml", root / "pyproject.toml", _config_home(env) / "uv/uv.toml")
    ):
        table = parse_toml(read_text(file), str(file))
        table = table.get("tool", {}).get("uv", {}) if file.name == "pyproject.toml" else table
        with suppress(LookupError, TypeError, AttributeError):
            found += [str(index["url"]) for index in table.get("index", []) if not index.get("explicit")]
    return found
