"""Verifies wheels against their RECORD, from which reports take sizes and hashes."""

from __future__ import annotations

from collections.abc import Iterable

from wheelset.archive.reader import Zipped
from wheelset.host import report
from wheelset.host.errors import Problems
from wheelset.wheel.wheel import Wheel


def settle(wheels: Iterable[Wheel], problems: Problems) -> None:
    """Raise if a member does not match RECORD. Otherwise warn about the binaries that could not be read."""
    for wheel in wheels:
        for entry in wheel.manifest:
            if isinstance(entry.content, Zipped):
                entry.content.verify()
    messages = [message for message, _ in problems.found]
    for message in sorted(messages):
        report.warn(message, "it is treated as plain data")
