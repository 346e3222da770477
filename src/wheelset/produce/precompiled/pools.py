"""Sets urllib3 up with the proxies and certificates that pip and uv are configured with."""

from __future__ import annotations

import ipaddress
import os
import ssl
import urllib.request
from contextlib import suppress
from urllib.parse import SplitResult, unquote, urlsplit

import urllib3

from wheelset.host.errors import WheelsetError
from wheelset.produce.precompiled.installers.combined import Installers
from wheelset.produce.precompiled.urls import redact


class Pools:
    def __init__(self, installers: Installers) -> None:
        self._installers = installers
        self._managers: dict[tuple[str | None, bool, bool], urllib3.PoolManager] = {}

    def for_url(self, url: SplitResult) -> urllib3.PoolManager:
        proxy = _proxy_for(url, self._installers.proxies)
        uses_tls = url.scheme == "https" or (proxy or "").startswith("https:")
        verifies = not any(_names_host(host, url) for host in self._installers.insecure_hosts)
        key = (proxy, uses_tls, verifies)
        if key not in self._managers:
            self._managers[key] = self._manager(*key)
        return self._managers[key]

    def _manager(self, proxy: str | None, uses_tls: bool, verifies: bool) -> urllib3.PoolManager:
        context = None
        if uses_tls:
            context = _tls_context(self._installers, verifies)
        cert_reqs = ssl.CERT_REQUIRED if verifies else ssl.CERT_NONE
        if proxy is None:
            return urllib3.PoolManager(ssl_context=context, cert_reqs=cert_reqs)
        parts = urlsplit(proxy)
        if parts.scheme not in ("http", "https"):
            raise WheelsetError(
                f"the proxy {redact(proxy)} is not an HTTP proxy",
                "name one in https_proxy, or list the host in no_proxy",
            )
        headers = {}
        if parts.username is not None:
            login = f"{unquote(parts.username)}:{unquote(parts.password or '')}"
            headers = urllib3.make_headers(proxy_basic_auth=login)
        proxy_context = None
        if parts.scheme == "https":
            proxy_context = _tls_context(self._installers, verifies=True)
        return urllib3.ProxyManager(
            proxy,
            proxy_headers=headers,
            proxy_ssl_context=proxy_context,
            ssl_context=context,
            cert_reqs=cert_reqs,
        )


def _tls_context(installers: Installers, verifies: bool) -> ssl.SSLContext:
    context = ssl.create_default_context()
    if not verifies:
        context.check_hostname = False
        context.verify_mode = ssl.CERT_NONE
    path = None
    try:
        for path in installers.certificates:
            if os.path.isdir(path):
                context.load_verify_locations(capath=path)
            else:
                context.load_verify_locations(cafile=path)
        if path := installers.client_certificate:
            context.load_cert_chain(path)
    except OSError as error:
        raise WheelsetError(
            f"cannot use the certificate {path}: {error.strerror}",
            "name a PEM file in pip's cert or client-cert, or in the variable that holds this path",
        ) from None
    return context


def _names_host(entry: str, url: SplitResult) -> bool:
    """Whether an entry such as HOST, HOST:PORT or https://HOST covers a URL."""
    if entry == "*":
        return True
    if "://" not in entry:
        entry = f"//{entry}"
    with suppress(ValueError):
        named = urlsplit(entry)
        return named.hostname == url.hostname and named.port in (None, url.port or 443)
    return False


def _proxy_for(url: SplitResult, proxies: dict[str, str]) -> str | None:
    proxy = proxies.get(url.scheme) or proxies.get("all")
    if proxy is None or _is_exempt(url, proxies.get("no", "")):
        return None
    if "://" not in proxy:
        return f"http://{proxy}"
    return proxy


def _is_exempt(url: SplitResult, no_proxy: str) -> bool:
    # pip and uv also take networks such as 10.0.0.0/8, which the standard library does not.
    for entry in no_proxy.split(","):
        with suppress(ValueError):
            if ipaddress.ip_address(url.hostname or "") in ipaddress.ip_network(entry.strip(), strict=False):
                return True
    host = url.netloc.rpartition("@")[2]
    return bool(urllib.request.proxy_bypass_environment(host, {"no": no_proxy}))  # type: ignore[attr-defined]
