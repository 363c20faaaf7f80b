"""Runs text on NumPy arrays through the built library, with nothing between but ctypes."""

import ctypes as c
import os

import numpy as np

STATUSES = dict(enumerate(["ok", "value", "index", "axis", "type", "syntax", "limit", "memory"]))
KINDS = {"V": 1, "b": 2, "i": 3, "u": 4, "f": 5, "c": 7, "S": 8, "U": 9, "M": 10, "m": 10}


class Array(c.Structure):
    _fields_ = (
        ("data", c.c_void_p),
        ("dtype", c.c_uint64),
        ("rank", c.c_int),
        ("shape", c.c_void_p),
        ("strides", c.c_void_p),
    )


class RefusedError(Exception):
    def __init__(self, status):
        self.status = STATUSES.get(status, str(status))
        super().__init__(f"{self.status}: {lib.rst_last_error().decode(errors='replace')}")


def load(path):
    library, pointer, size = c.CDLL(path), c.c_void_p, c.c_size_t
    for name, (result, *arguments) in {
        "last_error": (c.c_char_p,),
        "graph_new": (pointer,),
        "graph_free": (None, pointer),
        "input": (pointer, pointer, c.c_char_p, c.c_uint64, c.c_int, pointer, pointer),
        "parse_all": (c.c_int, pointer, c.c_char_p, pointer, pointer),
        "expr_rank": (c.c_int, pointer),
        "expr_shape": (c.POINTER(c.c_int64), pointer),
        "expr_dtype": (c.c_uint64, pointer),
        "evaluate": (c.c_int, pointer, c.c_char_p, size, pointer, pointer, size, pointer),
    }.items():
        function = getattr(library, "rst_" + name)
        function.restype, function.argtypes = result, arguments
    return library


lib = load(os.environ["RESTRIDE_LIBRARY"])


def code(dtype):
    return KINDS[dtype.kind] << 32 | dtype.itemsize | (not dtype.isnative) << 40


def check(status):
    if status:
        raise RefusedError(status)


def describe(arrays):
    """The C structs, and the lists that they point to."""
    lists = [np.array([a.shape, a.strides], np.int64) for a in arrays]
    structs = [
        Array(a.ctypes.data, code(a.dtype), a.ndim, both[0].ctypes.data, both[1].ctypes.data)
        for a, both in zip(arrays, lists, strict=True)
    ]
    return (Array * len(structs))(*structs), lists


def new_outputs(text, inputs, structs):
    dtypes = [*map(np.dtype, "?qQdD"), *(a.dtype for a in inputs.values())]
    by_code = {code(dtype): dtype for dtype in dtypes}
    graph, count, exprs = lib.rst_graph_new(), c.c_size_t(), c.POINTER(c.c_void_p)()
    try:
        for name, a in zip(inputs, structs, strict=True):
            lib.rst_input(graph, name.encode(), a.dtype, a.rank, a.shape, a.strides)
        check(lib.rst_parse_all(graph, text, c.byref(count), c.byref(exprs)))
        outputs = [
            np.empty(lib.rst_expr_shape(x)[: lib.rst_expr_rank(x)], by_code[lib.rst_expr_dtype(x)])
            for x in exprs[: count.value]
        ]
    finally:
        lib.rst_graph_free(graph)
    for output in outputs:  # so that an element that is never written shows
        output.reshape(-1).view(np.uint8)[:] = 0xA5
    return outputs


def evaluate(text, inputs):
    """The list of outputs."""
    sources, _source_lists = describe(list(inputs.values()))
    outputs = new_outputs(text.encode(), inputs, sources)
    targets, _target_lists = describe(outputs)
    names = (c.c_char_p * len(inputs))(*(name.encode() for name in inputs))
    check(lib.rst_evaluate(None, text.encode(), len(inputs), names, sources, len(outputs), targets))
    return outputs
