"""Printing results: as JSON, and those of `check` and `plan` as text for people."""

from __future__ import annotations

import json
from collections import Counter
from typing import TYPE_CHECKING

from wheelset.commands.check.verdict import LEVELS, NOTE, Verdict
from wheelset.host import report
from wheelset.host.redaction import hide_credentials

if TYPE_CHECKING:
    from wheelset.commands.plan import PlannedBuild, PlannedFile, PlannedWheel, PlanReport, Sourced

Rows = list[tuple[str, ...]]

_JSON_FORMAT = 1
_MOST_FILES_LISTED = 40
_LONGEST_VALUE = 60


def print_json(**data: object) -> None:
    print(json.dumps({"format": _JSON_FORMAT, **data}, indent=2))


def render_verdict(verdict: Verdict, *, quiet: bool) -> str:
    """With `quiet`, only warnings and errors, and so nothing for a wheel that has none."""
    findings = [finding for finding in verdict.findings if not (quiet and finding.level == NOTE)]
    if quiet and not findings:
        return ""
    lines = [f"{verdict.wheel}: ok" if verdict.ok else f"{verdict.wheel}: FAILED"]
    if verdict.platform_tag and not quiet:
        lines.append(f"  tag: {verdict.platform_tag}")
        if verdict.tag_reason:
            lines[-1] += f", because {verdict.tag_reason}"
    for finding in sorted(findings, key=lambda finding: LEVELS.index(finding.level)):
        lines.append(f"  {finding.level}: " + finding.message.replace("\n", "\n    "))
        if finding.hint:
            lines.append(f"    hint: {finding.hint}")
    return "\n".join(lines)


def render_plan(planned: PlanReport, *, every_file: bool) -> str:
    sections = [("wheels", _wheel_rows(planned["wheels"]))]
    if "jobs" in planned:
        if not planned["jobs"]:
            return "no wheel is missing"
        sections.append(("builds", [(f"wheelset build {job['arguments']}",) for job in planned["jobs"]]))
    for build in planned["builds"]:
        sections += _build_sections(build, every_file)
    return "\n\n".join(f"{title}\n{report.table(rows)}" for title, rows in sections if rows)


def _wheel_rows(wheels: list[PlannedWheel]) -> Rows:
    rows: Rows = []
    for wheel in wheels:
        kind = "a part" if wheel["part"] else f"Python {wheel['python']}"
        rows.append((f"{wheel['name']} {wheel['version']}", kind, wheel["platform"]))
        rows += [(f"  requires {line}", "", "") for line in wheel["requires"]]
    return rows


def _build_sections(build: PlannedBuild, every_file: bool) -> list[tuple[str, Rows]]:
    identity = {"name": build["name"], "version": build["version"]}
    if build["variant"]["value"]:
        identity["variant"] = build["variant"]
    places: Rows = [("python", build["python"], ""), ("build dir", build["build-dir"], "")]
    settings = {
        name: item
        for name, item in build["settings"].items()
        if item["from"] != "the default" and name not in ("release", "variant")
    }
    return [
        (f"build of {build['name']['value']}", _value_rows(identity) + places),
        ("settings", _value_rows(settings)),
        ("options", _value_rows(build["options"])),
        ("options that CMake has yet to decide", [(name,) for name in build["undecided"]]),
        ("keys", _value_rows(build["keys"])),
        ("steps", [(step["step"], step["why"]) for step in build["steps"]]),
        ("files, besides those that the steps make", _file_rows(build["files"], every_file)),
        ("skipped", [(item["path"], item["reason"]) for item in build["skipped"]]),
    ]


def _file_rows(files: list[PlannedFile], every_file: bool) -> Rows:
    rows: Rows = []
    if every_file or len(files) <= _MOST_FILES_LISTED:
        for file in files:
            part = f"in {file['part']}" if file["part"] else ""
            rows.append((file["path"], f"from {file['from']}", part))
        return rows
    for origin, count in Counter(file["from"] for file in files).items():
        rows.append((f"{count} files", f"from {origin}"))
    return [*rows, ("", "--verbose lists each")]


def _value_rows(items: dict[str, Sourced]) -> Rows:
    rows: Rows = []
    for name, item in items.items():
        text = item["value"]
        if not isinstance(text, str):
            text = json.dumps(text, ensure_ascii=False)
        text = hide_credentials(text)
        if len(text) > _LONGEST_VALUE:
            text = text[: _LONGEST_VALUE - 3] + "..."
        rows.append((name, text, f"from {item['from']}"))
    return rows
