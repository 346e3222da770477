"""Cutting the last block off a finished deflate stream, so that another stream can follow it.

libdeflate always marks its last block as final, and does not say at which bit that block starts. So the
start is searched for from the end, and proven by inflating from there.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from itertools import chain

from wheelset.archive.inflate import WINDOW, InflateError, inflater

# Bit: value, in the header of a block with codes of its own (RFC 1951, 3.2.7) that has 29 or 30 distance codes
# and at least 12 code lengths. Nearly all blocks of machine code do. If the last does not, the one before will serve.
_HEADER = {1: 0, 2: 1, 9: 0, 10: 1, 11: 1, 12: 1, 16: 1}
# Nine in ten also have 30 distance codes and at least 273 length codes, which leaves a quarter of the false starts.
_USUAL_HEADER = _HEADER | {7: 1, 8: 1}
# How much of a complete code a symbol takes, by its length in bits. An unused one has the length 0.
_WHOLE_CODE = 128
_SHARES = (0, 64, 32, 16, 8, 4, 2, 1)
_SHARES_OF_TWO = [high + low for high in _SHARES for low in _SHARES]
_SHARES_OF_FOUR = [high + low for high in _SHARES_OF_TWO for low in _SHARES_OF_TWO]
_STEP = 4 << 10
_SEARCHED = 96 << 10
# Two blocks. libdeflate ends one after some 300,000 bytes at the latest.
_LONGEST_TAIL = 640 << 10
# That many bytes cannot come out right by chance.
_SHORTEST_PROOF = 1 << 10


def cut_last_block(stream: bytes, data: bytes) -> tuple[bytes, int] | None:
    """An open stream that ends on a byte boundary, and how much of `data` it holds. None if no start is found."""
    for bit in chain(_candidates(stream, _USUAL_HEADER), _candidates(stream, _HEADER)):
        if not _codes_add_up(stream, bit):
            continue
        with suppress(*InflateError):
            if size := _proven_size(_from_bit(stream, bit, _SEARCHED), data):
                return _closed_at(stream, bit), len(data) - size
    return None


def _candidates(stream: bytes, header: dict[int, int]) -> Iterator[int]:
    """The bits at which the header may start, the last first. Integers test all bits of a step at once."""
    for end in range(len(stream), max(0, len(stream) - _SEARCHED), -_STEP):
        start = max(0, end - _STEP)
        # A header that starts in the step's last byte reaches into the three after it.
        ones = int.from_bytes(stream[start : end + 3], "little")
        zeros = ~ones
        matches = (1 << 8 * (end - start)) - 1
        for position, value in header.items():
            if value:
                matches &= ones >> position
            else:
                matches &= zeros >> position
        while matches:
            last = matches.bit_length() - 1
            matches ^= 1 << last
            yield 8 * start + last


def _codes_add_up(stream: bytes, bit: int) -> bool:
    """Whether the header's first code lengths, of three bits each, make a complete code. Few false ones do.

    An inflater would say the same, but it lets go of Python's global lock, which then is slow to get back.
    """
    start, shift = divmod(bit, 8)
    header = int.from_bytes(stream[start : start + 11], "little") >> shift
    count = 4 + (header >> 13 & 15)
    lengths = header >> 17 & ((1 << 3 * count) - 1)
    total = (
        _SHARES_OF_FOUR[lengths & 0xFFF]
        + _SHARES_OF_FOUR[lengths >> 12 & 0xFFF]
        + _SHARES_OF_FOUR[lengths >> 24 & 0xFFF]
        + _SHARES_OF_FOUR[lengths >> 36 & 0xFFF]
        + _SHARES_OF_FOUR[lengths >> 48]
    )
    return total == _WHOLE_CODE


def _from_bit(stream: bytes, bit: int, count: int) -> bytes:
    """Up to `count` bytes of the stream, shifted so that they start at `bit`."""
    start, shift = divmod(bit, 8)
    piece = stream[start : start + count]
    shifted = int.from_bytes(piece, "little") >> shift
    return shifted.to_bytes(len(piece), "little")


def _proven_size(block: bytes, data: bytes) -> int:
    """How many bytes the stream holds from this block on, if they are exactly the end of `data`; otherwise 0."""
    # A window of zeros gives the wrong bytes, but the right number of them.
    size = len(inflater(bytes(WINDOW)).decompress(block, _LONGEST_TAIL))
    if not _SHORTEST_PROOF <= size <= len(data):
        return 0
    proof = inflater(data[-size - WINDOW : -size])
    is_the_end = proof.decompress(block, size + 1) == data[-size:] and proof.eof
    # Shifting may have left one byte of padding over.
    if is_the_end and len(proof.unused_data) <= 1:
        return size
    return 0


def _closed_at(stream: bytes, bit: int) -> bytes:
    """An empty stored block takes the place of the last one: three zero bits, padding, and its two lengths."""
    whole, used = divmod(bit, 8)
    last = bytes([stream[whole] & ((1 << used) - 1)])
    if used + 3 > 8:
        last += b"\x00"
    return b"".join((memoryview(stream)[:whole], last, b"\x00\x00\xff\xff"))
