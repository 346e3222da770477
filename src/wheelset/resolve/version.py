"""The version of a build."""

from __future__ import annotations

import ast
import re
import time

from packaging.version import InvalidVersion, Version

from wheelset.config.model import VersionSource
from wheelset.config.rules import need_dynamic
from wheelset.config.settings import source_date
from wheelset.host import report
from wheelset.host.errors import UsageError, WheelsetError
from wheelset.host.git import Checkout
from wheelset.host.text import read_text
from wheelset.resolve.spec import BuildSpec

_SETTINGS = ("version", "build-number", "nightly")


def parse_version(text: str, source: str) -> Version:
    try:
        return Version(text)
    except InvalidVersion:
        raise WheelsetError(
            f"{source} gives {text.strip()[:80]!r}, which is not a version",
            'use one such as "1.2.0" (PEP 440)',
        ) from None


def decide_version(spec: BuildSpec, checkout: Checkout | None) -> tuple[Version, str]:
    """The version before any configured local label, and where it came from."""
    project, settings = spec.project, spec.settings
    changes = {
        "version": settings.version,
        "build-number": settings.build_number > 1,
        "nightly": settings.nightly,
    }
    asked = [spec.overrides.sources[name] for name in _SETTINGS if changes[name]]
    if asked and not spec.release:
        if project.sdist:
            report.warn(
                f"{asked[0]} is ignored: an install build of an sdist has exactly the sdist's version"
            )
            return Version(project.sdist.version), "the sdist"
        need_dynamic(project.table, "version", f"in an install build, {asked[0]}")
    if settings.version:
        version, origin = parse_version(settings.version, asked[0]), []
    else:
        version, source = _base_version(spec, checkout)
        origin = [source]
    if settings.build_number > 1:
        version = _rebuild(version, post=settings.build_number)
    if settings.nightly:
        version = _rebuild(version, dev=_nightly_number(spec))
    return version, ", ".join(origin + asked)


def with_local(version: Version, label: str | None) -> Version:
    try:
        return Version(version.public + (f"+{label}" if label else ""))
    except InvalidVersion:
        raise WheelsetError(
            f'"{label}" is not a local version label', "use letters and digits, joined by dots"
        ) from None


def _base_version(spec: BuildSpec, checkout: Checkout | None) -> tuple[Version, str]:
    project, source = spec.project, spec.config.version
    if project.sdist:
        return parse_version(project.sdist.version, "the sdist"), "the sdist"
    if source.file and source.git:
        raise WheelsetError("pyproject.toml: tool.wheelset.version has both file and git", "keep one")
    if source.regex and not source.file:
        raise WheelsetError("pyproject.toml: tool.wheelset.version.regex needs a file", 'add file = "..."')
    if source.file or source.git:
        if "version" in project.table:
            raise WheelsetError(
                "pyproject.toml: the version is in both [project] and [tool.wheelset.version]",
                'replace project.version with dynamic = ["version"]',
            )
        need_dynamic(project.table, "version", "pyproject.toml: tool.wheelset.version")
        return (_from_git(checkout), "git") if source.git else (_from_file(spec, source), str(source.file))
    if "version" not in project.table:
        raise WheelsetError(
            "pyproject.toml: the project has no version",
            "set project.version, or file or git under [tool.wheelset.version]",
        )
    return parse_version(str(project.table["version"]), "pyproject.toml: project.version"), "project.version"


def _from_file(spec: BuildSpec, source: VersionSource) -> Version:
    assert source.file
    text = read_text(spec.project.root / source.file, source.file)
    if source.regex:
        match = re.search(source.regex, text, re.MULTILINE)
        if not match:
            raise WheelsetError(
                f"tool.wheelset.version.regex finds nothing in {source.file}", "correct the expression"
            )
        groups = match.groupdict()
        text = groups.get("value") or ".".join(filter(None, map(groups.get, ("major", "minor", "patch"))))
    elif source.file.lower().endswith((".py", ".pyi")):
        text = _assigned_version(text, source.file)
    return parse_version(text, source.file)


def _assigned_version(text: str, label: str) -> str:
    try:
        statements = ast.parse(text).body
    except (SyntaxError, RecursionError) as error:
        raise WheelsetError(
            f"{label} is not valid Python: {error}", "correct it, or find the version with regex"
        ) from None
    for node in reversed(statements):
        if not isinstance(node, ast.Assign | ast.AnnAssign):
            continue
        targets = node.targets if isinstance(node, ast.Assign) else [node.target]
        if any(isinstance(target, ast.Name) and target.id == "__version__" for target in targets):
            value = node.value
            if isinstance(value, ast.Constant) and isinstance(value.value, str):
                return value.value
            break
    raise WheelsetError(
        f"{label} does not assign a plain string to __version__",
        "the file is read, never run; write a literal, or use regex",
    )


def _from_git(checkout: Checkout | None) -> Version:
    if checkout is None:
        raise WheelsetError(
            "the version comes from git, and this is not a git checkout",
            "build from a clone or an sdist, or pass -C version=...",
        )
    described = checkout.ask("describe", "--tags", "--long", "--match", "*[0-9]*")
    tag, distance, _ = described.rsplit("-", 2) if described else ("", "", "")
    if distance != "0" and checkout.ask("rev-parse", "--is-shallow-repository") == "true":
        raise WheelsetError(
            "the version comes from git, and this clone is shallow",
            "run `git fetch --unshallow --tags`; on GitHub Actions, set fetch-depth: 0",
        )
    if not tag:
        raise WheelsetError(
            "the version comes from git, and no version tag leads to this commit",
            "run `git fetch --tags`, or `git tag v0.1.0`",
        )
    version = parse_version(re.sub(r"^[A-Za-z][\w.-]*?[-/]v?(?=\d)", "", tag), f"the git tag {tag}")
    return (
        version if distance == "0" else _rebuild(_following(version), dev=int(distance) + (version.dev or 0))
    )


def _following(version: Version) -> Version:
    """The release that commits after a tag lead up to."""
    if version.dev is not None:
        return version
    # The last number of a version is the least significant, whichever segment it is in.
    return Version(re.sub(r"\d+$", lambda number: str(int(number[0]) + 1), version.public))


def _nightly_number(spec: BuildSpec) -> int:
    stated = source_date(spec.target.env)
    date, _, run = (spec.settings.nightly_run or "0").rpartition(".")
    if stated is not None or not date:
        date = time.strftime("%Y%m%d", time.gmtime(spec.request.now if stated is None else stated))
    if spec.config.version.nightly == "date+run":
        return int(date) * 1000 + int(run)
    if spec.settings.nightly_run:
        raise UsageError(
            "nightly-run is set, but this project's nightly versions hold only a date, and the two forms do not sort together",
            'under [tool.wheelset.version], write nightly = "date+run"',
        )
    return int(date)


def _rebuild(version: Version, *, post: int | None = None, dev: int | None = None) -> Version:
    post, dev = version.post if post is None else post, version.dev if dev is None else dev
    pre = "".join(map(str, version.pre or ()))
    suffix = (f".post{post}" if post is not None else "") + (f".dev{dev}" if dev is not None else "")
    return with_local(Version(version.base_version + pre + suffix), version.local)
