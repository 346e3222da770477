"""What a location says by itself: whether it is remote, its file's name, and the digest that it promises."""

from __future__ import annotations

import hashlib
import os
from pathlib import Path
from typing import NamedTuple
from urllib.parse import parse_qsl, unquote, urlsplit, urlunsplit
from urllib.request import url2pathname

from wheelset.host.errors import WheelsetError
from wheelset.host.redaction import hide_credentials
from wheelset.wheel.content import OnDisk

# Those that pip checks. SHA-256 comes first, since the cache knows its files by it.
HASH_NAMES = ("sha256", "sha512", "sha384", "sha224", "sha1", "md5")


def is_remote(location: str) -> bool:
    if not location.lower().startswith(("http://", "https://", "file:")):
        return False
    try:
        return urlsplit(location).scheme != "file"
    except ValueError:
        # The address may hold a password, and cannot be taken apart to hide it.
        raise WheelsetError(
            "the address of a precompiled wheel or a store is not a valid URL", "check its host and brackets"
        ) from None


def local_path(location: str, root: Path) -> Path:
    if location.startswith("file:"):
        return root / url2pathname(urlsplit(location).path)
    return root / os.path.expanduser(location)


def file_name(url: str) -> str:
    return unquote(urlsplit(url).path.rpartition("/")[2])


def redact(url: str) -> str:
    """A URL without its password and query, either of which may be a secret."""
    # A password with a bare "/", "?" or "#" would not be split off.
    parts = urlsplit(hide_credentials(url))
    host = parts.netloc.rpartition("@")[2]
    query = "..." if parts.query else ""
    return urlunsplit((parts.scheme, host, parts.path, query, ""))


def describe_location(location: str) -> str:
    if is_remote(location):
        return redact(location)
    return location


class Digest(NamedTuple):
    """What a fragment such as `#sha256=` promises."""

    algorithm: str
    value: str

    @classmethod
    def in_url(cls, url: str) -> Digest | None:
        fragment = dict(parse_qsl(urlsplit(url).fragment))
        for name in HASH_NAMES:
            if name in fragment:
                return cls(name, fragment[name].lower())
        return None

    def check(self, path: Path, url: str, sha256: str | None = None) -> None:
        """Refuse a file with another digest. Its `sha256`, if known, may spare reading it."""
        actual = sha256
        if actual is None or self.algorithm != "sha256":
            hasher = hashlib.new(self.algorithm, usedforsecurity=False)
            for block in OnDisk(path).blocks():
                hasher.update(block)
            actual = hasher.hexdigest()
        if actual != self.value:
            name = self.algorithm.upper().replace("SHA", "SHA-")
            raise WheelsetError(
                f"{redact(url)} has the {name} {actual}, and {self.value} was expected",
                f"correct the #{self.algorithm}= part, or do not use that file, "
                "which may be damaged or replaced",
            )
