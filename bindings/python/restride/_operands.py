"""Turning any array into one that the extension can read, with no copy."""

import operator
import sys
from typing import Any

import numpy as np

from . import _core, _sycl, _tensors
from ._device_array import DeviceArray
from ._dtypes import Shape, code_of, is_portable, name_of, numpy_dtype
from ._errors import NeedsRecording
from ._lazy import LazyArray
from ._libraries import EXAMPLE, JAX, NUMPY, WRITE


class Example:
    """All that a plan remembers of an array."""

    def __init__(self, code: int, shape: Shape, library: int) -> None:
        self.code, self.shape, self.library = code, shape, library

    def __repr__(self) -> str:
        return f"<{name_of(self.code)} {self.shape}>"

    def __reduce__(self) -> tuple[Any, ...]:
        dtype = self.code if is_portable(self.code) else numpy_dtype(self.code)
        return _example, (dtype, self.shape, self.library)


def _example(dtype: Any, shape: Shape, library: int) -> Example:
    return Example(dtype if isinstance(dtype, int) else code_of(dtype), shape, library)


def is_from(array: object, module: str, name: str) -> bool:
    """Imports nothing: without the module, no such array can exist."""
    return isinstance(array, getattr(sys.modules.get(module), name, ()))


def _from_numpy(array: Any) -> object:
    if is_from(array, "numpy.ma", "MaskedArray"):
        raise TypeError("it is a masked array, and its mask would be lost: pass its .data")
    plain = np.asarray(array)
    code_of(plain.dtype, "it")
    return plain


def _from_dlpack(array: Any) -> _core.View:
    if hasattr(array, "__dlpack_device__"):
        device_type, device_id = array.__dlpack_device__()
        if device_type != 14:  # whether oneAPI memory is in reach depends on its address
            _core.check_reach(device_type, device_id or 0)
    try:
        capsule = array.__dlpack__(max_version=(1, 1))
    except TypeError:
        capsule = array.__dlpack__()
    # A legacy capsule cannot say that it is read-only.
    is_jax = is_from(array, "jax", "Array")
    immutable = is_jax or is_from(array, "tensorflow", "Tensor")
    return _core.borrow(capsule, JAX if is_jax else NUMPY, immutable)


def _from_convertible(array: Any) -> Any:
    """An object that NumPy takes, as long as its data is in memory already."""
    if not getattr(array, "chunks", None):  # as of dask, which ignores copy=False
        try:
            return np.asarray(array, copy=False)
        except (TypeError, ValueError, DeprecationWarning):
            pass
    raise TypeError(
        f"a {type(array).__name__} would be loaded or copied whole. Slice it first, as in "
        "x[100:200], or pass np.asarray(x). The restride command works on files of any size"
    )


def _from_other(array: Any, access: int) -> object:
    try:
        return _from_numpy(memoryview(array))
    except TypeError:
        pass
    if hasattr(array, "__array_interface__"):
        return _from_numpy(array)
    if access & WRITE:
        raise TypeError(f"a {type(array).__name__} has no memory to write to")
    if hasattr(array, "__array__") or hasattr(array, "shape"):
        return _from_numpy(_from_convertible(array))
    if hasattr(array, "__index__") and not isinstance(array, int):
        return int(operator.index(array))
    return _from_numpy(array)


def _is_symbolic(value: object) -> bool:
    kinds = ("torch", "SymInt"), ("torch", "SymFloat"), ("torch.fx", "Proxy")
    return any(is_from(value, *kind) for kind in kinds)


def _adapt(array: Any, access: int) -> object:
    if isinstance(array, np.ndarray):
        return _from_numpy(array)
    if is_from(array, "torch", "Tensor"):
        return _tensors.adapt(array, access)
    if isinstance(array, DeviceArray):
        return array._view
    if isinstance(array, LazyArray | np.generic) and access & WRITE:
        raise TypeError(f"a {type(array).__name__} has no memory to write to")
    if isinstance(array, np.generic):
        return _from_numpy(array)
    if isinstance(array, list | tuple):
        return _from_other(array, access)
    if isinstance(array, Example) and access & EXAMPLE:
        return _core.wrap(array.code, array.shape, array.library)
    if isinstance(array, LazyArray):
        if access & EXAMPLE:
            return _core.wrap(array._code, array.shape, array._library)
        return _adapt(array.evaluate(), access)
    if _is_symbolic(array):
        raise NeedsRecording("PyTorch is tracing, and cannot record a lazy array: use evaluate")
    if is_from(array, "jax.core", "Tracer"):
        raise TypeError("it is being traced by JAX, and has no data: use jax.pure_callback")
    if hasattr(array, "__sycl_usm_array_interface__"):
        return _sycl.adapt(array, access)
    if hasattr(array, "__dlpack__"):
        return _from_dlpack(array)
    if type(array).__name__ == "PyCapsule":
        return _core.borrow(array, NUMPY, False)
    return _from_other(array, access)


def adapt(array: Any, name: str, access: int) -> object:
    """A plain NumPy array whose dtype has a code, a view, or the integer that an object stands for.

    A refusal names the argument.
    """
    try:
        return _adapt(array, access)
    except (TypeError, ValueError) as error:
        if type(error) in (TypeError, ValueError):
            error.args = (f"{name}: {error}",)
        raise
