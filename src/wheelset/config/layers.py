"""The tables of `[tool.wheelset]` that can take part in a build."""

from __future__ import annotations

from collections.abc import Iterator

from wheelset.config.model import BuildConfig, Config, When
from wheelset.config.reader import child

TOP = "tool.wheelset"


def layers(config: Config) -> Iterator[tuple[str, BuildConfig]]:
    """The top table, every variant and every `when` block, each with its key path."""
    yield TOP, config
    yield from _blocks(TOP, config.when)
    for name, variant in config.variants.items():
        path = child(f"{TOP}.variants", name)
        yield path, variant
        yield from _blocks(path, variant.when)


def _blocks(path: str, blocks: list[When]) -> Iterator[tuple[str, When]]:
    for index, block in enumerate(blocks):
        yield f"{path}.when[{index}]", block
