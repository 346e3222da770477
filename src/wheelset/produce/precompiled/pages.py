"""The links of an index's or a find-links page, decoded by the standard library's JSON and HTML parsers.

The libraries for this fail on pages that pip reads. mousebender 2025.1 raises on a link such as "#top" and ignores
<base>. unearth 0.19 offers a file with a bare data-yanked, gives up a page for one broken link, and needs an HTTP
stack of its own.
"""

from __future__ import annotations

import json
from contextlib import suppress
from html.parser import HTMLParser
from typing import NamedTuple
from urllib.parse import urljoin

from wheelset.host.errors import WheelsetError
from wheelset.produce.precompiled.urls import HASH_NAMES, redact


class PageLink(NamedTuple):
    url: str
    is_yanked: bool


def parse_page(content: bytes, content_type: str, url: str) -> list[PageLink]:
    text = content.decode("utf-8-sig", errors="replace")
    if content_type.partition(";")[0].strip().endswith("json") and not text.lstrip().startswith("<"):
        try:
            return _json_links(text, url)
        except (ValueError, LookupError, TypeError, AttributeError):
            raise WheelsetError(
                f"{redact(url)} is not a project's page of a package index",
                "check that address in tool.wheelset.precompiled.stores, or in pip's or uv's index settings",
            ) from None
    parser = _AnchorParser(url)
    parser.feed(text)
    return parser.links


def _json_links(text: str, base: str) -> list[PageLink]:
    links = []
    for file in json.loads(text)["files"]:
        url = urljoin(base, file["url"])
        hashes = file.get("hashes") or {}
        known = [name for name in HASH_NAMES if hashes.get(name)]
        if known and "#" not in url:
            url += f"#{known[0]}={hashes[known[0]]}"
        links.append(PageLink(url, bool(file.get("yanked"))))
    return links


class _AnchorParser(HTMLParser):
    def __init__(self, base: str) -> None:
        super().__init__()
        self.base = base
        self.links: list[PageLink] = []

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        attributes = dict(attrs)
        href = attributes.get("href")
        if not href:
            return
        # One broken link does not spoil a page.
        with suppress(ValueError):
            if tag == "base":
                self.base = urljoin(self.base, href)
            elif tag == "a":
                self.links.append(PageLink(urljoin(self.base, href), "data-yanked" in attributes))
