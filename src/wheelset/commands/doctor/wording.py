"""Phrases that several findings share."""

from __future__ import annotations

from collections.abc import Iterable

from wheelset.link.graph import Node
from wheelset.wheel.content import OnDisk
from wheelset.wheel.manifest import scheme_of

_MOST_NAMED = 3


def path_of(node: Node) -> str:
    """From site-packages, or in full for a file that is installed elsewhere."""
    if scheme_of(node.path) and isinstance(node.entry.content, OnDisk):
        return node.entry.content.path
    return node.path


def some(names: Iterable[str]) -> str:
    """The first few names, and how many more there are."""
    distinct = list(dict.fromkeys(names))
    text = ", ".join(distinct[:_MOST_NAMED])
    if len(distinct) > _MOST_NAMED:
        text += f" and {len(distinct) - _MOST_NAMED} more"
    return text
