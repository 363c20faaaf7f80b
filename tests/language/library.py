"""Runs text on NumPy arrays through the built library, with nothing between but ctypes."""

import ctypes as c
import os

import numpy as np
import values

STATUSES = dict(enumerate(["ok", "value", "index", "axis", "type", "syntax", "limit", "memory"]))
KINDS = {"V": 1, "b": 2, "i": 3, "u": 4, "f": 5, "c": 7, "S": 8, "U": 9, "M": 10, "m": 10}


NAMED_KINDS = {"bfloat16": 6, "float8_e4m3fn": 11, "float8_e5m2": 12}
LETTERS = {kind: letter for letter, kind in KINDS.items()}
SHAPES = {}  # of records' members, kept for C to read


def struct(*fields):
    return type(
        "Struct", (c.Structure,), {"_fields_": [(f"f{k}", t) for k, t in enumerate(fields)]}
    )


POINTER, SIZE = c.c_void_p, c.c_size_t
Member = struct(c.c_char_p, c.c_int64, c.c_uint64, c.c_int, POINTER)
Output = struct(POINTER, c.c_uint64, POINTER, POINTER, POINTER)
Buffer = struct(POINTER, SIZE, POINTER)
Arguments = struct(SIZE, SIZE, POINTER, SIZE, POINTER)


class RefusedError(Exception):
    def __init__(self, status):
        self.status = STATUSES.get(status, str(status))
        super().__init__(f"{self.status}: {lib.rst_last_error().decode(errors='replace')}")


def load(path):
    library, pointer, size = c.CDLL(path), POINTER, SIZE
    for name, (result, *arguments) in {
        "last_error": (c.c_char_p,),
        "graph_new": (pointer,),
        "graph_free": (None, pointer),
        "input": (pointer, pointer, c.c_char_p, c.c_uint64, c.c_int, pointer, pointer),
        "parse_all": (c.c_int, pointer, c.c_char_p, pointer, pointer),
        "expr_rank": (c.c_int, pointer),
        "expr_shape": (c.POINTER(c.c_int64), pointer),
        "expr_dtype": (c.c_uint64, pointer),
        "constant": (pointer, pointer, c.c_uint64, c.c_int, pointer, pointer),
        "weak": (pointer, pointer),
        "define": (pointer, pointer, c.c_char_p),
        "define_dtype": (c.c_int, pointer, c.c_uint64, c.c_char_p, size, pointer),
        "device_select": (c.c_int, c.c_char_p, pointer),
        "queue_create": (c.c_int, pointer, pointer, pointer, pointer),
        "plan_create": (c.c_int, pointer, pointer, size, pointer, pointer, pointer),
        "plan_release": (None, pointer),
        "run": (c.c_int, pointer, pointer, pointer),
    }.items():
        function = getattr(library, "rst_" + name)
        function.restype, function.argtypes = result, arguments
    return library


lib = load(os.environ["RESTRIDE_LIBRARY"])


def check(status):
    if status:
        raise RefusedError(status)


device, queue = POINTER(), POINTER()
check(lib.rst_device_select(os.environ.get("RESTRIDE_DEVICE", "cpu").encode(), c.byref(device)))
check(lib.rst_queue_create(None, device, None, c.byref(queue)))


def code(dtype):
    kind = NAMED_KINDS.get(dtype.name) or KINDS[dtype.kind]
    return kind << 32 | dtype.itemsize | (not dtype.isnative) << 40


def integers(numbers):
    return (c.c_int64 * len(numbers))(*numbers)


def declare(graph, name, value):
    """Gives the array to submit, or None for a constant."""
    a = np.asarray(value)
    if type(value) in (bool, int, tuple):
        a = a if a.size else a.astype(np.int64)
        x = lib.rst_constant(graph, code(a.dtype), a.ndim, integers(a.shape), a.ctypes.data)
        lib.rst_define(lib.rst_weak(x), name.encode())
        return None
    if a.dtype.names:
        members = [
            Member(field.encode(), offset, code(t.base), t.ndim, c.addressof(shape))
            for field, (t, offset) in a.dtype.fields.items()
            for shape in [SHAPES.setdefault(t.shape, integers(t.shape))]
        ]
        listed = (Member * len(members))(*members)
        check(lib.rst_define_dtype(graph, code(a.dtype), None, len(members), listed))
    x = lib.rst_input(graph, None, code(a.dtype), a.ndim, integers(a.shape), integers(a.strides))
    lib.rst_define(lib.rst_weak(x) if values.is_weak(value) else x, name.encode())
    return a


def new_output(x, arrays):
    wanted = lib.rst_expr_dtype(x)
    known = [*values.DTYPES.values(), *(a.dtype for a in arrays)]
    dtype = next((d for d in known if code(d) == wanted), None)
    if dtype is None:
        letter, size = LETTERS[wanted >> 32 & 255], wanted & 0xFFFFFFFF
        dtype = np.dtype(f"{'<>'[wanted >> 40 & 1]}{letter}{size // (4 if letter == 'U' else 1)}")
    output = np.empty(lib.rst_expr_shape(x)[: lib.rst_expr_rank(x)], dtype)
    output.reshape(-1).view(np.uint8)[:] = 0xA5  # so that an element that is never written shows
    return output


def evaluate(text, inputs):
    """The list of outputs."""
    graph, count, exprs, plan = lib.rst_graph_new(), SIZE(), c.POINTER(POINTER)(), POINTER()
    try:
        declared = [declare(graph, name, value) for name, value in inputs.items()]
        arrays = [a for a in declared if a is not None]
        check(lib.rst_parse_all(graph, text.encode(), c.byref(count), c.byref(exprs)))
        outputs = [new_output(x, arrays) for x in exprs[: count.value]]
        wanted = (Output * count.value)(*(Output(x) for x in exprs[: count.value]))
        check(lib.rst_plan_create(None, device, count, wanted, None, c.byref(plan)))
        buffers = (Buffer * len(arrays + outputs))(
            *(Buffer(a.ctypes.data) for a in arrays + outputs)
        )
        arguments = Arguments(c.sizeof(Arguments), len(buffers), c.addressof(buffers))
        check(lib.rst_run(queue, plan, c.byref(arguments)))
        return outputs
    finally:
        lib.rst_plan_release(plan)
        lib.rst_graph_free(graph)
