"""NumPy, which also gives the right answers."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import ml_dtypes  # noqa: F401 (it gives NumPy the name "bfloat16")
import numpy as np

from .cases import Array, Arrays, Case
from .spelling import Run, can_translate, in_text, translate


def _scatter_set(y: Array, i: Array, x: Array) -> Array:
    y[i] = x
    return y


def _scatter_add(y: Array, i: Any, x: Array) -> Array:
    if i is ...:
        y += x
    else:
        np.add.at(y, i, x)
    return y


def _by_channel(view: Array, out: Array, *axes: int) -> Array:
    """Copies one position of some short axes at a time, which makes NumPy's inner loop long."""
    source, target = (
        np.moveaxis(a, axes, range(len(axes))) for a in (view, out.reshape(view.shape))
    )
    for position in np.ndindex(source.shape[: len(axes)]):
        target[position] = source[position]
    return out


def _pad_by_hand(x: Array, out: Array) -> Array:
    out[..., :: out.shape[-2] - 1, :] = out[..., :: out.shape[-1] - 1] = 0
    out[..., 1:-1, 1:-1] = x
    return out


SHARED_NAMES = """transpose reshape broadcast_to tile repeat pad roll concatenate stack rot90
    take_along_axis astype rint clip conj"""
OPERATIONS: dict[str, Any] = {name: getattr(np, name) for name in SHARED_NAMES.split()} | {
    "subscript": lambda x, *keys: x[keys],
    "sliding_window_view": np.lib.stride_tricks.sliding_window_view,
    "take": np.take,
    "view": np.ndarray.view,
    "fftshift": np.fft.fftshift,
    "outer": lambda x, i, j: x[np.ix_(i, j)],
    "scatter_set": _scatter_set,
    "scatter_add": _scatter_add,
}
VIEWS = {name: OPERATIONS[name] for name in ("transpose", "reshape", "subscript")}

ALSO = {
    "nchw2nhwc_u8c3_640": ["by_channel(x.transpose(0, 2, 3, 1), out, 3)"],
    "halo_x_f64": ["by_channel(x[2:258, 2:258, 2:4], out, 2)"],
    "tile_f32": ["np.broadcast_to(x, out.shape)"],
    "repeat2x_f32": [
        "x.repeat(2, axis=3).repeat(2, axis=2)",
        "by_channel(np.broadcast_to(x[..., None, :, None], (4, 256, 80, 2, 80, 2)), out, 5)",
    ],
    "pad_zero_f32": ["pad_by_hand(x, out)"],
    "embedding_f32": ["np.take(x, i, 0, out, 'clip')"],
    "take_last_f32": ["np.take(x, i, 1, out, 'clip')"],
    "outer_index_f32": ["np.take(x[i], j, 1, out, 'clip')"],
    "take_along_f32": ["np.take(x, i + np.arange(0, x.size, 1024)[:, None], None, out, 'clip')"],
    "pixel_shuffle": ["by_channel(x.reshape(64, 2, 2, 270, 480).transpose(0, 3, 1, 4, 2), out, 4)"],
    "vit_patchify": [
        "by_channel(x.reshape(128, 3, 14, 16, 14, 16).transpose(0, 2, 4, 3, 5, 1), out, 5)"
    ],
    "rope_rotate_half": ["x.reshape(4, 2048, 32, 2, 64).transpose(0, 2, 1, 3, 4)[..., ::-1, :]"],
    "planes_to_rgba": ["np.stack([r, g, b, a], -1, out=out)"],
    "nv12_chroma": ["np.stack([u, v], -1, out=out)"],
    "append_column": ["np.concatenate([x, y], 1, out=out)"],
    "rotate_photo": ["np.ascontiguousarray(np.rot90(x.view('V3'), -1))"],
    "upsample_rgb": ["x.repeat(5, 1).repeat(5, 0)"],
    "palette": ["np.take(t.view('uint32')[:, 0], x, mode='clip')"],
    "normalise": [
        "(x.transpose(0, 3, 1, 2).astype('f', 'C') / 255 - m[:, None, None]) / s[:, None, None]"
    ],
    "blob": ["(x[..., ::-1].transpose(0, 3, 1, 2).astype('f', 'C') - m[:, None, None]) * s"],
    "antisymmetrise": ["np.subtract(x, x.transpose(1, 0, 3, 2), out=out)"],
    "big_endian": ["x.view('>f8').T"],
}


def dense(function: Callable[..., Array], inputs: Arrays, out: Array) -> Array:
    """The function's result if that is new and dense, and otherwise its copy in `out`."""
    result = function(**inputs)
    is_view = any(np.may_share_memory(result, array) for array in inputs.values())
    if result is out or (result.flags.c_contiguous and not is_view):
        return result
    np.copyto(out.reshape(result.shape), result)
    return out


def answer(case: Case, inputs: Arrays) -> Array:
    """The right result, perhaps as a view, and without its last reshape."""
    changed = case.in_place if case.expression.startswith("at(") else None
    own = {name: a.copy() if name == changed else a for name, a in inputs.items()}
    result: Array = translate(case, OPERATIONS)(**own)
    return result


def as_view(case: Case, inputs: Arrays) -> Array | None:
    """The result as a strided view of x, if it is one. The libraries need their jobs so."""
    if list(inputs) != ["x"] or not can_translate(case, VIEWS):
        return None
    result: Array = translate(case, VIEWS)(**inputs)
    return result if np.may_share_memory(result, inputs["x"]) else None


def spellings(case: Case, inputs: Arrays, out: Array) -> Iterator[tuple[str, Run]]:
    yield "as written", partial(dense, translate(case, OPERATIONS), inputs, out)
    names = {"np": np, "out": out, "by_channel": _by_channel, "pad_by_hand": _pad_by_hand}
    for text in ALSO.get(case.name, []):
        yield text, partial(dense, in_text(case, text, names), inputs, out)


def version() -> str:
    return np.__version__
