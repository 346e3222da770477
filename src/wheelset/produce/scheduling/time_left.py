"""How long a run of Ninja will still take."""

from __future__ import annotations

from collections.abc import Mapping


def seconds_left(
    remembered: Mapping[str, int], finished: Mapping[str, int], remaining: int, jobs: int
) -> float | None:
    """Counted from the end of the last step. None if nothing is known yet.

    The mappings are each step's milliseconds, in earlier builds and in this one. Ninja tells only how many steps
    remain, so in a partial build they are taken to be average ones.
    """
    if remaining <= 0:
        return None
    pending = [time for name, time in remembered.items() if time and name not in finished]
    pace = _pace(remembered, finished)
    if pending:
        step = pace * sum(pending) / len(pending)
    elif finished:
        step = sum(finished.values()) / len(finished)
    else:
        return None
    left = step * remaining / min(jobs, remaining)
    if 0 < len(pending) <= remaining:
        # All of them are still to run, and further jobs cannot shorten the longest.
        left = max(left, max(pending) * pace - sum(finished.values()) / jobs)
    return left / 1000


def _pace(remembered: Mapping[str, int], finished: Mapping[str, int]) -> float:
    """How much longer steps take than they did, be it for a busy machine or, below 1, a compiler cache."""
    both = [name for name in finished if remembered.get(name)]
    # A second on either side keeps the noise of a few tiny steps from deciding.
    now = 1000 + sum(finished[name] for name in both)
    before = 1000 + sum(remembered[name] for name in both)
    return now / before
