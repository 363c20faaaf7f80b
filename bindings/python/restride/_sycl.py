"""Working in the contexts of dpnp, dpctl and PyTorch XPU, through the SYCL runtime that they load.

SYCL's get_native is C++ only. The members that it calls are part of DPC++'s ABI, so this module
calls them by their mangled names, and the package needs no SYCL runtime of its own.
"""

import contextlib
import ctypes
import functools
import re
import sys
from collections.abc import Callable, Hashable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from . import _core
from ._dtypes import Shape, code_of, numpy_dtype
from ._libraries import EXAMPLE, LIBRARIES, USM, Library

_BACKENDS = {1: "opencl", 2: "level_zero"}  # by sycl::backend
_adopted: dict[Hashable, int] = {}


@functools.cache
def _runtime() -> ctypes.CDLL:
    paths = re.findall(r"/.*/libsycl\.so.*", Path("/proc/self/maps").read_text(errors="replace"))
    if len(set(paths)) != 1:
        raise TypeError(f"restride needs one SYCL runtime in the process, not {sorted(set(paths))}")
    return ctypes.CDLL(paths[0])


def _member(owner: str, name: str, result: Any) -> Any:
    function = _runtime()[f"_ZNK4sycl3_V1{len(owner)}{owner}{len(name)}{name}Ev"]
    function.restype = result
    return function


def _object_from(owner: str, name: str, this: Any) -> Any:
    """A class is returned through a hidden first argument. It is never destroyed, which keeps what
    it refers to alive for as long as restride's queue."""
    room = ctypes.create_string_buffer(64)
    _member(owner, name, None)(room, this)
    return room


@functools.cache
def _queue_in(backend: str, platform: int, device: int, context: int) -> int:
    return _core.adopt_queue(backend, platform, device, context)


def adopt(key: Hashable, sycl_queue: int) -> int:
    """restride's queue for the context and device of the sycl::queue at an address."""
    if key not in _adopted:
        this = ctypes.c_void_p(sycl_queue)
        backend = _BACKENDS.get(_member("queue", "get_backend", ctypes.c_int8)(this))
        if not backend:
            raise TypeError("restride runs on SYCL's level_zero and opencl backends only")
        objects = {
            kind: _object_from("queue", f"get_{kind}", this) for kind in ("device", "context")
        }
        objects = {"platform": _object_from("device", "get_platform", objects["device"])} | objects
        handles = [_member(kind, "getNative", ctypes.c_void_p)(x) for kind, x in objects.items()]
        _adopted[key] = _queue_in(backend, *handles)
    return _adopted[key]


def _adopt_dpctl(queue: Any) -> int:
    return adopt((queue.sycl_context, queue.sycl_device), queue.addressof_ref())


class SharedDevice(NamedTuple):
    queue: int  # in the default context of the device's platform
    device_id: int  # DLPack's


def _share_dpctl(device: Any) -> SharedDevice:
    queue = sys.modules["dpctl"].SyclQueue(device.sycl_platform.default_context, device)
    return SharedDevice(_adopt_dpctl(queue), device.get_device_id())


def _share_xpu(k: int) -> SharedDevice:
    torch = sys.modules["torch"]
    queue = adopt(("xpu", k), torch.xpu.current_stream(k).sycl_queue)
    return SharedDevice(queue, torch.empty(0, device=f"xpu:{k}").__dlpack_device__()[1])


def find_device(handle: int, backend: str) -> SharedDevice | None:
    """One of restride's devices, as a SYCL library that is already imported has it."""
    dpctl, torch = sys.modules.get("dpctl"), sys.modules.get("torch")
    ways: list[tuple[Callable[[Any], SharedDevice], Any]] = []
    if dpctl and backend in _BACKENDS.values():
        ways += [(_share_dpctl, device) for device in dpctl.get_devices(backend)]
    if torch and backend == "level_zero":
        ways += [(_share_xpu, k) for k in range(torch.xpu.device_count())]
    for share, device in ways:
        with contextlib.suppress(TypeError):  # a device that restride cannot use
            if _core.queue_device((shared := share(device)).queue) == handle:
                return shared
    return None


def wait_for(queue: Any) -> None:
    """For all the work that dpnp and dpctl have put on a dpctl.SyclQueue."""
    queue.wait()


def adapt(array: Any, access: int) -> _core.View:
    """An array of dpnp, or any other with __sycl_usm_array_interface__ and a dpctl.SyclQueue."""
    interface = array.__sycl_usm_array_interface__
    queue, dtype = interface["syclobj"], np.dtype(interface["typestr"])
    if not isinstance(queue, getattr(sys.modules.get("dpctl"), "SyclQueue", ())):
        raise TypeError("its SYCL memory comes with no dpctl.SyclQueue: pass it to dpnp.asarray")
    if not access & EXAMPLE:
        wait_for(queue)
    address = interface["data"][0] + interface.get("offset", 0) * dtype.itemsize
    # dpctl's memory and dpnp's arrays give the interface's own flag opposite meanings.
    read_only = hasattr(array, "flags") and not array.flags.writable
    layout = code_of(dtype), interface["shape"], USM, _adopt_dpctl(queue)
    return _core.wrap(*layout, array, address, interface.get("strides"), None, read_only)


class _Usm(Library):
    def allocate(self, code: int, shape: Shape, like: _core.View, queue: int) -> object:
        array, dtype = like.owner, numpy_dtype(code)
        if not hasattr(array, "__array_namespace__"):  # bare memory of dpctl's
            raise TypeError(f"a {type(array).__name__} cannot be a result: pass out")
        place = {"usm_type": array.usm_type, "sycl_queue": array.sycl_queue}
        made = array.__array_namespace__().empty(shape, dtype=dtype, **place)
        if hasattr(made, "get_array") and not hasattr(array, "get_array"):
            made = made.get_array()  # a usm_ndarray's namespace may be dpnp
        return adapt(made, EXAMPLE)

    def finish(self, written: Any) -> Any:
        return written.owner


LIBRARIES[USM] = _Usm()
