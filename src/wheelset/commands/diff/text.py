"""A comparison as text for people."""

from __future__ import annotations

from collections import Counter

from wheelset.commands.diff.compare import ADDED, CHANGED, LOST, MOVED, Comparison, Difference
from wheelset.commands.diff.growth import Growth
from wheelset.commands.diff.weights import Weight, Weights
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


def render_comparison(comparison: Comparison, weights: Weights, growth: Growth, *, unfold: bool) -> str:
    """The losses, then the other differences by area, then the noise: in full with `unfold`, or else counted."""
    by_weight = {
        weight: [item for item in comparison.differences if weights[item] is weight] for weight in Weight
    }
    blocks = [f"A: {', '.join(comparison.a)}\nB: {', '.join(comparison.b)}"]
    blocks += _blocks(by_weight[Weight.LOSS], "losses: ", limit=None)
    blocks += _blocks(by_weight[Weight.CHANGE], "", limit=_MAX_LISTED)
    if unfold:
        blocks += _blocks(by_weight[Weight.NOISE], "noise: ", limit=None)
    elif by_weight[Weight.NOISE]:
        blocks.append(_folded(by_weight[Weight.NOISE]))
    if comparison.differences and (growth.notable_files or growth.gpu):
        blocks.append(str(growth))
    if comparison.notes:
        blocks.append("\n  ".join(["not counted", *comparison.notes]))
    blocks.append(_summary(len(comparison.differences), by_weight[Weight.LOSS]))
    return printable("\n\n".join(blocks))


def describe_in_full(difference: Difference) -> str:
    """For a list that has no headings."""
    return f"{_AREA_TITLES[difference.area]}: {difference.kind} {_describe(difference)}"


def _blocks(differences: list[Difference], prefix: str, limit: int | None) -> list[str]:
    blocks = []
    for area, title in _AREA_TITLES.items():
        if in_area := [item for item in differences if item.area == area]:
            blocks.append(f"{prefix}{title}\n{report.table(_rows(in_area, limit))}")
    return blocks


def _folded(noise: list[Difference]) -> str:
    counts = Counter(item.area for item in noise)
    areas = [f"{counts[area]} in {title}" for area, title in _AREA_TITLES.items() if counts[area]]
    return f"noise, which --verbose lists\n  {', '.join(areas)}"


def _rows(differences: list[Difference], limit: int | None) -> Rows:
    rows: Rows = []
    for kind in (LOST, MOVED, CHANGED, ADDED):
        texts = [_describe(item) for item in differences if item.kind == kind]
        if limit and len(texts) > limit:
            rest = len(texts) - limit
            texts = [*texts[:limit], f"{rest:,} more; --json lists each"]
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


def _summary(count: int, losses: list[Difference]) -> str:
    if not count:
        return "no difference"
    total = counted(count, "difference")
    if not losses:
        return f"{total}; no file or requirement was lost"
    areas = Counter(item.area for item in losses if item.kind == LOST)
    phrases = [counted(areas[area], noun) for area, noun in _COUNTED_AREAS.items() if areas[area]]
    if len(losses) > sum(areas[area] for area in _COUNTED_AREAS):
        total += f", with {len(losses)} under losses"
    if not phrases:
        return total
    return f"{total}; lost from A: {', '.join(phrases)}"
