"""How packing grows with the input, and with the number of cores."""

import os
import shutil
from collections.abc import Iterator
from pathlib import Path

from archives import OURS, cold, torch_project, torch_tree
from measure import PYTHON, WHEELSET, Row, emptied, in_turn, median, timed, write_project

LIBRARY = "torch/lib/libtorch_cpu.so"
# The calling thread walks, links, hashes large files and writes. All that it does is serial.
SERIAL = "import time, wheelset.backend as b; b.build_wheel('dist'); print(time.thread_time(), time.process_time())"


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
    ours = cold(root)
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
    yield Row(
        work_done, ours, "ten times its own time for one torch", sum([once] * 9, once), "uv installs it"
    )


def cores(work: Path) -> Iterator[Row]:
    project, count = torch_project(work, "wheelset", OURS), len(os.sched_getaffinity(0))

    def on(cpus: set[int]):
        shutil.rmtree(project / "build", ignore_errors=True)
        return timed("taskset", "-c", ",".join(map(str, cpus)), PYTHON, "-I", "-c", SERIAL, cwd=project)

    one, every = in_turn(lambda: on({min(os.sched_getaffinity(0))}), lambda: on(os.sched_getaffinity(0)))
    serial, total = map(float, every.output.split()[-2:])
    fraction = serial / total
    predicted = ", ".join(f"{1 / (fraction + (1 - fraction) / n):.1f}x on {n} cores" for n in (16, 64))
    yield Row(
        f"pack on {count} cores",
        every,
        "itself on one core",
        one,
        f"serial fraction {fraction:.0%}, which predicts {predicted}",
    )
