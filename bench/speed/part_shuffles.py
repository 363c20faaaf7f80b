"""Perfect shuffles, one after another: each one more should cost little."""

from . import contest
from .cases import Case, Input, Row
from .part import Cells, Part, Settings, duration, fraction

HALF = 3_000_001


def _case(count: int) -> Case:
    shuffle = f"z = stack([z[:{HALF}], z[{HALF}:]], 1).reshape(-1); "
    return Case(
        f"shuffles_{count}", f"z = x; {shuffle * count}z", {"x": Input("float32", [2 * HALF])}
    )


class Shuffles(Part):
    name = "shuffles"

    def cases(self) -> list[Case]:
        return [_case(count) for count in (1, 4, 9, 10)]

    def measure(self, case: Case, settings: Settings) -> Row:
        return contest.measure(case, contest.NUMPY_ONLY, settings.rounds)

    def cells(self, row: Row) -> Cells:
        times = {name: duration(row["seconds"][name]) for name in ("restride", "NumPy")}
        return {"case": row["name"], "ceiling": f"{fraction(row):.2f}"} | times
