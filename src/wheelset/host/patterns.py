"""Globs over slash-separated paths, on disk and in a wheel."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from pathlib import Path

from wheelset.host.errors import WheelsetError

BUILD_DIR_MARKER = ".wheelset-build-dir"

# "**/" at the start of a name, "**", "*", "?", a set in brackets, or any one character.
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
    is_set = len(token) > 2 and token.startswith("[") and token != "[!]"
    if not is_set:
        return re.escape(token)
    members = re.sub(r"([\\\[\]^&~|])", r"\\\1", token[1:-1])
    if members.startswith("!"):
        return f"[^/{members[1:]}]"
    return f"[{members}]"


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
    # Importing pathspec would add about a tenth to an unchanged build, and many builds have no such lines.
    import pathspec

    try:
        spec = pathspec.GitIgnoreSpec.from_lines(lines)
    except (ValueError, re.error) as error:
        raise WheelsetError(f"invalid gitignore pattern: {error}") from None
    return lambda path: spec.check_file(path).include


def split_at_wildcard(root: Path, pattern: str) -> tuple[Path, str]:
    """The literal path that a pattern starts with, and the rest of it."""
    base = root
    parts = list(Path(pattern).parts)
    while parts:
        # A name such as "[id]" is literal if a file has it.
        if _WILDCARD.search(parts[0]) and not os.path.lexists(base / parts[0]):
            break
        base /= parts.pop(0)
    return Path(os.path.normpath(base)), "/".join(parts)


def expand(root: Path, pattern: str) -> list[Path]:
    """The files and folders that a pattern names, in order."""
    base, rest = split_at_wildcard(root, pattern)
    if not rest:
        if os.path.lexists(base):
            return [base]
        return []
    depth = None
    if "**" not in rest:
        depth = rest.count("/") + 1
    regex = compile_glob(rest)
    names = []
    for name in _walk(str(base), "", depth):
        match = regex.match(name)
        if match and not match["below"]:
            names.append(name)
    return [base / name for name in sorted(names)]


def expand_files(root: Path, patterns: Iterable[str]) -> list[Path]:
    """The files that a list of patterns names, folders opened and `!` patterns taken out."""
    found: dict[Path, None] = {}
    for pattern in patterns:
        for path in _expand_into_folders(root, pattern.removeprefix("!")):
            if pattern.startswith("!"):
                found.pop(path, None)
            elif path.is_file():
                found[path] = None
    return list(found)


def _expand_into_folders(root: Path, pattern: str) -> Iterator[Path]:
    for path in expand(root, pattern):
        if path.is_dir():
            yield from expand(path, "**")
        else:
            yield path


def _walk(folder: str, prefix: str, depth: int | None) -> Iterator[str]:
    """The names below a folder. Links to folders are followed only where `depth` limits the walk."""
    try:
        with os.scandir(folder) as scan:
            items = list(scan)
    except (FileNotFoundError, NotADirectoryError):
        return
    depth_below = None
    if depth is not None:
        depth_below = depth - 1
    for item in items:
        if item.name in (".git", "__pycache__"):
            continue
        if item.is_dir(follow_symlinks=depth is not None) and depth_below != 0:
            # Our own build dirs hold copies of sources, which a `**` must not pick up.
            if is_build_dir(item.path):
                continue
            yield from _walk(item.path, f"{prefix}{item.name}/", depth_below)
        yield prefix + item.name


def is_build_dir(folder: str | Path) -> bool:
    return os.path.exists(os.path.join(folder, BUILD_DIR_MARKER))
