"""Which finished wheels belong together."""

import pytest

from wheelset.wheel.build_record import BuildRecord
from wheelset.wheel.manifest import Manifest
from wheelset.wheel.wheel import Wheel, WheelName
from wheelset.wheel.wheel_set import companions_among, parts_among


def wheel(name, version="1.0", requires=()):
    made = Wheel(WheelName(name, version), Manifest())
    made.set_text("METADATA", "".join(f"Requires-Dist: {line}\n" for line in requires))
    return made


@pytest.mark.parametrize(
    ("line", "version", "is_part"),
    [
        ("lib-core==1.0", "1.0", True),
        ("Lib_Core == 1.0", "1.0", True),
        ("lib-core (==1.0)", "1.0", True),
        ("lib-core[fast]==1.0", "1.0", True),
        ("lib-core==1.0.0", "1.0", True),
        ("lib-core==1.0", "1.0.0", True),
        ("lib-core>=0.9,==1.0", "1.0", True),
        ('lib-core==1.0; extra == "gpu"', "1.0", True),
        ("lib-core==1.0+cpu", "1.0+cpu", True),
        ("lib-core", "1.0", False),
        ('lib-core; sys_platform == "linux"', "1.0", False),
        ('lib-core>=1.0; python_version == "1.0"', "1.0", False),
        ("lib-core>=1.0,<=1.0", "1.0", False),
        ("lib-core~=1.0", "1.0", False),
        ("lib-core==1.*", "1.0", False),
        ("lib-core==1.1", "1.0", False),
        ("lib-core==1.0", "1.0+cpu", False),
        ("lib-core==1.0+cpu", "1.0+cu13", False),
        ("lib-core-more==1.0", "1.0", False),
        ("lib-core==1.0 nonsense", "1.0", False),
    ],
)
def test_a_part_is_a_wheel_that_is_pinned_exactly(line, version, is_part):
    main = wheel("demo", requires=[line])
    other = wheel("lib_core", version)
    assert (parts_among(main, [main, other]) == [other]) is is_part


def test_a_wheel_that_was_built_as_a_part_may_add_a_local_label():
    main = wheel("demo", requires=["core==1.0"])
    part = wheel("core", "1.0+cpu")
    part.record = BuildRecord("id", part="core")
    assert parts_among(main, [main, part]) == [part]


def test_a_wheel_that_pins_its_own_extra_is_not_its_own_part():
    main = wheel("demo", requires=['demo[gpu]==1.0; extra == "all"'])
    assert parts_among(main, [main, wheel("other")]) == []


def test_companions_are_a_wheels_parts_or_else_its_main_wheel():
    main = wheel("demo", requires=["base==1.0", "gpu==1.0"])
    base = wheel("base")
    gpu = wheel("gpu", requires=["base==1.0"])
    stranger = wheel("stranger")
    wheels = [main, base, gpu, stranger]
    assert [companions_among(each, wheels) for each in wheels] == [[base, gpu], [main], [base], []]
