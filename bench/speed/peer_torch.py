"""PyTorch, eager and through torch.compile."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import torch
import torch.nn.functional as F

from .cases import Array, Arrays, Case
from .spelling import Run, in_text, translate


def _subscript(x: Any, *keys: Any) -> Any:
    """PyTorch has no negative steps, and takes indices of uint8 for a mask."""
    if isinstance(keys[0], torch.Tensor):
        return x[tuple(key if key.dtype == torch.int64 else key.int() for key in keys)]
    first = x.ndim - len(keys) if keys[0] is ... else 0
    back = [k for k, key in enumerate(keys) if isinstance(key, slice) and (key.step or 1) < 0]
    if not back:
        return x[keys]
    ahead = [slice(None, None, -key.step) if k in back else key for k, key in enumerate(keys)]
    return x.flip([first + k for k in back])[tuple(ahead)]


def _pad(x: Any, widths: Any, mode: str = "constant") -> Any:
    pairs = [(widths, widths)] * x.ndim if isinstance(widths, int) else widths
    flat = [width for pair in reversed(pairs) for width in pair]
    if mode == "constant":
        return F.pad(x, flat)
    mode = "replicate" if mode == "edge" else mode
    if x.ndim == 3:
        return F.pad(x[None], flat, mode)[0]
    if pairs[3] != (0, 0):
        return F.pad(x, flat[:4], mode)
    return F.pad(x.permute(0, 3, 1, 2), flat[2:6], mode).permute(0, 2, 3, 1)


def _windows(x: Any, length: Any, axis: int | None = None) -> Any:
    for k, each in enumerate(length) if axis is None else [(axis, length)]:
        x = x.unfold(k, each, 1)
    return x


def _take(x: Any, i: Any, axis: int) -> Any:
    return x.index_select(axis, i.reshape(-1) if i.dtype == torch.int64 else i.reshape(-1).int())


def _view(x: Any, dtype: str) -> Any:
    """PyTorch has only the host's byte order."""
    return x.view(torch.uint8).unflatten(-1, (-1, x.itemsize)).flip(-1).flatten(-2).view(x.dtype)


OPERATIONS: dict[str, Any] = {
    "transpose": torch.permute,
    "reshape": torch.reshape,
    "broadcast_to": torch.broadcast_to,
    "tile": torch.tile,
    "concatenate": lambda parts, axis: torch.cat(parts, axis),
    "subscript": _subscript,
    "pad": _pad,
    "repeat": lambda x, count, axis: x.repeat_interleave(count, axis),
    "roll": lambda x, shifts, axis: torch.roll(x, shifts, axis),
    "sliding_window_view": _windows,
    "take": _take,
    "take_along_axis": lambda x, i, axis: x.gather(axis, i),
    "outer": lambda x, i, j: x[i[:, None], j],
    "scatter_set": lambda y, i, x: y.index_copy_(0, i, x),
    "scatter_add": lambda y, i, x: y.add_(x) if i is ... else y.index_add_(0, i, x),
    "stack": torch.stack,
    "rot90": torch.rot90,
    "astype": lambda x, dtype: x.to(getattr(torch, dtype)),
    "view": _view,
    "rint": torch.round,
    "clip": torch.clamp,
    "conj": torch.conj,
}

ALSO_EAGER = {
    "tile_f32": ["x.expand(out.shape)"],
    "repeat2x_f32": [
        "F.interpolate(x, scale_factor=2)",
        "x[..., None, :, None].expand(4, 256, 80, 2, 80, 2)",
    ],
    "nchw2nhwc_u8c3_640": ["torch.stack(x.unbind(1), 3, out=out)"],
    "embedding_f32": ["torch.index_select(x, 0, i, out=out)"],
    "take_last_f32": ["torch.gather(x, 1, i.expand(out.shape), out=out)", "x[:, i]"],
    "outer_index_f32": ["torch.gather(x.index_select(0, i), 1, j.expand(out.shape), out=out)"],
    "take_along_f32": ["torch.gather(x, 1, i, out=out)"],
    "scatter_rows_f32": ["y.index_put_((i,), x)", "y.scatter_(0, i[:, None].expand(x.shape), x)"],
    "scatter_add_f32": ["y.scatter_add_(0, i[:, None].expand(x.shape), x)"],
    "pixel_shuffle": ["F.pixel_shuffle(x, 2)"],
    "yolo_focus": ["x.view(16, 3, 320, 2, 320, 2).permute(0, 5, 3, 1, 2, 4)"],
    "im2col_3x3": ["F.unfold(x, 3, padding=1)"],
    "planes_to_rgba": ["torch.stack([r, g, b, a], -1, out=out)"],
    "nv12_chroma": ["torch.stack([u, v], -1, out=out)"],
    "append_column": ["torch.cat([x, y], 1, out=out)"],
    "upsample_rgb": ["x.repeat_interleave(5, 1).repeat_interleave(5, 0)"],
    "normalise": [
        "out.copy_(x.permute(0, 3, 1, 2)).div_(255).sub_(m[:, None, None]).div_(s[:, None, None])"
    ],
    "blob": ["out.copy_(x.permute(0, 3, 1, 2).flip(1)).sub_(m[:, None, None]).mul_(s)"],
    "cast_T": ["out.copy_(x.T)", "out[None].copy_(x.T[None])"],
    "alpha_beta": ["y.mul_(b).add_(x.permute(3, 1, 0, 2), alpha=a.item())"],
    "antisymmetrise": ["torch.sub(x, x.permute(1, 0, 3, 2), out=out)"],
    "adjoint": ["torch.mul(x.T.conj(), a, out=out)"],
}
# A plain matrix's transpose has a path of its own, on one thread. A third axis avoids it.
AS_A_BATCH = "x.T[None]"


def _tensor(array: Array) -> Any:
    """torch.compile makes no code for complex numbers, so they move as other 8-byte elements."""
    if array.dtype.name == "bfloat16":
        return torch.from_numpy(array.view("int16")).view(torch.bfloat16)
    return torch.from_numpy(array.view("float64") if array.dtype == "complex64" else array)


def _readable(result: Any) -> Any:
    """NumPy takes no bfloat16 from PyTorch."""
    if result.dtype != torch.bfloat16:
        return result
    return result.view(torch.int16).numpy().view("bfloat16")


def _dense(function: Callable[..., Any], tensors: list[Any], out: Any) -> Any:
    result = function(*tensors)
    return _readable(result if result.is_contiguous() else out.view(result.shape).copy_(result))


def eager(case: Case, inputs: Arrays, out: Array) -> Iterator[tuple[str, Run]]:
    tensors, target = [_tensor(a) for a in inputs.values()], _tensor(out)
    yield "as written", partial(_dense, translate(case, OPERATIONS), tensors, target)
    for text in [AS_A_BATCH] if case.expression == "x.T" else ALSO_EAGER.get(case.name, []):
        function = in_text(case, text, {"torch": torch, "F": F, "out": target})
        yield text, partial(_dense, function, tensors, target)


def compiled(case: Case, inputs: Arrays, out: Array) -> Iterator[tuple[str, Run]]:
    function = translate(case, OPERATIONS)
    if case.name == "t2d_c128_2048":  # as pairs, for the reason in _tensor()
        function = in_text(case, "x.view(2048, 2048, 2).permute(1, 0, 2)", {})
        inputs = {"x": inputs["x"].view("float64")}
    elif case.name == "adjoint":
        parts = "[a[0] * x[..., 0] + a[1] * x[..., 1], a[1] * x[..., 0] - a[0] * x[..., 1]]"
        function = in_text(case, f"torch.stack({parts}, -1).permute(1, 0, 2)", {"torch": torch})
        inputs = {name: array[..., None].view("float64") for name, array in inputs.items()}
    torch.compiler.reset()
    run = torch.compile(lambda *a: function(*a).contiguous(), fullgraph=True, dynamic=False)
    tensors = [_tensor(array) for array in inputs.values()]
    yield "as written", lambda: _readable(run(*tensors))


def start(threads: int) -> str:
    """Gives the version, with the instruction set that torch.compile writes for."""
    from torch._inductor.cpu_vec_isa import pick_vec_isa

    torch.set_num_threads(threads)
    torch.set_grad_enabled(False)
    if not pick_vec_isa():
        raise RuntimeError("torch.compile would write no vector code here: is g++ installed?")
    return f"{torch.__version__} ({str(pick_vec_isa()).split()[0]})"
