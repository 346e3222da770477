"""Lists the wheels in folders, find-links pages and simple indexes."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from contextlib import suppress
from http import HTTPStatus
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple
from urllib.parse import urlsplit

from wheelset.host.errors import WheelsetError
from wheelset.produce.precompiled.installers.model import Layout, Store
from wheelset.produce.precompiled.network import Network, Refused
from wheelset.produce.precompiled.pages import PageLink, parse_page
from wheelset.produce.precompiled.urls import file_name, is_remote, local_path
from wheelset.wheel.names import normalize
from wheelset.wheel.wheel import WheelName

if TYPE_CHECKING:
    from urllib3 import BaseHTTPResponse

_MAX_PAGE_SIZE = 64 << 20
_PAGE_HEADERS = {
    "Accept": "application/vnd.pypi.simple.v1+json, application/vnd.pypi.simple.v1+html;q=0.2, text/html;q=0.1",
    "Accept-Encoding": "gzip",
}


class WheelLink(NamedTuple):
    """A wheel that a store lists."""

    name: WheelName
    location: str
    """A path or a URL."""


class Listing(NamedTuple):
    """What a store has of one project."""

    wheels: list[WheelLink]
    """Those that are not yanked."""
    yanked: list[WheelLink]
    may_have_project: bool
    """True also if it has only an sdist, or refuses to say."""


class _Page(NamedTuple):
    links: list[PageLink]
    is_forbidden: bool = False


def wheel_names(store: str, project: str, env: Mapping[str, str]) -> list[str]:
    """The file names of a project's wheels in a folder, a find-links page or a simple index.

    A folder or project that does not exist has none. A store that cannot be reached is an error. A yanked wheel
    counts, since its name is taken.
    """
    root = Path.cwd()
    listing = list_store(Store(store), project, root, Network(env, root))
    return sorted({link.name.filename for link in listing.wheels + listing.yanked})


def list_store(store: Store, name: str, root: Path, network: Network) -> Listing:
    if is_remote(store.location):
        page = _remote_page(store, name, network)
    else:
        page = _local_page(local_path(store.location, root), name)

    def wheels_among(urls: Iterable[str]) -> list[WheelLink]:
        return [link for link in wheel_links(urls) if normalize(link.name.name) == normalize(name)]

    wheels = wheels_among(link.url for link in page.links if not link.is_yanked)
    yanked = wheels_among(link.url for link in page.links if link.is_yanked)
    prefix = f"{normalize(name)}-"
    has_files = any(normalize(_name_at(link.url)).startswith(prefix) for link in page.links)
    return Listing(wheels, yanked, has_files or page.is_forbidden)


def wheel_files(folder: Path) -> list[Path]:
    """The wheels in a folder and one level below it."""
    return [*folder.glob("*.whl"), *folder.glob("*/*.whl")]


def wheel_links(locations: Iterable[str]) -> list[WheelLink]:
    """Those of the paths and URLs that have a wheel's name."""
    links = []
    for location in locations:
        with suppress(WheelsetError):
            links.append(WheelLink(WheelName.parse(_name_at(location)), location))
    return links


def _name_at(location: str) -> str:
    if is_remote(location) or location.startswith("file:"):
        return file_name(location)
    return os.path.basename(location)


def _local_page(path: Path, name: str) -> _Page:
    """A page, a wheel, or a folder, which may be an index whose files lie elsewhere."""
    if path.suffix == ".whl" and path.is_file():
        return _Page([PageLink(str(path), is_yanked=False)])
    links = []
    for page in (path, path / normalize(name) / "index.html"):
        if page.is_file():
            links = parse_page(page.read_bytes(), "text/html", page.absolute().as_uri())
    links = [link for link in links if is_remote(link.url) or link.url.startswith("file:")]
    listed = {_name_at(link.url) for link in links}
    links += [PageLink(str(file), is_yanked=False) for file in wheel_files(path) if file.name not in listed]
    return _Page(links)


def _remote_page(store: Store, name: str, network: Network) -> _Page:
    """Where the layout is not known, a store is read as a simple index, and failing that as a find-links page."""
    if store.layout is Layout.FLAT and file_name(store.location).endswith(".whl"):
        return _Page([PageLink(store.location, is_yanked=False)])
    if store.layout is not Layout.FLAT:
        parts = urlsplit(store.location)
        url = parts._replace(path=f"{parts.path.rstrip('/')}/{normalize(name)}/").geturl()
        page = _fetch_page(url, network)
        # An index's root page lists every project, and no wheel.
        is_index = store.layout is Layout.INDEX or store.location.rstrip("/").endswith("simple")
        if is_index or wheel_links(link.url for link in page.links):
            return page
    return _fetch_page(store.location, network)


def _fetch_page(url: str, network: Network) -> _Page:
    def parse(response: BaseHTTPResponse) -> list[PageLink]:
        content = response.read(_MAX_PAGE_SIZE, decode_content=True)
        return parse_page(content, response.headers.get("Content-Type", ""), response.url or url)

    try:
        links = network.client.fetch(url, parse, _PAGE_HEADERS)
    except Refused as refusal:
        # S3 answers 403 for a file that does not exist.
        if refusal.status not in (HTTPStatus.FORBIDDEN, HTTPStatus.NOT_FOUND, HTTPStatus.GONE):
            raise
        return _Page([], is_forbidden=refusal.status == HTTPStatus.FORBIDDEN)
    # A page must not be able to point at files on this machine.
    return _Page([link for link in links if is_remote(link.url)])
