"""The cases from real programs, beside the peers."""

from statistics import geometric_mean

from . import cases, contest
from .cases import Case, Row
from .part import Cells, Part, Settings, fraction, paragraphs, size, speed, table

BEST = "best peer"


def best_peer(row: Row) -> str | None:
    right = [name for name in row["spellings"] if name in row["seconds"]]
    return min(right, key=row["seconds"].__getitem__, default=None)


def fractions(row: Row) -> dict[str, float]:
    """Of each contender that gave the right result."""
    found = {name: fraction(row, name) for name in row["seconds"] if name != "ceiling"}
    best = best_peer(row)
    return found | {BEST: found[best]} if best else found


def lead(row: Row) -> float:
    found = fractions(row)
    return found["restride"] / found[BEST]


def means(rows: list[Row]) -> dict[str, dict[str, float]]:
    """By family and contender, over the cases that the contender got right."""
    groups = {row["family"]: [r for r in rows if r["family"] == row["family"]] for row in rows}
    result = {}
    for family, members in (groups | {"all": rows}).items():
        found = [fractions(row) for row in members]
        result[f"{family} ({len(members)})"] = {
            name: geometric_mean(f[name] for f in found if name in f)
            for name in dict.fromkeys(name for f in found for name in f)
        }
    return result


def _losses(rows: list[Row]) -> str:
    behind = sorted((row for row in rows if lead(row) < 1), key=lead)
    if not behind:
        closest = min(rows, key=lead)
        return f"No peer wins a case. The closest is `{closest['name']}`, at {lead(closest):.2f} times."
    lines = [
        {"case": row["name"], "to": best_peer(row) or "", "restride / peer": f"{lead(row):.2f}"}
        for row in behind
    ]
    return paragraphs(f"restride loses {len(behind)} of {len(rows)} cases:", table(lines))


def _wrong(rows: list[Row]) -> str:
    found = [
        f"{peer} on `{row['name']}` ({', '.join(spellings['wrong'])})"
        for row in rows
        for peer, spellings in row["spellings"].items()
        if spellings["wrong"]
    ]
    return f"Left out for a wrong result: {'; '.join(found)}." if found else ""


class RealCases(Part):
    name = "cases"

    def cases(self) -> list[Case]:
        return [case for case in cases.load() if case.family != "tiny"]

    def measure(self, case: Case, settings: Settings) -> Row:
        return contest.measure(case, settings.peers, settings.rounds)

    def cells(self, row: Row) -> Cells:
        found = fractions(row)
        line = {
            "case": row["name"],
            "size": size(row["bytes"]),
            "ceiling GB/s": speed(row, "ceiling"),
        }
        for name in ["restride", *row["spellings"]]:
            line[name] = f"{found[name]:.2f}" if name in found else "wrong"
        if BEST in found:
            return line | {"lead": f"{lead(row):.2f}"}
        return line | {"kernel": row["kernels"][0]}

    def summary(self, rows: list[Row]) -> str:
        lines = [
            {"family": family}
            | {name: f"{value:.2f}" for name, value in found.items()}
            | ({"lead": f"{found['restride'] / found[BEST]:.2f}"} if BEST in found else {})
            for family, found in means(rows).items()
        ]
        if not best_peer(rows[0]):
            return table(lines)
        return paragraphs(table(lines), _losses(rows), _wrong(rows))
