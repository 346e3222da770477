"""The cache of downloaded and unpacked donors: locked, checked, and bounded in size."""

from __future__ import annotations

import hashlib
import os
import re
import tarfile
import zlib
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import parse_qs, unquote, urlsplit

from wheelset.archive.reader import FileSource, Zipped, ZipReader
from wheelset.config import values
from wheelset.host import report, storage
from wheelset.host.errors import WheelsetError
from wheelset.host.user_cache import cache_dir
from wheelset.produce.precompiled.http import Client, CutOff, shown
from wheelset.wheel.content import BLOCK, OnDisk
from wheelset.wheel.manifest import path_fault

FORMAT = 1
_ENTRY = re.compile(r"[0-9a-f]{32}")
_MAX_TAR_MEMBERS = 1_000_000
# Wheels are compressed already, so an archive of them that inflates this much holds something else.
_MAX_TAR_RATIO, _TAR_ALLOWANCE = 50, 64 << 20


def file_name(url: str) -> str:
    return unquote(urlsplit(url).path.rpartition("/")[2])


class Downloads:
    def __init__(self, env: Mapping[str, str]) -> None:
        self.client = Client(env)
        self._folder = cache_dir(env) / "downloads"
        self._in_use: set[str] = set()
        try:
            self._limit = values.size(env.get("WHEELSET_CACHE_SIZE") or "10 GiB")
        except ValueError as error:
            raise WheelsetError(f"WHEELSET_CACHE_SIZE {error}") from None

    def get(self, url: str) -> Path:
        """With `#sha256=`, a cached copy is used without asking. Otherwise the server is asked whether it is current."""
        name, expected = file_name(url), parse_qs(urlsplit(url).fragment).get("sha256", [""])[0].lower()
        if path_fault(name) or "/" in name or not name.endswith((".whl", ".zip", ".tar.gz", ".tgz")):
            raise WheelsetError(
                f"{shown(url)} does not name a wheel, a .tar.gz or a .zip",
                "to search a page of links, list it in precompiled.stores",
            )

        def fill(folder: Path, state: dict[str, Any]) -> dict[str, Any]:
            intact = (
                bool(state) and (folder / name).is_file() and _sha256(folder / name) == state.get("sha256")
            )
            if intact and expected:
                return state
            return self._download(url, folder / name, expected, state if intact else {})

        return self._entry(f"{expected} {name}" if expected else url, fill) / name

    def _download(self, url: str, path: Path, expected: str, state: dict[str, Any]) -> dict[str, Any]:
        partial_path = path.with_name("download.partial")

        def consume(response: Any) -> dict[str, Any]:
            size = int(length) if (length := response.headers.get("Content-Length", "")).isdigit() else 0
            validator = [response.headers.get("ETag"), response.headers.get("Last-Modified"), size]
            if any(validator[:2]) and state.get("validator") == validator:
                return state
            report.step(f"downloading {shown(url)}")
            with report.Progress(path.name, size) as progress:
                digest, written = _write(
                    partial_path, iter(partial(response.read, BLOCK), b""), progress.advance
                )
            if written < size:
                raise CutOff
            if expected and digest != expected:
                raise WheelsetError(
                    f"{shown(url)} has the SHA-256 {digest}, and {expected} was expected",
                    "correct the #sha256= part, or distrust that file",
                )
            if path.suffix in (".whl", ".zip"):
                source = FileSource(partial_path)
                try:
                    ZipReader(source, shown(url))
                finally:
                    source.close()
            storage.replace(partial_path, path)
            return {"sha256": digest, "validator": validator}

        return self.client.fetch(url, consume)

    def unpack(self, archive: Path) -> Path:
        """A folder of the wheels that an archive holds."""

        def fill(folder: Path, state: dict[str, Any]) -> dict[str, Any]:
            if state and all(
                (folder / name).is_file() and _sha256(folder / name) == digest
                for name, digest in state["wheels"].items()
            ):
                return state
            wheels = (_from_zip if archive.suffix == ".zip" else _from_tar)(archive, folder)
            if not wheels:
                raise WheelsetError(
                    f"{archive.name} holds no wheel",
                    "name an archive of built wheels; an sdist has no binaries",
                )
            return {"wheels": wheels}

        try:
            return self._entry(_sha256(archive), fill)
        except WheelsetError:
            if archive.parent.parent == self._folder:
                storage.remove_tree(archive.parent)
            raise

    def _entry(self, key: str, fill: Callable[[Path, dict[str, Any]], dict[str, Any]]) -> Path:
        folder = self._folder / hashlib.sha256(key.encode(errors="replace")).hexdigest()[:32]
        self._in_use.add(folder.name)
        with storage.locked(self._folder / "lock", "the download cache"):
            folder.mkdir(exist_ok=True)
            try:
                storage.save_state(
                    folder / "entry.json",
                    FORMAT,
                    fill(folder, storage.load_state(folder / "entry.json", FORMAT)),
                )
            except BaseException:
                storage.remove_tree(folder)
                raise
            self._evict()
        return folder

    def _evict(self) -> None:
        """The least recently used go first. A folder's date is that of its entry.json, which every use writes."""
        entries = sorted(
            (
                path
                for path in self._folder.iterdir()
                if _ENTRY.fullmatch(path.name) and not path.is_symlink() and path.is_dir()
            ),
            key=os.path.getmtime,
        )
        sizes = {entry: sum(path.stat().st_size for path in entry.iterdir()) for entry in entries}
        for entry in entries:
            if (
                sum(sizes.values()) > self._limit
                and entry.name not in self._in_use
                and (entry / "entry.json").exists()
            ):
                with suppress(OSError):
                    storage.remove_tree(entry)
                    del sizes[entry]


def _sha256(path: Path) -> str:
    return OnDisk(path).sha256().hex()


def _write(path: Path, blocks: Iterable[bytes], advance: Callable[[int], object] = int) -> tuple[str, int]:
    hasher = hashlib.sha256()
    with path.open("wb") as file:
        for block in blocks:
            hasher.update(block)
            advance(file.write(block))
        return hasher.hexdigest(), file.tell()


def _from_zip(archive: Path, folder: Path) -> dict[str, str]:
    reader = ZipReader.open(archive)
    wheels = [member for member in reader.members if member.name.endswith(".whl")]
    _check_ratio(archive, sum(member.size for member in wheels))
    return {
        (name := member.name.rpartition("/")[2]): _write(folder / name, Zipped(reader, member).blocks())[0]
        for member in wheels
    }


def _from_tar(archive: Path, folder: Path) -> dict[str, str]:
    wheels = {}
    try:
        with tarfile.open(archive, "r|gz") as tar:
            for count, member in enumerate(tar):
                name = member.name.removeprefix("./").rstrip("/")
                if name not in ("", ".") and (fault := path_fault(name)):
                    raise WheelsetError(
                        f"{archive.name} is refused: {member.name!r} {fault}",
                        "ask its author for a clean archive",
                    )
                _check_ratio(
                    archive, member.offset_data + member.size if count < _MAX_TAR_MEMBERS else 1 << 62
                )
                if name.endswith(".whl") and member.isreg() and (file := tar.extractfile(member)):
                    name = name.rpartition("/")[2]
                    wheels[name] = _write(folder / name, iter(partial(file.read, BLOCK), b""))[0]
    except (tarfile.TarError, EOFError, zlib.error) as error:
        raise WheelsetError(
            f"{archive.name} is not a usable .tar.gz file: {error}", "download it again"
        ) from None
    return wheels


def _check_ratio(archive: Path, size: int) -> None:
    if size > _MAX_TAR_RATIO * archive.stat().st_size + _TAR_ALLOWANCE:
        raise WheelsetError(
            f"{archive.name} is refused: it inflates to more than {_MAX_TAR_RATIO} times its size",
            "unpack it yourself, and name the wheel",
        )
