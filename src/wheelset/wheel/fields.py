"""The header format of METADATA and WHEEL."""

from __future__ import annotations

import re

_EMPTY_LINE = re.compile(r"(?<![^\n])(?=\r?\n)")
# A line that starts with white space continues the field above it.
_FIELD_START = re.compile(r"(?<=\n)(?![ \t])")


class Fields:
    """Unlike the email package, it leaves the bytes of every field that is not set as they are."""

    def __init__(self, text: str) -> None:
        head, *body = _EMPTY_LINE.split(text, maxsplit=1)
        self._lines = [line for line in _FIELD_START.split(head) if line]
        self.body = "".join(body)

    def __str__(self) -> str:
        return "".join(self._lines) + self.body

    def items(self) -> list[tuple[str, str]]:
        items = []
        for line in self._lines:
            key, _, value = line.partition(":")
            unfolded = " ".join(piece.strip() for piece in value.strip().split("\n"))
            items.append((key, unfolded))
        return items

    def all(self, key: str) -> list[str]:
        return [value for name, value in self.items() if name.lower() == key.lower()]

    def get(self, key: str) -> str:
        return next(iter(self.all(key)), "")

    def set(self, key: str, values: list[str]) -> None:
        """Replace a field where it stands, or add it at the end."""
        kept: list[str] = []
        position = None
        for line in self._lines:
            if not line.lower().startswith(f"{key.lower()}:"):
                kept.append(line.removesuffix("\n") + "\n")
            elif position is None:
                position = len(kept)
        if position is None:
            position = len(kept)
        added = [f"{key}: {value}\n" for value in values]
        self._lines = kept[:position] + added + kept[position:]
