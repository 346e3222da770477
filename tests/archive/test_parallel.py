"""Jobs run on several threads, and are consumed in order and in bounded memory."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from wheelset.archive.parallel import OrderedPool, map_largest_first

PATIENCE = 30


def test_results_keep_their_order_whichever_kind_of_job_ends_first():
    results = []
    with OrderedPool(4, budget=10) as pool:
        for number in range(200):
            pool.submit(lambda number=number: number, results.append, 1, mostly_python=number % 3 == 0)
    assert results == list(range(200))


def test_other_work_passes_a_second_job_that_runs_mostly_python():
    started = []
    all_queued = threading.Event()
    first_is_running = threading.Event()
    other_has_started = threading.Event()

    def first():
        first_is_running.set()
        assert other_has_started.wait(PATIENCE)

    def other():
        started.append("other")
        other_has_started.set()

    with OrderedPool(2) as pool:
        pool.ahead(lambda: all_queued.wait(PATIENCE))
        pool.submit(first, print, 0, mostly_python=True)
        assert first_is_running.wait(PATIENCE)
        pool.submit(lambda: started.append("second"), print, 0, mostly_python=True)
        pool.start(other, 0)
        all_queued.set()
    assert started == ["other", "second"]


def test_python_jobs_use_every_thread_when_there_is_no_other_work():
    both_are_running = threading.Barrier(2, timeout=PATIENCE)
    arrivals = []
    with OrderedPool(2) as pool:
        for _ in range(2):
            pool.submit(both_are_running.wait, arrivals.append, 0, mostly_python=True)
    assert sorted(arrivals) == [0, 1]


@pytest.mark.parametrize(("result", "consumed_early"), [(b"x", []), (bytes(9), [bytes(9)])])
def test_a_finished_job_holds_only_the_room_of_its_result(result, consumed_early):
    consumed = []
    with OrderedPool(1, budget=10) as pool:
        pool.submit(lambda: result, consumed.append, 6, weigh=len)
        pool.ahead(lambda: None).result()
        pool.start(lambda: None, 4)
        assert consumed == consumed_early


def test_a_job_that_fails_raises_in_the_calling_thread():
    with pytest.raises(ZeroDivisionError), OrderedPool(2) as pool:
        pool.submit(lambda: 1 // 0, print, 0, mostly_python=True)


def test_mapping_pairs_every_item_with_its_result():
    sizes = list(range(0, 8 << 20, 1 << 20)) + list(range(1, 3000))
    assert dict(map_largest_first(str, sizes, int, 3)) == {size: str(size) for size in sizes}


def test_waiting_lets_every_job_run_and_consumes_none():
    ran = []
    consumed = []
    with OrderedPool(2) as pool:
        for number in range(20):
            pool.submit(lambda number=number: ran.append(number), consumed.append, 1)
        pool.wait()
        assert (len(ran), consumed) == (20, [])


def test_finished_results_can_be_consumed_without_waiting_for_later_ones():
    consumed = []
    may_end = threading.Event()
    with OrderedPool(1) as pool:
        pool.submit(lambda: "finished", consumed.append, 1)
        pool.wait()
        pool.submit(lambda: may_end.wait(PATIENCE), consumed.append, 1)
        pool.consume_finished()
        assert consumed == ["finished"]
        may_end.set()
    assert consumed == ["finished", True]


def test_a_job_on_other_threads_takes_none_of_the_pools_and_keeps_its_place():
    both_are_running = threading.Barrier(2, timeout=PATIENCE)
    order = []
    with ThreadPoolExecutor(1) as others, OrderedPool(1) as pool:
        pool.submit(both_are_running.wait, lambda _: order.append("elsewhere"), 0, on=others)
        pool.submit(both_are_running.wait, lambda _: order.append("in the pool"), 0)
    assert order == ["elsewhere", "in the pool"]


def test_actions_that_hold_bytes_run_in_order_once_they_fill_the_budget():
    done = []
    with OrderedPool(1, budget=10) as pool:
        for number in range(3):
            pool.then(lambda number=number: done.append(number), 4)
        assert done == [0]
    assert done == [0, 1, 2]
