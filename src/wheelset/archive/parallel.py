"""Work that runs on every core, yet is consumed in order and in bounded memory."""

from __future__ import annotations

import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from typing import Any, NamedTuple, TypeVar

from wheelset.archive import codecs
from wheelset.archive.inflate import WINDOW

T = TypeVar("T")
R = TypeVar("R")


@contextmanager
def prompt_switching() -> Iterator[None]:
    """For threads that read, hash or compress beside one that runs Python.

    They need Python's global lock for a moment after each call, and would otherwise wait 5 ms for it each time.
    """
    previous = sys.getswitchinterval()
    sys.setswitchinterval(0.0002)
    try:
        yield
    finally:
        sys.setswitchinterval(previous)


class _Queued(NamedTuple):
    future: Future[Any] | None
    """None for an action that waits only for its turn."""
    consume: Callable[..., object]
    cost: int


class OrderedPool:
    """Runs jobs on threads, and hands each result to its consumer on the calling thread, in order."""

    def __init__(self, threads: int, budget: int | None = None) -> None:
        self._pool = ThreadPoolExecutor(threads)
        self._queue: deque[_Queued] = deque()
        self._held = 0
        # Enough for one whole file of the largest size, and for a chunk or two per thread beside it.
        self._budget = budget or (20 + 6 * threads) << 20

    def __enter__(self) -> OrderedPool:
        return self

    def __exit__(self, kind: object, *_: object) -> None:
        try:
            if kind is None:
                self.drain()
        finally:
            self._pool.shutdown(cancel_futures=True)

    def submit(self, job: Callable[[], T], consume: Callable[[T], object], cost: int) -> None:
        """Queue a job that holds `cost` bytes until its result is consumed."""
        while self._queue and self._held + cost > self._budget:
            self._consume_one()
        self._held += cost
        self._queue.append(_Queued(self._pool.submit(job), consume, cost))

    def start(self, job: Callable[[], object], cost: int) -> None:
        """Queue a job that has no result."""
        self.submit(job, lambda _: None, cost)

    def ahead(self, job: Callable[[], T]) -> Future[T]:
        """Start a job that holds no memory, and whose result is needed only later."""
        return self._pool.submit(job)

    def then(self, action: Callable[[], object]) -> None:
        """Run `action` once everything before it has been consumed."""
        self._queue.append(_Queued(None, action, 0))

    def drain(self) -> None:
        while self._queue:
            self._consume_one()

    def _consume_one(self) -> None:
        future, consume, cost = self._queue.popleft()
        self._held -= cost
        if future is None:
            consume()
        else:
            consume(future.result())


def side_thread() -> OrderedPool:
    """One thread that runs jobs in order. It stays close behind, while their bytes are still in the processor's cache."""
    return OrderedPool(1, budget=8 << 20)


def deflate_stream(
    pool: OrderedPool,
    compressor: codecs.Compressor,
    blocks: Iterable[bytes],
    write: Callable[[bytes], object],
) -> None:
    """Compress blocks side by side into one stream whose bytes do not depend on the number of threads."""
    before = b""
    for block in _rechunked(blocks, compressor.chunk_size):
        pool.submit(partial(compressor.compress_chunk, block, before), write, len(block))
        before = block[-WINDOW:]
    pool.then(lambda: write(codecs.END_OF_STREAM))


def _rechunked(pieces: Iterable[bytes], size: int) -> Iterator[bytes]:
    """Chunks of exactly `size` bytes but for the last, from pieces that are no larger."""
    held: list[bytes] = []
    missing = size
    for piece in pieces:
        held.append(piece[:missing])
        if len(piece) < missing:
            missing -= len(piece)
            continue
        yield b"".join(held)
        rest = piece[missing:]
        held = [rest]
        missing = size - len(rest)
    if missing < size:
        yield b"".join(held)


def batches(items: Iterable[T], size: Callable[[T], int], limit: int = 1 << 20) -> Iterator[list[T]]:
    """Group small items, since a job costs more to hand over than a small file does to process."""
    batch: list[T] = []
    total = 0
    for item in items:
        batch.append(item)
        total += size(item) + 4096
        if total >= limit:
            yield batch
            batch = []
            total = 0
    if batch:
        yield batch


def map_largest_first(
    job: Callable[[T], R], items: Iterable[T], size: Callable[[T], int], threads: int
) -> list[tuple[T, R]]:
    """Each item with its result. The largest start first, so that none is left to finish alone.

    The smallest run beside them: their time goes mostly to Python, so side by side they would wait for each other.
    """

    def run_batch(batch: list[T]) -> list[tuple[T, R]]:
        return [(item, job(item)) for item in batch]

    ordered = sorted(items, key=size, reverse=True)
    groups = list(batches(ordered, size, 4 << 20))
    if len(groups) < 2 or threads < 2:
        return run_batch(ordered)
    pool = ThreadPoolExecutor(threads)
    try:
        results = []
        with prompt_switching():
            for pairs in pool.map(run_batch, _from_both_ends(groups)):
                results.extend(pairs)
        return results
    finally:
        pool.shutdown(cancel_futures=True)


def _from_both_ends(items: list[T]) -> Iterator[T]:
    remaining = deque(items)
    while remaining:
        yield remaining.popleft()
        if remaining:
            yield remaining.pop()
