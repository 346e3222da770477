"""What a project's CMake files refer to, found by searching their text, since CMake does not report it."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable
from pathlib import Path

# These differ between isolated builds, and configuring again for them would be needless.
_VOLATILE_VARIABLES = frozenset({"PATH", "PYTHONPATH", "PWD", "TMPDIR"})

_ENV_REFERENCE = re.compile(rb"env\{(\w+)\}", re.IGNORECASE)
# In a header template, #define and #cmakedefine are not comments.
_COMMENT = re.compile(rb"^\s*#(?!define|cmakedefine).*$", re.MULTILINE)
_PROJECT_CALL = re.compile(rb"\bproject\s*\([^)]*\)", re.IGNORECASE)
_VERSIONED_PROJECT = re.compile(rb"\bproject\s*\(\s*([^\s)]+)[^)]*SKBUILD_PROJECT_VERSION", re.IGNORECASE)


def project_text(root: Path, paths: Iterable[str]) -> bytes:
    """The joined contents of those files that are the project's own."""
    own = [Path(path) for path in paths if Path(path).is_relative_to(root) and os.path.isfile(path)]
    return b"\n".join(path.read_bytes() for path in own)


def variables_read(text: bytes) -> list[str]:
    """The names of the environment variables that the text reads."""
    names = {name.decode() for name in _ENV_REFERENCE.findall(text)}
    return sorted(names - _VOLATILE_VARIABLES)


def version_use(text: bytes) -> str:
    """How much of the version may reach a binary: "full", "release" or nothing.

    Merely handing it to project() does not put it there.
    """
    code = _COMMENT.sub(b"", text)
    rest = _PROJECT_CALL.sub(b"", code)
    if b"SKBUILD_PROJECT_VERSION_FULL" in rest:
        return "full"

    variables = [b"SKBUILD_PROJECT_VERSION"]
    if projects := _VERSIONED_PROJECT.findall(code):
        # project() copies the version into these.
        variables += [b"PROJECT_VERSION", b"PROJECT_NAME}_VERSION"]
        variables += [name + b"_VERSION" for name in projects]
    if any(variable in rest for variable in variables):
        return "release"
    return ""
