"""What binaries need of a stable ABI, as the data that --json prints."""

from __future__ import annotations

from typing import TypedDict

from wheelset.link.abi_use import AbiUse, dotted


class DescribedUse(TypedDict):
    minimum: str | None
    newest: list[str]
    """The symbols that keep the minimum from being older."""
    unstable: list[str]


def describe_use(use: AbiUse | None) -> DescribedUse | None:
    if use is None:
        return None
    minimum = use.minimum
    if minimum is None:
        return DescribedUse(minimum=None, newest=[], unstable=use.unstable)
    newest = sorted(name for name, added in use.stable.items() if added == minimum and added > use.first)
    return DescribedUse(minimum=dotted(minimum), newest=newest, unstable=[])
