"""What a project's CMake files refer to, found by searching their text, since CMake does not report it."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable
from pathlib import Path

# These differ between isolated builds, and configuring again for them would be needless.
_VOLATILE_VARIABLES = frozenset({"PATH", "PYTHONPATH", "PWD", "OLDPWD", "TMPDIR", "SHLVL"})

_ENV_REFERENCE = re.compile(rb"env\{(\w+)\}", re.IGNORECASE)
_COMPUTED_REFERENCE = re.compile(rb"env\{\w*\$\{", re.IGNORECASE)
_CAPITALS = re.compile(rb"\b[A-Z][A-Z0-9_]{2,}\b")
# In a header template, #define and #cmakedefine are not comments.
_COMMENT = re.compile(rb"^\s*#(?!define|cmakedefine).*$", re.MULTILINE)
_PROJECT_CALL = re.compile(rb"\bproject\s*\([^)]*\)", re.IGNORECASE)
_VERSIONED_PROJECT = re.compile(rb"\bproject\s*\(\s*([^\s)]+)[^)]*SKBUILD_PROJECT_VERSION", re.IGNORECASE)


def joined_text(paths: Iterable[str]) -> bytes:
    return b"\n".join(Path(path).read_bytes() for path in paths if os.path.isfile(path))


def variables_read(text: bytes) -> list[str]:
    """The names of the environment variables that the text may read."""
    names = set(_ENV_REFERENCE.findall(text))
    if _COMPUTED_REFERENCE.search(text):
        names.update(_CAPITALS.findall(text))
    if b"TIMESTAMP" in text:
        names.add(b"SOURCE_DATE_EPOCH")
    return sorted({name.decode() for name in names} - _VOLATILE_VARIABLES)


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
