"""PyTorch's operators restride::evaluate and restride::rearrange.

Calls come here when PyTorch must record them: for a gradient, a compiler, an export, vmap or a
trace. Import this module to load a saved program that has them.
"""

import functools
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
import torch

from . import _core, _einops, _steps
from ._dtypes import code_for
from ._libraries import TORCH, torch_dtype
from ._tensors import has_tangent, view_of

# A signature gives each input's name and kinds, as in "x:T k:i shape:(ii) parts:[TT]". Tensors
# (T) and Python's floats (f) and complex numbers (c) are among the arrays. The others (i, b) are
# among the integers.
_CALL = "str text, str signature, Tensor[] arrays, SymInt[] integers, str device, int[] options"
_SCHEMAS = {
    # A sequence of results has one more at its end, which is empty, so that a tuple of one shows.
    "evaluate": f"({_CALL}) -> Tensor[]",
    "gradient": f"({_CALL}, Tensor[] gradients, int[] wanted) -> Tensor[]",
    "rearrange": "(Tensor[] parts, bool stacks, str pattern, str names, SymInt[] sizes) -> Tensor",
}
_library = torch.library.Library("restride", "DEF")
for _name, _schema in _SCHEMAS.items():
    _library.define(_name + _schema, tags=[torch.Tag.pt2_compliant_tag])
_ops = torch.ops.restride


class _Transformed(torch.autograd.Function):  # type: ignore[misc]
    """torch.func.grad cannot use an operator's registered gradient, so this says it again."""

    generate_vmap_rule = True

    @staticmethod
    def forward(run: Callable[..., Any], back: Callable[..., Any], *tensors: Any) -> Any:
        return tuple(run([*tensors]))

    @staticmethod
    def setup_context(ctx: Any, inputs: Sequence[Any], output: Any) -> None:
        ctx.back = inputs[1]
        ctx.save_for_backward(*inputs[2:])

    @staticmethod
    def backward(ctx: Any, *gradients: Any) -> tuple[Any, ...]:
        return None, None, *ctx.back([*ctx.saved_tensors], ctx.needs_input_grad[2:], gradients)


def _call(run: Callable[..., Any], back: Callable[..., Any], tensors: list[Any]) -> Any:
    """`run` calls an operator. `back` takes the tensors, which of them need a gradient, and the
    results' gradients."""
    if not torch.compiler.is_compiling() and torch._C._are_functorch_transforms_active():
        return _Transformed.apply(run, back, *tensors)
    return run(tensors)


def _as_tensor(value: Any) -> Any:
    if not isinstance(value, torch.Tensor | torch.fx.Proxy):
        return torch.from_numpy(np.asarray(value).copy())
    if isinstance(value, torch.Tensor) and not torch.compiler.is_compiling() and has_tangent(value):
        raise NotImplementedError("restride has no forward-mode derivatives: use reverse mode")
    return value


def _is_scalar(value: Any) -> bool:
    return isinstance(value, int | float | complex | np.generic | torch.SymInt | torch.SymFloat)


def _encode(value: Any, arrays: list[Any], integers: list[Any], nested: bool = False) -> str:
    if isinstance(value, int | torch.SymInt):
        integers.append(int(value) if isinstance(value, bool) else value)
        return "b" if isinstance(value, bool) else "i"
    if isinstance(value, float | complex | torch.SymFloat) and not isinstance(value, np.generic):
        is_complex = isinstance(value, complex)
        dtype = torch.complex128 if is_complex else torch.float64
        arrays.append(torch.ones((), dtype=dtype, device="cpu") * value)
        return "c" if is_complex else "f"
    if isinstance(value, tuple) and all(
        isinstance(k, int | np.integer | torch.SymInt) for k in value
    ):
        integers.extend(int(k) if isinstance(k, np.integer) else k for k in value)
        return "{" + "i" * len(value) + "}"
    if isinstance(value, list | tuple) and not nested:
        is_tuple = isinstance(value, tuple)
        if not all(_is_scalar(x) or (not is_tuple and isinstance(x, list | tuple)) for x in value):
            kinds = "".join([_encode(item, arrays, integers, True) for item in value])
            return f"({kinds})" if is_tuple else f"[{kinds}]"
    arrays.append(_as_tensor(value))
    return "T"


def _decoded(kinds: Iterator[str], arrays: Iterator[Any], integers: Iterator[Any]) -> list[Any]:
    values: list[Any] = []
    for kind in kinds:
        if kind in ")]}":
            break
        if kind in "([{":
            items = _decoded(kinds, arrays, integers)
            values.append(items if kind == "[" else tuple(items))
        elif kind in "ib":
            values.append((int if kind == "i" else bool)(next(integers)))
        else:
            values.append(next(arrays))
    return values


def _array_kinds(signature: str) -> list[str]:
    return [kind for word in signature.split() for kind in word.partition(":")[2] if kind in "Tfc"]


def _inputs(signature: str, arrays: Sequence[Any], integers: Sequence[Any]) -> dict[str, Any]:
    remaining = iter(arrays), iter(integers)
    words = (word.partition(":") for word in signature.split())
    return {name: _decoded(iter(kinds), *remaining)[0] for name, _, kinds in words}


def _real_inputs(signature: str, arrays: Sequence[Any], integers: Sequence[int]) -> dict[str, Any]:
    pairs = zip(_array_kinds(signature), arrays, strict=True)
    return _inputs(signature, [view_of(x) if k == "T" else x.item() for k, x in pairs], integers)


def _example(tensor: Any) -> _core.View:
    return _core.wrap(code_for(tensor.dtype), tuple(map(int, tensor.shape)), TORCH)


def _run_evaluate(
    text: str, signature: str, arrays: Any, integers: Any, device: str, options: Any
) -> list[Any]:
    inputs = _real_inputs(signature, arrays, integers)
    result = _core.operate(text, inputs, None if device == "data" else device, tuple(options))
    return [*result, result[0].new_empty(0)] if isinstance(result, tuple) else [result]


def _fake_evaluate(text: str, signature: str, arrays: Any, integers: Any, *_: Any) -> list[Any]:
    """Shapes that are symbols become constants."""
    pairs = [*zip(_array_kinds(signature), arrays, strict=True)]
    examples = [_example(x) if k == "T" else 1.0 if k == "f" else 1j for k, x in pairs]
    results, is_sequence = _core.infer(text, _inputs(signature, examples, integers))
    tensors = [x for kind, x in pairs if kind == "T"]
    like = next((x for x in tensors if x.device.type != "cpu"), tensors[0])
    made = [like.new_empty(shape, dtype=torch_dtype(code)) for code, shape, _ in results]
    return [*made, made[0].new_empty(0)] if is_sequence else made


def _run_gradient(*arguments: Any) -> list[Any]:
    text, signature, arrays, integers, device, options, gradients, wanted = arguments
    tensors = np.cumsum([kind == "T" for kind in _array_kinds(signature)])
    return [
        *_core.operate(
            text,
            _real_inputs(signature, arrays, integers),
            None if device == "data" else device,
            (options[0], options[1], 0),
            tuple(map(view_of, gradients)),
            tuple(int(tensors[k]) - 1 for k in wanted),
        )
    ]


def _fake_gradient(*arguments: Any) -> list[Any]:
    arrays, wanted = arguments[2], arguments[7]
    return [arrays[k].new_empty(arrays[k].shape) for k in wanted]


def _refuse_second_gradient(*_: Any) -> Any:
    raise NotImplementedError("restride.evaluate has no second derivative")


def _array_gradients(call: Any, arrays: list[Any], needed: Any, gradients: Any) -> list[Any]:
    """`call` has the arguments of restride::evaluate but for the arrays."""
    wanted, count = [k for k, need in enumerate(needed) if need], len(arrays)

    def run(tensors: list[Any]) -> Any:
        return _ops.gradient(*call[:2], tensors[:count], *call[2:], tensors[count:], wanted)

    given = gradients[: max(len(gradients) - 1, 1)]
    found = iter(_call(run, _refuse_second_gradient, [*arrays, *given]))
    return [next(found) if need else None for need in needed]


def _save_evaluate(ctx: Any, inputs: Sequence[Any], output: Any) -> None:
    ctx.call, ctx.needed = (*inputs[:2], *inputs[3:]), [x.requires_grad for x in inputs[2]]
    ctx.save_for_backward(*inputs[2])


def _none_for(values: Sequence[Any]) -> Any:
    """PyTorch takes an empty list for a list of tensors."""
    return None if values else []


def _back_evaluate(ctx: Any, gradients: Sequence[Any]) -> tuple[Any, ...]:
    found = _array_gradients(ctx.call, [*ctx.saved_tensors], ctx.needed, gradients)
    return None, None, found, _none_for(ctx.call[2]), None, None


def _map_by_turns(op: Any, info: Any, dims: Sequence[Any], *arguments: Any) -> tuple[Any, ...]:
    def sample(value: Any, dim: Any, k: int) -> Any:
        if isinstance(dim, list):
            return [sample(item, d, k) for item, d in zip(value, dim, strict=True)]
        return value if dim is None else value.select(dim, k)

    turns = [op(*sample(arguments, list(dims), k)) for k in range(info.batch_size)]
    results = [torch.stack(parts) for parts in zip(*turns, strict=True)]
    return results, [0] * len(results)


def _sizes(names: str, sizes: Sequence[Any]) -> dict[str, Any]:
    return dict(zip(names.split(), sizes, strict=True))


def _run_rearrange(parts: Any, stacks: bool, pattern: str, names: str, sizes: Any) -> Any:
    views = [view_of(part) for part in parts]
    return _core.rearrange(views if stacks else views[0], pattern, _sizes(names, sizes), None)


def _axes(parts: Any, stacks: bool, pattern: str, names: str, sizes: Any) -> _einops.Axes:
    return _einops.solve(pattern, [len(parts)] * stacks + [*parts[0].shape], _sizes(names, sizes))


def _fake_rearrange(parts: Any, stacks: bool, pattern: str, names: str, sizes: Any) -> Any:
    if all(isinstance(n, int) for n in [*sizes, *(n for part in parts for n in part.shape)]):
        shape = _checked_shape(parts, stacks, pattern, names, sizes)
    else:
        try:
            shape = _axes(parts, stacks, pattern, names, sizes).result_shape()
        except (LookupError, ZeroDivisionError):
            shape = _checked_shape(parts, stacks, pattern, names, sizes)
    return parts[0].new_empty(shape)


def _checked_shape(parts: Any, stacks: bool, pattern: str, names: str, sizes: Any) -> list[int]:
    examples = [_example(part) for part in parts]
    whole = _steps.stack(examples, 0) if stacks else examples[0]
    return [*_steps.rearrange(whole, pattern, _sizes(names, sizes)).shape]  # type: ignore[arg-type]


def _save_rearrange(ctx: Any, inputs: Sequence[Any], output: Any) -> None:
    ctx.axes, ctx.stacks, ctx.sizes = _axes(*inputs), inputs[1], inputs[4]


def _part_gradients(axes: _einops.Axes, stacks: bool, gradient: Any) -> list[Any]:
    """The pattern backwards, after a sum over any new axes."""
    left, right, lengths = axes
    kept = [name for group in left for name in group]
    every = [name for group in right for name in group]
    if len(every) > len(kept):
        added = [k for k, name in enumerate(every) if name not in kept]
        gradient = gradient.reshape([lengths[name] for name in every]).sum(added)
        right = [[name] for name in every if name in kept]
    pattern = f"{_einops.side_text(right)} -> {_einops.side_text(left)}"
    whole = rearrange(gradient, pattern, {name: lengths[name] for name in kept}, None)
    return [*whole.unbind()] if stacks else [whole]


def _back_rearrange(ctx: Any, gradient: Any) -> tuple[Any, ...]:
    return _part_gradients(ctx.axes, ctx.stacks, gradient), None, None, None, _none_for(ctx.sizes)


def _map_rearrange(info: Any, dims: Sequence[Any], *arguments: Any) -> tuple[Any, int]:
    parts, stacks, pattern, names, sizes = arguments
    moved = [
        x.expand(info.batch_size, *x.shape) if dim is None else x.movedim(dim, 0)
        for x, dim in zip(parts, dims[0], strict=True)
    ]
    shape = [len(parts)] * stacks + [*moved[0].shape[1:]]
    left, right, lengths = _einops.solve(pattern, shape, _sizes(names, sizes))
    left.insert(stacks, ["batch"])
    pattern = f"{_einops.side_text(left)} -> batch {_einops.side_text(right)}"
    return _ops.rearrange(moved, stacks, pattern, " ".join(lengths), [*lengths.values()]), 0


for _name, _run, _fake in (
    ("evaluate", _run_evaluate, _fake_evaluate),
    ("gradient", _run_gradient, _fake_gradient),
    ("rearrange", _run_rearrange, _fake_rearrange),
):
    _library.impl(_name, _run, "CompositeExplicitAutograd")
    torch.library.register_fake(f"restride::{_name}", _fake, lib=_library)
torch.library.register_autograd("restride::evaluate", _back_evaluate, setup_context=_save_evaluate)
torch.library.register_autograd(
    "restride::rearrange", _back_rearrange, setup_context=_save_rearrange
)
torch.library.register_autograd("restride::gradient", _refuse_second_gradient)
torch.library.register_vmap("restride::evaluate", functools.partial(_map_by_turns, _ops.evaluate))
torch.library.register_vmap("restride::gradient", functools.partial(_map_by_turns, _ops.gradient))
torch.library.register_vmap("restride::rearrange", _map_rearrange)


def _delivered(results: Sequence[Any], out: Any) -> Any:
    outs = out if isinstance(out, list | tuple) else [out]
    if len(outs) != len(results):
        raise ValueError(f"the expression gives {len(results)} arrays, but out has {len(outs)}")
    for to, result in zip(outs, results):
        if not isinstance(to, torch.Tensor):
            raise ValueError("out is no tensor, so a gradient or a trace would be lost")
        if to.shape != result.shape:
            raise ValueError(f"out has shape {to.shape}, but the result has {result.shape}")
        if to.dtype != result.dtype:
            raise TypeError(f"out has dtype {to.dtype}, but the result has {result.dtype}")
    for to, result in zip(outs, results):
        to.copy_(result)
    return out


def _has_tensors(value: Any) -> bool:
    items = value if isinstance(value, list | tuple) else [value]
    return any(isinstance(item, torch.Tensor | torch.fx.Proxy) for item in items)


def evaluate(text: str, inputs: dict[str, Any], out: Any, device: Any, options: Any) -> Any:
    arrays: list[Any] = []
    integers: list[Any] = []
    words = [f"{n}:{_encode(x, arrays, integers)}" for n, x in inputs.items() if n.isidentifier()]
    if not any("T" in word.partition(":")[2] for word in words):
        words.append(f"_:{_encode(torch.empty(0), arrays, integers)}")  # for results to follow
    place = "data" if device is None else str(device)
    call = text, " ".join(words), integers, place, list(options)
    found = _call(
        lambda tensors: _ops.evaluate(*call[:2], tensors, *call[2:]),
        lambda *arguments: _array_gradients(call, *arguments),
        arrays,
    )
    results = found[:-1] if len(found) > 1 else found
    if out is not None:
        return _delivered(results, out)
    if not any(_has_tensors(value) for value in inputs.values()):
        results = [result.numpy() for result in results]
    return tuple(results) if len(found) > 1 else results[0]


def rearrange(x: Any, pattern: str, sizes: dict[str, Any], out: Any) -> Any:
    stacks = isinstance(x, list | tuple)
    parts = [_as_tensor(part) for part in (x if stacks else [x])]
    if not all(name.isidentifier() for name in sizes):
        raise ValueError(f"rearrange: one of {list(sizes)} is not a name")
    call = stacks, pattern, " ".join(sizes), list(sizes.values())
    (result,) = _call(
        lambda tensors: [_ops.rearrange(tensors, *call)],
        lambda tensors, _, given: _part_gradients(_axes(tensors, *call), stacks, given[0]),
        parts,
    )
    if out is not None:
        return _delivered([result], out)
    return result if _has_tensors(x) else result.numpy()
