"""Lazy arrays. test_properties.py has their random chains."""

import copy
import pickle

import numpy as np
import pytest
import restride
from numpy.lib.stride_tricks import sliding_window_view
from restride import LazyArray, _routines, asarray
from support import assert_same, numbers

NAMES = {"np": np, "sliding_window_view": sliding_window_view, "y": -numbers(4, 6)}
NAMES |= {"i": np.array([3, 0, -1]), "j": np.arange(24).reshape(4, 6) % 5}

CALLS = """
x[1:, ::-2]; x[-1]; x[..., None]; x[()]; x[np.int8(1), np.array(2)]; x[i]; x[[]]; x[i, [1, 2, 3]]
x[(0, 1),]; x[range(3)]; x[[1, 2] * 50]; x[np.ix_(i, i)]; x[:np.array(2)]; x[[i, i]]; x[1, 2]
x.T; x.mT; x.transpose(); x.transpose(1, 0); x.transpose([1, 0]); x.swapaxes(0, 1); x.ravel("F")
x.reshape(2, -1); x.reshape((3, 8), order="F"); x.flatten(); x[:1].squeeze(); x.diagonal(1)
x.repeat(2); x.repeat(np.array([1, 0, 3, 2]), axis=0); x.take(i, 1); x.take(7, 0, mode="wrap")
np.transpose(x); np.permute_dims(x, (1, 0)); np.matrix_transpose(x); np.moveaxis(x, 0, -1)
np.swapaxes(x, 0, 1); np.reshape(x, (3, 8), copy=None); np.ravel(x); np.squeeze(x[:1], axis=0)
np.expand_dims(x, (0, -1)); np.broadcast_to(x, (2, 4, 6), subok=False); np.flip(x); np.flipud(x)
np.fliplr(x); np.rot90(x, 3); np.diagonal(x, -1); sliding_window_view(x, 3, axis=1)
np.roll(a=x, shift=(1, -2), axis=(0, 1)); np.fft.fftshift(x); np.fft.ifftshift(x, axes=1)
np.tile(x, (2, 1)); np.repeat(x, 2, axis=1); np.pad(x, 9, "reflect"); np.pad(x, {-1: (1, 2)})
np.pad(x, np.array([[1, 2], [0, 3]]), constant_values=((1, 2.5), (np.float32(0.1), -np.inf)))
np.pad(x, 1, constant_values=np.array([1, 2])); np.pad(x, 1, constant_values=np.array(np.nan))
np.concatenate([y, x, y], axis=None); np.concat((x, x), 1, casting="no"); np.stack([x, y], -1)
np.vstack([x[0], y]); np.hstack([x, y]); np.hstack([x[0], x[0, 0]]); np.dstack([x[0], y[0]])
np.column_stack([x[:, 0], y]); np.atleast_1d(x[0, 0]); np.atleast_2d(x[0], x); np.atleast_3d(x)
np.split(x, 3, axis=1); np.split(x, [3, 1, 9]); np.array_split(x, 4, -1); np.hsplit(x, 2)
np.vsplit(x, [1]); np.dsplit(x[None], 2); np.unstack(x, axis=1); list(x); np.take(x, i, axis=0)
np.take(x, [[99]], mode="clip"); np.take_along_axis(x, j, axis=1)
"""


@pytest.mark.parametrize("text", CALLS.strip().replace("\n", "; ").split("; "))
def test_numpys_calls_stay_lazy_and_agree(text):
    lazy, wanted = (eval(text, NAMES | {"x": f(numbers(4, 6))}) for f in (asarray, np.asarray))
    if not isinstance(wanted, list | tuple):
        lazy, wanted = [lazy], [wanted]
    for x, array in zip(lazy, wanted, strict=True):
        assert type(x) is LazyArray
        assert (x.shape, x.ndim, x.size, x.dtype) == (array.shape, array.ndim, array.size, "f4")
        assert_same(x.evaluate(), np.asarray(array))


def test_the_data_is_read_at_each_evaluation(device):
    x, i = numbers(3, 2), np.array([0, 1])
    lazy = asarray(x)[i].T
    x += 1
    i[0] = 2
    assert_same(lazy.evaluate(device=device), x[i].T)
    assert f"device: {device.backend}" in lazy.explain(device)


def test_a_chain_runs_in_one_pass_and_may_end_in_place():
    x = numbers(8, 8)
    lazy = np.pad(np.roll(asarray(x), 3, 0).T, 1, "edge")[2:, :-2]
    assert "0 bytes of temporaries" in lazy.explain()
    assert lazy.evaluate(out=x) is x
    assert_same(x, np.pad(np.roll(numbers(8, 8), 3, 0).T, 1, "edge")[2:, :-2])


def test_the_same_chain_over_other_arrays_shares_its_plan():
    before = _routines.routine_for.cache_info().misses
    for k in range(3):
        np.asarray(asarray(numbers(7, 5) + k)[np.array([k, 6])].T)
    assert _routines.routine_for.cache_info().misses - before == 1


def test_repr_shows_the_chain_and_no_data():
    lazy = np.roll(asarray(numbers(2, 3)), 1, axis=1).T[::-1]
    assert repr(lazy) == (
        "LazyArray(roll(<float32 (2, 3)>, 1, axis=1).T[::-1], shape=(3, 2), dtype=float32)"
    )


def test_long_chains_and_shared_steps_cost_only_their_length():
    lazy = asarray(numbers(5))
    for _ in range(3001):
        lazy = np.flip(lazy)
    assert_same(np.asarray(lazy), numbers(5)[::-1])
    for _ in range(60):
        lazy = np.concatenate([lazy, lazy])[5:]
    assert_same(np.asarray(lazy), numbers(5)[::-1])
    assert len(repr(lazy)) < 300


@pytest.mark.parametrize(
    "op, ufunc",
    [("add", np.add), ("multiply", np.multiply), ("min", np.minimum), ("max", np.maximum)],
)
@pytest.mark.parametrize("values", [2.5, [3, 1, 9], np.float64(4), numbers(3)], ids=str)
def test_assignments_combine_as_ufunc_at_does(op, ufunc, values):
    x, wanted = numbers(4), numbers(4)
    ufunc.at(wanted, [3, 0, 3], values)
    assert_same(getattr(asarray(x).at[[3, 0, 3]], op)(values).evaluate(), wanted)
    assert_same(x, numbers(4))


@pytest.mark.parametrize(
    "dtype, value",
    [
        ("c8", 1 - 2j),
        ("M8[ms]", np.datetime64("2020-02-29")),
        ("U9", "it's\n\"é\\"),
        ("S3", b"\xff'"),
        ("g", np.longdouble(1) / 3),
        ("u8", 2**64 - 1),
        ("?", np.True_),
    ],
)
def test_any_scalar_can_be_written_or_padded_with(dtype, value):
    x = np.zeros(2, dtype)
    wanted = np.array([value, x[0], x[0], value], dtype)
    assert np.array_equal(np.pad(asarray(x), 1, constant_values=value).evaluate(), wanted)
    assert np.array_equal(asarray(x).at[0].set(value).evaluate(), wanted[:2])


def test_take_can_fill():
    assert asarray([1, 2]).take([1, 5], mode="fill", fill_value=9).evaluate().tolist() == [2, 9]


@pytest.mark.parametrize(
    "text, error",
    [
        ("x[4]", IndexError),
        ("x['0']", IndexError),
        ("x[y > 0]", IndexError),
        ("x[True]", IndexError),
        ("x[{}]", TypeError),
        ("x.reshape(5)", ValueError),
        ("np.split(x, 3)", ValueError),
        ("np.roll(x, 1, 2)", np.exceptions.AxisError),
        ("np.pad(x, 1, 'mean')", ValueError),
        ("np.concatenate([x, j])", TypeError),
        ("np.concatenate([x, x], out=y)", TypeError),
        ("np.stack([x, x], dtype='f8')", TypeError),
        ("len(x[0, 0])", TypeError),
        ("iter(x[0, 0])", TypeError),
        ("bool(x)", ValueError),
        ("x.__setitem__(0, 1)", TypeError),
        ("np.asarray(x, copy=False)", ValueError),
        ("np.copyto(x, y)", ValueError),
        ("x.__iadd__(1)", ValueError),
        ("np.add.at(x, 0, 1)", TypeError),
    ],
)
def test_a_mistake_is_raised_at_once(text, error):
    with pytest.raises(error):
        eval(text, NAMES | {"x": asarray(numbers(4, 6))})


def test_everything_else_evaluates():
    lazy, x = asarray(numbers(2, 3)).T, numbers(2, 3).T
    assert_same(np.sum(lazy, axis=0), x.sum(axis=0))
    assert_same(2 * lazy + lazy, 3 * x)
    assert_same(np.block([[lazy, x]]), np.block([[x, x]]))
    assert_same(np.asarray(lazy, "f8"), x.astype("f8"))
    assert_same(restride.evaluate("x[1]", x=lazy), x[1])
    assert (lazy == x).all() and lazy[0, 0] and not asarray([0])


def test_questions_about_shape_evaluate_nothing():
    vast = np.broadcast_to(asarray(numbers(3)), (10**8, 10**8, 3))
    assert (np.shape(vast), np.ndim(vast), np.size(vast, -1)) == (vast.shape, 3, 3)
    assert len(vast) == 10**8


def test_a_lazy_array_can_be_pickled_and_copied():
    lazy = np.stack([asarray(numbers(3))[::-1], numbers(3)])
    for other in pickle.loads(pickle.dumps(lazy)), copy.deepcopy(lazy), copy.copy(lazy):
        assert_same(other.evaluate(), lazy.evaluate())
