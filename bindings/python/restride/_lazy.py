"""Lazy arrays. Each holds the text of one step, and evaluation makes one program of them all."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin
from numpy.typing import DTypeLike, NDArray

from . import _core
from ._devices import DeviceLike, handle_of
from ._dtypes import name_of, numpy_dtype
from ._layout import Shape, layout_of
from ._libraries import LIBRARIES
from ._routines import Program, Result, Runner, runner_for
from ._spelling import Operand, Text, attribute, call, subscript

# A list of indices up to this long goes into the text, where the planner can simplify it.
_SHORT_LIST = 64
_LABEL_LENGTH = 240

# NumPy's functions that stay lazy. _numpy_functions.py fills it.
LAZY_FUNCTIONS: dict[Callable[..., Any], Callable[..., Any]] = {}


class LazyArray(Operand, NDArrayOperatorsMixin):
    """A chain of index operations that has not run yet. `restride.asarray` starts one.

    It refers to the arrays that it came from, and reads them each time it is evaluated.
    Arithmetic, and NumPy's functions that restride does not have, evaluate it.
    """

    __slots__ = ("_label", "_result", "_source", "_text")

    def __init__(self, result: Result, label: str, text: Text, source: object = None) -> None:
        self._result, self._label, self._text, self._source = result, label, text, source

    @property
    def shape(self) -> Shape:
        return self._result.shape

    @property
    def dtype(self) -> Any:
        """The result's dtype: PyTorch's if the result is a tensor, and otherwise NumPy's."""
        return self._result.library.dtype(self._result.code)

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("an array of rank 0 has no length")
        return self.shape[0]

    def __iter__(self) -> Iterator[LazyArray]:
        return (self[k] for k in range(len(self)))

    def __bool__(self) -> bool:
        return bool(np.asarray(self))

    def __repr__(self) -> str:
        return f"LazyArray({self._label}, shape={self.shape}, dtype={name_of(self._result.code)})"

    def __reduce__(self) -> tuple[Any, ...]:
        return (step, (self._text,)) if self._text else (asarray, (self._source,))

    def __getitem__(self, key: Any) -> LazyArray:
        return step(subscript(self, _keys(key)))

    def __setitem__(self, key: Any, values: Any) -> None:
        raise TypeError("a lazy array never changes: use x = x.at[key].set(values)")

    @property
    def at(self) -> _At:
        """`x.at[key].set(values)` is x after that assignment. Also add, multiply, min and max."""
        return _At(self)

    @property
    def T(self) -> LazyArray:
        return step(attribute(self, "T"))

    @property
    def mT(self) -> LazyArray:
        return step(attribute(self, "mT"))

    def _method(self, name: str, /, *arguments: Any, **keywords: Any) -> LazyArray:
        return step(attribute(self, call(name, *arguments, **keywords)))

    def transpose(self, *axes: Any) -> LazyArray:
        return self._method("transpose", *axes)

    def swapaxes(self, axis1: int, axis2: int) -> LazyArray:
        return self._method("swapaxes", axis1, axis2)

    def reshape(self, *shape: Any, order: str = "C") -> LazyArray:
        return self._method("reshape", *shape, **({} if order == "C" else {"order": order}))

    def ravel(self, order: str = "C") -> LazyArray:
        return self._method("ravel", order)

    flatten = ravel

    def squeeze(self, axis: Any = None) -> LazyArray:
        return self._method("squeeze", axis)

    def diagonal(self, offset: int = 0, axis1: int = 0, axis2: int = 1) -> LazyArray:
        return self._method("diagonal", offset, axis1, axis2)

    def repeat(self, repeats: Any, axis: int | None = None) -> LazyArray:
        return self._method("repeat", repeats, axis)

    def take(
        self, indices: Any, axis: int | None = None, *, mode: str = "raise", fill_value: Any = None
    ) -> LazyArray:
        """NumPy's take, with the further modes "trim" and "fill"."""
        options = {} if mode == "raise" else {"mode": mode}
        if fill_value is not None:
            options["fill_value"] = fill_value
        return self._method("take", as_indices(indices), axis, **options)

    def _runner(self, device: DeviceLike | None) -> tuple[Runner, list[object]]:
        program, sources = _flatten(self)
        placed = program if device is None else program._replace(device=handle_of(device))
        return runner_for(placed), sources

    def evaluate(self, out: Any = None, device: DeviceLike | None = None) -> Any:
        """Runs the chain. The arguments and the result are those of `restride.evaluate`."""
        runner, sources = self._runner(device)
        return runner(*sources, out=out)

    def explain(self, device: DeviceLike | None = None, *, json: bool = False) -> str:
        """What `evaluate` would do: the simplified maps, the boxes and the kernel for each."""
        runner, sources = self._runner(device)
        return runner._prepare(*sources).explain(bool(json))

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        if copy is False:
            raise ValueError("a lazy array has no memory, so NumPy can only have a copy")
        result = self.evaluate(np.empty(self.shape, numpy_dtype(self._result.code)))
        return np.asarray(result, dtype)

    def __array_function__(
        self, function: Callable[..., Any], types: Any, arguments: Any, keywords: Any
    ) -> Any:
        if function in LAZY_FUNCTIONS:
            return LAZY_FUNCTIONS[function](*arguments, **keywords)
        return _call_evaluated(function, arguments, keywords)

    def __array_ufunc__(self, ufunc: Any, method: str, *arguments: Any, **keywords: Any) -> Any:
        if method == "at" and isinstance(arguments[0], LazyArray):
            return NotImplemented  # it writes even to read-only arrays
        return _call_evaluated(getattr(ufunc, method), arguments, keywords)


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
        return _Selection(self._array, subscript(call("at", self._array), _keys(key)))


class _Selection:
    def __init__(self, array: LazyArray, text: Text) -> None:
        self._array, self._text = array, text

    def _assign(self, op: str, values: Any) -> LazyArray:
        return step(attribute(self._text, call(op, as_values(values, self._array))))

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
    if isinstance(array, LazyArray):
        return array
    if isinstance(array, list | tuple | range):
        array = np.asarray(array)
    layout = layout_of(array)
    result = Result(layout.code, layout.shape, LIBRARIES[layout.library])
    return LazyArray(result, _outline(result), Text(), array)


def as_indices(value: Any) -> Any:
    """A constant as it is, and an array as an operand, so that one plan serves any indices."""
    if isinstance(value, list | tuple | range):
        array = np.asarray(value)
        return array.tolist() if array.size <= _SHORT_LIST else asarray(array)
    is_array = hasattr(value, "shape") or hasattr(value, "__dlpack__") or hasattr(value, "__len__")
    return asarray(value) if is_array and not isinstance(value, np.generic | str | bytes) else value


def as_values(value: Any, array: LazyArray) -> Any:
    """What is to be written into `array`: a constant if the language has one, or an operand."""
    if isinstance(value, int | float | str | bytes):
        return value
    if isinstance(value, np.generic) and value.dtype.kind in "biuf" and value.itemsize <= 8:
        return value
    if isinstance(value, np.generic | complex | list | tuple):
        return asarray(np.asarray(value, numpy_dtype(array._result.code)))
    return asarray(value)


def _keys(key: Any) -> list[Any]:
    return [as_indices(item) for item in (key if isinstance(key, tuple) else [key])]


def _outline(result: Result) -> str:
    return f"<{name_of(result.code)} {result.shape}>"


def _operands(text: Text) -> list[LazyArray]:
    return [piece for piece in text if isinstance(piece, LazyArray)]


def _join(text: Text, name: Callable[[LazyArray], str]) -> str:
    return "".join(name(piece) if isinstance(piece, LazyArray) else str(piece) for piece in text)


def step(text: Text) -> LazyArray:
    """The lazy array that `text` says. A mistake in it is raised now, not at evaluation."""
    operands = {id(x): x._result for x in _operands(text)}
    names = {key: f"x{k or ''}" for k, key in enumerate(operands)}
    inputs = tuple((names[key], x.code, x.shape, ()) for key, x in operands.items())
    ((code, shape),) = _core.infer(inputs, (), _join(text, lambda x: names[id(x)]))
    library = next((x.library for x in operands.values() if x.code == code), LIBRARIES[0])
    label = _join(text, lambda x: x._label)
    if len(label) > _LABEL_LENGTH:
        label = f"{label[: _LABEL_LENGTH // 2]} ... {label[-_LABEL_LENGTH // 3 :]}"
    return LazyArray(Result(code, shape, library), label, text)


def _flatten(last: LazyArray) -> tuple[Program, list[object]]:
    """Each step is defined once however often it is used, and a chain may have any length."""
    names: dict[int, str] = {}
    inputs: dict[int, tuple[str, object]] = {}
    definitions: list[tuple[str, str]] = []
    pending = [last]
    while pending:
        x = pending.pop()
        if id(x) in names:
            continue
        waiting = [operand for operand in _operands(x._text) if id(operand) not in names]
        if waiting:
            pending += [x, *reversed(waiting)]
        elif x._text:
            names[id(x)] = f"t{len(definitions)}"
            definitions.append((names[id(x)], _join(x._text, lambda operand: names[id(operand)])))
        else:
            names[id(x)] = inputs.setdefault(id(x._source), (f"x{len(inputs)}", x._source))[0]
    declared = tuple(name for name, _ in inputs.values())
    program = Program(names[id(last)], declared, definitions=tuple(definitions))
    return program, [source for _, source in inputs.values()]


@functools.lru_cache(maxsize=256, typed=True)
def _rearranger(pattern: str, /, **sizes: int) -> Runner:
    text = call("rearrange", Text(["x"]), pattern, **sizes)
    return Runner(Program(_join(text, repr), ("x",)))


def rearrange(x: Any, pattern: str, /, **sizes: int) -> Any:
    """einops' rearrange, as a new dense array. New axes on the right repeat the data.

    A list of arrays is stacked first, in the same pass. A lazy array gives a lazy array.

    >>> rearrange(np.arange(6), "(h w) -> w h", w=3).tolist()
    [[0, 3], [1, 4], [2, 5]]
    """
    if isinstance(x, LazyArray):
        return step(call("rearrange", x, pattern, **sizes))
    if not isinstance(x, list | tuple):
        return _rearranger(pattern, **sizes)(x)
    result = rearrange(step(call("stack", [asarray(part) for part in x])), pattern, **sizes)
    return result if any(isinstance(part, LazyArray) for part in x) else result.evaluate()
