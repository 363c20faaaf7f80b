"""Arrays that share bytes through two mappings of one file, which their addresses do not show."""

import ctypes
import functools
import mmap
import sys
import weakref
from typing import Any, NamedTuple

import numpy as np

from ._dtypes import Shape


class _Mapping(NamedTuple):
    start: int
    stop: int
    file: tuple[bytes, bytes] | None  # its device and inode
    shift: int  # from an address to a place in the file
    is_shared: bool


class _Array(NamedTuple):
    place: int  # among the operands
    is_written: bool
    root: Any  # what holds its memory
    address: int
    itemsize: int
    shape: Shape
    strides: Shape

    def span(self) -> tuple[int, int]:
        reaches = [(n - 1) * stride for n, stride in zip(self.shape, self.strides, strict=True)]
        low, high = sum(min(r, 0) for r in reaches), sum(max(r, 0) for r in reaches)
        return self.address + low, self.address + high + self.itemsize


# By the id of a root, for as long as that lives. Reading the kernel's list takes up to 1 ms.
_known: dict[int, tuple[weakref.ref[Any], _Mapping]] = {}


def _read_mappings() -> list[_Mapping]:
    """Neighbours that continue each other in one file are joined."""
    found: list[_Mapping] = []
    with open("/proc/self/maps", "rb") as lines:
        for line in lines:
            span, rights, offset, device, inode = line.split()[:5]
            start, stop = (int(address, 16) for address in span.split(b"-"))
            file = (device, inode) if int(inode) else None
            mapping = _Mapping(start, stop, file, int(offset, 16) - start, rights.endswith(b"s"))
            if found and found[-1].stop == start and found[-1][2:] == mapping[2:]:
                mapping = mapping._replace(start=found.pop().start)
            found.append(mapping)
    return found


def _is_anonymous(address: int) -> bool:
    """True only if the address lies in a page that is present and of no file. It is quick."""
    try:
        with open("/proc/self/pagemap", "rb", buffering=0) as pages:
            pages.seek(address // mmap.PAGESIZE * 8)
            return int.from_bytes(pages.read(8), sys.byteorder) >> 61 == 0b100
    except OSError:
        return False


def _root_of(array: _Array) -> Any:
    root = array.root
    while isinstance(root, memoryview | np.ndarray):
        root = root.obj if isinstance(root, memoryview) else root.base
    return root


def _remembered(array: _Array) -> _Mapping | None:
    _, mapping = _known.get(id(_root_of(array)), (None, None))
    return mapping if mapping and mapping.start <= array.address < mapping.stop else None


def _may_be_in_a_file(array: _Array) -> bool:
    root = _root_of(array)
    if root is None or 0 in array.shape:
        return False
    if known := _remembered(array):
        return known.file is not None
    return isinstance(root, mmap.mmap) or not _is_anonymous(array.address)


def _look_up(arrays: list[_Array]) -> list[_Mapping]:
    everything = [] if all(map(_remembered, arrays)) else _read_mappings()
    found = []
    for array in arrays:
        mapping = _remembered(array)
        if not mapping:
            holders = (m for m in everything if m.start <= array.address < m.stop)
            mapping, root = next(holders, _Mapping(0, 0, None, 0, False)), _root_of(array)
            if type(root).__weakrefoffset__:
                _known[id(root)] = (
                    weakref.ref(root, functools.partial(_known.pop, id(root))),
                    mapping,
                )
        found.append(mapping)
    return found


def _through(array: _Array, own: _Mapping, other: _Mapping) -> tuple[int, int, object]:
    """The array as it lies in another mapping, or else a copy."""
    (low, high), shift = array.span(), own.shift - other.shift
    if own.is_shared and other.start <= low + shift and high + shift <= other.stop:
        return array.place, array.address + shift, None
    if array.is_written:
        raise ValueError("two outputs overlap, in two mappings of one file")
    copy = np.array((ctypes.c_uint8 * (high - low)).from_address(low))
    return array.place, copy.ctypes.data + array.address - low, copy


def unify(described: list[Any]) -> list[tuple[int, int, object]]:
    """For each array that an output would change unseen: its place, a new address, and its owner."""
    arrays = [array for array in map(_Array._make, described) if _may_be_in_a_file(array)]
    if len(arrays) < 2 or not any(array.is_written for array in arrays):
        return []
    pairs = list(zip(arrays, _look_up(arrays), strict=True))
    # The part of its file that is written through each mapping.
    written: dict[_Mapping, tuple[int, int]] = {}
    for array, mapping in pairs:
        if array.is_written and mapping.is_shared and mapping.file:
            low, high = (address + mapping.shift for address in array.span())
            before = written.get(mapping, (low, high))
            written[mapping] = min(low, before[0]), max(high, before[1])
    moved = []
    for array, own in pairs:
        low, high = (address + own.shift for address in array.span())
        met = [m for m, (a, b) in written.items() if m.file == own.file and a < high and low < b]
        if array.is_written:
            met = met[:1] if own.is_shared else []
        if met and met != [own]:
            alone = own if len(met) == 1 else own._replace(is_shared=False)
            moved.append(_through(array, alone, met[0]))
    return moved
