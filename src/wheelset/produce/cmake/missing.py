"""Explaining a run of CMake that failed because it did not find something."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import contextmanager

from wheelset.host.errors import StepFailed

# The errors of find_package in its two modes, and of find_library, find_path and find_program.
_NOT_FOUND = re.compile(
    r"""CMake\ Error\ at\ .*\n\s+(?:
        Could\ not\ find\ a\ package\ configuration\ file\ provided\ by\s+"(?P<config>[^"\s]+)"
        | By\ not\ providing\s+"Find(?P<either>[^"\s]+)\.cmake"
        | Could\ NOT\ find\ (?P<module>[^\s:]+)
        | Could\ not\ find\ \S+\s+using\s+the\s+following\s+(?:names|files):\s+(?P<file>[^\s,]+)
    )""",
    re.VERBOSE,
)


def missing_package(output: str) -> str | None:
    """The package, library or file that CMake's output says it could not do without."""
    match = _NOT_FOUND.search(output)
    if match is None:
        return None
    return match["config"] or match["either"] or match["module"] or match["file"]


@contextmanager
def missing_package_explained() -> Iterator[None]:
    try:
        yield
    except StepFailed as error:
        message, hint = error.problems[0]
        name = missing_package(error.output)
        if name and not hint:
            error.problems[0] = (message, _remedy(name))
        raise


def _remedy(name: str) -> str:
    if name.startswith("Python"):
        return "install this Python's headers (Debian: `apt install python3-dev`), and NumPy if CMake asks for it"
    return (
        f"install {name}, and if it is in an unusual place, name its prefix in the variable CMAKE_PREFIX_PATH; "
        "a Python package also belongs in build-system.requires"
    )
