"""HTTP for donors: retries, timeouts, proxies, ranges, and credentials that stay with their host."""

from __future__ import annotations

import base64
import http.client
import netrc
import re
import ssl
import time
import urllib.error
import urllib.request
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any, TypeVar
from urllib.parse import unquote, urljoin, urlsplit, urlunsplit

from wheelset import __version__
from wheelset.host import report
from wheelset.host.errors import WheelsetError

T = TypeVar("T")

_ATTEMPTS = 4
_MAX_REDIRECTS = 10
_TRANSIENT = (408, 429, 500, 502, 503, 504)


class NotFound(WheelsetError):
    pass


class CutOff(OSError):
    pass


def shown(url: str) -> str:
    """A URL without its password and query, either of which may be a secret."""
    parts = urlsplit(url)
    return urlunsplit(
        (parts.scheme, parts.netloc.rpartition("@")[2], parts.path, "..." * bool(parts.query), "")
    )


def _origin(url: str) -> tuple[str, str]:
    parts = urlsplit(url)
    return parts.scheme, parts.netloc.rpartition("@")[2].lower()


class _NoRedirects(urllib.request.HTTPRedirectHandler):
    def redirect_request(self, *_: Any, **__: Any) -> None:
        return None


class Client:
    def __init__(self, env: Mapping[str, str]) -> None:
        self._env = env
        timeout = env.get("PIP_TIMEOUT") or env.get("PIP_DEFAULT_TIMEOUT") or ""
        self._timeout = float(timeout) if re.fullmatch(r"\d+(\.\d+)?", timeout) else 30.0
        self._credentials: dict[tuple[str, str], str] = {}
        self._openers: dict[str, urllib.request.OpenerDirector] = {}

    def fetch(self, url: str, consume: Callable[[Any], T], headers: Mapping[str, str] | None = None) -> T:
        """`consume` gets the response, and is called again if the connection drops."""
        for attempt in range(1, _ATTEMPTS + 1):
            try:
                with self._open(url, headers or {}) as response:
                    return consume(response)
            except urllib.error.HTTPError as error:
                error.close()
                reason = f"the server answered {error.code} {error.reason}"
                if error.code not in _TRANSIENT:
                    hint = (
                        "put credentials in the URL or in ~/.netrc"
                        if error.code in (401, 403)
                        else "check the address"
                    )
                    raise (NotFound if error.code in (403, 404, 410) else WheelsetError)(
                        f"cannot fetch {shown(url)}: {reason}", hint
                    ) from None
            except (ValueError, http.client.InvalidURL):
                raise WheelsetError(f"{shown(url)} is not a valid URL", "check the address") from None
            except (
                urllib.error.URLError,
                http.client.HTTPException,
                ConnectionError,
                TimeoutError,
                ssl.SSLError,
                CutOff,
            ) as error:
                reason = (
                    "the download was cut off"
                    if isinstance(error, CutOff | http.client.IncompleteRead)
                    else str(getattr(error, "reason", error))
                )
            if attempt < _ATTEMPTS:
                report.detail(f"{shown(url)}: {reason}; trying again")
                time.sleep(0.1 * 3 ** (attempt - 1))
        raise WheelsetError(
            f"cannot fetch {shown(url)} in {_ATTEMPTS} attempts: {reason}",
            "check the network and any proxy, then try again",
        )

    def _open(self, url: str, headers: Mapping[str, str]) -> Any:
        for _ in range(_MAX_REDIRECTS):
            parts = urlsplit(url)
            bare = urlunsplit((*_origin(url), parts.path, parts.query, ""))
            request = urllib.request.Request(
                bare, headers={"User-Agent": f"wheelset/{__version__}", **headers, **self._authorization(url)}
            )
            try:
                return self._opener(parts.scheme).open(request, timeout=self._timeout)
            except urllib.error.HTTPError as error:
                if error.code not in (301, 302, 303, 307, 308) or "Location" not in error.headers:
                    raise
                error.close()
                url = urljoin(bare, error.headers["Location"])
            if urlsplit(url).scheme not in ("https", parts.scheme):
                raise WheelsetError(
                    f"{shown(bare)} redirects to {shown(url)}, which is less secure",
                    "use that address directly if you trust it",
                )
        raise WheelsetError(f"{shown(url)} redirects without end", "check the address")

    def _authorization(self, url: str) -> dict[str, str]:
        """Credentials are kept by scheme, host and port, so neither a redirect nor a link takes them elsewhere."""
        parts = urlsplit(url)
        if parts.username is not None:
            self._credentials[_origin(url)] = f"{unquote(parts.username)}:{unquote(parts.password or '')}"
        secret = self._credentials.get(_origin(url))
        with suppress(OSError, netrc.NetrcParseError):
            # Not `authenticators`, whose default entry would go to every host.
            if secret is None and (
                known := netrc.netrc(self._env.get("NETRC")).hosts.get(parts.hostname or "")
            ):
                secret = f"{known[0]}:{known[2]}"
        return {"Authorization": "Basic " + base64.b64encode(secret.encode()).decode()} if secret else {}

    def _opener(self, scheme: str) -> urllib.request.OpenerDirector:
        if scheme not in self._openers:
            bundle = self._env.get("PIP_CERT") or self._env.get("REQUESTS_CA_BUNDLE")
            secure = (
                [urllib.request.HTTPSHandler(context=ssl.create_default_context(cafile=bundle))]
                if scheme == "https"
                else []
            )
            self._openers[scheme] = urllib.request.build_opener(_NoRedirects, *secure)
        return self._openers[scheme]


class RangeSource:
    """A remote file, of which only the pieces that are asked for are fetched."""

    _PIECE = 64 << 10

    def __init__(self, client: Client, url: str, size: int, tail: bytes) -> None:
        self._client, self._url, self.size = client, url, size
        self._pieces = [(size - len(tail), tail)]

    @classmethod
    def open(cls, client: Client, url: str) -> RangeSource | None:
        """None if the server ignores ranges."""

        def consume(response: Any) -> RangeSource | None:
            total = re.fullmatch(r"bytes \d+-\d+/(\d+)", response.headers.get("Content-Range", ""))
            return (
                cls(client, url, int(total[1]), response.read(4 * cls._PIECE))
                if response.status == 206 and total
                else None
            )

        try:
            return client.fetch(url, consume, {"Range": f"bytes=-{2 * cls._PIECE}"})
        except WheelsetError as error:
            if isinstance(error, NotFound):
                raise
            return None

    def read_at(self, offset: int, count: int) -> bytes:
        count = min(count, self.size - offset)
        for start, data in self._pieces:
            if count <= 0 or (start <= offset and offset + count <= start + len(data)):
                return data[offset - start : offset - start + max(count, 0)]
        end = min(self.size, offset + max(count, self._PIECE))

        def consume(response: Any) -> bytes:
            data = response.read(end - offset)
            if response.status != 206 or len(data) != end - offset:
                raise CutOff
            return bytes(data)

        self._pieces.append(
            (offset, self._client.fetch(self._url, consume, {"Range": f"bytes={offset}-{end - 1}"}))
        )
        return self._pieces[-1][1][:count]
