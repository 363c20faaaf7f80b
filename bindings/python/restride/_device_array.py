"""Arrays that stay in a device's memory between calls."""

import math
import operator
import sys
from collections.abc import Iterable
from typing import Any, SupportsIndex

import numpy as np
from numpy.typing import DTypeLike, NDArray

from . import _core, _sycl
from ._devices import Device, DeviceLike, device_at, queue_for
from ._dtypes import DType, Shape, code_for, name_of, numpy_dtype, size_of
from ._errors import LimitError
from ._libraries import DEVICE, LIBRARIES, Library

_HOST, _ONEAPI = (1, 0), 14  # DLPack's


def _copy(array: object, out: Any) -> Any:
    return _core.evaluate("x", {"x": array}, out, None)


class DeviceArray:
    """A dense array on a device, from `to_device`, `empty`, or an expression over another one."""

    def __init__(self, code: int, shape: Shape, queue: int) -> None:
        nbytes = math.prod(shape) * size_of(code)
        if nbytes > sys.maxsize:
            raise LimitError(f"an array of shape {shape} is too large")
        self._view = _core.allocate(code, shape, DEVICE, queue, nbytes)
        self._code, self._shape, self._queue = code, shape, queue

    @property
    def shape(self) -> Shape:
        return self._shape

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def dtype(self) -> DType:
        return numpy_dtype(self._code)

    @property
    def device(self) -> Device:
        return device_at(_core.queue_device(self._queue))

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        if copy is False:
            raise ValueError(f"the array is on {self.device}, so NumPy can only have a copy")
        return np.asarray(_copy(self, np.empty(self.shape, self.dtype)), dtype)

    def _place(self) -> tuple[tuple[int, int], int]:
        """DLPack's name for the device, and the queue whose memory a consumer can use there."""
        if self.device.backend == "cpu":
            return _HOST, self._queue
        shared = _sycl.find_device(_core.queue_device(self._queue), self.device.backend)
        if not shared:
            raise BufferError(f"no SYCL library that is imported has the device {self.device}")
        return (_ONEAPI, shared.device_id), shared.queue

    def __dlpack_device__(self) -> tuple[int, int]:
        return self._place()[0]

    def __dlpack__(
        self,
        *,
        stream: object = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> object:
        """No work on the array is ever pending, so `stream` has nothing to wait for."""
        device, queue = (_HOST, queue_for("cpu")) if dl_device == _HOST else self._place()
        if dl_device is not None and tuple(dl_device) != device:
            raise BufferError(f"the array is on DLPack's device {device}, not on {dl_device}")
        array = self
        if queue != self._queue and copy is False:
            raise BufferError(
                "the array must be copied: it is on another device, or restride used this one "
                "before dpctl or torch was imported"
            )
        if queue != self._queue or copy:
            array = _moved(self, queue)
        return _core.export(array._view, device, (max_version or (0, 0))[0] > 0, array is not self)

    def __repr__(self) -> str:
        dtype = name_of(self._code)
        return f"DeviceArray(shape={self.shape}, dtype={dtype}, device='{self.device}')"


class _OnDevice(Library):
    def allocate(self, code: int, shape: Shape, like: _core.View, queue: int) -> object:
        return DeviceArray(code, shape, queue)


LIBRARIES[DEVICE] = _OnDevice()


def empty(
    shape: SupportsIndex | Iterable[SupportsIndex], dtype: DTypeLike, device: DeviceLike = ""
) -> DeviceArray:
    """An array with no set contents on a device, by default the best one."""
    extents = tuple(map(operator.index, shape if isinstance(shape, Iterable) else [shape]))
    if any(extent < 0 for extent in extents):
        raise ValueError(f"the shape {extents} has a negative extent")
    return DeviceArray(code_for(dtype), extents, queue_for(device))


def _moved(array: object, queue: int) -> DeviceArray:
    code, shape, _, source = _core.layout(array, "the array")
    host = queue_for("cpu")
    if source not in (0, host, queue) and queue != host:  # no context reaches another's memory
        array = _copy(array, DeviceArray(code, shape, host))
    result = DeviceArray(code, shape, queue)
    _copy(array, result)
    return result


def to_device(array: object, device: DeviceLike = "") -> DeviceArray:
    """A copy of an array on a device, by default the best one."""
    if isinstance(array, list | tuple | int | float | complex):
        array = np.asarray(array)
    return _moved(array, queue_for(device))
