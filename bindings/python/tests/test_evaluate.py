"""evaluate() on NumPy's arrays."""

import gc
import pickle
import sys
import tracemalloc
import weakref

import numpy as np
import pytest
import restride
from restride import evaluate
from support import assert_same, numbers, plans_made

RECORD = np.dtype([("id", "u1"), ("at", ">f8", (2,)), ("name", "S3")])
DTYPES = [*"?bBhHiIlLqQefdgFDG", ">i4", ">c16", "S5", "U3", ">U2", "V7", "M8[ms]", ">m8[D]", RECORD]


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_every_dtype_keeps_its_bits(dtype):
    x = np.frombuffer(np.random.default_rng(1).bytes(12 * np.dtype(dtype).itemsize), dtype)
    got = evaluate("x.reshape(3, 4).T", x=x)
    assert got.dtype == x.dtype
    assert got.tobytes() == x.view(f"V{x.itemsize}").reshape(3, 4).T.tobytes()


def test_a_result_is_a_new_dense_array_even_for_a_view():
    x = np.asfortranarray(numbers(3, 4))
    got = evaluate("x", x=x)
    assert_same(got, x)
    assert got.flags.c_contiguous and got.flags.writeable and got.flags.owndata


def test_a_field_of_packed_records_is_read_and_written_where_it_lies():
    records = np.zeros(3, RECORD)
    records["id"], records["at"], records["name"] = 7, numbers(3, 2), b"abc"
    wanted = records.copy()
    wanted["at"] = records["at"][::-1]
    evaluate("x[::-1]", x=records["at"], out=records["at"])
    assert_same(records, wanted)


@pytest.mark.parametrize("pair", [("M8[s]", "M8[ms]"), ("M8[s]", "m8[s]"), ("i4,f4", "f4,i4")])
def test_types_that_differ_only_in_meaning_are_not_mixed(pair):
    x, y = (np.zeros(2, dtype) for dtype in pair)
    with pytest.raises(TypeError, match="concatenate"):
        evaluate("concatenate([x, y])", x=x, y=y)
    assert [a.dtype for a in evaluate("x, y", x=x, y=y)] == [x.dtype, y.dtype]


def test_metadata_does_not_reach_the_results_of_other_arrays():
    evaluate("x", x=np.zeros(1, np.dtype("S77", metadata={"secret": 1})))
    assert evaluate("x", x=np.zeros(1, "S77")).dtype.metadata is None


def test_a_records_metadata_type_and_names_stay_with_its_own_array():
    field = np.dtype("i2", metadata={"secret": 1})
    own = np.zeros(2, (np.record, [("in", [("leak", field)]), ("b", "u1")]))
    assert evaluate("x", x=own).dtype.type is np.record
    other = np.zeros(2, [("in", [("leak", "i2")]), ("b", "u1")])
    whole, inner = evaluate("x, x['in']", x=other)
    assert whole.dtype.type is np.void and whole.dtype["in"]["leak"].metadata is None
    assert inner.dtype["leak"].metadata is None
    inner.dtype.names = ["renamed"]
    assert evaluate("x['in']", x=other).dtype.names == ("leak",)
    assert evaluate("x", x=np.zeros(1, "q")).dtype.char == "q"


NESTED = np.dtype([("a", "u1"), ("b", np.dtype("u1,i4", align=True), (2,))], align=True)


@pytest.mark.parametrize("text", ["x[::-1]", "roll(x, 1)", "at(x)[0].set(x[2])"])
@pytest.mark.parametrize("in_place", [True, False])
def test_bytes_that_belong_to_no_field_of_out_are_never_written(text, in_place, device):
    order = evaluate(text, x=np.arange(3))
    a = np.array([(1, 10, 4), (2, 20, 5), (3, 30, 6)], "i4,i4,i4")
    wanted, out = a.copy(), a[["f0", "f2"]]
    wanted[["f0", "f2"]] = out[order]
    evaluate(text, out, device, x=out if in_place else a.copy()[["f0", "f2"]])
    assert_same(a, wanted)

    memory = np.arange(3 * NESTED.itemsize, dtype="u1")
    wanted, x = memory.copy(), memory.view(NESTED)
    for field in lambda r: r["a"], lambda r: r["b"]["f0"], lambda r: r["b"]["f1"]:
        field(wanted.view(NESTED))[...] = field(x)[order]
    evaluate(text, x, device, x=x if in_place else memory.copy().view(NESTED))
    assert_same(memory, wanted)


@pytest.mark.parametrize("pair", [("M8[s]", "m8[D]"), ("i4,f4", "V8"), (">U2", "S8")])
def test_messages_have_the_users_names_for_dtypes(pair):
    x, y = (np.zeros(2, dtype) for dtype in pair)
    with pytest.raises(TypeError) as caught:
        evaluate("concatenate([x, y])", x=x, y=y)
    assert all(str(a.dtype).strip("|") in str(caught.value) for a in (x, y))


@pytest.mark.parametrize("shape", [(), (0,), (3, 0, 2), (1,) * 32])
def test_arrays_of_extreme_shapes(shape):
    x = numbers(*shape)
    assert_same(evaluate("x.T", x=x), x.T)
    assert_same(evaluate("x", x=x, out=x), x)


def test_lists_and_scalars_are_inputs():
    x = numbers(4, 3)
    assert_same(evaluate("x[i, j]", x=x, i=[3, 0], j=2), x[[3, 0], 2])
    assert_same(evaluate("x[i]", x=x, i=np.uint8(1)), x[1])


class Position:
    def __index__(self):
        return 1

    def __len__(self):
        return 2


@pytest.mark.parametrize(
    "i",
    [(1, 2), (np.int8(1),), (), ([0, 1], [2, 0]), ((0, 1), 2), Position(), np.nonzero(np.eye(3))],
    ids=repr,
)
def test_a_subscript_that_is_an_input_means_what_it_does_to_numpy(i):
    x = numbers(4, 3)
    assert_same(evaluate("x[i]", x=x, i=i), np.asarray(x[i]))
    assert_same(restride.asarray(x)[i].evaluate(), np.asarray(x[i]))


@pytest.mark.parametrize("kind", [list, tuple])
@pytest.mark.parametrize("dtype", ["f4", "U3", RECORD], ids=str)
def test_a_list_of_arrays_is_several_inputs(kind, dtype):
    shards = kind(numbers(n, 2).astype(dtype).T for n in (1, 3, 2))
    assert_same(evaluate("concatenate(xs, 1)", xs=shards), np.concatenate(shards, 1, dtype=dtype))
    assert_same(evaluate("xs[len(xs) - 1]", xs=shards), shards[2])
    wanted = shards[1][::-1].copy()
    evaluate("xs[1][::-1]", xs=shards, out=shards[1])
    assert_same(shards[1], wanted)


def test_a_list_of_arrays_is_never_copied():
    vast = np.broadcast_to(np.float32(7), (10**6, 10**6))
    assert evaluate("stack(xs)[:, 5, 9]", xs=[vast, vast]).tolist() == [7, 7]


@pytest.mark.parametrize("text", ["x,", "[x]", "split(x, 1)", "\ufeff(x,)  # one"])
def test_a_sequence_of_one_result_is_still_a_tuple(text):
    (got,) = evaluate(text, x=numbers(2, 3))
    assert_same(got, numbers(2, 3))


@pytest.mark.parametrize("text", ["(x)", "split(x, 1)[0]", "\ufeff x  # one\r\n", "\n x \\\n [:]"])
def test_one_array_is_no_tuple(text):
    assert_same(evaluate(text, x=numbers(2, 3)), numbers(2, 3))


def test_many_inputs_and_outputs():
    parts = {f"x{k}": numbers(2) + k for k in range(100)}
    text = f"split(stack([{', '.join(parts)}])[::-1], 100)"
    wanted = np.stack([*parts.values()])[::-1]
    assert_same(np.concatenate(evaluate(text, **parts)), wanted)
    whole = np.zeros((2, 100), "f4").T
    evaluate(text, out=np.split(whole, 100), **parts)
    assert_same(whole, wanted)


def test_an_input_may_be_called_text():
    assert_same(evaluate("text[self]", text=numbers(3), self=[2]), numbers(3)[[2]])


def test_a_strided_out_is_returned_and_its_gaps_are_kept(device):
    whole, wanted = np.zeros((6, 8), "f4"), np.zeros((6, 8), "f4")
    wanted[::-2, 1::2] = numbers(4, 3).T
    out = whole[::-2, 1::2]
    assert evaluate("x.T", out, device, x=numbers(4, 3)) is out
    assert_same(whole, wanted)


@pytest.mark.parametrize("text", ["x.T", "roll(x, 1, 0)", "at(x)[[0, 3]].set(x[[3, 0]])", "x"])
def test_out_may_be_an_input(text, device):
    x = numbers(5, 5)
    wanted = evaluate(text, x=x)
    evaluate(text, out=x, device=device, x=x)
    assert_same(x, wanted)


def test_out_may_overlap_an_input():
    x = numbers(1000)
    evaluate("x", x=x[:-1], out=x[1:])
    assert_same(x[1:], numbers(999))


def test_a_rectangle_is_transposed_in_place_and_no_memory_is_kept():
    x = numbers(3001, 2003, dtype="i4")
    wanted, out = x.T.copy(), x.reshape(2003, 3001)
    plan = restride.Plan("x.T", x=x, out=out, workspace_budget=x.nbytes // 4)
    tracemalloc.start()
    plan(x, out=out)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert np.array_equal(out, wanted) and peak < 10000
    assert plan.explain() != restride.Plan("x.T", x=x, out=wanted).explain()
    evaluate("x.T", x=out, out=x)
    assert np.array_equal(x, wanted.T)
    with pytest.raises(restride.LimitError, match="budget"):
        restride.Plan("x.T", x=x, out=out, workspace_budget=0)


def test_two_inputs_swap_in_place():
    x, y = numbers(3), -numbers(3)
    evaluate("y, x", out=(x, y), x=x, y=y)
    assert_same(np.stack([x, y]), np.stack([-numbers(3), numbers(3)]))


def test_a_plan_for_one_call_in_place_does_not_serve_the_next():
    x, other = numbers(4), np.zeros(4, "f4")
    evaluate("at(x)[0].set(9)", x=x, out=x)
    evaluate("at(x)[0].set(9)", x=x, out=other)
    assert x.tolist() == other.tolist() == [9, 2, 3, 4]


def test_a_bad_index_leaves_out_as_it_was(device):
    out = np.zeros(3, "f4")
    with pytest.raises(IndexError, match="index 7 at position 2"):
        evaluate("take(x, i)", out, device, x=numbers(5), i=np.array([0, 1, 7]))
    assert not out.any()
    assert_same(evaluate("take(x, i)", out, device, x=numbers(5), i=np.arange(3)), numbers(3))


@pytest.mark.parametrize(
    "text, error",
    [
        ("x[5]", IndexError),
        ("x[0, 0, 0]", IndexError),
        ("x[[0, 9]]", IndexError),
        ("x[1.5]", IndexError),
        ("x.reshape(4)", ValueError),
        ("x[::0]", ValueError),
        ("x.transpose(0, 0)", ValueError),
        ("np.flip(x, 2)", np.exceptions.AxisError),
        ("np.concatenate([x, x.T])", ValueError),
        ("x.reshape(2.0, 3)", TypeError),
        ("np.roll(x)", TypeError),
        ("x[0", SyntaxError),
    ],
)
def test_errors_are_those_that_numpy_raises(text, error):
    with pytest.raises(error):
        eval(text, {"np": np, "x": numbers(2, 3)})
    with pytest.raises(error) as caught:
        evaluate(text, x=numbers(2, 3))
    copy = pickle.loads(pickle.dumps(caught.value))
    assert (type(copy), str(copy)) == (caught.type, str(caught.value))


def read_only(array):
    array.flags.writeable = False
    return array


def overlapping_itself():
    return np.lib.stride_tricks.as_strided(np.zeros(4, "f4"), (2, 3), (4, 4))


@pytest.mark.parametrize(
    "arguments, error, message",
    [
        ({"out": read_only(numbers(2, 3))}, ValueError, "out is read-only"),
        ({"out": numbers(3, 2)}, ValueError, r"out has shape \(3, 2\).*\(2, 3\)"),
        ({"out": numbers(2, 3, dtype="i4")}, TypeError, "out has dtype int32.*float32"),
        ({"out": numbers(2, 3, dtype=">f4")}, TypeError, "out has dtype >f4"),
        ({"out": overlapping_itself()}, ValueError, "two elements in one place"),
        ({"out": (numbers(2, 3), numbers(2, 3))}, ValueError, "out has 2"),
        ({"out": ()}, ValueError, "out has no arrays"),
        ({"out": [[[0] * 3] * 2]}, TypeError, "out: a list has no memory"),
        ({"out": np.float32(1)}, TypeError, "out: a float32 has no memory"),
        ({"out": restride.asarray(numbers(2, 3))}, TypeError, "out: a LazyArray has no memory"),
        ({"y": np.array([None])}, TypeError, "y: .*dtype object"),
        ({"y": np.zeros(1, "i4,O")}, TypeError, "y: .*objects"),
        ({"y": np.array(["a"], "T")}, TypeError, "y: .*StringDType"),
        ({"y": np.zeros(1, "V0")}, TypeError, "y: .*no bytes"),
        ({"y": None}, TypeError, "y: "),
        ({"y": [[1], [2, 3]]}, ValueError, "y: "),
        ({"y": np.ma.array([1], mask=[True])}, TypeError, "y: .*masked"),
        ({"y": np.zeros((1,) * 33)}, ValueError, "y has rank 33"),
        ({"device": "cuda:0"}, ValueError, "cuda"),
        ({"device": 0}, TypeError, "selector"),
    ],
)
def test_refusals_name_their_cause(arguments, error, message):
    with pytest.raises(error, match=message):
        evaluate("x", x=numbers(2, 3), **arguments)


def test_bad_text_is_refused():
    with pytest.raises(restride.ExpressionError, match=r"(?s)'sort'.*\^"):
        evaluate("sort(x)", x=numbers(2))
    with pytest.raises(TypeError, match="must be a string"):
        evaluate(numbers(2), x=numbers(2))
    with pytest.raises(ValueError, match="null"):
        evaluate("x\0[::-1]", x=numbers(2))
    with pytest.raises(restride.LimitError):
        evaluate("tile(x, (4000000000, 4000000000))", x=numbers(2))


def test_plans_are_cached_by_text_and_layout_within_a_bound():
    def planned(*arrays):
        before = plans_made()
        for x in arrays:
            assert_same(evaluate("x[::-1]  # cached", x=x), x[::-1])
        return plans_made() - before

    assert planned(numbers(4), numbers(8)[::2], numbers(4) + 1, numbers(8)[1::2]) == 2
    assert planned(*map(numbers, range(10, 266))) == restride._core.cache_info()[0] == 256
    assert planned(numbers(4)) == 1


def test_no_array_is_kept():
    x, out = numbers(3, 2), numbers(2, 3)
    references = [weakref.ref(a) for a in (x, out, evaluate("x.T", x=x))]
    plan = restride.Plan("x.T", x=x, out=out)
    plan(x, out=out)
    del x, out
    assert [reference() for reference in references] == [None] * 3


def test_calls_leak_neither_memory_nor_references():
    x, bad = numbers(4, 2), np.array([9])
    many = {f"x{k}": x for k in range(20)}

    def work():
        for _ in range(1000):
            evaluate("x.T, x", x=x)
            evaluate("x0", out=x, **many)
            evaluate("x", x=memoryview(x))
            evaluate("stack(xs)[:k] * a", xs=(x, x), k=1, a=0.5)
            np.concatenate([restride.asarray(x)[bad - 9] + 1, x]).evaluate()
            restride.Plan("x[::-1]", x=x).explain()
            for text, i in ("x[i]", bad), ("x[i", bad), ("x[i]", None):
                with pytest.raises((IndexError, ValueError, TypeError)):
                    evaluate(text, x=x, i=i)
        gc.collect()
        return tracemalloc.get_traced_memory()[0], sys.getrefcount(x), sys.getrefcount(bad)

    tracemalloc.start()
    try:
        before, after = work(), work()
    finally:
        tracemalloc.stop()
    assert after[1:] == before[1:]
    # Python's own caches settle by a few KB. The least leak is 32 bytes for each round.
    assert after[0] - before[0] < 1000 * 24


def test_a_tuple_of_arrays_has_an_item_for_each_axis_and_leaves_the_text_as_written():
    x, i = numbers(3, 4), (np.array([2, 0]), np.array([1, 3]))
    assert_same(evaluate("x[i]", x=x, i=i), x[i])
    with pytest.raises(SyntaxError, match=r"\(column 7\)\n +x\[i\] \+\n"):
        evaluate("x[i] +", x=x, i=i)


def test_a_numpy_integer_where_a_constant_is_needed_shows_the_way_out():
    with pytest.raises(TypeError, match=r"pass int\(k\)"):
        evaluate("roll(x, k)", x=numbers(3), k=np.int64(1))
