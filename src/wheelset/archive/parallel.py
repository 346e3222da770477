"""Work that runs on every core, yet is consumed in order and in bounded memory."""

from __future__ import annotations

import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from typing import Any, TypeVar

from wheelset.archive import codecs
from wheelset.archive.inflate import WINDOW
from wheelset.archive.splice import END_OF_STREAM

T = TypeVar("T")
R = TypeVar("R")

TINY_FILE = 32 << 10
"""Below this size, a file takes about as long in Python as in a codec."""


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


@dataclass(slots=True, eq=False)
class _Job:
    work: Callable[[], Any] | None
    """None once it has started, so that its input is freed with its end."""
    consume: Callable[..., object]
    cost: int
    """The bytes that it holds: first for its input, then for its result."""
    weigh: Callable[[Any], int] | None
    result: Future[Any] = field(default_factory=Future)


class OrderedPool:
    """Runs jobs on threads, and hands each result to its consumer on the calling thread, in order.

    Jobs that run mostly Python would wait for each other's hold on its global lock. So a second one starts only
    when there is no other work.
    """

    def __init__(self, threads: int, budget: int | None = None) -> None:
        self._pool = ThreadPoolExecutor(threads)
        self._queue: deque[_Job] = deque()
        self._lock = threading.Lock()
        self._waiting: deque[_Job] = deque()
        self._waiting_python: deque[_Job] = deque()
        self._running_python = 0
        self._held = 0
        # A chunk or two per thread, and the results that pile up behind a long run of tiny files.
        self._budget = budget or (44 + 6 * threads) << 20

    def __enter__(self) -> OrderedPool:
        return self

    def __exit__(self, kind: object, *_: object) -> None:
        try:
            if kind is None:
                self.drain()
        finally:
            self._pool.shutdown(cancel_futures=True)

    def submit(
        self,
        job: Callable[[], T],
        consume: Callable[[T], object],
        cost: int,
        *,
        weigh: Callable[[T], int] | None = None,
        mostly_python: bool = False,
        on: Executor | None = None,
    ) -> None:
        """Queue a job that holds `cost` bytes until its result is consumed, or until `weigh` has sized that.

        With `on`, that executor runs the job, and the pool's own threads stay free.
        """
        queued = _Job(job, consume, cost, weigh)
        self._enqueue(queued)
        if on:
            on.submit(self._settle, queued)
            return
        with self._lock:
            if mostly_python:
                self._waiting_python.append(queued)
            else:
                self._waiting.append(queued)
        self._pool.submit(self._run_one)

    def start(self, job: Callable[[], object], cost: int) -> None:
        """Queue a job that has no result."""
        self.submit(job, lambda _: None, cost)

    def ahead(self, job: Callable[[], T]) -> Future[T]:
        """Start a job that holds no memory, and whose result is needed only later."""
        return self._pool.submit(job)

    def then(self, action: Callable[[], object], cost: int = 0) -> None:
        """Run `action` once everything before it has been consumed. Until then it holds `cost` bytes."""
        queued = _Job(None, lambda _: action(), cost, None)
        queued.result.set_result(None)
        self._enqueue(queued)

    def wait(self) -> None:
        """Until every submitted job has run. None is consumed."""
        wait([job.result for job in self._queue])

    def consume_finished(self) -> None:
        """Consume results up to the first job that has not ended."""
        while self._queue and self._queue[0].result.done():
            self._consume_one()

    def drain(self) -> None:
        while self._queue:
            self._consume_one()

    def _enqueue(self, job: _Job) -> None:
        while self._queue and self._held + job.cost > self._budget:
            self._consume_one()
        self._queue.append(job)
        with self._lock:
            self._held += job.cost

    def _run_one(self) -> None:
        with self._lock:
            is_python = bool(self._waiting_python) and not (self._running_python and self._waiting)
            if is_python:
                self._running_python += 1
                job = self._waiting_python.popleft()
            else:
                job = self._waiting.popleft()
        self._settle(job)
        if is_python:
            with self._lock:
                self._running_python -= 1

    def _settle(self, job: _Job) -> None:
        try:
            job.result.set_result(self._run(job))
        except BaseException as error:
            job.result.set_exception(error)

    def _run(self, job: _Job) -> object:
        work = job.work
        assert work is not None
        job.work = None
        result = work()
        if job.weigh:
            cost = job.weigh(result)
            with self._lock:
                self._held += cost - job.cost
            job.cost = cost
        return result

    def _consume_one(self) -> None:
        job = self._queue.popleft()
        result = job.result.result()
        with self._lock:
            self._held -= job.cost
        job.consume(result)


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
        pool.submit(partial(compressor.compress_chunk, block, before), write, len(block), weigh=len)
        before = block[-WINDOW:]
        # The budget of many threads holds a whole wheel, all of which would otherwise be written at the end.
        pool.consume_finished()
    pool.then(lambda: write(END_OF_STREAM))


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
    """Each item with its result. The largest start first, so that none is left to finish alone."""

    def run_batch(batch: list[T]) -> list[tuple[T, R]]:
        return [(item, job(item)) for item in batch]

    ordered = sorted(items, key=size, reverse=True)
    groups = list(batches(ordered, size, 4 << 20))
    if len(groups) < 2 or threads < 2:
        return run_batch(ordered)
    results: list[tuple[T, R]] = []
    with prompt_switching(), OrderedPool(threads) as pool:
        for batch in groups:
            is_tiny = size(batch[0]) < TINY_FILE
            pool.submit(partial(run_batch, batch), results.extend, 0, mostly_python=is_tiny)
    return results
