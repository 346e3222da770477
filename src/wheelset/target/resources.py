"""How much of this machine a build may use. In a container that is less than the machine has."""

from __future__ import annotations

import math
import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import accumulate
from pathlib import Path

# A compiler's peak on template-heavy code. nvcc runs several, and takes 3 to 5 GB.
MEMORY_PER_JOB = 1 << 30
MEMORY_PER_GPU_JOB = 4 << 30
_HEADROOM = 1.1


def cpu_limit(root: Path = Path("/")) -> int:
    """How many CPUs this process can keep busy. `root` is where /proc and /sys are."""
    count = os.cpu_count() or 1
    if hasattr(os, "sched_getaffinity"):
        count = len(os.sched_getaffinity(0))
    for folder in _cgroups(root, "cpu"):
        if quota := _cpu_quota(folder):
            count = min(count, quota)
    return count


def _cpu_quota(folder: Path) -> int | None:
    """A control group's quota in whole CPUs, by the files of cgroup v2 or else of v1."""
    numbers = _numbers(folder / "cpu.max")
    if not numbers:
        numbers = _numbers(folder / "cpu.cfs_quota_us") + _numbers(folder / "cpu.cfs_period_us")
    if len(numbers) != 2 or min(numbers) <= 0:
        return None
    quota, period = numbers
    return math.ceil(quota / period)


def memory_limit(root: Path = Path("/")) -> int | None:
    """How many bytes of memory this process can use, if that is known."""
    limits = []
    for folder in _cgroups(root, "memory"):
        limits += _numbers(folder / "memory.max")
        limits += _numbers(folder / "memory.limit_in_bytes")
    with suppress(AttributeError, ValueError, OSError):
        limits.append(os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES"))
    if sys.platform == "win32":
        import ctypes

        kilobytes = ctypes.c_uint64()
        if ctypes.windll.kernel32.GetPhysicallyInstalledSystemMemory(ctypes.byref(kilobytes)):
            limits.append(kilobytes.value << 10)
    return min(limits, default=None)


def job_count(cpus: int, memory: int | None, memory_per_job: int, peaks: Iterable[int] = ()) -> int:
    """As many as fit if the hungriest steps should all run at once.

    Small peaks raise nothing: they may be those of a cache's hits, or of sources that have grown since.
    """
    if not memory:
        return cpus
    needs = [int(peak * _HEADROOM) for peak in peaks] + [memory_per_job] * cpus
    hungriest = sorted(needs, reverse=True)[:cpus]
    fitting = [total for total in accumulate(hungriest) if total <= memory]
    return max(1, len(fitting))


def _cgroups(root: Path, controller: str) -> Iterator[Path]:
    """This process's control group and those above it, any of which may hold the limit."""
    with suppress(OSError, ValueError):
        for line in (root / "proc/self/cgroup").read_text().splitlines():
            _, controllers, path = line.split(":", 2)
            if not controllers:
                mount = root / "sys/fs/cgroup"  # cgroup v2
            elif controller in controllers.split(","):
                mount = root / "sys/fs/cgroup" / controller
            else:
                continue
            group = Path(path.lstrip("/"))
            for level in (group, *group.parents):
                yield mount / level


def _numbers(path: Path) -> list[int]:
    try:
        return [int(word) for word in path.read_text().split()]
    except (OSError, ValueError):
        return []
