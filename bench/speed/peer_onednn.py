"""oneDNN's reorder, for jobs that are a strided view, perhaps scaled and converted."""

import ctypes
from collections.abc import Iterator
from ctypes import POINTER, byref, c_int, c_int64, c_size_t
from ctypes import c_void_p as handle
from functools import cache

import numpy as np

from . import libraries, peer_numpy
from .cases import Array, Arrays, Case
from .spelling import Run

_dnnl = libraries.load("libdnnl.so.3")
MAX_RANK, CPU, IN_ORDER, SOURCE, DESTINATION, SCALES = 12, 1, 1, 1, 17, 4096
TYPES = {"float16": 1, "bfloat16": 2, "float32": 3, "int32": 4, "uint8": 6}


class _Argument(ctypes.Structure):
    _fields_ = [("role", c_int), ("memory", handle)]


def _create(what: str, *arguments: object) -> handle:
    created = handle()
    if status := getattr(_dnnl, f"dnnl_{what}")(byref(created), *arguments):
        raise RuntimeError(f"dnnl_{what} gave status {status}")
    return created


@cache
def _engine() -> handle:
    return _create("engine_create", CPU, c_size_t(0))


def _layout(array: Array) -> handle:
    dims = c_int64 * MAX_RANK
    strides = dims(*(stride // array.itemsize for stride in array.strides))
    kind = TYPES[array.dtype.name]
    return _create("memory_desc_create_with_strides", array.ndim, dims(*array.shape), kind, strides)


def _reorder(source: Array, target: Array, scale: Array | None = None) -> Run:
    arrays, attributes = {SOURCE: source, DESTINATION: target}, _create("primitive_attr_create")
    if scale is not None:
        arrays[SCALES | SOURCE] = scale
        _dnnl.dnnl_primitive_attr_set_scales_mask(attributes, SOURCE, 0)
    engine = _engine()
    sides = _layout(source), engine, _layout(target), engine
    reorder = _create(
        "primitive_create", _create("reorder_primitive_desc_create", *sides, attributes)
    )
    stream = _create("stream_create", engine, IN_ORDER)
    arguments = (_Argument * len(arrays))()
    for argument, (role, array) in zip(arguments, arrays.items()):
        argument.role = role
        argument.memory = _create(
            "memory_create", _layout(array), engine, handle(array.ctypes.data)
        )

    def run() -> Array:
        _dnnl.dnnl_primitive_execute(reorder, stream, len(arrays), arguments)
        _dnnl.dnnl_stream_wait(stream)
        return target

    return run


def _movable(view: Array) -> Array:
    """As a type that oneDNN has. Wide elements become a last axis."""
    if view.itemsize > 4:
        return view[..., None].view("float32")
    return view.view({1: "uint8", 2: "bfloat16", 4: "float32"}[view.itemsize])


def spellings(case: Case, inputs: Arrays, out: Array) -> Iterator[tuple[str, Run]]:
    if case.name == "cast_T":
        yield "reorder", _reorder(inputs["x"].T, out)
    elif case.name == "to_image":
        yield "reorder", _reorder(inputs["x"].transpose(1, 2, 0), out, np.array([255], np.float32))
    view = peer_numpy.as_view(case, inputs)
    if view is not None and view.ndim < MAX_RANK and min(view.strides) > 0:
        yield "reorder", _reorder(_movable(view), _movable(out.reshape(view.shape)))


def version() -> str:
    _dnnl.dnnl_version.restype = POINTER(c_int)
    return ".".join(map(str, _dnnl.dnnl_version()[:3]))
