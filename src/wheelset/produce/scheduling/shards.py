"""Dividing a build's compiles among machines that cannot talk to each other.

Each must arrive at the same shares, so only the sources and commands count, and no remembered time.
"""

from __future__ import annotations

import re
from collections.abc import Mapping

from wheelset.config.settings import Shard
from wheelset.host.languages import CUDA, CXX, HIP, C
from wheelset.produce.scheduling.compiles import Compile

_COST_PER_BYTE = {C: 1, CXX: 3, CUDA: 4, HIP: 4}
# A source's own code is optimised, where most of a header is only parsed.
_OWN_CODE_FACTOR = 20
_BYTES_PER_START = 20_000
_GPU_ARCH = re.compile(r"-gencode|--generate-code|--offload-arch")


def share_of(compiles: list[Compile], shard: Shard) -> list[str]:
    """The outputs of this shard's compiles."""
    return deal({item.output: _estimate(item) for item in compiles}, shard)


def deal(costs: Mapping[str, int], shard: Shard) -> list[str]:
    """From the dearest down, each goes to the shard that has least so far."""
    loads = [0] * min(shard.total, len(costs))
    share = []
    for name in sorted(costs, key=lambda name: (-costs[name], name)):
        lightest = loads.index(min(loads))
        loads[lightest] += costs[name]
        if lightest + 1 == shard.number:
            share.append(name)
    return share


def _estimate(item: Compile) -> int:
    own = sum(map(item.includes.size, item.sources))
    size = _BYTES_PER_START + _OWN_CODE_FACTOR * own + item.includes.total_size(item.sources)
    passes = 1 + len(_GPU_ARCH.findall(item.command))
    return size * _COST_PER_BYTE[item.language] * passes
