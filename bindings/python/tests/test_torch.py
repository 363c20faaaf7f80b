"""PyTorch's tensors."""

import pickle

import numpy as np
import pytest
import restride
from restride import evaluate
from support import assert_same, need, numbers

torch = need("torch")

DTYPES = "bool uint8 int16 uint32 int64 float16 bfloat16 float32 complex64 float8_e4m3fn".split()


def tensor(*shape, dtype="float32"):
    return torch.from_numpy(np.asarray(numbers(*shape) % 7)).to(getattr(torch, dtype))


def assert_equal(got, wanted):
    assert (type(got), got.dtype, got.shape) == (torch.Tensor, wanted.dtype, wanted.shape)
    assert got.tolist() == wanted.tolist()


@pytest.mark.parametrize("dtype", DTYPES)
def test_a_tensor_gives_a_tensor_and_takes_a_result(dtype):
    x = tensor(4, 6, dtype=dtype)[1:, ::2]
    assert_equal(evaluate("x.T", x=x), x.T)
    assert restride.asarray(x).T.dtype == restride.Plan("x", x=x).dtype == x.dtype
    whole = torch.zeros(3, 7, dtype=x.dtype)
    evaluate("x.T", x=x, out=whole[:, 1::2])
    assert_equal(whole[:, 1::2], x.T)


@pytest.mark.parametrize(
    "x", [tensor(), tensor(0, 3), tensor(3, 1).expand(2, 3, 4), tensor(9).unfold(0, 3, 2)]
)
def test_odd_tensors(x):
    assert_equal(evaluate("flip(x)", x=x), x.flip(tuple(range(x.ndim))))


def test_bfloat16_has_its_own_constants_and_sums(device):
    x, i = tensor(4, dtype="bfloat16"), torch.tensor([1, 3, 1])
    wanted = torch.nn.functional.pad(x, (1, 1), value=0.1)
    for k in i:
        wanted[k] += torch.tensor(0.3, dtype=x.dtype)
    text = "at(pad(x, 1, constant_values=0.1))[i].add(0.3)"
    assert_equal(evaluate(text, device=device, x=x, i=i), wanted)


def test_a_result_is_of_the_library_whose_data_it_has():
    x, i = tensor(4, 3), np.array([3, 0])
    assert_equal(evaluate("x[i]", i=i, x=x), x[i])
    assert_same(evaluate("x[i]", i=torch.from_numpy(i), x=x.numpy()), x[i].numpy())
    plan = restride.Plan("x.T", x=x)
    assert_same(plan(x.numpy()), x.T.numpy())
    assert_equal(plan(x), x.T)


def test_lazy_arrays_and_rearrange():
    x = tensor(2, 3, 4, 5).to(memory_format=torch.channels_last)
    assert_equal(restride.rearrange(x, "b c h w -> b (h w) c"), x.flatten(2).mT)
    lazy = np.roll(restride.asarray(x), 1, 2)[torch.tensor([1, 0]), : torch.tensor(2)]
    assert_equal(lazy.evaluate(), x.roll(1, 2)[[1, 0], :2])
    assert_same(np.asarray(lazy), lazy.evaluate().numpy())


@pytest.mark.parametrize("dtype", ["bfloat16", "float8_e4m3fn", "float8_e5m2"])
def test_types_that_numpy_lacks_meet_those_of_ml_dtypes(dtype):
    x = tensor(2, 3, dtype=dtype)
    array = np.asarray(restride.asarray(x).T)
    assert array.dtype == getattr(need("ml_dtypes"), dtype)
    assert array.astype("f4").tolist() == x.T.tolist()
    assert_equal(evaluate("concatenate([x, y.T])", x=x, y=array), torch.cat([x, x]))


def test_the_default_device_does_not_move_results():
    x = tensor(2, 3)
    with torch.device("meta"):
        got = evaluate("x.T", x=x)
    assert_equal(got, x.T)


def test_a_lazy_array_takes_a_parameter_only_where_no_gradient_is_wanted():
    x = torch.nn.Parameter(tensor(2, 3))
    lazy = restride.asarray(x).T
    with pytest.raises(ValueError, match="gradient"):
        lazy.evaluate()
    with torch.no_grad():
        assert_equal(lazy.evaluate(), x.T)


@pytest.mark.parametrize(
    "call, spellings",
    [
        ("x.transpose(0, 1)", "np.transpose(x, (0, 1))|x.swapaxes(0, 1)"),
        ("x.transpose(-2, -1)", "np.transpose(x, (-2, -1))|x.swapaxes(-2, -1)"),
        ("x.repeat(2, 1)", "np.repeat(x, 2, 1)|np.tile(x, (2, 1))"),
        ("x[0].repeat(2)", "np.repeat(x, 2)|np.tile(x, (2,))"),
        ("x[0].repeat([1, 2, 3])", "np.repeat(x, [1, 2, 3])|np.tile(x, (1, 2, 3))"),
        ("(x + 1).std()", "np.std(x, ...)|x.evaluate().std(...)"),
        ("x.max(0)", "np.max(x, ...)|x.evaluate().max(...)"),
    ],
)
def test_a_method_with_two_meanings_is_refused(call, spellings):
    with pytest.raises(TypeError) as caught:
        eval(call, {"x": restride.asarray(tensor(3, 3))})
    assert all(spelling in str(caught.value) for spelling in spellings.split("|"))
    eval(call, {"x": restride.asarray(numbers(3, 3))})


def test_methods_with_one_meaning_stay():
    t = tensor(2, 3)
    x = restride.asarray(t)
    assert_equal(x.transpose(1, 0).evaluate(), t.T)
    assert_equal(x.repeat(2, axis=1).evaluate(), t.repeat_interleave(2, 1))
    assert_equal(np.tile(x, (2, 1)).evaluate(), t.repeat(2, 1))
    assert_equal(evaluate("x.transpose(0, 1)", x=t), t)


@pytest.mark.parametrize("dtype", ["uint4", "int2", "bits16", "float8_e4m3fnuz", "complex32"])
@pytest.mark.filterwarnings("ignore")
def test_a_type_that_is_only_moved_keeps_its_name(dtype):
    bits = torch.arange(8, dtype=torch.uint8)
    x = bits.view(getattr(torch, dtype))
    got = evaluate("x[::-1][::-1]", x=x)
    assert got.dtype == x.dtype and torch.equal(got.view(torch.uint8), bits)
    with pytest.raises(TypeError, match=f"uint8.* {dtype}"):
        evaluate("concatenate([x, y])", x=x, y=bits)


@pytest.mark.parametrize("name", ["bfloat16", "float8_e4m3fn", "float8_e5m2"])
def test_conversions_give_torchs_own_bits(name):
    x, dtype = torch.linspace(-200, 200, 999), getattr(torch, name)
    wanted = (x * 0.37).to(dtype)
    assert_equal(evaluate(f"(x * a).astype({name})", x=x, a=0.37), wanted)
    assert_equal((restride.asarray(x) * 0.37).astype(dtype).evaluate(), wanted)
    lazy = np.pad(restride.asarray(wanted)[:1].at[:].set([0.3]), 1, constant_values=-1.5)
    assert_equal(lazy.evaluate(), torch.tensor([-1.5, 0.3, -1.5]).to(dtype))


def test_arithmetic_with_numpys_arrays_gives_a_tensor():
    x, mean = tensor(2, 3, dtype="uint8"), numbers(3)
    wanted = torch.from_numpy(mean) - x
    assert_equal(evaluate("mean - x", mean=mean, x=x), wanted)
    assert_equal((mean - restride.asarray(x)).evaluate(), wanted)
    assert_equal(evaluate("concatenate(xs, 1)", xs=x.split(1, 1)), x)


def test_a_plan_leaves_its_examples_alone_and_pickles_their_library():
    weight, x = torch.nn.Parameter(tensor(3)), tensor(3, dtype="bfloat16")
    loss = (weight * x).sum()
    plan = restride.Plan("x[::-1]", x=x, out=x)
    plan.explain()
    loss.backward()
    copy = pickle.loads(pickle.dumps(plan))
    assert copy.dtype == torch.bfloat16
    assert_equal(copy(x), x.flip(0))


def test_two_mappings_of_one_file_overlap(tmp_path):
    numbers(300, 300).tofile(tmp_path / "x")
    x, out = (torch.from_file(str(tmp_path / "x"), True, 90000).view(300, 300) for _ in range(2))
    evaluate("x.T", x=x, out=out)
    assert_same(out.numpy(), numbers(300, 300).T)


def test_autograd_notices_that_a_saved_tensor_was_written():
    weight, x = torch.nn.Parameter(tensor(3)), tensor(3)
    loss = (weight * x).sum()
    evaluate("x[::-1]", x=x, out=x)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()
    with torch.inference_mode():
        assert_equal(evaluate("x", x=x, out=torch.empty(3)), x)


@pytest.mark.parametrize(
    "make, error, message",
    [
        (lambda: tensor(3).to_sparse(), TypeError, "x: .*sparse"),
        (lambda: tensor(3, dtype="complex64").conj(), ValueError, "x: .*resolve_conj"),
        (lambda: tensor(3, dtype="complex64").conj().imag, ValueError, "x: .*resolve_neg"),
    ],
)
def test_tensors_that_are_not_plain_memory_are_refused(make, error, message):
    with pytest.raises(error, match=message):
        evaluate("x", x=make())


def test_mixed_types_are_refused_by_name():
    with pytest.raises(TypeError, match="out has dtype float16, but the result has bfloat16"):
        evaluate("x", x=tensor(3, dtype="bfloat16"), out=tensor(3, dtype="float16"))


def test_it_works_between_torchs_own_parallel_work():
    threads = torch.get_num_threads()
    x = torch.randn(1000, 1100)
    for _ in range(5):
        x = torch.tanh(x)
        assert torch.equal(evaluate("x.T", x=x), x.T)
    assert torch.get_num_threads() == threads


class Crops:
    """A data set that holds a plan."""

    def __init__(self):
        self.image = torch.arange(1 << 20, dtype=torch.float32).reshape(1024, 1024)
        self.plan = restride.Plan("sliding_window_view(x, 900, 0)[k]", x=self.image, k=0)

    def __len__(self):
        return 4

    def __getitem__(self, k):
        return self.plan(self.image, k), restride.get_num_threads()


@pytest.mark.filterwarnings("ignore")
def test_a_data_loaders_forked_workers_use_one_thread_and_a_plan_that_ran_before():
    crops = Crops()
    crops[0]
    options = {"num_workers": 2, "multiprocessing_context": "fork", "timeout": 300}
    batches = torch.utils.data.DataLoader(crops, None, **options)
    for k, (crop, threads) in zip(range(4), batches, strict=True):
        assert threads == 1
        assert torch.equal(crop, crops.image[k : k + 900].T)
