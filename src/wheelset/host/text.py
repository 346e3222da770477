"""The one place where text that people wrote is decoded."""

from __future__ import annotations

import json
import os

from wheelset.host.errors import WheelsetError

MAX_TEXT_SIZE = 64 << 20

_TRUE = frozenset({"1", "true", "t", "yes", "y", "on", "enable", "enabled", "found"})
_FALSE = frozenset(
    {"", "0", "false", "f", "no", "n", "off", "disable", "disabled", "notfound"}
    | {"none", "null", "nil", "undefined", "n/a"}
)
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
    """The text of UTF-8, UTF-16 or UTF-32 data, with plain newlines. `label` names it in errors."""
    encoding = json.detect_encoding(data)
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        name = encoding.removesuffix("-sig").upper()
        raise WheelsetError(f"{label}:{line} is not valid {name}", "save the file as UTF-8") from None
    if "\0" in text:
        raise WheelsetError(f"{label} holds NUL bytes, so it is not text", "save the file as UTF-8")
    # A tool that adds a byte-order mark does not always look for one that is there already.
    text = text.lstrip("\ufeff")
    # Ctrl-Z is the end-of-file mark that `copy /a` and some Windows editors append.
    text = text.removesuffix("\x1a")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def as_boolean(word: str) -> bool | None:
    """What a switch's spelling means, or None for a word that is neither true nor false."""
    word = "".join(word.lower().split())
    if word in _TRUE:
        return True
    if word in _FALSE:
        return False
    return None
