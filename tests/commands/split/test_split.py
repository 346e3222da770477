"""`wheelset split`."""

import pytest
from support.commands import run, wheelset, written
from support.foreign import VALUE, findings, wheel_with
from support.wheels import (
    member,
    names,
    payload,
    raw_members,
    requires,
)


class TestSplit:
    def test_the_halves_work_together_and_apart(self, tmp_path, built, site):
        original = wheel_with(tmp_path, built, more={"demo-1.0.dist-info/LICENSE": "terms"})
        part, main = written(
            wheelset("split", original, "--part", "libdemo=demo/lib/**,demo/tool", "-o", tmp_path / "set")
        )
        assert part.name == "libdemo-1.0-py3-none-manylinux_2_17_x86_64.whl" and requires(main) == [
            "libdemo==1.0"
        ]
        assert payload(part) == ["demo/lib/libtop.so", "demo/tool"] and member(part, "LICENSE") == b"terms"
        assert (
            raw_members(part)["demo/lib/libtop.so"] == raw_members(original)["demo/lib/libtop.so"]
            and findings(part, main) == []
        )
        site.pip("install", "--no-index", "--find-links", tmp_path / "set", "demo")
        assert site.execute(VALUE) == "42" and run(site.packages / "demo/tool").stdout == "ran\n"
        site.uv("uninstall", "libdemo")
        assert 'pip install "libdemo==1.0"' in site.execute(VALUE, status=1)
        site.uv("install", "--no-index", "--target", tmp_path / "apart", part)
        assert site.execute(VALUE, env={"PYTHONPATH": tmp_path / "apart"}) == "42"

    def test_editing_and_repairing_a_set_keeps_it_together(self, tmp_path, built, site):
        wheelset("split", wheel_with(tmp_path, built), "--part", "libdemo=demo/lib", "-o", tmp_path / "set")
        wheelset("edit", tmp_path / "set", "--name=demo-gpu", "--local=cu130", "-o", tmp_path / "edited")
        part, main = written(wheelset("repair", tmp_path / "edited", "-o", tmp_path / "repaired"))
        assert part.name.startswith("libdemo_gpu-1.0+cu130-") and requires(main) == ["libdemo-gpu==1.0+cu130"]
        assert not any("libtop" in name for name in names(main))
        assert site.install(part, main).execute(VALUE) == "42"

    @pytest.mark.parametrize(
        ("parts", "words"),
        [
            (["a=nothing/*"], "part a match nothing"),
            (["a=demo/lib/*", "b=**/*.so"], "the parts a and b all claim"),
        ],
    )
    def test_refusals(self, tmp_path, built, parts, words):
        assert (
            words
            in wheelset(
                "split",
                wheel_with(tmp_path, built),
                *(f"--part={part}" for part in parts),
                "-o",
                tmp_path / "set",
                status=1,
            ).stderr
        )
