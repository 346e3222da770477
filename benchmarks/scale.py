"""How packing grows with the input, and with the number of cores."""

import os
import shutil
import statistics
from collections.abc import Iterator
from pathlib import Path

from archives import OURS, cold, torch_project, torch_tree
from measure import PYTHON, WHEELSET, Row, Sample, emptied, in_turn, median, timed, write_project

LIBRARY = "torch/lib/libtorch_cpu.so"
BUILD = "import time, wheelset.backend as b; b.build_wheel('dist'); print(time.thread_time())"


def tenfold(work: Path) -> Iterator[Row]:
    tree, root = torch_tree(work), emptied(work / "tenfold")
    for index in range(10):
        ignore = shutil.ignore_patterns(Path(LIBRARY).name)
        shutil.copytree(tree, root / f"big/copy{index}", copy_function=os.link, ignore=ignore)
    with open(root / "big/ten-libraries", "wb") as huge:
        for _ in range(10):
            with open(tree / LIBRARY, "rb") as library:
                shutil.copyfileobj(library, huge)
    write_project(
        root,
        "wheelset",
        "big",
        '[tool.wheelset]\nlibraries.ignore = ["big/ten-libraries"]\nlibraries.system = ["libtorch_cpu.so"]',
    )
    sizes = [path.stat().st_size for path in root.rglob("big/**/*") if path.is_file()]
    ours = median(lambda: cold(root))
    target = emptied(work / "out")
    timed(
        WHEELSET.with_name("uv"),
        "pip",
        "install",
        "--no-cache",
        "--no-index",
        "--target",
        target,
        *root.glob("dist/*.whl"),
    )
    assert (target / "big/ten-libraries").stat().st_size == max(sizes) > 4 << 30
    shutil.rmtree(target)
    shutil.rmtree(root)
    single = torch_project(work, "wheelset", OURS)
    once = median(lambda: cold(single))
    work_done = f"pack {sum(sizes) / 1e9:.1f} GB in {len(sizes):,} files, one of {max(sizes) / 1e9:.1f} GB"
    yield Row(work_done, ours, "ten times its own time for one torch", once.times(10), "uv installs it")


def serial_fraction(sample: Sample, cores: int) -> float:
    """Amdahl's law, solved for the share of the work during which only one core was busy.

    The run's own CPU time stands for the time on one core, so that the machine's drift cancels out.
    """
    idle = cores * sample.seconds - sample.cpu_seconds
    return idle / (cores - 1) / sample.cpu_seconds


def cores(work: Path) -> Iterator[Row]:
    cpus = os.sched_getaffinity(0)
    if len(cpus) < 2:
        return
    project = torch_project(work, "wheelset", OURS)
    on_every_core = []

    def on(chosen: set[int]) -> Sample:
        shutil.rmtree(project / "build", ignore_errors=True)
        emptied(project / "dist")
        sample = timed("taskset", "-c", ",".join(map(str, chosen)), PYTHON, "-I", "-c", BUILD, cwd=project)
        if chosen == cpus:
            on_every_core.append(sample)
        return sample

    # A moment that the machine gives to something else counts as idle, so this takes more runs than a time does.
    one, every = in_turn(lambda: on({min(cpus)}), lambda: on(cpus), budget=90)
    fractions = [serial_fraction(sample, len(cpus)) for sample in on_every_core]
    share = float(every.output.split()[-1]) / every.cpu_seconds
    note = (
        f"serial fraction {statistics.median(fractions):.1%} ({min(fractions):.1%} to {max(fractions):.1%}); "
        f"the calling thread has {share:.0%} of the CPU time"
    )
    yield Row(f"pack on {len(cpus)} cores", every, "itself on one core", one, note)
