"""The steps of lazy arrays. Each reads NumPy's arguments, and adds nodes to the graph.

extension/steps.c says what each operation takes.
"""

from __future__ import annotations

import math
import operator
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple
from numpy.typing import NDArray

from . import _core, _lazy
from ._constants import elements
from ._dtypes import code_for, code_of, is_portable, numpy_dtype
from ._errors import LimitError

if TYPE_CHECKING:
    from ._lazy import LazyArray

_OPERATIONS = {name: number for number, name in enumerate(_core.operations)}
_INT64, _BOOL = code_for("int64"), code_for("bool")
_LARGEST = 2**63 - 1
# Up to this many indices or values are constants, which the planner can simplify. More are an
# input, so that one plan serves any.
_FEW = 64

_SLICE, _INDEX, _ARRAY, _NEW_AXIS, _ELLIPSIS = range(5)
_ORDERS = "C", "F"
_PAD_MODES = "constant", "edge", "reflect", "symmetric", "wrap"
_INDEX_MODES = "raise", "wrap", "clip", "fill", "trim"
ASSIGNMENTS = "set", "add", "multiply", "min", "max"


def apply(
    name: str, operands: Iterable[Any], integers: Iterable[Any] = (), data: bytes = b""
) -> LazyArray:
    """A mistake is raised now, not at evaluation."""
    return _lazy.LazyArray._apply(_OPERATIONS[name], tuple(operands), tuple(integers), data)


def is_integer(value: Any) -> bool:
    """As NumPy's subscripts decide it: what has __index__, unless it is an array."""
    if isinstance(value, int | np.integer):
        return not isinstance(value, bool)
    is_array = any(hasattr(value, name) for name in ("shape", "__array__", "__dlpack__"))
    return hasattr(value, "__index__") and not is_array


def integers(value: Any) -> list[int]:
    """One integer, or a sequence of them."""
    if isinstance(value, tuple | list) or (not is_integer(value) and np.ndim(value)):
        return [operator.index(item) for item in value]
    return [operator.index(value)]


def _choice(function: str, name: str, value: Any, choices: Sequence[str]) -> int:
    if not isinstance(value, str) or value not in choices:
        raise ValueError(f"{function}: {name} must be one of {', '.join(choices)}, not {value!r}")
    return choices.index(value)


def _constant(array: NDArray[Any], code: int) -> LazyArray:
    if array.size <= _FEW and is_portable(code):
        return apply("constant", (), (code, *array.shape), array.tobytes())
    whole = _lazy.asarray(array)
    return whole if whole._code == code else apply("reinterpret", [whole], [code])


def values_for(x: LazyArray, values: Any) -> Any:
    """What is to be written into x. Python's values take its dtype, and arrays must have it."""
    if isinstance(values, int | float | complex | str | bytes | list | tuple | range | np.generic):
        return _constant(elements(values, x._code), x._code)
    return values


def _fill(x: LazyArray, value: Any) -> bytes:
    fill = elements(value[()] if isinstance(value, np.ndarray) else value, x._code)
    if fill.ndim:
        raise TypeError("a fill value must be one constant")
    return fill.tobytes()


def indices(value: Any, error: type[Exception] = TypeError) -> LazyArray:
    if is_integer(value):
        value = operator.index(value)
    elif not isinstance(value, list | tuple | range):
        return _lazy.asarray(value)
    array = np.asarray(value)
    if array.size and array.dtype.kind not in "biu":
        raise error(f"indices must be integers of at most 64 bits, not {array.dtype}")
    array = array if array.size else array.astype(np.int64)
    return _constant(array, code_of(array.dtype))


def _bound(value: Any) -> int | None:
    return None if value is None else min(max(operator.index(value), -_LARGEST), _LARGEST)


def _positions(x: LazyArray, axis: int, mask: LazyArray) -> tuple[NDArray[np.intp], ...]:
    """A mask is read at once, since the result's shape depends on it."""
    if not mask.ndim:
        raise IndexError("True and False are no indices here: use None for a new axis")
    if mask.shape != x.shape[axis:][: mask.ndim]:
        raise IndexError(f"a mask of shape {mask.shape} does not fit {x.shape} from axis {axis}")
    return np.nonzero(np.asarray(mask))


def _read_key(item: Any) -> Any:
    if item is None or item is Ellipsis or isinstance(item, slice):
        return item
    if is_integer(item):
        return operator.index(item)
    if isinstance(item, str | bytes | float | complex):
        raise IndexError(f"a {type(item).__name__} is no index")
    return indices(item, IndexError)


def _axes_taken(item: Any) -> int:
    if item is None or item is Ellipsis:
        return 0
    return item.ndim if isinstance(item, _core.Node) and item._code == _BOOL else 1


def _keys(x: LazyArray, key: Any) -> tuple[list[Any], list[int | None]]:
    """The index arrays of a subscript, and four integers for each key."""
    items = [_read_key(item) for item in (key if isinstance(key, tuple) else (key,))]
    arrays: list[Any] = []
    words: list[int | None] = []
    axis = 0
    for item in items:
        if isinstance(item, slice):
            words += _SLICE, _bound(item.start), _bound(item.stop), _bound(item.step)
        elif isinstance(item, int):
            words += _INDEX, _bound(item), 0, 0
        elif item is None:
            words += _NEW_AXIS, 0, 0, 0
        elif item is Ellipsis:
            words += _ELLIPSIS, 0, 0, 0
            axis += x.ndim - sum(map(_axes_taken, items))
        else:
            found = _positions(x, axis, item) if item._code == _BOOL else [item]
            arrays += found
            words += [_ARRAY, 0, 0, 0] * len(found)
        axis += _axes_taken(item)
    return arrays, words


def subscript(x: LazyArray, key: Any) -> LazyArray:
    if isinstance(key, str) and not is_portable(x._code):
        return apply("member", [x], (), key.encode())
    arrays, words = _keys(x, key)
    return apply("subscript", [x, *arrays], words)


def assign(x: LazyArray, key: Any, values: Any, op: str) -> LazyArray:
    arrays, words = _keys(x, key)
    return apply("assign", [x, values_for(x, values), *arrays], [ASSIGNMENTS.index(op), *words])


def transpose(a: LazyArray, axes: Any = None) -> LazyArray:
    return apply("permute", [a], range(a.ndim)[::-1] if axes is None else integers(axes))


def swapaxes(a: LazyArray, axis1: int, axis2: int) -> LazyArray:
    axes, first, second = (
        [*range(a.ndim)],
        *(normalize_axis_index(k, a.ndim) for k in (axis1, axis2)),
    )
    axes[first], axes[second] = second, first
    return apply("permute", [a], axes)


def moveaxis(a: LazyArray, source: Any, destination: Any) -> LazyArray:
    sources = normalize_axis_tuple(source, a.ndim, "source")
    places = normalize_axis_tuple(destination, a.ndim, "destination")
    if len(sources) != len(places):
        raise ValueError(f"moveaxis: {len(sources)} sources, but {len(places)} destinations")
    moved, others = dict(zip(places, sources)), (k for k in range(a.ndim) if k not in sources)
    return apply("permute", [a], [moved[d] if d in moved else next(others) for d in range(a.ndim)])


def reshape(a: LazyArray, shape: Any, order: Any = "C") -> LazyArray:
    way = _choice("reshape", "order", order or "C", _ORDERS)
    return apply("reshape", [a], [way, *integers(shape)])


def ravel(a: LazyArray, order: Any = "C") -> LazyArray:
    return reshape(a, math.prod(a.shape), order)


def squeeze(a: LazyArray, axis: Any = None) -> LazyArray:
    axes = [k for k, n in enumerate(a.shape) if n == 1] if axis is None else integers(axis)
    # NumPy lets a scalar pass for an array of one element here, and in take.
    return apply("squeeze", [ravel(a) if len(axes) == 1 and not a.ndim else a], axes)


def expand_dims(a: LazyArray, axis: Any) -> LazyArray:
    rank, lengths = a.ndim + len(integers(axis)), iter(a.shape)
    added = normalize_axis_tuple(integers(axis), rank)
    return reshape(a, [1 if d in added else next(lengths) for d in range(rank)])


def broadcast_to(array: Any, shape: Any) -> LazyArray:
    return apply("broadcast", [array], integers(shape))


def flip(m: LazyArray, axis: Any = None) -> LazyArray:
    return apply("flip", [m], range(m.ndim) if axis is None else integers(axis))


def rot90(m: LazyArray, k: int = 1, axes: Any = (0, 1)) -> LazyArray:
    if len(axes) != 2:
        raise ValueError(f"rot90: axes must be a pair, not {axes}")
    return apply("rot90", [m], [operator.index(k) % 4, *integers(axes)])


def diagonal(a: LazyArray, offset: int = 0, axis1: int = 0, axis2: int = 1) -> LazyArray:
    return apply("diagonal", [a], integers((offset, axis1, axis2)))


def sliding_window_view(x: LazyArray, window_shape: Any, axis: Any = None) -> LazyArray:
    lengths, axes = integers(window_shape), [*range(x.ndim)] if axis is None else integers(axis)
    if len(lengths) != len(axes):
        raise ValueError(f"sliding_window_view: {len(lengths)} lengths, but {len(axes)} axes")
    return apply("windows", [x], lengths + axes)


def roll(a: LazyArray, shift: Any, axis: Any = None) -> LazyArray:
    if axis is None:
        return reshape(roll(ravel(a), shift, 0), a.shape)
    shifts, axes = integers(shift), integers(axis)
    if len(shifts) != len(axes) and 1 not in (len(shifts), len(axes)):
        raise ValueError(f"roll: {len(shifts)} shifts, but {len(axes)} axes")
    count = len(axes) if len(shifts) == 1 else len(shifts)
    totals = [0] * a.ndim
    for k in range(count):
        totals[normalize_axis_index(axes[k % len(axes)], a.ndim)] += shifts[k % len(shifts)]
    totals = [total % max(n, 1) for total, n in zip(totals, a.shape, strict=True)]
    return apply("roll", [a], [*totals, *range(a.ndim)])


def fftshift(sign: int, x: LazyArray, axes: Any = None) -> LazyArray:
    chosen = [*range(x.ndim)] if axes is None else integers(axes)
    return roll(x, [sign * (x.shape[normalize_axis_index(k, x.ndim)] // 2) for k in chosen], chosen)


def tile(A: LazyArray, reps: Any) -> LazyArray:
    return apply("tile", [A], integers(reps))


def repeat(a: Any, repeats: Any, axis: int | None = None) -> LazyArray:
    """Many counts become an index array, so that one plan serves all with the same sum."""
    a = _lazy.asarray(a)
    if is_integer(repeats):
        return apply("repeat", [a], [axis, repeats])
    counts = np.asarray(repeats if isinstance(repeats, list | tuple) else _lazy.asarray(repeats))
    if counts.ndim > 1 or (counts.size and counts.dtype.kind not in "biu"):
        raise TypeError(f"repeat: the counts must be a list of integers, not {counts.dtype}")
    length = a.size if axis is None or not a.ndim else a.shape[normalize_axis_index(axis, a.ndim)]
    if _FEW < counts.size == length < 2**32:
        counts = np.ascontiguousarray(counts, np.int64)
        # A negative count is large too. Runs that long are better off as parts of a join.
        total = int(counts.sum()) if counts.view(np.uint64).max() < 2**31 else _LARGEST
        if total <= 1024 * length:
            positions = np.empty(total + 4, np.uint32)
            _core.repeated_positions(counts, positions)
            return take(a, positions[:total], axis, "clip")
    return apply("repeat", [a], [axis, *counts.ravel().tolist()])


def _pairs(name: str, value: Any, rank: int) -> list[Any]:
    grid = np.array(value.tolist() if isinstance(value, np.ndarray) else value, object)
    try:
        return [*np.broadcast_to(grid, (rank, 2))]
    except ValueError:
        raise ValueError(
            f"pad: {name} has shape {grid.shape}, which does not give a pair for each of {rank} axes"
        ) from None


def pad(array: LazyArray, pad_width: Any, mode: Any = "constant", **options: Any) -> LazyArray:
    rank, way = array.ndim, _choice("pad", "mode", mode, _PAD_MODES)
    if isinstance(pad_width, dict):
        given = {normalize_axis_index(k, rank): width for k, width in pad_width.items()}
        pad_width = [np.broadcast_to(given.get(k, 0), 2) for k in range(rank)]
    widths = [integers(pair) for pair in _pairs("pad_width", pad_width, rank)]
    words = [way, *(pair[0] for pair in widths), *(pair[1] for pair in widths)]
    if mode in ("reflect", "symmetric"):
        _choice("pad", "reflect_type", options.pop("reflect_type", "even"), ["even"])
    values = options.pop("constant_values", None) if mode == "constant" else None
    if options:
        raise ValueError(f"pad: mode {mode!r} takes no {', '.join(options)}")
    if isinstance(values, np.ndarray) and values.ndim:
        values = [[*row] if values.ndim > 1 else row for row in values]
    is_array = hasattr(values, "shape") and not isinstance(values, np.ndarray | np.generic)
    if not isinstance(values, list | tuple) and not is_array:
        return apply("pad", [array], words, b"" if values is None else _fill(array, values))
    apply("pad", [array], words)  # which checks the widths
    grid = [(values, values)] * rank if is_array else _pairs("constant_values", values, rank)
    for axis, (pair, fills) in enumerate(zip(widths, grid, strict=True)):
        before, after = (
            broadcast_to(
                values_for(array, fill), (*array.shape[:axis], n, *array.shape[axis + 1 :])
            )
            for n, fill in zip(pair, fills, strict=True)
        )
        array = concatenate([before, array, after], axis)
    return array


def take(a: Any, where: Any, axis: Any, mode: Any, fill_value: Any = None) -> LazyArray:
    a = _lazy.asarray(a)
    fill = b"" if fill_value is None else _fill(a, fill_value)
    words = [axis, _choice("take", "mode", mode, _INDEX_MODES)]
    return apply("take", [a if a.ndim else ravel(a), indices(where)], words, fill)


def take_along_axis(arr: Any, where: Any, axis: Any = -1) -> LazyArray:
    return apply("take_along_axis", [arr, indices(where)], [axis])


def concatenate(arrays: Iterable[Any], axis: int | None) -> LazyArray:
    return apply("concatenate", arrays, [axis])


def stack(arrays: Iterable[Any], axis: int) -> LazyArray:
    return apply("stack", arrays, [operator.index(axis)])


def rearrange(x: LazyArray, pattern: str, sizes: dict[str, int]) -> LazyArray:
    if any("\0" in word for word in (pattern, *sizes)):
        raise ValueError("rearrange: embedded null character")
    return apply(
        "rearrange", [x], integers([*sizes.values()]), "\0".join([pattern, *sizes]).encode()
    )


def astype(x: LazyArray, dtype: Any) -> LazyArray:
    code = code_for(dtype)
    if is_portable(code):
        return apply("cast", [x], [code])
    if code != x._code:
        raise TypeError(f"astype: a lazy array cannot be converted to {numpy_dtype(code)}")
    return x


def view(x: LazyArray, dtype: Any) -> LazyArray:
    code = code_for(dtype)
    if is_portable(code):
        return apply("reinterpret", [x], [code])
    return apply("reinterpret", [x, np.empty(0, numpy_dtype(code))])


_UNARY = "negative invert absolute conjugate rint round floor ceil".split()
_BINARY = """add subtract multiply divide floor_divide remainder bitwise_and bitwise_or bitwise_xor
left_shift right_shift less less_equal greater greater_equal equal not_equal minimum maximum""".split()
# The step and its integer for each of NumPy's functions that the language has.
ARITHMETIC = {name: ("unary", k) for k, name in enumerate(_UNARY)} | {
    name: ("binary", k) for k, name in enumerate(_BINARY)
}
COMPUTING = "unary", "binary", "where", "cast"
REFUSALS = TypeError, LimitError


def compute(name: str, *operands: Any) -> LazyArray:
    for x in operands:
        is_plain = type(x) in (np.ndarray, np.memmap) or isinstance(x, _core.Node)
        if not is_plain and getattr(x, "__array_ufunc__", None):
            raise TypeError(f"a {type(x).__name__} has its own arithmetic")
    if name == "where":
        return apply("where", operands)
    step, op = ARITHMETIC[name]
    return apply(step, operands, [op])


def clip(a: Any, low: Any, high: Any) -> LazyArray:
    """Bounds outside an integer dtype's range are no bounds, as in NumPy."""
    x = _lazy.asarray(a)
    if "int" in str(x.dtype):
        limits = np.iinfo(numpy_dtype(x._code).str[1:])
        low = None if type(low) is int and low <= limits.min else low
        high = None if type(high) is int and high >= limits.max else high
    x = x if low is None else compute("maximum", x, low)
    return x if high is None else compute("minimum", x, high)
