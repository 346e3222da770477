"""The fields of `[project]` that scikit-build-core took from providers."""

from __future__ import annotations

import re
from functools import partial
from typing import Any

from wheelset.commands.init import versions
from wheelset.commands.init.draft import Draft, TomlTable, lookup
from wheelset.commands.init.existing import Existing
from wheelset.commands.init.scikit_build.packages import wheel_path
from wheelset.commands.init.scm import configured_options, translate_scm
from wheelset.commands.init.tree import text_of

_DEFAULT_VERSION_REGEX = r"""(?i)^(__version__|VERSION)(?: ?: ?str)? *= *["']v?(?P<value>[^"']+)"""
_NUMBERS = ("major", "minor", "patch")
_TEXT_FIELDS = ("description", "requires-python", "license")
# Without these the wheel installs differently. The others only describe it.
_ESSENTIAL = (
    "dependencies",
    "optional-dependencies",
    "scripts",
    "gui-scripts",
    "entry-points",
    "requires-python",
)
_REQUIREMENT_KEYS = {"dependencies": "dependencies", "optional-dependencies": "extras"}


def add_dynamic_fields(existing: Existing, draft: Draft) -> None:
    for field in lookup(existing.data, "project.dynamic", []):
        settings = _provider_settings(existing.data, field)
        provider = _provider_name(settings)
        if field == "version":
            _add_version(existing, draft, provider, settings)
        elif not _add_field(existing, draft, field, provider, settings):
            text = f"project.{field} came from {provider}. Write its value in [project]."
            if field in _ESSENTIAL and settings:
                draft.blockers.append(text)
            else:
                draft.by_hand.append(text)
    for index, override in enumerate(_tables(lookup(existing.data, "tool.scikit-build.overrides"))):
        if "metadata" in override:
            draft.by_hand.append(
                f"tool.scikit-build.overrides[{index}].metadata is not translated. Check `wheelset plan`."
            )


def _tables(value: object) -> list[TomlTable]:
    if not isinstance(value, list):
        return []
    return [item for item in value if isinstance(item, dict)]


def _provider_settings(data: TomlTable, field: str) -> TomlTable:
    """The table that says where a dynamic field comes from."""
    for settings in _tables(lookup(data, "tool.dynamic-metadata")):
        implied = "readme" if "readme" in _provider_name(settings) else "version"
        if settings.get("field", implied) == field:
            return settings
    settings = lookup(data, f"tool.scikit-build.metadata.{field}")
    if isinstance(settings, dict):
        return settings
    return {}


def _provider_name(settings: TomlTable) -> str:
    return str(settings.get("provider", "no provider"))


def _add_version(existing: Existing, draft: Draft, provider: str, settings: TomlTable) -> None:
    if provider.endswith(("setuptools_scm", "vcs_versioning")):
        translate_scm(existing, draft, configured_options(existing) or {}, partial(wheel_path, existing))
    elif not provider.endswith(".regex") or not _add_version_regex(existing, draft, settings):
        versions.freeze(existing, draft, f"The version came from {provider} in a way that has no equivalent")


def _add_version_regex(existing: Existing, draft: Draft, settings: TomlTable) -> bool:
    """Returns whether wheelset reads the same version with a regular expression of its own."""
    regex = str(settings.get("regex", _DEFAULT_VERSION_REGEX))
    result = str(settings.get("result", "{value}"))
    if "input" not in settings:
        return False
    if result != "{value}" or settings.get("remove"):
        numbers = re.match(r"\{\w+\}(\.\{\w+\}){0,2}", result)
        if numbers is None:
            return False
        version = _regex_result(existing, {**settings, "regex": regex})
        if not version or version != _regex_result(
            existing, {**settings, "regex": regex, "result": numbers[0], "remove": ""}
        ):
            return False
        groups = re.findall(r"\w+", numbers[0])
        renamed = _with_groups_named(regex, groups)
        if renamed is None:
            return False
        regex = renamed
        if numbers[0] != result or settings.get("remove"):
            draft.by_hand.append(
                f"The version is now read as {numbers[0]} alone, which gives {version} too. "
                "For a pre-release, have version.regex find the whole version as the group `value`."
            )
    draft.set("version", {"file": settings["input"], "regex": regex})
    draft.dynamic.append("version")
    return True


def _with_groups_named(regex: str, groups: list[str]) -> str | None:
    """The expression with these groups under the names that wheelset reads. A number counts from 0."""
    names = ("value",) if len(groups) == 1 else _NUMBERS
    compiled = re.compile(regex)
    numbers = [int(group) + 1 if group.isdigit() else compiled.groupindex[group] for group in groups]
    new_names = dict(zip(numbers, names, strict=False))
    if any(
        new_names.get(number) != name
        for name, number in compiled.groupindex.items()
        if name in ("value", *_NUMBERS)
    ):
        return None
    tokens = re.findall(r"(?s)\\.|\[\^?\]?(?:\\.|[^\]\\])*\]|\(\?P<\w+>|\(\?|.", regex)
    count = 0
    for index, token in enumerate(tokens):
        if token == "(" or token.startswith("(?P<"):
            count += 1
            if count in new_names:
                tokens[index] = f"(?P<{new_names[count]}>"
    if count != compiled.groups or "(?P=" in regex:
        return None
    return "".join(tokens)


def _regex_result(existing: Existing, settings: TomlTable) -> str | None:
    """What the regex provider gives now, or None if it would fail."""
    try:
        match = re.search(settings["regex"], text_of(existing.root / settings["input"]), re.MULTILINE)
        if match is None:
            return None
        text = settings.get("result", "{value}").format(*match.groups(), **match.groupdict())
        return re.sub(settings.get("remove", ""), "", text)
    except (re.error, LookupError, TypeError, ValueError, AttributeError):
        return None


def _add_field(existing: Existing, draft: Draft, field: str, provider: str, settings: TomlTable) -> bool:
    """Returns whether the provider has an equivalent."""
    if field == "readme" and provider.endswith("fancy_pypi_readme"):
        return _add_readme(existing, draft)
    if provider.endswith(".template"):
        return _add_template(existing, draft, field, settings.get("result"))
    if provider.endswith(".regex") and field in _TEXT_FIELDS and (text := _regex_result(existing, settings)):
        draft.project[field] = text
        draft.by_hand.append(
            f"project.{field} was read from {settings['input']}. It is now a fixed value, "
            "so update it when that file changes."
        )
        return True
    return False


def _add_readme(existing: Existing, draft: Draft) -> bool:
    table = lookup(existing.data, "tool.hatch.metadata.hooks.fancy-pypi-readme", {})
    fragments = _tables(lookup(table, "fragments"))
    paths = [fragment["path"] for fragment in fragments if "path" in fragment]
    if not paths:
        return False
    draft.project["readme"] = {"file": paths[0], "content-type": table.get("content-type", "text/markdown")}
    if fragments != [{"path": paths[0]}] or table.get("substitutions"):
        draft.advice.append(
            f"The readme is now {paths[0]} as it stands, without what fancy-pypi-readme changed."
        )
    return True


def _add_template(existing: Existing, draft: Draft, field: str, result: object) -> bool:
    fields = {name: value for name, value in existing.data["project"].items() if isinstance(value, str)}
    if field in _REQUIREMENT_KEYS:
        fields["version"] = "{project.version}"
    try:
        value = _formatted(result, fields)
    except (LookupError, ValueError, AttributeError):
        return False
    if field in _REQUIREMENT_KEYS:
        draft.set(_REQUIREMENT_KEYS[field], value)
        draft.dynamic.append(field)
    else:
        draft.project[field] = value
    return True


def _formatted(result: Any, fields: dict[str, str]) -> Any:
    if isinstance(result, list):
        return [_formatted(item, fields) for item in result]
    if isinstance(result, dict):
        return {_formatted(name, fields): _formatted(item, fields) for name, item in result.items()}
    return result.format(project=fields)
