"""Evaluating text and einops patterns, at once or through a plan."""

import operator
import sys
from typing import Any

import numpy as np

from . import _core, _steps
from ._devices import DeviceLike
from ._dtypes import Shape, name_of
from ._errors import NeedsRecording
from ._labels import labelled
from ._libraries import LIBRARIES, TORCH
from ._operands import Example

_FLAGS = {"unique_indices": 1, "valid_indices": 2, "any_order": 16}
_DEFAULTS = (0, 0, 0)


def _operators() -> Any:
    from . import operators

    return operators


def evaluate(text: str, /, out: Any = None, device: DeviceLike | None = None, **inputs: Any) -> Any:
    """The value of an expression over the named inputs: an array, or a tuple of them.

    `out` takes the result, and is returned. It may be strided, or overlap the inputs, and is a
    sequence if there are several results. With no `device`, the work runs where the data is.

    >>> evaluate("roll(x, 1, axis=1).T", x=np.arange(4).reshape(2, 2)).tolist()
    [[1, 3], [0, 2]]
    """
    # torch.compile reads this code, and cannot follow a call into C.
    if "torch" not in sys.modules or not sys.modules["torch"].compiler.is_dynamo_compiling():
        try:
            return _core.evaluate(text, inputs, out, device)
        except NeedsRecording:
            pass
    return _operators().evaluate(text, inputs, out, device, _DEFAULTS)


def rearrange(x: Any, pattern: str, /, out: Any = None, **sizes: int) -> Any:
    """einops' rearrange, as a new dense array. New axes on the right repeat the data.

    A list of arrays is stacked first, in the same pass. A lazy array gives a lazy array. `out`
    takes the result, unless it is an integer: then it is the length of an axis of that name.

    >>> rearrange(np.arange(6), "(h w) -> w h", w=3).tolist()
    [[0, 3], [1, 4], [2, 5]]
    """
    if out is not None and isinstance(out, int | np.integer):
        out, sizes = None, {**sizes, "out": operator.index(out)}
    if "torch" not in sys.modules or not sys.modules["torch"].compiler.is_dynamo_compiling():
        try:
            result = _core.rearrange(x, pattern, sizes, out)
        except NeedsRecording:
            pass
        else:
            return _rearrange_lazily(x, pattern, sizes, out) if result is NotImplemented else result
    return _operators().rearrange(x, pattern, sizes, out)


def repeat(x: Any, pattern: str, /, out: Any = None, **sizes: int) -> Any:
    """einops' repeat, which `rearrange` also is.

    >>> repeat(np.arange(2), "w -> (w r)", r=2).tolist()
    [0, 0, 1, 1]
    """
    return rearrange(x, pattern, out, **sizes)


def _rearrange_lazily(x: Any, pattern: str, sizes: dict[str, int], out: Any) -> Any:
    whole = _steps.stack(x, 0) if isinstance(x, list | tuple) else x
    result = labelled(_steps.rearrange(whole, pattern, sizes), "rearrange", (x, pattern), sizes)
    return result if out is None else result.evaluate(out)


def _example_of(value: Any, name: str) -> Any:
    """The same to a plan as `value`, but with no data."""
    if type(value) in (bool, int, float, complex):
        return value
    if isinstance(value, tuple) and all(isinstance(item, int | np.integer) for item in value):
        return value
    if isinstance(value, list | tuple) and _core.is_several(value):
        return (tuple if isinstance(value, tuple) else list)(_example_of(x, name) for x in value)
    if _steps.is_integer(value) and not isinstance(value, np.generic):
        return operator.index(value)
    return Example(*_core.layout(value, name)[:3])


def _forms_of(example: Any) -> list[tuple[Shape, int]]:
    if isinstance(example, list | tuple):
        items = [] if all(isinstance(item, int | np.integer) for item in example) else example
        return [form for item in items for form in _forms_of(item)]
    code, shape = _core.layout(example, "the input")[:2]
    return [(shape, code)]


class Plan(_core.Runner):
    """An expression that is planned once, for inputs like the examples given here.

    Call it with the inputs, by name or in the order given here, and optionally `out`. Their shapes
    and dtypes must be those of the examples, which are neither read nor kept. Other strides are
    planned when they first come. Threads may share a plan.

    `threads` limits the CPU threads, and `workspace_budget` the bytes of memory that a run may
    take. `unique_indices` promises that no assignment selects a position twice, and `valid_indices`
    that every index is in range. `any_order` lets a GPU add floats at one position in any order.

    >>> plan = Plan("x.T", x=np.empty((1, 2), int))
    >>> plan(np.array([[5, 6]])).tolist()
    [[5], [6]]
    """

    def __init__(
        self,
        text: str,
        /,
        out: Any = None,
        device: DeviceLike | None = None,
        *,
        threads: int = 0,
        workspace_budget: int | None = None,
        unique_indices: bool = False,
        valid_indices: bool = False,
        any_order: bool = False,
        **inputs: Any,
    ) -> None:
        if workspace_budget is not None and operator.index(workspace_budget) < 0:
            raise ValueError(f"a plan cannot have a workspace_budget of {workspace_budget} bytes")
        chosen = dict(zip(_FLAGS, (unique_indices, valid_indices, any_order), strict=True))
        self._text, self._device = text, device
        self._settings = {"threads": threads, "workspace_budget": workspace_budget} | chosen
        self._options = (
            sum(flag for name, flag in _FLAGS.items() if chosen[name]),
            min(operator.index(threads), 1 << 30),
            # To the library, 0 is no limit.
            0 if workspace_budget is None else min(max(workspace_budget, 1), sys.maxsize),
        )
        super().__init__(text, tuple(inputs), device, self._options)
        self._results, self._is_sequence = self._prepare(*inputs.values(), out=out)
        self._examples = {name: _example_of(value, name) for name, value in inputs.items()}
        self._names = tuple(inputs)
        if type(self) is Plan and any(library == TORCH for _, _, library in self._results):
            self.__class__ = _TensorPlan

    def _bind(self, inputs: tuple[Any, ...], named: dict[str, Any] | None) -> dict[str, Any]:
        given = {**dict(zip(self._names, inputs)), **(named or {})}
        names = [name for name in given if name != "out"]
        if sorted(names) != sorted(self._names) or len(given) != len(inputs) + len(named or {}):
            raise TypeError(f"the plan takes the inputs {self._names}")
        return {name: given[name] for name in self._names}

    def _check(self, inputs: tuple[Any, ...], named: dict[str, Any] | None) -> None:
        for name, value in self._bind(inputs, named).items():
            given, planned = _forms_of(_example_of(value, name)), _forms_of(self._examples[name])
            if len(given) != len(planned):
                raise ValueError(
                    f"{name} has {len(given)} arrays, but the plan is for {len(planned)}"
                )
            for (shape, code), (planned_shape, planned_code) in zip(given, planned, strict=True):
                if shape != planned_shape:
                    raise ValueError(
                        f"{name} has shape {shape}, but the plan is for {planned_shape}"
                    )
                if code != planned_code:
                    raise TypeError(
                        f"{name} has dtype {name_of(code)}, "
                        f"but the plan is for {name_of(planned_code)}"
                    )

    def _through_operator(self, inputs: tuple[Any, ...], named: dict[str, Any] | None) -> Any:
        out = (named or {}).get("out")
        given = self._bind(inputs, named)
        return _operators().evaluate(self._text, given, out, self._device, self._options)

    def _record(self, inputs: tuple[Any, ...], named: dict[str, Any] | None) -> Any:
        if not sys.modules["torch"].compiler.is_compiling():  # whose shapes may be symbols
            self._check(inputs, named)
        return self._through_operator(inputs, named)

    @property
    def shape(self) -> Any:
        """The result's shape, or a tuple with that of each result."""
        shapes = tuple(shape for _, shape, _ in self._results)
        return shapes if self._is_sequence else shapes[0]

    @property
    def dtype(self) -> Any:
        """The result's dtype, or a tuple with that of each result."""
        dtypes = tuple(LIBRARIES[library].dtype(code) for code, _, library in self._results)
        return dtypes if self._is_sequence else dtypes[0]

    def explain(self, *, json: bool = False) -> str:
        """The simplified maps, the boxes and the kernel for each, for the examples' layouts."""
        return self._explain(bool(json))

    def __repr__(self) -> str:
        inputs = "".join(f", {name}={example!r}" for name, example in self._examples.items())
        return f"Plan({self._text!r}{inputs})"

    def __reduce__(self) -> tuple[Any, ...]:
        """Another process plans anew."""
        return _replan, (self._text, {"device": self._device} | self._settings, {}, self._examples)


class _TensorPlan(Plan):
    """A plan whose call torch.compile can read."""

    def __call__(self, /, *inputs: Any, **named: Any) -> Any:
        torch = sys.modules.get("torch")
        if torch is not None and torch.compiler.is_dynamo_compiling():
            return self._through_operator(inputs, named)
        return _core.Runner.__call__(self, *inputs, **named)


def _replan(
    text: str,
    options: dict[str, Any],
    arrays: dict[str, tuple[Shape, Any]],
    examples: dict[str, Any] | None = None,
) -> Plan:
    """Pickles from version 0.1 have a shape and a dtype for each input, and no examples."""
    # Memory that is never touched costs nothing.
    made: dict[str, Any] = {name: np.empty(shape, dtype) for name, (shape, dtype) in arrays.items()}
    return Plan(text, **options, **made, **(examples or {}))
