"""The deflate implementations, and which of them each preset uses."""

from __future__ import annotations

import importlib
import zlib
from dataclasses import dataclass
from functools import cache
from typing import Any

from wheelset.errors import WheelsetError

WINDOW = 32 << 10

# codec: (module, distribution)
_CODECS = {
    "zlib": ("zlib", "zlib"),
    "zlib-ng": ("zlib_ng.zlib_ng", "zlib-ng"),
    "libdeflate": ("deflate", "deflate"),
    "isal": ("isal.isal_zlib", "isal"),
}

# preset: (choices for a whole file, choices for the chunks of a large one), best first, with levels.
# libdeflate is the fastest for its size, but it always ends its stream, so its chunks do not join.
# In `release`, libdeflate's smaller output pays for zlib-ng's larger one: see docs/performance.md.
_PRESETS = {
    "release": ({"libdeflate": 5, "zlib-ng": 6, "zlib": 6, "isal": 3}, {"zlib-ng": 5, "zlib": 6, "isal": 3}),
    "fast": ({"isal": 1, "libdeflate": 1, "zlib-ng": 2, "zlib": 1}, {"isal": 1, "zlib-ng": 2, "zlib": 1}),
    "small": ({"libdeflate": 7, "zlib": 9, "zlib-ng": 9, "isal": 3}, {"zlib": 6, "zlib-ng": 9, "isal": 3}),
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


_zlib = _load("zlib-ng") or zlib
InflateError: tuple[type[Exception], ...] = (_zlib.error, zlib.error)


def crc32(data: bytes | memoryview, value: int = 0) -> int:
    return int(_zlib.crc32(data, value))


def inflater() -> Any:
    return _zlib.decompressobj(-15)


@dataclass(frozen=True)
class Compressor:
    """Equal compressors turn equal input into equal bytes."""

    whole: tuple[str, int]
    chunked: tuple[str, int]

    def __str__(self) -> str:
        steps = dict.fromkeys((self.whole, self.chunked))
        return ", ".join(f"{codec} {_version(codec)} level {level}" for codec, level in steps)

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
        """Part of a stream: primed with the bytes before it, and ended on a byte boundary."""
        codec, level = ("zlib", 0) if self._hopeless(data) else self.chunked
        primer = {"zdict": before} if before else {}
        stream = _load(codec).compressobj(level, zlib.DEFLATED, -15, **primer)
        return bytes(stream.compress(data) + stream.flush(zlib.Z_SYNC_FLUSH))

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
        return len(_load(self.chunked[0]).compress(sample, 2)) > 0.98 * len(sample)


END_OF_STREAM = b"\x03\x00"


def compressor(preset: str, pin: str | None = None) -> Compressor | None:
    """The compressor for a preset; None stores. `pin` is the `codec` setting."""
    if preset == "none":
        return None
    allowed = _pinned(pin) if pin else [codec for codec in _CODECS if codec != "isal" or preset == "fast"]
    whole, chunked = (
        next(((codec, level) for codec, level in choices.items() if codec in allowed and _load(codec)), None)
        for choices in _PRESETS[preset]
    )
    if whole is None or chunked is None:
        raise WheelsetError(
            f"codec={pin} cannot compress large files", f"add a second codec: codec={pin},zlib-ng"
        )
    return Compressor(whole, chunked)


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
