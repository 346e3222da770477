"""A short walk of random edits. The slow suite takes a long one."""

import pytest
from support import need
from support.differential import Walk


@pytest.mark.parametrize("kind", ["cmake", "extensions", "make"])
@pytest.mark.slow
def test_an_incremental_build_equals_a_clean_one(kind, tmp_path):
    need("gcc", "make", "git")
    Walk(kind, seed=0, folder=tmp_path).take_steps(12)
