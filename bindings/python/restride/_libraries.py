"""The array libraries that results are made in. A layout names one by its place in LIBRARIES."""

import functools
import importlib
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from ._dtypes import name_of, numpy_dtype, size_of
from ._layout import Shape


class Library:
    """NumPy, which also serves for arrays of libraries that are unknown here."""

    def dtype(self, code: int) -> Any:
        return numpy_dtype(code)

    def allocator(self, code: int, shape: Shape, device: int) -> Callable[[], object]:
        return functools.partial(np.empty, shape, numpy_dtype(code))

    def finish(self, written: Any) -> Any:
        """The result, from what the allocator gave."""
        return written


class _Torch(Library):
    def dtype(self, code: int) -> Any:
        dtype = getattr(importlib.import_module("torch"), name_of(code), None)
        if dtype is None:
            raise TypeError(f"PyTorch has no dtype for {name_of(code)}: pass out")
        return dtype

    def allocator(self, code: int, shape: Shape, device: int) -> Callable[[], object]:
        empty = importlib.import_module("torch").empty
        return functools.partial(empty, shape, dtype=self.dtype(code), device="cpu")


class _Jax(Library):
    """Its arrays cannot be written, but it takes over a NumPy array that is aligned well enough."""

    ALIGNMENT = 64

    def allocator(self, code: int, shape: Shape, device: int) -> Callable[[], object]:
        dtype, nbytes = numpy_dtype(code), math.prod(shape) * size_of(code)

        def allocate() -> object:
            memory = np.empty(nbytes + self.ALIGNMENT, np.uint8)
            return np.ndarray(shape, dtype, memory, -memory.ctypes.data % self.ALIGNMENT)

        return allocate

    def finish(self, written: Any) -> Any:
        jax = importlib.import_module("jax")
        if jax.dtypes.canonicalize_dtype(written.dtype) != written.dtype:
            raise TypeError(f"JAX would narrow {written.dtype}: set jax_enable_x64, or pass out")
        return jax.device_put(written, jax.local_devices(backend="cpu")[0], may_alias=True)


LIBRARIES: list[Library] = []


def register(library: Library) -> int:
    LIBRARIES.append(library)
    return len(LIBRARIES) - 1


NUMPY, TORCH, JAX = register(Library()), register(_Torch()), register(_Jax())
