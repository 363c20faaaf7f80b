"""Random chains of index operations on one thread, beside NumPy: a search for slow kinds of job."""

import math
import statistics
from functools import cache, partial
from random import Random
from typing import Any

import numpy as np

from . import contest, peer_numpy
from .cases import Array, Case, Input, Row, empty, make_array
from .native import open_job
from .part import Cells, Part, Settings, job, paragraphs, size, table
from .timing import timer

COUNT = 5000
LEAST_BYTES, MOST_BYTES = 100e3, 100e6
SLOW = 2  # times NumPy's time
WORST_SHOWN = 10
DTYPES = ["uint8", "uint8", "int16", "float32", "float32", "float64", "complex128", "V3"]
NAMES = vars(np) | {"sliding_window_view": np.lib.stride_tricks.sliding_window_view}

Step = tuple[str, list[int]]
"""The text, with {} for its operand, and the shape that it gives."""


def _shape(draw: Random, elements: float) -> list[int]:
    weights = [draw.expovariate(1) + 0.05 for _ in range(draw.choice([1, 2, 2, 3, 3, 4, 4, 5]))]
    return [max(2, round(elements ** (weight / sum(weights)))) for weight in weights]


def _regrouped(draw: Random, shape: list[int]) -> list[int]:
    """The same factors in other groups, which mostly do not line up with the old ones."""
    factors = []
    for length in shape:
        small = next((k for k in draw.sample(range(2, 17), 15) if length % k == 0), 1)
        factors += [length // small, small]
    if draw.random() < 0.5:
        draw.shuffle(factors)
    cuts = sorted(draw.sample(range(1, len(factors)), draw.randint(0, min(len(factors) - 1, 4))))
    return [math.prod(factors[a:b]) for a, b in zip([0, *cuts], [*cuts, len(factors)])]


def _step(draw: Random, shape: list[int]) -> Step:
    axis, k = draw.randrange(len(shape)), draw.randint(2, 4)
    length, before = shape[axis], ":, " * axis

    def resized(new: int) -> list[int]:
        return [*shape[:axis], new, *shape[axis + 1 :]]

    axes = draw.sample(range(len(shape)), len(shape))
    start, step = draw.randint(0, length // 4), draw.choice([1, 1, 2, 3])
    widths = [
        (draw.randint(0, 2), draw.randint(1, 2)) if draw.random() < 0.5 else (0, 0) for _ in shape
    ]
    mode = draw.choice(["constant", "constant", "edge", "reflect", "wrap"])
    regrouped, window = _regrouped(draw, shape), min(k, length)
    picks = [draw.randrange(length) for _ in range(min(length, 40))]
    steps: list[Step] = [
        *[(f"{{0}}.transpose({axes})", [shape[a] for a in axes])] * 4,
        *[(f"{{0}}.reshape({regrouped})", regrouped)] * 2,
        *[(f"{{0}}[{before}{start}::{step}]", resized(len(range(start, length, step))))] * 2,
        (f"flip({{0}}, {axis})", shape),
        (f"roll({{0}}, {draw.randint(1, length)}, {axis})", shape),
        (f"pad({{0}}, {widths}, '{mode}')", [n + sum(w) for n, w in zip(shape, widths)]),
        (f"tile({{0}}, {[k if a == axis else 1 for a in range(len(shape))]})", resized(length * k)),
        (f"{{0}}.repeat({k}, {axis})", resized(length * k)),
        (f"concatenate([{{0}}, flip({{0}}, {axis})], {axis})", resized(2 * length)),
        (f"stack([{{0}}, {{0}}], {axis + 1})", [*shape[: axis + 1], 2, *shape[axis + 1 :]]),
        (f"sliding_window_view({{0}}, {window}, {axis})", [*resized(length - window + 1), window]),
        *[(f"take({{0}}, {picks}, {axis})", resized(length))] * (length <= 40),
    ]
    return draw.choice(steps)


def _case(number: int) -> Case:
    """Small sizes are the more likely, so that the whole takes a minute."""
    draw = Random(number)
    dtype = draw.choice(DTYPES)
    width = np.dtype(dtype).itemsize
    wanted = LEAST_BYTES * (MOST_BYTES / LEAST_BYTES) ** draw.random() ** 3
    while True:
        first = shape = _shape(draw, wanted / width)
        text, sizes = "x", [math.prod(shape) * width]
        for _ in range(draw.randint(1, 5)):
            step, shape = _step(draw, shape)
            text = step.format(text)
            sizes.append(math.prod(shape) * width)
        if min(sizes) >= LEAST_BYTES and max(sizes) <= min(MOST_BYTES, 3 * wanted):
            return Case(f"chain_{number:04}", text, {"x": Input(dtype, first)})


@cache
def _memory() -> tuple[Array, Array, Array]:
    """Every chain's input, its output and NumPy's."""
    source = make_array(Input("V8", [int(MOST_BYTES) // 8]), np.random.default_rng(0))
    ours, theirs = (empty([int(MOST_BYTES)], np.uint8) for _ in range(2))
    ours[:] = theirs[:] = 0
    return source.view(np.uint8), ours, theirs


def slowness(row: Row) -> float:
    return float(row["seconds"]["restride"] / row["seconds"]["NumPy"])


class RandomChains(Part):
    name = "chains"
    quick_cases = 500

    @cache  # noqa: B019 (parts live as long as the process)
    def cases(self) -> list[Case]:
        return [_case(number) for number in range(COUNT)]

    def measure(self, case: Case, settings: Settings) -> Row:
        source, ours, theirs = _memory()
        x = case.inputs["x"]
        inputs = {"x": source[: x.nbytes].view(x.dtype).reshape(x.shape)}
        function: Any = eval(f"lambda x: {case.expression}", NAMES)
        with open_job(case, inputs, ours, threads=1) as chain:
            out = theirs[: chain.out.nbytes].view(x.dtype)
            run = partial(peer_numpy.dense, function, inputs, out)
            timers = {"restride": chain.time, "NumPy": timer(run)}
            chain.time(1)
            if not contest.same_bits(run(), chain.out):
                raise AssertionError(f"a wrong result for {case}")
            row: Row = {"bytes": out.nbytes, "seconds": dict.fromkeys(timers, math.inf)}
            # One sample settles most. Only those that seem slow get more, and the least counts.
            for _ in range(settings.rounds):
                for name, time_it in timers.items():
                    row["seconds"][name] = min(row["seconds"][name], time_it(1))
                if slowness(row) < SLOW * 0.7:
                    return row
            return row | chain.describe()

    def is_shown(self, row: Row) -> bool:
        return slowness(row) > SLOW

    def cells(self, row: Row) -> Cells:
        return {
            "case": row["name"],
            "size": size(row["bytes"]),
            "time / NumPy's": f"{slowness(row):.2f}",
            "job": job(row),
        }

    def summary(self, rows: list[Row]) -> str:
        rows = sorted(rows, key=slowness, reverse=True)
        return paragraphs(verdict(rows), table([self.cells(row) for row in rows[:WORST_SHOWN]]))


def verdict(rows: list[Row]) -> str:
    times = [slowness(row) for row in rows]
    return (
        f"Of {len(rows):,} random chains on one thread, the median takes"
        f" {statistics.median(times):.2f} of NumPy's time, and the worst {max(times):.1f} times."
        f" Chains over twice its time: {sum(t > SLOW for t in times)}."
    )
