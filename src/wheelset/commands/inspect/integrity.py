"""A report on a wheel takes sizes and hashes from its RECORD, which must therefore be true."""

from __future__ import annotations

from collections.abc import Iterable

from wheelset.archive.reader import Zipped
from wheelset.host import report
from wheelset.host.errors import Problems
from wheelset.wheel.wheel import Wheel


def settle(wheels: Iterable[Wheel], problems: Problems) -> None:
    """Of the problems from reading binaries, a damaged member is an error and a damaged binary only a warning."""
    for wheel in wheels:
        for entry in wheel.manifest:
            if isinstance(entry.content, Zipped):
                entry.content.verify()
    for message, _ in sorted(problems.found, key=lambda problem: problem[0]):
        report.warn(message, "it is treated as plain data")
