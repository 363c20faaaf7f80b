"""Conversions and arithmetic, in text and on lazy arrays, against the language's reference."""

import expressions
import ml_dtypes
import numpy as np
import pytest
import restride
from restride import LazyArray, asarray, evaluate
from support import assert_same, numbers, plans_made

INPUTS = {
    "x": numbers(3, 4) * 1.25 - 8,
    "u": numbers(3, 4, dtype="u1") * 21,
    "n": numbers(4, dtype=">i2") - 2,
    "z": (numbers(4) * (1 - 2j)).astype("c8"),
    "h": numbers(4).astype(ml_dtypes.bfloat16),
    "r": np.array([(1, (2.5, 3)), (4, (5, 6))], [("id", "u1"), ("at", ">f4", 2)]),
}
NUMBERS = {"a": 0.1, "k": 3, "c": 2j, "yes": True}
TEXTS = (
    """
x + u; a * x.T - x.T * k; k - u; u / k; u // n; u % k; u & k; u | n; u ^ 255; ~u; u << 1; u >> k
-x; abs(x); x < a; u <= 300; n > u; x >= x[::-1]; u == 21; x != n; x * c; u * yes; u + a; h * a
np.minimum(x, n); np.maximum(u, k); np.where(x > 0, u, k); np.clip(x, -k, a); u.clip(-1, 100)
np.rint(x); np.round(x); x.round(); np.floor(x); np.ceil(x); z.conj() * z; z.real + z.imag
x.astype(np.int8); u.astype(">f2"); (x / k).astype("bfloat16"); x.astype("float8_e4m3fn")
x.view(np.uint16); u.view(np.float32); r["at"][::-1] * r["id"]; x[u[0, :2] // 21]; np.pad(x - a, 1)
x.at[0].set(a); x.at[:, 1].add(x[:, 0] * a); h.astype("float8_e5m2").at[0].set(0.3)
""".strip()
    .replace("\n", "; ")
    .split("; ")
)


@pytest.mark.parametrize("text", TEXTS)
def test_text_and_lazy_arrays_agree_with_the_reference(text, device):
    wanted = np.asarray(expressions.evaluate(text, **INPUTS, **NUMBERS))
    assert_same(evaluate(text, device=device, **INPUTS, **NUMBERS), wanted)
    lazy = eval(text, {"np": np} | {name: asarray(x) for name, x in INPUTS.items()} | NUMBERS)
    assert type(lazy) is LazyArray and lazy.dtype == wanted.dtype
    if device.backend == "cpu":
        assert_same(lazy.evaluate(), wanted)


def test_one_plan_serves_every_float():
    x, y = numbers(3, 3), -numbers(3, 3)
    plan = restride.Plan("a * x.T + b * y", x=x, y=y, a=0.0, b=0.0, out=y)
    (asarray(x) * 0.5).evaluate()
    before = plans_made()
    for a in 0.1, -2.5, 1e-30:
        wanted = a * x.T + 0.75 * y
        assert_same(plan(x, y, a, 0.75, out=y), wanted)
        assert_same((asarray(x) * a).evaluate(), x * a)
    assert plans_made() == before


def test_numpys_scalars_are_not_weak():
    x = numbers(3, dtype="i1")
    for value in np.float64(2), np.int64(2), np.array(2):
        assert_same(evaluate("x * k", x=x, k=value), x * value)
        assert_same((asarray(x) * value).evaluate(), x * value)


def test_an_integer_must_fit_whatever_came_before():
    x = numbers(3, dtype="u1")
    assert_same(evaluate("x + k", x=x, k=255), x + 255)
    for k in 256, -1, 10**30:
        with pytest.raises(OverflowError):
            evaluate("x + k", x=x, k=k)
        with pytest.raises(OverflowError):
            asarray(x) + k


def test_a_float_serves_where_a_constant_is_needed():
    x = numbers(2, dtype="i4")
    for v in 7.0, 8.0:
        assert evaluate("take(x, [5], mode='fill', fill_value=v)", x=x, v=v).tolist() == [v]
    with pytest.raises(ValueError, match="exact"):
        evaluate("at(x)[0].set(v)", x=x, v=0.5)


@pytest.mark.parametrize(
    "text",
    "x ** 2; x // 2; x % 2; np.exp(x); abs(z); x / z; x @ x.T; x.round(1); x * 10**30; +x; "
    "x.astype('U9'); x.astype('g'); np.add(x, 1, dtype='f8'); np.where(x > 0)[0]; x + dates".split(
        "; "
    ),
)
def test_what_the_language_refuses_is_left_to_numpy(text):
    names = {"np": np, "dates": np.ma.array(numbers(4), mask=[0, 1, 0, 0])}
    got, wanted = (
        eval(text, names | {name: wrap(INPUTS[name]) for name in "xz"})
        for wrap in (asarray, np.asarray)
    )
    assert (type(got), got.dtype) == (type(wanted), wanted.dtype)
    assert got.tolist() == wanted.tolist()


def test_augmented_assignment_works_on_what_was_computed_and_changes_no_input():
    x = numbers(3)
    y = asarray(x) + 1
    y *= np.float64(2)
    assert_same(y.evaluate(), (numbers(3) + 1) * 2)
    with pytest.raises(TypeError):
        y *= 1j
    x += asarray(x)[::-1]
    assert x.tolist() == [4, 4, 4]
