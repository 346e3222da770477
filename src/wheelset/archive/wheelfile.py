"""Wheels on disk: the mapping between a manifest and the layout of a .whl file."""

from __future__ import annotations

import base64
import csv
import hashlib
import io
import string
from collections.abc import Iterator
from pathlib import Path

from wheelset import __version__
from wheelset.archive.codecs import Compressor
from wheelset.archive.item import Item
from wheelset.archive.reader import Zipped, ZipReader
from wheelset.archive.reuse import MemberStore
from wheelset.archive.writer import Packing, ZipWriter
from wheelset.host import report
from wheelset.host.errors import WheelsetError, listing
from wheelset.wheel.content import Generated, record_hash
from wheelset.wheel.manifest import METADATA, SCHEMES, Entry, Manifest
from wheelset.wheel.names import escape
from wheelset.wheel.wheel import Fields, Wheel, WheelName

MAX_METADATA_SIZE = 256 << 20
# A signature covers RECORD, so it cannot survive any edit.
_UNHASHED = ("RECORD", "RECORD.jws", "RECORD.p7s")
_REMADE = ("WHEEL", *_UNHASHED)
_OTHER_STRONG_HASHES = ("sha384", "sha512", "sha3_256", "sha3_384", "sha3_512", "blake2b", "blake2s")


def archive_name(path: str, stem: str) -> str:
    """The name in the zip file of a manifest's path. `stem` is the wheel's "name-version"."""
    if path[0] != "{":
        return path
    scheme, _, rest = path.partition("/")
    if scheme == METADATA:
        return f"{stem}.dist-info/{rest}"
    if scheme in SCHEMES:
        return f"{stem}.data/{scheme[1:-1]}/{rest}"
    return path


def write_wheel(path: Path, wheel: Wheel, packing: Packing, reuse: Path | None = None) -> dict[str, str]:
    """Write the wheel and return each entry's hash. `reuse` is where compressed members are kept."""
    stem = wheel.id.stem
    entries = sorted(wheel.manifest, key=lambda entry: (entry.path.startswith(METADATA), entry.path))
    items = [Item(archive_name(entry.path, stem), entry.content, entry.executable) for entry in entries]
    generator = wheel.generator or default_generator(packing.compressor)
    items.append(Item(f"{stem}.dist-info/WHEEL", Generated(wheel_file(wheel.id, generator, wheel.purelib))))
    store = None
    if reuse and packing.compressor:
        store = MemberStore(reuse, packing.compressor, trust_stamps=packing.trust_stamps)
    total = sum(item.content.size for item in items)
    with path.open("wb") as file, report.Progress(wheel.id.name, total) as progress:
        writer = ZipWriter(file, packing, progress, store)
        writer.write(items)
        writer.write([_record(f"{stem}.dist-info/RECORD", items)])
        writer.finish()
    if store:
        report.detail(f"reused {store.hits} compressed files of {len(items) + 1}")
        store.save(path)
    return {entry.path: item.digest for entry, item in zip(entries, items, strict=False)}


def default_generator(compressor: Compressor | None) -> str:
    return f"wheelset {__version__} ({compressor or 'stored'})"


def wheel_file(name: WheelName, generator: str, purelib: bool) -> str:
    """The text of WHEEL."""
    lines = [
        "Wheel-Version: 1.0",
        f"Generator: {generator}",
        f"Root-Is-Purelib: {str(purelib).lower()}",
    ]
    lines += [f"Tag: {tag}" for tag in name.tag.expand()]
    if name.build:
        lines.append(f"Build: {name.build}")
    return "\n".join(lines) + "\n"


def _record(name: str, items: list[Item]) -> Item:
    rows = [f"{_csv_field(item.name)},{item.digest},{item.content.size}\n" for item in items]
    rows.append(f"{_csv_field(name)},,\n")
    return Item(name, Generated("".join(rows)))


def _csv_field(path: str) -> str:
    """The csv module takes four times as long. No path holds a line end."""
    if "," not in path and '"' not in path:
        return path
    return '"' + path.replace('"', '""') + '"'


class WheelFile:
    """An existing wheel. Opening it reads only the zip directory, WHEEL and RECORD."""

    def __init__(self, archive: ZipReader, filename: str) -> None:
        self.archive = archive
        self.filename = filename
        self.id = WheelName.parse(filename)
        self.files: dict[str, Zipped] = {}
        for member in archive.members:
            if not member.name.endswith("/"):
                self.files[member.name] = Zipped(archive, member)
        self.dist_info = self._find_dist_info()

    @classmethod
    def open(cls, path: Path) -> WheelFile:
        return cls(ZipReader.open(path), path.name)

    def text(self, name: str) -> str | None:
        """A file of the dist-info folder."""
        content = self.files.get(f"{self.dist_info}/{name}")
        if content is None:
            return None
        if content.size > MAX_METADATA_SIZE:
            raise self._invalid(f"its {name} is larger than the limit of 256 MiB")
        return content.read().decode(errors="surrogateescape")

    def required_text(self, name: str) -> str:
        text = self.text(name)
        if text is None:
            raise self._invalid(f"it has no {self.dist_info}/{name}")
        return text

    def load(self, *, to_rewrite: bool = False) -> Wheel:
        """The wheel as a manifest whose entries are members of this file.

        A wheel that gets a new RECORD may misspell the hashes in its old one. They must still be the right ones.
        """
        self.required_text("METADATA")
        fields = Fields(self.required_text("WHEEL"))
        version = fields.get("Wheel-Version")
        if version.partition(".")[0] != "1":
            raise self._invalid(f'its Wheel-Version is "{version}", and only 1.x is known')
        self._check_record(to_rewrite)
        purelib = fields.get("Root-Is-Purelib").lower() == "true"
        generator = fields.get("Generator") or None
        return Wheel(self.id, Manifest(self._entries()), purelib, generator)

    def _entries(self) -> Iterator[Entry]:
        remade = {f"{self.dist_info}/{name}" for name in _REMADE}
        for name, content in self.files.items():
            if name not in remade:
                executable = bool(content.member.mode & 0o111)
                yield Entry(self._entry_path(name), content, self.filename, executable)

    def _entry_path(self, name: str) -> str:
        top, _, rest = name.partition("/")
        if top == self.dist_info:
            return f"{METADATA}/{rest}"
        if top.endswith(".data") and self._is_own_stem(top.removesuffix(".data")):
            folder, _, rest = rest.partition("/")
            scheme = "{" + folder + "}"
            if scheme not in SCHEMES or not rest:
                raise self._invalid(f"{name} is in no folder that installers know")
            return f"{scheme}/{rest}"
        if top in SCHEMES or top == METADATA:
            raise self._invalid(f"the folder name {top} is reserved")
        return name

    def _is_own_stem(self, stem: str) -> bool:
        return escape(stem) == escape(self.dist_info.removesuffix(".dist-info"))

    def _read_record(self) -> dict[str, list[str]]:
        """RECORD's rows by path."""
        text = io.StringIO(self.required_text("RECORD"), newline="")
        try:
            # Some tools write Windows' separators, which installers accept. No member's name has one.
            return {row[0].replace("\\", "/"): row for row in csv.reader(text) if row}
        except csv.Error as error:
            raise self._invalid(f"its RECORD is not CSV: {error}") from None

    def _check_record(self, accept_misspelled: bool) -> None:
        """Compare RECORD with the files, and give each file its SHA-256 hash to be verified later."""
        rows = self._read_record()
        faults = []
        for name in rows:
            if name not in self.files and not name.endswith("/"):
                faults.append(f"{name} is listed but absent")
        unhashed = {f"{self.dist_info}/{name}" for name in _UNHASHED}
        for name, content in self.files.items():
            if name in unhashed:
                continue
            row = rows.get(name)
            if row is None or len(row) != 3 or not row[1]:
                faults.append(f"{name} is not listed with a hash")
                continue
            _, digest, size = row
            if size not in ("", str(content.size)):
                faults.append(f"{name} is listed with another size")
            elif digest.startswith("sha256="):
                content.recorded = digest.rstrip("=")
                if accept_misspelled:
                    content.recorded = _respelled(content.recorded)
            elif not _matches_other_hash(content, digest):
                faults.append(f"{name} does not match its hash, or the hash is weaker than SHA-256")
        if faults:
            raise self._invalid("its RECORD does not describe its files:" + listing(faults))

    def _find_dist_info(self) -> str:
        folders = {name.partition("/")[0] for name in self.files if ".dist-info/" in name}
        found = sorted(folder for folder in folders if folder.endswith(".dist-info"))
        if len(found) != 1:
            raise self._invalid(f"it has {len(found)} .dist-info folders, and must have one")
        return found[0]

    def _invalid(self, reason: str) -> WheelsetError:
        return WheelsetError(f"{self.filename} is not a valid wheel: {reason}", "download or build it again")


def _respelled(recorded: str) -> str:
    """Scripts that write RECORD themselves get it wrong in two ways: hexadecimal, and the repr of Python's bytes."""
    digest = recorded.removeprefix("sha256=")
    if len(digest) == 64 and set(digest) <= set(string.hexdigits):
        return record_hash(bytes.fromhex(digest))
    if digest.startswith("b'"):
        return "sha256=" + digest.removeprefix("b'").rstrip("='")
    return recorded


def _matches_other_hash(content: Zipped, recorded: str) -> bool:
    algorithm, _, expected = recorded.partition("=")
    if algorithm not in _OTHER_STRONG_HASHES:
        return False
    hasher = hashlib.new(algorithm)
    for block in content.blocks():
        hasher.update(block)
    actual = base64.urlsafe_b64encode(hasher.digest()).decode()
    return actual.rstrip("=") == expected.rstrip("=")
