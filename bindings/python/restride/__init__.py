"""Any chain of tensor index operations in one pass over memory."""

import numpy as _np

from . import _core, _dtypes, _errors, _numpy_functions, _operands
from ._device_array import DeviceArray, empty, to_device
from ._devices import Device, device, devices
from ._errors import ExpressionError, LimitError
from ._evaluate import Plan, evaluate
from ._lazy import LazyArray, asarray, rearrange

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
    "rearrange",
    "to_device",
]
__version__: str = _core.version

_core.connect(_np.ndarray, _dtypes.CODES, _operands.adapt, _errors.EXCEPTIONS)
_numpy_functions.register()
