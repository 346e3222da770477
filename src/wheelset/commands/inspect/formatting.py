"""Formatting that the texts of `inspect` and `diff` share."""

from __future__ import annotations

Rows = list[tuple[str, ...]]


def counted(number: int, noun: str) -> str:
    """A number and its noun, as in "1 file" and "1,024 files"."""
    if number == 1:
        return f"1 {noun}"
    return f"{number:,} {noun}s"


def printable(text: str) -> str:
    """Escape control characters, which metadata and binaries can hold and a terminal would obey."""
    characters = []
    for character in text:
        if character.isprintable() or character == "\n":
            characters.append(character)
        else:
            characters.append(character.encode("unicode_escape").decode())
    return "".join(characters)
