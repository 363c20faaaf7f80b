"""FFTW's transposition in place: a transform of rank 0 whose two loops swap their strides."""

import ctypes
from ctypes import c_int, c_ssize_t, c_uint, c_void_p

from . import libraries, native
from .cases import Array
from .spelling import Run

ESTIMATE = 1 << 6  # measuring would take minutes at these sizes


def transposition(x: Array) -> Run:
    suffix = "f" if x.itemsize == 4 else ""
    fftw = libraries.load(f"libfftw3{suffix}_threads.so.3")
    start, set_threads, make_plan, execute = (
        getattr(fftw, f"fftw{suffix}_{name}")
        for name in ("init_threads", "plan_with_nthreads", "plan_guru64_r2r", "execute")
    )
    start()
    set_threads(native.machine()["threads"])
    rows, columns = x.shape
    loops = (c_ssize_t * 6)(rows, columns, 1, columns, 1, rows)
    make_plan.restype = c_void_p
    make_plan.argtypes = [c_int, c_void_p, c_int, c_void_p, c_void_p, c_void_p, c_void_p, c_uint]
    plan = make_plan(0, None, 2, loops, x.ctypes.data, x.ctypes.data, None, ESTIMATE)
    if not plan:
        raise RuntimeError(f"FFTW has no plan to transpose {x.shape}")
    return lambda: execute(ctypes.c_void_p(plan))
