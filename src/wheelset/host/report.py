"""Progress and warnings. All of it goes to stderr, so that stdout carries only data."""

from __future__ import annotations

import os
import sys
import time

from wheelset.host.redaction import hide_credentials

QUIET = 0
NORMAL = 1
VERBOSE = 2

level = NORMAL
_already_shown: set[str] = set()


def reset() -> None:
    global level
    level = NORMAL
    _already_shown.clear()


def set_level(*, quiet: bool, verbose: bool) -> None:
    global level
    if verbose:
        level = VERBOSE
    elif quiet:
        level = QUIET
    else:
        level = NORMAL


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
        _emit_problem(_paint("warning:", "1;33"), message, hint)


def failure(problems: list[tuple[str, str | None]]) -> None:
    for message, hint in problems:
        _emit_problem(_paint("error:", "1;31"), message, hint)


def size(count: float) -> str:
    """A number of bytes in the unit that suits it."""
    if count < 1024:
        return f"{count:.0f} B"
    if count < 1024**2:
        return f"{count / 1024:.1f} KiB"
    if count < 1024**3:
        return f"{count / 1024**2:.1f} MiB"
    return f"{count / 1024**3:.2f} GiB"


def table(rows: list[tuple[str, ...]], indent: str = "  ") -> str:
    """Rows of cells as lines with aligned columns."""
    # The stream would hide them too, but only after the columns are measured.
    rows = [tuple(map(hide_credentials, row)) for row in rows]
    columns = zip(*rows, strict=True)
    widths = [max(map(len, column)) for column in columns]
    lines = []
    for row in rows:
        cells = [cell.ljust(width) for cell, width in zip(row, widths, strict=True)]
        lines.append(indent + "  ".join(cells).rstrip())
    return "\n".join(lines)


class Progress:
    """A one-line bar that shows on a terminal and leaves nothing behind."""

    _WIDTH = 24

    def __init__(self, label: str, total: int) -> None:
        self._label = label
        self._total = total
        self._done = 0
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
        self._draw()

    def _draw(self) -> None:
        filled = 0
        amount = size(self._done)
        if self._total:
            filled = min(self._WIDTH, self._WIDTH * self._done // self._total)
            amount += f"/{size(self._total)}"
        bar = ("#" * filled).ljust(self._WIDTH, "-")
        sys.stderr.write(f"\r{self._label[:28]} [{bar}] {amount}\x1b[K")
        sys.stderr.flush()


def _first_time(message: str) -> bool:
    # A build resolves its configuration more than once.
    new = message not in _already_shown
    _already_shown.add(message)
    return new


def _paint(text: str, code: str) -> str:
    if os.environ.get("NO_COLOR") or os.environ.get("TERM") == "dumb" or not sys.stderr.isatty():
        return text
    return f"\x1b[{code}m{text}\x1b[0m"


def _emit_problem(heading: str, message: str, hint: str | None) -> None:
    text = f"{heading} {message}"
    if hint:
        text += f"\nhint: {hint}"
    _emit(text)


def _emit(text: str) -> None:
    print(text, file=sys.stderr, flush=True)
