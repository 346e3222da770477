"""Comparisons and descriptions as text for people."""

from __future__ import annotations

import json
from collections import Counter
from typing import Any

from wheelset.commands.diff.compare import ADDED, CHANGED, LOST, MOVED, Comparison, Difference
from wheelset.commands.inspect.describe import Described
from wheelset.host import report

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
_HOMES = {
    "wheel": "{path}",
    "part": "{path} in {distribution}",
    "requirement": "from the requirement {distribution}",
    "system": "from the user's system",
    "this machine": "on this machine, and not bundled",
    "missing": "MISSING",
    "interpreter": "from the interpreter",
    "another platform": "for another platform",
}
# Beyond this many, files that are still there would push the lost ones off the screen.
_LISTED = 40
_LARGEST = 10

Rows = list[tuple[str, ...]]


def render_comparison(comparison: Comparison) -> str:
    blocks = [f"A: {', '.join(comparison.a)}\nB: {', '.join(comparison.b)}"]
    for area, title in _AREAS.items():
        if found := [item for item in comparison.differences if item.area == area]:
            blocks.append(f"{title}\n{report.table(_difference_rows(found))}")
    if comparison.notes:
        blocks.append("\n  ".join(["not counted", *comparison.notes]))
    return _printable("\n\n".join([*blocks, _verdict(comparison)]))


def _difference_rows(differences: list[Difference]) -> Rows:
    rows: Rows = []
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


def render_wheel(wheel: Described) -> str:
    count = _count(len(wheel["files"]), "file")
    head = (
        f"{wheel['wheel']}\n  {report.size(wheel['packed'])}; {count}, {report.size(wheel['size'])} installed"
    )
    if wheel["platform-tag"]:
        head += f"\n  tag: {wheel['platform-tag']}" + f", because {wheel['tag-reason']}" * bool(
            wheel["tag-reason"]
        )
    sections: dict[str, Rows] = {
        "build": _build_rows(wheel),
        "bytes by kind": _size_rows(wheel["kinds"], wheel),
        "largest folders": _size_rows(wheel["folders"], wheel),
        "largest files": _size_rows(wheel["files"], wheel),
        "GPU code": [(arch, report.size(size)) for arch, size in wheel["gpu"].items()],
        "debug information": _debug_rows(wheel["binaries"]),
    }
    blocks = [f"{title}\n{report.table(rows)}" for title, rows in sections.items() if rows]
    if wheel["binaries"]:
        blocks.append("\n".join(["libraries", *_graph_lines(wheel["binaries"])]))
    return _printable("\n\n".join([head, *blocks]))


def _build_rows(wheel: Described) -> Rows:
    def spell(value: Any) -> str:
        if isinstance(value, dict):
            return " ".join(f"{key}={spell(item)}" for key, item in value.items())
        return value if isinstance(value, str) else json.dumps(value)

    facts = {"generator": wheel["generator"], **(wheel["build"] or {})}
    return [(key, spell(value)) for key, value in facts.items() if value not in (None, {})]


def _size_rows(items: list[Described], wheel: Described) -> Rows:
    rows: Rows = [("  in the wheel", "", " installed", "")]
    for item in items[:_LARGEST]:
        name = item["path"] if "path" in item else f"{item['name']} ({_count(item['files'], 'file')})"
        share = f"{item['packed'] / wheel['packed']:4.0%}"
        rows.append((f"{report.size(item['packed']):>14}", share, f"{report.size(item['size']):>10}", name))
    return rows


def _debug_rows(binaries: list[Described]) -> Rows:
    largest = sorted(binaries, key=lambda binary: -binary["debug-size"])[:_LARGEST]
    return [(report.size(item["debug-size"]), item["path"]) for item in largest if item["debug-size"]]


def _graph_lines(binaries: list[Described]) -> list[str]:
    """Programs that need the same libraries share an entry, since a wheel may hold hundreds."""
    groups: dict[object, list[Described]] = {}
    for binary in sorted(binaries, key=lambda binary: ("module", "library", "program").index(binary["role"])):
        alike = binary["role"] == "program" and frozenset(_need_rows(binary))
        groups.setdefault(alike or binary["path"], []).append(binary)
    lines = []
    for first, *more in groups.values():
        facts = ", ".join([first["role"], "+".join(first["archs"]), *first["gpu"]])
        lines.append(
            f"  {first['path']} ({facts})" + f" and {len(more)} more with the same needs" * bool(more)
        )
        lines += [report.table(rows, "    ")] if (rows := _need_rows(first)) else []
    return lines


def _need_rows(binary: Described) -> Rows:
    rows: Rows = [(need["name"], _home(need)) for need in binary["needs"] if need["home"] != "platform"]
    names = sorted(need["name"].partition(".")[0] for need in binary["needs"] if need["home"] == "platform")
    return [*rows, ("the platform", " ".join(names))] if names else rows


def _home(need: Described) -> str:
    unreached = ", which no run path leads to" if need.get("reached") is False else ""
    return _HOMES[need["home"]].format_map(need) + unreached


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def _printable(text: str) -> str:
    """Metadata and binaries can hold control characters, which a terminal would obey."""
    return "".join(c if c.isprintable() or c == "\n" else ascii(c)[1:-1] for c in text)
