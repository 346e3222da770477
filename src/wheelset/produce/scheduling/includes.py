"""What a source includes, going by its text alone.

It is an estimate, since it follows every branch of an #if. Asking the compiler would take each shard
seconds for each source, its own or not.
"""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterable
from functools import cache

_INCLUDE = re.compile(rb'^[ \t]*#[ \t]*include[ \t]*([<"])([^>"\n]+)[>"]', re.MULTILINE)
# For a header that is in none of the folders, and so is the system's or is not written yet.
_BYTES_OF_A_C_HEADER = 10_000
_BYTES_OF_A_CXX_HEADER = 200_000


@cache
def included_names(path: str) -> list[tuple[str, bool]]:
    """Each name, and whether it is in quotes."""
    try:
        with open(path, "rb") as file:
            text = file.read()
    except OSError:
        return []
    return [(os.fsdecode(name), mark == b'"') for mark, name in _INCLUDE.findall(text) if b"\0" not in name]


class Includes:
    """Follows includes through one list of folders. A header is its absolute path, or else its name."""

    def __init__(self, folders: Iterable[str], may_read: Callable[[str], bool]) -> None:
        self._folders = list(folders)
        self._is_file = cache(lambda path: may_read(path) and os.path.isfile(path))
        self._search = cache(self._find_in_folders)
        self.direct = cache(self._direct)
        self.size = cache(self._size)

    def total_size(self, files: Iterable[str]) -> int:
        """The bytes of these files and of all that they include."""
        return sum(map(self.size, self.reached_from(files)))

    def reached_from(self, files: Iterable[str]) -> set[str]:
        """These files, and all that they include."""
        seen = set(files)
        pending = list(seen)
        while pending:
            new = set(self.direct(pending.pop()).values()) - seen
            seen |= new
            pending += new
        return seen

    def _direct(self, path: str) -> dict[str, str]:
        """By the name in the #include."""
        if not os.path.isabs(path) or not self._is_file(path):
            return {}
        headers = {}
        for name, is_quoted in included_names(path):
            beside = os.path.normpath(os.path.join(os.path.dirname(path), name))
            if is_quoted and self._is_file(beside):
                headers[name] = beside
            else:
                headers[name] = self._search(name)
        return headers

    def _find_in_folders(self, name: str) -> str:
        candidates = (os.path.normpath(os.path.join(folder, name)) for folder in self._folders)
        return next(filter(self._is_file, candidates), name)

    def _size(self, header: str) -> int:
        if os.path.isabs(header) and self._is_file(header):
            return os.path.getsize(header)
        # The standard library's headers have no suffix.
        if "." in header:
            return _BYTES_OF_A_C_HEADER
        return _BYTES_OF_A_CXX_HEADER
