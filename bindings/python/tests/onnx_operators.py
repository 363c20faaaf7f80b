"""ONNX's data-movement and elementwise operators as expressions.

Each function takes a node's inputs in order and its attributes by name, and gives the text and the
inputs that it adds. The node's own are x, y and z, or x0, x1, ... for Concat.
"""

import functools
import itertools
import math

import numpy as np
import onnx
from values import DTYPES

OPS = {"none": "set", "add": "add", "mul": "multiply", "min": "min", "max": "max"}


class Unsayable(Exception):
    """A variant of an operator that the language does not have."""


def op_for(reduction):
    if reduction not in OPS:
        raise Unsayable(reduction)
    return repr(OPS[reduction])


def along(rank, keys):
    """A subscript with keys on some axes."""
    keys = {axis % rank: key for axis, key in keys}
    return "[" + ", ".join(keys.get(axis, ":") for axis in range(rank)) + "]"


def identity(x):
    if not isinstance(x, np.ndarray):
        raise Unsayable("sequence")
    return "x"


def transpose(x, perm=None):
    return f"transpose(x, {perm})"


def einsum(x, *others, equation):
    left, _, right = equation.replace(" ", "").replace("...", ".").partition("->")
    if others or set(left) != set(right):
        raise Unsayable("sum")
    if left == ".ii":
        return "x.diagonal(0, -2, -1)"
    return f"transpose(x, {[left.index(letter) for letter in right]})"


def reshape(x, shape, allowzero=0):
    extents = [n if n or allowzero else x.shape[k] for k, n in enumerate(shape.tolist())]
    return f"x.reshape({extents})"


def flatten(x, axis=1):
    return f"x.reshape({math.prod(x.shape[:axis])}, -1)"


def squeeze(x, axes):
    return f"x.squeeze({tuple(axes.tolist())})"


def unsqueeze(x, axes):
    return f"expand_dims(x, {tuple(axes.tolist())})"


def expand(x, shape):
    return f"broadcast_to(x, {np.broadcast_shapes(x.shape, shape.tolist())})"


def tile(x, repeats):
    return f"tile(x, {repeats.tolist()})"


def concat(*parts, axis):
    inputs = {f"x{k}": part for k, part in enumerate(parts)}
    return f"concatenate([{', '.join(inputs)}], {axis})", inputs


def slice_(x, starts, ends, axes=None, steps=None):
    axes = range(len(starts)) if axes is None else axes
    steps = [1] * len(starts) if steps is None else steps
    return "x" + along(x.ndim, zip(axes, map("{}:{}:{}".format, starts, ends, steps)))


def split(x, lengths=None, *, axis=0, num_outputs):
    if lengths is None:
        lengths = [-(-x.shape[axis] // num_outputs)] * num_outputs
    return f"split(x, {np.cumsum(lengths)[:-1].tolist()}, {axis})"


def split_to_sequence(x, lengths=None, axis=0, keepdims=1):
    if lengths is None and not keepdims:
        return ", ".join("x" + along(x.ndim, [(axis, str(k))]) for k in range(x.shape[axis]))
    if lengths is None or not lengths.ndim:
        length = 1 if lengths is None else int(lengths)
        return f"split(x, {list(range(length, x.shape[axis], length))}, {axis})"
    return split(x, lengths, axis=axis, num_outputs=len(lengths))


def pad(x, pads, value=None, axes=None, mode="constant"):
    widths = np.zeros((x.ndim, 2), int)
    widths[slice(None) if axes is None else axes] = pads.reshape(2, -1).T
    fill = "" if value is None else ", constant_values=z"
    cuts = [f"{max(-a, 0)}:{b if b < 0 else ''}" for a, b in widths]
    grown, cut = widths.clip(0).tolist(), along(x.ndim, enumerate(cuts))
    # A negative width crops. A constant may be cropped away again, but nothing else is read there.
    return (
        f"pad(x, {grown}{fill}){cut}" if mode == "constant" else f"pad(x{cut}, {grown}, {mode!r})"
    )


def center_crop_pad(x, shape, axes=None):
    axes = np.array(axes or range(x.ndim))
    change = shape - np.take(x.shape, axes)
    before = np.sign(change) * (abs(change) // 2)
    return pad(x, np.concatenate([before, change - before]), None, axes)


def channels(mode):
    return "(p q c)" if mode == "DCR" else "(c p q)"


def depth_to_space(x, blocksize, mode="DCR"):
    return (
        f"rearrange(x, 'b {channels(mode)} h w -> b c (h p) (w q)', p={blocksize}, q={blocksize})"
    )


def space_to_depth(x, blocksize, mode="DCR"):
    return (
        f"rearrange(x, 'b c (h p) (w q) -> b {channels(mode)} h w', p={blocksize}, q={blocksize})"
    )


def gather(x, indices, axis=0):
    return f"take(x, y, {axis})"


def gather_elements(x, indices, axis=0):
    keys = [(k, f":{n}") for k, n in enumerate(indices.shape) if k != axis % x.ndim]
    return f"take_along_axis(x{along(x.ndim, keys)}, y, {axis})"


def gather_nd(x, indices, batch_dims=0):
    return f"gather_nd(x, y, {batch_dims})"


def compress(x, condition, axis=None):
    return f"take(x, i, {axis})", {"i": np.flatnonzero(condition)}


def reverse_sequence(x, lengths, batch_axis=1, time_axis=0):
    times = np.arange(x.shape[time_axis])
    i = np.where(times < lengths[:, None], lengths[:, None] - 1 - times, times)
    i = np.expand_dims(i.T if batch_axis else i, tuple(range(2, x.ndim)))
    return f"take_along_axis(x, i, {time_axis})", {"i": i}


def scatter_elements(x, indices, updates, axis=0, reduction="none"):
    return f"scatter_along_axis(x, y, z, {axis}, {op_for(reduction)})"


def scatter_nd(x, indices, updates, reduction="none"):
    return f"scatter_nd(x, y, z, {op_for(reduction)})"


def tensor_scatter(cache, update, starts, axis=-2, mode="linear"):
    moved = f"moveaxis(x, {axis}, 1)"
    if mode == "circular":
        moved = f"concatenate([{moved}, {moved}], 1)"
    windows = f"sliding_window_view({moved}, {update.shape[axis]}, 1)"
    return f"assign(x, {windows}[{list(range(len(cache)))}, z], moveaxis(y, {axis}, -1))"


def trilu(x, k=0, upper=1):
    diagonals = "arange(x.shape[-1]) - arange(x.shape[-2])[:, None]"
    return f"where({diagonals} {'>=' if upper else '<='} {'y' if np.any(k) else 0}, x, 0)"


def one_hot(indices, depth, values, axis=-1):
    depth, i = int(depth), indices.astype(int)
    table = f"pad(z[1:], {depth - 1}, constant_values=z[0])"
    rows = f"sliding_window_view({table}, {depth})[::-1]"
    picked = f"take({rows}, i, 0, mode='fill', fill_value={float(values[0])})"
    return f"moveaxis({picked}, -1, {axis})", {"i": np.where(i < 0, i + depth, i)}


def col2im(x, image, block, dilations=None, pads=None, strides=None):
    rank, block = len(image), block.tolist()
    dilations, strides = dilations or [1] * rank, strides or [1] * rank
    widths = [(0, 0), (0, 0), *zip(pads[:rank], pads[rank:])] if pads else 0
    spans = [(n - 1) * d + 1 for n, d in zip(block, dilations)]
    steps = ", ".join(f"::{step}" for step in itertools.chain(strides, dilations))
    axes = list(range(2, 2 + rank))
    windows = f"sliding_window_view(pad(zeros, {widths}), {spans}, {axes})[:, :, {steps}]"
    view = f"moveaxis({windows}, {list(range(-rank, 0))}, {axes}).reshape(x.shape)"
    zeros = np.zeros((len(x), x.shape[1] // math.prod(block), *image), x.dtype)
    return f"assign(zeros, {view}, x, 'add')", {"zeros": zeros}


POSITIONS = {
    "half_pixel": lambda k, scale, n: (k + 0.5) / scale - 0.5,
    "asymmetric": lambda k, scale, n: k / scale,
    "align_corners": lambda k, scale, n: k * (n - 1) / max(len(k) - 1, 1),
}
ROUNDINGS = {
    "round_prefer_floor": lambda at: np.ceil(at - 0.5),
    "round_prefer_ceil": lambda at: np.floor(at + 0.5),
    "floor": np.floor,
    "ceil": np.ceil,
}


def resize(x, roi=None, scales=None, sizes=None, mode="nearest", axes=None, **options):
    if mode != "nearest":
        raise Unsayable(mode)
    axes = axes or range(x.ndim)
    lengths = np.take(x.shape, axes)
    policy = options.get("keep_aspect_ratio_policy", "stretch")
    if sizes is None:
        sizes = (lengths * scales).astype(int)
    elif policy == "stretch":
        scales = sizes / lengths
    else:
        scales = np.full(len(axes), (min if policy == "not_larger" else max)(sizes / lengths))
        sizes = (lengths * scales + 0.5).astype(int)
    position = POSITIONS[options.get("coordinate_transformation_mode", "half_pixel")]
    rounding = ROUNDINGS[options.get("nearest_mode", "round_prefer_floor")]
    picks = {
        f"i{axis % x.ndim}": rounding(position(np.arange(size), scale, n)).astype(int)
        for axis, size, scale, n in zip(axes, sizes, scales, lengths)
    }
    return "oindex(x, mode='clip')" + along(x.ndim, zip(axes, picks)), picks


def upsample(x, scales, mode):
    return "x" + "".join(f".repeat({int(n)}, {axis})" for axis, n in enumerate(scales))


def named(*dtypes):
    if any(dtype.name not in DTYPES for dtype in dtypes):
        raise Unsayable(dtypes)
    return dtypes[-1].name


def cast(x, to, saturate=1, round_mode=None):
    """ONNX's conversions to float8 saturate by default, and NumPy's do not."""
    name = named(x.dtype, onnx.helper.tensor_dtype_to_np_dtype(to))
    if saturate and name.startswith("float8"):
        largest = {"float8_e4m3fn": 448, "float8_e5m2": 57344}[name]
        return f"clip(x, -{largest}, {largest}).astype({name})"
    return f"x.astype({name})"


def bit_cast(x, to):
    return f"x.view({named(x.dtype, onnx.helper.tensor_dtype_to_np_dtype(to))})"


def clip(x, low=None, high=None):
    return f"clip(x, {'None' if low is None else 'y'}, {'None' if high is None else 'z'})"


def divide(x, y):
    """Integers are rounded toward zero."""
    return "x / y" if x.dtype.kind == "f" else "x // y + ((x % y != 0) & ((x < 0) != (y < 0)))"


def modulo(x, y, fmod=0):
    if x.dtype.kind == "f":
        raise Unsayable("a remainder of floats")
    return f"x - ({divide(x, y)}) * y" if fmod else "x % y"


def folded(template):
    def translate(*arrays):
        if not all(x.dtype.name in DTYPES for x in arrays):
            raise Unsayable("strings")
        return functools.reduce(template.format, "xyz"[: len(arrays)])

    return translate


def fixed(text):
    return lambda *arrays: text


ELEMENTWISE = {
    ("cast", "Cast"): cast,
    ("bitcast", "BitCast"): bit_cast,
    ("bitshift", "BitShift"): lambda x, y, direction: "x << y" if direction == "LEFT" else "x >> y",
    ("clip", "Clip"): clip,
    ("div", "Div"): divide,
    ("mod", "Mod"): modulo,
    ("where", "Where"): fixed("where(x, y, z)"),
    ("abs", "Abs"): fixed("abs(x)"),
    ("neg", "Neg"): fixed("-x"),
    ("not_", "Not"): fixed("~x"),
    ("bitwisenot", "BitwiseNot"): fixed("~x"),
    ("ceil", "Ceil"): fixed("ceil(x)"),
    ("floor", "Floor"): fixed("floor(x)"),
    ("round", "Round"): fixed("round(x)"),
    ("reciprocal", "Reciprocal"): fixed("1 / x"),
    ("relu", "Relu"): fixed("maximum(x, 0)"),
    ("isnan", "IsNaN"): fixed("x != x"),
    ("max", "Max"): folded("maximum({}, {})"),
    ("min", "Min"): folded("minimum({}, {})"),
} | {
    (module, op): folded(f"{{}} {sign} {{}}")
    for module, op, sign in map(
        str.split,
        """add Add +, sum Sum +, sub Sub -, mul Mul *, and_ And &, or_ Or |, xor Xor ^,
        bitwiseand BitwiseAnd &, bitwiseor BitwiseOr |, bitwisexor BitwiseXor ^, equal Equal ==,
        less Less <, less_equal LessOrEqual <=, greater Greater >,
        greater_equal GreaterOrEqual >=""".split(","),
    )
}

# ONNX's module of test cases, and the operator.
OPERATORS = ELEMENTWISE | {
    ("center_crop_pad", "CenterCropPad"): center_crop_pad,
    ("col2im", "Col2Im"): col2im,
    ("compress", "Compress"): compress,
    ("concat", "Concat"): concat,
    ("depthtospace", "DepthToSpace"): depth_to_space,
    ("einsum", "Einsum"): einsum,
    ("expand", "Expand"): expand,
    ("flatten", "Flatten"): flatten,
    ("gather", "Gather"): gather,
    ("gatherelements", "GatherElements"): gather_elements,
    ("gathernd", "GatherND"): gather_nd,
    ("identity", "Identity"): identity,
    ("onehot", "OneHot"): one_hot,
    ("pad", "Pad"): pad,
    ("reshape", "Reshape"): reshape,
    ("resize", "Resize"): resize,
    ("reversesequence", "ReverseSequence"): reverse_sequence,
    ("scatter", "Scatter"): scatter_elements,
    ("scatterelements", "ScatterElements"): scatter_elements,
    ("scatternd", "ScatterND"): scatter_nd,
    ("slice", "Slice"): slice_,
    ("spacetodepth", "SpaceToDepth"): space_to_depth,
    ("split", "Split"): split,
    ("splittosequence", "SplitToSequence"): split_to_sequence,
    ("squeeze", "Squeeze"): squeeze,
    ("tensorscatter", "TensorScatter"): tensor_scatter,
    ("tile", "Tile"): tile,
    ("transpose", "Transpose"): transpose,
    ("trilu", "Trilu"): trilu,
    ("unsqueeze", "Unsqueeze"): unsqueeze,
    ("upsample", "Upsample"): upsample,
}
