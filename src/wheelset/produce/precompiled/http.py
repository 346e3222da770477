"""Requests through urllib3, which brings connections, TLS, proxies, retries and Retry-After."""

from __future__ import annotations

import base64
import warnings
from collections.abc import Callable, Mapping
from typing import TypeVar
from urllib.parse import urljoin, urlsplit

import urllib3
from urllib3 import BaseHTTPResponse, exceptions

from wheelset import __version__
from wheelset.host import report
from wheelset.host.errors import WheelsetError
from wheelset.produce.precompiled.credentials import Credentials
from wheelset.produce.precompiled.installers.combined import Installers
from wheelset.produce.precompiled.network import CutOff, Refused
from wheelset.produce.precompiled.pools import Pools
from wheelset.produce.precompiled.urls import redact

T = TypeVar("T")

_DEFAULT_RETRIES = 3
_DEFAULT_TIMEOUT = 30.0
_OPTIONAL_CONNECT_TIMEOUT = 5.0
_LONGEST_RETRY_AFTER = 60.0
_MAX_REDIRECTS = 10
_TRANSIENT_STATUSES = (408, 429, 500, 502, 503, 504, 520, 527)
_NETWORK_HINT = "check the network and any proxy, then try again"


class _Retry(urllib3.Retry):
    def parse_retry_after(self, retry_after: str) -> float:
        """A server must not be able to stall a build for hours, or to fail it with a malformed header."""
        try:
            return min(super().parse_retry_after(retry_after), _LONGEST_RETRY_AFTER)
        except exceptions.InvalidHeader:
            return 0


class Client:
    def __init__(self, installers: Installers, *, is_optional: bool) -> None:
        self._is_offline = installers.uv.offline
        self._pools = Pools(installers)
        self._credentials = Credentials(installers)
        self._retries = _DEFAULT_RETRIES
        if installers.retries is not None:
            self._retries = installers.retries
        read_timeout = installers.timeout or _DEFAULT_TIMEOUT
        connect_timeout = read_timeout
        reconnects = self._retries
        if is_optional:
            connect_timeout = installers.timeout or _OPTIONAL_CONNECT_TIMEOUT
            reconnects = 1
        self._timeout = urllib3.Timeout(connect=connect_timeout, read=read_timeout)
        self._retry = _Retry(
            total=self._retries,
            connect=reconnects,
            read=reconnects,
            status_forcelist=_TRANSIENT_STATUSES,
            backoff_factor=0.2,
            raise_on_status=False,
        )

    def fetch(
        self, url: str, consume: Callable[[BaseHTTPResponse], T], headers: Mapping[str, str] | None = None
    ) -> T:
        """Request a URL and pass the response to `consume`, which is called again if the body is cut off."""
        if self._is_offline:
            raise WheelsetError(
                f"cannot fetch {redact(url)}: uv is configured to be offline",
                "set UV_OFFLINE=false, or use a folder",
            )
        for _ in range(self._retries + 1):
            with self._open(url, headers or {}) as response:
                try:
                    return consume(response)
                except (CutOff, exceptions.HTTPError) as error:
                    report.detail(f"{redact(url)} was cut off: {error}")
        raise WheelsetError(f"cannot fetch {redact(url)}: the download was cut off", _NETWORK_HINT)

    def _open(self, url: str, headers: Mapping[str, str]) -> BaseHTTPResponse:
        """Follow redirects here, since each address has its own proxy and credentials, and must not be less secure."""
        address = _with_plus_quoted(url)
        for _ in range(_MAX_REDIRECTS):
            try:
                response = self._request(address, headers)
                location = response.get_redirect_location()
                target = urlsplit(urljoin(address, location or ""))
            except ValueError:
                raise WheelsetError(
                    f"{redact(url)} is not a valid URL", "check that URL, and the proxy's if one is set"
                ) from None
            except exceptions.HTTPError as error:
                raise _connection_error(url, error) from None
            if not location and response.status < 300:
                return response
            response.close()
            if not location:
                raise _refusal(url, response)
            if target.scheme not in ("https", urlsplit(address).scheme):
                raise WheelsetError(
                    f"{redact(address)} redirects to {redact(target.geturl())}, which is less secure",
                    "use that address directly if you trust it",
                )
            address = target.geturl()
        raise WheelsetError(f"{redact(url)} redirects too many times", "check the address")

    def _request(self, url: str, extra_headers: Mapping[str, str]) -> BaseHTTPResponse:
        headers = {"User-Agent": f"wheelset/{__version__}"}
        if login := self._credentials.for_url(url):
            # urllib3 would encode it as Latin-1, which cannot hold every password.
            headers["Authorization"] = "Basic " + base64.b64encode(login.encode()).decode()
        parts = urlsplit(url)
        bare_url = parts._replace(netloc=parts.netloc.rpartition("@")[2], fragment="").geturl()
        with warnings.catch_warnings():
            # Only a host that the user has listed as trusted goes unverified.
            warnings.simplefilter("ignore", exceptions.InsecureRequestWarning)
            response = self._pools.for_url(parts).request(
                "GET",
                bare_url,
                headers={**headers, **extra_headers},
                retries=self._retry,
                timeout=self._timeout,
                redirect=False,
                preload_content=False,
                # Some servers call a .tar.gz gzip-encoded, and its digest is that of the bytes as they are sent.
                decode_content=False,
            )
        # urllib3 keeps only the path, and a page's links are relative to the whole address.
        response.url = bare_url
        return response


def _with_plus_quoted(url: str) -> str:
    """S3 reads the "+" of a local version as a space."""
    parts = urlsplit(url)
    folder, slash, name = parts.path.rpartition("/")
    return parts._replace(path=folder + slash + name.replace("+", "%2B")).geturl()


def _refusal(url: str, response: BaseHTTPResponse) -> Refused:
    hint = "check the address"
    if response.status in (401, 403):
        hint = "put credentials in the URL or in ~/.netrc"
    elif response.status in _TRANSIENT_STATUSES:
        hint = "try again later"
    message = f"cannot fetch {redact(url)}: the server answered {response.status} {response.reason}"
    return Refused(message, hint, response.status)


def _connection_error(url: str, error: BaseException) -> WheelsetError:
    """In the words of the first cause. urllib3's own hold its objects' addresses, and the URL's query."""
    through = ""
    while cause := error.__cause__ or next((arg for arg in error.args if isinstance(arg, Exception)), None):
        if isinstance(error, exceptions.ProxyError):
            through = " through the proxy"
        error = cause
    hint = _NETWORK_HINT
    if "CERTIFICATE_VERIFY_FAILED" in str(error):
        hint = "name the server's certificate authority in pip's cert, or in SSL_CERT_FILE"
    return WheelsetError(f"cannot fetch {redact(url)}{through}: {error}", hint)
