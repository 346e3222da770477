"""Prints the seconds that libdeflate, SHA-256 and CRC-32 alone need for the files below some folders.

The bytes are in memory before the clock starts, every core works, and nothing is written.
"""

import hashlib
import os
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import deflate

from wheelset.archive import codecs
from wheelset.archive.inflate import crc32
from wheelset.archive.parallel import batches
from wheelset.archive.writer import WHOLE_FILE_LIMIT

COMPRESSOR = codecs.compressor("release", "libdeflate,zlib")


def checksum(data: bytes) -> None:
    hashlib.sha256(data)
    crc32(data)


def compress(data: bytes | memoryview) -> None:
    deflate.deflate_compress(data, COMPRESSOR.whole.level)


def pack_whole(files: list[bytes]) -> None:
    for data in files:
        checksum(data)
        compress(data)


def jobs(files: list[bytes]) -> Iterator[Callable[[], None]]:
    """The longest come first, so that none is left to finish alone."""
    files = sorted(files, key=len, reverse=True)
    large = [data for data in files if len(data) > WHOLE_FILE_LIMIT]
    for data in large:
        yield partial(checksum, data)
    for data in large:
        for start in range(0, len(data), COMPRESSOR.chunk_size):
            yield partial(compress, memoryview(data)[start : start + COMPRESSOR.chunk_size])
    for batch in batches(files[len(large) :], len):
        yield partial(pack_whole, batch)


def main(folders: list[str]) -> None:
    files = [path.read_bytes() for folder in folders for path in Path(folder).rglob("*") if path.is_file()]
    work = list(jobs(files))
    start = time.perf_counter()
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        list(pool.map(lambda job: job(), work))
    print(time.perf_counter() - start)


if __name__ == "__main__":
    main(sys.argv[1:])
