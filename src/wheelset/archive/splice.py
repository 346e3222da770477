"""Reopening a finished deflate stream, so that another stream can follow it.

libdeflate always marks its last block as final, and does not say at which bit that block starts. So the
start is searched for from the end, and the result is proven by inflating from there.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress

from wheelset.archive.inflate import WINDOW, InflateError, inflater

END_OF_STREAM = b"\x03\x00"
"""An empty final block."""

# Bit: value, in the header of a final block with codes of its own (RFC 1951, 3.2.7) and at least 12 code lengths.
_FINAL_BLOCK = {0: 1, 1: 0, 2: 1, 16: 1}
# libdeflate ends a block after some 300,000 bytes at the latest.
_LONGEST_BLOCK = 320 << 10
# Kinds of header, and how far from the end each is sought. Each known bit halves the false starts.
_SEARCHES = (
    # Most machine code and text: 30 distance codes, and at least 273 codes for literals and lengths.
    (_FINAL_BLOCK | {7: 1, 8: 1, 9: 0, 10: 1, 11: 1, 12: 1}, 96 << 10),
    # Data with few repeats, such as compressed GPU kernels: 2 distance codes.
    (_FINAL_BLOCK | {8: 1, 9: 0, 10: 0, 11: 0, 12: 0}, 96 << 10),
    # A short block: at least 17 distance codes.
    (_FINAL_BLOCK | {12: 1}, 8 << 10),
    # Nearly all others: 29 or 30 distance codes.
    (_FINAL_BLOCK | {9: 0, 10: 1, 11: 1, 12: 1}, _LONGEST_BLOCK),
)
# How much of a complete code a symbol takes, by its length in bits. An unused one has the length 0.
_WHOLE_CODE = 128
_SHARES = (0, 64, 32, 16, 8, 4, 2, 1)
_SHARES_OF_TWO = [high + low for high in _SHARES for low in _SHARES]
_SHARES_OF_FOUR = [high + low for high in _SHARES_OF_TWO for low in _SHARES_OF_TWO]
_STEP = 4 << 10
# That many bytes cannot come out right by chance.
_SHORTEST_PROOF = 1 << 10
# An empty stored block ends the stream on a byte boundary. It is three zero bits, padding and two lengths.
# Those bits fit in the padding that the stream has five times in eight, and otherwise need a byte more.
_ENDINGS = (b"\x00\x00\xff\xff", b"\x00\x00\x00\xff\xff")
# A block with codes of its own that holds nothing. Its length is odd, so a few in a row end at any bit of a byte.
_EMPTY_BLOCK = 0x35FFC10000000000081E004
_EMPTY_BLOCK_BITS = 93


def reopen(stream: bytearray, data: bytes) -> bool:
    """Make the stream of `data` end on a byte boundary, with no final block. False if its last block is not found."""
    for header, reach in _SEARCHES:
        for bit in _candidates(stream, header, reach):
            if _codes_add_up(stream, bit) and _reopen_at(stream, bit, data):
                return True
    return False


def _candidates(stream: bytearray, header: dict[int, int], reach: int) -> Iterator[int]:
    """The bits at which the header may start, the last first. Integers test all bits of a step at once."""
    for end in range(len(stream), max(0, len(stream) - reach), -_STEP):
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


def _codes_add_up(stream: bytearray, bit: int) -> bool:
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


def _reopen_at(stream: bytearray, bit: int, data: bytes) -> bool:
    """It changes nothing unless the last block starts at `bit`."""
    start, shift = divmod(bit, 8)
    not_final = stream[start] & ~(1 << shift)
    block = _after_empty_blocks(not_final, shift) + stream[start + 1 :]
    for ending in _ENDINGS:
        with suppress(*InflateError):
            if _gives_the_end(block + ending + END_OF_STREAM, data):
                stream[start] = not_final
                stream += ending
                return True
    return False


def _after_empty_blocks(byte: int, shift: int) -> bytes:
    """The start of a stream that ends with the bits of `byte` from `shift` on. An inflater cannot start mid-byte."""
    bits = 0
    count = 0
    while count % 8 != shift:
        bits |= _EMPTY_BLOCK << count
        count += _EMPTY_BLOCK_BITS
    bits |= byte >> shift << count
    return bits.to_bytes(count // 8 + 1, "little")


def _gives_the_end(stream: bytes, data: bytes) -> bool:
    """Whether this is a whole stream, which gives the end of `data` when it follows the rest of it."""
    # A window of zeros gives the wrong bytes, but the right number of them.
    size = len(inflater(bytes(WINDOW)).decompress(stream, _LONGEST_BLOCK))
    if not _SHORTEST_PROOF <= size <= len(data):
        return False
    proof = inflater(data[-size - WINDOW : -size])
    return proof.decompress(stream, size + 1) == data[-size:] and proof.eof and not proof.unused_data
