"""Times the speed cases on one device, beside its own copy and beside PyTorch on the same card."""

from __future__ import annotations

import argparse
import importlib
import json
import math
import statistics
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

# Each case as a PyTorch user would write it. A result that is a view is then made dense.
TORCH_SPELLINGS = {
    "hflip_f32": "x.flip(3)",
    "broadcast_f32": "x.expand(32, 256, 56, 56)",
    "tile_f32": "x.repeat(128, 1, 1)",
    "repeat2x_f32": "F.interpolate(x, scale_factor=2)",
    "pad_zero_f32": "F.pad(x, (1, 1, 1, 1))",
    "embedding_f32": "x.index_select(0, i)",
    "take_last_f32": "x.index_select(1, i)",
    "outer_index_f32": "x[i[:, None], j]",
    "take_along_f32": "x.gather(1, i)",
    "scatter_rows_f32": "y.index_copy_(0, i, x)",
    "scatter_add_f32": "y.index_add_(0, i, x)",
    "gqa_repeat_kv": "x.permute(0, 2, 1, 3)[:, :, None].expand(2, 8, 4, 4096, 128)",
    "im2col_3x3": "F.unfold(x, 3, padding=1)",
    "reflect_crop_chw_u8": "F.pad(x.permute(0, 3, 1, 2), (32,) * 4, 'reflect')[..., 11:523, 45:557]",
    "tiny_take": "x.index_select(0, i)",
}
# The other cases differ from NumPy's spelling only in these words.
TORCH_WORDS = {"transpose": "permute", "concatenate": "torch.cat", "roll": "torch.roll"}


def time_restride(options: argparse.Namespace, case: dict[str, Any]) -> dict[str, Any]:
    command = [options.restride, "bench", case["expression"], "--json"]
    command += ["--device", options.device, "--time", str(options.time)]
    for name, array in case["inputs"].items():
        shape = ",".join(map(str, array["shape"]))
        bound = f"<{array['below']}" if "below" in array else ""
        bound += ":permutation" if "permutation" in array else ""
        command.append(f"{name}={array['dtype']}[{shape}]{bound}")
    if "in_place" in case:
        command += ["--in-place", case["in_place"]]
    result: dict[str, Any] = json.loads(subprocess.check_output(command))
    return result


def find_torch_device(torch: Any, name: str) -> str | None:
    for kind in ("cuda", "xpu"):
        module = getattr(torch, kind, None)
        for index in range(module.device_count() if module and module.is_available() else 0):
            if getattr(torch, kind).get_device_name(index) == name:
                return f"{kind}:{index}"
    return None


def torch_input(torch: Any, array: dict[str, Any], device: str) -> Any:
    if "permutation" in array:
        return torch.randperm(array["permutation"], device=device)
    if "below" in array:
        return torch.randint(array["below"], array["shape"], device=device)
    return torch.ones(array["shape"], dtype=getattr(torch, array["dtype"]), device=device)


def time_torch(torch: Any, case: dict[str, Any], device: str, seconds: float) -> float:
    text = case["expression"].replace("axis=", "dims=" if "roll" in case["expression"] else "dim=")
    for word, replacement in TORCH_WORDS.items():
        text = text.replace(word, replacement)
    code = compile(TORCH_SPELLINGS.get(case["name"], text), case["name"], "eval")
    inputs = {name: torch_input(torch, array, device) for name, array in case["inputs"].items()}
    names = {"torch": torch, "F": torch.nn.functional, **inputs}

    def time_runs(count: int) -> float:
        start = time.perf_counter()
        for _ in range(count):
            eval(code, names).contiguous()
        if device != "cpu":
            getattr(torch, device.split(":")[0]).synchronize(device)
        return (time.perf_counter() - start) / count

    time_runs(1)
    count = math.ceil(seconds / 5 / time_runs(1))
    return statistics.median(time_runs(count) for _ in range(5))


def open_torch(options: argparse.Namespace, card: str) -> tuple[Any, str | None]:
    try:
        torch = importlib.import_module("torch")
    except ImportError:
        print(f"PyTorch is left out: {sys.executable} cannot import it")
        return None, None
    device = options.torch_device or find_torch_device(torch, card)
    if not device:
        print("PyTorch is left out: it lists no card of this name (see --torch-device)")
    return torch, device


def read_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("restride", help="the restride command")
    parser.add_argument("cases", type=Path)
    parser.add_argument("device", help="a selector, such as opencl:gpu")
    parser.add_argument("--torch-device", help="the same card in PyTorch, such as cuda:0")
    parser.add_argument("--only", default="", help="only cases with this in their name")
    parser.add_argument("--time", type=float, default=0.5, help="seconds for each timing")
    return parser.parse_args()


def main() -> None:
    options = read_options()
    cases = [case for case in json.loads(options.cases.read_text()) if options.only in case["name"]]
    if not cases:
        sys.exit(f"no case has {options.only!r} in its name")
    card = time_restride(options, cases[0])["device"]["name"]
    print(card)
    torch, torch_device = open_torch(options, card)

    print(f"{'case':22}{'us':>10}{'GB/s':>9}{'of copy':>9}{'x PyTorch':>11}")
    fractions, speedups = [], []
    for case in cases:
        ours = time_restride(options, case)
        line = f"{case['name']:22}{ours['seconds'] * 1e6:10.1f}{ours['gb_per_s']:9.1f}"
        line += f"{ours['fraction']:9.2f}"
        speedup = None
        if torch_device:
            try:
                speedup = time_torch(torch, case, torch_device, options.time) / ours["seconds"]
                line += f"{speedup:11.2f}"
            except RuntimeError as error:
                line += f"  PyTorch: {str(error).splitlines()[0]}"
        print(line, flush=True)
        if case["family"] != "tiny":
            fractions.append(ours["fraction"])
            speedups += [speedup] if speedup else []
    for label, ratios in (("of the device's copy", fractions), ("times PyTorch", speedups)):
        if ratios:
            mean = statistics.geometric_mean(ratios)
            print(f"Geometric mean of {len(ratios)} cases: {mean:.2f} {label}")


if __name__ == "__main__":
    try:
        main()
    except subprocess.CalledProcessError as failure:
        sys.exit(failure.returncode)
