"""How much of this machine a build may use. In a container that is less than the machine has."""

from __future__ import annotations

import math
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

# A compiler's peak on template-heavy code. nvcc runs several, and takes 3 to 5 GB.
MEMORY_PER_JOB = 1 << 30
MEMORY_PER_GPU_JOB = 4 << 30


def cpu_limit(root: Path = Path("/")) -> int:
    count = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    for folder in _cgroups(root, "cpu"):
        numbers = _numbers(folder / "cpu.max") or _numbers(folder / "cpu.cfs_quota_us") + _numbers(
            folder / "cpu.cfs_period_us"
        )
        if len(numbers) == 2 and min(numbers) > 0:
            count = min(count, math.ceil(numbers[0] / numbers[1]))
    return count


def memory_limit(root: Path = Path("/")) -> int | None:
    limits = [
        n
        for folder in _cgroups(root, "memory")
        for name in ("memory.max", "memory.limit_in_bytes")
        for n in _numbers(folder / name)
    ]
    with suppress(AttributeError, ValueError, OSError):
        limits.append(os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES"))
    return min(limits, default=None)


def job_count(cpus: int, memory: int | None, memory_per_job: int) -> int:
    return max(1, min(cpus, memory // memory_per_job)) if memory else cpus


def _cgroups(root: Path, controller: str) -> Iterator[Path]:
    """This process's control group and those above it, any of which may hold the limit."""
    with suppress(OSError, ValueError):
        for line in (root / "proc/self/cgroup").read_text().splitlines():
            _, controllers, path = line.split(":", 2)
            if not controllers or controller in controllers.split(","):
                group = Path(path.lstrip("/"))
                mount = root / "sys/fs/cgroup" / (controller if controllers else "")
                yield from (mount / level for level in (group, *group.parents))


def _numbers(path: Path) -> list[int]:
    try:
        return [int(word) for word in path.read_text().split()]
    except (OSError, ValueError):
        return []
