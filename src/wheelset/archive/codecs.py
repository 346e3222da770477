"""The deflate implementations, and which of them each preset uses."""

from __future__ import annotations

import importlib
import zlib
from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple, cast

from wheelset.archive.inflate import RAW_DEFLATE, WINDOW
from wheelset.archive.splice import reopen
from wheelset.host.errors import WheelsetError

WHOLE_FILE_LIMIT = 16 << 20
"""Larger files are cut into chunks. At this size one core needs about a tenth of a second."""


class _Codec(NamedTuple):
    module: str
    distribution: str


class CodecLevel(NamedTuple):
    codec: str
    level: int


_CODECS = {
    "zlib": _Codec("zlib", "zlib"),
    "zlib-ng": _Codec("zlib_ng.zlib_ng", "zlib-ng"),
    "libdeflate": _Codec("deflate", "deflate"),
    "isal": _Codec("isal.isal_zlib", "isal"),
}
_NO_COMPRESSION = CodecLevel("zlib", 0)

# preset: the codecs, best first, with their levels. docs/performance.md has the measurements behind them.
_PRESETS = {
    "release": {"libdeflate": 4, "zlib-ng": 6, "zlib": 6, "isal": 3},
    "fast": {"isal": 1, "libdeflate": 1, "zlib-ng": 2, "zlib": 1},
    "small": {"libdeflate": 7, "zlib": 9, "zlib-ng": 9, "isal": 3},
}


@cache
def _load(codec: str) -> Any:
    """The codec's module, or None if it is not installed."""
    try:
        return importlib.import_module(_CODECS[codec].module)
    except ImportError:
        return None


def _version(codec: str) -> str:
    if codec == "zlib":
        return zlib.ZLIB_RUNTIME_VERSION
    package = _CODECS[codec].module.partition(".")[0]
    return str(importlib.import_module(package).__version__)


@dataclass(frozen=True)
class Compressor:
    """The codecs and levels to deflate with. Equal compressors turn equal input into equal bytes."""

    whole: CodecLevel
    streaming: CodecLevel
    """The same, unless that is libdeflate, which can neither be primed nor leave a stream open."""

    def __str__(self) -> str:
        used = [self.whole]
        if self.streaming != self.whole:
            used.append(self.streaming)
        return ", ".join(f"{codec} {_version(codec)} level {level}" for codec, level in used)

    @property
    def chunk_size(self) -> int:
        if self.whole == self.streaming:
            return 1 << 20
        # Without priming, each chunk starts badly, and its end must be searched for. Larger ones make both rare.
        return 4 << 20

    def compress(self, data: bytes) -> bytes | None:
        """A complete deflate stream, or None if the data is better stored."""
        if not data or self._is_incompressible(data):
            return None
        codec, level = self.whole
        if codec == "libdeflate":
            packed = _load(codec).deflate_compress(data, level)
        else:
            stream = _load(codec).compressobj(level, zlib.DEFLATED, RAW_DEFLATE)
            packed = stream.compress(data) + stream.flush()
        if len(packed) >= len(data):
            return None
        return cast(bytes, packed)

    def compress_chunk(self, data: bytes, before: bytes) -> bytes:
        """Part of a stream, ended on a byte boundary. `before` is the end of the part before it."""
        if self._is_incompressible(data):
            return _open_stream(_NO_COMPRESSION, data, b"")
        if self.whole.codec == "libdeflate":
            stream = _load("libdeflate").deflate_compress(data, self.whole.level)
            if reopen(stream, data):
                return cast(bytes, stream)
        return _open_stream(self.streaming, data, before)

    def _is_incompressible(self, data: bytes) -> bool:
        """Whether a sample shows data that is compressed already, such as GPU kernels or images."""
        if len(data) < 256 << 10:
            return False
        stride = len(data) // 16
        sample = b"".join(data[start : start + 1024] for start in range(0, 16 * stride, stride))
        # Text and code leave byte values unused in a sample of this size; compressed data never does.
        if len(set(sample[::4])) < 256:
            return False
        # Repeats with a short period do not show in the samples, so one window's worth is tried as well.
        sample += data[stride : stride + WINDOW + 1024]
        packed = _load(self.streaming.codec).compress(sample, 2)
        return len(packed) > 0.98 * len(sample)


STORING = Compressor(_NO_COMPRESSION, _NO_COMPRESSION)
"""Writes deflate's stored blocks, for a format that cannot hold plain data."""


def _open_stream(choice: CodecLevel, data: bytes, before: bytes) -> bytes:
    """Deflate `data` without a final block, so that more can follow."""
    module = _load(choice.codec)
    if before:
        stream = module.compressobj(choice.level, zlib.DEFLATED, RAW_DEFLATE, zdict=before)
    else:
        stream = module.compressobj(choice.level, zlib.DEFLATED, RAW_DEFLATE)
    return bytes(stream.compress(data) + stream.flush(zlib.Z_SYNC_FLUSH))


def compressor(preset: str, pin: str | None = None) -> Compressor | None:
    """The compressor for a preset, or None to store. `pin` is the `codec` setting."""
    if preset == "none":
        return None
    if pin:
        allowed = [_pinned_codec(item) for item in pin.split(",")]
    elif preset == "fast":
        allowed = list(_CODECS)
    else:
        allowed = [codec for codec in _CODECS if codec != "isal"]
    usable = []
    for codec, level in _PRESETS[preset].items():
        if codec in allowed and _load(codec):
            usable.append(CodecLevel(codec, level))
    streaming = [choice for choice in usable if choice.codec != "libdeflate"]
    if not streaming:
        raise WheelsetError(
            f"codec={pin} cannot compress large files", f"add a second codec: codec={pin},zlib-ng"
        )
    return Compressor(usable[0], streaming[0])


def _pinned_codec(item: str) -> str:
    """The codec that "name" or "name==version" asks for, which must be installed."""
    codec, _, version = item.partition("==")
    codec = codec.strip()
    version = version.strip()
    if codec not in _CODECS:
        raise WheelsetError(
            f'the codec setting names "{codec}", which is unknown', f"use any of: {', '.join(_CODECS)}"
        )
    if not _load(codec):
        fault = "it is not installed"
    elif version and version != _version(codec):
        fault = f"version {_version(codec)} is installed"
    else:
        return codec
    requirement = _CODECS[codec].distribution
    if version:
        requirement += f"=={version}"
    raise WheelsetError(
        f"codec pins {item.strip()}, but {fault}", f'add "{requirement}" to build-system.requires'
    )
