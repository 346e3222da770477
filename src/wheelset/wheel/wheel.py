"""A wheel before it is written, or after it is read: an identity and a manifest."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from itertools import product
from math import prod

from wheelset.host.errors import WheelsetError
from wheelset.wheel.content import Generated
from wheelset.wheel.manifest import METADATA, Entry, Manifest
from wheelset.wheel.names import escape, normalize

MAX_TAGS = 1000


@dataclass(frozen=True)
class Tag:
    """Each field may be several values joined by dots."""

    python: str = "py3"
    abi: str = "none"
    platform: str = "any"

    def __str__(self) -> str:
        return f"{self.python}-{self.abi}-{self.platform}"

    def expand(self) -> list[str]:
        fields = [part.split(".") for part in (self.python, self.abi, self.platform)]
        if prod(map(len, fields)) > MAX_TAGS:
            raise WheelsetError(f"one tag stands for more than {MAX_TAGS:,}", "retag it with `wheelset edit`")
        return ["-".join(parts) for parts in product(*fields)]


@dataclass(frozen=True)
class WheelName:
    name: str
    version: str
    tag: Tag = Tag()
    build: str | None = None
    label: str | None = None
    """The variant label of PEP 825."""

    @classmethod
    def parse(cls, filename: str) -> WheelName:
        from packaging.version import InvalidVersion, Version

        parts = filename.removesuffix(".whl").split("-")
        build = parts.pop(2) if len(parts) > 5 and parts[2][:1].isdigit() else None
        try:
            if filename.endswith(".whl") and len(parts) in (5, 6) and all(parts):
                return cls(parts[0], str(Version(parts[1])), Tag(*parts[2:5]), build, *parts[5:])
        except InvalidVersion:
            pass
        raise WheelsetError(
            f"{filename} is not a wheel's name", "it must read NAME-VERSION-PYTHON-ABI-PLATFORM.whl"
        )

    @property
    def stem(self) -> str:
        return f"{escape(self.name)}-{self.version}"

    @property
    def filename(self) -> str:
        return "-".join(filter(None, (self.stem, self.build, str(self.tag), self.label))) + ".whl"


@dataclass(eq=False)
class Wheel:
    """The manifest holds everything but WHEEL and RECORD, which the writer makes."""

    id: WheelName
    manifest: Manifest
    purelib: bool = False
    generator: str | None = None
    """Who built it, if it was read from a file."""
    part: str | None = None
    siblings: dict[str, str | None] = field(default_factory=dict)
    """The wheels of its set whose files it may use, each with the extra that installs it, if one must."""

    def text(self, name: str) -> str | None:
        """A file of the dist-info folder."""
        path = f"{METADATA}/{name}"
        return (
            self.manifest[path].content.read().decode(errors="surrogateescape")
            if path in self.manifest
            else None
        )

    def set_text(self, name: str, text: str) -> None:
        self.manifest.replace(
            Entry(f"{METADATA}/{name}", Generated(text.encode(errors="surrogateescape")), "wheelset")
        )

    @property
    def metadata(self) -> Fields:
        return Fields(self.text("METADATA") or "")


def pinned_among(wheel: Wheel, wheels: list[Wheel]) -> list[Wheel]:
    """Those that it requires at exactly their version, as it does its parts."""
    pins = {line.partition(";")[0].replace(" ", "") for line in wheel.metadata.all("Requires-Dist")}
    pinned = {(normalize(name), version) for name, _, version in (pin.partition("==") for pin in pins)}
    return [
        other
        for other in wheels
        if other is not wheel and (normalize(other.id.name), other.id.version) in pinned
    ]


class Fields:
    """METADATA or WHEEL, edited so that every line that is not touched keeps its bytes."""

    def __init__(self, text: str) -> None:
        head, *body = re.split(r"(?<![^\n])(?=\r?\n)", text, maxsplit=1)
        self._lines = [line for line in re.split(r"(?<=\n)(?![ \t])", head) if line]
        self.body = "".join(body)

    def __str__(self) -> str:
        return "".join(self._lines) + self.body

    def items(self) -> list[tuple[str, str]]:
        pairs = (line.partition(":") for line in self._lines)
        return [
            (key, " ".join(part.strip() for part in value.strip().split("\n"))) for key, _, value in pairs
        ]

    def all(self, key: str) -> list[str]:
        return [value for name, value in self.items() if name.lower() == key.lower()]

    def get(self, key: str) -> str:
        return next(iter(self.all(key)), "")

    def set(self, key: str, values: list[str]) -> None:
        """Replace a field where it stands, or add it at the end."""
        positions = [at for at, line in enumerate(self._lines) if line.lower().startswith(f"{key.lower()}:")]
        kept = [
            line if line.endswith("\n") else line + "\n"
            for at, line in enumerate(self._lines)
            if at not in positions
        ]
        at = positions[0] if positions else len(kept)
        self._lines = [*kept[:at], *(f"{key}: {value}\n" for value in values), *kept[at:]]
