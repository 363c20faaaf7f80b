"""restride and the ceiling, through ctypes. The timed loops are those of `restride bench`."""

import ctypes
import json
import math
import os
from contextlib import closing
from ctypes import POINTER, byref, c_bool, c_char_p, c_double, c_int, c_int64, c_long, c_size_t
from ctypes import c_uint64 as c_dtype
from ctypes import c_void_p as handle
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from .cases import Array, Arrays, Case, Row, empty

BUILD = Path(os.environ["RESTRIDE_BUILD"])

_library = ctypes.CDLL(str(BUILD / "bench/.libs/timers.so"))
CEILING_METHODS = c_int.in_dll(_library, "ceiling_methods").value


class DeviceInfo(ctypes.Structure):
    _fields_ = [
        ("size", c_size_t),
        *((name, c_char_p) for name in ("backend", "name", "vendor", "driver", "isa")),
        ("type", c_int),
        ("index", c_int),
        ("parent", handle),
        ("aspects", c_int64),
        ("compute_units", c_int),
        ("max_group_size", c_int),
        ("memory_bytes", c_int64),
        ("cache_bytes", c_int64),
    ]


def _declare(name: str, result: Any, *arguments: Any) -> Any:
    function = getattr(_library, name)
    function.restype, function.argtypes = result, arguments
    return function


_message = _declare("failure_message", c_char_p)
_last_error = _declare("rst_last_error", c_char_p)
_input = _declare("rst_input", handle, handle, c_char_p, c_dtype, c_int, handle, handle)
_parse = _declare("rst_parse", handle, handle, c_char_p)
_shape = _declare("rst_expr_shape", POINTER(c_int64), handle)
_dtype = _declare("rst_expr_dtype", c_dtype, handle)
_dtype_name = _declare("rst_dtype_name", c_char_p, c_dtype, c_char_p)
_graph_new = _declare("rst_graph_new", handle)
_plan_create = _declare("rst_plan_create", c_int, handle, handle, c_size_t, handle, handle, handle)
_time_plan = _declare("time_plan", c_bool, handle, handle, handle, c_long, handle)
_time_ceiling = _declare("time_ceiling", c_bool, handle, c_size_t, c_int, c_long, handle)
_time_planning = _declare("time_planning", c_bool, handle, c_char_p, c_int, handle, c_long, handle)
_device_info = _declare("rst_device_get_info", POINTER(DeviceInfo), handle)


def _words(*values: int | None) -> ctypes.Array[c_int64]:
    """A struct whose members each take 64 bits, as those of the API do."""
    return (c_int64 * len(values))(*(value or 0 for value in values))


def _check(status: int) -> None:
    if status:
        raise RuntimeError(_last_error().decode())


def _seconds(loop: Any, *arguments: object) -> float:
    seconds = c_double()
    if not loop(*arguments, byref(seconds)):
        raise RuntimeError(_message().decode())
    return seconds.value


@cache
def _cpu() -> tuple[handle, handle]:
    device, queue = handle(), handle()
    _check(_library.rst_device_select(b"cpu", byref(device)))
    _check(_library.rst_queue_create(None, device, None, byref(queue)))
    return device, queue


class Job:
    """A case's plan with default options, bound to its arrays. The output starts at `out`, or is new."""

    def __init__(self, case: Case, inputs: Arrays, out: Array | None = None, threads: int = 0):
        device, self._queue = _cpu()
        graph, exprs = handle(_graph_new()), {}
        for name, array in inputs.items():
            dtype = c_dtype()
            _check(_library.rst_dtype_parse(case.inputs[name].dtype.encode(), byref(dtype)))
            exprs[name] = _input(
                graph, name.encode(), dtype, array.ndim, _words(*array.shape), None
            )
        expr = handle(_parse(graph, case.expression.encode()))
        _check(_library.rst_expr_status(expr))
        shape = _shape(expr)[: _library.rst_expr_rank(expr)]
        result = _dtype_name(_dtype(expr), ctypes.create_string_buffer(24)).decode()
        # An alias has the output's shape. Otherwise the two just have the same address.
        is_alias = case.in_place and case.inputs[case.in_place].shape == shape
        output = _words(expr.value, 0, 0, exprs[case.in_place or ""] if is_alias else 0, 0)
        self._plan = handle()
        _check(_plan_create(None, device, 1, output, _words(24, 0, threads), byref(self._plan)))
        _library.rst_graph_free(graph)

        if case.in_place:
            out = inputs[case.in_place] if is_alias else inputs[case.in_place].reshape(shape)
        elif out is not None:
            size = math.prod(shape) * np.dtype(result).itemsize
            out = out.reshape(-1).view(np.uint8)[:size].view(result).reshape(shape)
        self.out = empty(shape, result) if out is None else out
        self._arrays = [*inputs.values(), self.out]
        self._buffers = _words(*(w for a in self._arrays for w in (a.ctypes.data, a.nbytes, 0)))
        self._arguments = _words(40, len(self._arrays), ctypes.addressof(self._buffers), 0, 0)

    def time(self, repeats: int) -> float:
        return _seconds(_time_plan, self._queue, self._plan, self._arguments, repeats)

    def describe(self) -> Row:
        text = c_char_p()
        _check(_library.rst_plan_explain(self._plan, 1, byref(text)))
        plan = json.loads(text.value or b"")
        _library.free(text)
        return {
            "boxes": len(plan["boxes"]),
            "kinds": sorted({box["kind"] for box in plan["boxes"]}),
            "kernels": list(dict.fromkeys(box["kernel"] for box in plan["boxes"])),
            "temporary_bytes": plan["temporary_bytes"],
            "workspace_bytes": plan["workspace_bytes"],
        }

    def close(self) -> None:
        _library.rst_plan_release(self._plan)


def time_ceiling(size: int, method: int, repeats: int) -> float:
    """A copy of `size` bytes on all threads, without the library."""
    return _seconds(_time_ceiling, _cpu()[1], size, method, repeats)


def time_planning(text: str | None, shape: list[int], repeats: int) -> float:
    encoded = text.encode() if text else None
    return _seconds(_time_planning, _cpu()[0], encoded, len(shape), _words(*shape), repeats)


def machine() -> Row:
    info = _device_info(_cpu()[0]).contents
    return {
        "cpu": info.name.decode(),
        "isa": info.isa.decode(),
        "threads": info.compute_units,
        "cache_bytes": info.cache_bytes,
    }


def open_job(
    case: Case, inputs: Arrays, out: Array | None = None, threads: int = 0
) -> closing[Job]:
    return closing(Job(case, inputs, out, threads))
