"""JAX, through jit."""

from collections.abc import Iterator
from typing import Any

import jax
import jax.numpy as jnp

from .cases import Array, Arrays, Case
from .peer_numpy import SHARED_NAMES
from .spelling import Run, in_text, translate

UNCHECKED = "promise_in_bounds"


def _windows(x: Any, length: Any, axis: int | None = None) -> Any:
    if axis is None:
        for k, each in enumerate(length):
            x = _windows(x, each, k)
        return x
    count = x.shape[axis] - length + 1
    return jnp.stack([jax.lax.slice_in_dim(x, k, k + count, axis=axis) for k in range(length)], -1)


def _view(x: Any, dtype: str) -> Any:
    """JAX has only the host's byte order."""
    return jax.lax.bitcast_convert_type(
        jax.lax.bitcast_convert_type(x, jnp.uint8)[..., ::-1], dtype.lstrip(">")
    )


OPERATIONS: dict[str, Any] = {name: getattr(jnp, name) for name in SHARED_NAMES.split()} | {
    "subscript": lambda x, *keys: x[keys],
    "sliding_window_view": _windows,
    "view": _view,
    "take": lambda x, i, axis: jnp.take(x, i, axis, mode="clip"),
    "take_along_axis": lambda x, i, axis: jnp.take_along_axis(x, i, axis, mode=UNCHECKED),
    "outer": lambda x, i, j: x.at[i[:, None], j].get(mode=UNCHECKED),
    "scatter_set": lambda y, i, x: y.at[i].set(x, mode=UNCHECKED, unique_indices=True),
    "scatter_add": lambda y, i, x: y.at[i].add(x, mode=UNCHECKED),
}

ALSO = {
    "step2_hw_f32": ["jax.lax.slice(x, (0, 0, 0, 0), x.shape, (1, 1, 2, 2))"],
    "outer_index_f32": ["jnp.take(jnp.take(x, i, 0, mode='clip'), j, 1, mode='clip')"],
    "yolo_focus": ["x.reshape(16, 3, 320, 2, 320, 2).transpose(0, 5, 3, 1, 2, 4)"],
    "rope_rotate_half": ["x.reshape(4, 2048, 32, 2, 64).transpose(0, 2, 1, 3, 4)[..., ::-1, :]"],
    "im2col_3x3": [
        "jnp.stack([jnp.pad(x, ((0, 0), (0, 0), (1, 1), (1, 1)))[..., r : r + 56, c : c + 56]"
        " for r in range(3) for c in range(3)], 2)"
    ],
}


def _bind(case: Case, function: Any, inputs: Arrays) -> Run:
    arrays = {
        name: jnp.array(array) if name == case.in_place else jax.device_put(array)
        for name, array in inputs.items()
    }
    jitted = jax.jit(function, donate_argnames=case.in_place)

    def run() -> Any:
        result = jitted(*arrays.values()).block_until_ready()
        if case.in_place:
            arrays[case.in_place] = result
        return result

    return run


def spellings(case: Case, inputs: Arrays, out: Array) -> Iterator[tuple[str, Run]]:
    yield "as written", _bind(case, translate(case, OPERATIONS), inputs)
    for text in ALSO.get(case.name, []):
        yield text, _bind(case, in_text(case, text, {"jax": jax, "jnp": jnp}), inputs)


def start() -> str:
    jax.config.update("jax_platforms", "cpu")
    jax.config.update("jax_enable_x64", True)
    return str(jax.__version__)
