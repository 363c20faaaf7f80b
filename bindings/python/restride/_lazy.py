"""Lazy arrays: the nodes of a graph, with NumPy's methods and operators."""

from __future__ import annotations

import functools
import math
import operator
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin
from numpy.typing import DTypeLike, NDArray

from . import _ambiguity, _core, _pickling, _steps
from ._devices import DeviceLike
from ._dtypes import name_of, numpy_dtype, size_of
from ._labels import Keys, label_of, labelled
from ._libraries import LIBRARIES, TORCH

# NumPy's functions that stay lazy. _numpy_functions.py fills it.
LAZY_FUNCTIONS: dict[Callable[..., Any], Callable[..., Any]] = {}

# An ndarray's methods that only read it.
_EVALUATING = frozenset(
    """all any argmax argmin argpartition argsort choose compress cumprod cumsum dot item max mean
    min nonzero prod searchsorted std sum tobytes tofile tolist trace var""".split()
)
_SIGNS = {"add": "+", "subtract": "-", "multiply": "*", "divide": "/"}

step = _pickling.load_text  # the name that pickles from version 0.1 have


class LazyArray(_core.Node, NDArrayOperatorsMixin):
    """A chain of operations that has not run yet. `restride.asarray` starts one.

    It refers to the arrays that it came from, and reads them each time it is evaluated.
    NumPy's functions and methods that restride does not have evaluate it.
    """

    __slots__ = ("_label",)

    @property
    def dtype(self) -> Any:
        """The result's dtype: PyTorch's if the result is a tensor, and otherwise NumPy's."""
        return LIBRARIES[self._library].dtype(self._code)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def itemsize(self) -> int:
        return size_of(self._code)

    @property
    def nbytes(self) -> int:
        return self.size * self.itemsize

    def __len__(self) -> int:
        if not self.ndim:
            raise TypeError("an array of rank 0 has no length")
        return self.shape[0]

    def __iter__(self) -> Iterator[LazyArray]:
        return (self[k] for k in range(len(self)))

    def _scalar(self) -> Any:
        if self.ndim:
            raise TypeError(f"an array of shape {self.shape} is not a number")
        return np.asarray(self)[()]

    def __bool__(self) -> bool:
        return bool(np.asarray(self))

    def __int__(self) -> int:
        return int(self._scalar())

    def __index__(self) -> int:
        return operator.index(self._scalar())

    def __float__(self) -> float:
        return float(self._scalar())

    def __complex__(self) -> complex:
        return complex(self._scalar())

    def __format__(self, specification: str) -> str:
        return format(self._scalar(), specification) if specification else str(self)

    def __repr__(self) -> str:
        return f"LazyArray({label_of(self)}, shape={self.shape}, dtype={name_of(self._code)})"

    def __reduce__(self) -> tuple[Any, ...]:
        return _pickling.load, (_pickling.listed(self),)

    def __getitem__(self, key: Any) -> LazyArray:
        return labelled(_steps.subscript(self, key), "{}[{}]", (self, Keys(key)))

    def __setitem__(self, key: Any, values: Any) -> None:
        raise TypeError("a lazy array never changes: use x = x.at[key].set(values)")

    @property
    def at(self) -> _At:
        """`x.at[key].set(values)` is x after that assignment. Also add, multiply, min and max."""
        return _At(self)

    @property
    def T(self) -> LazyArray:
        return labelled(_steps.transpose(self), "{}.T", (self,))

    @property
    def mT(self) -> LazyArray:
        return labelled(_steps.swapaxes(self, -1, -2), "{}.mT", (self,))

    @property
    def real(self) -> LazyArray:
        return labelled(_steps.apply("real", [self]), "{}.real", (self,))

    @property
    def imag(self) -> LazyArray:
        return labelled(_steps.apply("imag", [self]), "{}.imag", (self,))

    def transpose(self, *axes: Any) -> LazyArray:
        if self._library == TORCH:
            _ambiguity.check_transpose(self, axes)
        result = _steps.transpose(self, axes[0] if len(axes) == 1 else axes or None)
        return labelled(result, ".transpose", (self, *axes))

    def swapaxes(self, axis1: int, axis2: int) -> LazyArray:
        return labelled(_steps.swapaxes(self, axis1, axis2), ".swapaxes", (self, axis1, axis2))

    def reshape(self, *shape: Any, order: str = "C") -> LazyArray:
        result = _steps.reshape(self, shape[0] if len(shape) == 1 else shape, order)
        return labelled(
            result, ".reshape", (self, *shape), {"order": order} if order == "F" else {}
        )

    def ravel(self, order: str = "C") -> LazyArray:
        return labelled(_steps.ravel(self, order), ".ravel", (self, order))

    flatten = ravel

    def squeeze(self, axis: Any = None) -> LazyArray:
        return labelled(_steps.squeeze(self, axis), ".squeeze", (self, axis))

    def diagonal(self, offset: int = 0, axis1: int = 0, axis2: int = 1) -> LazyArray:
        arguments = self, offset, axis1, axis2
        return labelled(_steps.diagonal(*arguments), ".diagonal", arguments)

    def repeat(self, *arguments: Any, **keywords: Any) -> LazyArray:
        """NumPy's repeat(repeats, axis=None)."""
        if self._library == TORCH and "axis" not in keywords:
            _ambiguity.check_repeat(self, (*arguments, *keywords.values()))
        result = _steps.repeat(self, *arguments, **keywords)
        return labelled(result, ".repeat", (self, *arguments), keywords)

    def take(
        self, indices: Any, axis: int | None = None, *, mode: str = "raise", fill_value: Any = None
    ) -> LazyArray:
        """NumPy's take, with the further modes "trim" and "fill"."""
        result = _steps.take(self, indices, axis, mode, fill_value)
        options = {} if mode == "raise" else {"mode": mode}
        return labelled(result, ".take", (self, indices, axis), options)

    def view(self, dtype: Any) -> LazyArray:
        """The bytes of the dense array, read as another dtype."""
        return labelled(_steps.view(self, dtype), ".view", (self, dtype))

    def astype(self, dtype: Any, *, copy: bool = True) -> Any:
        """Lazy among numbers. For other dtypes, NumPy converts the evaluated array."""
        try:
            return labelled(_steps.astype(self, dtype), ".astype", (self, dtype))
        except _steps.REFUSALS:
            return np.asarray(self).astype(dtype)

    def clip(self, min: Any = None, max: Any = None) -> Any:
        return np.clip(self, min, max)

    def conj(self) -> Any:
        return np.conjugate(self)

    conjugate = conj

    def round(self, decimals: int = 0) -> Any:
        return np.round(self, decimals)

    def copy(self) -> Any:
        """The evaluated array, which later changes to the inputs do not reach."""
        return self.evaluate()

    def __getattr__(self, name: str) -> Any:
        if name not in _EVALUATING:
            raise AttributeError(f"a lazy array has no attribute {name!r}", name=name, obj=self)
        return functools.partial(self._evaluated_method, name)

    def _evaluated_method(self, name: str, /, *arguments: Any, **keywords: Any) -> Any:
        if self._library == TORCH:
            _ambiguity.check_reading(name, arguments, keywords)
        return getattr(np.asarray(self), name)(*arguments, **keywords)

    def evaluate(self, out: Any = None, device: DeviceLike | None = None) -> Any:
        """Runs the chain. The arguments and the result are those of `restride.evaluate`."""
        return self._run(out, device)

    def explain(self, device: DeviceLike | None = None, *, json: bool = False) -> str:
        """What `evaluate` would do: the simplified maps, the boxes and the kernel for each."""
        return self._explain(device, json)

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        if copy is False:
            raise ValueError("a lazy array has no memory, so NumPy can only have a copy")
        out = np.empty(self.shape, numpy_dtype(self._code)) if self._library else None
        return np.asarray(self._run(out, None), dtype)

    def __array_function__(
        self, function: Callable[..., Any], types: Any, arguments: Any, keywords: Any
    ) -> Any:
        if function in LAZY_FUNCTIONS:
            result = LAZY_FUNCTIONS[function](*arguments, **keywords)
            if result is not NotImplemented:
                return labelled(result, function.__name__, arguments, keywords)
        return _call_evaluated(function, arguments, keywords)

    def __array_ufunc__(self, ufunc: Any, method: str, *arguments: Any, **keywords: Any) -> Any:
        name, first = ufunc.__name__, arguments[0]
        if method == "at" and isinstance(first, LazyArray):
            return NotImplemented  # it writes even to read-only arrays
        if [*keywords] == ["out"] and keywords["out"][0] is first and _is_computed(first):
            return _updated(first, ufunc(*arguments))
        if method == "__call__" and not keywords and ufunc is getattr(np, name, None):
            if name in _steps.ARITHMETIC:
                try:
                    label = f"({{}} {_SIGNS[name]} {{}})" if name in _SIGNS else name
                    return labelled(_steps.compute(name, *arguments), label, arguments)
                except _steps.REFUSALS:
                    pass
        return _call_evaluated(getattr(ufunc, method), arguments, keywords)


def _is_computed(x: Any) -> bool:
    """Whether NumPy would have made a new array, so that `x += 1` can change no input."""
    operation = x._parts()[0] if isinstance(x, LazyArray) else None
    return operation is not None and _core.operations[operation] in _steps.COMPUTING


def _updated(old: LazyArray, new: Any) -> Any:
    before, after = numpy_dtype(old._code), numpy_dtype(asarray(new)._code)
    if np.shape(new) != old.shape:
        raise ValueError(f"a result of shape {np.shape(new)} cannot replace {old.shape}")
    if not np.can_cast(after, before, "same_kind"):
        raise TypeError(f"a result of dtype {after} cannot replace {before}")
    return new if after == before else new.astype(before)


def _call_evaluated(function: Callable[..., Any], arguments: Any, keywords: Any) -> Any:
    found: list[LazyArray] = []
    arguments = _evaluated(arguments, found)
    keywords = {name: _evaluated(value, found) for name, value in keywords.items()}
    return function(*arguments, **keywords) if found else NotImplemented


def _evaluated(value: Any, found: list[LazyArray]) -> Any:
    if type(value) in (list, tuple):
        return type(value)(_evaluated(item, found) for item in value)
    if not isinstance(value, LazyArray):
        return value
    found.append(value)
    array = np.asarray(value)
    array.flags.writeable = False  # or what a function wrote there would be lost
    return array


class _At:
    def __init__(self, array: LazyArray) -> None:
        self._array = array

    def __getitem__(self, key: Any) -> _Selection:
        return _Selection(self._array, key)


class _Selection:
    def __init__(self, array: LazyArray, key: Any) -> None:
        self._array, self._key = array, key

    def _assign(self, op: str, values: Any) -> LazyArray:
        result = _steps.assign(self._array, self._key, values, op)
        return labelled(result, f"{{}}.at[{{}}].{op}({{}})", (self._array, Keys(self._key), values))

    def set(self, values: Any) -> LazyArray:
        return self._assign("set", values)

    def add(self, values: Any) -> LazyArray:
        return self._assign("add", values)

    def multiply(self, values: Any) -> LazyArray:
        return self._assign("multiply", values)

    def min(self, values: Any) -> LazyArray:
        return self._assign("min", values)

    def max(self, values: Any) -> LazyArray:
        return self._assign("max", values)


def asarray(array: Any) -> LazyArray:
    """A lazy array over any array, which is not copied.

    >>> x = asarray(np.arange(6)).reshape(2, 3)
    >>> np.roll(x, 1, axis=1).T.evaluate().tolist()
    [[2, 5], [0, 3], [1, 4]]
    """
    if type(array) is not np.ndarray:
        if isinstance(array, LazyArray):
            return array
        if isinstance(array, list | tuple | range):
            array = np.asarray(array)
    return LazyArray._leaf(array)
