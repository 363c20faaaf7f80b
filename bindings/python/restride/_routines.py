"""Planning a program for the layouts of a call, and the caches of such plans."""

import functools
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

from . import _core
from ._devices import handle_of, queue_of
from ._dtypes import name_of, size_of
from ._layout import Layout, Shape, read_signature
from ._libraries import LIBRARIES, Library

CACHE_SIZE = 256

# Calls whose operands total less keep the GIL. They take a microsecond or so, and taking the GIL
# back from a busy thread takes up to 5 ms.
_BRIEF_BYTES = 16384


class Program(NamedTuple):
    """All that a plan depends on, but for the layouts."""

    text: str
    names: tuple[str, ...]
    device: int = 0  # a handle; 0 is wherever the data is
    definitions: tuple[tuple[str, str], ...] = ()  # names for texts, which later ones may use
    flags: int = 0
    threads: int = 0


class Result(NamedTuple):
    code: int
    shape: Shape
    library: Library


def _declared(program: Program, inputs: Sequence[Layout]) -> Any:
    return tuple(
        (n, x.code, x.shape, x.strides) for n, x in zip(program.names, inputs, strict=True)
    )


def results_of(program: Program, inputs: Sequence[Layout]) -> list[Result]:
    """Each result is made in the library of the first input that has its dtype."""
    libraries = {x.code: LIBRARIES[x.library] for x in reversed(inputs)}
    found = _core.infer(_declared(program, inputs), program.definitions, program.text)
    return [Result(code, shape, libraries.get(code, LIBRARIES[0])) for code, shape in found]


def gives_one_array(program: Program, inputs: Sequence[Layout]) -> bool:
    """False for a tuple or a split, even of one part. Those have no attribute T."""
    probe = "(" + program.text.removeprefix("\ufeff") + "\n).T"
    try:
        _core.infer(_declared(program, inputs), program.definitions, probe)
    except (TypeError, SyntaxError):
        return False
    return True


def _check_outputs(outputs: Sequence[Layout], results: Sequence[Result]) -> None:
    if len(outputs) != len(results):
        raise ValueError(f"the expression gives {len(results)} arrays, but out has {len(outputs)}")
    for k, (output, result) in enumerate(zip(outputs, results, strict=True)):
        name = f"out[{k}]" if len(results) > 1 else "out"
        if output.shape != result.shape:
            raise ValueError(f"{name} has shape {output.shape}, but the result has {result.shape}")
        if output.code != result.code:
            given, wanted = name_of(output.code), name_of(result.code)
            raise TypeError(f"{name} has dtype {given}, but the result has {wanted}")


def _finish_all(results: Sequence[Result], written: tuple[Any, ...]) -> tuple[Any, ...]:
    return tuple(r.library.finish(array) for r, array in zip(results, written, strict=True))


def _finisher(results: Sequence[Result], single: bool) -> Any:
    library = results[0].library
    if not single:
        return functools.partial(_finish_all, results)
    if type(library).finish is Library.finish:
        return None
    return lambda written: library.finish(written[0])


@functools.lru_cache(maxsize=CACHE_SIZE)
def routine_for(program: Program, signature: bytes) -> _core.Routine:
    layouts = read_signature(signature)
    inputs, outputs = layouts[: len(program.names)], layouts[len(program.names) :]
    results = results_of(program, inputs)
    cpu = handle_of("cpu")
    device = program.device or next((x.device for x in layouts if x.device not in (0, cpu)), cpu)
    allocators, finish = [], None
    if outputs:
        _check_outputs(outputs, results)
    else:
        allocators = [r.library.allocator(r.code, r.shape, device) for r in results]
        finish = _finisher(results, len(results) == 1 and gives_one_array(program, inputs))
    operands: list[Layout | Result] = [*inputs, *results]
    nbytes = sum(math.prod(x.shape) * size_of(x.code) for x in operands)
    return _core.Routine(
        (_declared(program, inputs), program.definitions, program.text),
        tuple((x.alias, x.strides) for x in outputs),
        queue_of(device),
        program.flags,
        program.threads,
        tuple(allocators),
        finish,
        device == cpu and nbytes < _BRIEF_BYTES,
    )


class Runner(_core.Runner):
    """Runs a program on arrays of any layout."""

    def __init__(self, program: Program) -> None:
        super().__init__(program.names)
        self._program = program

    def _compile(self, signature: bytes) -> _core.Routine:
        return routine_for(self._program, signature)


runner_for = functools.lru_cache(maxsize=CACHE_SIZE)(Runner)
