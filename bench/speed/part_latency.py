"""What a call and a plan cost when there is next to no data."""

from functools import partial
from typing import Any

import numpy as np

from . import cases, contest
from .cases import Case, Input, Row
from .native import open_job, time_planning
from .part import Cells, Part, Settings, duration
from .timing import race, statement_timer

# NumPy's quickest ways into a warm output.
NUMPY = {
    "tiny_t2d": "out[...] = x.T",
    "tiny_take": "x.take(i, 0, out, 'clip')",
    "tiny_chain": "out[...] = roll(x, (-2, -2), (0, 1)).reshape(2, 4, 2, 4, 8).swapaxes(1, 2)",
}

SWIN = {"x": Input("float32", [64, 56, 56, 96])}
WINDOWS = "reshape(-1, 8, 7, 8, 7, 96).transpose(0, 1, 3, 2, 4, 5)[::-1].reshape(-1, 49, 96)"
# timers.c makes the same chain by calls.
SIX_STEPS = Case("plan_six_steps", f"roll(x[::2], (-3, -3), (1, 2)).{WINDOWS}", SWIN)


def _durations(row: Row) -> Cells:
    return {"case": row["name"]} | {name: duration(s) for name, s in row["seconds"].items()}


class TinyCalls(Part):
    name = "tiny"

    def cases(self) -> list[Case]:
        return [case for case in cases.load() if case.family == "tiny"]

    def measure(self, case: Case, settings: Settings) -> Row:
        import restride  # a second copy of the library, which the other parts do without

        inputs: dict[str, Any] = cases.make_inputs(case)
        with open_job(case, inputs) as job:
            plan = restride.Plan(case.expression, **inputs)
            names = inputs | {"out": job.out, "roll": np.roll, "plan": plan}
            timers = {
                "from C": job.time,
                "from Python": statement_timer(f"plan({', '.join(inputs)}, out=out)", names),
                "NumPy": statement_timer(NUMPY[case.name], names),
            }
            referee = contest.Referee(case, inputs, job.out)
            for time_it in timers.values():
                referee.check(case, time_it)
            return {"seconds": race(timers, 3 * settings.rounds)}

    def cells(self, row: Row) -> Cells:
        return _durations(row)


class Planning(Part):
    name = "planning"

    def cases(self) -> list[Case]:
        return [
            SIX_STEPS,
            Case("plan_six_views", f"x[::2][:, ::-1].{WINDOWS}", SWIN),
            Case("plan_transpose", "x.transpose(0, 3, 1, 2)", SWIN),
        ]

    def measure(self, case: Case, settings: Settings) -> Row:
        ways = {"from text": case.expression} | ({"from calls": ""} if case == SIX_STEPS else {})
        shape = case.inputs["x"].shape
        timers = {way: partial(time_planning, text, shape) for way, text in ways.items()}
        return {"seconds": race({**timers}, 3 * settings.rounds)}

    def cells(self, row: Row) -> Cells:
        return _durations(row)
