"""A build's steps in Chrome's trace event format, which Perfetto opens."""

from __future__ import annotations

import json
from collections.abc import Collection

from wheelset.produce.profile.steps import TimedStep

_MICROSECONDS = 1e6
_MEBIBYTE = 1 << 20

Event = dict[str, object]


def trace_text(title: str, steps: list[TimedStep], critical: Collection[str]) -> str:
    """`critical` holds the outputs on the critical path."""
    events: list[Event] = [{"name": "process_name", "ph": "M", "pid": 1, "args": {"name": title}}]
    lane_ends: list[int] = []
    for step in sorted(steps, key=lambda step: step.start):
        start = round(step.start * _MICROSECONDS)
        end = round((step.start + step.seconds) * _MICROSECONDS)
        lane = next((index for index, lane_end in enumerate(lane_ends) if lane_end <= start), len(lane_ends))
        if lane == len(lane_ends):
            lane_ends.append(0)
            events.append(
                {"name": "thread_name", "ph": "M", "pid": 1, "tid": lane + 1, "args": {"name": "job"}}
            )
        lane_ends[lane] = end
        details: Event = {"output": step.output, "on the critical path": step.output in critical}
        if step.peak:
            details["peak memory, MiB"] = round(step.peak / _MEBIBYTE)
        category = "compile" if step.compile else "other"
        where = {"pid": 1, "tid": lane + 1, "ts": start, "dur": end - start}
        events.append({"name": step.name, "cat": category, "ph": "X", **where, "args": details})
    return json.dumps({"traceEvents": events, "displayTimeUnit": "ms"}) + "\n"
