"""Threads and processes."""

import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import restride
from support import assert_same, need, numbers, run_python


@pytest.fixture
def switch_interval():
    usual = sys.getswitchinterval()
    yield sys.setswitchinterval
    sys.setswitchinterval(usual)


def test_threads_share_a_plan_while_they_keep_changing_its_layout(device, switch_interval):
    plan = restride.Plan("x[i].T", device=device, x=numbers(300, 200), i=np.arange(300))
    switch_interval(1e-5)

    def work(k):
        x = (numbers(300, 200 * (k + 1)) + k)[:, :: k + 1]
        for turn in range(40 if device.backend == "cpu" else 4):
            i = np.roll(np.arange(300), turn)
            assert_same(plan(x, i), x[i].T)
            i[k] = 1000 + k
            with pytest.raises(IndexError, match=f"index {1000 + k} at position {k} "):
                plan(x, i)

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(work, range(6)))


def test_threads_overflow_the_caches_together(switch_interval):
    switch_interval(1e-5)

    def work(k):
        x = numbers(5000).view([(f"field{k % 50}", "f4")])
        assert_same(restride.evaluate(f"roll(x, {k})", x=x), np.roll(x, k))

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(work, range(1500)))


def test_another_thread_runs_while_data_moves(switch_interval):
    x = numbers(2000, 2000)
    out = np.empty_like(x)
    plan = restride.Plan("x.T", x=x, out=out)
    go, ran = threading.Event(), []
    other = threading.Thread(target=lambda: ran.append(go.wait()))
    other.start()
    # From here on, this thread is never made to give up the GIL.
    switch_interval(1000)
    go.set()
    for _ in range(2000):
        plan(x, out=out)
        if ran:
            break
    assert ran
    other.join()


def test_the_number_of_threads_can_be_limited():
    script = """
        import os, numpy as np, pytest, restride, threadpoolctl

        def threads_after_work():
            restride.evaluate("x.T", x=np.zeros((2000, 2000)))
            return len(os.listdir("/proc/self/task"))

        most, idle = restride.get_num_threads(), len(os.listdir("/proc/self/task"))
        (pool,) = [p for p in threadpoolctl.threadpool_info() if p["user_api"] == "restride"]
        assert pool["num_threads"] == most
        with threadpoolctl.threadpool_limits(1, "restride"):
            assert (restride.get_num_threads(), threads_after_work()) == (1, idle)
        restride.set_num_threads(1)
        assert (restride.get_num_threads(), threads_after_work()) == (1, idle)
        restride.set_num_threads(most)
        assert most == 1 or threads_after_work() > idle
        with pytest.raises(ValueError, match="at least 1"):
            restride.set_num_threads(0)
    """
    need("threadpoolctl")
    run_python(script)


PROCESSES = """
import multiprocessing, sys, threading
import numpy as np, restride

x = np.arange(1 << 21, dtype="f4").reshape(2048, 1024)

def check(plan, k):
    same = np.array_equal(plan(x + k), x.T + k)
    return same and np.array_equal(restride.evaluate(f"roll(x, {k})", x=x), np.roll(x, k))

def keep_busy(plan):
    while True:
        plan(x)

if __name__ == "__main__":
    plan = restride.Plan("x.T", x=x)
    assert check(plan, 0)
    # The forks, and at last the exit, come in the midst of this thread's work.
    threading.Thread(target=keep_busy, args=[plan], daemon=True).start()
    with multiprocessing.get_context(sys.argv[1]).Pool(2, maxtasksperchild=1) as pool:
        tasks = [(plan, k) for k in range(int(sys.argv[2]))]
        assert all(pool.starmap_async(check, tasks, 1).get(200))
    assert check(plan, 9)
"""


@pytest.mark.parametrize("method, count", [("fork", 8), ("forkserver", 2), ("spawn", 2)])
def test_child_processes_work_and_so_does_their_parent(method, count, tmp_path):
    (tmp_path / "main.py").write_text(PROCESSES)
    script = "import runpy, sys; runpy.run_path(sys.argv.pop(1), run_name='__main__')"
    run_python(script, tmp_path / "main.py", method, str(count))


def test_after_a_fork_the_gpu_is_refused_and_the_cpu_works(gpu):
    script = """
        import os, sys, restride
        there = restride.to_device([1, 2], sys.argv[1])
        if os.fork() == 0:
            try:
                restride.evaluate("x[::-1]", x=there)
            except (RuntimeError, TypeError) as error:
                print(error)
            del there
            print(restride.evaluate("x[::-1]", x=[1, 2]), flush=True)
            os._exit(0)
        assert os.wait()[1] == 0
        assert restride.evaluate("x[1]", x=there).__array__() == 2
    """
    refusal, result = run_python(script, str(gpu)).splitlines()
    assert "fork" in refusal and result == "[2 1]"
