"""Decides the version of a build, from the project's version and the settings that change it."""

from __future__ import annotations

import time

from packaging.version import InvalidVersion, Version

from wheelset.config.rules import need_dynamic
from wheelset.config.settings import Settings, source_date
from wheelset.config.table import Affects
from wheelset.host import report
from wheelset.host.errors import UsageError, WheelsetError
from wheelset.host.git import Checkout
from wheelset.resolve.spec import BuildSpec
from wheelset.resolve.version_sources import parse_version, project_version, with_segments

_RUNS_PER_DAY = 1000


def decide_version(spec: BuildSpec, checkout: Checkout | None) -> tuple[Version, str]:
    """The version before any configured local label, and where it came from."""
    project = spec.project
    settings = spec.settings
    origins = [spec.overrides.sources[name] for name in _version_settings(settings)]
    if origins and not spec.release:
        if project.sdist:
            report.warn(
                f"{origins[0]} is ignored: an install build of an sdist has exactly the sdist's version"
            )
            return Version(project.sdist.version), "the sdist"
        need_dynamic(project.table, "version", f"in an install build, {origins[0]}")

    if settings.exact_version:
        version = parse_version(settings.exact_version, spec.overrides.sources["exact-version"])
    elif settings.version:
        version = parse_version(settings.version, spec.overrides.sources["version"])
    else:
        version, origin = project_version(project, spec.config.version, checkout)
        origins.insert(0, origin)
    if settings.build_number > 1:
        version = with_segments(version, post=settings.build_number, dev=version.dev)
    if settings.nightly and not settings.exact_version:
        version = with_segments(version, post=version.post, dev=_nightly_number(spec))
    return version, ", ".join(origins)


def is_given_exactly(spec: BuildSpec, version: Version) -> bool:
    """Whether a version from outside keeps its own label, or its lack of one."""
    settings = spec.settings
    if settings.exact_version:
        return True
    if not settings.version or not version.local:
        return False
    # A label within `version` yields only to `local`. Where one variable sets both, "none" is meant for the configured one.
    sources = spec.overrides.sources
    is_one_variable = sources["version"] == sources.get("local") and sources["version"].startswith(
        "the variable"
    )
    return not settings.local or (is_one_variable and settings.local.lower() == "none")


def with_local(version: Version, label: str | None) -> Version:
    """The version with this local label in place of its own, or with none."""
    if not label:
        return Version(version.public)
    try:
        return Version(f"{version.public}+{label}")
    except InvalidVersion:
        raise WheelsetError(
            f'"{label}" is not a local version label', "use letters and digits, joined by dots"
        ) from None


def _version_settings(settings: Settings) -> list[str]:
    """The names of the settings whose given values change the version."""
    given = settings.given()
    names = []
    for name in settings.given_affecting(Affects.VERSION):
        if given[name] and given[name] != Settings.keys[name].default:
            names.append(name)
    return names


def _nightly_number(spec: BuildSpec) -> int:
    """The dev number: the date as YYYYMMDD, followed by three digits for the run if the project counts runs."""
    date, _, run = (spec.settings.nightly_run or "0").rpartition(".")
    source_date_epoch = source_date(spec.target.env)
    if source_date_epoch is not None:
        date = _utc_date(source_date_epoch)
    elif not date:
        date = _utc_date(spec.request.now)

    if spec.config.version.nightly == "date+run":
        return int(date) * _RUNS_PER_DAY + int(run)
    if spec.settings.nightly_run:
        raise UsageError(
            "nightly-run is set, but this project's nightly versions hold only a date, "
            "and the two forms do not sort together",
            'under [tool.wheelset.version], write nightly = "date+run"',
        )
    return int(date)


def _utc_date(seconds: float) -> str:
    return time.strftime("%Y%m%d", time.gmtime(seconds))
