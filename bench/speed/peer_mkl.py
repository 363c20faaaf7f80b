"""MKL's omatcopy, for jobs that are a matrix or a batch of them, and its imatcopy."""

import ctypes
import re
from collections.abc import Iterator
from ctypes import c_char, c_double, c_float, c_size_t, c_void_p
from typing import Any

from . import libraries, peer_numpy
from .cases import Array, Arrays, Case
from .spelling import Run

_mkl = libraries.load("libmkl_rt.so")
ROWS, PLAIN, TRANSPOSED, ADJOINT = (c_char(letter) for letter in b"RNTC")


class _Complex(ctypes.Structure):
    _fields_ = [("real", c_double), ("imag", c_double)]


# By the size of an element. A move scales by 1, which keeps the benchmark's numbers as they are.
KINDS: dict[int, tuple[str, Any]] = {
    4: ("S", c_float(1)),
    8: ("D", c_double(1)),
    16: ("Z", _Complex(1, 0)),
}


def _bind(name: str, result: Array, *arguments: object) -> Run:
    function = getattr(_mkl, name)
    typed = [c_size_t(a) if isinstance(a, int) else a for a in arguments]

    def run() -> Array:
        function(*typed)
        return result

    return run


def _address(array: Array) -> c_void_p:
    return c_void_p(array.ctypes.data)


def _merged(view: Array) -> list[tuple[int, int]]:
    """Its axes as lengths and strides in elements, with those joined that continue each other."""
    axes: list[tuple[int, int]] = []
    for length, stride in zip(view.shape, (s // view.itemsize for s in view.strides)):
        if axes and axes[-1][1] == length * stride:
            length *= axes.pop()[0]
        axes += [(length, stride)] * (length > 1)
    return axes


def spellings(case: Case, inputs: Arrays, out: Array) -> Iterator[tuple[str, Run]]:
    if case.name == "adjoint":
        x, a = inputs["x"], complex(inputs["a"])
        arrays = _address(x), x.shape[1], _address(out), x.shape[0]
        scale = _Complex(a.real, a.imag)
        yield "zomatcopy", _bind("MKL_Zomatcopy", out, ROWS, ADJOINT, *x.shape, scale, *arrays)
    view = peer_numpy.as_view(case, inputs)
    if view is None or view.itemsize not in KINDS or min(view.strides) <= 0:
        return
    (letter, one), axes = KINDS[view.itemsize], _merged(view)
    if len(axes) not in (2, 3):
        return
    (batch, apart), (rows, down), (columns, across) = [(1, 0), *axes][-3:]
    if across == 1:
        job = ROWS, PLAIN, rows, columns, one, _address(view), down
    elif down == 1:
        job = ROWS, TRANSPOSED, columns, rows, one, _address(view), across
    else:
        return
    if batch == 1:
        yield "omatcopy", _bind(f"MKL_{letter}omatcopy", out, *job, _address(out), columns)
    elif apart >= max(rows * down, columns * across):
        rest = apart, _address(out), columns, rows * columns, batch
        yield "in a batch", _bind(f"MKL_{letter}omatcopy_batch_strided", out, *job, *rest)


def transposition(x: Array) -> Run:
    (letter, one), (rows, columns) = KINDS[x.itemsize], x.shape
    job = ROWS, TRANSPOSED, rows, columns, one, _address(x), columns, rows
    return _bind(f"MKL_{letter}imatcopy", x, *job)


def start(threads: int) -> str:
    _mkl.MKL_Set_Num_Threads(threads)
    text = ctypes.create_string_buffer(200)
    _mkl.MKL_Get_Version_String(text, len(text))
    return str(re.findall(r"Version ([\d.]+)", text.value.decode())[0])
