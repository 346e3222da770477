"""A wheel's description on one screen, however many files and binaries it has."""

from __future__ import annotations

from collections import Counter, defaultdict

from wheelset.commands.inspect.describe import Described
from wheelset.commands.inspect.formatting import Rows, printable
from wheelset.commands.inspect.text import ROLE_ORDER, SAVINGS_TITLE, heading, savings_of, size_rows
from wheelset.host import report

_LARGEST_FILES = 5
_NEWEST_GPUS = 2
# Lists are cut at about this many characters.
_LIST_WIDTH = 60
_PLURALS = {"module": "modules", "library": "libraries", "program": "programs"}
_UNREACHED = "unreached"
# What may keep a wheel from loading comes first. The platform's libraries and the wheel's own are no news.
_SOURCES = {
    "missing": "MISSING",
    _UNREACHED: "held, but no run path leads there",
    "this machine": "on this machine, and not bundled",
    "system": "from the user's system",
    "requirement": "from the requirements",
    "part": "from the parts",
}


def render_summary(wheel: Described) -> str:
    facts = {
        "built by": _builder(wheel),
        "bytes by kind": _shares(wheel),
        "GPU code": _gpu_code(wheel["gpu"]),
    }
    lines = [heading(wheel), *(f"  {name}: {text}" for name, text in facts.items() if text)]
    lines += ["largest files", report.table(size_rows(wheel["files"], wheel["packed"], _LARGEST_FILES))]
    if wheel["binaries"]:
        lines.append(f"binaries: {_roles(wheel['binaries'])}")
        lines += _outside_libraries(wheel["binaries"])
    if savings := _savings_rows(wheel):
        lines += [SAVINGS_TITLE, report.table(savings)]
    return printable("\n".join(lines))


def _builder(wheel: Described) -> str:
    build = wheel["build"] or {}
    facts = [wheel["generator"]]
    if build.get("variant"):
        facts.append(f"variant {build['variant']}")
    if build.get("commit"):
        facts.append(f"commit {build['commit'][:12]}")
    return ", ".join(filter(None, facts))


def _shares(wheel: Described) -> str:
    shares = {kind["name"]: kind["packed"] / wheel["packed"] for kind in wheel["kinds"]}
    return ", ".join(f"{name} {share:.0%}" for name, share in shares.items() if share >= 0.01)


def _gpu_code(sizes: dict[str, int]) -> str:
    if not sizes:
        return ""
    return f"{report.size(sum(sizes.values()))} for {' '.join(sizes)}"


def _roles(binaries: list[Described]) -> str:
    counts = Counter(binary["role"] for binary in binaries)
    texts = []
    for role in ROLE_ORDER:
        if counts[role] == 1:
            texts.append(f"1 {role}")
        elif counts[role]:
            texts.append(f"{counts[role]} {_PLURALS[role]}")
    return ", ".join(texts)


def _outside_libraries(binaries: list[Described]) -> list[str]:
    names = defaultdict(set)
    users = defaultdict(set)
    for binary in binaries:
        for dependency in binary["needs"]:
            source = dependency["home"]
            name = dependency.get("distribution") or dependency["name"]
            if dependency.get("reached") is False:
                source = _UNREACHED
                name = dependency["name"]
            names[source].add(name)
            users[source].add(binary["path"])
    lines = []
    for source, words in _SOURCES.items():
        if not names[source]:
            continue
        lines.append(f"  {words}: {_cut(sorted(names[source]))}")
        if source in ("missing", _UNREACHED):
            # It matters little if they are only test programs.
            lines.append(f"    needed by {_cut(sorted(users[source]))}")
    return lines


def _savings_rows(wheel: Described) -> Rows:
    savings = savings_of(wheel)
    newest = dict(list(savings.gpu_archs.items())[-_NEWEST_GPUS:])
    return [*savings._replace(gpu_archs=newest).advice(wheel["packed"])]


def _cut(items: list[str]) -> str:
    """As many as fit in a line, and the number of the others."""
    shown = items[:1]
    for item in items[1:]:
        if len(", ".join([*shown, item])) > _LIST_WIDTH:
            return f"{', '.join(shown)} and {len(items) - len(shown)} more"
        shown.append(item)
    return ", ".join(shown)
