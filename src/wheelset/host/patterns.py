"""Globs over slash-separated paths, on disk and in a wheel."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from pathlib import Path

from wheelset.host.errors import WheelsetError

_TOKEN = re.compile(r"(?:(?<=/)|^)\*\*/|\*\*|\*|\?|\[!?\]?[^\]/]*\]|.", re.DOTALL)
_WILDCARD = re.compile(r"[*?]|\[.+\]")
_MEANING = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]"}


@cache
def compile_glob(pattern: str) -> re.Pattern[str]:
    """`*` stays within a folder and `**` crosses folders. A folder matches all that is below it."""
    pattern = pattern.removeprefix("./").rstrip("/")
    body = "".join(map(_translate, _TOKEN.findall(pattern)))
    try:
        # The literal spelling is an alternative, since file names may hold brackets.
        return re.compile(f"(?:{body}|{re.escape(pattern)})(?P<below>/.*)?\\Z", re.DOTALL)
    except re.error as error:
        raise WheelsetError(f'"{pattern}" is not a valid pattern: {error.msg}') from None


def _translate(token: str) -> str:
    if token in _MEANING:
        return _MEANING[token]
    if len(token) > 2 and token[0] == "[" and token != "[!]":
        negated = token[1] == "!"
        members = re.sub(r"([\\\[\]^&~|])", r"\\\1", token[1 + negated : -1])
        return f"[{'^/' * negated}{members}]"
    return re.escape(token)


def matches(path: str, patterns: Iterable[str]) -> bool:
    """Whether the last pattern that matches is a positive one; `!` starts a negative one."""
    found = False
    for pattern in patterns:
        if compile_glob(pattern.removeprefix("!")).match(path):
            found = not pattern.startswith("!")
    return found


def gitignore(lines: Iterable[str]) -> Callable[[str], bool | None]:
    """A test that answers True (ignored), False (re-included) or None (no line applies)."""
    lines = list(lines)
    if not lines:
        return lambda _: None
    import pathspec

    try:
        spec = pathspec.GitIgnoreSpec.from_lines(lines)
    except (ValueError, re.error) as error:
        raise WheelsetError(f"invalid gitignore pattern: {error}") from None
    return lambda path: spec.check_file(path).include


def split_at_wildcard(root: Path, pattern: str) -> tuple[Path, str]:
    """The literal path that a pattern starts with, and the rest of it."""
    base, parts = root, list(Path(pattern).parts)
    while parts and (not _WILDCARD.search(parts[0]) or os.path.lexists(base / parts[0])):
        base /= parts.pop(0)
    return Path(os.path.normpath(base)), "/".join(parts)


def expand(root: Path, pattern: str) -> list[Path]:
    """The files and folders that a pattern names, in order."""
    base, rest = split_at_wildcard(root, pattern)
    if not rest:
        return [base] if os.path.lexists(base) else []
    depth = None if "**" in rest else rest.count("/") + 1
    regex = compile_glob(rest)
    names = (name for name in _names(str(base), "", depth) if (hit := regex.match(name)) and not hit["below"])
    return [base / name for name in sorted(names)]


def expand_files(root: Path, patterns: Iterable[str]) -> list[Path]:
    """The files that a list of patterns names, folders opened and `!` patterns taken out."""
    found: dict[Path, None] = {}
    for pattern in patterns:
        for hit in expand(root, pattern.removeprefix("!")):
            for path in expand(hit, "**") if hit.is_dir() else [hit]:
                if pattern.startswith("!"):
                    found.pop(path, None)
                elif path.is_file():
                    found[path] = None
    return list(found)


def _names(folder: str, prefix: str, depth: int | None) -> Iterator[str]:
    try:
        with os.scandir(folder) as scan:
            items = list(scan)
    except (FileNotFoundError, NotADirectoryError):
        return
    for item in items:
        if item.name in (".git", "__pycache__"):
            continue
        # Our own build dirs hold copies of sources, which a `**` must not pick up.
        if item.is_dir(follow_symlinks=depth is not None) and depth != 1:
            if is_build_dir(item.path):
                continue
            yield from _names(item.path, f"{prefix}{item.name}/", depth and depth - 1)
        yield prefix + item.name


BUILD_DIR_MARKER = ".wheelset-build-dir"


def is_build_dir(folder: str | Path) -> bool:
    return os.path.exists(os.path.join(folder, BUILD_DIR_MARKER))
