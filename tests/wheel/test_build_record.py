"""The build record."""

import pytest
from support.limits import refused
from support.wheels import make_wheel

from wheelset.wheel import build_record as record

INFO = "demo-1.0.dist-info"


@pytest.mark.parametrize(
    "text",
    ["[" * 1_000_000, '{"format": ' + "9" * 100_000 + "}", '{"format": 1, "build": "a", "provided": {"a": [[], 1]}}',
     '{"format": 1, "build": "\\ud800"}'],
    ids=["deep", "long", "mistyped", "not text"],
)  # fmt: skip
def test_a_damaged_build_record(tmp_path, text):
    assert "build record" in refused("inspect", make_wheel(tmp_path, {f"{INFO}/{record.FILE}": text}))
