"""Permutations that nobody tuned for."""

import math
import random
import statistics

import numpy as np

from . import contest
from .cases import Case, Input, Row
from .part import Cells, Part, Settings, fraction, job, paragraphs, table

COUNT = 200
WORST_SHOWN = 5
DTYPES = ["uint8", "float16", "float32", "float64", "complex128"] * 3 + ["V3", "V6", "V12"]


def _shape(draw: random.Random, rank: int, elements: float) -> list[int]:
    """Axes of 2 and up, whose lengths differ widely."""
    weights = [draw.expovariate(1) + 0.1 for _ in range(rank)]
    spare = elements / 2**rank
    shape = [round(2 * spare ** (weight / sum(weights))) for weight in weights]
    longest = shape.index(max(shape))
    shape[longest] = round(shape[longest] * elements / math.prod(shape))
    return shape


def _case(number: int) -> Case:
    draw = random.Random(number)
    rank, dtype = draw.randint(2, 8), draw.choice(DTYPES)
    width = np.dtype(dtype).itemsize
    shape, axes = [0], list(range(rank))
    while not 2**24 <= math.prod(shape) * width <= 2**27:
        shape = _shape(draw, rank, 2 ** draw.uniform(24, 27) / width)
    while axes == sorted(axes):
        draw.shuffle(axes)
    return Case(f"random_{number:03}", f"x.transpose{tuple(axes)}", {"x": Input(dtype, shape)})


class RandomPermutations(Part):
    name = "random"
    quick_cases = 80

    def cases(self) -> list[Case]:
        return [_case(number) for number in range(COUNT)]

    def measure(self, case: Case, settings: Settings) -> Row:
        return contest.measure(case, {}, (settings.rounds + 1) // 2, settings.check)

    def cells(self, row: Row) -> Cells:
        return {
            "case": row["name"],
            "restride": f"{fraction(row):.2f}",
            "job": job(row),
        }

    def summary(self, rows: list[Row]) -> str:
        rows = sorted(rows, key=fraction)
        values = [fraction(row) for row in rows]
        return paragraphs(
            f"Of {len(rows)}, the median is {statistics.median(values):.2f} of the ceiling, the"
            f" tenth percentile {values[len(rows) // 10]:.2f} and the worst {values[0]:.2f}."
            " The slowest:",
            table([self.cells(row) for row in rows[:WORST_SHOWN]]),
        )
