"""Reading the layouts that the extension writes: see extension/core.h."""

from typing import NamedTuple, TypeAlias

from . import _core

Shape: TypeAlias = tuple[int, ...]


class Layout(NamedTuple):
    """All that a plan depends on in an array."""

    alias: int  # the input that this output is, or -1
    library: int  # whose array it is
    device: int  # the handle of the device that holds it, or 0
    code: int
    shape: Shape
    strides: Shape


def read_signature(signature: bytes) -> list[Layout]:
    words = tuple(memoryview(signature).cast("q"))
    layouts = []
    at = 0
    while at < len(words):
        alias, library, device, code, rank = words[at : at + 5]
        axes = words[at + 5 : at + 5 + 2 * rank]
        layouts.append(Layout(alias, library, device, code, axes[:rank], axes[rank:]))
        at += 5 + 2 * rank
    return layouts


def layout_of(array: object, name: str = "the array") -> Layout:
    return read_signature(_core.layout(array, name))[0]
