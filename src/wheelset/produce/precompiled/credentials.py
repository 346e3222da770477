"""Which user and password a request carries. They stay with their scheme, host and port."""

from __future__ import annotations

import netrc
import os
from collections.abc import Mapping
from contextlib import suppress
from itertools import takewhile
from urllib.parse import unquote, urlsplit

from wheelset.produce.precompiled.installers.combined import Installers
from wheelset.produce.precompiled.installers.model import Login


class Credentials:
    def __init__(self, installers: Installers) -> None:
        self._env = installers.env
        self._logins = list(installers.logins)
        for url in installers.urls:
            # A broken address is reported when it is asked.
            with suppress(ValueError):
                self._remember(url)

    def for_url(self, url: str) -> str | None:
        """The "user:password": the URL's own, else that of the most similar URL on its server, else netrc's."""
        if login := self._remember(url):
            return f"{login.user}:{login.password}"
        known = [login for login in self._logins if _origin(login.url) == _origin(url)]
        if not known:
            return _from_netrc(self._env, urlsplit(url).hostname or "")
        # One server may hold several indexes, each with its own token.
        login = max(known, key=lambda login: _shared_folders(login.url, url))
        return f"{login.user}:{login.password}"

    def _remember(self, url: str) -> Login | None:
        parts = urlsplit(url)
        if parts.username is None:
            return None
        password = unquote(parts.password or "")
        login = Login(url, unquote(parts.username), password)
        if login in self._logins:
            self._logins.remove(login)
        # Of equally similar URLs, the one that was used last wins.
        self._logins.insert(0, login)
        return login


def _shared_folders(one: str, other: str) -> int:
    pairs = zip(urlsplit(one).path.split("/"), urlsplit(other).path.split("/"), strict=False)
    return len(list(takewhile(lambda pair: pair[0] == pair[1], pairs)))


def _origin(url: str) -> tuple[str, str]:
    parts = urlsplit(url)
    host = parts.netloc.rpartition("@")[2].lower()
    default_port = ":443" if parts.scheme == "https" else ":80"
    return parts.scheme, host.removesuffix(default_port)


def _from_netrc(env: Mapping[str, str], host: str) -> str | None:
    home = env.get("HOME") or os.path.expanduser("~")
    paths = [os.path.join(home, ".netrc"), os.path.join(home, "_netrc")]
    if chosen := env.get("NETRC"):
        paths = [os.path.expanduser(chosen)]
    for path in paths:
        try:
            # Not `authenticators`, whose default entry would go to every host that a project names.
            hosts = netrc.netrc(path).hosts
        except (OSError, UnicodeError, netrc.NetrcParseError):
            continue
        if host in hosts:
            login, _, password = hosts[host]
            return f"{login}:{password}"
    return None
