"""An editable install against fresh wheels, over 1,200 random edits."""

import pytest
from support.editable import EditableWalk

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("seed", [1, 2, 3])
def test_after_random_edits_it_looks_as_a_fresh_wheel_does(seed, tmp_path):
    EditableWalk(seed, tmp_path).take_steps(100)
