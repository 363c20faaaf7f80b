"""Devices, and the one queue that the package keeps for each."""

import functools
from dataclasses import dataclass, field
from typing import Any, TypeAlias

from . import _core, _sycl


@dataclass(frozen=True)
class Device:
    """A CPU or GPU that plans run on. `str()` of it is a selector that names it."""

    selector: str
    name: str
    type: str  # "cpu", "gpu" or "accelerator"
    backend: str = field(repr=False)
    vendor: str = field(repr=False)
    driver: str = field(repr=False)
    compute_units: int = field(repr=False)
    memory_bytes: int = field(repr=False)

    def __str__(self) -> str:
        return self.selector

    def __reduce__(self) -> tuple[Any, ...]:
        return device, (self.selector,)


DeviceLike: TypeAlias = Device | str


@functools.cache
def device_at(handle: int) -> Device:
    parent, index, info = _core.device_info(handle)
    if parent:
        return Device(f"{device_at(parent)}.{index}", **info)
    return Device("cpu" if info["backend"] == "cpu" else f"{info['backend']}:{index}", **info)


@functools.lru_cache(maxsize=64)
def _select(selector: str) -> int:
    return _core.select_device(selector)


def handle_of(selector: DeviceLike) -> int:
    if not isinstance(selector, Device | str):
        raise TypeError(f"a device is a selector or a restride.Device, not {selector!r}")
    return _select(str(selector))


@functools.cache
def queue_of(handle: int) -> int:
    """Where a SYCL library is in use, its context serves, so that it can take arrays over."""
    shared = _sycl.find_device(handle, device_at(handle).backend)
    return shared.queue if shared else _core.new_queue(handle)


def queue_for(selector: DeviceLike) -> int:
    return queue_of(handle_of(selector))


def device(selector: DeviceLike = "") -> Device:
    """The best device that a selector allows, such as "cpu", "gpu" or "level_zero:0.1".

    With no selector: the one in RESTRIDE_DEVICE, or else a GPU, or else the CPU.
    """
    return device_at(handle_of(selector))


def devices() -> list[Device]:
    """All visible devices. This starts every GPU driver."""
    return [device_at(handle) for handle in _core.list_devices()]
