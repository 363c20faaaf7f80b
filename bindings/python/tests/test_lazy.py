"""Lazy arrays. test_properties.py has their random chains."""

import copy
import pickle

import numpy as np
import pytest
import restride
from numpy.lib.stride_tricks import sliding_window_view
from restride import LazyArray, asarray
from support import ROOT, assert_same, numbers, plans_made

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
x[j > 1]; x[x > 7]; x[[True, False, True, True]]; x[None, ..., j[0] > 1]; x[j[:, 0] > 1, 1]
np.concatenate([x, j], dtype="f4"); np.stack([x, j], 1, dtype="f4", casting="same_kind")
np.vstack([j, x], dtype=np.float32); np.repeat(np.tile(x, 9), np.arange(216) % 11); x.copy() + x
np.pad(x, 1, constant_values=x[0, 0]); np.roll(x, 10**30); x[-(10**30) : 10**30]; x.view("i4").view("f4")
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
    before = plans_made()
    for k in range(3):
        np.asarray(asarray(numbers(7, 5) + k)[np.array([k, 6])].T)
    assert plans_made() - before == 1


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
        ("x[y.T > 0]", IndexError),
        ("x[[0.5]]", IndexError),
        ("x[10**30]", IndexError),
        ("np.vsplit(x[0], 2)", ValueError),
        ("np.hsplit(x[0, 0], 1)", ValueError),
        ("np.dsplit(x, 2)", ValueError),
        ("np.repeat(np.tile(x, 9), np.arange(216) - 1)", ValueError),
        ("x.sort()", AttributeError),
        ("int(x)", TypeError),
        ("x[True]", IndexError),
        ("x[{}]", TypeError),
        ("x.reshape(5)", ValueError),
        ("np.split(x, 3)", ValueError),
        ("np.roll(x, 1, 2)", np.exceptions.AxisError),
        ("np.pad(x, 1, 'mean')", ValueError),
        ("np.concatenate([x, j])", TypeError),
        ("np.concatenate([x, x], out=y)", ValueError),
        ("np.stack([x, x], dtype='i8')", TypeError),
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
    assert_same((lazy + 1).sum(0), (x + 1).sum(0))
    assert_same(np.block([[lazy, x]]), np.block([[x, x]]))
    assert_same(np.asarray(lazy, "f8"), x.astype("f8"))
    assert_same(restride.evaluate("x[1]", x=lazy), x[1])
    assert (lazy == x).all() and lazy[0, 0] and not asarray([0])
    assert (int(lazy[1, 1]), float(lazy[1, 1] / 2), f"{lazy[0, 0]:.1f}") == (5, 2.5, "1.0")
    assert "abc"[asarray([0, 2])[1]] == "c"


def test_a_copy_is_safe_from_later_changes():
    x = numbers(3)
    kept = asarray(x)[::-1].copy()
    x[...] = 0
    assert_same(kept, numbers(3)[::-1])


def test_a_join_writes_to_out_in_its_dtype():
    x, out = asarray(numbers(2, 3)), np.empty((2, 6))
    assert np.concatenate([x, x[::-1]], 1, out) is out
    assert_same(out, np.hstack([numbers(2, 3), numbers(2, 3)[::-1]]).astype("f8"))


def test_an_assignment_takes_a_mask_and_drops_leading_axes_of_length_one():
    x = asarray(numbers(2, 3))
    assert x.at[x > 4].set(0).evaluate().tolist() == [[1, 2, 3], [4, 0, 0]]
    assert x.at[0].set(x[1:2]).evaluate().tolist() == [[4, 5, 6]] * 2


@pytest.mark.parametrize(
    "dtype, values, error",
    [
        ("i8", [0.5, 1.5], ValueError),
        ("i8", [np.nan, 1], ValueError),
        ("i8", (1j, 1), TypeError),
        ("i8", ["1", "2"], TypeError),
        ("u1", [np.int64(300)], OverflowError),
        ("u1", np.int64(-1), OverflowError),
        ("u1", range(255, 257), OverflowError),
        ("u1", [np.inf], OverflowError),
        ("u8", [2**64, 0], OverflowError),
        ("i4", np.longdouble(0.5), ValueError),
        ("f4", [1j], TypeError),
        ("f4", 1 + 1j, TypeError),
        ("f4", ["1.5"], TypeError),
        ("?", [None], TypeError),
        ("S2", [b"abc"], ValueError),
        ("U2", np.str_("abc"), ValueError),
        ("M8[D]", np.datetime64("2020-01-01T12"), ValueError),
        ("m8[s]", [0.5], TypeError),
        ("u1,f4", (np.int64(300), 1), OverflowError),
        ("u1,f4", [(0.5, 1)], ValueError),
    ],
)
def test_values_that_would_change_are_refused(dtype, values, error):
    with pytest.raises(error):
        asarray(np.zeros(2, dtype)).at[:].set(values)


@pytest.mark.parametrize(
    "dtype, values",
    [
        ("u8", [2**64 - 1, 2.0]),
        (">i2", [True, -3]),
        ("f2", [1e9, 2**70]),
        ("M8[h]", ["2020-01-01", "NaT"]),
        ("u1,f4", [(1, 0.5), (2, 3)]),
        ("i1,(2,)f4", (1, [2, 3])),
    ],
)
@pytest.mark.filterwarnings("ignore:overflow")
def test_values_that_fit_are_taken(dtype, values):
    wanted = np.zeros(2, dtype)
    got = asarray(wanted).at[:].set(values).evaluate()
    wanted[:] = values
    assert_same(got, wanted)


def test_a_shuffle_of_any_depth_never_overflows():
    lazy, wanted = asarray(numbers(1000)), numbers(1000)
    for _ in range(16):
        lazy, wanted = (np.concatenate([z[k::10] for k in range(10)]) for z in (lazy, wanted))
    assert_same(lazy.evaluate(), wanted)


def test_millions_of_counts_and_long_runs_repeat():
    x = numbers(2_000_000, dtype="i4")
    assert_same(np.repeat(asarray(x), x % 3).evaluate(), np.repeat(x, x % 3))
    assert np.repeat(asarray(x[:100]), x[:100] * np.int64(10**9))[-1].evaluate() == 100


def test_a_join_may_grow_for_long():
    lazy = asarray(numbers(1, 3))
    for k in range(20000):
        lazy = np.concatenate([lazy, np.full((1, 3), k, "f4")])
    assert lazy.evaluate()[1:, 2].tolist() == list(range(20000))
    assert pickle.loads(pickle.dumps(lazy)).shape == (20001, 3)


def test_a_small_array_is_drawn_and_a_large_one_is_not():
    lazy = asarray(numbers(3, 4))[np.array([2, 0])].T
    assert lazy._repr_svg_().lstrip().startswith(("<svg", "<?xml"))
    assert asarray(numbers(300, 400)).T._repr_svg_() is None


def test_questions_about_shape_evaluate_nothing():
    vast = np.broadcast_to(asarray(numbers(3)), (10**8, 10**8, 3))
    assert (np.shape(vast), np.ndim(vast), np.size(vast, -1)) == (vast.shape, 3, 3)
    assert len(vast) == 10**8


def test_a_lazy_array_can_be_pickled_and_copied():
    lazy = np.stack([asarray(numbers(3))[::-1], numbers(3)])
    lazy = (np.pad(lazy, 1, constant_values=2) * 0.5).take([1, 7]).view("i2,i2")["f1"]
    for other in pickle.loads(pickle.dumps(lazy)), copy.deepcopy(lazy), copy.copy(lazy):
        assert_same(other.evaluate(), lazy.evaluate())


def test_pickles_from_the_first_release_open():
    with (ROOT / "bindings/python/tests/release-0.1.pickle").open("rb") as file:
        plan, lazy, wanted = pickle.load(file)
    assert_same(lazy.evaluate(), wanted)
    assert_same(plan(numbers(5, 3), 4), numbers(5, 3)[4, ::-1])
