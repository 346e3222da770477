"""A release build hashes every file, and does not trust a file's size and times."""

import mmap
import random

import pytest
from support import missing
from support.wheels import member


def build_by_command(project):
    return project.build()


def build_by_hook(project):
    return project.install_build({"release": "true"})


def size_and_times(path):
    stat = path.stat()
    return stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns


def build_then_change_unseen(project, build, path):
    """Build, then change the file's first byte so that its size and times stay as the build saw them."""
    with path.open("r+b") as file, mmap.mmap(file.fileno(), 0) as mapped:
        # Only a write to a clean page moves the times. The kernel may clean the page during the build.
        for _ in range(5):
            mapped[0] = ord("a")
            seen_by_build = size_and_times(path)
            build(project)
            mapped[0] = ord("b")
            if size_and_times(path) == seen_by_build:
                return
    missing("this file system dates every write through a memory map")


@pytest.mark.parametrize("build", [build_by_command, build_by_hook])
@pytest.mark.parametrize("size", [10_000, 40 << 20], ids=["small", "compressed in chunks"])
def test_a_write_through_a_memory_map_reaches_a_release_wheel(project, build, size):
    line = random.Random(0).randbytes(500).hex().encode()
    project.configure().write({"demo/data": line * (size // len(line))})
    build_then_change_unseen(project, build, project / "demo/data")

    packed = member(build(project), "demo/data")

    assert packed[:1] == b"b"
