"""NumPy's dtypes as the C library's, here called codes, and back."""

import itertools
from typing import Any, TypeAlias

import numpy as np

from ._errors import LimitError

DType: TypeAlias = np.dtype[Any]

_OPAQUE, _BFLOAT, _TIME = 1, 6, 10
_KINDS = {"b": 2, "i": 3, "u": 4, "f": 5, "c": 7, "S": 8, "U": 9}
_SWAPPED = 1 << 40
_TAG_SHIFT = 48
_LAST_TAG = 0x7FFF  # so that a code is a positive int64


def _code(kind: int, size: int, tag: int = 0) -> int:
    return tag << _TAG_SHIFT | kind << 32 | size


# The types that DLPack has and NumPy lacks, as rst_array_from_dlpack() gives them. PyTorch and
# ml_dtypes agree on their names.
_FLOAT8 = ["e3m4", "e4m3", "e4m3b11fnuz", "e4m3fn", "e4m3fnuz", "e5m2", "e5m2fnuz", "e8m0fnu"]
_EXTRA_CODES = {
    "bfloat16": _code(_BFLOAT, 2),
    "complex32": _code(_OPAQUE, 4, 6),
    "float4_e2m1fn_x2": _code(_OPAQUE, 1, 18),
    **{f"float8_{name}": _code(_OPAQUE, 1, tag) for tag, name in enumerate(_FLOAT8, 8)},
}
_EXTRA_NAMES = {code: name for name, code in _EXTRA_CODES.items()}

# The extension reads CODES. Tags below 256 are DLPack's.
CODES: dict[DType, int] = {}
_DTYPES: dict[int, DType] = {}
_tags = itertools.count(256)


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


def code_of(dtype: DType, owner: str = "the array") -> int:
    if dtype in CODES:
        return CODES[dtype]
    if dtype.hasobject:
        raise TypeError(f"{owner} has dtype {dtype}, and restride cannot move objects")
    if dtype.itemsize == 0:
        raise TypeError(f"{owner} has dtype {dtype}, whose elements have no bytes")
    code = _new_code(dtype)
    # Metadata plays no part in equality, so it must not pass from one array to another's result.
    plain = np.dtype(dtype.str) if dtype.metadata and dtype.kind != "V" else dtype
    _DTYPES.setdefault(code, plain)
    return CODES.setdefault(dtype, code)


def name_of(code: int) -> str:
    if code in _DTYPES:
        return str(_DTYPES[code])
    return _EXTRA_NAMES.get(code, f"an unknown type of {size_of(code)} bytes")


def size_of(code: int) -> int:
    return code & 0xFFFFFFFF


def numpy_dtype(code: int) -> DType:
    if code in _DTYPES:
        return _DTYPES[code]
    try:
        import ml_dtypes

        dtype: DType = np.dtype(getattr(ml_dtypes, name_of(code)))
    except (ImportError, AttributeError):
        remedy = "install ml_dtypes or pass out" if code in _EXTRA_NAMES else "pass out"
        raise TypeError(f"NumPy has no dtype for {name_of(code)}: {remedy}") from None
    return dtype


# What may come through DLPack before any NumPy array has had it.
for _name in "?", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "f4", "f8", "c8", "c16":
    code_of(np.dtype(_name))
