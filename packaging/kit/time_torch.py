"""Times PyTorch on the card and the cases of a kit's report, and prints a line of JSON for each.

All eager timings come first, since the kit's time may run out while the others are compiled.
"""

import json
import math
import statistics
import sys
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import torch
import torch.nn.functional as F
from speed import cases, peer_torch, spelling

SECONDS, ROUNDS = 0.2, 5


def _find_card(wanted: dict[str, Any]) -> Any:
    if wanted["type"] == "cpu":
        return torch.device("cpu")
    for kind in ("xpu", "cuda"):
        module = getattr(torch, kind, None)
        for index in range(module.device_count() if module and module.is_available() else 0):
            if getattr(torch, kind).get_device_name(index) == wanted["name"]:
                return torch.device(kind, index)
    sys.exit(f"PyTorch {torch.__version__} lists no card called {wanted['name']}")


def _make(array: cases.Input, card: Any) -> Any:
    dtype = getattr(torch, array.dtype)
    if array.permutation:
        return torch.randperm(array.permutation, device=card).to(dtype).view(array.shape)
    return torch.randint(array.below or 100, array.shape, device=card).to(dtype)


def _time(function: Callable[[], Any], card: Any) -> float:
    def repeat(count: int) -> float:
        start = time.perf_counter()
        for _ in range(count):
            function()
        getattr(torch, card.type).synchronize(card)
        return (time.perf_counter() - start) / count

    repeat(1)
    count = math.ceil(SECONDS / ROUNDS / repeat(1))
    return statistics.median(repeat(count) for _ in range(ROUNDS))


def _dense(function: Callable[..., Any], tensors: list[Any]) -> Any:
    return function(*tensors).contiguous()


def _eager(case: cases.Case, tensors: list[Any]) -> Iterator[tuple[str, Callable[[], Any]]]:
    written = partial(_dense, spelling.translate(case, peer_torch.OPERATIONS), tensors)
    yield "as written", written
    names = {"torch": torch, "F": F, "out": torch.empty_like(written())}
    for text in peer_torch.ALSO_EAGER.get(case.name, []):
        yield text, partial(_dense, spelling.in_text(case, text, names), tensors)


def _compiled(case: cases.Case, tensors: list[Any]) -> Iterator[tuple[str, Callable[[], Any]]]:
    torch.compiler.reset()
    function = spelling.translate(case, peer_torch.OPERATIONS)
    run = torch.compile(lambda *a: function(*a).contiguous(), fullgraph=True, dynamic=False)
    yield "as written", partial(run, *tensors)


def main() -> None:
    steps = json.loads(Path(sys.argv[1]).read_text())["speed"]
    ours = {step["name"]: step["results"][0] for step in steps if step["results"]}
    if not ours:
        sys.exit("no case of restride's has a time to compare with")
    card = _find_card(next(iter(ours.values()))["device"])
    torch.set_grad_enabled(False)
    listed = cases.load() + cases.load(cases.FOLDER / "families.json")
    for mode, spell in (("eager", _eager), ("compiled", _compiled)):
        for case in (case for case in listed if case.name in ours):
            row: dict[str, Any] = {"name": case.name, "mode": mode, "version": torch.__version__}
            try:
                tensors = [_make(array, card) for array in case.inputs.values()]
                for text, run in spell(case, tensors):
                    seconds = _time(run, card)
                    if seconds < row.get("seconds", math.inf):
                        speedup = seconds / ours[case.name]["seconds"]
                        row |= {"spelling": text, "seconds": seconds, "restride_speedup": speedup}
            except Exception as error:  # whatever one case meets, the others go on
                row["error"] = repr(error)[:300]
            print(json.dumps(row), flush=True)


main()
