"""The fuzz targets on their seeds and on simple damage, which needs no fuzzer and keeps the harness working."""

import random

import pytest
import targets
from support import need


@pytest.mark.parametrize("name", targets.TARGETS)
def test_seeds_are_accepted_and_damage_is_refused_cleanly(name):
    need("gcc")
    seeds, chance = list(targets.TARGETS[name][1]()), random.Random(0)
    # A variable in a URL, for one, is refused on purpose.
    assert sum(targets.attempt(name, seed) for seed in seeds) >= len(seeds) - 1
    outcomes = set()
    for _ in range(400):
        data = bytearray(chance.choice(seeds))
        data[chance.randrange(len(data))] = chance.choice(b"\0\1\x7f\xff a")
        outcomes.add(targets.attempt(name, bytes(data[: chance.choice((None, None, len(data) // 2))])))
    assert outcomes == {True, False}
