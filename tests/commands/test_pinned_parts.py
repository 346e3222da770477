"""Every command for finished wheels takes the same wheels for parts."""

import pytest
from support.commands import wheelset
from support.foreign import findings, wheel_with
from support.wheels import make_wheel


@pytest.fixture
def pair(built, tmp_path):
    """Makes a wheel with a requirement, and the wheel `demo-core` that holds its library."""

    def make(requirement):
        main = wheel_with(tmp_path, built, library=False, headers=f"Requires-Dist: {requirement}\n")
        files = {"demo/lib/libtop.so": built["library"]}
        return main, make_wheel(tmp_path, files, name="demo_core", tag="py3-none-manylinux_2_17_x86_64")

    return make


@pytest.mark.parametrize("requirement", ["demo-core (==1.0.0)", 'demo-core==1.0; os_name == "posix"'])
def test_a_wheel_that_is_pinned_exactly_is_a_part(pair, tmp_path, requirement):
    wheels = pair(requirement)
    assert findings(*wheels) == []
    assert "bundling" not in wheelset("repair", *wheels, "-o", tmp_path / "repaired").stderr
    wheelset("edit", *wheels, "--name", "other", "-o", tmp_path / "edited")
    names = sorted(path.name.partition("-")[0] for path in (tmp_path / "edited").iterdir())
    assert names == ["other", "other_core"]


@pytest.mark.parametrize("requirement", ["demo-core==1.*", 'demo-core>=1.0; os_name == "posix"'])
def test_a_wheel_that_is_merely_required_is_not_a_part(pair, tmp_path, requirement):
    wheels = pair(requirement)
    assert findings(*wheels) == ["error missing-library"]
    assert "cannot be found" in wheelset("repair", *wheels, "-o", tmp_path / "repaired", status=1).stderr
    refusal = wheelset("edit", *wheels, "--name", "other", "-o", tmp_path / "edited", status=2)
    assert "--name needs one distribution and its parts" in refusal.stderr
