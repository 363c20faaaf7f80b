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

FOLDER = Path(__file__).parents[1]
ALIGNMENT = 64  # JAX copies an array that has less
PERIOD = 1_000_003  # data repeats after a prime number of elements, to be quick to make


@dataclass(frozen=True)
class Input:
    dtype: str
    shape: list[int]
    below: int = 0
    permutation: int = 0
    read: float = 1
    """The share of its cache lines that the job cannot avoid reading."""
    swapped: bool = False
    """Its numbers are in the other byte order, whatever the dtype says."""

    @property
    def nbytes(self) -> int:
        return math.prod(self.shape) * np.dtype(self.dtype).itemsize


@dataclass(frozen=True)
class Case:
    name: str
    expression: str
    inputs: dict[str, Input]
    family: str = ""
    use: str = ""
    in_place: str | None = None
    """The input whose memory the result takes."""

    def heading(self) -> Row:
        arrays = [f"{k}={x.dtype}{x.shape}".replace(" ", "") for k, x in self.inputs.items()]
        return {
            "name": self.name,
            "family": self.family,
            "expression": self.expression,
            "inputs": " ".join(arrays),
        }

    def limit_bytes(self, written: int) -> int:
        """The size of a copy that has the job's traffic, and writes no less."""
        read = sum(x.nbytes * x.read for x in self.inputs.values())
        return round(max(written, (read + written) / 2))


def load(path: Path = FOLDER / "cases.json") -> list[Case]:
    return [
        Case(**entry | {"inputs": {name: Input(**x) for name, x in entry["inputs"].items()}})
        for entry in json.loads(path.read_text())
    ]


def empty(shape: list[int] | tuple[int, ...], dtype: DTypeLike) -> Array:
    size = math.prod(shape) * np.dtype(dtype).itemsize
    raw = np.empty(size + ALIGNMENT, np.uint8)
    start = -raw.ctypes.data % ALIGNMENT
    return raw[start : start + size].view(dtype).reshape(shape)


@cache
def _values(dtype: str) -> Array:
    """Floats are multiples of 1/2048 below 1, so that their sums are exact in any order."""
    random, wanted = np.random.default_rng(0), np.dtype(dtype)
    if wanted.kind == "V":
        return np.frombuffer(random.bytes(PERIOD * wanted.itemsize), wanted)
    real, imaginary = random.integers(1, 2048, (2, PERIOD), np.int16)
    numbers = real + 1j * imaginary if wanted.kind == "c" else real
    values: Array = (numbers / 2048 if wanted.kind in "fc" else numbers).astype(wanted)
    return values


def make_array(wanted: Input, random: np.random.Generator) -> Array:
    array = empty(wanted.shape, wanted.dtype)
    flat = array.reshape(-1)
    if wanted.permutation:
        flat[:] = random.permutation(wanted.permutation)
        return array
    if wanted.below:
        values = random.integers(wanted.below, size=min(flat.size, PERIOD)).astype(wanted.dtype)
    else:
        # Small arrays start at different places, so that two scalars differ.
        values = _values(wanted.dtype)[random.integers(100) if flat.size < 1000 else 0 :]
    values = values.byteswap() if wanted.swapped else values
    for start in range(0, flat.size, values.size):
        flat[start : start + values.size] = values[: flat.size - start]
    return array


def make_inputs(case: Case) -> Arrays:
    random = np.random.default_rng(0)
    return {name: make_array(wanted, random) for name, wanted in case.inputs.items()}
