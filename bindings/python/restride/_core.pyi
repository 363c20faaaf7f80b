"""The extension module.

A `code` is an rst_dtype. A device's `handle` and a `queue` are addresses. A `library` is a place in
_libraries.LIBRARIES. Options are a plan's flags, threads and workspace budget.
"""

from collections.abc import Callable
from typing import Any, Self, TypeAlias, final

from numpy.typing import NDArray

_Axes: TypeAlias = tuple[int, ...]
_Options: TypeAlias = tuple[int, int, int]
# The code, shape and library of each result, and whether they are a sequence.
_Results: TypeAlias = tuple[tuple[tuple[int, _Axes, int], ...], bool]

version: str
operations: tuple[str, ...]  # the names of a node's operations

@final
class View:
    @property
    def owner(self) -> Any: ...

class Node:
    @classmethod
    def _leaf(cls, array: object, /) -> Self: ...
    @classmethod
    def _apply(
        cls, operation: int, operands: tuple[Any, ...], integers: tuple[Any, ...], data: bytes, /
    ) -> Self: ...
    def _parts(self) -> tuple[int | None, tuple[Any, ...], _Axes, bytes]: ...
    def _repr_svg_(self) -> str | None: ...
    def _run(self, out: Any, device: object, /) -> Any: ...
    def _explain(self, device: object, json: bool, /) -> str: ...
    @property
    def shape(self) -> _Axes: ...
    @property
    def ndim(self) -> int: ...
    @property
    def _code(self) -> int: ...
    @property
    def _library(self) -> int: ...

class Runner:
    """A subclass has _check() for inputs unlike the examples, and _record() for PyTorch."""

    def __init__(
        self, text: str, names: tuple[str, ...], device: object, options: _Options, /
    ) -> None: ...
    def __call__(self, /, *inputs: Any, out: Any = None, **named: Any) -> Any: ...
    def _prepare(self, /, *inputs: Any, out: Any = None, **named: Any) -> _Results: ...
    def _explain(self, json: bool, /) -> str: ...

def connect(
    *,
    ndarray: type,
    generic: type,
    integer: type,
    empty: Callable[..., Any],
    codes: dict[Any, int],
    exceptions: dict[int, type[Exception]],
    recorded: type[Exception],
    adapt: Callable[[Any, str, int], object],
    allocate: Callable[[int, int, _Axes, View, int], object],
    finish: Callable[[int, Any], object],
    numpy_dtype: Callable[[int], object],
    describe_dtype: Callable[[int], object],
    queue_for: Callable[[Any], int],
    unify_mappings: Callable[[list[Any]], list[Any]],
    settle_threads: Callable[[], None],
) -> None: ...
def layout(array: object, name: str, /) -> tuple[int, _Axes, int, int]: ...  # ..., library, queue
def wrap(
    code: int,
    shape: _Axes,
    library: int,
    queue: int = 0,
    owner: object = None,
    address: int = 0,
    strides: _Axes | None = None,  # in elements
    root: object = None,  # what holds the memory, if that may be a mapped file
    read_only: bool = False,
    /,
) -> View: ...
def allocate(code: int, shape: _Axes, library: int, queue: int, nbytes: int, /) -> View: ...
def borrow(capsule: object, library: int, immutable: bool, queue: int = 0, /) -> View: ...
def check_reach(device_type: int, device_id: int, /) -> None: ...
def export(view: View, device: tuple[int, int], versioned: bool, copied: bool, /) -> object: ...
def list_devices() -> tuple[int, ...]: ...
def select_device(selector: str, /) -> int: ...
def device_info(handle: int, /) -> tuple[int, int, dict[str, Any]]: ...  # parent, index, the rest
def new_queue(handle: int, /) -> int: ...
def adopt_queue(backend: str, platform: int, device: int, context: int, /) -> int: ...
def queue_device(queue: int, /) -> int: ...
def set_threads(count: int, settled: bool, /) -> None: ...
def get_threads() -> int: ...
def cache_info() -> tuple[int, int]: ...  # the plans held, and those ever made
def evaluate(text: str, inputs: dict[str, Any], out: Any, device: object, /) -> Any: ...
def rearrange(x: Any, pattern: str, sizes: dict[str, Any], out: Any, /) -> Any: ...
def is_several(value: object, /) -> bool: ...  # inputs, rather than the elements of one
def infer(text: str, inputs: dict[str, Any], /) -> _Results: ...
def operate(
    text: str,
    inputs: dict[str, Any],
    device: object,
    options: _Options,
    gradients: tuple[Any, ...] = ...,  # of the results; then this gives those of the wanted arrays
    wanted: _Axes = ...,  # their places among the inputs that are arrays, in rising order
    /,
) -> Any: ...
def repeated_positions(counts: NDArray[Any], positions: NDArray[Any], /) -> None: ...
