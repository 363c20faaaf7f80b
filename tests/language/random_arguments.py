"""Seeded random inputs and arguments, spelled in many ways. Now and then one is wrong."""

import math
import random

import numpy as np

DTYPES = [
    "i1",
    "u1",
    "i2",
    ">i2",
    "i4",
    "u4",
    "i8",
    ">u8",
    "f2",
    ">f2",
    "f4",
    ">f4",
    "f8",
    "c8",
    ">c16",
    "S3",
    "U2",
    ">U2",
]


class Arguments:
    def __init__(self, seed):
        self.r = random.Random(seed)
        self.dtype = np.dtype(self.r.choice(DTYPES))
        self.inputs = {}
        self.in_view = False
        self.add_input(self.shape(), "x")

    def one_in(self, n):
        return self.r.randrange(n) == 0

    def pick(self, *choices):
        return self.r.choice(choices)

    def shape(self, most=4):
        return [
            self.r.choice([1, 1, 2, 2, 3, 3, 4, 4, 5, 6] * 3 + [0])
            for _ in range(self.r.randint(not self.one_in(4), most))
        ]

    def bind(self, array, name=None):
        name = name or f"v{len(self.inputs)}"
        self.inputs[name] = array.copy(order=self.pick("C", "C", "F"))
        return name

    def add_input(self, shape, name=None):
        numbers = np.array([self.r.randint(1, 99) for _ in range(math.prod(shape))], np.int64)
        return self.bind(numbers.reshape(shape).astype(self.dtype), name)

    def axis(self, rank):
        return (
            self.pick(rank, -rank - 1)
            if self.one_in(30) or not rank
            else self.r.randrange(-rank, rank)
        )

    def axes(self, rank, count=None):
        count = self.r.randint(0, rank) if count is None else count
        if count > rank or self.one_in(20):
            return tuple(self.axis(rank) for _ in range(count))
        return tuple(k - self.pick(0, rank) for k in self.r.sample(range(rank), count))

    def some_axes(self, rank):
        return self.pick(None, self.axis(rank), self.axes(rank))

    def count(self, most=3):
        return -1 if self.one_in(60) else self.r.randint(not self.one_in(5), most)

    def constant(self):
        if self.dtype.kind in "SU":
            return self.pick("'ab'", "''", '"z"', "b'q'", "7")
        floats = ["0.1", "-2.5e3", "nan", "-inf", "1e-7", "-0.0"] if self.dtype.kind in "fc" else []
        return self.pick("7", "0", "100", "3.0", *floats, *["-2j"] * (self.dtype.kind == "c"))

    def call(self, name, *arguments, prefixes=("", "np.")):
        """Arguments are (keyword, text). Those with a keyword that ends in ? may be left out."""
        words, named = [], False
        for keyword, text in arguments:
            if keyword.endswith("?") and self.one_in(4):
                named = True
                continue
            named = named or keyword.startswith("=") or (keyword and self.one_in(4))
            words.append(f"{keyword.strip('=?')}={text}" if named else str(text))
        comma = self.pick(", ", ", ", ",", ",\n  ", ", # why\r\n")
        return f"{self.pick(*prefixes)}{name}({comma.join(words)}{',' * (bool(words) and self.one_in(8))})"

    def either(self, name, t, *arguments):
        if self.one_in(2):
            return self.call(name, *arguments, prefixes=[t + "."])
        return self.call(name, ("", t), *arguments)

    def indices(self, length, shape, wild=False):
        """`length` may be a list, with one for each position of the last axis."""
        lengths = np.broadcast_to(length, shape).ravel().tolist()
        wild = wild or self.one_in(25)
        values = [
            self.r.randint(-3 * n - 1, 3 * n + 1) if wild or not n else self.r.randrange(-n, n)
            for n in lengths
        ]
        array = np.array(values, np.int64).reshape(shape)
        if self.one_in(2) and array.size:
            return str(array.tolist())
        dtype = self.pick("i8", "i4", ">i2", *["u8", "u2"] * (min(values, default=0) >= 0))
        if array.ndim and self.one_in(5):
            return self.bind(array[::-1].astype(dtype)) + "[::-1]"
        return self.bind(array.astype(dtype))

    def slice(self, n):
        start, stop = ("" if self.one_in(2) else self.r.randint(-n - 2, n + 2) for _ in range(2))
        step = 0 if self.one_in(100) else self.pick("", "", "None", 1, -1, -1, 2, -2, 3, 2**70)
        return f"{start}:{stop}:{step}" if step != "" else f"{start}:{stop}"

    def keys(self, a, key):
        keys = [key(n) for n in (*a.shape, *[2] * self.one_in(40))]
        first = self.r.randint(0, len(keys))
        if self.one_in(3):
            keys[first : self.r.randint(first, len(keys))] = ["..."]
        elif self.one_in(3):
            del keys[first:]
        return keys

    def subscript(self, a):
        shape, gathers = self.shape(2), self.one_in(2)

        def key(n):
            if gathers and self.one_in(2):
                part = [self.pick(k, k, 1) for k in shape[self.pick(0, 0, 1) :]]
                return self.indices(n, [3] if self.one_in(40) else part)
            return str(self.axis(n)) if self.one_in(4) else self.slice(n)

        keys = self.keys(a, key)
        while self.one_in(4):
            keys.insert(self.r.randint(0, len(keys)), "None")
        return f"[{', '.join(keys) or '()'}]"
