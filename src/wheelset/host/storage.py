"""Files that must be whole or absent: atomic outputs, locks and versioned state."""

from __future__ import annotations

import json
import os
import shutil
import stat
import sys
import time
import zlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from wheelset.host import report
from wheelset.host.errors import WheelsetError

if sys.platform == "win32":
    import msvcrt
else:
    import fcntl

STAGING_PREFIX = ".wheelset-partial-"


class Outputs:
    """Files that get their final names together, once every one of them is complete."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.names: list[str] = []
        self._staging = folder / f"{STAGING_PREFIX}{os.urandom(6).hex()}"
        self._lock: int | None = None

    def __enter__(self) -> Outputs:
        return self

    def __exit__(self, kind: object, *_: object) -> None:
        if self._lock is None:
            return
        try:
            if kind is None:
                self._publish()
        finally:
            os.close(self._lock)
            shutil.rmtree(self._staging, ignore_errors=True)

    def add(self, name: str) -> Path:
        """The temporary path at which to write the file that will be called `name`."""
        if name in self.names:
            raise WheelsetError(
                f"two outputs would both be called {name}",
                "give each variant or part its own name or local version label",
            )
        if self._lock is None:
            self._open()
        self.names.append(name)
        return self.staged(name)

    def staged(self, name: str) -> Path:
        return self._staging / f"{name}.partial"

    @property
    def paths(self) -> list[Path]:
        return [self.folder / name for name in self.names]

    def _open(self) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)
        for staging in self.folder.glob(f"{STAGING_PREFIX}*"):
            _remove_if_abandoned(staging)
        self._staging.mkdir()
        self._lock = os.open(self._staging / "lock", os.O_RDWR | os.O_CREAT, 0o666)
        _try_lock(self._lock)
        os.write(self._lock, b"held")

    def _publish(self) -> None:
        for path in self.paths:
            if path.is_dir():
                raise WheelsetError(f"cannot write {path}: it is a folder", "move it away")
        for name in self.names:
            replace(self.staged(name), self.folder / name)


def _remove_if_abandoned(staging: Path) -> None:
    """Remove what a killed run left. A live run holds its lock, and writes to it only once it does."""
    with suppress(OSError):
        handle = os.open(staging / "lock", os.O_RDWR)
        try:
            is_abandoned = os.fstat(handle).st_size > 0 and _try_lock(handle)
        finally:
            os.close(handle)
        if is_abandoned:
            shutil.rmtree(staging)


def replace(source: Path, target: Path) -> None:
    if os.name == "nt":
        # A virus scanner holds a new file open for a moment.
        for delay in (0.05, 0.2, 1.0):
            try:
                os.replace(source, target)
                return
            except PermissionError:
                time.sleep(delay)
    os.replace(source, target)


def write_atomically(path: Path, data: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.{os.urandom(4).hex()}")
    try:
        partial.write_bytes(data)
        replace(partial, path)
    finally:
        partial.unlink(missing_ok=True)


def write_if_changed(path: Path, text: str) -> bool:
    """Write a file, and say whether it changed. An unchanged one keeps its date, which build tools go by."""
    data = text.encode(errors="surrogateescape")
    with suppress(OSError):
        if path.read_bytes() == data:
            return False
    write_atomically(path, data)
    return True


def write_program(path: Path, text: str) -> None:
    changed = write_if_changed(path, text)
    if changed or not os.access(path, os.X_OK):
        path.chmod(0o755)


def load_state(path: Path, version: int) -> dict[str, Any]:
    """State that can be made again: a missing, damaged or unknown file reads as empty."""
    with suppress(OSError, ValueError, RecursionError):
        state = json.loads(path.read_bytes())
        if isinstance(state, dict) and state.pop("format", None) == version:
            return state
    return {}


def save_state(path: Path, version: int, state: Mapping[str, Any]) -> None:
    text = json.dumps({"format": version, **state})
    write_atomically(path, text.encode())


def load_checked(path: Path, header: str) -> Any:
    """State of which one wrong digit would do harm. None unless it has this header, and passes its checksum."""
    with suppress(OSError, ValueError):
        first_line, checksum, body = path.read_bytes().split(b"\n", 2)
        if first_line == header.encode() and int(checksum) == zlib.crc32(body):
            return json.loads(body)
    return None


def save_checked(path: Path, header: str, json_text: str) -> None:
    body = json_text.encode()
    write_atomically(path, b"%s\n%d\n%s" % (header.encode(), zlib.crc32(body), body))


def remove_tree(path: Path) -> None:
    def make_writable(action: Callable[[str], object], name: str, _: object) -> None:
        os.chmod(os.path.dirname(name), stat.S_IRWXU)
        if not os.path.islink(name):
            os.chmod(name, stat.S_IRWXU)
        action(name)

    if path.is_symlink() or path.is_file():
        path.unlink()
    elif path.exists():
        if sys.version_info >= (3, 12):
            shutil.rmtree(path, onexc=make_writable)
        else:
            shutil.rmtree(path, onerror=make_writable)


def link_or_copy(source: str | Path, target: str | Path) -> None:
    try:
        os.link(source, target)
    except OSError:
        shutil.copy2(source, target)


@contextmanager
def locked(path: Path, what: str) -> Iterator[None]:
    """Hold an exclusive lock. The system releases it if the process dies."""
    # Every build takes a lock, and filelock 4.7 makes an unchanged CMake build 8% more expensive
    # (710 million instructions against 657 million).
    waiting = False
    while True:
        handle = _open_lock(path)
        try:
            if _try_lock(handle) and _is_still_at(path, handle):
                yield
                return
        finally:
            os.close(handle)
        if not waiting:
            report.step(f"waiting for another build that is using {what}")
            waiting = True
        time.sleep(0.05)


def _open_lock(path: Path) -> int:
    def attempt() -> int:
        path.parent.mkdir(parents=True, exist_ok=True)
        return os.open(path, os.O_RDWR | os.O_CREAT, 0o666)

    # `clean` may remove the folder, and then each of the two above it, just after we have made it.
    for _ in range(3):
        with suppress(FileNotFoundError, FileExistsError):
            return attempt()
    return attempt()


def is_locked(path: Path) -> bool:
    """Whether some process holds the lock at this moment."""
    try:
        handle = os.open(path, os.O_RDWR)
    except OSError:
        return False
    try:
        return not _try_lock(handle)
    finally:
        os.close(handle)


def _is_still_at(path: Path, handle: int) -> bool:
    """False if `clean` removed the file after we opened it. A lock on it would exclude nobody."""
    try:
        return os.path.samestat(os.fstat(handle), path.stat())
    except FileNotFoundError:
        return False


def _try_lock(handle: int) -> bool:
    try:
        if sys.platform == "win32":
            msvcrt.locking(handle, msvcrt.LK_NBLCK, 1)
        else:
            fcntl.flock(handle, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError as error:
        # Wine gives no error number for a lock that is held.
        if error.errno and not isinstance(error, BlockingIOError | PermissionError):
            raise
        return False
    return True
