"""An HTTP client with retries, timeouts, proxies, ranges, and credentials that stay with their host."""

from __future__ import annotations

import base64
import netrc
import re
import ssl
import time
import urllib.request
from collections.abc import Callable, Mapping
from http.client import HTTPException, HTTPResponse, IncompleteRead, InvalidURL
from typing import NamedTuple, TypeVar
from urllib.error import HTTPError, URLError
from urllib.parse import unquote, urljoin, urlsplit, urlunsplit

from wheelset import __version__
from wheelset.host import report
from wheelset.host.errors import WheelsetError
from wheelset.host.redaction import hide_credentials

T = TypeVar("T")

_ATTEMPTS = 4
_DEFAULT_TIMEOUT = 30.0
_MAX_REDIRECTS = 10
_REDIRECT_STATUSES = (301, 302, 303, 307, 308)
_TRANSIENT_STATUSES = (408, 429, 500, 502, 503, 504)
# S3 answers 403 for a file that does not exist.
_NOT_FOUND_STATUSES = (403, 404, 410)
_PARTIAL_CONTENT = 206
_MIN_RANGE_SIZE = 64 << 10


class NotFound(WheelsetError):
    """The server has no such file or page."""


class CutOff(OSError):
    """A response ended early, and the request may be tried again."""


_CONNECTION_ERRORS = (URLError, HTTPException, ConnectionError, TimeoutError, ssl.SSLError, CutOff)


class _Origin(NamedTuple):
    scheme: str
    host: str
    """With the port, and without credentials."""

    @classmethod
    def of(cls, url: str) -> _Origin:
        parts = urlsplit(url)
        return cls(parts.scheme, parts.netloc.rpartition("@")[2].lower())


def redact(url: str) -> str:
    """A URL without its password and query, either of which may be a secret."""
    # A password with a bare "/", "?" or "#" would not be split off.
    parts = urlsplit(hide_credentials(url))
    host = parts.netloc.rpartition("@")[2]
    query = "..." if parts.query else ""
    return urlunsplit((parts.scheme, host, parts.path, query, ""))


class _NoRedirects(urllib.request.HTTPRedirectHandler):
    """Leaves redirects to the client, which chooses the credentials anew for each one."""

    def redirect_request(self, *_: object, **__: object) -> None:
        return None


class Client:
    def __init__(self, env: Mapping[str, str]) -> None:
        self._env = env
        self._timeout = _timeout(env)
        self._credentials: dict[_Origin, str] = {}
        self._openers: dict[str, urllib.request.OpenerDirector] = {}

    def fetch(
        self, url: str, consume: Callable[[HTTPResponse], T], headers: Mapping[str, str] | None = None
    ) -> T:
        """Request a URL and pass the response to `consume`, which is called again if the connection drops."""
        for attempt in range(1, _ATTEMPTS + 1):
            try:
                with self._open(url, headers or {}) as response:
                    return consume(response)
            except HTTPError as error:
                error.close()
                reason = f"the server answered {error.code} {error.reason}"
                if error.code not in _TRANSIENT_STATUSES:
                    raise _status_error(error.code, f"cannot fetch {redact(url)}: {reason}") from None
            except (ValueError, InvalidURL):
                raise WheelsetError(f"{redact(url)} is not a valid URL", "check the address") from None
            except _CONNECTION_ERRORS as error:
                reason = _describe_connection_error(error)
            if attempt < _ATTEMPTS:
                report.detail(f"{redact(url)}: {reason}; trying again")
                time.sleep(0.1 * 3 ** (attempt - 1))
        raise WheelsetError(
            f"cannot fetch {redact(url)} in {_ATTEMPTS} attempts: {reason}",
            "check the network and any proxy, then try again",
        )

    def _open(self, url: str, headers: Mapping[str, str]) -> HTTPResponse:
        """Send a request and follow its redirects."""
        for _ in range(_MAX_REDIRECTS):
            parts = urlsplit(url)
            bare_url = urlunsplit((parts.scheme, _Origin.of(url).host, parts.path, parts.query, ""))
            request = urllib.request.Request(bare_url, headers=self._headers(url, headers))
            try:
                response: HTTPResponse = self._opener(parts.scheme).open(request, timeout=self._timeout)
                return response
            except HTTPError as error:
                if error.code not in _REDIRECT_STATUSES or "Location" not in error.headers:
                    raise
                error.close()
                url = urljoin(bare_url, error.headers["Location"])
            if urlsplit(url).scheme not in ("https", parts.scheme):
                raise WheelsetError(
                    f"{redact(bare_url)} redirects to {redact(url)}, which is less secure",
                    "use that address directly if you trust it",
                )
        raise WheelsetError(f"{redact(url)} redirects without end", "check the address")

    def _headers(self, url: str, extra: Mapping[str, str]) -> dict[str, str]:
        headers = {"User-Agent": f"wheelset/{__version__}", **extra}
        if credentials := self._credentials_for(url):
            headers["Authorization"] = "Basic " + base64.b64encode(credentials.encode()).decode()
        return headers

    def _credentials_for(self, url: str) -> str | None:
        """The "user:password" for a URL: its own, that of an earlier URL, or that in .netrc.

        Those of URLs are kept by scheme, host and port, so neither a redirect nor a link takes them elsewhere.
        """
        parts = urlsplit(url)
        origin = _Origin.of(url)
        if parts.username is not None:
            self._credentials[origin] = f"{unquote(parts.username)}:{unquote(parts.password or '')}"
        if origin in self._credentials:
            return self._credentials[origin]
        return _netrc_credentials(self._env.get("NETRC"), parts.hostname or "")

    def _opener(self, scheme: str) -> urllib.request.OpenerDirector:
        if scheme not in self._openers:
            handlers: list[urllib.request.BaseHandler] = [_NoRedirects()]
            if scheme == "https":
                bundle = self._env.get("PIP_CERT") or self._env.get("REQUESTS_CA_BUNDLE")
                context = ssl.create_default_context(cafile=bundle)
                handlers.append(urllib.request.HTTPSHandler(context=context))
            self._openers[scheme] = urllib.request.build_opener(*handlers)
        return self._openers[scheme]


def _timeout(env: Mapping[str, str]) -> float:
    text = env.get("PIP_TIMEOUT") or env.get("PIP_DEFAULT_TIMEOUT") or ""
    if re.fullmatch(r"\d+(\.\d+)?", text):
        return float(text)
    return _DEFAULT_TIMEOUT


def _netrc_credentials(path: str | None, host: str) -> str | None:
    try:
        # Not `authenticators`, whose default entry would go to every host.
        hosts = netrc.netrc(path).hosts
    except (OSError, netrc.NetrcParseError):
        return None
    if host not in hosts:
        return None
    login, _, password = hosts[host]
    return f"{login}:{password}"


def _status_error(status: int, message: str) -> WheelsetError:
    hint = "check the address"
    if status in (401, 403):
        hint = "put credentials in the URL or in ~/.netrc"
    if status in _NOT_FOUND_STATUSES:
        return NotFound(message, hint)
    return WheelsetError(message, hint)


def _describe_connection_error(error: Exception) -> str:
    if isinstance(error, CutOff | IncompleteRead):
        return "the download was cut off"
    return str(getattr(error, "reason", error))


class _Piece(NamedTuple):
    start: int
    data: bytes


class RangeSource:
    """A remote file, of which only the pieces that are asked for are fetched."""

    def __init__(self, client: Client, url: str, size: int, tail: bytes) -> None:
        self.size = size
        self._client = client
        self._url = url
        self._pieces = [_Piece(size - len(tail), tail)]

    @classmethod
    def open(cls, client: Client, url: str) -> RangeSource | None:
        """Fetch the end of a file, where a zip's directory is. None if the server does not serve ranges."""
        tail_size = 2 * _MIN_RANGE_SIZE

        def consume(response: HTTPResponse) -> RangeSource | None:
            content_range = re.fullmatch(r"bytes \d+-\d+/(\d+)", response.headers.get("Content-Range", ""))
            if response.status != _PARTIAL_CONTENT or content_range is None:
                return None
            size = int(content_range[1])
            return cls(client, url, size, response.read(2 * tail_size))

        try:
            return client.fetch(url, consume, {"Range": f"bytes=-{tail_size}"})
        except NotFound:
            raise
        except WheelsetError:
            return None

    def read_at(self, offset: int, count: int) -> bytes:
        count = min(count, self.size - offset)
        if count <= 0:
            return b""
        for piece in self._pieces:
            skip = offset - piece.start
            if skip >= 0 and skip + count <= len(piece.data):
                return piece.data[skip : skip + count]
        end = min(self.size, offset + max(count, _MIN_RANGE_SIZE))
        data = self._fetch_range(offset, end)
        self._pieces.append(_Piece(offset, data))
        return data[:count]

    def _fetch_range(self, start: int, end: int) -> bytes:
        def consume(response: HTTPResponse) -> bytes:
            data = response.read(end - start)
            if response.status != _PARTIAL_CONTENT or len(data) != end - start:
                raise CutOff
            return data

        return self._client.fetch(self._url, consume, {"Range": f"bytes={start}-{end - 1}"})
