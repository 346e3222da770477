"""Comparisons and descriptions as text for people."""

from __future__ import annotations

from collections import Counter

from wheelset import report
from wheelset.inspect.diff import ADDED, CHANGED, LOST, MOVED, Comparison, Difference

_AREAS = {
    "tags": "tags",
    "metadata": "metadata",
    "requirements": "requirements",
    "entry-points": "entry points",
    "files": "files",
    "modes": "modes",
    "libraries": "needed libraries",
    "run-paths": "run paths",
    "architectures": "architectures",
}
# Beyond this many, files that are still there would push the lost ones off the screen.
_LISTED = 40


def render_comparison(comparison: Comparison) -> str:
    blocks = [f"A: {', '.join(comparison.a)}\nB: {', '.join(comparison.b)}"]
    for area, title in _AREAS.items():
        if found := [item for item in comparison.differences if item.area == area]:
            blocks.append(f"{title}\n{report.table(_difference_rows(found))}")
    if comparison.notes:
        blocks.append("\n  ".join(["not counted", *comparison.notes]))
    return _printable("\n\n".join([*blocks, _verdict(comparison)]))


def _difference_rows(differences: list[Difference]) -> list[tuple[str, ...]]:
    rows: list[tuple[str, ...]] = []
    for kind in (LOST, MOVED, CHANGED, ADDED):
        found = [item for item in differences if item.kind == kind]
        shown = found if kind == LOST else found[:_LISTED]
        rows += [(kind, _difference(item)) for item in shown]
        if len(shown) < len(found):
            rows.append((kind, f"{len(found) - len(shown):,} more; --json lists each"))
    return rows


def _difference(item: Difference) -> str:
    if item.kind == MOVED:
        return f"{item.a} -> {item.b}"
    values = [value if len(value) <= 200 else value[:197] + "..." for value in (item.a, item.b) if value]
    return item.subject + f": {' -> '.join(values)}" * bool(values)


def _verdict(comparison: Comparison) -> str:
    if not comparison.differences:
        return "no difference"
    counts = Counter(item.area for item in comparison.differences if item.kind == LOST)
    lost = [_count(counts[f"{noun}s"], noun) for noun in ("file", "requirement") if counts[f"{noun}s"]]
    lost += [_count(counts["entry-points"], "entry point")] * bool(counts["entry-points"])
    ending = f"lost from A: {', '.join(lost)}" if lost else "no file or requirement was lost"
    return f"{_count(len(comparison.differences), 'difference')}; {ending}"


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def _printable(text: str) -> str:
    """Metadata and binaries can hold control characters, which a terminal would obey."""
    return "".join(c if c.isprintable() or c == "\n" else ascii(c)[1:-1] for c in text)
