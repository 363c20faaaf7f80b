"""Any chain of tensor index operations, conversions and arithmetic in one pass over memory."""

import numpy as _np

from . import (
    _core,
    _devices,
    _dtypes,
    _errors,
    _libraries,
    _mappings,
    _numpy_functions,
    _operands,
    _threads,
)
from ._device_array import DeviceArray, empty, to_device
from ._devices import Device, device, devices
from ._errors import ExpressionError, LimitError
from ._evaluate import Plan, evaluate, rearrange, repeat
from ._lazy import LazyArray, asarray
from ._threads import get_num_threads, set_num_threads

__all__ = [
    "Device",
    "DeviceArray",
    "ExpressionError",
    "LazyArray",
    "LimitError",
    "Plan",
    "asarray",
    "device",
    "devices",
    "empty",
    "evaluate",
    "get_num_threads",
    "rearrange",
    "repeat",
    "set_num_threads",
    "to_device",
]
__version__: str = _core.version

_core.connect(
    ndarray=_np.ndarray,
    generic=_np.generic,
    integer=_np.integer,
    empty=_np.empty,
    codes=_dtypes.CODES,
    exceptions=_errors.EXCEPTIONS,
    recorded=_errors.NeedsRecording,
    adapt=_operands.adapt,
    allocate=_libraries.allocate,
    finish=_libraries.finish,
    numpy_dtype=_dtypes.numpy_dtype,
    describe_dtype=_dtypes.describe,
    queue_for=_devices.queue_for,
    unify_mappings=_mappings.unify,
    settle_threads=_threads.settle,
)
_numpy_functions.register()
_threads.register()
