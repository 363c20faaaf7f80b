"""Seeded random text over every function and keyword."""

import math

import expressions
import numpy as np
from random_arguments import Arguments

MODES = ["raise", "wrap", "clip", "trim", "fill"]


class Writer(Arguments):
    """A method named step_* gives the text of one operation on `t`, whose value is `a`."""

    def step_subscript(self, t, a):
        return t + self.subscript(a)

    step_another_subscript = step_subscript

    def step_attribute(self, t, a):
        return t + self.pick(".T", ".mT")

    def step_transpose(self, t, a):
        axes = self.axes(a.ndim, a.ndim + self.one_in(30))
        return self.pick(
            f"{t}.transpose({', '.join(map(str, axes))})",
            f"{t}.transpose({self.pick(None, axes, list(axes))})",
            self.call(self.pick("transpose", "permute_dims"), ("a", t), ("axes?", axes)),
        )

    def step_moveaxis(self, t, a):
        source = self.axes(a.ndim)
        pair = self.pick(
            (source, self.axes(a.ndim, len(source))), (self.axis(a.ndim), self.axis(a.ndim))
        )
        return self.call("moveaxis", ("a", t), ("source", pair[0]), ("destination", pair[1]))

    def step_swapaxes(self, t, a):
        return self.either("swapaxes", t, ("", self.axis(a.ndim)), ("", self.axis(a.ndim)))

    def factors(self, size, count):
        shape = []
        for _ in range(count - 1):
            shape.append(self.pick(*[k for k in range(1, 13) if size % k == 0]))
            size //= shape[-1]
        return self.r.sample([*shape, size], count)

    def step_reshape(self, t, a):
        shape = self.factors(a.size + self.one_in(30), self.r.randint(1, 4))
        if self.one_in(2):
            shape[self.r.randrange(len(shape))] = -1
        order = ("=order?", self.pick("'C'", "'F'"))
        return self.pick(
            self.call("reshape", *[("", k) for k in shape], order, prefixes=[t + "."]),
            self.either("reshape", t, ("", tuple(shape)), order),
            f"{t}.reshape({t}.shape[::-1])" if len(t) < 50 else f"{t}.reshape(2 * 3 - 15 // 2)",
        )

    def step_ravel(self, t, a):
        order = ("order?", self.pick("'C'", "'F'"))
        return self.pick(
            self.either("ravel", t, order), self.call("flatten", order, prefixes=[t + "."])
        )

    def step_squeeze(self, t, a):
        ones = tuple(k for k, n in enumerate(a.shape) if n == 1 and not self.one_in(3))
        return self.either("squeeze", t, ("axis?", self.pick(None, ones, ones, self.axis(a.ndim))))

    def step_expand_dims(self, t, a):
        return self.call(
            "expand_dims",
            ("a", t),
            ("axis", self.pick(self.axis(a.ndim + 1), self.axes(a.ndim + 2, 2))),
        )

    def step_broadcast_to(self, t, a):
        shape = [
            self.count() if n == 1 or self.one_in(40) else n
            for n in [*[1] * self.pick(0, 1), *a.shape]
        ]
        return self.call("broadcast_to", ("array", t), ("shape", tuple(shape)))

    def step_flip(self, t, a):
        return self.call("flip", ("m", t), ("axis?", self.some_axes(a.ndim)))

    def step_everyday_spelling(self, t, a):
        forms = ["flipud({})", "np.fliplr({})", "{}.copy()", "numpy.ascontiguousarray({})"]
        forms += ["{}[np.newaxis]", "array_split({}, 3, -1)[1]", "array_split({}, 4)[-1]"]
        forms += [f"{name}stack([{{0}}, {{0}}])" for name in ("v", "h", "d", "column_")]
        forms += ["{0}.reshape(*{0}.shape[:-1], 1, -1)", "{0}.reshape({0}.shape[1:] + (len({0}),))"]
        forms += ["{0}.reshape((1,) * {0}.ndim + ({0}.size,))", "stack([*{}[:, None]][::-1])"]
        return self.pick(*forms[self.in_view * 4 :]).format(t)

    def step_rot90(self, t, a):
        return self.call(
            "rot90", ("m", t), ("k?", self.r.randint(-5, 5)), ("axes?", self.axes(a.ndim, 2))
        )

    def step_diagonal(self, t, a):
        axis1, axis2 = self.axes(a.ndim, 2)
        return self.either(
            "diagonal", t, ("offset?", self.r.randint(-3, 3)), ("axis1?", axis1), ("axis2?", axis2)
        )

    def step_windows(self, t, a):
        axes = self.pick(None, self.axis(a.ndim), (self.axis(a.ndim), self.axis(a.ndim)))
        lengths = (
            self.count() if isinstance(axes, int) else tuple(self.count(2) for _ in axes or a.shape)
        )
        prefixes = ("", "np.lib.stride_tricks.")
        return self.call(
            "sliding_window_view",
            ("x", t),
            ("window_shape", lengths),
            ("axis", axes),
            prefixes=prefixes,
        )

    def step_roll(self, t, a):
        if not a.ndim:  # NumPy trips over an empty list of axes
            return f"roll({t}, 3)"
        axes = self.pick(self.some_axes(a.ndim), (self.axis(a.ndim), self.axis(a.ndim)))
        shifts = tuple(
            self.r.randint(-9, 9) for _ in (axes if axes and isinstance(axes, tuple) else "ab")
        )
        return self.call("roll", ("a", t), ("shift", self.pick(shifts, shifts[0])), ("axis?", axes))

    def step_fftshift(self, t, a):
        if not a.ndim:  # NumPy trips over its own empty list of shifts
            return t
        name = self.pick("fftshift", "ifftshift")
        return self.call(
            name, ("x", t), ("axes?", self.some_axes(a.ndim)), prefixes=("", "np.fft.")
        )

    def step_tile(self, t, a):
        if not a.size:  # NumPy then lets negative counts pass
            return self.call("tile", ("A", t), ("reps", (2, 0, 3)[: self.r.randint(0, 3)]))
        counts = tuple(self.count() for _ in range(self.r.randint(0, a.ndim + 1)))
        return self.call("tile", ("A", t), ("reps", self.pick(self.count(), counts)))

    def step_repeat(self, t, a):
        axis = self.pick(None, self.axis(a.ndim), self.axis(a.ndim))
        length = a.shape[axis] if axis is not None and -a.ndim <= axis < a.ndim else a.size
        most = self.pick(3, 3, 60)
        counts = [self.count(most) for _ in range(min(length, 40))]
        return self.either(
            "repeat", t, ("repeats", self.pick(self.count(), counts)), ("axis", axis)
        )

    def pairs(self, rank, item):
        def pair():
            return f"({item()}, {item()})"

        each, single = (
            ", ".join(pair() for _ in range(rank or 1)),
            ", ".join(f"[{item()}]" for _ in range(rank or 1)),
        )
        return self.pick(
            item(), pair(), f"({item()},)", f"[{pair()}]", f"({each},)", f"[{each}]", f"[{single}]"
        )

    def step_pad(self, t, a):
        if not a.ndim:  # NumPy checks widths that no axis uses
            return f"pad({t}, 1)"
        mode = self.pick("constant", "constant", "edge", "reflect", "symmetric", "wrap")
        most = 14 if a.ndim < 3 and self.one_in(2) else 2
        arguments = [
            ("array", t),
            ("pad_width", self.pairs(a.ndim, lambda: self.count(most))),
            ("mode", repr(mode)),
        ]
        if mode == "constant" and not self.in_view and self.dtype.kind not in "SU":
            arguments.append(("=constant_values?", self.pairs(a.ndim, self.constant)))
        elif mode == "constant" and not self.in_view:
            arguments.append(("=constant_values", self.constant()))
        elif mode in ("reflect", "symmetric"):
            arguments.append(("=reflect_type?", "'even'"))
        return self.call("pad", *arguments)

    def step_join(self, t, a):
        name, axis = self.pick("concatenate", "concat", "stack"), self.axis(a.ndim)
        shape = list(a.shape)
        if (name != "stack" or self.one_in(20)) and -a.ndim <= axis < a.ndim:
            shape[axis] = self.r.randint(0, 3)
        itself = f"flip({t})" if a.ndim else t
        parts = [t]
        for _ in range(self.pick(0, 1, 1, 2)):
            parts.append(itself if self.in_view or self.one_in(4) else self.add_input(shape))
        self.r.shuffle(parts)
        axis = self.axis(a.ndim + 1) if name == "stack" else self.pick(axis, axis, None)
        return self.call(
            name, ("arrays", self.pick("[{}]", "({},)").format(", ".join(parts))), ("axis", axis)
        )

    def split(self, t, a):
        where = self.pick(1, 2, 3, [self.r.randint(-4, 7) for _ in range(self.r.randint(0, 3))])
        return self.call(
            "split", ("ary", t), ("indices_or_sections", where), ("axis?", self.axis(a.ndim))
        )

    def step_split(self, t, a):
        return self.pick("{}[0]", "{}[-1]", "{}[1]", "concatenate({}[::-1], None)").format(
            self.split(t, a)
        )

    def step_rearrange(self, t, a):
        left, names, sizes = [], [], []
        first = self.r.randint(0, a.ndim) if self.one_in(3) else a.ndim + 1
        last = self.r.randint(min(first, a.ndim), a.ndim)
        for k, n in enumerate([*a.shape, None]):
            if k == first:
                left.append("...")
                names.append("...")
            if n is None or first <= k < last:
                continue
            group = [] if n == 1 and self.one_in(2) else [f"n{k}", f"m_{k}"][: self.pick(1, 2)]
            left.append(
                group[0]
                if len(group) == 1
                else f"({' '.join(group)})"
                if group
                else self.pick("1", "()")
            )
            names += group
            sizes += [
                (f"={name}", self.factors(n, 2)[0]) for name in group[1:] if not self.one_in(30)
            ]
        names += self.pick([], [], ["1"], ["3"], ["copies"])
        sizes += [("=copies", 2)] * ("copies" in names)
        right = self.r.sample(names, max(len(names) - self.one_in(30), 0))
        if right and self.one_in(2):
            k = self.r.randrange(len(right))
            right[k : k + 2] = [f"({' '.join(right[k : k + 2])})"]
        pattern = repr(f"{' '.join(left)} -> {' '.join(right)}")
        return self.call("rearrange", ("a", t), ("pattern", pattern), *sizes, prefixes=[""])

    def mode(self):
        mode = self.pick("raise", *MODES)
        fill = [] if self.in_view or mode != "fill" else [("fill_value?", self.constant())]
        return mode != "raise", [("mode", repr(mode)), *fill]

    def axis_and_length(self, a):
        axis = self.pick(None, *[self.axis(a.ndim)] * 4)
        return axis, a.shape[axis] if axis is not None and -a.ndim <= axis < a.ndim else a.size

    def step_take(self, t, a):
        (axis, length), (wild, mode) = self.axis_and_length(a), self.mode()
        return self.either(
            "take", t, ("indices", self.indices(length, self.shape(2), wild)), ("axis", axis), *mode
        )

    def step_oindex(self, t, a):
        wild, mode = self.mode()

        def key(n):
            reach = 2 * n + 1 if wild else n // 2
            offset, step = self.r.randint(-reach, reach), self.r.randint(-2, 2)
            seq = self.call(
                "seq",
                ("offset", offset),
                ("step", step),
                ("count", self.count(7 if wild else 3)),
                prefixes=[""],
            )
            return self.pick(
                self.slice(n), seq, self.indices(n, self.shape(1 + self.one_in(30)), wild)
            )

        return f"{self.call('oindex', ('a', t), *mode, prefixes=[''])}[{', '.join(self.keys(a, key)) or '()'}]"

    def step_ix(self, t, a):
        lists = [self.indices(n, [self.r.randint(0, 3)]) for n in a.shape[: self.r.randint(1, 3)]]
        return f"{t}[{self.pick('', 'np.')}ix_({', '.join(lists)})]"

    def step_take_along_axis(self, t, a):
        axis, length = self.axis_and_length(a)
        shape = [
            self.r.randint(0, 3) if n == 1 or self.one_in(30) else self.pick(n, n, 1)
            for n in a.shape
        ]
        if axis is None:
            shape = [3]
        elif -a.ndim <= axis < a.ndim:
            shape[axis] = self.r.randint(1, 5)
        return self.call(
            "take_along_axis", ("a", t), ("indices", self.indices(length, shape)), ("axis", axis)
        )

    def coordinates(self, a, batch):
        lengths = list(a.shape[batch:][: self.r.randint(1, 3)]) + [2] * self.one_in(40)
        return self.indices(lengths, [*a.shape[:batch], *self.shape(2), len(lengths)])

    def step_gather_nd(self, t, a):
        batch = self.r.randint(0, max(a.ndim - 1, 0))
        return self.call(
            "gather_nd",
            ("a", t),
            ("indices", self.coordinates(a, batch)),
            ("batch_dims", batch),
            prefixes=[""],
        )

    def values(self, view):
        """Something that broadcasts to the view."""
        selected = self.value(view)
        shape = [self.pick(n, n, n, 1) for n in np.shape(selected)[self.pick(0, 0, 1) :]]
        shape = [5] if self.one_in(40) else shape
        if self.one_in(4) or math.prod(shape) > 3000:
            return self.constant()
        if self.one_in(3) and 0 < math.prod(shape) < 9:
            return str(
                np.array([self.r.randint(0, 9) for _ in range(math.prod(shape))])
                .reshape(shape)
                .tolist()
            )
        # With no value given, NumPy pads strings with '0', where the language has zero bytes.
        if self.one_in(4) and np.ndim(selected) and len(view) < 300 and self.dtype.kind not in "SU":
            return f"flip({view})"
        return self.add_input(shape)

    def op(self):
        ops = ["set"] if self.dtype.kind in "SU" else ["set", "add", "multiply"]
        return self.pick("set", *ops, *["min", "max"] * (self.dtype.kind in "iuf"))

    def write_at(self, t, a):
        keys = self.subscript(a)
        return self.call(
            self.op(),
            ("values", self.values(t + keys)),
            prefixes=[f"at({t}){keys}.", f"{t}.at{keys}."],
        )

    def write_scatter_nd(self, t, a):
        indices = self.coordinates(a, 0)
        values = self.values(f"gather_nd({t}, {indices})")
        return self.call(
            "scatter_nd",
            ("a", t),
            ("indices", indices),
            ("values", values),
            ("op?", repr(self.op())),
            prefixes=[""],
        )

    def write_scatter_along_axis(self, t, a):
        axis = self.axis(a.ndim)
        shape = [self.r.randint(min(n, 1), n + self.one_in(20)) for n in a.shape]
        indices = self.indices(a.shape[axis] if -a.ndim <= axis < a.ndim else 1, shape)
        arguments = (
            ("indices", indices),
            ("values", self.add_input(shape)),
            ("axis", axis),
            ("op?", repr(self.op())),
        )
        return self.call("scatter_along_axis", ("a", t), *arguments, prefixes=[""])

    def assignment(self):
        self.in_view = True
        view = self.chain("x", self.r.randint(0, 3))
        self.in_view = False
        values = self.values(view)
        return self.call(
            "assign",
            ("", "x"),
            ("", view),
            ("values", values),
            ("op?", repr(self.op())),
            prefixes=[""],
        )

    def value(self, text):
        try:
            return expressions.evaluate(text, **self.inputs)
        except Exception:  # any exception is a refusal
            return None

    def chain(self, text, length):
        kinds = ("step_",) if self.in_view else ("step_", "write_")
        steps = [getattr(self, name) for name in dir(self) if name.startswith(kinds)]
        for _ in range(length):
            a = self.value(text)
            if not isinstance(a, np.ndarray) or a.size > 600 or a.ndim > 6 or len(text) > 2000:
                break
            longer = self.r.choice(steps)(text, a)
            if self.one_in(3) or self.value(longer) is not None:
                text = longer
        return text

    def text(self):
        text = self.chain(self.assignment() if self.one_in(6) else "x", self.r.randint(1, 5))
        if self.one_in(12) and (a := self.value(text)) is not None:
            return self.pick(self.split(text, a), f"{text}, x.T", f"[(x, {text}), x]")
        return text
