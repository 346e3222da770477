"""What is left for the user once `init` has written its draft, the gravest first."""

from __future__ import annotations

import textwrap
from collections.abc import Iterable
from typing import NamedTuple

from wheelset.commands.init.draft import Draft, TomlTable, unique
from wheelset.host.redaction import hide_credentials

_COMMENT_WIDTH = 100


class Remaining(NamedTuple):
    """Each text is one printable line, and stands in only one of the lists."""

    blockers: list[str]
    by_hand: list[str]
    advice: list[str]


def remaining(draft: Draft) -> Remaining:
    blockers = _as_lines([*draft.blockers, *draft.tool.get("unfinished", ())])
    by_hand = [text for text in _as_lines(draft.by_hand) if text not in blockers]
    by_hand = _conditional_blockers(draft, blockers + by_hand) + by_hand
    advice = [text for text in _as_lines(draft.advice) if text not in blockers + by_hand]
    return Remaining(blockers, by_hand, advice)


def _conditional_blockers(draft: Draft, listed: list[str]) -> list[str]:
    """The `unfinished` entries of `when` blocks, which stop only other builds than this machine's."""
    texts = []
    for block in draft.tool.get("when", ()):
        for text in _as_lines(block.get("unfinished", ())):
            if text not in listed:
                texts.append(f"A build stops {_describe_conditions(block)}: {text}")
    return _as_lines(texts)


def _describe_conditions(block: TomlTable) -> str:
    phrases = []
    for word in ("if", "unless"):
        for name, value in block.get(word, {}).items():
            values = value if isinstance(value, list) else [value]
            spelled = " or ".join(_spell(item) for item in values)
            phrases.append(f"{word} {name} is {spelled}")
    return " and ".join(phrases)


def _spell(value: object) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    return str(value)


def _as_lines(texts: Iterable[str]) -> list[str]:
    return unique(_as_line(text) for text in texts if text.strip())


def _as_line(text: str) -> str:
    """The texts quote the project. A line break in one would end its comment, and what follows would be TOML."""
    line = " ".join(hide_credentials(text).split())
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in line)


def as_comments(left: Remaining) -> str:
    sections = {
        "The wheel would be wrong without these, so builds stop until `unfinished` is deleted:": left.blockers,
        "To finish by hand, since these may be wrong on another machine or in a later version:": left.by_hand,
        "Worth knowing:": left.advice,
    }
    paragraphs = []
    for title, texts in sections.items():
        if texts:
            paragraphs.append("\n".join([f"# {title}", *map(_as_comment, texts)]))
    return "\n#\n".join(paragraphs)


def _as_comment(text: str) -> str:
    return textwrap.fill(
        text,
        _COMMENT_WIDTH,
        initial_indent="# - ",
        subsequent_indent="#   ",
        break_long_words=False,
        break_on_hyphens=False,
    )
