"""Seeded random cases for each family of families.json: the same kinds, with other numbers."""

import math
from collections.abc import Callable
from random import Random

import numpy as np

from .cases import Case, Input

PER_FAMILY = 10
SMALL = ["uint8", "uint8", "int16", "float32"]
ANY = ["uint8", "float16", "float32", "float64"]

Job = tuple[str, dict[str, Input]]


def _elements(draw: Random, dtype: str) -> int:
    """Of an array of 24 to 64 MB."""
    return round(draw.uniform(24e6, 64e6) / np.dtype(dtype).itemsize)


def _sides(draw: Random, elements: float) -> list[int]:
    rows = round(math.sqrt(elements) * 2 ** draw.uniform(-1, 1))
    return [rows, round(elements / rows)]


def _narrow(draw: Random, kind: int) -> Job:
    dtype, k = draw.choice(SMALL), draw.choice([2, 3, 3, 4, 5, 6, 7, 12])
    count = _elements(draw, dtype)
    if kind == 0:
        names = "xyzw"[: min(k, 4)]
        planes = dict.fromkeys(names, Input(dtype, _sides(draw, count / len(names))))
        return f"stack([{', '.join(names)}], -1)", planes
    if kind == 1:
        more = draw.randint(1, 3)
        rows = count // (k + more)
        parts = {"x": Input(dtype, [rows, k]), "y": Input(dtype, [rows, more])}
        return "concatenate([x, y], 1)", parts
    if kind == 2:
        text = draw.choice(["rot90(x, 1)", "x[:, ::-1]", "x.transpose(2, 0, 1)", "x[..., ::-1]"])
        return text, {"x": Input(dtype, [*_sides(draw, count / k), k])}
    if kind == 3:
        times = draw.randint(2, 4)
        text, growth = draw.choice(
            [(f"x.repeat({times}, 1)", times), ("pad(x, ((0, 0), (0, 0), (0, 1)))", 1 + 1 / k)]
        )
        return text, {"x": Input(dtype, [*_sides(draw, count / k / growth), k])}
    cell = [draw.randint(2, 6) for _ in range(3)]
    axes = draw.choice([(0, 3, 2, 1), (0, 2, 3, 1), (0, 1, 3, 2), (3, 0, 2, 1), (1, 3, 2, 0)])
    return f"x.transpose{axes}", {"x": Input(dtype, [count // math.prod(cell), *cell])}


def _stepped(draw: Random, kind: int) -> Job:
    dtype, step = draw.choice(ANY), draw.randint(2, 4)
    count = _elements(draw, dtype)
    if kind == 0:
        return f"x[:, {step - 1}::{step}].T", {"x": Input(dtype, _sides(draw, 2 * count))}
    if kind == 1:
        text = draw.choice(["x[::-1, ::-1].T", "x[:, ::-1].T", "x[:, ::-2].T"])
        return text, {"x": Input(dtype, _sides(draw, count))}
    if kind == 2:
        return "x[..., 1].T", {"x": Input(dtype, [*_sides(draw, 2 * count / step), step])}
    if kind == 3:
        side, width = draw.randint(5, 16), draw.randint(1, 2)
        mode = draw.choice(["constant", "edge", "reflect"])
        text = f"pad(x, ((0, 0), (0, 0), ({width}, {width}), ({width}, {width})), '{mode}')"
        return text, {"x": Input(dtype, [count // 64 // (side + 2 * width) ** 2, 64, side, side])}
    window = draw.choice([3, 5, 7, 9, 11])
    text = f"sliding_window_view(pad(x, {window // 2}), ({window}, {window}))"
    return text, {"x": Input(dtype, _sides(draw, count / window**2))}


def _regrouped(draw: Random, kind: int) -> Job:
    dtype = draw.choice(ANY)
    count = _elements(draw, dtype)
    rows, columns = _sides(draw, count)
    matrix = {"x": Input(dtype, [rows, columns])}
    if kind == 0:
        return f"x.T.reshape({rows}, {columns}).T", matrix
    if kind == 1:
        return f"x.T.reshape(-1)[::{draw.randint(2, 5)}]", matrix
    if kind == 2:
        return f"x[:, 1:].reshape({columns - 1}, {rows})[:, 1:]", matrix
    a, b = draw.randint(20, 300), draw.randint(20, 300)
    block = {"x": Input(dtype, [count // (a * b), a, b])}
    if kind == 3:
        return f"roll(x.transpose(0, 2, 1).reshape(-1, {a}, {b}), 5, 2).transpose(0, 2, 1)", block
    return f"x.transpose(2, 0, 1).reshape(-1, {a}, {b})[:, ::-1]", block


def _indexed(draw: Random, kind: int) -> Job:
    dtype = draw.choice(ANY)
    count = _elements(draw, dtype)
    if kind == 0:
        width, entries = draw.choice([1, 1, 2, 3, 4]), draw.choice([16, 100, 256])
        labels = Input("uint8", _sides(draw, count / width), below=entries)
        return "take(t, x, 0)", {"t": Input(dtype, [entries, width]), "x": labels}
    if kind == 1:
        length = draw.choice([16, 100, 1000, 5000])
        shape = [min(count, 8_000_000) // length, length]
        order = Input("int64", shape, below=length)
        return "take_along_axis(x, i, 1)", {"x": Input(dtype, shape), "i": order}
    if kind == 2:
        length = draw.randint(50, 2000)
        rows = count // length
        order = Input("int64", [rows], permutation=rows)
        return "x[i].T", {"x": Input(dtype, [rows, length]), "i": order}
    if kind == 3:
        rows, columns = _sides(draw, count)
        order = Input("int64", [columns], permutation=columns)
        return "take(x, i, 1).T", {"x": Input(dtype, [rows, columns]), "i": order}
    dtype = draw.choice(["float32", "float64"])
    a, b = draw.randint(30, 200), draw.randint(30, 200)
    c = _elements(draw, dtype) // (a * b)
    pair = {"x": Input(dtype, [a, b, c]), "y": Input(dtype, [c, b, a])}
    return "at(y)[...].add(x.transpose(2, 1, 0))", pair


def _computed(draw: Random, kind: int) -> Job:
    real = draw.choice(["float32", "float64"])
    count, k = _elements(draw, real), draw.choice([1, 3, 3, 4])
    if kind == 0:
        image = Input(draw.choice(["uint8", "int16"]), [*_sides(draw, count / k), k])
        text = f"((x.astype('{real}') - m) * s).transpose(2, 0, 1)"
        return text, {"x": image, "m": Input(real, [k]), "s": Input(real, [k])}
    if kind == 1:
        source, target = draw.sample(["float16", "float32", "float64"], 2)
        return f"x.T.astype('{target}')", {"x": Input(source, _sides(draw, 12e6))}
    if kind == 2:
        rows, columns = _sides(draw, count)
        pair = {"x": Input(real, [rows, columns]), "y": Input(real, [columns, rows])}
        return "a * x.T + b * y", pair | dict.fromkeys("ab", Input(real, []))
    if kind == 3:
        planes = Input(real, [k, *_sides(draw, 2 * count / k)])
        return "rint(clip(x * 255, 0, 255)).astype('uint8').transpose(1, 2, 0)", {"x": planes}
    rows, columns = _sides(draw, count)
    scaled = {"x": Input("int8", [rows, columns]), "s": Input(real, [rows, 1])}
    return f"x.astype('{real}') * s + c", scaled | {"c": Input(real, [columns])}


FAMILIES: dict[str, Callable[[Random, int], Job]] = {
    "narrow": _narrow,
    "stepped": _stepped,
    "regrouped": _regrouped,
    "indexed": _indexed,
    "computed": _computed,
}


def cases() -> list[Case]:
    found = []
    for number in range(PER_FAMILY):
        for family, make in FAMILIES.items():
            name = f"{family}_{number:02}"
            text, inputs = make(Random(name), number % 5)
            in_place = "y" if text.startswith("at(y)") or text.endswith("b * y") else None
            found.append(Case(name, text, inputs, family, in_place=in_place))
    return found
