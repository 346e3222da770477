"""Whether a framework that is named by @rpath is the system's."""

import pytest
from support.foreign import findings
from support.platforms import ANSWER, MODULE, NUMBER, macho
from support.wheels import make_wheel

SYSTEM = "/System/Library/Frameworks"
HOMEBREW = "/opt/homebrew/Frameworks"


@pytest.mark.parametrize(
    ("first", "second", "is_missing"), [(SYSTEM, HOMEBREW, False), (HOMEBREW, SYSTEM, True)]
)
def test_only_the_first_run_path_makes_a_framework_the_systems(tmp_path, first, second, is_missing):
    framework = macho(tmp_path / "Core.dylib", ANSWER, name="@rpath/Core.framework/Versions/A/Core")
    module = macho(tmp_path / "_m.so", MODULE, framework, "-rpath", first, "-rpath", second)
    files = {"demo/__init__.py": "", "demo/_m.so": module.read_bytes()}
    wheel = make_wheel(tmp_path, files, tag=f"cp{NUMBER}-cp{NUMBER}-macosx_11_0_arm64")
    assert ("error missing-library" in findings(wheel)) == is_missing
