"""Time and memory at ten times the size."""

import ctypes
import multiprocessing
import re
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from pathlib import Path

from . import cases, contest
from .cases import Case, Input, Row
from .native import machine, open_job
from .part import Cells, Part, Settings, size, speed
from .timing import race

# For each case, the axis of each input that grows.
GROWN = {
    "t2d_f32_4099x4097": {"x": 0},
    "nhwc2nchw_u8c3": {"x": 0},
    "bshd2bhsd_f16": {"x": 1},
    "crop_f32": {"x": 0},
    "pad_zero_f32": {"x": 0},
    "take_last_f32": {"x": 0},
    "scatter_rows_f32": {"x": 0, "i": 0, "y": 0},
    "yolo_focus": {"x": 0},
}


def _grown(wanted: Input, axis: int) -> Input:
    shape = [length * 10 if k == axis else length for k, length in enumerate(wanted.shape)]
    return replace(wanted, shape=shape, permutation=wanted.permutation * 10)


def _kibibytes(field: str) -> int:
    return int(re.findall(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[0])


def extra_memory(run: Callable[[], object]) -> int:
    """By how many bytes the run raises the resident size, at its peak."""
    ctypes.CDLL(None).malloc_trim(0)  # or the library could grow unseen, into freed pages
    Path("/proc/self/clear_refs").write_text("5")  # resets the peak
    before = _kibibytes("VmRSS")
    run()
    return 1024 * max(0, _kibibytes("VmHWM") - before)


def _measure_alone(case: Case, rounds: int) -> Row:
    """Needs a new process, where the library has no threads or scratch memory yet."""
    inputs = cases.make_inputs(case)
    with open_job(case, inputs) as job:
        referee = contest.Referee(case, inputs, job.out)
        referee.reset()
        extra = extra_memory(lambda: job.time(2))
        referee.check(case, job.time)
        seconds = race({"restride": job.time}, rounds)
    return {"bytes": job.out.nbytes, "seconds": seconds, "extra_bytes": extra}


class TenTimes(Part):
    name = "sizes"
    quick_cases = 0

    def cases(self) -> list[Case]:
        return [
            replace(case, name=f"{case.name}_x10", family="")
            for case in cases.load()
            if case.name in GROWN
        ]

    def measure(self, case: Case, settings: Settings) -> Row:
        axes = GROWN[case.name.removesuffix("_x10")]
        inputs = case.inputs | {name: _grown(case.inputs[name], k) for name, k in axes.items()}
        row = {}
        for key, sized in {"listed": case, "large": replace(case, inputs=inputs)}.items():
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
                row[key] = process.submit(_measure_alone, sized, settings.rounds).result()
        return row

    def cells(self, row: Row) -> Cells:
        return {
            "case": row["name"],
            "size": size(row["large"]["bytes"]),
            "GB/s at a tenth": speed(row["listed"]),
            "GB/s": speed(row["large"]),
            "extra at a tenth": size(row["listed"]["extra_bytes"]),
            "extra memory": size(row["large"]["extra_bytes"]),
        }

    def summary(self, rows: list[Row]) -> str:
        most = max(row[key]["extra_bytes"] for row in rows for key in ("listed", "large"))
        return f"The most extra memory is {size(most // machine()['threads'])} for each thread."
