"""Estimating how long a compile will still take."""

import pytest

from wheelset.produce.scheduling.time_left import seconds_left

FOUR_STEPS = {"a": 100_000, "b": 100_000, "c": 20_000, "d": 20_000}


@pytest.mark.parametrize(
    ("remembered", "finished", "remaining", "jobs", "seconds"),
    [
        pytest.param(FOUR_STEPS, {}, 4, 2, 120, id="before any step has ended"),
        pytest.param(FOUR_STEPS, {}, 4, 64, 100, id="jobs cannot shorten the longest step"),
        pytest.param(FOUR_STEPS, {"a": 100_000, "b": 100_000}, 2, 2, 20, id="the slow steps are over"),
        pytest.param(FOUR_STEPS, {"a": 200_000, "b": 200_000}, 2, 2, 40, id="a busier machine"),
        pytest.param({}, {"a": 10_000, "b": 30_000}, 10, 2, 100, id="a first build"),
    ],
)
def test_the_estimate(remembered, finished, remaining, jobs, seconds):
    assert seconds_left(remembered, finished, remaining, jobs) == pytest.approx(seconds, rel=0.01)


def test_there_is_none_without_evidence_or_work():
    assert seconds_left({}, {}, 10, 2) is None
    assert seconds_left(FOUR_STEPS, {}, 0, 2) is None
