"""restride for NumPy arrays that are spread over the processes of an mpi4py communicator.

Making a plan and running it are collective. What fails on one process raises on all.
"""

import contextlib
import ctypes as c
import itertools
import math
import operator
import weakref
import zlib
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, Literal, Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from . import _dtypes, _errors, _mappings, get_num_threads

_PATH = Path(__file__).with_name("_mpi.so")
if not _PATH.exists():
    raise ImportError(
        "this restride was built without MPI: with mpicc on the PATH, run "
        "pip install --force-reinstall --no-binary restride restride"
    )

from mpi4py import MPI  # noqa: E402

__all__ = [
    "Layout",
    "Plan",
    "block_cyclic",
    "ghosts",
    "halo",
    "pencils",
    "replicated",
    "scalapack",
    "slabs",
]

Array: TypeAlias = np.ndarray[Any, np.dtype[Any]]
Order: TypeAlias = Literal["C", "F"]

_MAX_RANK = 32
_PARTNERS_ONLY = 4
_INDEX_ERROR = 2
_OPERATIONS = {"set": 0, "add": 1, "multiply": 2, "min": 3, "max": 4}
_P, _SIZE, _DTYPE = c.c_void_p, c.c_size_t, c.c_uint64


class _Box(c.Structure):
    _fields_ = (
        *((name, c.c_int64 * _MAX_RANK) for name in ("begin", "end", "strides")),
        ("offset", c.c_int64),
    )


class _Storage(c.Structure):
    _fields_ = (("size", _SIZE), ("order", _P), ("before", _P), ("after", _P))


class _Options(c.Structure):
    _fields_ = (("size", _SIZE), ("flags", c.c_uint64), ("chunk", _SIZE), ("threads", c.c_int))


class _Member(c.Structure):
    _fields_ = (
        ("name", c.c_char_p),
        ("offset", c.c_int64),
        ("dtype", _DTYPE),
        ("rank", c.c_int),
        ("shape", _P),
    )


class _Arguments(c.Structure):
    _fields_ = (("size", _SIZE), ("n_buffers", _SIZE), ("buffers", _P))


_library = c.CDLL(str(_PATH))
_COMM = c.c_int if MPI._sizeof(MPI.Comm) == c.sizeof(c.c_int) else _P
_SIGNATURES: dict[str, tuple[Any, ...]] = {
    "graph_new": (_P,),
    "graph_free": (None, _P),
    "input": (_P, _P, c.c_char_p, _DTYPE, c.c_int, _P, _P),
    "constant": (_P, _P, _DTYPE, c.c_int, _P, _P),
    "weak": (_P, _P),
    "define": (_P, _P, c.c_char_p),
    "define_dtype": (c.c_int, _P, _DTYPE, c.c_char_p, _SIZE, _P),
    "set_num_threads": (c.c_int, c.c_int),
    "parse": (_P, _P, c.c_char_p),
    "mpi_last_error": (c.c_char_p,),
    "mpi_comm_from_fortran": (c.c_int, c.c_int, _P),
    "mpi_pencils": (_P, _COMM, _DTYPE, c.c_int, _P, c.c_int, _P, _P, _P),
    "mpi_block_cyclic": (_P, _COMM, _DTYPE, c.c_int, _P, _P, _P, _P),
    "mpi_scalapack": (_P, _COMM, _DTYPE, _P, c.c_int, c.c_int),
    "mpi_replicated": (_P, _DTYPE, c.c_int, _P),
    "mpi_section": (_P, _P, _P, _P),
    "mpi_layout_free": (None, _P),
    "mpi_layout_box": (c.c_int, _P, _SIZE, _P),
    "mpi_plan_create": (c.c_int, _COMM, _P, _SIZE, _P, _SIZE, _P, _P, _P),
    "mpi_halo_plan": (c.c_int, _COMM, _P, _P, _P, _P, _P),
    "mpi_ghost_plan": (c.c_int, _COMM, _P, _DTYPE, c.c_int64, c.c_int64, _SIZE, _P, _P, _P),
    "mpi_plan_reverse": (c.c_int, _P, c.c_int, _P),
    "mpi_plan_free": (None, _P),
    "mpi_start": (None, _P, _P),
    "mpi_test": (c.c_int, _P),
    "mpi_wait": (c.c_int, _P),
}
for _name, (_result, *_arguments) in _SIGNATURES.items():
    _function = getattr(_library, f"rst_{_name}")
    _function.restype, _function.argtypes = _result, _arguments

# Plans that nobody refers to, with their arrays. The garbage collector may run on any thread, so
# they wait here for the next plan to be made.
_abandoned: list[tuple[int, list[object]]] = []


def _check(status: int) -> None:
    if status:
        message = _library.rst_mpi_last_error().decode(errors="replace")
        raise _errors.EXCEPTIONS.get(status, RuntimeError)(message)


@contextlib.contextmanager
def _together(comm: Any) -> Iterator[None]:
    """Collective. What the block raises on one process raises on all, so that none is left
    waiting in the collective call that follows."""
    try:
        yield
    except Exception as error:
        comm.bcast(str(error), comm.allreduce(comm.rank, MPI.MIN))
        raise
    if (first := comm.allreduce(comm.size, MPI.MIN)) < comm.size:
        raise ValueError(f"process {first}: {comm.bcast(None, first)}")


def _handle_of(comm: Any) -> Any:
    handle = _COMM()
    _check(_library.rst_mpi_comm_from_fortran(comm.py2f(), c.byref(handle)))
    return handle


def _integers(values: Sequence[int] | None, kind: Any = c.c_int64) -> Any:
    if values is None:
        return None
    numbers = [operator.index(value) for value in values]
    result = (kind * len(numbers))(*numbers)
    if list(result) != numbers:
        raise _errors.LimitError(f"{numbers} has an integer that is too large")
    return result


def _portable(code: int) -> int:
    """The same on every process, whichever other dtypes each has met."""
    if _dtypes.is_portable(code):
        return code
    digest = zlib.crc32(_dtypes.name_of(code).encode())
    return code & ((1 << 48) - 1) | (512 + digest % 32000) << 48


def _code_of(dtype: DTypeLike) -> int:
    return _portable(_dtypes.code_of(np.dtype(dtype)))


def _define(graph: int, code: int) -> int:
    """Gives the graph a dtype's name and fields."""
    name, fields, _ = _dtypes.describe(code)
    members = [
        _Member(field.encode(), at, _define(graph, own), len(shape), c.cast(_integers(shape), _P))
        for field, at, own, shape in fields
    ]
    listed = (_Member * len(members))(*members)
    if _library.rst_define_dtype(graph, _portable(code), name.encode(), len(members), listed):
        raise MemoryError
    return _portable(code)


def _copy_fields(target: Array, source: Array) -> None:
    """NumPy's own assignment may copy the bytes between the fields too."""
    if target.dtype.names is None:
        target[...] = source
    for name in target.dtype.names or ():
        _copy_fields(target[name], source[name])


def _for_each(what: str, value: Any, count: int) -> list[Any]:
    values = [value] * count if np.ndim(value) == 0 else list(value)
    if len(values) != count:
        raise ValueError(f"{what} needs {count} values, not {len(values)}")
    return values


class _Local:
    """What one process's array must be."""

    def __init__(self, dtype: DTypeLike, local_shape: Sequence[int], order: Order) -> None:
        if order not in ("C", "F"):
            raise ValueError(f"order is {order!r}, and must be 'C' or 'F'")
        self.dtype = np.dtype(dtype)
        self.local_shape = tuple(local_shape)
        self.order = order

    def zeros(self) -> Array:
        """A new array for this process's part, with its halo."""
        return np.zeros(self.local_shape, self.dtype, self.order)

    def _take(self, name: str, value: Any, written: bool) -> Array:
        if not self.local_shape and not written and not isinstance(value, np.ndarray):
            value = np.asarray(value, np.result_type(value, self.dtype))
        if not isinstance(value, np.ndarray) or isinstance(value, np.ma.MaskedArray):
            raise TypeError(f"{name} must be a plain NumPy array, not {type(value).__name__}")
        if value.dtype != self.dtype:
            raise TypeError(f"{name} has dtype {value.dtype}, but its layout has {self.dtype}")
        if value.shape != self.local_shape and (value.size or math.prod(self.local_shape)):
            raise ValueError(
                f"{name} has shape {value.shape}, but this process's part has {self.local_shape}"
            )
        if not written:
            return np.asarray(value, order=self.order)
        if not (value.flags[self.order] and value.flags.writeable):
            raise ValueError(f"{name} must be writeable and contiguous, in order {self.order}")
        return value


class Layout(_Local):
    """Which part of a global array each process holds.

    `whole[layout.index]` is what `local[layout.interior]` holds, for a `local` array of
    `layout.local_shape`. Sections and ScaLAPACK's matrices have neither index.
    """

    index: tuple[Any, ...]
    interior: tuple[slice, ...]

    def __init__(
        self, comm: Any, handle: int, shape: Sequence[int], dtype: DTypeLike, order: Order
    ) -> None:
        super().__init__(dtype, shape, order)
        self.comm = comm
        self.shape = tuple(shape)
        self._handle = handle
        self._box = _Box()
        weakref.finalize(self, _library.rst_mpi_layout_free, handle)
        status = _library.rst_mpi_layout_box(handle, 0, c.byref(self._box))
        _check(0 if status == _INDEX_ERROR else status)
        self._holds = status == 0

    def section(self, *slices: slice) -> "Layout":
        """The layout of whole[slices], in the local arrays of the whole."""
        keys = [*slices, *[slice(None)] * (len(self.shape) - len(slices))]
        ranges = [range(length)[key] for key, length in zip(keys, self.shape, strict=True)]
        if not all(isinstance(part, range) and part.step == 1 for part in ranges):
            raise IndexError("a section takes slices with a step of 1")
        begin, shape = [part.start for part in ranges], [len(part) for part in ranges]
        handle = _library.rst_mpi_section(self._handle, _integers(begin), _integers(shape))
        layout = Layout(self.comm, handle, shape, self.dtype, self.order)
        layout.local_shape = self.local_shape
        return layout


def _storage(rank: int, order: Order, widths: Sequence[int] | None) -> Any:
    axes = _integers(range(rank)[:: -1 if order == "F" else 1], c.c_int)
    margins = c.cast(_integers(widths), _P)
    return c.byref(_Storage(c.sizeof(_Storage), c.cast(axes, _P), margins, margins))


def pencils(
    comm: Any,
    shape: Sequence[int],
    dtype: DTypeLike,
    axes: Sequence[int],
    grid: Sequence[int] | None = None,
    *,
    halo: int | Sequence[int] = 0,
    order: Order = "C",
) -> Layout:
    """Cuts axes[k] into grid[k] parts. The default grid is MPI.Compute_dims's."""
    widths = _for_each("halo", halo, len(shape))
    handle = _library.rst_mpi_pencils(
        _handle_of(comm),
        _code_of(dtype),
        len(shape),
        _integers(shape),
        len(axes),
        _integers(axes, c.c_int),
        None if grid is None else _integers(_for_each("grid", grid, len(axes)), c.c_int),
        _storage(len(shape), order, widths),
    )
    layout = Layout(comm, handle, shape, dtype, order)
    box = layout._box
    owned = [(box.end[d] - box.begin[d], w * layout._holds) for d, w in enumerate(widths)]
    layout.index = tuple(slice(box.begin[d], box.end[d]) for d in range(len(shape)))
    layout.interior = tuple(slice(width, width + length) for length, width in owned)
    layout.local_shape = tuple(length + 2 * width for length, width in owned)
    return layout


def slabs(
    comm: Any,
    shape: Sequence[int],
    dtype: DTypeLike,
    axis: int = 0,
    *,
    halo: int | Sequence[int] = 0,
    order: Order = "C",
) -> Layout:
    """Cuts one axis into a part for each process."""
    return pencils(comm, shape, dtype, [axis], halo=halo, order=order)


def _dealt(length: int, block: int, parts: int, part: int) -> Array:
    starts = np.arange(part * block if part >= 0 else length, length, block * parts)
    positions = (starts[:, None] + np.arange(min(block, length))).ravel()
    own: Array = positions[positions < length]
    return own


def block_cyclic(
    comm: Any,
    shape: Sequence[int],
    dtype: DTypeLike,
    blocks: int | Sequence[int],
    grid: Sequence[int] | None = None,
    *,
    order: Order = "C",
) -> Layout:
    """Deals out blocks to a row-major grid of processes in turn, along every axis."""
    rank = len(shape)
    lengths = _for_each("blocks", blocks, rank)
    parts = _for_each("grid", MPI.Compute_dims(comm.size, rank) if grid is None else grid, rank)
    handle = _library.rst_mpi_block_cyclic(
        _handle_of(comm),
        _code_of(dtype),
        rank,
        _integers(shape),
        _integers(lengths),
        _integers(parts, c.c_int),
        _storage(rank, order, None),
    )
    layout = Layout(comm, handle, shape, dtype, order)
    place = np.unravel_index(comm.rank, parts) if comm.rank < math.prod(parts) else [-1] * rank
    layout.index = np.ix_(*map(_dealt, shape, lengths, parts, place))
    layout.interior = (slice(None),) * rank
    layout.local_shape = tuple(positions.size for positions in layout.index)
    return layout


def scalapack(
    comm: Any, dtype: DTypeLike, descriptor: Sequence[int] | None, row: int, column: int
) -> Layout:
    """Collective. The matrix of a ScaLAPACK descriptor.

    `row` and `column` are this process's place in the grid, or -1 outside it. Its array is in
    Fortran order, with as many rows as the leading dimension.
    """
    with _together(comm):
        row, column = _integers([row, column], c.c_int)
        inside = row >= 0 and column >= 0
        member = _integers(_for_each("descriptor", descriptor, 9), c.c_int) if inside else None
        arguments = _handle_of(comm), _code_of(dtype), member, row, column
    handle = _library.rst_mpi_scalapack(*arguments)
    facts = np.array([*member[2:4], column + 1] if member else [0, 0, 0], np.int64)
    comm.Allreduce(MPI.IN_PLACE, facts, MPI.MAX)
    *shape, columns = facts.tolist()
    layout = Layout(comm, handle, shape, dtype, "F")
    layout.local_shape = (0, 0)
    if member:
        part = (column - member[7]) % columns
        layout.local_shape = (member[8], _dealt(shape[1], member[5], columns, part).size)
    return layout


def replicated(comm: Any, shape: Sequence[int], dtype: DTypeLike) -> Layout:
    """Every process holds the whole array."""
    handle = _library.rst_mpi_replicated(_code_of(dtype), len(shape), _integers(shape))
    layout = Layout(comm, handle, shape, dtype, "C")
    layout.index = layout.interior = (slice(None),) * len(shape)
    return layout


def _options(partners_only: bool) -> Any:
    flags = _PARTNERS_ONLY if partners_only else 0
    return c.byref(_Options(c.sizeof(_Options), flags))


def _declare(graph: int, name: str, value: Any, comm: Any) -> tuple[int, Layout | None]:
    is_weak = value is float or value is complex
    if is_weak or isinstance(value, Layout):
        layout = replicated(comm, (), value) if is_weak else value
        code, shape = _define(graph, _dtypes.code_of(layout.dtype)), _integers(layout.shape)
        expr = _library.rst_input(graph, name.encode(), code, len(shape), shape, None)
        return _library.rst_weak(expr) if is_weak else expr, layout
    if isinstance(value, np.ma.MaskedArray):
        raise TypeError(f"{name} is a masked array, and its mask would be lost: pass its .data")
    is_weak = type(value) in (bool, int, float, complex) or isinstance(value, tuple)
    if isinstance(value, tuple):  # x[i] takes an element, as in NumPy
        if not all(isinstance(k, int | np.integer) and not isinstance(k, bool) for k in value):
            raise TypeError(f"{name} is a tuple of more than integers: name each of its items")
        value = np.array(list(_integers(value)), np.int64)
    array = np.asarray(value, order="C")
    code, shape = _define(graph, _dtypes.code_of(array.dtype, name)), _integers(array.shape)
    expr = _library.rst_constant(graph, code, array.ndim, shape, array.ctypes.data)
    return _library.rst_define(_library.rst_weak(expr) if is_weak else expr, name.encode()), None


class Plan:
    """An expression over global arrays, planned once and run many times.

    `out` is the result's layout. An input is a layout, or `float` or `complex` for a number that
    comes with each run. Anything else, such as indices, is a constant that all processes share.

    With `partners_only`, a run waits only for the processes that this one exchanges with, and a
    failure reaches only those.
    """

    def __init__(
        self, text: str, /, *, out: Layout, partners_only: bool = False, **inputs: Any
    ) -> None:
        graph = _library.rst_graph_new()
        try:
            with _together(out.comm):
                if "\0" in text:
                    raise _errors.ExpressionError("the text has a zero character")
                declared = {name: _declare(graph, name, x, out.comm) for name, x in inputs.items()}
                spread = {name: (expr, x) for name, (expr, x) in declared.items() if x}
                pairs = [part for expr, x in spread.values() for part in (expr, x._handle)]
                result = (_P * 2)(_library.rst_parse(graph, text.encode()), out._handle)
            self._make(
                _library.rst_mpi_plan_create,
                (_handle_of(out.comm), None, len(spread), (_P * len(pairs))(*pairs), 1, result),
                _options(partners_only),
            )
        finally:
            _library.rst_graph_free(graph)
        self._inputs: dict[str, _Local] = {name: x for name, (_, x) in spread.items()}
        self._output: _Local | None = out  # None: the one input is also the output

    def _make(self, call: Callable[..., int], arguments: tuple[Any, ...], last: Any) -> None:
        while _abandoned:
            _library.rst_mpi_plan_free(_abandoned[-1][0])
            _abandoned.pop()
        handle = _P()
        _check(call(*arguments, last, c.byref(handle)))
        self._handle = handle.value or 0
        self._arrays: list[object] = []  # of the run in progress
        self._result: Array | None = None
        self._stand_ins: list[tuple[Array, Array]] = []  # each after the array that it stands for
        self._error: Exception | None = None
        self._reversed = False
        self._offset = 0  # of the output, within the one array
        self._abandon = weakref.finalize(self, _abandoned.append, (self._handle, self._arrays))

    @classmethod
    def _in_place(cls, array: _Local, *making: Any) -> Self:
        plan = cls.__new__(cls)
        plan._make(*making)
        plan._inputs, plan._output = {"u": array}, None
        return plan

    def reverse(self, op: str = "add") -> Self:
        """The way back. It takes the same arguments, and combines each element of the inputs with
        those of `out` that it would be copied to: by 'add', 'multiply', 'min', 'max' or 'set'."""
        back, known = type(self).__new__(type(self)), op in list(_OPERATIONS)
        try:  # The others are waiting, and must hear of an unknown one.
            number = _OPERATIONS[op] if known else -1
            back._make(_library.rst_mpi_plan_reverse, (self._open_handle(),), number)
        except ValueError:
            if known:
                raise
            raise ValueError(f"op is {op!r}, and must be one of {', '.join(_OPERATIONS)}") from None
        back._inputs, back._output, back._offset = self._inputs, self._output, self._offset
        back._reversed = True
        return back

    def _open_handle(self) -> int:
        if not self._abandon.alive:
            raise ValueError("the plan is closed")
        return self._handle

    def _bind(self, arrays: tuple[Any, ...], out: Any, named: dict[str, Any]) -> list[Array]:
        given = dict(zip(self._inputs, arrays, strict=False)) | named
        if len(arrays) + len(named) != len(self._inputs) or given.keys() != self._inputs.keys():
            raise TypeError(f"the plan takes the inputs {', '.join(self._inputs)}")
        written = self._reversed or not self._output
        bound = [x._take(name, given[name], written) for name, x in self._inputs.items()]
        if not self._output and out is None:
            return [*bound, bound[0]]
        if not self._output or (self._reversed and out is None):
            raise TypeError(f"this plan {'needs' if self._output else 'takes no'} out")
        out = self._output.zeros() if out is None else out
        return [*bound, self._output._take("out", out, not written)]

    def _addresses_of(self, arrays: list[Array]) -> list[int]:
        """Where the library is to work, so that it changes only fields and sees all overlap."""
        last = len(arrays) - 1
        written = [(k == last) != self._reversed for k in range(last + 1)]
        self._result = arrays[written.index(True)]
        for array in itertools.compress(arrays, written):
            if array.dtype.names and _dtypes.has_gaps(array.dtype):
                self._stand_ins.append((array, copy := array.copy("A")))
                arrays[:] = [copy if other is array else other for other in arrays]
        addresses = [array.ctypes.data for array in arrays]
        views = [
            (k, written[k], x.base, addresses[k], x.itemsize, x.shape, x.strides)
            for k, x in enumerate(arrays)
            if x.base is not None
        ]
        self._arrays += arrays
        for k, address, owner in _mappings.unify(views) if len(views) > 1 else ():
            addresses[k] = address
            self._arrays.append(owner)
        addresses[-1] += self._offset
        return addresses

    def start(self, /, *arrays: Any, out: Array | None = None, **named: Any) -> None:
        """Sets the first messages going. Any failure is raised by wait()."""
        handle = self._open_handle()
        arguments = None
        try:
            places = self._addresses_of(self._bind(arrays, out, named))
            buffers = (_SIZE * (3 * len(places)))(*(x for at in places for x in (at, 0, 0)))
            arguments = c.byref(_Arguments(c.sizeof(_Arguments), len(places), c.cast(buffers, _P)))
        except Exception as error:  # The others are waiting, and must hear of it.
            self._error = error
        # This library has its own copy of the core, and so of this number.
        _library.rst_set_num_threads(get_num_threads())
        _library.rst_mpi_start(handle, arguments)

    def test(self) -> bool:
        """Moves the work on, and tells whether this process's part is done. Not collective."""
        return bool(_library.rst_mpi_test(self._open_handle()))

    def wait(self) -> Array:
        """Finishes the run, and gives the array that was written."""
        status = _library.rst_mpi_wait(self._open_handle())
        result, stand_ins, error = self._result, self._stand_ins, self._error
        self._result, self._stand_ins, self._error = None, [], None
        self._arrays.clear()
        if error:
            raise error
        _check(status)
        for array, copy in stand_ins:
            _copy_fields(array, copy)
        assert result is not None
        return result

    def __call__(self, /, *arrays: Any, out: Array | None = None, **named: Any) -> Array:
        """Runs on this process's arrays, given in order or by name."""
        self.start(*arrays, out=out, **named)
        return self.wait()

    def close(self) -> None:
        """Collective. Frees the plan's memory and its communicator now."""
        if self._abandon.detach():
            _library.rst_mpi_plan_free(self._handle)
        self._arrays.clear()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def halo(
    layout: Layout, periodic: bool | Sequence[bool] = True, *, partners_only: bool = False
) -> Plan:
    """A plan that fills the halo of its one array in place, corners included.

    An axis that is not periodic ends at walls, beyond which the array stays as it is.
    """
    with _together(layout.comm):
        wraps = [int(bool(flag)) for flag in _for_each("periodic", periodic, len(layout.shape))]
    arguments = (_handle_of(layout.comm), None, layout._handle, _integers(wraps, c.c_int))
    return Plan._in_place(layout, _library.rst_mpi_halo_plan, arguments, _options(partners_only))


def ghosts(comm: Any, u: Array, indices: ArrayLike, *, partners_only: bool = False) -> Plan:
    """A plan that fills the last rows of arrays like `u` with the global rows `indices`.

    The other rows are this process's own. Rows are numbered from 0 in the order of the processes.
    """
    with _together(comm):
        listed = np.asarray(indices)
        if listed.ndim != 1 or (listed.size and listed.dtype.kind not in "iu"):
            raise TypeError("indices must be a list of integers")
        if len(u) < len(listed):
            raise ValueError(f"u has {len(u)} rows, which is no room for {len(listed)} ghosts")
        rows, local = np.ascontiguousarray(listed, np.int64), _Local(u.dtype, u.shape, "C")
        code, width, owned = _code_of(u.dtype), math.prod(u.shape[1:]), len(u) - len(rows)
    arguments = (_handle_of(comm), None, code, width, owned, len(rows), rows.ctypes.data)
    plan = Plan._in_place(local, _library.rst_mpi_ghost_plan, arguments, _options(partners_only))
    plan._offset = owned * width * local.dtype.itemsize
    return plan
