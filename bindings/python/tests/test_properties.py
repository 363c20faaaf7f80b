"""Random chains on arrays that lie in memory in random ways, against NumPy."""

import math

import expressions
import numpy as np
import pytest
import restride
from hypothesis import assume, given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays
from numpy.lib.stride_tricks import sliding_window_view
from random_text import Writer
from support import assert_same

SHAPES = arrays.array_shapes(min_dims=0, max_dims=4, min_side=0, max_side=5)
DTYPES = st.sampled_from(["u1", "i2", "f2", "f4", "i8", "c16", "S3", "U5", "M8[s]"])
SMALL = st.integers(-7, 7)


def laid_out(draw, values):
    """The values in a view with gaps and its axes in any order, and the bytes that it lies in."""
    order = draw(st.permutations(range(values.ndim)))
    steps = [draw(st.sampled_from([1, 1, -1, 2, -3])) for _ in order]
    shape = [values.shape[axis] * abs(step) for axis, step in zip(order, steps)]
    skew = draw(st.sampled_from([0, 0, 1]))
    memory = np.full(math.prod(shape) * values.itemsize + skew, 0xA5, "u1")
    whole = np.ndarray(shape, values.dtype, memory, skew)
    view = whole[(*(slice(None, None, step) for step in steps), ...)].transpose(np.argsort(order))
    view[...] = values
    return view, memory


def check_out(draw, wanted, run):
    """`run` writes the wanted values to a view, and nothing around them."""
    out, memory = laid_out(draw, wanted)
    wanted_memory = memory.copy()
    out[...] = np.zeros((), out.dtype)
    run(out)
    assert_same(memory, wanted_memory)


def one_step(draw, x):
    """A function of an array of x's shape, which NumPy may refuse."""
    axis, other = (draw(st.integers(-x.ndim, max(x.ndim - 1, 0))) for _ in range(2))
    n, count = draw(SMALL), draw(st.integers(0, 3))
    kind = draw(st.sampled_from(["basic", "advanced", "permute", "pad", "take", "simple"]))
    if kind == "basic":
        key = draw(arrays.basic_indices(x.shape, allow_newaxis=True))
        return lambda a: a[key]
    if kind == "advanced" and x.size and x.ndim:
        key = draw(arrays.integer_array_indices(x.shape, result_shape=SHAPES))
        key = tuple(index if draw(st.booleans()) else slice(None) for index in key)
        return lambda a: a[key]
    if kind == "permute":
        axes = draw(st.permutations(range(x.ndim)))
        return lambda a: np.transpose(a, axes)
    if kind == "pad" and x.ndim:
        widths = draw(arrays.arrays(int, (x.ndim, 2), elements=st.integers(0, 6)))
        mode = draw(st.sampled_from(["constant", "edge", "reflect", "symmetric", "wrap"]))
        fill = {"constant_values": np.zeros((), x.dtype)[()]} if mode == "constant" else {}
        return lambda a: np.pad(a, widths, mode, **fill)
    if kind == "take" and x.size and x.ndim:
        indices = np.array(draw(st.lists(SMALL, min_size=1, max_size=5)))
        mode = draw(st.sampled_from(["raise", "wrap", "clip"]))
        return lambda a: np.take(a, indices, axis, mode=mode)
    steps = [
        lambda a: a.reshape(count, -1),
        lambda a: np.ravel(a, "F"),
        lambda a: np.roll(a, n),
        lambda a: np.flip(a, axis),
        lambda a: np.tile(a, (count, 2)),
        lambda a: np.repeat(a, count),
        lambda a: np.rot90(a, n, (axis, other)),
        lambda a: np.diagonal(a, n, axis, other),
        lambda a: np.moveaxis(a, axis, other),
        lambda a: np.broadcast_to(a, (count, *a.shape)),
        lambda a: np.concatenate([a, np.flip(a), x], axis),
        lambda a: np.stack([x, a], axis),
        lambda a: np.array_split(np.atleast_1d(a), count + 1, axis)[-1],
        lambda a: sliding_window_view(a, count + 1, axis),
    ]
    return draw(st.sampled_from(steps))


@given(st.data(), SHAPES, DTYPES, st.integers(1, 6))
def test_a_lazy_chain_gives_what_numpy_does(data, shape, dtype, length):
    wanted = np.arange(1, math.prod(shape) + 1).reshape(shape).astype(dtype)
    lazy = restride.asarray(laid_out(data.draw, wanted)[0])
    for _ in range(length):
        step = one_step(data.draw, wanted)
        try:
            wanted = np.asarray(step(wanted), dtype)
        except (IndexError, ValueError) as error:
            with pytest.raises(IndexError if isinstance(error, IndexError) else ValueError):
                step(lazy).evaluate()
            continue
        lazy = step(lazy)
        assert (lazy.shape, lazy.dtype) == (wanted.shape, wanted.dtype)
        if wanted.size > 3000 or wanted.ndim > 6:
            break
    assert_same(lazy.evaluate(), wanted)
    check_out(data.draw, wanted, lazy.evaluate)


@pytest.mark.filterwarnings("ignore")
@given(st.data(), st.integers(0, 2**32))
def test_random_text_gives_what_the_reference_does(data, seed):
    writer = Writer(seed)
    text = writer.text()
    wanted = writer.value(text)
    assume(isinstance(wanted, np.ndarray))
    # Arithmetic may give any NaN.
    assume(wanted.dtype.kind not in "fc" or not np.isnan(wanted).any())
    inputs = {name: laid_out(data.draw, x)[0] for name, x in writer.inputs.items()}
    assert_same(restride.evaluate(text, **inputs), wanted)
    check_out(data.draw, wanted, lambda out: restride.evaluate(text, out, **inputs))
    if (wanted.shape, wanted.dtype) == (inputs["x"].shape, inputs["x"].dtype):
        assert_same(restride.evaluate(text, inputs["x"], **inputs), wanted)


@given(st.data(), st.sampled_from(["x", "x.T", "roll(x, 3)", "at(x)[1:].add(x[:-1])", "x[i]"]))
def test_any_overlap_acts_as_if_all_were_read_first(data, text):
    def view_of(memory):
        rows, columns = (slice(k, k + 4) for k in data.draw(st.tuples(*[st.integers(0, 2)] * 2)))
        return np.rot90(memory[rows, columns], data.draw(st.integers(0, 3)))

    memory = np.arange(36).reshape(6, 6) % 4
    x, i, out = view_of(memory), view_of(memory)[0], view_of(memory)
    wanted = expressions.evaluate(text, x=x.copy(), i=i.copy())
    assert_same(restride.evaluate(text, out, x=x, i=i), wanted)
