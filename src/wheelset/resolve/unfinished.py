"""The `unfinished` key, with which `init` keeps a partial translation from yielding a wrong wheel."""

from __future__ import annotations

from wheelset.config.model import BuildConfig
from wheelset.config.reader import FILE
from wheelset.host import report
from wheelset.host.errors import WheelsetError, listing

_REMEDY = f"do what each entry says, and then delete it from `unfinished` in {FILE}"


def refuse_unfinished(config: BuildConfig) -> None:
    if config.unfinished:
        raise WheelsetError(
            "tool.wheelset.unfinished lists steps that are still to do, "
            "without which the wheel would be wrong:" + _entries(config),
            _REMEDY,
        )


def warn_of_unfinished(config: BuildConfig) -> None:
    """For a plan and an sdist. The sdist keeps the entries, so no wheel can come of it."""
    if config.unfinished:
        report.warn(
            "tool.wheelset.unfinished lists steps that are still to do, so no wheel can be built:"
            + _entries(config),
            _REMEDY,
        )


def _entries(config: BuildConfig) -> str:
    texts = dict.fromkeys(config.unfinished)
    return listing(texts, len(texts))
