"""NumPy's functions on lazy arrays. One that gives NotImplemented evaluates them instead."""

import functools
import itertools
import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index
from numpy.lib.stride_tricks import sliding_window_view

from . import _steps
from ._dtypes import code_for, name_of, numpy_dtype
from ._lazy import LAZY_FUNCTIONS, LazyArray, asarray

# Options that a lazy array has no use for, with the values that ask for nothing.
_IDLE = {"copy": (None, True), "subok": (False, True), "writeable": (False,)}


def _plainly(function: Callable[..., LazyArray], /, *arguments: Any, **keywords: Any) -> LazyArray:
    for option in _IDLE.keys() & keywords.keys():
        value = keywords.pop(option)
        if not isinstance(value, bool | None) or value not in _IDLE[option]:
            raise TypeError(f"{function.__name__}: a lazy array does not take this {option}")
    return function(*arguments, **keywords)


def _take(a: Any, indices: Any, axis: Any = None, out: Any = None, mode: Any = "raise") -> Any:
    result = _steps.take(a, indices, axis, mode)
    return result if out is None else result.evaluate(out)


def _converted(part: Any, code: int, casting: Any) -> LazyArray:
    x = asarray(part)
    if x._code == code:
        return x
    if casting != "unsafe" and not np.can_cast(_for_casting(x._code), _for_casting(code), casting):
        raise TypeError(f"{name_of(x._code)} does not cast to {name_of(code)} by rule {casting!r}")
    return asarray(x.astype(name_of(code) if "float" in name_of(code) else numpy_dtype(code)))


def _for_casting(code: int) -> Any:
    return np.float16 if name_of(code).startswith(("bfloat", "float8")) else numpy_dtype(code)


def _join(
    join: Callable[[Any, Any], LazyArray],
    /,
    arrays: Any,
    axis: Any = 0,
    out: Any = None,
    *,
    dtype: Any = None,
    casting: Any = "same_kind",
) -> Any:
    """With `out`, it is evaluated at once, as in NumPy."""
    if out is not None and dtype is not None:
        raise TypeError("a join takes out or dtype, not both")
    if isinstance(out, LazyArray):
        raise TypeError("out: a LazyArray has no memory to write to")
    if out is not None or dtype is not None:
        code = code_for(dtype) if out is None else asarray(out)._code
        arrays = [_converted(part, code, casting) for part in arrays]
    result = join(arrays, axis)
    return result if out is None else result.evaluate(out)


def _raised(array: Any, rank: int) -> LazyArray:
    """With the new axes where atleast_1d, atleast_2d and atleast_3d put them."""
    x = asarray(array)
    while x.ndim < rank:
        x = x[None] if x.ndim <= 1 else x[..., None]
    return x


def _at_least(rank: int, /, *arrays: Any) -> Any:
    results = tuple(_raised(x, rank) for x in arrays)
    return results[0] if len(results) == 1 else results


def _stack_along(axis: int, rank: int, /, tup: Sequence[Any], **options: Any) -> Any:
    parts = [_raised(x, rank) for x in tup]
    return _join(_steps.concatenate, parts, min(axis, parts[0].ndim - 1), **options)


def _column_stack(tup: Sequence[Any]) -> LazyArray:
    parts = map(asarray, tup)
    return _steps.concatenate([x if x.ndim > 1 else x.reshape(x.size, 1) for x in parts], 1)


def _split(equal: bool, /, ary: Any, indices_or_sections: Any, axis: int = 0) -> list[LazyArray]:
    x = asarray(ary)
    axis = normalize_axis_index(axis, x.ndim)
    if not _steps.is_integer(indices_or_sections) and np.ndim(indices_or_sections):
        cuts = [0, *indices_or_sections, None]
    else:
        count = operator.index(indices_or_sections)
        if count < 1 or (equal and x.shape[axis] % count):
            raise ValueError(f"split: an axis of length {x.shape[axis]} has no {count} equal parts")
        length, longer = divmod(x.shape[axis], count)
        cuts = [k * length + min(k, longer) for k in range(count + 1)]
    return [x[(slice(None),) * axis + (slice(*ends),)] for ends in itertools.pairwise(cuts)]


def _split_along(axis: int, rank: int, /, ary: Any, indices_or_sections: Any) -> list[LazyArray]:
    x = asarray(ary)
    if x.ndim < rank:
        raise ValueError(f"this split needs an array of rank {rank} or more, not {x.ndim}")
    return _split(True, x, indices_or_sections, min(axis, x.ndim - 1))


def _size(a: LazyArray, axis: Any = None) -> int:
    return int(np.size(np.broadcast_to(False, a.shape), axis))


def _computing(function: Callable[..., Any], /, *arguments: Any, **keywords: Any) -> Any:
    """Whatever the language refuses, and any other option, is left to NumPy."""
    try:
        return function(*arguments, **keywords)
    except _steps.REFUSALS:
        return NotImplemented


def _clip(a: Any, a_min: Any = None, a_max: Any = None, *, min: Any = None, max: Any = None) -> Any:
    return _steps.clip(a, min if a_min is None else a_min, max if a_max is None else a_max)


def _round(a: Any, decimals: int = 0) -> Any:
    return NotImplemented if decimals else _steps.compute("round", a)


_DIRECT = """transpose moveaxis swapaxes reshape ravel squeeze expand_dims broadcast_to flip rot90
roll tile repeat diagonal pad""".split()

_COMPUTING: dict[str, Callable[..., Any]] = {
    "where": lambda condition, x, y, /: _steps.compute("where", condition, x, y),
    "clip": _clip,
    "round": _round,
    "around": _round,
}

_FUNCTIONS: dict[str, Callable[..., Any]] = {
    **{name: functools.partial(_plainly, getattr(_steps, name)) for name in _DIRECT},
    **{name: functools.partial(_computing, f) for name, f in _COMPUTING.items()},
    "take": _take,
    "take_along_axis": lambda arr, indices, axis=-1: _steps.take_along_axis(arr, indices, axis),
    "concatenate": functools.partial(_join, _steps.concatenate),
    "stack": functools.partial(_join, _steps.stack),
    "vstack": functools.partial(_stack_along, 0, 2),
    "hstack": functools.partial(_stack_along, 1, 1),
    "dstack": functools.partial(_stack_along, 2, 3),
    "column_stack": _column_stack,
    "atleast_1d": functools.partial(_at_least, 1),
    "atleast_2d": functools.partial(_at_least, 2),
    "atleast_3d": functools.partial(_at_least, 3),
    "split": functools.partial(_split, True),
    "array_split": functools.partial(_split, False),
    "hsplit": functools.partial(_split_along, 1, 1),
    "vsplit": functools.partial(_split_along, 0, 2),
    "dsplit": functools.partial(_split_along, 2, 3),
    "unstack": lambda x, /, *, axis=0: tuple(_steps.moveaxis(x, axis, 0)),
    "flipud": lambda m: _steps.flip(m, 0),
    "fliplr": lambda m: _steps.flip(m, 1),
    "matrix_transpose": lambda x, /: x.mT,
    "astype": lambda x, dtype, /, *, copy=True, device=None: x.astype(dtype),
    "real": lambda val: val.real,
    "imag": lambda val: val.imag,
    "shape": lambda a: a.shape,
    "ndim": lambda a: a.ndim,
    "size": _size,
}


def register() -> None:
    LAZY_FUNCTIONS.update({getattr(np, name): f for name, f in _FUNCTIONS.items()})
    LAZY_FUNCTIONS[np.fft.fftshift] = functools.partial(_steps.fftshift, 1)
    LAZY_FUNCTIONS[np.fft.ifftshift] = functools.partial(_steps.fftshift, -1)
    LAZY_FUNCTIONS[sliding_window_view] = functools.partial(_plainly, _steps.sliding_window_view)
