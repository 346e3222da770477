"""Reads and verifies the files that are to be published."""

from __future__ import annotations

import hashlib
from dataclasses import dataclass, field
from pathlib import Path
from typing import BinaryIO

from wheelset.archive.wheelfile import WheelFile
from wheelset.commands.check import structure
from wheelset.commands.check.sdist import read_sdist
from wheelset.commands.check.verdict import ERROR, Verdict
from wheelset.commands.index import filenames
from wheelset.commands.index.variants import VariantDocument, parse_variant_document
from wheelset.host import report
from wheelset.host.errors import Problems, WheelsetError
from wheelset.wheel.build_record import BuildRecord
from wheelset.wheel.content import BLOCK
from wheelset.wheel.names import is_valid_name, normalize
from wheelset.wheel.wheel import Wheel, WheelName


@dataclass(eq=False)
class Upload:
    path: Path
    project: str
    """The normalized name."""
    sha256: str
    size: int
    requires_python: str
    variant: str | None = None
    metadata: bytes | None = None
    """None for an sdist, whose metadata may change when it is built."""
    record: BuildRecord | None = None
    parts: list[WheelName] = field(default_factory=list)
    variant_document: VariantDocument | None = None
    """The variant.json of a standard variant wheel."""

    @property
    def filename(self) -> str:
        return self.path.name

    @property
    def part_build(self) -> tuple[str, str] | None:
        """For a part, the id and the state in its build record."""
        if self.record and self.record.part:
            return (self.record.build, self.record.state)
        return None

    def loads_part_of(self, build: tuple[str, str] | None) -> bool:
        """Whether the import of this main wheel would accept a part of that build."""
        assert self.record
        if self.record.sources and not self.record.sources.complete:
            # A part that was supplied prebuilt has an id of its own, which the record does not state.
            return True
        return build is not None and self.record.is_of_build(*build)


def read_uploads(paths: list[Path]) -> list[Upload]:
    """Every fault of every file is reported at once."""
    problems = Problems()
    uploads = []
    for path in paths:
        if path.name.endswith(filenames.BY_PRODUCTS):
            report.detail(f"passing over {path.name}")
            continue
        with problems.collect():
            uploads.append(_read_upload(path))
    problems.raise_any()
    if not uploads:
        raise WheelsetError("none of the files is a wheel or an sdist", "name the .whl and .tar.gz files")
    return uploads


def _read_upload(path: Path) -> Upload:
    if not path.name.endswith((".whl", filenames.SDIST_SUFFIX)) or not path.is_file():
        raise WheelsetError(f"{path} is not a wheel or an sdist", "name only .whl and .tar.gz files")
    if not filenames.is_plain(path.name):
        raise WheelsetError(
            f"{path.name} has characters that installers do not accept in a file name",
            "give the file its original name back",
        )
    # Hashed first, so that the copy shows any change that is made from here on.
    with path.open("rb") as file:
        sha256 = hash_stream(file)
        size = file.tell()
    if path.name.endswith(".whl"):
        return _read_wheel(path, sha256, size)
    return _read_sdist(path, sha256, size)


def hash_stream(source: BinaryIO, copy: BinaryIO | None = None) -> str:
    hasher = hashlib.sha256()
    while block := source.read(BLOCK):
        hasher.update(block)
        if copy:
            copy.write(block)
    return hasher.hexdigest()


def _read_wheel(path: Path, sha256: str, size: int) -> Upload:
    file = WheelFile.open(path)
    wheel = file.load()
    wheel.load_record()
    _verify(file, wheel)
    upload = Upload(path, normalize(wheel.id.name), sha256, size, wheel.metadata.get("Requires-Python"))
    upload.metadata = file.files[f"{file.dist_info}/METADATA"].read()
    if record := wheel.record:
        upload.record = record
        upload.variant = record.variant
        upload.parts = [WheelName.parse(filename) for filename in record.parts.values()]
    if wheel.id.label:
        text = file.required_text("variant.json")
        upload.variant_document = parse_variant_document(text, wheel.id.label, path.name)
    else:
        # The plain copy of a null variant has that one's record, and needs the plain copies of its parts.
        upload.parts = [part._replace(label=None) for part in upload.parts]
    return upload


def _verify(file: WheelFile, wheel: Wheel) -> None:
    """Refuse what an installer would refuse, since a published file cannot be mended."""
    problems = Problems()
    if not is_valid_name(wheel.id.name):
        problems.add(f'{file.filename}: "{wheel.id.name}" is not a valid name', "build it under another name")
    verdict = Verdict(file.filename)
    structure.check_zip(file, verdict, pypi=False)
    structure.check_metadata(file, wheel, verdict)
    for finding in verdict.findings:
        if finding.level == ERROR:
            problems.add(f"{file.filename}: {finding.message}", finding.hint or "download or build it again")
    problems.raise_any()
    members = list(file.files.values())
    with report.Progress(file.filename, sum(member.size for member in members)) as progress:
        for member in members:
            member.verify()
            progress.advance(member.size)


def _read_sdist(path: Path, sha256: str, size: int) -> Upload:
    sdist = read_sdist(path)
    return Upload(path, sdist.project, sha256, size, sdist.metadata.get("Requires-Python"), sdist.variant)
