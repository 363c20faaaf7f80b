"""PyTorch, eager and through torch.compile."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import torch
import torch.nn.functional as F

from .cases import Array, Arrays, Case
from .spelling import Run, in_text, translate


def _subscript(x: Any, *keys: slice) -> Any:
    if keys[-1].step == -1:
        return x.flip(len(keys) - 1)
    return x[keys]


def _pad(x: Any, widths: tuple[tuple[int, int], ...], mode: str = "constant") -> Any:
    if mode == "constant":
        return F.pad(x, [width for pair in reversed(widths) for width in pair])
    return F.pad(x.permute(0, 3, 1, 2), (*widths[2], *widths[1]), mode).permute(0, 2, 3, 1)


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
    "sliding_window_view": lambda x, length, axis: x.unfold(axis, length, 1),
    "take": lambda x, i, axis: x.index_select(axis, i),
    "take_along_axis": lambda x, i, axis: x.gather(axis, i),
    "outer": lambda x, i, j: x[i[:, None], j],
    "scatter_set": lambda y, i, x: y.index_copy_(0, i, x),
    "scatter_add": lambda y, i, x: y.index_add_(0, i, x),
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
}
# A plain matrix's transpose has a path of its own, on one thread. A third axis avoids it.
AS_A_BATCH = "x.T[None]"


def _tensor(array: Array) -> Any:
    """torch.compile makes no code for complex numbers, so they move as other 8-byte elements."""
    return torch.from_numpy(array.view("float64") if array.dtype == "complex64" else array)


def _dense(function: Callable[..., Any], tensors: list[Any], out: Any) -> Any:
    result = function(*tensors)
    return result if result.is_contiguous() else out.view(result.shape).copy_(result)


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
    torch.compiler.reset()
    run = torch.compile(lambda *a: function(*a).contiguous(), fullgraph=True, dynamic=False)
    yield "as written", partial(run, *map(_tensor, inputs.values()))


def start(threads: int) -> str:
    """Gives the version, with the instruction set that torch.compile writes for."""
    from torch._inductor.cpu_vec_isa import pick_vec_isa

    torch.set_num_threads(threads)
    torch.set_grad_enabled(False)
    if not pick_vec_isa():
        raise RuntimeError("torch.compile would write no vector code here: is g++ installed?")
    return f"{torch.__version__} ({str(pick_vec_isa()).split()[0]})"
