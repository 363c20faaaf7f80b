"""All threads against one, from 1 KiB to 1 GiB."""

from . import contest
from .cases import Case, Input, Row, make_inputs
from .native import open_job
from .part import Cells, Part, Settings, duration, paragraphs, size, table
from .timing import race

POWERS = [*range(10, 24), 24, 26, 28, 30]


def _cases(power: int) -> list[Case]:
    elements = 2**power // 4
    side = min(2 ** ((power - 2) // 2), 256)
    rows = Input("float32", [elements // side, side])
    planes = Input("float32", [elements // side**2, side, side])
    indices = Input("int64", [elements // side], below=elements // side)
    suffix = size(2**power).replace(" ", "")
    return [
        Case(f"copy_{suffix}", "x", {"x": rows}),
        Case(f"transpose_{suffix}", "x.transpose(0, 2, 1)", {"x": planes}),
        Case(f"gather_{suffix}", "take(x, i, axis=0)", {"x": rows, "i": indices}),
    ]


def _gain(row: Row) -> float:
    return float(row["seconds"]["one thread"] / row["seconds"]["all threads"])


class Threads(Part):
    name = "threads"
    quick_cases = 0

    def cases(self) -> list[Case]:
        return [case for power in POWERS for case in _cases(power)]

    def measure(self, case: Case, settings: Settings) -> Row:
        inputs = make_inputs(case)
        with open_job(case, inputs) as job, open_job(case, inputs, job.out, threads=1) as alone:
            timers = {"one thread": alone.time, "all threads": job.time}
            referee = contest.Referee(case, inputs, job.out)
            for time_it in timers.values():
                referee.check(case, time_it)
            return {"bytes": job.out.nbytes, "seconds": race({**timers}, 2 * settings.rounds)}

    def cells(self, row: Row) -> Cells:
        times = {name: duration(seconds) for name, seconds in row["seconds"].items()}
        return {"case": row["name"], **times, "gain": f"{_gain(row):.2f}"}

    def summary(self, rows: list[Row]) -> str:
        worst = min(rows, key=_gain)
        return f"The least gain is {_gain(worst):.2f}, for `{worst['name']}`."

    def page(self, rows: list[Row]) -> str:
        lines: dict[int, Cells] = {}
        for row in rows:
            line = lines.setdefault(row["bytes"], {"size": size(row["bytes"])})
            line[row["name"].split("_")[0]] = f"{_gain(row):.2f}"
        return paragraphs(self.summary(rows), table(list(lines.values())))
