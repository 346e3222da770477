"""The one place where text that people wrote is decoded."""

from __future__ import annotations

import codecs
import os

from wheelset.host.errors import WheelsetError

MAX_TEXT_SIZE = 64 << 20

# UTF-32 comes first because its little-endian mark starts with UTF-16's.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)

_TRUE = frozenset({"1", "true", "t", "yes", "y", "on", "enable", "enabled", "found"})
_FALSE = frozenset("0 false f no n off disable disabled notfound none null nil undefined n/a".split()) | {""}  # noqa: SIM905
BOOLEAN_WORDS = _TRUE | _FALSE


def read_text(path: str | os.PathLike[str], label: str | None = None) -> str:
    """A file's text with plain newlines, whatever its byte-order mark and line ends."""
    label = label or os.fspath(path)
    try:
        with open(path, "rb") as file:
            data = file.read(MAX_TEXT_SIZE + 1)
    except OSError as error:
        raise WheelsetError(f"cannot read {label}: {error.strerror}", "check the path's spelling") from None
    if len(data) > MAX_TEXT_SIZE:
        raise WheelsetError(f"{label} is larger than 64 MiB", "check that the path names the right file")
    return decode(data, label)


def decode(data: bytes, label: str) -> str:
    encoding = _encoding(data)
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise WheelsetError(
            f"{label}:{line} is not valid {encoding.upper()}", "save the file as UTF-8"
        ) from None
    if "\0" in text:
        raise WheelsetError(f"{label} holds NUL bytes, so it is not text", "save the file as UTF-8")
    # Ctrl-Z is the end-of-file mark that `copy /a` and some Windows editors append.
    return text.lstrip("\ufeff").removesuffix("\x1a").replace("\r\n", "\n").replace("\r", "\n")


def _encoding(data: bytes) -> str:
    for mark, encoding in _MARKS:
        if data.startswith(mark):
            return encoding
    if len(data) >= 2 and len(data) % 2 == 0 and data[:2].count(0) == 1:
        return "utf-16-le" if data[1] == 0 else "utf-16-be"
    return "utf-8"


def as_boolean(word: str) -> bool | None:
    """What a switch's spelling means, or None for a word that is neither true nor false."""
    word = "".join(word.lower().split())
    return True if word in _TRUE else False if word in _FALSE else None
