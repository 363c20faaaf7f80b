"""The extension module. A `code` is an rst_dtype, and a `handle` is a device's address."""

from collections.abc import Callable
from typing import Any, TypeAlias, final

_Axes: TypeAlias = tuple[int, ...]
_Inputs: TypeAlias = tuple[tuple[str, int, _Axes, _Axes], ...]  # name, code, shape, strides
_Definitions: TypeAlias = tuple[tuple[str, str], ...]  # name, text

version: str

@final
class View: ...

@final
class Routine:
    def __new__(
        cls,
        source: tuple[_Inputs, _Definitions, str],
        destinations: tuple[tuple[int, _Axes], ...],  # alias, strides
        queue: object,
        flags: int,
        threads: int,
        allocators: tuple[Callable[[], object], ...],
        finish: Callable[[tuple[Any, ...]], object] | None,
        brief: bool,
        /,
    ) -> Routine: ...
    def explain(self, json: bool, /) -> str: ...

class Runner:
    def __init__(self, names: tuple[str, ...], /) -> None: ...
    def __call__(self, /, *inputs: Any, out: Any = None, **named: Any) -> Any: ...
    def _prepare(self, /, *inputs: Any, out: Any = None, **named: Any) -> Routine: ...

def connect(
    ndarray: type,
    codes: dict[Any, int],
    adapt: Callable[[Any, str, bool], object],
    exceptions: dict[int, type[Exception]],
    /,
) -> None: ...
def layout(array: object, name: str, /) -> bytes: ...
def borrow(capsule: object, library: int, immutable: bool, /) -> View: ...
def check_reach(device_type: int, device_id: int, /) -> None: ...
def allocate(queue: object, code: int, shape: _Axes, nbytes: int, library: int, /) -> View: ...
def list_devices() -> tuple[int, ...]: ...
def select_device(selector: str, /) -> int: ...
def device_info(handle: int, /) -> tuple[int, int, dict[str, Any]]: ...  # parent, index, the rest
def new_queue(handle: int, /) -> object: ...
def infer(
    inputs: _Inputs, definitions: _Definitions, text: str, /
) -> tuple[tuple[int, _Axes], ...]: ...
