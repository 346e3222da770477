"""The text of a profile."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from wheelset.host import report, storage
from wheelset.host.time_limit import OutOfTime
from wheelset.produce.build import Build
from wheelset.produce.profile.headers import HeaderCost, costliest_headers
from wheelset.produce.profile.steps import TimedStep, critical_path, timed_steps
from wheelset.produce.profile.trace import trace_text

_MOST_ROWS = 10


@contextmanager
def profiled(build: Build) -> Iterator[None]:
    try:
        yield
    except OutOfTime:
        _report(build, has_time=False)
        raise
    _report(build, has_time=True)


def _report(build: Build, *, has_time: bool) -> None:
    launches = build.launches
    timed = [timed_steps(build, launched, only_fresh=True) for launched in launches]
    is_fresh = any(step.compile for steps in timed for step in steps)
    if not is_fresh:
        timed = [timed_steps(build, launched, only_fresh=False) for launched in launches]
    steps = [step for steps in timed for step in steps]
    if not steps:
        report.warn(
            "there is no profile, since Ninja ran no step",
            "only extensions and CMake with Ninja are profiled",
        )
        return

    path = []
    compiles = []
    # One run of Ninja waits for the one before.
    for launched, own_steps in zip(launches, timed, strict=True):
        path += critical_path(launched, own_steps)
        compiles += [(step.compile, launched.manifest) for step in own_steps if step.compile]
    plan = build.plan
    title = f"{plan.main.name} {plan.version} for Python {plan.target.python.dotted}"
    trace = build.build_dir.root / f"profile-{plan.target.python.abi}.json"
    storage.write_if_changed(trace, trace_text(title, steps, {step.output for step in path}))

    sections = [_summary(title, steps, max(launched.jobs for launched in launches), is_fresh=is_fresh)]
    sections.append(_table("slowest compiles", _slowest([step for step in steps if step.compile])))
    on_path = [step for step in path if step in _slowest(path)]
    sections.append(_table(f"critical path, {_seconds(_total(path))} in {len(path)} steps", on_path))
    if has_time and (headers := costliest_headers(build, compiles)):
        sections.append(_header_table(headers))
    sections.append(f"trace, for https://ui.perfetto.dev: {trace}")
    # It was asked for, so `quiet` does not hide it. Standard output lists only wheels.
    print("\n\n".join(sections), file=sys.stderr, flush=True)


def _summary(title: str, steps: list[TimedStep], jobs: int, *, is_fresh: bool) -> str:
    text = f"profile of {title}: {len(steps)} steps took {_seconds(_total(steps))}"
    if not is_fresh:
        return f"{text} when they last ran; this build compiled nothing"
    elapsed = max(step.start + step.seconds for step in steps) - min(step.start for step in steps)
    return f"{text}, in {_seconds(elapsed)} with {jobs} at once"


def _slowest(steps: list[TimedStep]) -> list[TimedStep]:
    return sorted(steps, key=lambda step: step.seconds, reverse=True)[:_MOST_ROWS]


def _table(heading: str, steps: list[TimedStep]) -> str:
    rows: list[tuple[str, ...]] = [("time", "memory", "")]
    for step in steps:
        memory = report.size(step.peak) if step.peak else "-"
        rows.append((_seconds(step.seconds), memory, step.name))
    return f"{heading}:\n{report.table(rows)}"


def _header_table(headers: list[HeaderCost]) -> str:
    rows: list[tuple[str, ...]] = [("in all", "alone", "compiles", "")]
    for cost in headers:
        rows.append((_seconds(cost.seconds * cost.users), _seconds(cost.seconds), str(cost.users), cost.name))
    return f"costliest headers:\n{report.table(rows)}"


def _total(steps: list[TimedStep]) -> float:
    return sum(step.seconds for step in steps)


def _seconds(seconds: float) -> str:
    return f"{seconds:.1f} s"
