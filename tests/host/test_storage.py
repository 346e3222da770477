"""Writing files safely."""

import pytest

from wheelset.host.storage import Outputs


def test_outputs_appear_together_or_not_at_all(tmp_path):
    (tmp_path / "a.whl").write_text("old")
    with pytest.raises(RuntimeError), Outputs(tmp_path) as outputs:
        outputs.add("a.whl").write_text("new")
        outputs.add("b.whl").write_text("half")
        raise RuntimeError
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"a.whl": "old"}
