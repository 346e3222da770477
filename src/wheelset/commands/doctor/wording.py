"""Phrases that several findings share."""

from __future__ import annotations

from collections.abc import Iterable

_MOST_NAMED = 3


def some(names: Iterable[str]) -> str:
    """The first few names, and how many more there are."""
    distinct = list(dict.fromkeys(names))
    text = ", ".join(distinct[:_MOST_NAMED])
    if len(distinct) > _MOST_NAMED:
        text += f" and {len(distinct) - _MOST_NAMED} more"
    return text
