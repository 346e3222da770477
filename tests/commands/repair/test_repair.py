"""`wheelset repair`."""

from support.commands import run, wheelset, written
from support.foreign import MODULE, PY, VALUE, findings, wheel_with
from support.wheels import (
    member,
    payload,
    raw_members,
    readelf,
    run_path,
)


class TestRepair:
    def test_it_stands_in_for_auditwheel_and_twice_changes_nothing(self, tmp_path, built, site):
        original = wheel_with(tmp_path, built, "absolute", platform="linux_x86_64", library=False)
        (wheel,) = written(
            wheelset(
                "repair", "-w", tmp_path / "once", original, env={"AUDITWHEEL_PLAT": "manylinux_2_28_x86_64"}
            )
        )
        assert wheel.name.endswith("-manylinux1_x86_64.manylinux_2_28_x86_64.manylinux_2_5_x86_64.whl")
        assert (
            site.install(wheel).execute(VALUE) == "42" and run(site.packages / "demo/tool").stdout == "ran\n"
        )
        assert findings(wheel, "--pypi") == [] and str(built["folder"]).encode() not in member(wheel, MODULE)
        (again,) = written(
            wheelset("repair", "-o", tmp_path / "twice", "--plat", "manylinux_2_28_x86_64", wheel)
        )
        assert again.read_bytes() == wheel.read_bytes()
        (only,) = written(
            wheelset(
                "repair", "-o", tmp_path, "--plat=manylinux_2_28_x86_64", "--only-plat", "--strip", original
            )
        )
        assert only.name.endswith(f"{PY}-manylinux_2_28_x86_64.whl") and ".symtab" not in readelf(
            only, MODULE, tmp_path, "-SW"
        )
        assert site.install(only).execute(VALUE) == "42"

    def test_what_resolves_is_copied_raw_and_what_does_not_gets_a_run_path(self, tmp_path, built, site):
        sound = wheel_with(tmp_path / "a", built)
        (wheel,) = written(wheelset("repair", "-o", tmp_path / "a", sound))
        assert all(raw_members(wheel)[name] == raw_members(sound)[name] for name in payload(sound))
        (wheel,) = written(
            wheelset("repair", "-o", tmp_path / "b", wheel_with(tmp_path / "b", built, "bare"))
        )
        assert (
            run_path(wheel, MODULE, tmp_path) == ("RPATH", "$ORIGIN/lib")
            and site.install(wheel).execute(VALUE) == "42"
        )

    def test_exclude_and_a_library_that_is_nowhere(self, tmp_path, built):
        original = wheel_with(tmp_path, built, "bare", library=False)
        assert "--exclude libtop.so" in wheelset("repair", "-o", tmp_path / "out", original, status=1).stderr
        (wheel,) = written(wheelset("repair", "-o", tmp_path / "out", "--exclude", "libtop*", original))
        assert member(wheel, MODULE) == built["bare"]

    def test_it_clears_an_executable_stack_on_request(self, tmp_path, built):
        assert (
            findings(
                *written(
                    wheelset(
                        "repair",
                        "--clear-execstack",
                        "-o",
                        tmp_path / "out",
                        wheel_with(tmp_path, built, "stack"),
                    )
                )
            )
            == []
        )

    def test_a_corrupt_member_is_not_carried_over(self, tmp_path, built):
        record = member(wheel_with(tmp_path, built, more={"a.py": "1"}), "RECORD")
        wheel = wheel_with(tmp_path, built, more={"a.py": "2", "demo-1.0.dist-info/RECORD": record})
        assert "does not match its hash" in wheelset("repair", "-o", tmp_path / "out", wheel, status=1).stderr
        assert not (tmp_path / "out").exists()
