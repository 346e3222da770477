"""Results as text for people."""

from __future__ import annotations

import json
from collections import Counter
from typing import TYPE_CHECKING, Any

from wheelset.host import report

if TYPE_CHECKING:
    from wheelset.commands.check.findings import Verdict


def render_verdict(verdict: Verdict) -> str:
    lines = [f"{verdict.wheel}: {'ok' if verdict.ok else 'FAILED'}"]
    if verdict.platform_tag:
        lines.append(
            f"  tag: {verdict.platform_tag}"
            + (f", because {verdict.tag_reason}" if verdict.tag_reason else "")
        )
    for finding in sorted(
        verdict.findings, key=lambda finding: ("error", "warning", "note").index(finding.level)
    ):
        lines.append(f"  {finding.level}: " + finding.message.replace("\n", "\n    "))
        lines += [f"    hint: {finding.hint}"] if finding.hint else []
    return "\n".join(lines)


def render_plan(described: dict[str, Any], *, every_file: bool) -> str:
    rows: list[tuple[str, ...]] = []
    for wheel in described["wheels"]:
        rows.append(
            (
                f"{wheel['name']} {wheel['version']}",
                "a part" if wheel["part"] else f"Python {wheel['python']}",
                wheel["platform"],
            )
        )
        rows += [(f"  requires {line}", "", "") for line in wheel["requires"]]
    sections = [("wheels", rows)]
    for build in described["builds"]:
        sections += _build_sections(build, every_file)
    return "\n\n".join(f"{title}\n{report.table(rows)}" for title, rows in sections if rows)


def _build_sections(build: dict[str, Any], every_file: bool) -> list[tuple[str, list[tuple[str, ...]]]]:
    identity = {name: build[name] for name in ("name", "version", "variant") if build[name]["value"]}
    settings = {
        name: item
        for name, item in build["settings"].items()
        if item["from"] != "the default" and name not in ("release", "variant")
    }
    places: list[tuple[str, ...]] = [("python", build["python"], ""), ("build dir", build["build-dir"], "")]
    files: list[tuple[str, ...]]
    if every_file or len(build["files"]) <= 40:
        files = [
            (file["path"], f"from {file['from']}", f"in {file['part']}" if file["part"] else "")
            for file in build["files"]
        ]
    else:
        counts = Counter(file["from"] for file in build["files"])
        files = [
            *((f"{count} files", f"from {origin}") for origin, count in counts.items()),
            ("", "--verbose lists each"),
        ]
    return [
        (f"build of {build['name']['value']}", _values(identity) + places),
        ("settings", _values(settings)),
        ("options", _values(build["options"])),
        ("conditions that wait for CMake", [(name,) for name in build["undecided"]]),
        ("keys", _values(build["keys"])),
        ("steps", [(step["step"], step["why"]) for step in build["steps"]]),
        ("files, besides those that the steps make", files),
        ("skipped", [(item["path"], item["reason"]) for item in build["skipped"]]),
    ]


def _values(items: dict[str, Any]) -> list[tuple[str, ...]]:
    rows: list[tuple[str, ...]] = []
    for name, item in items.items():
        text = (
            item["value"] if isinstance(item["value"], str) else json.dumps(item["value"], ensure_ascii=False)
        )
        rows.append((name, text if len(text) <= 60 else text[:57] + "...", f"from {item['from']}"))
    return rows
