"""The deflate implementations, and which of them each preset uses."""

from __future__ import annotations

import importlib
import zlib
from dataclasses import dataclass
from functools import cache
from typing import Any

from wheelset.archive.inflate import WINDOW
from wheelset.archive.splice import cut_last_block
from wheelset.host.errors import WheelsetError

# codec: (module, distribution)
_CODECS = {
    "zlib": ("zlib", "zlib"),
    "zlib-ng": ("zlib_ng.zlib_ng", "zlib-ng"),
    "libdeflate": ("deflate", "deflate"),
    "isal": ("isal.isal_zlib", "isal"),
}

# preset: the codecs, best first, with their levels. docs/performance.md has the measurements behind them.
_PRESETS = {
    "release": {"libdeflate": 4, "zlib-ng": 6, "zlib": 6, "isal": 3},
    "fast": {"isal": 1, "libdeflate": 1, "zlib-ng": 2, "zlib": 1},
    "small": {"libdeflate": 7, "zlib": 9, "zlib-ng": 9, "isal": 3},
}


@cache
def _load(codec: str) -> Any:
    try:
        return importlib.import_module(_CODECS[codec][0])
    except ImportError:
        return None


def _version(codec: str) -> str:
    if codec == "zlib":
        return zlib.ZLIB_RUNTIME_VERSION
    return str(importlib.import_module(_CODECS[codec][0].partition(".")[0]).__version__)


@dataclass(frozen=True)
class Compressor:
    """Equal compressors turn equal input into equal bytes."""

    whole: tuple[str, int]
    streaming: tuple[str, int]
    """The same, unless that is libdeflate, which can neither be primed nor leave a stream open."""

    def __str__(self) -> str:
        steps = dict.fromkeys((self.whole, self.streaming))
        return ", ".join(f"{codec} {_version(codec)} level {level}" for codec, level in steps)

    @property
    def chunk_size(self) -> int:
        """Without priming, each chunk starts badly, and its end must be searched for. Larger ones make both rare."""
        return 4 << 20 if self.whole != self.streaming else 1 << 20

    def compress(self, data: bytes) -> bytes | None:
        """A complete deflate stream, or None if the data is better stored."""
        if not data or self._hopeless(data):
            return None
        codec, level = self.whole
        if codec == "libdeflate":
            packed = _load(codec).deflate_compress(data, level)
        else:
            stream = _load(codec).compressobj(level, zlib.DEFLATED, -15)
            packed = stream.compress(data) + stream.flush()
        return packed if len(packed) < len(data) else None

    def compress_chunk(self, data: bytes, before: bytes) -> bytes:
        """Part of a stream, ended on a byte boundary. `before` is the end of the part before it."""
        if self._hopeless(data):
            return _open_stream("zlib", 0, data, b"")
        head, done = b"", 0
        if self.whole[0] == "libdeflate":
            head, done = cut_last_block(_load("libdeflate").deflate_compress(data, self.whole[1]), data) or (
                b"",
                0,
            )
        before = (before + data[max(0, done - WINDOW) : done])[-WINDOW:]
        return head + _open_stream(*self.streaming, data[done:], before)

    def _hopeless(self, data: bytes) -> bool:
        """Whether a sample shows data that is compressed already, such as GPU kernels or images."""
        if len(data) < 256 << 10:
            return False
        stride = len(data) // 16
        sample = b"".join(data[start : start + 1024] for start in range(0, 16 * stride, stride))
        # Text and code leave byte values unused in a sample of this size; compressed data never does.
        if len(set(sample[::4])) < 256:
            return False
        # A short period hides from the samples, so one window's worth is tried as well.
        sample += data[stride : stride + WINDOW + 1024]
        return len(_load(self.streaming[0]).compress(sample, 2)) > 0.98 * len(sample)


def _open_stream(codec: str, level: int, data: bytes, before: bytes) -> bytes:
    stream = _load(codec).compressobj(level, zlib.DEFLATED, -15, **({"zdict": before} if before else {}))
    return bytes(stream.compress(data) + stream.flush(zlib.Z_SYNC_FLUSH))


END_OF_STREAM = b"\x03\x00"


def compressor(preset: str, pin: str | None = None) -> Compressor | None:
    """The compressor for a preset; None stores. `pin` is the `codec` setting."""
    if preset == "none":
        return None
    allowed = _pinned(pin) if pin else [codec for codec in _CODECS if codec != "isal" or preset == "fast"]
    usable = [
        (codec, level) for codec, level in _PRESETS[preset].items() if codec in allowed and _load(codec)
    ]
    streaming = next((choice for choice in usable if choice[0] != "libdeflate"), None)
    if streaming is None:
        raise WheelsetError(
            f"codec={pin} cannot compress large files", f"add a second codec: codec={pin},zlib-ng"
        )
    return Compressor(usable[0], streaming)


def _pinned(pin: str) -> list[str]:
    codecs = []
    for item in pin.split(","):
        codec, _, version = (word.strip() for word in item.partition("=="))
        if codec not in _CODECS:
            raise WheelsetError(
                f'codec names "{codec}", which is unknown', f"use any of: {', '.join(_CODECS)}"
            )
        if not _load(codec) or version not in ("", _version(codec)):
            found = f"version {_version(codec)} is installed" if _load(codec) else "it is not installed"
            wanted = _CODECS[codec][1] + (f"=={version}" if version else "")
            raise WheelsetError(
                f"codec pins {item.strip()}, but {found}", f'add "{wanted}" to build-system.requires'
            )
        codecs.append(codec)
    return codecs
