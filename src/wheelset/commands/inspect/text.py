"""A wheel's whole description as text for people."""

from __future__ import annotations

import json

from wheelset.binary.demangle import demangle
from wheelset.commands.inspect.describe import Described
from wheelset.commands.inspect.formatting import Rows, counted, printable
from wheelset.host import report
from wheelset.pack.savings import Savings

# The words for each location of a dependency. In the JSON, dependencies are "needs" and a location is "home".
_LOCATIONS = {
    "wheel": "{path}",
    "part": "{path} in {distribution}",
    "requirement": "from the requirement {distribution}",
    "system": "from the user's system",
    "this machine": "on this machine, and not bundled",
    "missing": "MISSING",
    "interpreter": "from the interpreter",
    "another platform": "for another platform",
}
SAVINGS_TITLE = "what each of these would save, about"
ROLE_ORDER = ("module", "library", "program")
_MAX_ROWS = 10
_MAX_SYMBOLS = 3


def render_details(wheel: Described) -> str:
    tables: dict[str, Rows] = {
        "build": _build_rows(wheel),
        "bytes by kind": size_rows(wheel["kinds"], wheel["packed"]),
        "largest folders": size_rows(wheel["folders"], wheel["packed"]),
        "largest files": size_rows(wheel["files"], wheel["packed"]),
        "GPU code": [(arch, report.size(size)) for arch, size in wheel["gpu"].items()],
        "debug information": _debug_rows(wheel["binaries"]),
        SAVINGS_TITLE: [*savings_of(wheel).advice(wheel["packed"])],
    }
    blocks = [heading(wheel)]
    blocks += [f"{title}\n{report.table(rows)}" for title, rows in tables.items() if rows]
    if wheel["binaries"]:
        blocks.append(_libraries(wheel["binaries"]))
    return printable("\n\n".join(blocks))


def heading(wheel: Described) -> str:
    files = counted(len(wheel["files"]), "file")
    packed = report.size(wheel["packed"])
    installed = report.size(wheel["size"])
    text = f"{wheel['wheel']}\n  {packed}; {files}, {installed} installed"
    if wheel["platform-tag"]:
        text += f"\n  tag: {wheel['platform-tag']}"
        if wheel["tag-reason"]:
            text += f", because {wheel['tag-reason']}"
    for name, key in (("Python", "python-abi"), ("torch", "torch-abi")):
        if wheel[key]:
            text += f"\n  {name}'s stable ABI: {_abi_summary(wheel[key])}"
    if wheel["cpu-level"]:
        text += f"\n  processor: {wheel['cpu-level']} or newer"
    return text


def savings_of(wheel: Described) -> Savings:
    return Savings(*wheel["savings"].values())


def _abi_summary(use: Described) -> str:
    if use["unstable"]:
        return f"not kept to, because of {_some_symbols(use['unstable'])}"
    if use["newest"]:
        return f"{use['minimum']} or newer, because of {_some_symbols(use['newest'])}"
    return f"{use['minimum']} or newer"


def _some_symbols(names: list[str]) -> str:
    text = ", ".join(demangle(names[:_MAX_SYMBOLS]).values())
    if len(names) > _MAX_SYMBOLS:
        text += f" and {len(names) - _MAX_SYMBOLS} more"
    return text


def _build_rows(wheel: Described) -> Rows:
    facts = {"generator": wheel["generator"]}
    facts.update(wheel["build"] or {})
    return [(key, _format_value(value)) for key, value in facts.items() if value not in (None, {})]


def _format_value(value: object) -> str:
    if isinstance(value, str):
        return value
    if isinstance(value, dict):
        return " ".join(f"{key}={_format_value(item)}" for key, item in value.items())
    return json.dumps(value)


def size_rows(items: list[Described], wheel_size: int, limit: int = _MAX_ROWS) -> Rows:
    """Rows for files, or for totals over groups of files."""
    rows: Rows = [("  in the wheel", "", " installed", "")]
    for item in items[:limit]:
        packed = report.size(item["packed"]).rjust(14)
        share = f"{item['packed'] / wheel_size:4.0%}"
        installed = report.size(item["size"]).rjust(10)
        rows.append((packed, share, installed, _label(item)))
    return rows


def _label(item: Described) -> str:
    if "path" in item:
        return str(item["path"])
    return f"{item['name']} ({counted(item['files'], 'file')})"


def _debug_rows(binaries: list[Described]) -> Rows:
    with_debug = [binary for binary in binaries if binary["debug-size"]]
    with_debug.sort(key=lambda binary: binary["debug-size"], reverse=True)
    return [(report.size(binary["debug-size"]), binary["path"]) for binary in with_debug[:_MAX_ROWS]]


def _libraries(binaries: list[Described]) -> str:
    lines = ["libraries"]
    for first, *others in _group_binaries(binaries):
        processors = "+".join(first["archs"])
        if first["cpu-level"] not in (None, "x86-64"):
            processors = first["cpu-level"]
        facts = ", ".join([first["role"], processors, *first["gpu"]])
        line = f"  {first['path']} ({facts})"
        if others:
            line += f" and {len(others)} more with the same dependencies"
        lines.append(line)
        if rows := _dependency_rows(first):
            lines.append(report.table(rows, "    "))
    return "\n".join(lines)


def _group_binaries(binaries: list[Described]) -> list[list[Described]]:
    """Programs with the same dependencies form one group, since a wheel may hold hundreds of them."""
    groups: dict[object, list[Described]] = {}
    for binary in sorted(binaries, key=lambda binary: ROLE_ORDER.index(binary["role"])):
        key: object = binary["path"]
        if binary["role"] == "program" and binary["needs"]:
            key = frozenset(_dependency_rows(binary))
        groups.setdefault(key, []).append(binary)
    return list(groups.values())


def _dependency_rows(binary: Described) -> Rows:
    """A row for each dependency, except that the platform's libraries share one."""
    rows: Rows = []
    platform_libraries = []
    for dependency in binary["needs"]:
        if dependency["home"] == "platform":
            platform_libraries.append(dependency["name"].partition(".")[0])
        else:
            rows.append((dependency["name"], _location(dependency)))
    if platform_libraries:
        rows.append(("the platform", " ".join(sorted(platform_libraries))))
    return rows


def _location(dependency: Described) -> str:
    text = _LOCATIONS[dependency["home"]].format_map(dependency)
    if dependency.get("reached") is False:
        text += ", which no run path leads to"
    return text
