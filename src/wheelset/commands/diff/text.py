"""A comparison as text for people."""

from __future__ import annotations

from wheelset.commands.diff.compare import ADDED, CHANGED, LOST, MOVED, Comparison, Difference
from wheelset.commands.inspect.formatting import Rows, counted, printable
from wheelset.host import report
from wheelset.host.redaction import hide_credentials

_AREA_TITLES = {
    "tags": "tags",
    "metadata": "metadata",
    "requirements": "requirements",
    "entry-points": "entry points",
    "files": "files",
    "modes": "modes",
    "libraries": "library dependencies",
    "run-paths": "run paths",
    "architectures": "architectures",
}
# The areas whose losses the last line counts.
_COUNTED_AREAS = {"files": "file", "requirements": "requirement", "entry-points": "entry point"}
# Beyond this many, files that are still there would push the lost ones off the screen.
_MAX_LISTED = 40
_MAX_VALUE_LENGTH = 200


def render_comparison(comparison: Comparison) -> str:
    blocks = [f"A: {', '.join(comparison.a)}\nB: {', '.join(comparison.b)}"]
    for area, title in _AREA_TITLES.items():
        differences = [item for item in comparison.differences if item.area == area]
        if differences:
            blocks.append(f"{title}\n{report.table(_rows(differences))}")
    if comparison.notes:
        blocks.append("\n  ".join(["not counted", *comparison.notes]))
    blocks.append(_summary(comparison))
    return printable("\n\n".join(blocks))


def _rows(differences: list[Difference]) -> Rows:
    rows: Rows = []
    for kind in (LOST, MOVED, CHANGED, ADDED):
        texts = [_describe(item) for item in differences if item.kind == kind]
        if kind != LOST and len(texts) > _MAX_LISTED:
            rest = len(texts) - _MAX_LISTED
            texts = [*texts[:_MAX_LISTED], f"{rest:,} more; --json lists each"]
        rows += [(kind, text) for text in texts]
    return rows


def _describe(difference: Difference) -> str:
    if difference.kind == MOVED:
        return f"{difference.a} -> {difference.b}"
    values = [_shorten(hide_credentials(value)) for value in (difference.a, difference.b) if value]
    if not values:
        return difference.subject
    return f"{difference.subject}: {' -> '.join(values)}"


def _shorten(value: str) -> str:
    if len(value) <= _MAX_VALUE_LENGTH:
        return value
    return value[: _MAX_VALUE_LENGTH - 3] + "..."


def _summary(comparison: Comparison) -> str:
    if not comparison.differences:
        return "no difference"
    total = counted(len(comparison.differences), "difference")
    losses = []
    for area, noun in _COUNTED_AREAS.items():
        if lost := comparison.lost(area):
            losses.append(counted(len(lost), noun))
    if not losses:
        return f"{total}; no file or requirement was lost"
    return f"{total}; lost from A: {', '.join(losses)}"
