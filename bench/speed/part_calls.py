"""Calls from Python whose cost could lie in the binding, each at two sizes, beside NumPy."""

import itertools
from collections.abc import Callable
from importlib.util import find_spec
from typing import Any

import numpy as np

from .cases import Case, Row
from .part import Cells, Part, Settings, duration
from .timing import race, timer

Pair = tuple[Callable[[], Any], Callable[[], Any]]
"""restride's way, and what it is compared with."""


def _new_shape(restride: Any, count: int) -> Pair:
    """`count` shapes take turns, which is more than the cache holds."""
    cache = np.zeros((count + 8, 2, 2), np.float32)
    lengths = itertools.cycle(range(8, count + 8))
    text = "x[-8:].transpose(1, 0, 2)"
    return (
        lambda: restride.evaluate(text, x=cache[: next(lengths)]),
        lambda: restride.evaluate(text, x=cache[: 8 + 0 * next(lengths)]),
    )


def _repeat(restride: Any, count: int) -> Pair:
    x, counts = np.arange(count, dtype=np.float32), np.random.default_rng(0).integers(5, size=count)
    return lambda: np.asarray(np.repeat(restride.asarray(x), counts)), lambda: np.repeat(x, counts)


def _parts(count: int) -> list[Any]:
    return [np.full((4, 8), k, np.float32) for k in range(count)]


def _rearranged_list(restride: Any, count: int) -> Pair:
    parts = _parts(count)
    return (
        lambda: restride.rearrange(parts, "n h w -> n w h"),
        lambda: np.stack(parts).transpose(0, 2, 1).copy(),
    )


def _lazy_join(restride: Any, count: int) -> Pair:
    parts = _parts(count)
    lazy = [restride.asarray(part) for part in parts]
    return lambda: np.concatenate(lazy).evaluate(), lambda: np.concatenate(parts)


def _many_outputs(restride: Any, count: int) -> Pair:
    x = np.arange(count * 32, dtype=np.float32).reshape(count, 32)
    plan = restride.Plan(f"split(x, {count})", x=x)
    return lambda: plan(x), lambda: tuple([x[k : k + 1].copy() for k in range(count)])


def _growing_join(restride: Any, count: int) -> Pair:
    rows = [np.full((1, 8), k, np.float32) for k in range(count)]

    def grown(z: Any) -> Any:
        for row in rows:
            z = np.concatenate([z, row])
        return np.asarray(z)

    return lambda: grown(restride.asarray(rows[0])), lambda: grown(rows[0])


def _fresh_tensor(restride: Any, count: int) -> Pair:
    import torch

    x = np.ones((count, 1 << 18), np.float32)
    tensor = torch.from_numpy(x)
    return lambda: restride.evaluate("x[::-1]", x=tensor), lambda: restride.evaluate("x[::-1]", x=x)


# The job, its smaller size, and what it is compared with.
JOBS: dict[str, tuple[Callable[[Any, int], Pair], int, str]] = {
    "new_shape": (_new_shape, 1000, "a cached plan"),
    "repeat_counts": (_repeat, 200_000, "NumPy"),
    "rearranged_list": (_rearranged_list, 5000, "NumPy"),
    "lazy_join": (_lazy_join, 5000, "NumPy"),
    "many_outputs": (_many_outputs, 6000, "NumPy"),
    "growing_join": (_growing_join, 1000, "NumPy"),
    "fresh_tensor": (_fresh_tensor, 64, "a NumPy result"),
}


class PythonCalls(Part):
    name = "calls"

    def cases(self) -> list[Case]:
        names = [name for name in JOBS if name != "fresh_tensor" or find_spec("torch")]
        return [Case(name + size, "", {}) for name in names for size in ("", "_x10")]

    def measure(self, case: Case, settings: Settings) -> Row:
        import restride  # a second copy of the library, which most parts do without

        job, count, peer = JOBS[case.name.removesuffix("_x10")]
        count *= 10 if case.name.endswith("_x10") else 1
        ours, theirs = job(restride, count)
        if settings.check and not np.array_equal(ours(), theirs()):
            raise AssertionError(f"{case.name} gives a wrong result")
        seconds = race({"restride": timer(ours), "peer": timer(theirs)}, settings.rounds)
        return {"count": count, "peer": peer, "seconds": seconds}

    def cells(self, row: Row) -> Cells:
        ours, theirs = row["seconds"]["restride"], row["seconds"]["peer"]
        return {
            "case": row["name"],
            "size": str(row["count"]),
            "restride": duration(ours),
            "the peer": duration(theirs),
            "ratio": f"{ours / theirs:.2f}",
            "peer": row["peer"],
        }
