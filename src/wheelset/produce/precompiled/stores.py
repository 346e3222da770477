"""Lists the wheels in folders, find-links pages and simple indexes."""

from __future__ import annotations

import json
import os
from collections.abc import Iterable, Mapping
from contextlib import suppress
from html.parser import HTMLParser
from http.client import HTTPResponse
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urljoin, urlsplit
from urllib.request import url2pathname

from wheelset.host.errors import WheelsetError
from wheelset.produce.precompiled.downloads import file_name
from wheelset.produce.precompiled.http import Client, NotFound
from wheelset.wheel.names import normalize
from wheelset.wheel.wheel import WheelName

_MAX_PAGE_SIZE = 64 << 20
_ACCEPT = "application/vnd.pypi.simple.v1+json, application/vnd.pypi.simple.v1+html;q=0.2, text/html;q=0.1"


class WheelLink(NamedTuple):
    """A wheel that a store lists."""

    name: WheelName
    location: str
    """A path or a URL."""


def is_remote(location: str) -> bool:
    if not location.lower().startswith(("http://", "https://", "file:")):
        return False
    try:
        return urlsplit(location).scheme != "file"
    except ValueError:
        # The address may hold a password, and cannot be taken apart to hide it.
        raise WheelsetError(
            "the address of a precompiled wheel or a store is not a valid URL", "check its host and brackets"
        ) from None


def local_path(location: str, root: Path) -> Path:
    if location.startswith("file:"):
        return root / url2pathname(urlsplit(location).path)
    return root / os.path.expanduser(location)


def list_store(store: str, name: str, root: Path, client: Client) -> list[WheelLink]:
    """The wheels of one distribution."""
    if is_remote(store):
        locations = _remote_locations(client, store, name)
    else:
        locations = [str(path) for path in wheel_files(local_path(store, root))]
    return [link for link in wheel_links(locations) if normalize(link.name.name) == normalize(name)]


def wheel_names(store: str, project: str, env: Mapping[str, str]) -> list[str]:
    """The file names of a project's wheels in a folder, a find-links page or a simple index.

    A folder or project that does not exist has none. A store that cannot be reached is an error.
    """
    links = list_store(store, project, Path.cwd(), Client(env))
    return sorted({link.name.filename for link in links})


def wheel_files(folder: Path) -> list[Path]:
    """The wheels in a folder and one level below it."""
    return [*folder.glob("*.whl"), *folder.glob("*/*.whl")]


def wheel_links(locations: Iterable[str]) -> list[WheelLink]:
    """Those of the paths and URLs that have a wheel's name."""
    links = []
    for location in locations:
        with suppress(WheelsetError):
            if is_remote(location):
                filename = file_name(location)
            else:
                filename = os.path.basename(location)
            links.append(WheelLink(WheelName.parse(filename), location))
    return links


def _remote_locations(client: Client, store: str, name: str) -> list[str]:
    """Read a store as a simple index, and failing that as a find-links page."""
    urls = _urls_on_page(client, _project_page(store, name))
    # An index's root page lists every project, and no wheel.
    is_index = store.rstrip("/").endswith("simple")
    if urls or is_index:
        return urls
    return _urls_on_page(client, store)


def _project_page(index: str, name: str) -> str:
    parts = urlsplit(index)
    path = f"{parts.path.rstrip('/')}/{normalize(name)}/"
    return parts._replace(path=path).geturl()


def _urls_on_page(client: Client, page: str) -> list[str]:
    try:
        urls = client.fetch(page, _parse_page, {"Accept": _ACCEPT})
    except NotFound:
        return []
    # A page must not be able to point at files on this machine.
    return [url for url in urls if is_remote(url)]


def _parse_page(response: HTTPResponse) -> list[str]:
    text = response.read(_MAX_PAGE_SIZE).decode(errors="replace")
    if response.headers.get_content_type().endswith("json"):
        with suppress(ValueError, LookupError, TypeError, AttributeError):
            return _parse_json_page(text, response.url)
    parser = _AnchorParser(response.url)
    parser.feed(text)
    return parser.urls


def _parse_json_page(text: str, base: str) -> list[str]:
    """The files of a PEP 691 project page that are not yanked."""
    urls = []
    for file in json.loads(text)["files"]:
        if file.get("yanked"):
            continue
        url = urljoin(base, file["url"])
        digest = file["hashes"].get("sha256")
        if digest and "#" not in file["url"]:
            url += f"#sha256={digest}"
        urls.append(url)
    return urls


class _AnchorParser(HTMLParser):
    """Collects the links of an HTML page that are not yanked."""

    def __init__(self, base: str) -> None:
        super().__init__()
        self.base = base
        self.urls: list[str] = []

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        attributes = dict(attrs)
        href = attributes.get("href")
        if not href:
            return
        # One broken link does not spoil a page.
        with suppress(ValueError):
            if tag == "base":
                self.base = urljoin(self.base, href)
            elif tag == "a" and "data-yanked" not in attributes:
                self.urls.append(urljoin(self.base, href))
