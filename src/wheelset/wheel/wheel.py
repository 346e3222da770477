"""A wheel before it is written, or after it is read: an identity and a manifest."""

from __future__ import annotations

from dataclasses import dataclass, field
from itertools import product
from math import prod
from typing import NamedTuple

from packaging.version import InvalidVersion, Version

from wheelset.host.errors import WheelsetError
from wheelset.wheel import build_record
from wheelset.wheel.build_record import BuildRecord, parse_record
from wheelset.wheel.content import Generated
from wheelset.wheel.fields import Fields as Fields
from wheelset.wheel.manifest import METADATA, Entry, Manifest
from wheelset.wheel.names import escape

MAX_TAGS = 1000


class Tag(NamedTuple):
    """Each field may be several values joined by dots."""

    python: str = "py3"
    abi: str = "none"
    platform: str = "any"

    def __str__(self) -> str:
        return f"{self.python}-{self.abi}-{self.platform}"

    def expand(self) -> list[str]:
        choices = [part.split(".") for part in (self.python, self.abi, self.platform)]
        if prod(map(len, choices)) > MAX_TAGS:
            raise WheelsetError(
                f"the wheel's compressed tag set expands to more than {MAX_TAGS:,} tags",
                "retag it with `wheelset edit`",
            )
        return ["-".join(parts) for parts in product(*choices)]


class WheelName(NamedTuple):
    name: str
    version: str
    tag: Tag = Tag()
    build: str | None = None
    label: str | None = None
    """The variant label of PEP 825."""

    @classmethod
    def parse(cls, filename: str) -> WheelName:
        """packaging's parser knows no variant labels, and forgets how the name and the tags were spelled."""
        invalid = WheelsetError(
            f"{filename} is not a wheel's name", "it must read NAME-VERSION-PYTHON-ABI-PLATFORM.whl"
        )
        parts = filename.removesuffix(".whl").split("-")
        build = None
        if len(parts) > 5 and parts[2][:1].isdigit():
            build = parts.pop(2)
        if not filename.endswith(".whl") or len(parts) not in (5, 6) or not all(parts):
            raise invalid
        name, version, python, abi, platform, *label = parts
        try:
            return cls(name, str(Version(version)), Tag(python, abi, platform), build, *label)
        except InvalidVersion:
            raise invalid from None

    @property
    def stem(self) -> str:
        return f"{escape(self.name)}-{self.version}"

    @property
    def filename(self) -> str:
        parts = [self.stem, self.build, str(self.tag), self.label]
        return "-".join(part for part in parts if part) + ".whl"


@dataclass(eq=False, repr=False)
class Wheel:
    """The manifest holds everything but WHEEL and RECORD, which the writer makes."""

    id: WheelName
    manifest: Manifest
    purelib: bool = False
    generator: str | None = None
    """Who built it, if it was read from a file."""
    part: str | None = None
    """The part's key, for a part that is being made."""
    siblings: dict[str, str | None] = field(default_factory=dict)
    """The wheels of its set whose files it may use, each with the extra that installs it, if one must."""
    record: BuildRecord | None = None

    def text(self, name: str) -> str | None:
        """A file of the dist-info folder."""
        path = f"{METADATA}/{name}"
        if path not in self.manifest:
            return None
        return self.manifest[path].content.read().decode(errors="surrogateescape")

    def set_text(self, name: str, text: str) -> None:
        content = Generated(text.encode(errors="surrogateescape"))
        self.manifest.replace(Entry(f"{METADATA}/{name}", content, "wheelset"))

    @property
    def metadata(self) -> Fields:
        return Fields(self.text("METADATA") or "")

    @property
    def requirements(self) -> list[str]:
        return self.metadata.all("Requires-Dist")

    def retag(self, **parts: str) -> None:
        self.id = self.id._replace(tag=self.id.tag._replace(**parts))

    def rename_part(self, old: str, new: str) -> None:
        """The record names each part's file, and that name holds the part's version and tags."""
        if self.record:
            self.record.parts = {key: new if name == old else name for key, name in self.record.parts.items()}

    def load_record(self) -> None:
        """Read a finished wheel's build record, and mark the entries as the build that made them had."""
        self.record = parse_record(self.text(build_record.FILE), self.id.filename)
        if self.record is None:
            return
        for path, source in self.record.outputs.items():
            if path not in self.manifest:
                continue
            entry = self.manifest[path]
            entry.native = True
            entry.copy_of = self.record.copies.get(path)
            if source != path:
                entry.moved_from = source
