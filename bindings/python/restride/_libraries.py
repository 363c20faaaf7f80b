"""The array libraries that results are made in. A layout names one by its place in LIBRARIES."""

import functools
import importlib
import math
from typing import Any

import numpy as np

from . import _core
from ._dtypes import Shape, name_of, numpy_dtype, size_of

NUMPY, TORCH, JAX, DEVICE, USM = range(5)

# What an array is wanted for: see extension/core.h.
WRITE, EXAMPLE = 1, 2


class Library:
    """NumPy, which also serves for arrays of libraries that are unknown here."""

    def dtype(self, code: int) -> Any:
        return numpy_dtype(code)

    def allocate(self, code: int, shape: Shape, like: _core.View, queue: int) -> object:
        """Memory for a result that follows the array `like`, and is made by work on `queue`."""
        return np.empty(shape, numpy_dtype(code))

    def finish(self, written: Any) -> Any:
        """The result, from what `allocate` gave."""
        return written


class _Jax(Library):
    """Its arrays cannot be written, but it takes over a NumPy array that is aligned well enough."""

    ALIGNMENT = 64

    def allocate(self, code: int, shape: Shape, like: _core.View, queue: int) -> object:
        memory = np.empty(math.prod(shape) * size_of(code) + self.ALIGNMENT, np.uint8)
        return np.ndarray(shape, numpy_dtype(code), memory, -memory.ctypes.data % self.ALIGNMENT)

    def finish(self, written: Any) -> Any:
        jax = importlib.import_module("jax")
        if jax.dtypes.canonicalize_dtype(written.dtype) != written.dtype:
            raise TypeError(f"JAX would narrow {written.dtype}: set jax_enable_x64, or pass out")
        return jax.device_put(written, jax.local_devices(backend="cpu")[0], may_alias=True)


@functools.cache
def torch_dtype(code: int) -> Any:
    dtype = getattr(importlib.import_module("torch"), name_of(code), None)
    if dtype is None:
        raise TypeError(f"PyTorch has no dtype for {name_of(code)}: pass out")
    return dtype


# The modules of the other libraries add theirs.
LIBRARIES: dict[int, Library] = {NUMPY: Library(), JAX: _Jax()}


def allocate(library: int, code: int, shape: Shape, like: _core.View, queue: int) -> object:
    return LIBRARIES[library].allocate(code, shape, like, queue)


def finish(library: int, written: Any) -> Any:
    return LIBRARIES[library].finish(written)
