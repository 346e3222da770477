"""Reads a remote zip in pieces, so that a wheel's build record costs no whole download."""

from __future__ import annotations

import re
from http import HTTPStatus
from typing import TYPE_CHECKING, NamedTuple

from wheelset.produce.precompiled.network import CutOff, Refused

if TYPE_CHECKING:
    from urllib3 import BaseHTTPResponse

    from wheelset.produce.precompiled.http import Client

_MIN_RANGE_SIZE = 64 << 10
_TAIL_SIZE = 2 * _MIN_RANGE_SIZE


class _Piece(NamedTuple):
    start: int
    data: bytes


class RangeSource:
    """A remote file, of which only the pieces that are asked for are fetched."""

    def __init__(self, client: Client, url: str, size: int) -> None:
        self.size = size
        self._client = client
        self._url = url
        # A zip's directory is at its end, and a wheel's metadata just before that.
        start = max(0, size - _TAIL_SIZE)
        self._pieces = [_Piece(start, self._fetch_range(start, size))]

    @classmethod
    def open(cls, client: Client, url: str) -> RangeSource | None:
        """None if the server does not serve ranges."""
        try:
            # The first byte tells the size. PyPI refuses "the last N bytes", and a signed URL refuses HEAD.
            size = client.fetch(url, _total_size, {"Range": "bytes=0-0"})
        except Refused:
            return None
        if not size:
            return None
        return cls(client, url, size)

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
        def consume(response: BaseHTTPResponse) -> bytes:
            data = response.read(end - start)
            if response.status != HTTPStatus.PARTIAL_CONTENT or len(data) != end - start:
                raise CutOff
            return data

        return self._client.fetch(self._url, consume, {"Range": f"bytes={start}-{end - 1}"})


def _total_size(response: BaseHTTPResponse) -> int | None:
    content_range = re.fullmatch(r"bytes 0-0/(\d+)", response.headers.get("Content-Range", ""))
    if response.status != HTTPStatus.PARTIAL_CONTENT or content_range is None:
        return None
    # A connection is used again only if its response was read.
    response.read(1)
    return int(content_range[1])
