"""A donor, and what is wanted of one."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from wheelset.archive.wheelfile import WheelFile
from wheelset.config.model import Scalar
from wheelset.config.overrides import OptionValue
from wheelset.config.rules import AUTO
from wheelset.produce.sources import Ignored
from wheelset.target import Target
from wheelset.wheel import build_record as record


@dataclass(frozen=True)
class WheelQuery:
    source: str
    """The `precompiled` setting."""
    check: bool
    root: Path
    ignored: Ignored
    target: Target
    names: list[str]
    version: str
    label: str | None
    label_is_fixed: bool
    """False if it holds the commit, which any other build's label does not share."""
    release: bool
    variant: str | None
    variants: list[str]
    options: Mapping[str, OptionValue]
    build_type: str
    toolkits: Mapping[str, str]
    recipe: Callable[[Mapping[str, Scalar]], dict[str, str]]
    stores: Callable[[], list[str]]


@dataclass
class PrecompiledWheel:
    main: WheelFile
    parts: dict[str, WheelFile] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.record: dict[str, Any] = record.parse(self.main.text(record.FILE), self.main.filename) or {}

    @property
    def has_record(self) -> bool:
        """Splitting another tool's wheel gives it a record that names its parts, and no more."""
        return "inputs" in self.record

    @property
    def commit(self) -> str | None:
        if self.has_record:
            return self.record.get("commit")
        if match := re.search(r"\+g(?:it)?([0-9a-f]{7,40})", self.main.id.version):
            return match[1]
        # PyTorch and those who follow it note the commit in a generated version.py.
        for name, content in self.main.files.items():
            if (
                re.fullmatch(r"[^/]+/_?version\.py", name)
                and content.size < 1 << 16
                and (found := re.search(rb"['\"]([0-9a-f]{40})['\"]", content.read()))
            ):
                return found[1].decode()
        return None

    def describe(self) -> str:
        return self.main.filename + (f" (commit {self.commit})" if self.commit else "")

    def detected(
        self, options: Mapping[str, OptionValue]
    ) -> tuple[dict[str, Scalar], dict[str, str], dict[str, str]]:
        """Its values of the "auto" options, its toolkits, and the versions that it was built against."""
        theirs = self.record.get("options", {})
        automatic = {
            name: theirs[name] for name, option in options.items() if option.value == AUTO and name in theirs
        }
        return automatic, self.record.get("toolkits", {}), self.record.get("built-against", {})
