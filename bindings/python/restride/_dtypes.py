"""NumPy's dtypes as the C library's, here called codes, and back."""

import functools
import itertools
import math
import sys
from collections.abc import Iterator
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from ._errors import LimitError

DType: TypeAlias = np.dtype[Any]
Shape: TypeAlias = tuple[int, ...]

_OPAQUE, _BFLOAT, _TIME, _E4M3FN, _E5M2 = 1, 6, 10, 11, 12
_KINDS = {"b": 2, "i": 3, "u": 4, "f": 5, "c": 7, "S": 8, "U": 9}
_SWAPPED = 1 << 40
_TAG_SHIFT = 48
_FIRST_OWN_TAG = 512  # lower ones are fixed, and those below 256 are DLPack's
_LAST_TAG = 0x7FFF  # so that a code is a positive int64


def _code(kind: int, size: int, tag: int = 0) -> int:
    return tag << _TAG_SHIFT | kind << 32 | size


# The types that NumPy lacks, as rst_array_from_dlpack() gives them. PyTorch and ml_dtypes agree on
# their names.
_FLOAT8_TAGS = {"e3m4": 8, "e4m3": 9, "e4m3b11fnuz": 10, "e4m3fnuz": 12, "e5m2fnuz": 14}
_SMALL_FLOATS = {
    "bfloat16": _code(_BFLOAT, 2),
    "float8_e4m3fn": _code(_E4M3FN, 1),
    "float8_e5m2": _code(_E5M2, 1),
}
_SUB_BYTE = [f"{kind}{bits}" for kind in ("int", "uint") for bits in range(1, 8)]
_BITS = ["bits8", "bits1x8", "bits2x4", "bits4x2"]
_EXTRA_CODES = {
    **_SMALL_FLOATS,
    **{f"float8_{name}": _code(_OPAQUE, 1, tag) for name, tag in _FLOAT8_TAGS.items()},
    **{name: _code(_OPAQUE, 1, tag) for tag, name in enumerate(_SUB_BYTE + _BITS, 257)},
    "bits16": _code(_OPAQUE, 2, 256),
    "complex32": _code(_OPAQUE, 4, 6),
    "float4_e2m1fn_x2": _code(_OPAQUE, 1, 18),
    "float8_e8m0fnu": _code(_OPAQUE, 1, 15),
}
_EXTRA_NAMES = {code: name for name, code in _EXTRA_CODES.items()}

CODES: dict[DType, int] = {}  # the extension reads this
_DTYPES: dict[int, DType] = {}
_tags = itertools.count(_FIRST_OWN_TAG)


def _new_code(dtype: DType) -> int:
    swapped = 0 if dtype.isnative else _SWAPPED
    if dtype.name in _EXTRA_CODES:
        return _EXTRA_CODES[dtype.name] | swapped
    if dtype.kind in _KINDS and dtype.type.__module__ == "numpy":
        return _code(_KINDS[dtype.kind], dtype.itemsize) | swapped
    tag = next(_tags)
    if tag > _LAST_TAG:
        raise LimitError("this process has used too many different record and time dtypes")
    if dtype.kind in "mM":
        return _code(_TIME, dtype.itemsize, tag) | swapped
    return _code(_OPAQUE, dtype.itemsize, tag)


def _plain(dtype: DType) -> DType:
    """A new, equal dtype, without what plays no part in equality: metadata, and a scalar type."""
    if dtype.subdtype:
        return np.dtype((_plain(dtype.base), dtype.shape))
    if dtype.names is None:
        return np.dtype(dtype.str) if dtype.type.__module__ == "numpy" else np.dtype(dtype.type)
    fields = [(*dtype.fields[name], None) for name in dtype.names]  # type: ignore[index]
    layout: Any = {
        "names": dtype.names,
        "formats": [_plain(field[0]) for field in fields],
        "offsets": [field[1] for field in fields],
        "titles": [field[2] for field in fields],
        "itemsize": dtype.itemsize,
    }
    plain: DType = np.dtype(layout)
    return plain


def code_of(dtype: DType, owner: str = "the array") -> int:
    if dtype in CODES:
        return CODES[dtype]
    if dtype.hasobject:
        raise TypeError(f"{owner} has dtype {dtype}, and restride cannot move objects")
    if dtype.itemsize == 0:
        raise TypeError(f"{owner} has dtype {dtype}, whose elements have no bytes")
    code, plain = _new_code(dtype), _plain(dtype)
    plain = _DTYPES.setdefault(code, plain if plain == dtype else dtype)
    return CODES.setdefault(plain if plain == dtype else dtype, code)


@functools.cache
def _code_named(name: str) -> int:
    return _EXTRA_CODES.get(name) or code_of(np.dtype(name))


def code_for(dtype: Any) -> int:
    """For NumPy's dtypes and their spellings, PyTorch's, and the names of types that NumPy lacks."""
    if isinstance(dtype, getattr(sys.modules.get("torch"), "dtype", ())):
        return _code_named(str(dtype).removeprefix("torch."))
    return _code_named(dtype) if isinstance(dtype, str) else code_of(np.dtype(dtype))


def name_of(code: int) -> str:
    if code in _DTYPES:
        return str(_DTYPES[code])
    return _EXTRA_NAMES.get(code, f"an unknown type of {size_of(code)} bytes")


def size_of(code: int) -> int:
    return code & 0xFFFFFFFF


def is_portable(code: int) -> bool:
    """Whether the code means the same in every process."""
    return code >> _TAG_SHIFT < _FIRST_OWN_TAG


def is_foreign(code: int) -> bool:
    """Whether NumPy itself lacks the type."""
    return code in _EXTRA_NAMES


def is_small_float(code: int) -> bool:
    return code in _SMALL_FLOATS.values()


def numpy_dtype(code: int) -> DType:
    if code in _DTYPES:
        dtype = _DTYPES[code]
        return dtype if dtype.names is None else _plain(dtype)  # whose names can be changed
    kind = {number: letter for letter, number in _KINDS.items()}.get(code >> 32 & 0xFF)
    if kind:
        dtype = np.dtype(f"{kind}{size_of(code) // (4 if kind == 'U' else 1)}")
        return _DTYPES[code_of(dtype.newbyteorder() if code & _SWAPPED else dtype)]
    if code == _code(_OPAQUE, size_of(code)):
        return np.dtype(f"V{size_of(code)}")
    try:
        import ml_dtypes

        return _DTYPES[code_of(np.dtype(getattr(ml_dtypes, name_of(code))))]
    except (ImportError, AttributeError):
        remedy = "install ml_dtypes or pass out" if code in _EXTRA_NAMES else "pass out"
        raise TypeError(f"NumPy has no dtype for {name_of(code)}: {remedy}") from None


def _fields(dtype: DType) -> Iterator[tuple[str, DType, int]]:
    for name in dtype.names or ():
        yield name, *dtype.fields[name][:2]  # type: ignore[index]


def _runs(dtype: DType) -> list[tuple[int, int]]:
    """The start and stop of each run of bytes that belong to fields."""
    if dtype.base.names is None:
        return [(0, dtype.itemsize)]
    if dtype.subdtype:
        inner, size = _runs(dtype.base), dtype.base.itemsize
        if inner == [(0, size)]:
            return [(0, dtype.itemsize)]
        starts = [k * size for k in range(math.prod(dtype.shape))]
        found = [(at + start, at + stop) for at in starts for start, stop in inner]
    else:
        found = [(at + a, at + b) for _, field, at in _fields(dtype) for a, b in _runs(field)]
    runs: list[tuple[int, int]] = []
    for start, stop in sorted(found):
        if runs and start <= runs[-1][1]:
            runs[-1] = runs[-1][0], max(stop, runs[-1][1])
        elif start < stop:
            runs.append((start, stop))
    return runs or [(0, 0)]


def has_gaps(dtype: DType) -> bool:
    return _runs(dtype) != [(0, dtype.itemsize)]


class Details(NamedTuple):
    name: str
    members: tuple[tuple[str, int, int, Shape], ...]  # name, offset, code, shape
    runs: tuple[tuple[int, int], ...] | None  # None if every byte belongs to a field


@functools.lru_cache(maxsize=256)
def describe(code: int) -> Details:
    dtype = _DTYPES.get(code)
    if dtype is None or dtype.names is None:
        return Details(name_of(code), (), None)
    members = tuple(
        (name, offset, code_of(field.base), field.shape)
        for name, field, offset in _fields(dtype)
        if field.base.itemsize and "\0" not in name
    )
    return Details(str(dtype), members, tuple(_runs(dtype)) if has_gaps(dtype) else None)


# What may come through DLPack before any NumPy array has had it.
for _name in "?", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "f4", "f8", "c8", "c16":
    code_of(np.dtype(_name))
