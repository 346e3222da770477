"""Going on without the optional extensions that cannot be built."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from wheelset.host import report
from wheelset.host.errors import WheelsetError
from wheelset.host.time_limit import OutOfTime
from wheelset.produce.build import Build


class Failures:
    """The names of the extensions that this build leaves out."""

    def __init__(self, build: Build) -> None:
        self._optional = {extension.name for extension in build.plan.config.extensions if extension.optional}
        self._needs_all = build.spec.needs_optional_extensions
        self._errors: dict[str, WheelsetError] = {}

    def __contains__(self, name: str) -> bool:
        return name in self._errors

    def tolerates(self, name: str) -> bool:
        return name in self._optional and not self._needs_all

    def add(self, name: str, error: WheelsetError) -> None:
        """Raises the error, unless the build can do without this extension."""
        if isinstance(error, OutOfTime):
            raise error
        if self.tolerates(name):
            self._errors.setdefault(name, error)
            return
        if name in self._optional:
            report.note(
                f"{name} is optional only in an install build (`pip install .`), "
                "and a release build must have it"
            )
        raise error

    @contextmanager
    def of(self, name: str) -> Iterator[None]:
        try:
            yield
        except WheelsetError as error:
            self.add(name, error)

    def warn(self) -> None:
        for name, error in self._errors.items():
            message, hint = error.problems[0]
            report.warn(f"the optional extension {name} is left out: {message}", hint)
