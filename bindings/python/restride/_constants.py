"""Python's values as elements of an array's dtype: exact or rounded once, as constants in text are."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _core
from ._dtypes import DType, is_foreign, is_small_float, name_of, numpy_dtype, size_of
from ._errors import LimitError
from ._libraries import NUMPY


def _refuse(given: NDArray[Any], dtype: object) -> TypeError:
    return TypeError(f"values of dtype {given.dtype} cannot be constants for {dtype}")


def _exact_integer(value: Any, dtype: DType) -> int:
    if not isinstance(value, int | float | np.bool_ | np.integer | np.floating):
        raise TypeError(f"a {type(value).__name__} cannot be a constant for {dtype}")
    if value != value or (not isinstance(value, int) and math.isfinite(value) and value % 1):
        raise ValueError(f"{value} is not exact in {dtype}")
    if not isinstance(value, int) and math.isinf(value):
        raise LimitError(f"{value} does not fit {dtype}")
    return int(value)


def _integers(values: Any, given: NDArray[Any], dtype: DType) -> NDArray[Any]:
    if given.dtype.kind not in "biu":  # NumPy may have rounded large integers among others
        each = [_exact_integer(value, dtype) for value in np.array(values, object).flat]
        given = np.array(each, object).reshape(given.shape)
    limits = np.iinfo(dtype.str[1:])
    for value in (int(given.min()), int(given.max())) if given.size else ():
        if not limits.min <= value <= limits.max:
            raise LimitError(f"{value} does not fit {dtype}")
    return given.astype(dtype)


def _numbers(given: NDArray[Any], dtype: DType) -> NDArray[Any]:
    if given.dtype == object and all(isinstance(v, int | float) for v in given.flat):
        given = given.astype(np.float64)
    if not np.can_cast(given.dtype, np.clongdouble if dtype.kind == "c" else np.longdouble):
        raise _refuse(given, dtype)
    with np.errstate(over="ignore"):
        return given.astype(dtype)


def _strings(given: NDArray[Any], dtype: DType) -> NDArray[Any]:
    if given.dtype.kind not in "SUiu":
        raise _refuse(given, dtype)
    whole, fitted = given.astype(dtype.kind), given.astype(dtype)
    if (whole != fitted).any():
        raise ValueError(f"{whole[whole != fitted].flat[0].item()!r} is too long for {dtype}")
    return fitted


def _times(given: NDArray[Any], dtype: DType) -> NDArray[Any]:
    if given.dtype.kind in "iu":
        return _integers(given, given, np.dtype(np.int64)).astype(dtype)
    if given.dtype.kind not in dtype.kind + "SUO":
        raise _refuse(given, dtype)
    whole = given if given.dtype.kind == dtype.kind else given.astype(f"{dtype.kind}8")
    fitted = whole.astype(dtype)
    if not np.array_equal(fitted.astype(whole.dtype), whole, equal_nan=True):
        raise ValueError(f"a value is not exact in {dtype}")
    return fitted


def _with_objects(dtype: DType) -> DType:
    if dtype.base.names is None:
        return np.dtype((object, dtype.shape))
    fields = [(name, _with_objects(dtype.base[name])) for name in dtype.base.names]
    return np.dtype((fields, dtype.shape))


def _opaque(values: Any, dtype: DType) -> NDArray[Any]:
    if isinstance(values, np.void) and values.dtype == dtype:
        return np.asarray(values)
    if isinstance(values, bytes):
        return _strings(np.asarray(values), np.dtype(f"S{dtype.itemsize}")).view(dtype)
    if isinstance(values, int) and not values:
        return np.zeros((), dtype)
    if dtype.names is None:
        if not isinstance(values, list | tuple):
            raise TypeError(f"a {type(values).__name__} cannot be a constant for {dtype}")
        return np.array([_opaque(value, dtype) for value in values], dtype)
    given = np.array(values, _with_objects(dtype))
    records = np.zeros(given.shape, dtype)
    for name in dtype.names:
        records[name] = _converted(given[name].tolist(), dtype[name].base)
    return records


def _converted(values: Any, dtype: DType) -> NDArray[Any]:
    if issubclass(dtype.type, np.void):
        return _opaque(values, dtype)
    given = np.asarray(values)
    if dtype.kind in "iu":
        return _integers(values, given, dtype)
    if dtype.kind in "SU":
        return _strings(given, dtype)
    if dtype.kind in "mM":
        return _times(given, dtype)
    if "int" in dtype.name:  # of ml_dtypes, which wraps
        fitted = _integers(values, given, np.dtype(np.int8))
        if (fitted.astype(dtype).astype(np.int8) != fitted).any():
            raise LimitError(f"a value does not fit {dtype}")
    return _numbers(given, dtype)


def elements(values: Any, code: int) -> NDArray[Any]:
    """A dense array with the elements' bytes. It has their dtype if that is one of NumPy's own."""
    if isinstance(values, int) and not values and is_foreign(code):
        return np.zeros((), f"u{size_of(code)}")
    if not is_small_float(code):
        return np.array(_converted(values, numpy_dtype(code)), order="C", copy=None)
    given = np.asarray(values)
    if given.dtype.kind not in "biu":
        given = _numbers(given, np.dtype(np.float64))
    bits = np.empty(given.shape, f"u{size_of(code)}")
    out = _core.wrap(code, bits.shape, NUMPY, 0, bits, bits.ctypes.data)
    _core.evaluate(f"x.astype({name_of(code)})", {"x": given}, out, None)
    return bits
