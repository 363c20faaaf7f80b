"""Method calls that NumPy and PyTorch both take, and read differently.

A lazy array of a tensor refuses them, since either meaning may be the one that was meant.
"""

from typing import Any

import numpy as np

from . import _core


def _refusal(call: str, in_numpy: str, in_torch: str) -> TypeError:
    return TypeError(
        f"x.{call} means different things in NumPy and PyTorch, and x is a lazy array of a tensor. "
        f"Write {in_numpy} for NumPy's meaning, or {in_torch} for PyTorch's."
    )


def check_transpose(x: _core.Node, axes: tuple[Any, ...]) -> None:
    """On a matrix, (1, 0) swaps the axes in both. At other ranks only PyTorch takes two axes."""
    if len(axes) == 2 and (x.ndim != 2 or (axes[0] in (0, -2) and axes[1] in (1, -1))):
        pair = f"{axes[0]}, {axes[1]}"
        raise _refusal(f"transpose({pair})", f"np.transpose(x, ({pair}))", f"x.swapaxes({pair})")


def check_repeat(x: _core.Node, arguments: tuple[Any, ...]) -> None:
    """PyTorch takes a count for each axis, or more, as numbers or in one list."""
    counts = (
        arguments[0] if len(arguments) == 1 and type(arguments[0]) in (list, tuple) else arguments
    )
    are_numbers = all(isinstance(count, int | np.integer) for count in counts)
    if are_numbers and len(counts) >= max(x.ndim, 1):
        text = ", ".join(map(str, arguments))
        raise _refusal(f"repeat({text})", f"np.repeat(x, {text})", f"np.tile(x, {tuple(counts)})")


def check_reading(name: str, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> None:
    has_axis = arguments or "axis" in keywords
    differs = name == "nonzero" or (name in ("max", "min") and has_axis)
    if differs or (name in ("std", "var") and "ddof" not in keywords):
        raise _refusal(f"{name}(...)", f"np.{name}(x, ...)", f"x.evaluate().{name}(...)")
