"""What repr() shows of a lazy array: the calls that made it, and no data."""

from collections.abc import Iterator
from typing import Any, TypeVar

import numpy as np

from . import _core
from ._dtypes import name_of

_LENGTH, _DEPTH, _ITEMS = 200, 24, 12

Lazy = TypeVar("Lazy")


def labelled(
    result: Lazy, name: str, arguments: tuple[Any, ...], keywords: dict[str, Any] | None = None
) -> Lazy:
    """Notes the call. A name with "{}" is a template, and one that starts with "." is a method."""
    if isinstance(result, _core.Node) and all(result is not x for x in arguments):
        result._label = name, arguments, keywords  # type: ignore[attr-defined]
    return result


class Keys:
    """What stands between a subscript's brackets."""

    def __init__(self, key: Any) -> None:
        self.items = key if isinstance(key, tuple) and key else (key,)


def _listed(items: Any, depth: int, keywords: dict[str, Any] | None = None) -> Iterator[str]:
    named = [*(("", item) for item in items[:_ITEMS])]
    named += [(f"{name}=", value) for name, value in (keywords or {}).items()]
    for k, (name, item) in enumerate(named):
        yield ", " * bool(k) + name
        yield from _pieces(item, depth)
    yield ", ..." * (len(items) > _ITEMS)


def _call(name: str, arguments: Any, keywords: Any, depth: int) -> Iterator[str]:
    if "{}" in name:
        first, *rest = name.split("{}")
        yield first
        for argument, text in zip(arguments, rest, strict=True):
            yield from _pieces(argument, depth)
            yield text
        return
    if name.startswith("."):
        yield from _pieces(arguments[0], depth)
    yield f"{name}("
    yield from _listed(arguments[name.startswith(".") :], depth, keywords)
    yield ")"


def _pieces(value: Any, depth: int) -> Iterator[str]:
    if depth == _DEPTH or value is Ellipsis:
        yield "..."
    elif isinstance(value, _core.Node):
        label = getattr(value, "_label", None)
        outline = f"<{name_of(value._code)} {value.shape}>"
        yield from _call(label[0], label[1], label[2], depth + 1) if label else [outline]
    elif isinstance(value, Keys):
        yield from _listed(value.items, depth)
    elif isinstance(value, list | tuple):
        ends = "[]" if isinstance(value, list) else ("(", ",)" if len(value) == 1 else ")")
        yield ends[0]
        yield from _listed(value, depth + 1)
        yield ends[1]
    elif isinstance(value, slice):
        parts = [value.start, value.stop, value.step][: 2 + (value.step is not None)]
        yield ":".join("" if part is None else str(part) for part in parts)
    elif isinstance(value, type):
        yield value.__name__
    elif isinstance(value, np.generic | np.dtype):
        yield str(value)
    elif hasattr(value, "shape") and hasattr(value, "dtype"):
        yield f"<{str(value.dtype).removeprefix('torch.')} {tuple(value.shape)}>"
    else:
        yield repr(value)


def label_of(array: _core.Node) -> str:
    text = ""
    for piece in _pieces(array, 0):
        text += piece
        if len(text) > _LENGTH:
            return f"{text[:_LENGTH]} ..."
    return text
