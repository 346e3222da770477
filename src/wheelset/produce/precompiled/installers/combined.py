"""pip's and uv's configuration as one. A build cannot tell which of them the user relies on."""

from __future__ import annotations

import sys
import urllib.request
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from wheelset.produce.precompiled.installers.model import InstallerConfig, Login, Store
from wheelset.produce.precompiled.installers.pip import read_pip_config
from wheelset.produce.precompiled.installers.uv import read_uv_config
from wheelset.wheel.names import normalize


class Installers(NamedTuple):
    pip: InstallerConfig
    uv: InstallerConfig
    env: Mapping[str, str]

    @classmethod
    def read(cls, env: Mapping[str, str], root: Path) -> Installers:
        return cls(read_pip_config(env), read_uv_config(env, root), env)

    def stores_for(self, names: Sequence[str]) -> list[Store]:
        """Where either looks for a project that has one of these names. PyPI is last, and only if both would ask it."""
        links = self.pip.find_links + self.uv.find_links
        if self.pip.no_index or self.uv.no_index:
            return list(dict.fromkeys(links))
        of_uv = self.uv.indexes
        for name in map(normalize, names):
            if name in self.uv.pinned:
                of_uv = self.uv.pinned[name]
                break
        stores = links + [index for index in (*of_uv, *self.pip.indexes) if not index.is_public]
        if any(index.is_public for index in self.pip.indexes):
            stores += [index for index in of_uv if index.is_public]
        return list(dict.fromkeys(stores))

    def hides_pypi(self, holders: Collection[str]) -> bool:
        """Whether uv would not go on to PyPI, given the locations that have the project."""
        private = [index.location for index in self.uv.indexes if not index.is_public]
        return self.uv.stops_at_first_index and any(location in holders for location in private)

    @property
    def urls(self) -> list[str]:
        """Every location that is configured. Its credentials serve its whole host."""
        stores = [*self.pip.find_links, *self.pip.indexes, *self.uv.find_links, *self.uv.indexes]
        return [store.location for store in stores]

    @property
    def logins(self) -> list[Login]:
        return self.uv.logins

    @property
    def certificates(self) -> list[str]:
        return list(dict.fromkeys(self.pip.certificates + self.uv.certificates))

    @property
    def client_certificate(self) -> str | None:
        return self.pip.client_certificate or self.uv.client_certificate

    @property
    def insecure_hosts(self) -> list[str]:
        return self.pip.insecure_hosts + self.uv.insecure_hosts

    @property
    def timeout(self) -> float | None:
        return self.pip.timeout or self.uv.timeout

    @property
    def retries(self) -> int | None:
        if self.pip.retries is None:
            return self.uv.retries
        return self.pip.retries

    @property
    def proxies(self) -> dict[str, str]:
        """By scheme, with "all" and "no". An installer's own setting outranks the variables."""
        general = {}
        if not self.pip.ignores_proxy_variables:
            general = _proxy_variables(self.env)
            if not general and sys.platform in ("darwin", "win32"):
                general = urllib.request.getproxies()
        return general | self.uv.proxies | self.pip.proxies


def _proxy_variables(env: Mapping[str, str]) -> dict[str, str]:
    proxies = {}
    for scheme in ("http", "https", "all", "no"):
        variable = f"{scheme}_proxy"
        if value := env.get(variable, env.get(variable.upper())):
            proxies[scheme] = value
    return proxies
