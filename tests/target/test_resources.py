"""The memory and processors that a build may use."""

import os

import pytest
from support.projects import Project

from wheelset.target import resources


@pytest.mark.parametrize(
    ("files", "jobs"),
    [({"memory.max": str(16 << 30), "a/memory.max": "max"}, 4), ({"a/memory.max": str(1 << 30)}, 1)],
    ids=["limit on a parent", "less than one job"],
)
def test_odd_memory_limits(tmp_path, monkeypatch, files, jobs):
    monkeypatch.setattr(os, "sysconf", lambda _: 1 << 20)
    Project(tmp_path).write(
        {"proc/self/cgroup": "0::/a\n", **{f"sys/fs/cgroup/{name}": text for name, text in files.items()}}
    )
    assert resources.job_count(96, resources.memory_limit(tmp_path), resources.MEMORY_PER_GPU_JOB) == jobs
