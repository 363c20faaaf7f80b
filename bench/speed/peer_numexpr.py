"""numexpr, for arithmetic on views. It has no 8- or 16-bit types, and converts those on reading."""

from collections.abc import Iterator
from functools import partial

import numexpr
import numpy as np

from .cases import Array, Arrays, Case
from .spelling import Run, in_text

# The formula, and its operands in NumPy's notation.
FORMULAS = {
    "normalise": (
        "(x / k - m) / s",
        "dict(x=x.transpose(0, 3, 1, 2), k=np.float32(255), m=m[:, None, None], s=s[:, None, None])",
    ),
    "blob": ("(x - m) * s", "dict(x=x[..., ::-1].transpose(0, 3, 1, 2), m=m[:, None, None], s=s)"),
    "alpha_beta": ("a * x + b * y", "dict(x=x.transpose(3, 1, 0, 2), y=y, a=a, b=b)"),
    "antisymmetrise": ("x - t", "dict(x=x, t=x.transpose(1, 0, 3, 2))"),
    "adjoint": ("a * conj(x)", "dict(x=x.T, a=a)"),
    "big_endian": ("x", "dict(x=x.view('>f8').T)"),
    "accumulate_T": ("y + x", "dict(x=x.transpose(3, 2, 1, 0), y=y)"),
}


def spellings(case: Case, inputs: Arrays, out: Array) -> Iterator[tuple[str, Run]]:
    if case.name in FORMULAS:
        formula, operands = FORMULAS[case.name]
        names = in_text(case, operands, {"np": np})(**inputs)
        yield formula, partial(numexpr.evaluate, formula, names, out=out, casting="same_kind")


def start(threads: int) -> str:
    numexpr.set_num_threads(threads)
    return str(numexpr.__version__)
