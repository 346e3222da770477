"""The failures that users are meant to read. Anything else that escapes is a bug."""

from __future__ import annotations

import errno
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

_MOST_NAMES_IN_A_HINT = 16
_OS_ERROR_HINTS = {
    errno.ENOSPC: "free some space, or choose another folder with -o or build-dir",
    errno.EFBIG: "raise the file size limit, or choose another file system",
    errno.EACCES: "check the permissions, or choose another folder with -o or build-dir",
    errno.EROFS: "choose a writable folder with -o or build-dir",
    errno.ENOENT: "check the path's spelling",
}


class WheelsetError(Exception):
    """One or more problems, each a message and, where there is one, a remedy."""

    exit_status = 1

    def __init__(self, message: str, hint: str | None = None) -> None:
        super().__init__(message)
        self.problems = [(message, hint)]

    def __str__(self) -> str:
        lines = []
        for message, hint in self.problems:
            lines.append(f"error: {message}")
            if hint:
                lines.append(f"hint: {hint}")
        return "\n".join(lines)


class UsageError(WheelsetError):
    """The command line or a setting was wrong, as opposed to the project or the machine."""

    exit_status = 2


class StepFailed(WheelsetError):
    """A program that a build ran has failed."""

    def __init__(self, message: str, hint: str | None, output: str) -> None:
        super().__init__(message, hint)
        self.output = output
        """The end of what it printed."""


class Problems:
    """Collects mistakes so that one run reports all of them."""

    def __init__(self, kind: type[WheelsetError] = WheelsetError) -> None:
        self.found: list[tuple[str, str | None]] = []
        self._seen: set[tuple[str, str | None]] = set()
        self._kind = kind

    def add(self, message: str, hint: str | None = None) -> None:
        if (message, hint) not in self._seen:
            self._seen.add((message, hint))
            self.found.append((message, hint))

    @contextmanager
    def collect(self) -> Iterator[None]:
        try:
            yield
        except WheelsetError as error:
            for problem in error.problems:
                self.add(*problem)

    def raise_any(self) -> None:
        if self.found:
            error = self._kind(*self.found[0])
            error.problems = self.found
            raise error


def nearest(word: str, known: Iterable[str], cutoff: float = 0.6) -> str | None:
    """The known name that `word` most likely misspells."""
    # Every hook imports this module, and only a mistake needs this one.
    import difflib

    spellings = {name.lower(): name for name in known}
    matches = difflib.get_close_matches(word.lower(), spellings, n=1, cutoff=cutoff)
    if not matches:
        return None
    return spellings[matches[0]]


def suggest(word: str, known: Iterable[str]) -> str | None:
    """A hint for a name that is not among the known ones."""
    names = sorted(known)
    if match := nearest(word, names):
        return f'did you mean "{match}"?'
    if 0 < len(names) <= _MOST_NAMES_IN_A_HINT:
        return f"use one of: {', '.join(names)}"
    return None


def listing(items: Iterable[object], limit: int = 10) -> str:
    """Indented lines to end a message with."""
    lines = [f"\n  {item}" for item in items]
    text = "".join(lines[:limit])
    if len(lines) > limit:
        text += f"\n  and {len(lines) - limit} more"
    return text


def from_os_error(error: OSError) -> WheelsetError:
    message = str(error.strerror or error)
    if error.filename:
        message = f"{error.filename}: {message}"
    return WheelsetError(message, _OS_ERROR_HINTS.get(error.errno or 0))
