"""Arrays that stay in a device's memory between calls."""

import functools
import math
import operator
import sys
from collections.abc import Callable, Iterable
from typing import Any, SupportsIndex

import numpy as np
from numpy.typing import DTypeLike, NDArray

from . import _core
from ._devices import Device, DeviceLike, device_at, handle_of, queue_of
from ._dtypes import DType, code_of, name_of, numpy_dtype, size_of
from ._errors import LimitError
from ._layout import Shape, layout_of
from ._libraries import Library, register
from ._routines import Program, runner_for


class DeviceArray:
    """A dense array on a device, from `to_device`, `empty`, or an expression over another one."""

    def __init__(self, code: int, shape: Shape, device: int) -> None:
        nbytes = math.prod(shape) * size_of(code)
        if nbytes > sys.maxsize:
            raise LimitError(f"an array of shape {shape} is too large")
        self._view = _core.allocate(queue_of(device), code, shape, nbytes, _LIBRARY)
        self._layout = layout_of(self._view)

    @property
    def shape(self) -> Shape:
        return self._layout.shape

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def dtype(self) -> DType:
        return numpy_dtype(self._layout.code)

    @property
    def device(self) -> Device:
        return device_at(self._layout.device)

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        if copy is False:
            raise ValueError(f"the array is on {self.device}, so NumPy can only have a copy")
        result = np.empty(self.shape, self.dtype)
        runner_for(_COPY)(self, out=result)
        return np.asarray(result, dtype)

    def __repr__(self) -> str:
        dtype = name_of(self._layout.code)
        return f"DeviceArray(shape={self.shape}, dtype={dtype}, device='{self.device}')"


class _OnDevice(Library):
    def allocator(self, code: int, shape: Shape, device: int) -> Callable[[], object]:
        return functools.partial(DeviceArray, code, shape, device)


_LIBRARY = register(_OnDevice())
_COPY = Program("x", ("x",))


def empty(
    shape: SupportsIndex | Iterable[SupportsIndex], dtype: DTypeLike, device: DeviceLike = ""
) -> DeviceArray:
    """An array with no set contents on a device, by default the best one."""
    extents = tuple(map(operator.index, shape if isinstance(shape, Iterable) else [shape]))
    if any(extent < 0 for extent in extents):
        raise ValueError(f"the shape {extents} has a negative extent")
    return DeviceArray(code_of(np.dtype(dtype)), extents, handle_of(device))


def to_device(array: object, device: DeviceLike = "") -> DeviceArray:
    """A copy of an array on a device, by default the best one."""
    layout, handle = layout_of(array), handle_of(device)
    if layout.device not in (0, handle):
        array = np.asarray(array)  # one device does not reach another's memory
    result = DeviceArray(layout.code, layout.shape, handle)
    runner_for(_COPY)(array, out=result)
    return result
