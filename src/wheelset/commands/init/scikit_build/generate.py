"""The translation of `[[tool.scikit-build.generate]]`."""

from __future__ import annotations

import re
from string import Template

from wheelset.commands.init.draft import Draft, TomlTable
from wheelset.commands.init.existing import Existing
from wheelset.commands.init.file_command import file_command
from wheelset.commands.init.scikit_build.packages import wheel_path
from wheelset.commands.init.tree import text_of

_FIELDS = {"name": "{project.name}", "version": "{project.version}"}
_VERSION_ASSIGNMENT = re.compile(r"""(version|__version__)(: *str)? *= *(["'])\{project\.version\}\3""")


def translate_generate(existing: Existing, draft: Draft, entry: TomlTable) -> bool:
    """Returns whether the entry has an equivalent."""
    path = entry.get("path")
    template = _template(existing, entry)
    if not isinstance(path, str) or template is None:
        return False

    location = entry.get("location", "install")
    if location == "install":
        _add_to_wheel(draft, path, template)
    elif location == "build":
        draft.append("commands", file_command(f"{{cmake}}/{path}", template))
    elif path.endswith(".py") and (in_wheel := wheel_path(existing, path)):
        _add_to_wheel(draft, in_wheel, template)
    else:
        draft.append("commands", file_command(path, template))
    return True


def _template(existing: Existing, entry: TomlTable) -> str | None:
    """None if it names metadata for which there is no template."""
    text = entry.get("template")
    if file := entry.get("template-path"):
        text = text_of(existing.root / str(file))
    if not text or not isinstance(text, str):
        return None
    try:
        return Template(text).substitute(_FIELDS)
    except (KeyError, ValueError):
        return None


def _add_to_wheel(draft: Draft, path: str, template: str) -> None:
    if path.endswith(".py") and _holds_only_version(template) and "build-info" not in draft.tool:
        draft.set("build-info", path)
    else:
        draft.append("generate", {"path": path, "template": template})


def _holds_only_version(template: str) -> bool:
    lines = [line.strip() for line in template.splitlines()]
    statements = [line for line in lines if line and not line.startswith("#")]
    return all(_VERSION_ASSIGNMENT.fullmatch(statement) for statement in statements)
