"""Work in place on 250 MB and on ten times that, beside FFTW's and MKL's transpositions."""

from dataclasses import replace
from functools import partial

import numpy as np

from . import peer_numpy
from .cases import Array, Arrays, Case, Input, Row, make_inputs
from .native import open_job
from .part import Cells, Part, Settings, fraction, size, table
from .part_cases import best_peer, by_family, figures, lead
from .part_sizes import extra_memory
from .spelling import Run
from .timing import Timer, race_with_copies, timer

SAMPLES = 100_000  # of the result's elements are checked, since a whole copy would take long
PATIENCE = 0.5  # seconds. A peer that takes longer on 250 MB does not get ten times that.

# The name, the family, the expression, the dtype, the shape, and that of ten times the size.
JOBS: list[tuple[str, str, str, str, list[int], list[int] | None]] = [
    ("square_f32", "swaps", "x.T", "float32", [7906, 7906], [25000, 25000]),
    ("square_f64", "swaps", "x.T", "float64", [5632, 5632], None),
    ("flip_rows", "swaps", "x[::-1]", "float32", [6250, 10000], [62500, 10000]),
    ("flip_both", "swaps", "x[::-1, ::-1]", "int16", [12500, 10000], None),
    ("roll", "swaps", "roll(x, (77, 1001), (0, 1))", "float32", [6250, 10000], [62500, 10000]),
    ("fftshift", "swaps", "fftshift(x)", "complex64", [315, 315, 315], None),
    ("symmetrise", "swaps", "(x + x.T) * 0.5", "float64", [5590, 5590], None),
    ("rectangle", "rectangles", "x.T", "float32", [6250, 10000], [20000, 31250]),
    ("prime_sides", "rectangles", "x.T", "float64", [4999, 6247], [15013, 20807]),
    ("thin", "rectangles", "x.T", "float32", [20000003, 3], None),
    ("rank4", "rectangles", "x.transpose(2, 0, 3, 1)", "float32", [75, 96, 90, 96], None),
]


class _Spotter:
    """Checks some elements of what a run makes of the array, whatever that holds by then."""

    def __init__(self, case: Case, inputs: Arrays):
        self.case, self.inputs = case, inputs

    def _expected(self) -> tuple[Array, Array]:
        result = peer_numpy.answer(self.case, self.inputs)
        places = np.random.default_rng(0).integers(result.size, size=SAMPLES)
        return places, result[np.unravel_index(places, result.shape)]

    def check(self, name: str, run: Run) -> None:
        places, expected = self._expected()
        run()
        if not np.array_equal(self.inputs["x"].reshape(-1)[places], expected):
            raise AssertionError(f"a wrong result from {name} for {self.case}")


class InPlace(Part):
    name = "in_place"
    quick_cases = len(JOBS)

    def __init__(self) -> None:
        self.too_slow: set[tuple[str, str]] = set()

    def cases(self) -> list[Case]:
        listed, large = [], []
        for name, family, text, dtype, shape, larger in JOBS:
            case = Case(f"{name}_in_place", text, {"x": Input(dtype, shape)}, family, in_place="x")
            listed.append(case)
            if larger:
                inputs = {"x": Input(dtype, larger)}
                large.append(replace(case, name=f"{case.name}_x10", inputs=inputs))
        return listed + large

    def _peers(self, case: Case, x: Array) -> dict[str, Run]:
        from . import peer_fftw, peer_mkl

        if case.expression != "x.T":
            return {}
        makers = {"FFTW": peer_fftw.transposition, "MKL": peer_mkl.transposition}
        listed = case.name.removesuffix("_x10")
        return {
            name: make(x) for name, make in makers.items() if (listed, name) not in self.too_slow
        }

    def measure(self, case: Case, settings: Settings) -> Row:
        inputs = make_inputs(case)
        x, spotter = inputs["x"], _Spotter(case, inputs)
        row: Row = {"bytes": x.nbytes, "spellings": {}, "seconds": {}}
        for name, run in (self._peers(case, x) if settings.peers else {}).items():
            # A peer takes long enough for its one checked run to be its time.
            spotter.check(name, partial(_note, row["seconds"], name, timer(run)))
            row["spellings"][name] = {"fastest": "in place", "wrong": []}
            if row["seconds"][name] > PATIENCE:
                self.too_slow.add((case.name, name))
        with open_job(case, inputs) as job:
            row["extra_bytes"] = extra_memory(partial(job.time, 1))
            if settings.check:
                spotter.check("restride", partial(job.time, 1))
            sizes = {"ceiling": x.nbytes, "limit": x.nbytes}
            rounds = 1 if case.name.endswith("_x10") else settings.rounds
            row["seconds"] |= race_with_copies({"restride": job.time}, sizes, rounds)
            return row | job.describe()

    def cells(self, row: Row) -> Cells:
        line = {"case": row["name"], "size": size(row["bytes"]), "ceiling": f"{fraction(row):.2f}"}
        for name in ("FFTW", "MKL"):
            line[name] = f"{fraction(row, name):.3f}" if name in row["seconds"] else ""
        line["lead"] = f"{lead(row):.2f}" if best_peer(row) else ""
        return line | {"extra memory": f"{row['extra_bytes'] / row['bytes']:.1%}"}

    def summary(self, rows: list[Row]) -> str:
        return table([figures(*group) for group in by_family(rows).items()])


def _note(seconds: dict[str, float], name: str, time_it: Timer) -> None:
    seconds[name] = time_it(1)
