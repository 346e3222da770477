"""Past the limits of plain zip, at full size."""

import resource
import shutil

import pytest
from support import need
from support.commands import run, wheelset, written

pytestmark = pytest.mark.slow

SIZE = (4 << 30) + 12345


def within_memory():
    resource.setrlimit(resource.RLIMIT_DATA, (500 << 20, 500 << 20))


def test_a_member_above_4_gib_and_70000_more_are_packed_in_little_memory(project, site):
    need("unzip")
    project.configure().write(
        {f"demo/many/{index // 1000}/{index}.txt": str(index) for index in range(70_000)}
    )
    with open(project / "demo/a-huge-file", "wb") as file:
        file.seek(SIZE - 3)
        file.write(b"end")
    built = project.build(preexec_fn=within_memory)
    (retagged,) = written(wheelset("edit", built, "--build-tag=1", preexec_fn=within_memory))
    wheelset("check", retagged, preexec_fn=within_memory)
    for wheel, install in ((built, site.uv), (retagged, site.pip)):
        run("unzip", "-tq", wheel)
        install("install", "--no-index", wheel)
        assert (site.packages / "demo/a-huge-file").stat().st_size == SIZE
        assert (site.packages / "demo/many/69/69999.txt").read_text() == "69999"
        for path in site.packages.iterdir():
            shutil.rmtree(path)
