"""What is measured: an expression, and seeded arrays for it."""

import json
import math
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

Array = NDArray[Any]
Arrays = dict[str, Array]
Row = dict[str, Any]
"""One measurement, as it stands in the JSON."""

ALIGNMENT = 64  # JAX copies an array that has less
PERIOD = 1_000_003  # data repeats after a prime number of elements, to be quick to make


@dataclass(frozen=True)
class Input:
    dtype: str
    shape: list[int]
    below: int = 0
    permutation: int = 0


@dataclass(frozen=True)
class Case:
    name: str
    expression: str
    inputs: dict[str, Input]
    family: str = ""
    use: str = ""
    in_place: str | None = None

    def heading(self) -> Row:
        x = self.inputs["x"]
        described = f"{x.dtype}{x.shape}".replace(" ", "")
        return {
            "name": self.name,
            "family": self.family,
            "expression": self.expression,
            "x": described,
        }


def load() -> list[Case]:
    entries = json.loads((Path(__file__).parents[1] / "cases.json").read_text())
    return [
        Case(**entry | {"inputs": {name: Input(**x) for name, x in entry["inputs"].items()}})
        for entry in entries
    ]


def empty(shape: list[int] | tuple[int, ...], dtype: DTypeLike) -> Array:
    size = math.prod(shape) * np.dtype(dtype).itemsize
    raw = np.empty(size + ALIGNMENT, np.uint8)
    start = -raw.ctypes.data % ALIGNMENT
    return raw[start : start + size].view(dtype).reshape(shape)


@cache
def _values(dtype: str) -> Array:
    """Numbers are small and whole, so that their sums are exact in any order."""
    random, wanted = np.random.default_rng(0), np.dtype(dtype)
    if wanted.kind == "V":
        return np.frombuffer(random.bytes(PERIOD * wanted.itemsize), wanted)
    real, imaginary = random.integers(1, 2048, (2, PERIOD), np.int16)
    values: Array = (real + 1j * imaginary if wanted.kind == "c" else real).astype(wanted)
    return values


def make_array(wanted: Input, random: np.random.Generator) -> Array:
    array = empty(wanted.shape, wanted.dtype)
    flat = array.reshape(-1)
    if wanted.permutation:
        flat[:] = random.permutation(wanted.permutation)
    elif wanted.below:
        flat[:] = random.integers(wanted.below, size=flat.size)
    else:
        for start in range(0, flat.size, PERIOD):
            flat[start : start + PERIOD] = _values(wanted.dtype)[: flat.size - start]
    return array


def make_inputs(case: Case) -> Arrays:
    random = np.random.default_rng(0)
    return {name: make_array(wanted, random) for name, wanted in case.inputs.items()}
