"""The workers of multiprocessing count, however and whenever they were started."""

import sys

import pytest
from harness.marks import calls
from harness.tool import BINARY, codes
from harness.workers import check, summaries

METHODS = ["fork", "spawn", "forkserver"]


@pytest.mark.parametrize("method", METHODS)
def test_a_pool_that_is_older_than_the_block(jobwatt, module, method):
    main = """
    barrier = context.Barrier(3)
    with context.Pool(2, barrier.wait) as pool:
        barrier.wait()
        pool.map(task, [0.02] * 4)
        for count in (4, 6):
            measured(lambda: pool.map(task, [0.05] * count, 1))
            pool.map(task, [0.02] * 4, 1)
    """
    first, second = summaries(jobwatt, sys.executable, main, method)
    check(first, 4, 0.05)
    check(second, 6, 0.05)


@pytest.mark.parametrize("method", METHODS)
def test_pools_that_start_in_one_block_and_work_in_the_next(jobwatt, module, method):
    main = """
    pools = []

    def start_and_work():
        pools.append(context.Pool(2))
        pools[-1].map(task, [0.1] * 3, 1)

    def work_and_end():
        for pool in pools:
            pool.map(task, [0.05] * 3, 1)
            pool.close()
            pool.join()

    measured(start_and_work)
    measured(start_and_work)
    measured(work_and_end)
    """
    *starts, end = summaries(jobwatt, sys.executable, main, method)
    for summary in starts:
        check(summary, 3, 0.1, start_up_s=1)
    check(end, 6, 0.05, start_up_s=0.5)


def test_a_fork_server_that_is_older_than_the_block(jobwatt, module):
    main = """
    def one_process():
        process = context.Process(target=task, args=[0.2])
        process.start()
        process.join()

    context.set_forkserver_preload(["jobwatt"])
    one_process()
    measured(one_process)
    """
    (summary,) = summaries(jobwatt, sys.executable, main, "forkserver")
    check(summary, 1, 0.2, start_up_s=0.2)


def test_idle_workers_are_not_taken_for_unreachable(jobwatt, module):
    main = """
    with context.Pool(1):
        measured(lambda: time.sleep(0.5))
    """
    (summary,) = summaries(jobwatt, sys.executable, main, "fork")
    assert "markers-lost" not in codes(summary)


def test_a_worker_whose_first_marker_comes_between_blocks(jobwatt, module):
    main = """
    with jobwatt.measure():
        pool = context.Pool(1)
        pool.apply(time.sleep, [0])
    pool.apply(task, [0])
    measured(lambda: (pool.apply(task, [0.02]), time.sleep(0.5)))
    """
    (summary,) = summaries(jobwatt, sys.executable, main, "spawn")
    check(summary, 1, 0.02)
    assert summary["regions"][0]["own"]["duration_s"] < summary["duration_s"] - 0.4


def test_workers_count_once_in_each_measurement_around_them(jobwatt, module):
    main = """
    with context.Pool(2) as pool:
        def work():
            pool.map(task, [0] * 2)
            measured(lambda: pool.map(task, [0] * 4))

        pool.map(task, [0])
        measured(work)
    """
    wrapper = (BINARY, "run", "--run-id", "all", "--")
    inner, outer = summaries(jobwatt, sys.executable, main, "spawn", *wrapper)
    assert [calls(each)["task"] for each in (inner, outer, jobwatt.report("all"))] == [4, 6, 7]
