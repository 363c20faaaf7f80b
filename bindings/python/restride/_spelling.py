"""What pickles of lazy arrays from version 0.1 name: see _pickling.load_text."""

from typing import Any


class Text(tuple[Any, ...]):
    __slots__ = ()
