"""Calls that PyTorch records: gradients, compilers, export, vmap and traces."""

import copy
import io

import pytest
import restride
from restride import evaluate, rearrange
from support import need

torch, einops = need("torch"), need("einops")
pytestmark = pytest.mark.filterwarnings("ignore")
I = torch.tensor([2, 0, 2])  # noqa: E741


def random(*shape, dtype=torch.float64):
    generator = torch.Generator().manual_seed(len(shape) + sum(shape))
    return torch.randn(shape, dtype=dtype, generator=generator).requires_grad_()


@pytest.fixture(autouse=True)
def fresh_compiler():
    torch.compiler.reset()


@pytest.mark.parametrize(
    "text",
    [
        "x",
        "roll(x, 1, 1).T[::-1]",
        "pad(x, 2, 'reflect')[::2].reshape(-1)",
        "pad(x, 1, constant_values=7)",
        "sliding_window_view(tile(x, 2), 3, 1)[i]",
        "take(x, i * 2, 0, mode='fill', fill_value=3)",
        "concatenate([x, y, x[i]])[::2], y.diagonal(), i",
        "z = x.T; stack([z, z[::-1]])[:, k:]",
        "at(x)[i].set(y[:3])",
        "at(x.T)[1:, i].add(y[0, :3]).T",
        "assign(x, pad(x, 1)[:2, :4], y[:2])",
        "x.astype(complex128)[i].astype(complex128), x[:0]",
        "x[(y[:, 0] > 0).astype(int32)]",
    ],
)
def test_gradients_agree_with_differences(text):
    def function(x, y):
        return evaluate(text, x=x, i=I, k=1, y=y)

    assert torch.autograd.gradcheck(function, (random(3, 4), random(4, 4)))


def test_lists_plans_and_out_pass_gradients():
    parts = random(2), random(3)
    plan = restride.Plan("concatenate(xs)[::-1]", xs=parts)
    assert torch.autograd.gradcheck(lambda *xs: plan(xs), parts)
    with pytest.raises(ValueError, match="xs has shape"):
        plan(parts[::-1])
    out = torch.empty(5, dtype=torch.float64)
    assert plan(parts, out=out) is out and out.requires_grad
    with pytest.raises(ValueError, match="gradient"):
        plan(parts, out=out.detach().numpy())


def test_casts_pass_gradients_and_short_floats_are_summed_in_float32():
    x = random(2, dtype=torch.bfloat16)
    evaluate("tile(x, 1000).astype(float32)", x=x).sum().backward()
    assert x.grad.dtype == torch.bfloat16 and x.grad.tolist() == [1000, 1000]


@pytest.mark.parametrize(
    "text, name", [("x * 2", "multiplication"), ("abs(x)", "abs"), ("at(x)[0].max(1)", "max")]
)
def test_other_arithmetic_refuses_a_gradient_by_name(text, name):
    with pytest.raises(TypeError, match=f"no gradient for .*{name}"):
        evaluate(text, x=random(3)).sum().backward()


PATTERNS = [
    ("b (h p) w -> b h (w p)", {"p": 2}),
    ("... w -> w 1 (...)", {}),
    ("b h w -> (b r) h 2 w", {"r": 3}),
]


@pytest.mark.parametrize("pattern, sizes", PATTERNS)
def test_rearrange_has_gradients_of_any_order_and_maps(pattern, sizes):
    def function(x):
        return rearrange(x, pattern, **sizes)

    x, batch = random(2, 4, 3), random(2, 5, 4, 3)
    assert torch.autograd.gradcheck(function, x) and torch.autograd.gradgradcheck(function, x)
    assert torch.autograd.gradcheck(lambda x: function([*x]), x)
    wanted = torch.vmap(lambda x: einops.repeat(x, pattern, **sizes), 1)(batch)
    assert torch.equal(torch.vmap(function, 1)(batch), wanted)
    assert torch.equal(torch.vmap(lambda x: function([*x]), 1)(batch), wanted)


def test_vmap_and_grad_compose():
    def loss(x, i):
        return (rearrange(evaluate("x[i]", x=x, i=i), "a b -> b a") ** 2).sum()

    x, i = random(3, 4).detach(), torch.tensor([[0, 0], [2, 1]])
    wanted = torch.vmap(torch.func.grad(lambda x, i: (x[i] ** 2).sum()), (None, 0))(x, i)
    assert torch.equal(torch.vmap(torch.func.grad(loss), (None, 0))(x, i), wanted)


def test_a_second_derivative_of_text_is_refused():
    with pytest.raises(NotImplementedError, match="second derivative"):
        torch.autograd.gradgradcheck(lambda x: evaluate("x.T", x=x), random(2, 2))


def test_forward_mode_is_refused():
    x = random(3).detach()
    for function in lambda x: evaluate("x[::-1]", x=x), lambda x: rearrange(x, "a -> a 1"):
        with pytest.raises(NotImplementedError, match="forward-mode"):
            torch.func.jvp(function, (x,), (x,))
        with torch.autograd.forward_ad.dual_level():
            dual = torch.autograd.forward_ad.make_dual(x, x)
            with pytest.raises(NotImplementedError, match="forward-mode"):
                function(dual)
            with pytest.raises(ValueError, match="gradient"):
                restride.asarray(dual).evaluate()


class Small(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.plan = restride.Plan("x[::-1] * a", x=torch.empty(3, 2), a=1.0)

    def forward(self, x):
        (row,) = evaluate("roll(x, k)[i],", x=rearrange(x, "a b -> b a"), k=1, i=[1, 0])
        return self.plan(row.repeat(2, 1)[:3], a=0.5)


def saved_and_loaded(program):
    file = io.BytesIO()
    torch.export.save(program, file)
    file.seek(0)
    return torch.export.load(file).module()


RECORDERS = {
    "compile": lambda model, x: torch.compile(model, fullgraph=True, backend="aot_eager"),
    "export": lambda model, x: saved_and_loaded(torch.export.export(model, (x,))),
    "strict export": lambda model, x: torch.export.export(model, (x,), strict=True).module(),
    "jit": lambda model, x: torch.jit.trace(model, x),
    "make_fx": lambda model, x: torch.fx.experimental.proxy_tensor.make_fx(model)(x),
    "make_fx before dispatch": lambda model, x: torch.fx.experimental.proxy_tensor.make_fx(
        model, pre_dispatch=True
    )(x),
}


@pytest.mark.parametrize("name", RECORDERS)
def test_a_recorded_model_gives_the_same_on_new_data(name):
    model, x = Small(), torch.arange(6.0).reshape(2, 3)
    assert torch.equal(RECORDERS[name](model, torch.zeros(2, 3))(x), model(x))


def test_what_cannot_be_recorded_is_refused():
    x = torch.zeros(2, 3)
    with pytest.raises(torch.onnx.errors.UnsupportedOperatorError, match="restride::"):
        torch.onnx.export(Small(), (x,), io.BytesIO(), dynamo=False)
    for name in "jit", "make_fx":
        with pytest.raises(ValueError, match="cannot record a lazy array"):
            RECORDERS[name](lambda x: restride.asarray(x).T.evaluate(), x)


def test_meta_tensors_and_symbolic_traces_give_shapes():
    assert evaluate("x.T", x=torch.empty(2, 3, device="meta")).shape == (3, 2)
    traced = torch.fx.symbolic_trace(lambda x: rearrange(x, "a b -> b a"))
    assert traced(torch.zeros(2, 3)).shape == (3, 2)


def test_rearrange_compiles_once_for_all_shapes():
    graphs = []

    def backend(graph, examples):
        graphs.append(graph)
        return torch._dynamo.lookup_backend("aot_eager")(graph, examples)

    def function(x):
        return rearrange(x, "b (h p) w -> (b h) (w p)", p=x.shape[0]) * 2

    compiled = torch.compile(function, backend=backend, fullgraph=True, dynamic=True)
    for shape in (2, 6, 5), (3, 12, 7), (4, 8, 9):
        x = random(*shape)
        got, wanted = compiled(x), function(x)
        assert torch.equal(got, wanted)
        assert torch.equal(*(torch.autograd.grad(y, x, wanted.detach())[0] for y in (got, wanted)))
    assert len(graphs) == 1


class VisionTransformer(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.library = einops
        self.token = torch.nn.Parameter(torch.randn(16))
        self.embed, self.project, self.head = (
            torch.nn.Linear(*sizes) for sizes in ((48, 16), (16, 48), (16, 5))
        )

    def forward(self, images):
        rearrange, repeat = self.library.rearrange, self.library.repeat
        x = self.embed(rearrange(images, "b c (h p) (w q) -> b (h w) (p q c)", p=4, q=4))
        x = torch.cat([repeat(self.token, "d -> b 1 d", b=len(x)), x], 1)
        q, k, v = rearrange(self.project(x), "b n (three h d) -> three b h n d", three=3, h=2)
        x = x + rearrange((q @ k.mT).softmax(-1) @ v, "b h n d -> b n (h d)")
        return self.head(x[:, 0]).logsumexp(-1).mean()


@pytest.mark.parametrize("backend", [None, "aot_eager", "inductor"])
def test_a_vision_transformer_trains_as_with_einops(backend):
    torch.manual_seed(0)
    theirs, images = VisionTransformer(), random(3, 3, 8, 12, dtype=torch.float32)
    theirs.library = None
    ours = copy.deepcopy(theirs)
    theirs.library, ours.library = einops, restride
    run = torch.compile(ours, fullgraph=True, backend=backend) if backend else ours
    found = []
    for loss, model in (run(images), ours), (theirs(images), theirs):
        found.append([loss, *torch.autograd.grad(loss, [images, *model.parameters()])])
    torch.testing.assert_close(*found)
