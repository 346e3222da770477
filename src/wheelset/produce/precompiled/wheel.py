"""A wheel whose binaries a build takes, with its parts."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass, field

from wheelset.archive.wheelfile import WheelFile
from wheelset.config.overrides import OptionValue
from wheelset.config.rules import AUTO
from wheelset.resolve.spec import Detected
from wheelset.wheel import build_record
from wheelset.wheel.build_record import BuildRecord, Sources, parse_record

_LARGEST_VERSION_FILE = 1 << 16


@dataclass
class PrecompiledWheel:
    main: WheelFile
    record: BuildRecord | None
    parts: dict[str, WheelFile] = field(default_factory=dict)

    @classmethod
    def read(cls, file: WheelFile) -> PrecompiledWheel:
        return cls(file, record_of(file))

    @property
    def sources(self) -> Sources | None:
        """None if another tool built it. Splitting such a wheel gives it a record, but one without sources."""
        return self.record.sources if self.record else None

    @property
    def is_part(self) -> bool:
        return bool(self.record and self.record.part)

    @property
    def commit(self) -> str | None:
        if self.sources:
            return self.sources.commit
        if in_label := re.search(r"\+g(?:it)?([0-9a-f]{7,40})", self.main.id.version):
            return in_label[1]
        # PyTorch and those who follow it note the commit in a generated version.py.
        for name, content in self.main.files.items():
            if not re.fullmatch(r"[^/]+/_?version\.py", name) or content.size >= _LARGEST_VERSION_FILE:
                continue
            if quoted := re.search(rb"['\"]([0-9a-f]{40})['\"]", content.read()):
                return quoted[1].decode()
        return None

    def describe(self) -> str:
        if commit := self.commit:
            return f"{self.main.filename} (commit {commit})"
        return self.main.filename

    def detected(self, options: Mapping[str, OptionValue]) -> Detected:
        """Its values of the "auto" options, its toolkits, and the versions that it was built against."""
        if self.sources is None:
            return Detected()
        automatic = [name for name, option in options.items() if option.value == AUTO]
        decided = {name: self.sources.options[name] for name in automatic if name in self.sources.options}
        return Detected(decided, self.sources.toolkits, self.sources.built_against, self.sources.machine)


def record_of(file: WheelFile) -> BuildRecord | None:
    return parse_record(file.text(build_record.FILE), file.filename)
