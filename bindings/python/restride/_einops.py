"""The lengths of an einops pattern's axes, which may be PyTorch's symbols.

Only the library checks a pattern. On one that it refuses, this gives any result or a LookupError.
"""

import itertools
import math
import re
from collections.abc import Sequence
from typing import Any, NamedTuple


class Axes(NamedTuple):
    """Each side's groups of axes, under new names, with no ellipsis and no axis `1`."""

    left: list[list[str]]
    right: list[list[str]]
    lengths: dict[str, Any]

    def result_shape(self) -> list[Any]:
        return [math.prod(self.lengths[name] for name in group) for group in self.right]


def side_text(groups: Sequence[Sequence[str]]) -> str:
    return " ".join(f"({' '.join(group)})" for group in groups)


def _groups(side: str) -> list[list[str] | None]:
    """None is an ellipsis outside parentheses."""
    words = r"\.\.\.|[^\s().]+"
    found = re.findall(rf"\(.*?\)|{words}", side.replace("…", "..."), re.DOTALL)
    return [None if group == "..." else re.findall(words, group) for group in found]


def solve(pattern: str, shape: Sequence[Any], sizes: dict[str, Any]) -> Axes:
    left, _, right = pattern.partition("->")
    spanned = [f"s{k}" for k in range(len(shape) - len(_groups(left)) + 1)]
    lengths = {f"a_{name}": size for name, size in sizes.items()}
    numbers = itertools.count()

    def renamed(word: str) -> list[str]:
        if word == "..." or not word.isdigit():
            return spanned if word == "..." else [f"a_{word}"]
        if int(word) == 1:
            return []
        lengths[name := f"n{next(numbers)}"] = int(word)
        return [name]

    def read(side: str) -> list[list[str]]:
        groups: list[list[str]] = []
        for group in _groups(side):
            names = [name for word in group or () for name in renamed(word)]
            groups += [[name] for name in spanned] if group is None else [names]
        return groups

    axes = Axes(read(left), read(right), lengths)
    if len(axes.left) != len(shape):
        raise LookupError(pattern)
    for group, length in zip(axes.left, shape, strict=True):
        known = math.prod(lengths[name] for name in group if name in lengths)
        for name in group:
            if name not in lengths:
                lengths[name] = length // known
    return axes
