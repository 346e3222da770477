"""One installer's configuration, in terms that fit both pip and uv."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import NamedTuple
from urllib.parse import urlsplit

from wheelset.produce.precompiled.urls import is_remote

_PUBLIC_HOSTS = ("pypi.org", "www.pypi.org", "pypi.python.org")


class Layout(Enum):
    INDEX = auto()
    """A page for each project."""
    FLAT = auto()
    """One page or folder with every file, as `find-links` names."""
    UNKNOWN = auto()


class Store(NamedTuple):
    location: str
    layout: Layout = Layout.UNKNOWN

    @property
    def is_public(self) -> bool:
        return is_remote(self.location) and urlsplit(self.location).hostname in _PUBLIC_HOSTS


PYPI = Store("https://pypi.org/simple/", Layout.INDEX)


class Login(NamedTuple):
    """Credentials that are kept apart from the URL that they are for."""

    url: str
    user: str
    password: str


@dataclass
class InstallerConfig:
    find_links: list[Store] = field(default_factory=list)
    indexes: list[Store] = field(default_factory=list)
    """In the order of the search, with PyPI if nothing replaces it."""
    no_index: bool = False
    stops_at_first_index: bool = False
    """Whether an index that has a project hides it on the later ones."""
    pinned: dict[str, list[Store]] = field(default_factory=dict)
    """The only indexes that may be asked for a project, by its normalized name."""

    logins: list[Login] = field(default_factory=list)
    certificates: list[str] = field(default_factory=list)
    """Files and folders of authorities to trust."""
    client_certificate: str | None = None
    insecure_hosts: list[str] = field(default_factory=list)
    proxies: dict[str, str] = field(default_factory=dict)
    """By scheme. "no" lists the hosts that need none."""
    ignores_proxy_variables: bool = False
    timeout: float | None = None
    retries: int | None = None
    offline: bool = False


def seconds(text: str) -> float | None:
    """None for what is no timeout, which is for the installer to report."""
    try:
        number = float(text)
    except ValueError:
        return None
    if not math.isfinite(number) or number <= 0:
        return None
    return number


def count(text: str) -> int | None:
    if not text.isdecimal():
        return None
    return int(text)
