"""Extensions that cannot be built: saying why, and going on without the optional ones."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import contextmanager

from wheelset.host import report
from wheelset.host.errors import StepFailed, WheelsetError
from wheelset.host.time_limit import OutOfTime
from wheelset.produce.build import Build

_MISSING_LIBRARY = re.compile(
    r"""(?:
        cannot\ find\ -l | unable\ to\ find\ library\ -l | library\ not\ found(?:\ for\ -l|:\ )  # ld, lld, ld64, mold
        | ld:\ library\ ' | unable\ to\ find\ dynamic\ system\ library\ ['"]  # Apple's newer ld, zig
        | LNK1(?:181|104):\ cannot\ open\ (?:input\ )?file\ '(?=[^']+\.lib')
        | lld-link:\ error:\ could\ not\ open\ '(?=[^']+\.lib')
    )([^\s:'"]+)""",
    re.VERBOSE,
)


@contextmanager
def missing_library_explained() -> Iterator[None]:
    try:
        yield
    except StepFailed as error:
        if match := _MISSING_LIBRARY.search(error.output):
            hint = (
                "install its development package, name its folder in the extension's library-dirs, "
                'or correct its name in libraries, where "z" stands for libz.so'
            )
            error.problems.append((f"the linker did not find the library {match[1]}", hint))
        raise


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
