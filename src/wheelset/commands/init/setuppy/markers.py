"""Requirements that vary: with a marker where one can say the condition, so that every wheel has the same metadata."""

from __future__ import annotations

from wheelset.commands.init.draft import Draft, TomlTable
from wheelset.commands.init.setuppy.metadata import with_marker

_SYS_PLATFORMS = {"linux": "linux", "macos": "darwin", "windows": "win32"}
_FIELDS = {"dependencies": "dependencies", "extras": "optional-dependencies"}


def settle_requirements(tool: TomlTable, draft: Draft) -> None:
    """Move the requirements of a merged configuration to `[project]`, as far as it can hold them."""
    for key, field in _FIELDS.items():
        top = _by_extra(tool.pop(key, {}))
        blocks = [block for block in tool.get("when", ()) if key in block]
        has_templates = any("{" in line for lines in top.values() for line in lines)
        if not blocks and not has_templates:
            continue
        if key == "dependencies" and draft.tool.pop("requirements", None):
            draft.dynamic.remove(field)

        static = {extra: [line for line in lines if "{" not in line] for extra, lines in top.items()}
        templated = {extra: [line for line in lines if "{" in line] for extra, lines in top.items()}
        for block in blocks:
            marker = _marker(block)
            found = _by_extra(block[key])
            if marker and not any("{" in line for lines in found.values() for line in lines):
                del block[key]
                for extra, lines in found.items():
                    static.setdefault(extra, []).extend(with_marker(line, marker) for line in lines)

        draft.project[field] = _as_value(key, static)
        if has_templates:
            tool[key] = _as_value(key, {extra: lines for extra, lines in templated.items() if lines})
        if has_templates or any(key in block for block in blocks):
            draft.dynamic.append(field)
    if "when" in tool:
        tool["when"] = [block for block in tool["when"] if block.keys() - {"if", "unless"}]


def _by_extra(value: list[str] | dict[str, list[str]]) -> dict[str, list[str]]:
    if isinstance(value, list):
        return {"": value}
    return value


def _as_value(key: str, by_extra: dict[str, list[str]]) -> object:
    if key == "dependencies":
        return by_extra.get("", [])
    return by_extra


def _marker(block: TomlTable) -> str | None:
    conditions = block.get("if", {})
    if "unless" in block or not conditions.keys() <= {"platform", "python"}:
        return None
    parts = []
    for name, wanted in conditions.items():
        values = wanted if isinstance(wanted, list) else [wanted]
        spell = _platform_marker if name == "platform" else _python_marker
        parts.append("(" + " or ".join(map(spell, values)) + ")")
    return " and ".join(parts)


def _platform_marker(platform: str) -> str:
    return f'sys_platform == "{_SYS_PLATFORMS[platform]}"'


def _python_marker(versions: str) -> str:
    clauses = []
    for clause in versions.split(","):
        number = clause.lstrip("<>=")
        clauses.append(f'python_version {clause.removesuffix(number)} "{number}"')
    return " and ".join(clauses)
