"""Reads a project's own version: from its sdist, `[project]`, a file or git."""

from __future__ import annotations

import ast
import re
from typing import TYPE_CHECKING

from packaging.version import InvalidVersion, Version

from wheelset.config.model import VersionSource
from wheelset.config.project import Project
from wheelset.config.rules import need_dynamic
from wheelset.host.errors import WheelsetError
from wheelset.host.git import Checkout
from wheelset.host.text import read_text

if TYPE_CHECKING:
    from wheelset.resolve.git_version import Described


def project_version(
    project: Project, source: VersionSource, checkout: Checkout | None
) -> tuple[Version, str]:
    """The version before any setting changes it, and where it came from."""
    if project.sdist:
        return parse_version(project.sdist.version, "the sdist"), "the sdist"
    _check_source(project, source)
    if source.git:
        from wheelset.resolve.git_version import describe

        return _from_git(describe(project, list(source.match), checkout)), "git"
    if source.file:
        return _from_file(project, source.file, source.regex), source.file
    version = parse_version(str(project.table["version"]), "pyproject.toml: project.version")
    return version, "project.version"


def parse_version(text: str, source: str) -> Version:
    try:
        return Version(text)
    except InvalidVersion:
        raise WheelsetError(
            f"{source} gives {text.strip()[:80]!r}, which is not a version",
            'use one such as "1.2.0" (PEP 440)',
        ) from None


def with_segments(version: Version, *, post: int | None, dev: int | None) -> Version:
    """The version with these post and dev numbers. None leaves that segment out."""
    # packaging can do this itself only from release 26 on.
    text = version.base_version
    if version.pre is not None:
        phase, number = version.pre
        text += f"{phase}{number}"
    if post is not None:
        text += f".post{post}"
    if dev is not None:
        text += f".dev{dev}"
    if version.local is not None:
        text += f"+{version.local}"
    return Version(text)


def _check_source(project: Project, source: VersionSource) -> None:
    """Refuse a project whose version has no source, or more than one."""
    if source.file and source.git:
        raise WheelsetError(
            "pyproject.toml: tool.wheelset.version has both file and git", "keep only one of them"
        )
    if source.regex and not source.file:
        raise WheelsetError(
            "pyproject.toml: tool.wheelset.version.regex needs a file",
            'add file = "..." under [tool.wheelset.version]',
        )
    if source.match and not source.git:
        raise WheelsetError(
            "pyproject.toml: tool.wheelset.version.match chooses git tags, "
            "but the version does not come from git",
            "add git = true under [tool.wheelset.version], or remove match",
        )
    if source.file or source.git:
        if "version" in project.table:
            raise WheelsetError(
                "pyproject.toml: the version is in both [project] and [tool.wheelset.version]",
                'replace project.version with dynamic = ["version"]',
            )
        need_dynamic(project.table, "version", "pyproject.toml: tool.wheelset.version")
    elif "version" not in project.table:
        raise WheelsetError(
            "pyproject.toml: the project has no version",
            'write version = "1.0" under [project]; or list "version" in project.dynamic, '
            'and write version.file = "PATH" or version.git = true under [tool.wheelset]',
        )


def _from_file(project: Project, name: str, regex: str | None) -> Version:
    text = read_text(project.root / name, name)
    if regex:
        text = _matched_version(regex, text, name)
    elif name.lower().endswith((".py", ".pyi")):
        text = _assigned_version(text, name)
    return parse_version(text, name)


def _matched_version(regex: str, text: str, label: str) -> str:
    match = re.search(regex, text, re.MULTILINE)
    if not match:
        raise WheelsetError(f"tool.wheelset.version.regex finds nothing in {label}", "correct the expression")
    groups: dict[str, str] = match.groupdict("")
    if groups.get("value"):
        return groups["value"]
    return ".".join(groups[name] for name in ("major", "minor", "patch") if groups.get(name))


def _assigned_version(text: str, label: str) -> str:
    """The string that a Python module last assigns to `__version__`."""
    try:
        module = ast.parse(text)
    except (SyntaxError, RecursionError) as error:
        raise WheelsetError(
            f"{label} is not valid Python: {error}",
            "correct it, or find the version with tool.wheelset.version.regex",
        ) from None
    value = None
    for statement in module.body:
        if isinstance(statement, ast.Assign):
            targets = statement.targets
        elif isinstance(statement, ast.AnnAssign):
            targets = [statement.target]
        else:
            continue
        if any(isinstance(target, ast.Name) and target.id == "__version__" for target in targets):
            value = statement.value
    if isinstance(value, ast.Constant) and isinstance(value.value, str):
        return value.value
    raise WheelsetError(
        f"{label} does not assign a plain string to __version__",
        'the file is read, never run; write __version__ = "1.0", '
        "or find the version with tool.wheelset.version.regex",
    )


def _from_git(described: Described) -> Version:
    """The nearest version tag, or after it, a dev release that counts the commits since."""
    tagged, distance = described
    if not distance:
        return tagged
    if tagged.dev is not None:
        return with_segments(tagged, post=tagged.post, dev=tagged.dev + distance)
    upcoming = _next_release(tagged)
    return with_segments(upcoming, post=upcoming.post, dev=distance)


def _next_release(version: Version) -> Version:
    """The version with its least significant number raised by one, and without a local label."""
    if version.post is not None:
        return with_segments(Version(version.public), post=version.post + 1, dev=None)
    if version.pre is not None:
        phase, number = version.pre
        return Version(f"{version.base_version}{phase}{number + 1}")
    release = list(version.release)
    release[-1] += 1
    return Version(f"{version.epoch}!" + ".".join(map(str, release)))
