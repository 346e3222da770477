"""Progress and warnings. All of it goes to stderr, so that stdout carries only data."""

from __future__ import annotations

import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

from wheelset.host.redaction import hide_credentials

QUIET = 0
NORMAL = 1
VERBOSE = 2

level = NORMAL
_already_shown: set[str] = set()
_warnings: list[str] = []
_summary: list[str] = []

_USUAL_COLUMNS = 80
_BAR_WIDTH = 24
_LEAST_BAR_WIDTH = 6


def reset() -> None:
    global level
    level = NORMAL
    _already_shown.clear()
    _warnings.clear()
    _summary.clear()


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
        _warnings.append(message)
        _emit_problem(_paint("warning:", "1;33"), message, hint)


def failure(problems: list[tuple[str, str | None]]) -> None:
    for message, hint in problems:
        _emit_problem(_paint("error:", "1;31"), message, hint)


def add_to_summary(heading: str, *lines: str) -> None:
    _summary.append("\n".join([_paint("wheelset:", "1") + " " + heading, *lines]))


@contextmanager
def ending_with_summary() -> Iterator[None]:
    """Show what was added to the summary, and then the warnings again, since a build's output buries them.

    A failure does not hide the wheels that were finished before it.
    """
    try:
        yield
    finally:
        if _summary and level >= NORMAL:
            _emit("\n".join([*_summary, *_repeated_warnings()]))
        _summary.clear()


def _repeated_warnings() -> list[str]:
    if not _warnings:
        return []
    count = f"{len(_warnings)} warnings"
    if len(_warnings) == 1:
        count = "1 warning"
    items = ["  - " + message.replace("\n", "\n  ") for message in _warnings]
    return [_paint(f"{count}, repeated from above:", "1;33"), *items]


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


def can_redraw() -> bool:
    """Whether stderr is a terminal on which a line can be replaced."""
    return sys.stderr is not None and sys.stderr.isatty() and os.environ.get("TERM") != "dumb"


def draw_progress(label: str, share: float | None, *facts: str) -> None:
    """Replace the terminal's last line. `facts` are the same news in ever fewer words, and the first that fits shows.

    A line that wrapped could not be replaced, and some terminals wrap as soon as the last column is used.
    """
    width = (os.get_terminal_size(sys.stderr.fileno()).columns or _USUAL_COLUMNS) - 1
    text = next((fact for fact in facts if len(fact) <= width), facts[-1])
    room = min(_BAR_WIDTH, width - len(f"{label} [] {text}"))
    if share is not None and room >= _LEAST_BAR_WIDTH:
        bar = "#" * int(room * min(share, 1))
        text = f"{label} [{bar.ljust(room, '-')}] {text}"
    elif len(f"{label} {text}") <= width:
        text = f"{label} {text}"
    sys.stderr.write(f"\r{text[:width]}\x1b[K")
    sys.stderr.flush()


def erase_progress() -> None:
    sys.stderr.write("\r\x1b[K")
    sys.stderr.flush()


class Progress:
    """A one-line bar for a number of bytes, which shows on a terminal and leaves nothing behind."""

    def __init__(self, label: str, total: int) -> None:
        self._label = label
        self._total = total
        self._done = 0
        self._shown = level >= NORMAL and can_redraw()
        self._next_draw = 0.0

    def __enter__(self) -> Progress:
        return self

    def __exit__(self, *_: object) -> None:
        if self._next_draw:
            erase_progress()

    def advance(self, count: int) -> None:
        self._done += count
        if not self._shown or time.monotonic() < self._next_draw:
            return
        self._next_draw = time.monotonic() + 0.1
        self._draw()

    def _draw(self) -> None:
        share = None
        amount = size(self._done)
        if self._total:
            share = self._done / self._total
            amount += f"/{size(self._total)}"
        draw_progress(self._label[:28], share, amount)


def _first_time(message: str) -> bool:
    # A build resolves its configuration more than once.
    new = message not in _already_shown
    _already_shown.add(message)
    return new


def _paint(text: str, code: str) -> str:
    if os.environ.get("NO_COLOR") or not can_redraw():
        return text
    return f"\x1b[{code}m{text}\x1b[0m"


def _emit_problem(heading: str, message: str, hint: str | None) -> None:
    text = f"{heading} {message}"
    if hint:
        text += f"\nhint: {hint}"
    _emit(text)


def _emit(text: str) -> None:
    print(text, file=sys.stderr, flush=True)
