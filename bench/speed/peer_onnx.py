"""ONNX Runtime, with its inputs and output bound to the same arrays as the others'."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import onnxruntime
from onnx import helper, numpy_helper

from .cases import Array, Arrays, Case
from .spelling import Run, in_text, translate

FAR = 2**62  # beyond any axis


class Graph:
    """Each public method is an operation of the language. Values are names."""

    def __init__(self) -> None:
        self.nodes: list[Any] = []
        self.constants: list[Any] = []

    def constant(self, value: Any) -> str:
        name = f"constant{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(np.asarray(value), name))
        return name

    def node(self, operator: str, *inputs: Any, **attributes: Any) -> str:
        names = [x if isinstance(x, str) else self.constant(x) for x in inputs]
        name = f"value{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, names, [name], **attributes))
        return name

    def transpose(self, x: str, axes: tuple[int, ...]) -> str:
        return self.node("Transpose", x, perm=axes)

    def reshape(self, x: str, shape: tuple[int, ...]) -> str:
        return self.node("Reshape", x, shape)

    def broadcast_to(self, x: str, shape: tuple[int, ...]) -> str:
        return self.node("Expand", x, shape)

    def tile(self, x: str, repeats: tuple[int, ...]) -> str:
        return self.node("Tile", x, repeats)

    def concatenate(self, parts: list[str], axis: int) -> str:
        return self.node("Concat", *parts, axis=axis)

    def stack(self, parts: list[str], axis: int) -> str:
        return self.concatenate([self.node("Unsqueeze", x, [axis]) for x in parts], axis)

    def subscript(self, x: str, *keys: slice) -> str:
        ranges = [
            (-1, -FAR, axis, -1)
            if key.step == -1
            else (key.start, key.stop or FAR, axis, key.step or 1)
            for axis, key in enumerate(keys)
            if key != slice(None)
        ]
        return self.node("Slice", x, *zip(*ranges))

    def pad(self, x: str, widths: tuple[tuple[int, int], ...], mode: str = "constant") -> str:
        return self.node("Pad", x, np.transpose(widths).ravel(), mode=mode)

    def roll(self, x: str, shifts: tuple[int, ...], axis: tuple[int, ...]) -> str:
        for shift, along in zip(shifts, axis):
            ends = (-shift, FAR), (0, -shift)
            x = self.concatenate([self.node("Slice", x, [a], [b], [along]) for a, b in ends], along)
        return x

    def take(self, x: str, i: Any, axis: int) -> str:
        return self.node("Gather", x, i, axis=axis)

    def take_along_axis(self, x: str, i: str, axis: int) -> str:
        return self.node("GatherElements", x, i, axis=axis)

    def outer(self, x: str, i: str, j: str) -> str:
        return self.take(self.take(x, i, 0), j, 1)

    def scatter_set(self, y: str, i: str, x: str, reduction: str = "none") -> str:
        return self.node("ScatterND", y, self.reshape(i, (-1, 1)), x, reduction=reduction)

    def scatter_add(self, y: str, i: str, x: str) -> str:
        return self.scatter_set(y, i, x, "add")


# Cases that ONNX has no operator for as they are written.
INSTEAD = {
    "t2d_c128_2048": ["transpose(reshape(x, (2048, 2048, 2)), (1, 0, 2))"],
    "repeat2x_f32": [
        "node('Resize', x, '', np.float32([1, 1, 2, 2]), mode='nearest', nearest_mode='floor',"
        " coordinate_transformation_mode='asymmetric')"
    ],
    "im2col_3x3": [
        "concatenate([subscript(pad(reshape(x, (1024, 1, 56, 56)), ((0, 0), (0, 0), (1, 1), (1, 1))),"
        " slice(None), slice(None), slice(r, r + 56), slice(c, c + 56))"
        " for r in range(3) for c in range(3)], 1)"
    ],
    "upsample_rgb": [
        "node('Resize', x, '', np.float32([5, 5, 1]), mode='nearest', nearest_mode='floor',"
        " coordinate_transformation_mode='asymmetric')"
    ],
    "rotate_photo": ["transpose(subscript(x, slice(None, None, -1)), (1, 0, 2))"],
    "channel_T": ["transpose(take(x, 1, 2), (1, 0))"],
    "padded_regroup": [
        "subscript(pad(reshape(transpose(x, (2, 0, 1)), (257, 263, 267)), [(3, 3)] * 3, 'reflect'),"
        " slice(None), slice(None, None, -1))"
    ],
    "palette": ["take(t, node('Cast', x, to=6), 0)"],
    "gather_T": ["transpose(take(x, i, 0), (1, 0))"],
    "accumulate_T": ["node('Add', y, transpose(x, (3, 2, 1, 0)))"],
    "wide_windows": [],
    "channel_lut": [],
}
ALSO = {
    "tile_f32": ["broadcast_to(x, (128, 197, 768))"],
    "take_last_f32": ["take_along_axis(x, broadcast_to(i, (4096, 4096)), 1)"],
    "outer_index_f32": ["take_along_axis(take(x, i, 0), broadcast_to(j, (4096, 4096)), 1)"],
    "pixel_shuffle": ["node('DepthToSpace', x, blocksize=2, mode='CRD')"],
    "yolo_focus": ["transpose(reshape(x, (16, 3, 320, 2, 320, 2)), (0, 5, 3, 1, 2, 4))"],
}


def _real(array: Array) -> Array:
    """ONNX Runtime has no complex numbers."""
    return array.view("float64") if array.dtype.kind == "c" else array


def _describe(name: str, array: Array) -> Any:
    kind = helper.np_dtype_to_tensor_dtype(array.dtype)
    return helper.make_tensor_value_info(name, kind, array.shape)


def _model(case: Case, text: str | None, inputs: Arrays) -> Any:
    graph = Graph()
    names = {name: getattr(graph, name) for name in vars(Graph) if name[0] != "_"} | {"np": np}
    result = (in_text(case, text, names) if text else translate(case, names))(*inputs)
    kind = helper.np_dtype_to_tensor_dtype(next(iter(inputs.values())).dtype)
    described = [_describe(name, array) for name, array in inputs.items()]
    output = helper.make_tensor_value_info(result, kind, None)
    body = helper.make_graph(graph.nodes, "case", described, [output], graph.constants)
    return helper.make_model(body, opset_imports=[helper.make_opsetid("", 18)], ir_version=9)


def _bind(model: Any, inputs: Arrays, out: Array, threads: int) -> Run:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 3
    session = onnxruntime.InferenceSession(
        model.SerializeToString(), options, providers=["CPUExecutionProvider"]
    )
    binding = session.io_binding()
    for name, array in inputs.items():
        binding.bind_cpu_input(name, array)
    # A reshape to the output's own shape would copy, so the output takes the graph's shape.
    [output] = session.get_outputs()
    binding.bind_output(output.name, "cpu", 0, out.dtype, output.shape, out.ctypes.data)

    def run() -> Array:
        session.run_with_iobinding(binding)
        return out

    return run


def spellings(threads: int, case: Case, inputs: Arrays, out: Array) -> Iterator[tuple[str, Run]]:
    if case.family == "computed":  # it fuses no arithmetic
        return
    inputs, out = {name: _real(array) for name, array in inputs.items()}, _real(out)
    if case.name == "accumulate_T":  # its output must not be an input
        out = np.zeros_like(out)
    texts: list[str | None] = [*INSTEAD.get(case.name, [None]), *ALSO.get(case.name, [])]
    for text in texts:
        yield text or "as written", _bind(_model(case, text, inputs), inputs, out, threads)
    if case.name.startswith("scatter"):  # with more, ScatterND loses sums at repeated indices
        yield "on one thread", _bind(_model(case, None, inputs), inputs, out, 1)


def version() -> str:
    return str(onnxruntime.__version__)
