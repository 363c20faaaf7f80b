"""PyTorch's tensors as operands and results. Nothing here runs before torch has been imported."""

import functools
import sys
from typing import Any

from . import _core, _sycl
from ._dtypes import Shape, code_for
from ._errors import NeedsRecording
from ._libraries import EXAMPLE, LIBRARIES, TORCH, WRITE, Library, torch_dtype

_code_for = functools.cache(code_for)


def _is_watched(torch: Any, tensor: Any) -> bool:
    """Whether anything traces or transforms the operations on a tensor."""
    state = torch._C
    return bool(
        state._len_torch_dispatch_stack()
        or state._get_tracing_state()
        or state._are_functorch_transforms_active()
        or state._dispatch_tls_is_dispatch_key_included(state.DispatchKey.PreDispatch)
        or type(tensor).__torch_dispatch__ is not torch.Tensor.__torch_dispatch__
        or tensor.is_meta
    )


def has_tangent(tensor: Any) -> bool:
    forward = sys.modules["torch"].autograd.forward_ad
    return bool(forward._current_level >= 0 and forward.unpack_dual(tensor).tangent is not None)


def view_of(tensor: Any) -> _core.View:
    """The tensor's memory, once the work that writes it is done. PyTorch is not told."""
    queue, root = 0, None
    if tensor.is_xpu:
        stream = sys.modules["torch"].xpu.current_stream(tensor.device)
        queue = _sycl.adopt(("xpu", tensor.device.index), stream.sycl_queue)
        stream.synchronize()
    elif not tensor.is_cpu:
        raise TypeError(f"the tensor is on {tensor.device}, which restride cannot reach")
    elif not (storage := tensor.untyped_storage()).resizable():
        root = storage  # which PyTorch did not allocate
    code = _code_for(tensor.dtype)
    return _core.wrap(
        code, tensor.shape, TORCH, queue, tensor, tensor.data_ptr(), tensor.stride(), root
    )


def adapt(tensor: Any, access: int) -> _core.View:
    torch = sys.modules["torch"]
    if tensor.layout is not torch.strided or tensor.is_nested or tensor.is_quantized:
        raise TypeError("the tensor is sparse, nested or quantized, not a strided array")
    if _is_watched(torch, tensor):
        if access & EXAMPLE:
            return _core.wrap(_code_for(tensor.dtype), tuple(map(int, tensor.shape)), TORCH)
        raise NeedsRecording("PyTorch is tracing, and cannot record a lazy array: use evaluate")
    if tensor.is_conj() or tensor.is_neg():
        raise ValueError(
            "the tensor's memory does not hold its values: use .resolve_conj().resolve_neg()"
        )
    if not access & EXAMPLE:
        if (tensor.requires_grad and torch.is_grad_enabled()) or has_tangent(tensor):
            raise NeedsRecording(
                "the tensor requires a gradient, which would be lost: use evaluate, or .detach()"
            )
        if access & WRITE:
            # Or a backward pass that saved the old values would go on with the new ones.
            torch.autograd.graph.increment_version(tensor)
    return view_of(tensor)


class _Torch(Library):
    def dtype(self, code: int) -> Any:
        return torch_dtype(code)

    def allocate(self, code: int, shape: Shape, like: _core.View, queue: int) -> object:
        empty = sys.modules["torch"].empty
        return view_of(empty(shape, dtype=torch_dtype(code), device=like.owner.device))

    def finish(self, written: Any) -> Any:
        return written.owner


LIBRARIES[TORCH] = _Torch()
