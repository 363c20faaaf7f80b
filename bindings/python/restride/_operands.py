"""Turning any array into one that the extension can read, with no copy."""

import sys
from typing import Any

import numpy as np

from . import _core
from ._device_array import DeviceArray
from ._dtypes import code_of
from ._lazy import LazyArray
from ._libraries import JAX, NUMPY, TORCH

_ONEAPI = 14  # whether such memory is in reach depends on its address


def _is_from(array: object, module: str, name: str) -> bool:
    """Imports nothing: without the module, no such array can exist."""
    return isinstance(array, getattr(sys.modules.get(module), name, ()))


def _from_numpy(array: Any) -> object:
    if _is_from(array, "numpy.ma", "MaskedArray"):
        raise TypeError("it is a masked array, and its mask would be lost: pass its .data")
    plain = np.asarray(array)
    code_of(plain.dtype, "it")
    return plain


def _from_torch(tensor: Any, written: bool) -> _core.View:
    torch = sys.modules["torch"]
    if not tensor.is_cpu:
        raise TypeError(f"the tensor is on {tensor.device}, which restride cannot reach")
    if tensor.requires_grad and torch.is_grad_enabled():
        raise ValueError("the tensor requires a gradient, which would be lost: use .detach()")
    if tensor.layout is not torch.strided or tensor.is_nested or tensor.is_quantized:
        raise TypeError("the tensor is sparse, nested or quantized, not a strided array")
    if tensor.is_conj() or tensor.is_neg():
        raise ValueError(
            "the tensor's memory does not hold its values: use .resolve_conj().resolve_neg()"
        )
    if written:
        # Or a backward pass that saved the old values would go on with the new ones.
        torch.autograd.graph.increment_version(tensor)
    # Many times quicker than __dlpack__(), and older releases export the same.
    return _core.borrow(torch.utils.dlpack.to_dlpack(tensor), TORCH, False)


def _from_dlpack(array: Any) -> _core.View:
    if hasattr(array, "__dlpack_device__"):
        device_type, device_id = array.__dlpack_device__()
        if device_type != _ONEAPI:
            _core.check_reach(device_type, device_id or 0)
    try:
        capsule = array.__dlpack__(max_version=(1, 1))
    except TypeError:
        capsule = array.__dlpack__()
    # A legacy capsule cannot say that it is read-only.
    is_jax = _is_from(array, "jax", "Array")
    immutable = is_jax or _is_from(array, "tensorflow", "Tensor")
    return _core.borrow(capsule, JAX if is_jax else NUMPY, immutable)


def _from_other(array: Any, written: bool) -> object:
    try:
        return np.asarray(memoryview(array))
    except TypeError:
        pass
    if not written or hasattr(array, "__array_interface__"):
        return np.asarray(array)
    raise TypeError(f"a {type(array).__name__} has no memory to write to")


def _adapt(array: Any, written: bool) -> object:
    if isinstance(array, np.ndarray):
        return _from_numpy(array)
    if _is_from(array, "torch", "Tensor"):
        return _from_torch(array, written)
    if isinstance(array, DeviceArray):
        return array._view
    if isinstance(array, LazyArray | np.generic) and written:
        raise TypeError(f"a {type(array).__name__} has no memory to write to")
    if isinstance(array, LazyArray):
        return _adapt(array.evaluate(), written)
    if isinstance(array, np.generic):
        return _from_numpy(array)
    if _is_from(array, "jax.core", "Tracer"):
        raise TypeError("it is being traced by JAX, and has no data: use jax.pure_callback")
    if hasattr(array, "__dlpack__"):
        return _from_dlpack(array)
    if type(array).__name__ == "PyCapsule":
        return _core.borrow(array, NUMPY, False)
    return _from_numpy(_from_other(array, written))


def adapt(array: Any, name: str, written: bool) -> object:
    """A plain NumPy array whose dtype has a code, or a view. A refusal names the argument."""
    try:
        return _adapt(array, written)
    except (TypeError, ValueError) as error:
        if type(error) in (TypeError, ValueError):
            error.args = (f"{name}: {error}",)
        raise
