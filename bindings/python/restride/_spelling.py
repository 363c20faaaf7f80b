"""Python's values as text of the expression language."""

import operator
from collections.abc import Iterator
from typing import Any, TypeAlias

import numpy as np


class Operand:
    """What stands in text for an array, and gets its name only when the text is put together."""

    __slots__ = ()


class Text(tuple["str | Operand", ...]):
    """Pieces of text, with operands among them."""

    __slots__ = ()


Pieces: TypeAlias = Iterator[str | Operand]


def _joined(values: Any) -> Pieces:
    for k, value in enumerate(values):
        if k:
            yield ", "
        yield from spell(value)


def spell(value: Any) -> Pieces:
    """A string is quoted, so nothing that a caller passes is ever read as an expression."""
    if isinstance(value, Operand):
        yield value
    elif isinstance(value, Text):
        yield from value
    elif isinstance(value, np.ndarray | np.generic):
        yield from spell(_plain(value))
    elif isinstance(value, tuple):
        yield from ("(", *_joined(value), ",)" if len(value) == 1 else ")")
    elif isinstance(value, list | range):
        yield from ("[", *_joined(value), "]")
    else:
        yield _literal(value)


def _plain(value: Any) -> Any:
    if value.dtype.kind not in "biufSU" or value.dtype.type is np.longdouble:
        raise TypeError(f"a value of dtype {value.dtype} cannot be a constant here")
    return value.tolist()


def _literal(value: Any) -> str:
    if value is None or isinstance(value, bool):
        return repr(value)
    if value is Ellipsis:
        return "..."
    for kind in float, str, bytes:
        if isinstance(value, kind):
            return kind.__repr__(value)
    if hasattr(value, "__index__"):
        return str(operator.index(value))
    raise TypeError(f"a {type(value).__name__} cannot be a constant here")


def _key(key: Any) -> Pieces:
    if not isinstance(key, slice):
        yield from spell(key)
        return
    parts = [key.start, key.stop] if key.step is None else [key.start, key.stop, key.step]
    for k, part in enumerate(parts):
        yield ":" if k else ""
        yield from () if part is None else spell(part)


def subscript(owner: Any, keys: list[Any]) -> Text:
    inside = [piece for key in keys for piece in (*_key(key), ", ")][:-1] or ["()"]
    # Alone, a tuple would be a list of keys.
    comma = "," if len(keys) == 1 and isinstance(keys[0], tuple) else ""
    return Text((*spell(owner), "[", *inside, comma, "]"))


def call(function: str, /, *arguments: Any, **keywords: Any) -> Text:
    for name in keywords:
        if not name.isidentifier():
            raise ValueError(f"{function}: {name!r} is not a name")
    named = [Text((f"{name}=", *spell(value))) for name, value in keywords.items()]
    return Text((f"{function}(", *_joined([*arguments, *named]), ")"))


def attribute(owner: Any, member: Text | str) -> Text:
    return Text((*spell(owner), ".", *(member if isinstance(member, Text) else [member])))
