"""Lazy arrays in pickles: a flat list of steps, so that a chain may have any length."""

from __future__ import annotations

import ast
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from . import _core, _lazy

if TYPE_CHECKING:
    from ._lazy import LazyArray


class Earlier(NamedTuple):
    """An operand that is an earlier step."""

    place: int


def listed(last: _core.Node) -> list[tuple[Any, ...]]:
    places: dict[int, Earlier] = {}
    steps: list[tuple[Any, ...]] = []
    pending = [last]
    while pending:
        x = pending.pop()
        if id(x) in places:
            continue
        operation, operands, integers, data = x._parts()
        waiting = [y for y in operands if isinstance(y, _core.Node) and id(y) not in places]
        if waiting:
            pending += [x, *waiting]
            continue
        name = None if operation is None else _core.operations[operation]
        places[id(x)] = Earlier(len(steps))
        steps.append((name, [places.get(id(y), y) for y in operands], integers, data))
    return steps


def load(steps: list[tuple[Any, ...]]) -> LazyArray:
    made: list[LazyArray] = []
    for name, given, integers, data in steps:
        operands = tuple(made[y.place] if isinstance(y, Earlier) else y for y in given)
        # The least integer stands for None.
        words = tuple(None if word == -(2**63) else word for word in integers)
        if name is None:
            made.append(_lazy.asarray(*operands))
        else:
            made.append(_lazy.LazyArray._apply(_core.operations.index(name), operands, words, data))
    return made[-1]


def load_text(pieces: tuple[Any, ...]) -> LazyArray:
    """One step as version 0.1 pickled it: the text of a call of NumPy's, among its operands."""
    from ._evaluate import rearrange

    text = "".join(x if isinstance(x, str) else f"_[{k}]" for k, x in enumerate(pieces))
    names = vars(np) | vars(np.fft) | {"_": pieces, "at": lambda x: x.at, "rearrange": rearrange}
    names["sliding_window_view"] = np.lib.stride_tricks.sliding_window_view
    tree = ast.parse(text, mode="eval")
    match tree.body:
        # As functions, these have NumPy's meaning for tensors too.
        case ast.Call(ast.Attribute(x, "repeat"), arguments) as call:
            call.func, call.args = ast.Name("repeat", ast.Load()), [x, *arguments]
        case ast.Call(ast.Attribute(_, "transpose"), [_, _] as arguments) as call:
            call.args = [ast.Tuple(arguments, ast.Load())]
    result: LazyArray = eval(compile(ast.fix_missing_locations(tree), "<pickle>", "eval"), names)
    return result
