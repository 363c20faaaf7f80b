"""Plans, and rearrange()."""

import json
import pickle

import numpy as np
import pytest
import restride
from restride import Plan, _routines
from support import assert_same, need, numbers


def take_plan(**options):
    return Plan("take(x, i, axis=0).T", x=np.empty((5, 3), "f4"), i=np.empty(2, int), **options)


def test_a_plan_takes_new_data_by_position_or_name(device):
    plan, x, i = take_plan(device=device), numbers(5, 3), np.array([4, 1])
    assert (plan.shape, plan.dtype) == ((3, 2), np.float32)
    assert_same(plan(x, i), x[i].T)
    assert_same(plan(i=i - 1, x=x), x[i - 1].T)
    assert_same(plan(-x, i=i, out=None), -x[i].T)
    out = np.empty((3, 2), "f4")
    assert plan(x, i, out=out) is out
    assert_same(out, x[i].T)
    assert f"device: {device.backend}" in plan.explain()


def test_other_strides_are_planned_once_and_kept():
    plan, i = take_plan(), np.array([4, 1])
    arrays = [numbers(5, 3), numbers(3, 5).T, numbers(5, 6)[::-1, ::2]]
    for _ in range(2):
        _routines.routine_for.cache_clear()
        for x in arrays:
            assert_same(plan(x, i), x[i].T)
    assert _routines.routine_for.cache_info().misses == 0


def test_other_shapes_and_dtypes_are_refused():
    plan = take_plan()
    with pytest.raises(ValueError, match=r"x has shape \(4, 3\), but the plan is for \(5, 3\)"):
        plan(numbers(4, 3), [0, 1])
    with pytest.raises(TypeError, match="i has dtype int32, but the plan is for int64"):
        plan(numbers(5, 3), np.zeros(2, "i4"))


@pytest.mark.parametrize(
    "count, names", [(0, ""), (1, ""), (3, ""), (1, "x"), (2, "i"), (1, "j"), (0, "xij")]
)
def test_wrong_arguments_are_refused(count, names):
    x = numbers(5, 3)
    with pytest.raises(TypeError, match=r"takes the inputs \('x', 'i'\)"):
        take_plan()(*[x] * count, **dict.fromkeys(names, x))


def test_mistakes_show_when_the_plan_is_made():
    with pytest.raises(ValueError, match="reshape"):
        Plan("x.reshape(5)", x=numbers(4))
    with pytest.raises(ValueError, match="out has shape"):
        Plan("x", x=numbers(4), out=numbers(5))
    with pytest.raises(ValueError, match="threads"):
        Plan("x", x=numbers(4), threads=-1)


def test_an_assignment_in_place_touches_nothing_else():
    x = numbers(100, 4)
    boxes = [Plan("at(x)[3].set(0)", x=x, out=out).explain().count("\nbox ") for out in (x, None)]
    assert boxes[0] == 1 < boxes[1]
    assert_same(x, numbers(100, 4))


def test_valid_indices_skips_the_check():
    x, i = numbers(5, 3), np.array([1, 99])
    with pytest.raises(IndexError):
        take_plan()(x, i)
    assert_same(take_plan(valid_indices=True)(x, i)[:, 0], x[1])


def test_several_results():
    plan = Plan("x[0], i", x=numbers(2, 3), i=np.arange(4))
    assert (plan.shape, plan.dtype) == (((3,), (4,)), (np.float32, np.int64))
    assert repr(plan) == "Plan('x[0], i', x=<float32 (2, 3)>, i=<int64 (4,)>)"
    assert isinstance(json.loads(plan.explain(json=True)), dict)


def test_a_plan_survives_pickling_with_its_options():
    plan = take_plan(device="cpu", threads=1, unique_indices=True, valid_indices=True)
    copy = pickle.loads(pickle.dumps(plan))
    assert copy._program == plan._program
    assert_same(copy(numbers(5, 3), [4, 1]), numbers(5, 3)[[4, 1]].T)


@pytest.mark.parametrize(
    "pattern, sizes",
    [
        ("b h w c -> b c h w", {}),
        ("b (h p) (w q) c -> b (h w) (p q c)", {"p": 2, "q": np.int8(3)}),
        ("... (x a) -> a ... x 1", {"a": 2}),
        ("b (pattern h) ... -> pattern (b h ...)", {"pattern": 2}),
        ("b h w c -> b (h 2) (w r) c", {"r": 3}),
    ],
)
def test_rearrange_agrees_with_einops(pattern, sizes):
    x = numbers(2, 4, 6, 4)
    renamed = {name.replace("pattern", "k"): int(size) for name, size in sizes.items()}
    wanted = need("einops").repeat(x, pattern.replace("pattern", "k"), **renamed)
    assert_same(restride.rearrange(x, pattern, **sizes), wanted)
    assert_same(restride.rearrange(list(x), pattern, **sizes), wanted)
    assert_same(restride.rearrange(restride.asarray(x), pattern, **sizes).evaluate(), wanted)


def test_a_pattern_and_its_names_stay_text():
    x = numbers(2, 3)
    with pytest.raises(ValueError, match="rearrange"):
        restride.rearrange(x, "a b -> b a')[0] #")
    with pytest.raises(ValueError, match="not a name"):
        restride.rearrange(x, "a b -> b a", **{"a=2)[0] #": 1})
    with pytest.raises(TypeError):
        restride.rearrange(x, "a b -> b a", a="2")
