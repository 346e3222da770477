"""Wheels whose file name was changed without their content."""

from support.commands import wheelset, written
from support.foreign import findings
from support.wheels import make_wheel


def test_a_build_tag_must_be_in_both_the_file_name_and_the_wheel(tmp_path):
    wheel = make_wheel(tmp_path, {"demo.py": ""})
    (tagged,) = written(wheelset("edit", wheel, "--build-tag=2"))
    assert findings(tagged) == []
    assert findings(wheel.replace(tagged)) == ["error identity"]
