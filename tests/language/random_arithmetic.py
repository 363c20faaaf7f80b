"""Seeded random text that mixes conversions and arithmetic with index operations."""

import math

import numpy as np
import values
from random_text import Writer

NAMES = [*values.DTYPES, ">i2", ">u4", ">f2", ">f4", ">f8", ">c8"]
REALS = [0.0, -0.0, 0.5, 1.5, 2.5, -2.5, 255.5, 1e-42, 6e-8, 65520.0, 1e19, -3e38, 1e-310, 0.1]
REALS += [math.nan, math.inf, -math.inf, 2.0**31, -(2.0**63), 448.0, 465.0, 1 + 2.0**-8]
OPERATORS = "+ - * / // % & | ^ << >> < <= > >= == !=".split()


def kind_of(a):
    """NumPy's letter, with 'f' for bfloat16 and '8' for float8."""
    if type(a) in (bool, int, float, complex):
        return np.asarray(a).dtype.kind
    return "8" if "float8" in a.dtype.name else "f" if values.is_float(a.dtype) else a.dtype.kind


class Calculator(Writer):
    """A method named compute_* gives the text of one operation on `t`, or None where values.py
    has a refusal that NumPy does not."""

    def __init__(self, seed):
        super().__init__(seed)
        self.parts = ""
        self.add_numbers(self.shape(), "x")

    def add_numbers(self, shape, name=None):
        dtype = np.dtype(self.pick(*NAMES))
        count = math.prod(shape)
        if dtype.kind in "iu":
            low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
            numbers = [
                self.pick(
                    low, high, 0, max(low, -1), self.r.randint(0, 70), self.r.randint(low, high)
                )
                for _ in range(count)
            ]
            return self.bind(np.array(numbers, dtype).reshape(shape), name)
        numbers = np.array(
            [self.pick(*REALS, *[self.r.gauss(0, 99)] * 20) for _ in range(2 * count)]
        )
        numbers = numbers.view("c16") if dtype.kind == "c" else numbers[:count]
        return self.bind(values.astype(numbers, dtype).reshape(shape), name)

    def operand(self, t, a):
        shape = [self.pick(n, n, 1) for n in a.shape[self.pick(0, 0, 1) :]]
        number = self.pick(True, 0, 1, 3, 7, -2, 100, 255, 0.1, -2.5, 1e30, 1 - 2j)
        if self.one_in(8):
            self.inputs[name := f"v{len(self.inputs)}"] = number
            return name, number
        if self.one_in(3):
            return f"({number})", number
        text = f"flip({t})" if a.ndim and self.one_in(4) else self.add_numbers(shape)
        return text, self.value(text)

    def compute_cast(self, t, a):
        name = self.pick(*NAMES)
        return self.either("astype", t, ("", name if name.isidentifier() else repr(name)))

    def compute_view(self, t, a):
        """Only of integers, since a computed NaN has any bits, and never to bool."""
        return f"{t}.view({self.pick(*NAMES[1:])!r})" if kind_of(a) in "iu" else None

    def compute_operator(self, t, a):
        (other, b), sign = self.operand(t, a), self.pick(*OPERATORS, *"+-*/")
        if self.one_in(3):
            t, a, other, b = other, b, t, a
        kinds = kind_of(a) + kind_of(b)
        is_float = (
            set(kinds) & set("fc")
            or set(kinds) == set("iu")
            and 8 in (np.asarray(a).itemsize, np.asarray(b).itemsize)
        )
        if "8" in kinds or (is_float and sign in ("//", "%")) or ("c" in kinds and sign[0] in "<>"):
            return None
        return f"({t} {sign} {other})"

    compute_another_operator = compute_a_third_operator = compute_operator

    def compute_unary(self, t, a):
        forms = ["(-{})", "(~{})", "conj({})", "{}.conj()", "{}.real", "imag({})", "rint({})"]
        forms += ["round({})", "{}.round()", "floor({})", "np.ceil({})"]
        forms += ["abs({})"] * (kind_of(a) != "c")
        return None if kind_of(a) == "8" else self.pick(*forms).format(t)

    def compute_selection(self, t, a):
        (first, b), (second, c) = self.operand(t, a), self.operand(t, a)
        if set(kind_of(a) + kind_of(b) + kind_of(c)) & set("8c"):
            return None
        return self.pick(
            f"minimum({t}, {first})",
            f"maximum({first}, {t})",
            f"clip({t}, {first}, {second})",
            f"{t}.clip(max={first})",
            f"where({t}, {first}, {second})",
            f"where({t} > {first}, {second}, {t})",
        )

    def move(self, t, a):
        """An index operation that has no operand of the same dtype."""
        names = "subscript transpose reshape flip roll tile repeat broadcast_to take_along_axis"
        names += " windows" * (kind_of(a) != "8")  # NumPy cannot make those of float8
        return self.pick(
            getattr(self, "step_" + self.r.choice(names.split()))(t, a),
            f"pad({t}, 1, {self.pick('constant', 'reflect', 'wrap')!r})"
            if a.ndim and a.size
            else None,
            f"stack([{t}, {self.add_numbers(a.shape)}.astype({t}.dtype)], -1)",
            f"{t}.ravel()[arange(5) * 7 % {a.size}]" if a.size else None,
            f"{t}.at[::2].set({t}[::-2])" if a.ndim else None,
        )

    def value(self, text):
        return super().value(self.parts + text)

    def text(self):
        steps = [getattr(self, name) for name in dir(self) if name.startswith("compute_")]
        t = "x"
        for k in range(self.r.randint(1, 7)):
            longer = self.pick(*steps, *[self.move] * 4)(t, np.asarray(self.value(t)))
            value = self.value(longer) if longer else None
            if value is None and longer and self.one_in(4):
                return self.parts + longer
            if value is not None and np.size(value) < 2000 and np.ndim(value) < 7:
                t = longer
            if len(t) > 60:
                self.parts, t = f"{self.parts}p{k} = {t}; ", f"p{k}"
        return self.parts + t
