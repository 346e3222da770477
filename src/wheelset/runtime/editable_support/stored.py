"""Reading and writing an install's files, and telling whether a file has changed."""

from __future__ import annotations

import marshal
import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import IO, Any

FORMAT = 2
# Every supported Python reads and writes this one.
_MARSHAL_VERSION = 4


def read(path: str) -> dict[str, Any] | None:
    """None if the file is missing, damaged or of another format."""
    try:
        with open(path, "rb") as file:
            data = marshal.loads(file.read())
        if data["format"] == FORMAT:
            return dict(in_this_locale(data))
    except (OSError, ValueError, EOFError, TypeError, KeyError):
        pass
    return None


def write(path: str, data: dict[str, Any]) -> None:
    partial = f"{path}.{os.getpid()}"
    with open(partial, "wb") as file:
        file.write(marshal.dumps({"format": FORMAT, **data}, _MARSHAL_VERSION))
    os.replace(partial, path)


def in_this_locale(value: Any) -> Any:
    """The build spelled file names as UTF-8, and this Python may read the same bytes in another encoding."""
    if sys.getfilesystemencoding() == "utf-8":
        return value
    if isinstance(value, str):
        return os.fsdecode(value.encode(errors="surrogateescape"))
    if isinstance(value, dict):
        return {in_this_locale(key): in_this_locale(item) for key, item in value.items()}
    if isinstance(value, (list, tuple)):
        return [in_this_locale(item) for item in value]
    return value


def stamp(path: str) -> list[int]:
    """A file's size, modification time and change time. It is empty if there is no such file."""
    try:
        status = os.stat(path)
    except OSError:
        return []
    return [status.st_size, status.st_mtime_ns, status.st_ctime_ns]


def locked(path: str) -> IO[bytes]:
    """Wait for a lock, which lasts until the file is closed. Windows has none that waits without a limit."""
    file = open(path, "wb")  # noqa: SIM115
    if sys.platform != "win32":
        import fcntl

        fcntl.flock(file, fcntl.LOCK_EX)
    return file
