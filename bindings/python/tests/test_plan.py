"""Plans, and rearrange()."""

import json
import pickle

import numpy as np
import pytest
import restride
from restride import Plan
from support import assert_same, need, numbers, plans_made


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


def test_other_strides_are_planned_once():
    plan, i = take_plan(), np.array([4, 1])
    arrays = [numbers(5, 3), numbers(3, 5).T, numbers(5, 6)[::-1, ::2]]
    for _ in range(2):
        before = plans_made()
        for x in arrays:
            assert_same(plan(x, i), x[i].T)
    assert plans_made() == before


def test_a_plan_outlives_the_cache():
    plan = take_plan()
    for n in range(300):
        restride.evaluate("x  # passing through", x=numbers(n))
    before = plans_made()
    plan(numbers(5, 3), np.array([4, 1]))
    assert plans_made() == before


def test_one_plan_serves_every_integer_that_is_only_an_index():
    x = numbers(9, 2)
    plan, before = Plan("x[k]", x=x, k=0), plans_made()
    for k in range(-9, 9):
        assert_same(plan(x, k), x[k])
    assert plans_made() == before
    assert_same(plan(x, np.int64(3)), x[3])


def test_an_integer_that_the_text_needs_as_a_constant_is_planned_by_value():
    x = numbers(9, 2)
    plan = Plan("roll(x, k, 0)[t : t + 3].reshape(s)", x=x, k=0, t=0, s=(6,))
    for k, t, s in (1, 2, (6,)), (4, 2, (2, 3)), (1, 2, (6,)), (1, 5, (6,)):
        assert_same(plan(x, k, t, s), np.roll(x, k, 0)[t : t + 3].reshape(s))


def test_a_plan_takes_a_list_like_its_example():
    parts = [numbers(2), numbers(3)]
    plan = pickle.loads(pickle.dumps(Plan("concatenate(xs)", xs=parts)))
    assert_same(plan(parts), np.concatenate(parts))
    with pytest.raises(ValueError, match="xs has 3 arrays, but the plan is for 2"):
        plan([*parts, parts[0]])
    with pytest.raises(ValueError, match=r"xs has shape \(3,\)"):
        plan(parts[::-1])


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
    promises = {"unique_indices": True, "valid_indices": True, "any_order": True}
    plan = take_plan(device="cpu", threads=1, workspace_budget=1 << 20, **promises)
    copy = pickle.loads(pickle.dumps(plan))
    assert (copy._device, copy._options) == ("cpu", (19, 1, 1 << 20))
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
    assert_same(restride.repeat(x, pattern, np.empty_like(wanted), **sizes), wanted)
    assert_same(restride.rearrange(list(x), pattern, **sizes), wanted)
    assert_same(restride.rearrange(restride.asarray(x), pattern, **sizes).evaluate(), wanted)


def test_an_axis_may_be_called_out():
    assert restride.rearrange(numbers(6), "(out k) -> k out", out=2).shape == (3, 2)


def test_a_pattern_and_its_names_stay_text():
    x = numbers(2, 3)
    with pytest.raises(ValueError, match="rearrange"):
        restride.rearrange(x, "a b -> b a')[0] #")
    with pytest.raises(ValueError, match="is no axis"):
        restride.rearrange(x, "a b -> b a", **{"a=2)[0] #": 1})
    with pytest.raises(TypeError):
        restride.rearrange(x, "a b -> b a", a="2")
