"""A long walk of random edits: 510 steps in all."""

import pytest
from support import need
from support.differential import Walk

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("seed", [1, 2])
@pytest.mark.parametrize("kind", ["cmake", "extensions", "make"])
def test_an_incremental_build_equals_a_clean_one(kind, seed, tmp_path):
    need("gcc", "make", "git")
    walk = Walk(kind, seed, tmp_path)
    walk.take_steps(85)
    assert walk.accepted
    assert walk.refused
