"""A wheel as a table of paths and where their bytes come from."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from wheelset.host import report
from wheelset.host.errors import Problems, WheelsetError
from wheelset.wheel.content import Content, same_bytes

# A path that starts with one of these is installed outside site-packages. The writer turns them into
# the .data and .dist-info folders, so an entry's path does not depend on the wheel's name or version.
SCHEMES = ("{scripts}", "{headers}", "{data}", "{purelib}", "{platlib}")
METADATA = "{metadata}"

# pip takes the last three for line ends when it reads RECORD.
_CONTROL = r"[\x00-\x1f\x7f\\\x85\u2028\u2029]"
_SURROGATE = r"[\ud800-\udfff]"
_DRIVE = re.compile(r"[A-Za-z]:")
# A forbidden character, a name that ends in a dot or a space, or the name of a device.
_NOT_ON_WINDOWS = re.compile(
    r'[<>:"|?*]|[. ](?:/|\Z)|(?:^|/)(?:con|prn|aux|nul|com[1-9]|lpt[1-9]) *(?:[./]|\Z)', re.I
)


@dataclass(slots=True)
class Entry:
    """One file of a wheel."""

    path: str
    content: Content
    origin: str
    """The rule or step that supplied it, in words for messages."""
    executable: bool = False
    native: bool = False
    """Made by the native build, and so part of what a precompiled wheel can supply."""
    real_path: str | None = None
    """The file behind it, if it is a symbolic link."""
    copy_of: str | None = None
    """The project's file of which the native build installed a plain copy."""
    part: str | None = None
    """The part that owns it whatever the `files` patterns say."""
    moved_from: str | None = None
    """Its path before a part's `package` moved it."""


def path_fault(path: str) -> str | None:
    """Why an archive must not hold this path."""
    # Every path is asked about, and these two tests are far faster than the searches that they spare.
    if not path.isprintable() or "\\" in path:
        if re.search(_SURROGATE, path):
            return "is not valid UTF-8"
        if re.search(_CONTROL, path):
            return "holds a backslash or a control character"
    enclosed = f"/{path}/"
    if "//" in enclosed or "/./" in enclosed or "/../" in enclosed or _DRIVE.match(path):
        return "is not a plain path inside the archive"
    return None


def installed_path(path: str) -> str:
    """Where a path lands relative to site-packages. Other schemes keep their prefix."""
    if path.startswith(("{purelib}/", "{platlib}/")):
        return path.partition("/")[2]
    return path


def scheme_of(path: str) -> str:
    """The scheme that a path or folder is installed to; empty for site-packages."""
    first = installed_path(path).partition("/")[0]
    if first in SCHEMES or first == METADATA:
        return first
    return ""


class Manifest:
    """A wheel's entries by path. It is the one place that refuses collisions, case clashes and paths that escape."""

    def __init__(self, entries: Iterable[Entry] = ()) -> None:
        self._entries: dict[str, Entry] = {}
        self.extend(entries)

    def __iter__(self) -> Iterator[Entry]:
        return iter(self._entries.values())

    def __len__(self) -> int:
        return len(self._entries)

    def __contains__(self, path: str) -> bool:
        return path in self._entries

    def __getitem__(self, path: str) -> Entry:
        return self._entries[path]

    def extend(self, entries: Iterable[Entry]) -> None:
        problems = Problems()
        for entry in entries:
            try:
                self.add(entry)
            except WheelsetError as error:
                problems.add(*error.problems[0])
        problems.raise_any()

    def add(self, entry: Entry) -> None:
        if fault := path_fault(entry.path):
            raise WheelsetError(f"{entry.path!r} (from {entry.origin}) {fault}", "rename it, or exclude it")
        first = self._entries.setdefault(entry.path, entry)
        if first is entry:
            return
        if not same_bytes(first.content, entry.content):
            raise WheelsetError(
                f"{entry.path} has two different sources: {first.origin} and {entry.origin}",
                "remove one of them; a leftover from an in-place build is the usual cause",
            )
        first.executable |= entry.executable

    def replace(self, entry: Entry) -> None:
        self._entries.pop(entry.path, None)
        self.add(entry)

    def remove(self, path: str) -> Entry:
        return self._entries.pop(path)

    def check_portable(self, platform: str) -> None:
        """Refuse paths that cannot all be installed on `platform`."""
        problems = Problems()
        folders = self._folders()
        self._check_folder_clashes(folders, problems)
        self._check_reserved_names(folders, problems)
        for first, second in _case_clashes([*folders, *self._entries]):
            message = f"{first} and {second} differ only in letter case or accents"
            if platform == "linux":
                report.warn(
                    message,
                    "rename or exclude one, since they would overwrite each other on Windows and macOS",
                )
            else:
                problems.add(message, "rename or exclude one: they are one path on Windows and macOS")
        if platform == "windows":
            self._check_windows_names(problems)
        problems.raise_any()

    def _check_folder_clashes(self, folders: dict[str, Entry], problems: Problems) -> None:
        for path in sorted(folders.keys() & self._entries.keys()):
            problems.add(
                f"{path} is both a file (from {self[path].origin}) and a folder (from {folders[path].origin})",
                "rename or exclude one of them",
            )

    def _check_reserved_names(self, folders: dict[str, Entry], problems: Problems) -> None:
        reserved = {}
        for path, entry in folders.items():
            if "/" not in path and path.endswith((".dist-info", ".data")):
                reserved[path] = entry
        for path in (f"{METADATA}/RECORD", f"{METADATA}/WHEEL"):
            if path in self:
                reserved[path] = self[path]
        for path, entry in reserved.items():
            problems.add(
                f"{path} (from {entry.origin}) has a name that installers reserve",
                "exclude it; to install outside site-packages, start the destination with {scripts}, "
                "{headers} or {data}",
            )

    def _check_windows_names(self, problems: Problems) -> None:
        for path, entry in self._entries.items():
            if _NOT_ON_WINDOWS.search(path):
                problems.add(
                    f"{path} (from {entry.origin}) cannot be a file name on Windows", "rename or exclude it"
                )

    def _folders(self) -> dict[str, Entry]:
        """Every folder, with the first entry that lies below it."""
        folders: dict[str, Entry] = {}
        for path, entry in self._entries.items():
            folder = path.rpartition("/")[0]
            while folder and folder not in folders:
                folders[folder] = entry
                folder = folder.rpartition("/")[0]
        return folders


def _case_clashes(paths: list[str]) -> Iterator[tuple[str, str]]:
    seen: dict[str, str] = {}
    for path in paths:
        first = seen.setdefault(_fold_case(path), path)
        if first != path:
            yield first, path


def _fold_case(path: str) -> str:
    if path.isascii():
        return path.lower()
    return unicodedata.normalize("NFC", path).casefold()
