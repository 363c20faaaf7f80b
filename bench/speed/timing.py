"""Times contenders in turns, so that the machine's moods touch them all alike."""

import statistics
import time
import timeit
from collections.abc import Callable
from functools import partial
from typing import Any

from .native import CEILING_METHODS, time_ceiling

Timer = Callable[[int], float]
"""Runs something that many times, and gives the seconds for one."""

SAMPLE_SECONDS = 0.004  # a short run is repeated for this long
SLOW_SECONDS = 0.03  # a run this long gains nothing from warm caches and threads
SLOW_ROUNDS = 3


def timer(run: Callable[[], object]) -> Timer:
    def time_it(repeats: int) -> float:
        start = time.perf_counter()
        for _ in range(repeats):
            run()
        return (time.perf_counter() - start) / repeats

    return time_it


def statement_timer(statement: str, names: dict[str, Any]) -> Timer:
    """Without the cost of a function call."""
    loop = timeit.Timer(statement, globals=names)
    return lambda repeats: loop.timeit(repeats) / repeats


def settle() -> None:
    """Waits until no thread pool is spinning, and so taking a core from the next contender."""
    for _ in range(250):
        before = time.process_time()
        time.sleep(0.002)
        if time.process_time() - before < 0.0004:
            return


def repeats_for(seconds: float) -> int:
    return max(1, round(SAMPLE_SECONDS / seconds))


def sample(time_it: Timer) -> float:
    """Follows a run that warms the caches and threads, unless that is slow enough to count."""
    first = time_it(1)
    return first if first > SLOW_SECONDS else time_it(repeats_for(first))


def race(timers: dict[str, Timer], rounds: int) -> dict[str, float]:
    """The median seconds of each. A sample follows a run that warms its caches and threads."""
    samples: dict[str, list[float]] = {name: [] for name in timers}
    for turn in range(rounds):
        for name, time_it in timers.items():
            seen = samples[name]
            if min(seen, default=0) > SLOW_SECONDS and turn % -(-rounds // SLOW_ROUNDS):
                continue
            settle()
            first = time_it(1)
            is_slow = first > SLOW_SECONDS and min(seen, default=first) > SLOW_SECONDS
            seen.append(first if is_slow else time_it(repeats_for(min(seen or [time_it(1)]))))
    return {name: statistics.median(seen) for name, seen in samples.items()}


def race_with_copies(
    timers: dict[str, Timer], sizes: dict[str, int], rounds: int
) -> dict[str, float]:
    """Adds the fastest way to copy each of the sizes. Sizes within a tenth share a measurement."""
    first = next(iter(sizes))
    timed = {k: k if abs(size / sizes[first] - 1) > 0.1 else first for k, size in sizes.items()}
    copies: dict[str, Timer] = {
        f"{name} {method}": partial(time_ceiling, sizes[name], method)
        for name in dict.fromkeys(timed.values())
        for method in range(CEILING_METHODS)
    }
    seconds = race(copies | timers, rounds)
    found = {name: seconds[name] for name in timers}
    for name, like in timed.items():
        fastest = min(seconds[f"{like} {method}"] for method in range(CEILING_METHODS))
        found[name] = fastest * sizes[name] / sizes[like]
    return found
