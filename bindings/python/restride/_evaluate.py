"""Evaluating text, at once or through a plan."""

import functools
import operator
from typing import Any

import numpy as np

from . import _core
from ._devices import DeviceLike, device_at, handle_of
from ._dtypes import name_of, numpy_dtype
from ._layout import Shape, layout_of, read_signature
from ._routines import CACHE_SIZE, Program, Runner, gives_one_array, results_of, routine_for

_UNIQUE_INDICES, _VALID_INDICES = 1, 2


def _not_text(text: object) -> TypeError:
    return TypeError(f"the expression must be a string, not {type(text).__name__}")


def _program(text: str, names: tuple[str, ...], device: DeviceLike | None) -> Program:
    return Program(text, names, 0 if device is None else handle_of(device))


@functools.lru_cache(maxsize=CACHE_SIZE)
def _runner(text: str, device: DeviceLike | None, *names: str) -> Runner:
    return Runner(_program(text, names, device))


def evaluate(text: str, /, out: Any = None, device: DeviceLike | None = None, **inputs: Any) -> Any:
    """The value of an expression over the named arrays: an array, or a tuple of them.

    `out` takes the result, and is returned. It may be strided, or one of the inputs, and is a
    sequence if there are several results. With no `device`, the work runs where the data is.

    >>> evaluate("roll(x, 1, axis=1).T", x=np.arange(4).reshape(2, 2)).tolist()
    [[1, 3], [0, 2]]
    """
    if not isinstance(text, str):
        raise _not_text(text)
    return _runner(text, device, *inputs)(*inputs.values(), out=out)


class Plan(Runner):
    """An expression that is planned once, for arrays like the examples given here.

    Call it with the inputs, by name or in the order given here, and optionally `out`. Their shapes
    and dtypes must be those of the examples, which are neither read nor kept. Other strides are
    planned when they first come. Threads may share a plan.

    `threads` limits the CPU threads. `unique_indices` promises that no assignment selects a
    position twice, and `valid_indices` that every index is in range.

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
        unique_indices: bool = False,
        valid_indices: bool = False,
        **inputs: Any,
    ) -> None:
        if not isinstance(text, str):
            raise _not_text(text)
        flags = _UNIQUE_INDICES * bool(unique_indices) | _VALID_INDICES * bool(valid_indices)
        program = _program(text, tuple(inputs), device)
        super().__init__(program._replace(flags=flags, threads=operator.index(threads)))
        self._inputs = [layout_of(array, name) for name, array in inputs.items()]
        self._results = results_of(program, self._inputs)
        self._single = len(self._results) == 1 and gives_one_array(program, self._inputs)
        # A plan's own routines must survive whatever else passes through the shared cache.
        self._routines: dict[bytes, _core.Routine] = {}
        self._first = self._prepare(*inputs.values(), out=out)

    def _compile(self, signature: bytes) -> _core.Routine:
        routine = self._routines.get(signature)
        if routine is None:
            self._check_inputs(signature)
            routine = routine_for(self._program, signature)
            if len(self._routines) < CACHE_SIZE:
                self._routines[signature] = routine
        return routine

    def _check_inputs(self, signature: bytes) -> None:
        layouts = read_signature(signature)
        for name, planned, given in zip(self._program.names, self._inputs, layouts, strict=False):
            if given.shape != planned.shape:
                raise ValueError(
                    f"{name} has shape {given.shape}, but the plan is for {planned.shape}"
                )
            if given.code != planned.code:
                raise TypeError(
                    f"{name} has dtype {name_of(given.code)}, "
                    f"but the plan is for {name_of(planned.code)}"
                )

    @property
    def shape(self) -> Any:
        """The result's shape, or a tuple with that of each result."""
        shapes = tuple(result.shape for result in self._results)
        return shapes[0] if self._single else shapes

    @property
    def dtype(self) -> Any:
        """The result's dtype, or a tuple with that of each result."""
        dtypes = tuple(result.library.dtype(result.code) for result in self._results)
        return dtypes[0] if self._single else dtypes

    def explain(self, *, json: bool = False) -> str:
        """The simplified maps, the boxes and the kernel for each, for the examples' layouts."""
        return self._first.explain(bool(json))

    def __repr__(self) -> str:
        inputs = "".join(
            f", {name}=<{name_of(x.code)} {x.shape}>"
            for name, x in zip(self._program.names, self._inputs, strict=True)
        )
        return f"Plan({self._program.text!r}{inputs})"

    def __reduce__(self) -> tuple[Any, ...]:
        """Handles and codes hold only in this process, so another plans anew."""
        program = self._program
        options = {
            "device": device_at(program.device) if program.device else None,
            "threads": program.threads,
            "unique_indices": bool(program.flags & _UNIQUE_INDICES),
            "valid_indices": bool(program.flags & _VALID_INDICES),
        }
        inputs = [(x.shape, numpy_dtype(x.code)) for x in self._inputs]
        return _replan, (program.text, options, dict(zip(program.names, inputs, strict=True)))


def _replan(text: str, options: dict[str, Any], inputs: dict[str, tuple[Shape, Any]]) -> Plan:
    # Memory that is never touched costs nothing.
    examples = {name: np.empty(shape, dtype) for name, (shape, dtype) in inputs.items()}
    return Plan(text, **(options | examples))
