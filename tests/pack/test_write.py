"""Writing the outputs: their dates, and what a failure leaves."""

import os
import random
import resource
import zipfile

import pytest
from support.wheels import make_wheel

NOISE = random.Random(3).randbytes(2 << 20)


def test_source_date_epoch_dates_every_member(project):
    with zipfile.ZipFile(project.configure().build(env={"SOURCE_DATE_EPOCH": 1800000000})) as archive:
        assert {info.date_time for info in archive.infolist()} == {(2027, 1, 15, 8, 0, 0)}


def test_a_set_that_fails_at_its_last_wheel_leaves_none(project):
    project.write({"demo/big": os.urandom(50_000), "demo/small": "", "demo/__init__.py": ""})
    project.configure(
        'max-size = "20 kB"\nparts.small.files = ["demo/small"]', 'version = "1"\ndynamic = ["dependencies"]'
    )
    assert "max-size" in project.refuse()


@pytest.mark.parametrize("command", ["build", "sdist", "edit", "split", "repair"])
def test_no_room_is_a_message_and_leaves_nothing(project, tmp_path, command):
    project.configure().write({"demo/data": NOISE})
    wheel = make_wheel(tmp_path / "in", {"demo/a": "", "demo/data": NOISE}, tag="py3-none-linux_x86_64")
    arguments = {
        "build": ["build"],
        "sdist": ["build", "--sdist"],
        "edit": ["edit", wheel, "--version=2"],
        "split": ["split", wheel, "--part=small=demo/a"],
        "repair": ["repair", wheel],
    }
    result = project.run(
        *arguments[command],
        "-o",
        tmp_path / "out",
        status=1,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 20, 1 << 20)),
    )
    assert "File too large" in result.stderr and "hint:" in result.stderr
    assert list((tmp_path / "out").iterdir()) == []
