"""Jobs beside the peers: those from real programs, and the families of harder ones."""

from pathlib import Path
from statistics import geometric_mean

from . import cases, contest, drawn
from .cases import FOLDER, Case, Row
from .part import Cells, Part, Settings, fraction, job, paragraphs, size, speed, table

BEHIND = 0.95  # a lead below this is a loss, and not noise


def best_peer(row: Row) -> str | None:
    right = [name for name in row["spellings"] if name in row["seconds"]]
    return min(right, key=row["seconds"].__getitem__, default=None)


def lead(row: Row) -> float:
    """restride's speed over that of the best peer."""
    return float(row["seconds"][best_peer(row)] / row["seconds"]["restride"])


def by_family(rows: list[Row]) -> dict[str, list[Row]]:
    return {row["family"]: [r for r in rows if r["family"] == row["family"]] for row in rows}


def figures(name: str, rows: list[Row]) -> Cells:
    limits = [fraction(row, of="limit") for row in rows]
    line = {
        "family": f"{name} ({len(rows)})",
        "ceiling": f"{geometric_mean(map(fraction, rows)):.2f}",
        "limit": f"{geometric_mean(limits):.2f}",
        "worst": f"{min(limits):.2f}",
    }
    if all(map(best_peer, rows)):
        line["lead"] = f"{geometric_mean(map(lead, rows)):.2f}"
    return line


def losses(rows: list[Row]) -> str:
    contested = sorted(filter(best_peer, rows), key=lead)
    if not contested:
        return ""
    lines = [
        {"case": row["name"], "to": best_peer(row) or "", "lead": f"{lead(row):.2f}"}
        for row in contested
        if lead(row) < BEHIND
    ]
    if not lines:
        closest = f"The least lead is {lead(contested[0]):.2f}, for `{contested[0]['name']}`."
        return f"None of {len(contested)} cases is over 5% behind a peer. {closest}"
    heading = f"Of {len(contested)} cases, {len(lines)} are over 5% behind a peer:"
    return paragraphs(heading, table(lines))


def _wrong(rows: list[Row]) -> str:
    found = [
        f"{peer} on `{row['name']}` ({', '.join(spellings['wrong'])})"
        for row in rows
        for peer, spellings in row["spellings"].items()
        if spellings["wrong"]
    ]
    return f"Left out for a wrong result: {'; '.join(found)}." if found else ""


class ListedCases(Part):
    def __init__(self, name: str, path: Path | None = None):
        self.name, self.path = name, path or FOLDER / f"{name}.json"

    def cases(self) -> list[Case]:
        return [case for case in cases.load(self.path) if case.family != "tiny"]

    def measure(self, case: Case, settings: Settings) -> Row:
        return contest.measure(case, settings.peers, settings.rounds, settings.check)

    def cells(self, row: Row) -> Cells:
        line = {
            "case": row["name"],
            "size": size(row["bytes"]),
            "copy GB/s": speed(row, "ceiling"),
            "ceiling": f"{fraction(row):.2f}",
            "limit": f"{fraction(row, of='limit'):.2f}",
        }
        if peer := best_peer(row):
            return line | {"lead": f"{lead(row):.2f}", "best peer": peer}
        return line | {"kernel": row["kernels"][0]}

    def summary(self, rows: list[Row]) -> str:
        lines = [figures(*group) for group in (by_family(rows) | {"all": rows}).items()]
        return paragraphs(table(lines), losses(rows), _wrong(rows))


class DrawnCases(ListedCases):
    """Cases of the harder families that nobody tuned for. Compilers would take too long."""

    quick_cases = 20

    def cases(self) -> list[Case]:
        return drawn.cases()

    def measure(self, case: Case, settings: Settings) -> Row:
        wanted = ("NumPy", "PyTorch", "oneDNN", "MKL")
        peers = {name: peer for name, peer in settings.peers.items() if name in wanted}
        return contest.measure(case, peers, (settings.rounds + 1) // 2, settings.check)

    def cells(self, row: Row) -> Cells:
        line = super().cells(row)
        return {k: v for k, v in line.items() if k != "kernel"} | {"job": job(row)}
