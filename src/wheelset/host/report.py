"""Progress and warnings. All of it goes to stderr, so that stdout carries only data."""

from __future__ import annotations

import os
import sys
import time

QUIET, NORMAL, VERBOSE = range(3)

level = NORMAL
_said: set[str] = set()


def reset() -> None:
    global level
    level = NORMAL
    _said.clear()


def set_level(*, quiet: bool, verbose: bool) -> None:
    global level
    level = VERBOSE if verbose else QUIET if quiet else NORMAL


def step(message: str) -> None:
    if level >= NORMAL:
        _emit(_paint("wheelset:", "1") + " " + message)


def detail(message: str) -> None:
    if level >= VERBOSE:
        _emit(f"  {message}")


def note(message: str) -> None:
    if level >= NORMAL and _first_time(message):
        _emit(f"{_paint('note:', '36')} {message}")


def warn(message: str, hint: str | None = None) -> None:
    if _first_time(message):
        _emit(f"{_paint('warning:', '1;33')} {message}" + (f"\nhint: {hint}" if hint else ""))


def failure(problems: list[tuple[str, str | None]]) -> None:
    for message, hint in problems:
        _emit(f"{_paint('error:', '1;31')} {message}" + (f"\nhint: {hint}" if hint else ""))


def size(count: float) -> str:
    for unit in ("B", "KiB", "MiB"):
        if count < 1024:
            return f"{count:.0f} B" if unit == "B" else f"{count:.1f} {unit}"
        count /= 1024
    return f"{count:.2f} GiB"


def table(rows: list[tuple[str, ...]], indent: str = "  ") -> str:
    widths = [max(len(cell) for cell in column) for column in zip(*rows, strict=True)]
    lines = ("  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)) for row in rows)
    return "\n".join(indent + line.rstrip() for line in lines)


class Progress:
    """A one-line bar that shows on a terminal and leaves nothing behind."""

    _WIDTH = 24

    def __init__(self, label: str, total: int) -> None:
        self._label, self._total, self._done = label, total, 0
        self._shown = level >= NORMAL and sys.stderr.isatty()
        self._next_draw = 0.0

    def __enter__(self) -> Progress:
        return self

    def __exit__(self, *_: object) -> None:
        if self._next_draw:
            sys.stderr.write("\r\x1b[K")
            sys.stderr.flush()

    def advance(self, count: int) -> None:
        self._done += count
        if not self._shown or time.monotonic() < self._next_draw:
            return
        self._next_draw = time.monotonic() + 0.1
        filled = min(self._WIDTH, self._WIDTH * self._done // self._total) if self._total else 0
        bar = "#" * filled + "-" * (self._WIDTH - filled)
        amount = size(self._done) + (f"/{size(self._total)}" if self._total else "")
        sys.stderr.write(f"\r{self._label[:28]} [{bar}] {amount}\x1b[K")
        sys.stderr.flush()


def _first_time(message: str) -> bool:
    # A build resolves its configuration more than once.
    new = message not in _said
    _said.add(message)
    return new


def _paint(text: str, code: str) -> str:
    plain = os.environ.get("NO_COLOR") or os.environ.get("TERM") == "dumb" or not sys.stderr.isatty()
    return text if plain else f"\x1b[{code}m{text}\x1b[0m"


def _emit(text: str) -> None:
    print(text, file=sys.stderr, flush=True)
