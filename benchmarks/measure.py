"""Timing whole processes, and comparing ours with a peer's."""

import os
import resource
import shutil
import subprocess
import sys
import textwrap
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

PYTHON = sys.executable
WHEELSET = Path(PYTHON).with_name("wheelset")
FEWEST_RUNS = 3
BACKENDS = {
    "wheelset": "wheelset.backend",
    "scikit-build-core": "scikit_build_core.build",
    "setuptools": "setuptools.build_meta",
    "uv_build": "uv_build",
}


@dataclass
class Sample:
    seconds: float
    cpu_seconds: float
    memory: int
    """The peak resident bytes of the largest process."""
    output: str = ""
    runs: tuple[float, ...] = ()
    """The seconds of all the runs of which this one is the median."""

    def __add__(self, other: "Sample") -> "Sample":
        return Sample(
            self.seconds + other.seconds, self.cpu_seconds + other.cpu_seconds, max(self.memory, other.memory)
        )

    def times(self, factor: int) -> "Sample":
        runs = tuple(factor * seconds for seconds in self.runs)
        return Sample(factor * self.seconds, factor * self.cpu_seconds, self.memory, runs=runs)


@dataclass
class Row:
    work: str
    ours: Sample
    peer: str
    theirs: Sample
    note: str = ""

    def __str__(self) -> str:
        ratio = self.theirs.seconds / self.ours.seconds
        # A child's peak counts from the fork, so it is never below this process's own.
        own = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024
        memory = f"{self.ours.memory / 1e6:.0f} MB" if self.ours.memory > own else ""
        cells = (
            self.work,
            with_spread(self.ours),
            memory,
            self.peer,
            with_spread(self.theirs),
            f"{ratio:.{1 + (ratio < 2)}f}x",
            self.note,
        )
        return f"| {' | '.join(cells)} |"


HEADER = "| work | wheelset | its memory | peer | its time | ratio | |\n|---|---|---|---|---|---|---|"


def duration(sample: Sample) -> str:
    if sample.seconds < 0.995:
        return f"{significant(sample.seconds * 1000)} ms"
    return f"{significant(sample.seconds)} s"


def with_spread(sample: Sample) -> str:
    """The median, then the fastest and the slowest run, and how many there were."""
    if not sample.runs:
        return f"{duration(sample)} (one run)"
    median = duration(sample)
    scale = 1000 if median.endswith("ms") else 1
    fastest = significant(min(sample.runs) * scale)
    slowest = significant(max(sample.runs) * scale)
    return f"{median} ({fastest} to {slowest}, n={len(sample.runs)})"


def significant(value: float) -> str:
    """Three digits, and never an exponent."""
    return f"{float(f'{value:.3g}'):g}"


def timed(*command: object, cwd: Path | None = None, allow_failure: bool = False, **variables: str) -> Sample:
    start = time.perf_counter()
    with subprocess.Popen(
        list(map(str, command)),
        cwd=cwd,
        env=os.environ | variables,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    ) as child:
        output = child.stdout.read()
        _, status, usage = os.wait4(child.pid, 0)
        child.returncode = os.waitstatus_to_exitcode(status)
    if child.returncode and not allow_failure:
        sys.exit(f"{' '.join(map(str, command))} failed:\n{output[-4000:]}")
    return Sample(
        time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024, output
    )


def in_turn(*runs: Callable[[], Sample], budget: float = 20) -> list[Sample]:
    """The median of each, over as many of 25 rounds as fit in its `budget` seconds, and three at least."""
    taken: list[list[Sample]] = [[] for _ in runs]
    for _ in range(25):
        for run, samples in zip(runs, taken, strict=True):
            if len(samples) < FEWEST_RUNS or (len(samples) + 1) * samples[-1].seconds < budget:
                # Otherwise one run would pay for writing out the files of the one before.
                os.sync()
                samples.append(run())
    return [median_of(samples) for samples in taken]


def median_of(samples: list[Sample]) -> Sample:
    ordered = sorted(samples, key=lambda sample: sample.seconds)
    return replace(ordered[len(ordered) // 2], runs=tuple(sample.seconds for sample in ordered))


def median(run: Callable[[], Sample], budget: float = 20) -> Sample:
    return in_turn(run, budget=budget)[0]


def compare(
    work: str, ours: Callable[[], Sample], peer: str, theirs: Callable[[], Sample], note: str = ""
) -> Row:
    first, second = in_turn(ours, theirs)
    return Row(work, first, peer, second, note)


def hook(
    backend: str, project: Path, settings: dict[str, str] | None = None, python: object = PYTHON
) -> Sample:
    """The wheel hook, in a new process as a frontend calls it. The wheel lands in dist."""
    code = f"import {BACKENDS[backend]} as backend; backend.build_wheel('dist', {settings!r})"
    return timed(python, "-I", "-c", code, cwd=emptied(project / "dist").parent)


def emptied(folder: Path) -> Path:
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    return folder


def bytes_in(folder: Path) -> int:
    return sum(path.stat().st_size for path in folder.glob("*.whl"))


def write_project(
    root: Path, backend: str, name: str, more: str = "", files: dict[str, str] | None = None
) -> Path:
    """`more` follows the name and version in pyproject.toml."""
    head = f'[build-system]\nrequires = ["{backend}"]\nbuild-backend = "{BACKENDS[backend]}"\n[project]\nname = "{name}"\nversion = "2.13.0"\n'
    for path, text in {"pyproject.toml": head + textwrap.dedent(more), **(files or {})}.items():
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).write_text(textwrap.dedent(text))
    return root


def environment(folder: Path, python: str, *requirements: object) -> Path:
    timed(python, "-m", "venv", "--clear", "--without-pip", folder)
    if requirements:
        install(folder / "bin/python", *requirements)
    return folder / "bin/python"


def install(python: Path, *arguments: object) -> None:
    timed(WHEELSET.with_name("uv"), "pip", "install", "--compile-bytecode", "--python", python, *arguments)
