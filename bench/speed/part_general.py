"""Chains that cannot be cut into boxes, beside NumPy."""

from . import contest
from .cases import Case, Input, Row
from .part import Cells, Part, Settings, fraction

CHAINS = {
    "two_transposes": ("x.T.reshape(2003, 2011).T", "float32", [2003, 2011]),
    "two_transposes_u8": ("x.T.reshape(4001, 4003).T", "uint8", [4001, 4003]),
    "stepped_flat": ("x.T.reshape(-1)[::3]", "float64", [2003, 2011]),
    "crop_regroup": ("x[:, 1:].reshape(2010, 2003)[:, 1:]", "float32", [2003, 2011]),
    "rolled_regroup": (
        "roll(x.transpose(0, 2, 1).reshape(-1, 31, 37), 5, 2).transpose(0, 2, 1)",
        "float32",
        [4000, 31, 37],
    ),
    "padded_regroup": (
        "pad(x.transpose(2, 0, 1).reshape(157, 163, 167), 3, mode='reflect')[:, ::-1]",
        "float16",
        [157, 163, 167],
    ),
}


class GeneralKernel(Part):
    name = "general"

    def cases(self) -> list[Case]:
        return [
            Case(name, text, {"x": Input(dtype, shape)})
            for name, (text, dtype, shape) in CHAINS.items()
        ]

    def measure(self, case: Case, settings: Settings) -> Row:
        return contest.measure(case, contest.NUMPY_ONLY, settings.rounds)

    def cells(self, row: Row) -> Cells:
        return {
            "case": row["name"],
            "restride": f"{fraction(row):.2f}",
            "NumPy": f"{fraction(row, 'NumPy'):.2f}",
            "lead": f"{fraction(row) / fraction(row, 'NumPy'):.2f}",
            "records": ", ".join(row["kinds"]),
            "job": f"`{row['expression']}` of `{row['x']}`",
        }
