"""What the previous install build read in its binaries, so that an untouched one is not read again."""

from __future__ import annotations

import json
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from wheelset import __version__
from wheelset.binary import Binary, read_binary
from wheelset.binary.model import Exports
from wheelset.binary.stored import RecalledExports, from_json, to_json
from wheelset.host import storage
from wheelset.host.errors import WheelsetError
from wheelset.wheel.content import Content
from wheelset.wheel.stamps import Stamps

FORMAT = 2
# Another version of wheelset may read more out of the same file.
_HEADER = f"{FORMAT} wheelset {__version__}"
# A smaller file is read about as fast as its description.
_SMALLEST_FILE = 64 << 10


class Descriptions:
    """Descriptions by their files' stamps, kept in the file at `path`. Without a sound one, every binary is read."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._current: dict[str, Binary] = {}

    @cached_property
    def _stamps(self) -> Stamps:
        return Stamps(self._path.with_name(self._path.name + ".clock"))

    @cached_property
    def _previous(self) -> dict[str, Any]:
        return dict(storage.load_checked(self._path, _HEADER) or {})

    def read(self, content: Content, label: str) -> Binary | None:
        """The same as `read_binary`."""
        if content.size < _SMALLEST_FILE or not (stamp := self._stamps.of(content)):
            return read_binary(content, label)
        if stamp in self._current:
            return self._current[stamp]
        if stamp in self._previous:
            self._current[stamp] = from_json(self._previous[stamp], partial(_read_exports, content, label))
            return self._current[stamp]
        binary = read_binary(content, label)
        if binary is None:
            return None
        whole = binary.exports
        exports = RecalledExports(lambda: whole, whole.versions, whole.reexported)
        self._current[stamp] = replace(binary, exports=exports)
        return self._current[stamp]

    def save(self) -> None:
        if any(self._is_news(stamp, binary) for stamp, binary in self._current.items()):
            stored = {stamp: to_json(binary) for stamp, binary in self._current.items()}
            with suppress(OSError):
                storage.save_checked(self._path, _HEADER, json.dumps(stored))

    def _is_news(self, stamp: str, binary: Binary) -> bool:
        assert isinstance(binary.exports, RecalledExports)
        return stamp not in self._previous or binary.exports.has_learnt


def _read_exports(content: Content, label: str) -> Exports:
    binary = read_binary(content, label)
    if binary is None:
        raise WheelsetError(
            f"{label} changed while it was being packed", "build again once nothing writes to it"
        )
    return binary.exports
