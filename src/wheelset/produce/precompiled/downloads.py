"""The cache of downloaded and unpacked precompiled wheels: locked, checked, and bounded in size."""

from __future__ import annotations

import hashlib
import os
import re
import tarfile
import zlib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, TYPE_CHECKING

from wheelset.archive.reader import FileSource, Zipped, ZipReader
from wheelset.config import values
from wheelset.host import report, storage
from wheelset.host.errors import WheelsetError
from wheelset.host.user_cache import cache_dir
from wheelset.produce.precompiled.cache_entries import ENTRY_FILE, DownloadEntry, UnpackedEntry, Validator
from wheelset.produce.precompiled.network import CutOff, Network
from wheelset.produce.precompiled.urls import Digest, file_name, redact
from wheelset.wheel.content import BLOCK, OnDisk
from wheelset.wheel.manifest import path_fault

if TYPE_CHECKING:
    from urllib3 import BaseHTTPResponse

ARCHIVE_SUFFIXES = (".tar.gz", ".tgz", ".zip")

_ENTRY_NAME = re.compile(r"[0-9a-f]{32}")
_MAX_TAR_MEMBERS = 1_000_000
# Wheels are compressed already, so an archive of them that inflates this much holds something else.
_MAX_INFLATION_RATIO = 50
_INFLATION_ALLOWANCE = 64 << 20


class Downloads:
    """The cache. Each entry is a folder with an entry.json and the files that it describes."""

    def __init__(self, network: Network, folder: Path, size_limit: int) -> None:
        self.network = network
        self._folder = folder
        self._size_limit = size_limit
        self._in_use: set[Path] = set()

    @classmethod
    def from_env(cls, env: Mapping[str, str], network: Network) -> Downloads:
        try:
            size_limit = values.size(env.get("WHEELSET_CACHE_SIZE") or "10 GiB")
        except ValueError as error:
            raise WheelsetError(f"WHEELSET_CACHE_SIZE {error}") from None
        return cls(network, cache_dir(env) / "downloads", size_limit)

    def get(self, url: str) -> Path:
        """A local copy of a URL.

        With a digest such as `#sha256=`, a cached copy is used without a request. Otherwise the server says whether it is current.
        """
        name = file_name(url)
        if path_fault(name) or "/" in name or not name.endswith((".whl", *ARCHIVE_SUFFIXES)):
            raise WheelsetError(
                f"{redact(url)} does not name a wheel, a .tar.gz or a .zip",
                "to search a page of links, list it in precompiled.stores",
            )
        expected = Digest.in_url(url)
        key = url
        if expected and expected.algorithm == "sha256":
            key = f"{expected.value} {name}"
        with self._entry_folder(key) as folder:
            path = folder / name
            entry = DownloadEntry.read(folder)
            if entry is not None and not _is_intact(path, entry.sha256):
                entry = None
            if entry is None or not expected:
                entry = self._download(url, path, entry)
            if expected:
                expected.check(path, url, entry.sha256)
            entry.write(folder)
        return path

    def _download(self, url: str, path: Path, cached: DownloadEntry | None) -> DownloadEntry:
        """Download a file, unless the response's headers show that the cached copy is current."""

        def consume(response: BaseHTTPResponse) -> DownloadEntry:
            validator = _validator_of(response)
            if cached is not None and validator.proves_unchanged(cached.validator):
                return cached
            report.step(f"downloading {redact(url)}")
            partial = path.with_name("download.partial")
            with report.Progress(path.name, validator.size) as progress:
                digest = _write(partial, _blocks(response), progress)
            if partial.stat().st_size < validator.size:
                raise CutOff
            if path.suffix in (".whl", ".zip"):
                _check_is_zip(partial, redact(url))
            storage.replace(partial, path)
            return DownloadEntry(digest, validator)

        return self.network.client.fetch(url, consume)

    def unpack(self, archive: Path) -> Path:
        """A folder of the wheels that an archive holds."""
        try:
            with self._entry_folder(_sha256(archive)) as folder:
                entry = UnpackedEntry.read(folder)
                if entry is None or not _all_intact(folder, entry.wheels):
                    entry = UnpackedEntry(_extract_wheels(archive, folder))
                entry.write(folder)
        except WheelsetError:
            was_downloaded = archive.parent.parent == self._folder
            if was_downloaded:
                storage.remove_tree(archive.parent)
            raise
        return folder

    @contextmanager
    def _entry_folder(self, key: str) -> Iterator[Path]:
        """Lock the cache and give a key's folder, which is removed if filling it fails."""
        name = hashlib.sha256(key.encode(errors="replace")).hexdigest()[:32]
        folder = self._folder / name
        self._in_use.add(folder)
        with storage.locked(self._folder / "lock", "the download cache"):
            folder.mkdir(exist_ok=True)
            try:
                yield folder
            except BaseException:
                storage.remove_tree(folder)
                raise
            self._evict()

    def _evict(self) -> None:
        """Remove the least recently used entries until the cache fits its limit."""
        folders = [path for path in self._folder.iterdir() if _is_entry_folder(path)]
        # Every use replaces entry.json, which updates the date of its folder.
        folders.sort(key=os.path.getmtime)
        sizes = {folder: _folder_size(folder) for folder in folders}
        total = sum(sizes.values())
        for folder in folders:
            if total <= self._size_limit:
                return
            if folder in self._in_use or not (folder / ENTRY_FILE).exists():
                continue
            with suppress(OSError):
                storage.remove_tree(folder)
                total -= sizes[folder]


def _is_entry_folder(path: Path) -> bool:
    return bool(_ENTRY_NAME.fullmatch(path.name)) and not path.is_symlink() and path.is_dir()


def _folder_size(folder: Path) -> int:
    return sum(path.stat().st_size for path in folder.iterdir())


def _sha256(path: Path) -> str:
    return OnDisk(path).sha256().hex()


def _is_intact(path: Path, sha256: str) -> bool:
    return path.is_file() and _sha256(path) == sha256


def _all_intact(folder: Path, digests: Mapping[str, str]) -> bool:
    return all(_is_intact(folder / name, digest) for name, digest in digests.items())


def _validator_of(response: BaseHTTPResponse) -> Validator:
    length = response.headers.get("Content-Length", "")
    size = int(length) if length.isdigit() else 0
    return Validator(response.headers.get("ETag"), response.headers.get("Last-Modified"), size)


def _check_is_zip(path: Path, description: str) -> None:
    source = FileSource(path)
    try:
        ZipReader(source, description)
    finally:
        source.close()


def _blocks(file: IO[bytes] | BaseHTTPResponse) -> Iterator[bytes]:
    while block := file.read(BLOCK):
        yield block


def _write(path: Path, blocks: Iterable[bytes], progress: report.Progress | None = None) -> str:
    """Write a file, and return its SHA-256."""
    hasher = hashlib.sha256()
    with path.open("wb") as file:
        for block in blocks:
            hasher.update(block)
            file.write(block)
            if progress is not None:
                progress.advance(len(block))
    return hasher.hexdigest()


def _extract_wheels(archive: Path, folder: Path) -> dict[str, str]:
    """Write an archive's wheels into a folder, and return their digests by file name."""
    if archive.suffix == ".zip":
        digests = _extract_from_zip(archive, folder)
    else:
        try:
            digests = _extract_from_tar(archive, folder)
        except (tarfile.TarError, EOFError, zlib.error) as error:
            message = f"{archive.name} is not a usable .tar.gz file: {error}"
            raise WheelsetError(message, "download it again") from None
    if not digests:
        raise WheelsetError(
            f"{archive.name} holds no wheel", "name an archive of built wheels; an sdist has no binaries"
        )
    return digests


def _extract_from_zip(archive: Path, folder: Path) -> dict[str, str]:
    reader = ZipReader.open(archive)
    members = [member for member in reader.members if member.name.endswith(".whl")]
    if sum(member.size for member in members) > _inflation_limit(archive):
        raise _inflation_error(archive)
    digests = {}
    for member in members:
        name = member.name.rpartition("/")[2]
        digests[name] = _write(folder / name, Zipped(reader, member).blocks())
    return digests


def _extract_from_tar(archive: Path, folder: Path) -> dict[str, str]:
    limit = _inflation_limit(archive)
    digests = {}
    with tarfile.open(archive, "r|gz") as tar:
        for count, member in enumerate(tar):
            path = _checked_member_path(archive, member)
            if count >= _MAX_TAR_MEMBERS or member.offset_data + member.size > limit:
                raise _inflation_error(archive)
            if not path.endswith(".whl") or not member.isreg():
                continue
            if file := tar.extractfile(member):
                name = path.rpartition("/")[2]
                digests[name] = _write(folder / name, _blocks(file))
    return digests


def _checked_member_path(archive: Path, member: tarfile.TarInfo) -> str:
    path = member.name.removeprefix("./").rstrip("/")
    if path in ("", "."):
        return path
    if fault := path_fault(path):
        raise WheelsetError(
            f"{archive.name} is refused: {member.name!r} {fault}", "ask its author for a clean archive"
        )
    return path


def _inflation_limit(archive: Path) -> int:
    return _MAX_INFLATION_RATIO * archive.stat().st_size + _INFLATION_ALLOWANCE


def _inflation_error(archive: Path) -> WheelsetError:
    return WheelsetError(
        f"{archive.name} is refused: it inflates to more than {_MAX_INFLATION_RATIO} times its size",
        "unpack it yourself, and name the wheel",
    )
