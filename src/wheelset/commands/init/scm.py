"""The translation of setuptools-scm: its choice of tags, and the version file that it writes."""

from __future__ import annotations

import os
import re
from collections.abc import Callable
from string import Formatter

from wheelset.commands.init import versions
from wheelset.commands.init.draft import Draft, TomlTable, lookup
from wheelset.commands.init.existing import Existing
from wheelset.commands.init.file_command import file_command
from wheelset.commands.init.tree import text_of
from wheelset.wheel.version_values import is_scm_module

WheelPath = Callable[[str], str | None]
"""Gives the path in the wheel of one of the project's files, or None if it is in no package."""

_TABLES = ("tool.setuptools_scm", "tool.vcs-versioning")
_TRANSLATED = frozenset(
    {
        "write_to",
        "write_to_template",
        "version_file",
        "version_file_template",
        "root",
        "relative_to",
        "dist_name",
    }
)
_AS_WHEELSET_DOES = {"version_scheme": "guess-next-dev", "local_scheme": "no-local-version"}
_FIELDS = {
    "version": "{project.version}",
    "version_tuple": "{project.version.tuple}",
    "version_tuple[0]": "{project.version.major}",
    "version_tuple[1]": "{project.version.minor}",
    "version_tuple[2]": "{project.version.patch}",
}
_COMMIT_FIELDS = {
    "scm_version.node": "g{project.commit}",
    "scm_version.short_node": "g{project.commit.short}",
}
_STRING_FIELDS = ("version", *_COMMIT_FIELDS)
_VERSION_LINES = """\
__version__ = version = "{project.version}"
__version_tuple__ = version_tuple = {project.version.tuple}
"""
_COMMIT_LINES = """\
_commit = {project.commit}
__commit_id__ = commit_id = _commit and "g" + _commit[:9]
__all__ = ["__version__", "__version_tuple__", "version", "version_tuple", "__commit_id__", "commit_id"]
"""


def configured_options(existing: Existing) -> TomlTable | None:
    """Its table in pyproject.toml. An empty one also turns it on."""
    for key in _TABLES:
        table = lookup(existing.data, key)
        if isinstance(table, dict):
            return table
    return None


def translate_scm(
    existing: Existing, draft: Draft, options: TomlTable, wheel_path: WheelPath, built: str | None = None
) -> None:
    """`built` is the version that the old build gave, if it was run."""
    fallback = built or options.get("fallback_version")
    if versions.from_git(existing, draft, _described_tags(options), fallback):
        _note_other_options(draft, options)
    for spelling, template in _version_files(options).items():
        source = _in_project(existing, spelling)
        _add_version_file(existing, draft, source, template, wheel_path(source))


def _described_tags(options: TomlTable) -> list[str]:
    """The globs by which setuptools-scm was told to choose tags."""
    command = lookup(options, "scm.git.describe_command", options.get("git_describe_command", ""))
    if isinstance(command, list):
        command = " ".join(map(str, command))
    if globs := re.findall(r"""--match[= ]+["']?([^\s"']+)""", str(command)):
        return globs
    if prefix := lookup(options, "tag.prefix", ""):
        return [f"{prefix}*"]
    return []


def _note_other_options(draft: Draft, options: TomlTable) -> None:
    translated = set(_TRANSLATED)
    if _described_tags(options):
        translated |= {"git_describe_command", "scm", "tag"}
    others = [
        name
        for name, value in options.items()
        if name not in translated and value != _AS_WHEELSET_DOES.get(name)
    ]
    if others:
        draft.by_hand.append(
            f"The setuptools-scm options {', '.join(sorted(others))} have no equivalent. "
            "Check the version in `wheelset plan`."
        )


def _version_files(options: TomlTable) -> dict[str, str | None]:
    """The path in the project of each file that it writes, with its template if that is not the default."""
    files = {}
    # The older option starts from the repository's top, and the newer from the project.
    for key, base in (("write_to", options.get("root", ".")), ("version_file", ".")):
        if path := options.get(key):
            source = os.path.join(str(base), str(path))
            template = options.get(f"{key}_template")
            files[source] = str(template) if template else None
    return files


def _add_version_file(
    existing: Existing, draft: Draft, source: str, template: str | None, path: str | None
) -> None:
    is_module = source.endswith(".py")
    if path is None and source.startswith("../"):
        draft.by_hand.append(
            f"setuptools-scm wrote {source}, which is outside the project. "
            "If the wheel needs it, write it with [[tool.wheelset.generate]]."
        )
        return
    if template is None and is_module and path and _suits_build_info(existing, draft, source):
        draft.set("build-info", path)
        return

    if template is not None:
        text = _translate_template(template, has_commit=bool(lookup(draft.tool, "version.git")))
    elif is_module and path:
        text = _VERSION_LINES + _COMMIT_LINES
    elif is_module:
        # A command's arguments have no value for a missing commit.
        text = _VERSION_LINES
    else:
        text = "{project.version}"

    if text is None:
        draft.blockers.append(
            f"setuptools-scm wrote {source} from a template with values that wheelset lacks. "
            "Write it with [[tool.wheelset.generate]]."
        )
    elif path:
        draft.append("generate", {"path": path, "template": text})
    else:
        _add_command(draft, source, text)


def _in_project(existing: Existing, source: str) -> str:
    """A path that leads above the project and back into it, in its direct form."""
    return os.path.relpath(existing.root / source, existing.root).replace(os.sep, "/")


def _suits_build_info(existing: Existing, draft: Draft, source: str) -> bool:
    """build-info replaces only a file that setuptools-scm wrote, and some projects keep a placeholder there."""
    if "build-info" in draft.tool:
        return False
    file = existing.root / source
    return not file.exists() or is_scm_module(text_of(file))


def _add_command(draft: Draft, source: str, text: str) -> None:
    """For a file outside the packages, which CMake or a compiler may read."""
    command = file_command(source, text)
    draft.tool.setdefault("commands", []).insert(0, command)


def _translate_template(template: str, *, has_commit: bool) -> str | None:
    """A template of `str.format` as one of wheelset's. None if it holds a value for which there is none."""
    fields = dict(_FIELDS)
    if has_commit:
        fields |= _COMMIT_FIELDS
    try:
        pieces = list(Formatter().parse(template))
    except ValueError:
        return None
    text = ""
    for literal, name, format_spec, conversion in pieces:
        text += literal
        if name is None:
            continue
        is_repr = conversion in ("r", "a")
        if name in _COMMIT_FIELDS and not has_commit:
            # Without a repository, that is what setuptools-scm writes too.
            text += "None"
        elif name not in fields or format_spec:
            return None
        elif is_repr and name in _STRING_FIELDS:
            text += f"'{fields[name]}'"
        else:
            text += fields[name]
    return text
