"""Damaged loaders and markers in a wheel that is checked."""

import pytest
from support.commands import wheelset
from support.limits import refused
from support.wheels import make_wheel

NAME = "demo-1.0-py3-none-any.whl"


@pytest.mark.parametrize("library", [{"install": "x", "paths": ["a"]}, {"name": "a", "install": 1}, "a"])
def test_a_loader_whose_plan_is_damaged_supplies_nothing(tmp_path, library):
    loader = f"\nPLAN = { ({'wheelset': 1, 'libraries': [library]}) }\n"
    result = wheelset("check", make_wheel(tmp_path, {"d/_wheelset_loader.py": loader}))
    assert result.stdout == f"{NAME}: ok\n"


def test_a_marker_that_is_nested_too_deeply(tmp_path):
    line = "x; " + "(" * 5000 + "os_name == 'a'" + ")" * 5000
    wheel = make_wheel(tmp_path, {}, headers=f"Requires-Dist: {line}\n")
    assert "invalid requirement" in refused("check", wheel)
    assert "1 requirement" in refused("diff", wheel, make_wheel(tmp_path / "b", {}))
