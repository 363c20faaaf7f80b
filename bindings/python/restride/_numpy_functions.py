"""NumPy's functions on lazy arrays. The language has NumPy's parameters, so most pass through."""

import functools
import itertools
import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index
from numpy.lib.stride_tricks import sliding_window_view

from ._lazy import LAZY_FUNCTIONS, LazyArray, as_indices, as_values, asarray, step
from ._spelling import call

# Options that a lazy array has no use for, with the values that ask for nothing.
_IDLE = {
    "out": (None,),
    "dtype": (None,),
    "copy": (None, True),
    "subok": (False, True),
    "writeable": (False,),
    "casting": ("no", "equiv", "safe", "same_kind", "unsafe"),
}


def _apply(name: str, /, *arguments: Any, **keywords: Any) -> LazyArray:
    for option in _IDLE.keys() & keywords.keys():
        value = keywords.pop(option)
        if not isinstance(value, bool | str | None) or value not in _IDLE[option]:
            raise TypeError(f"{name}: a lazy array does not take this {option}")
    return step(call(name, *arguments, **keywords))


def _take(a: Any, indices: Any, axis: Any = None, out: Any = None, mode: Any = "raise") -> Any:
    return _apply("take", asarray(a), as_indices(indices), axis, out=out, mode=mode)


def _take_along_axis(arr: Any, indices: Any, axis: Any = -1) -> LazyArray:
    return _apply("take_along_axis", asarray(arr), as_indices(indices), axis)


def _pad(array: LazyArray, pad_width: Any, mode: Any = "constant", **options: Any) -> LazyArray:
    def fills(value: Any) -> Any:
        if isinstance(value, list | tuple) or (isinstance(value, np.ndarray) and value.ndim):
            return [fills(item) for item in value]
        return as_values(value[()] if isinstance(value, np.ndarray) else value, array)

    if isinstance(pad_width, dict):
        widths = {normalize_axis_index(k, array.ndim): width for k, width in pad_width.items()}
        pad_width = [np.broadcast_to(widths.get(k, 0), 2) for k in range(array.ndim)]
    if "constant_values" in options:
        options["constant_values"] = fills(options["constant_values"])
    return _apply("pad", array, pad_width, mode, **options)


def _join(name: str, /, arrays: Any, axis: Any = 0, out: Any = None, **options: Any) -> LazyArray:
    return _apply(name, [asarray(x) for x in arrays], axis, out=out, **options)


def _raised(array: Any, rank: int) -> LazyArray:
    """With the new axes where atleast_1d, atleast_2d and atleast_3d put them."""
    x = asarray(array)
    while x.ndim < rank:
        x = x[None] if x.ndim <= 1 else x[..., None]
    return x


def _at_least(rank: int, /, *arrays: Any) -> Any:
    results = tuple(_raised(x, rank) for x in arrays)
    return results[0] if len(results) == 1 else results


def _stack_along(axis: int, rank: int, /, tup: Sequence[Any], **options: Any) -> LazyArray:
    parts = [_raised(x, rank) for x in tup]
    return _join("concatenate", parts, min(axis, parts[0].ndim - 1), **options)


def _column_stack(tup: Sequence[Any]) -> LazyArray:
    parts = map(asarray, tup)
    return _join("concatenate", [x if x.ndim > 1 else x.reshape(x.size, 1) for x in parts], 1)


def _split(equal: bool, /, ary: Any, indices_or_sections: Any, axis: int = 0) -> list[LazyArray]:
    x = asarray(ary)
    axis = normalize_axis_index(axis, x.ndim)
    if np.ndim(indices_or_sections):
        cuts = [0, *indices_or_sections, None]
    else:
        count = operator.index(indices_or_sections)
        if count < 1 or (equal and x.shape[axis] % count):
            raise ValueError(f"split: an axis of length {x.shape[axis]} has no {count} equal parts")
        length, longer = divmod(x.shape[axis], count)
        cuts = [k * length + min(k, longer) for k in range(count + 1)]
    return [x[(slice(None),) * axis + (slice(*ends),)] for ends in itertools.pairwise(cuts)]


def _hsplit(ary: Any, indices_or_sections: Any) -> list[LazyArray]:
    return _split(True, ary, indices_or_sections, int(np.ndim(ary) > 1))


def _size(a: LazyArray, axis: Any = None) -> int:
    return int(np.size(np.broadcast_to(False, a.shape), axis))


_DIRECT = """transpose moveaxis swapaxes reshape ravel squeeze expand_dims broadcast_to flip rot90
roll tile repeat diagonal""".split()

_FUNCTIONS: dict[str, Callable[..., Any]] = {
    **{name: functools.partial(_apply, name) for name in _DIRECT},
    "take": _take,
    "take_along_axis": _take_along_axis,
    "pad": _pad,
    "concatenate": functools.partial(_join, "concatenate"),
    "stack": functools.partial(_join, "stack"),
    "vstack": functools.partial(_stack_along, 0, 2),
    "hstack": functools.partial(_stack_along, 1, 1),
    "dstack": functools.partial(_stack_along, 2, 3),
    "column_stack": _column_stack,
    "atleast_1d": functools.partial(_at_least, 1),
    "atleast_2d": functools.partial(_at_least, 2),
    "atleast_3d": functools.partial(_at_least, 3),
    "split": functools.partial(_split, True),
    "array_split": functools.partial(_split, False),
    "hsplit": _hsplit,
    "vsplit": functools.partial(_split, True, axis=0),
    "dsplit": functools.partial(_split, True, axis=2),
    "unstack": lambda x, /, *, axis=0: tuple(_apply("moveaxis", x, axis, 0)),
    "flipud": lambda m: _apply("flip", m, 0),
    "fliplr": lambda m: _apply("flip", m, 1),
    "matrix_transpose": lambda x, /: x.mT,
    "shape": lambda a: a.shape,
    "ndim": lambda a: a.ndim,
    "size": _size,
}


def register() -> None:
    LAZY_FUNCTIONS.update({getattr(np, name): f for name, f in _FUNCTIONS.items()})
    for function in np.fft.fftshift, np.fft.ifftshift, sliding_window_view:
        LAZY_FUNCTIONS[function] = functools.partial(_apply, function.__name__)
