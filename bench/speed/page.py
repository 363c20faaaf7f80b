"""The figures of docs/performance.md, from the results of whole parts."""

import re
import statistics
from pathlib import Path

from . import part_chains
from .cases import Row
from .part import Cells, fraction, paragraphs, size, table
from .part_cases import best_peer, by_family, figures, lead, losses

PAGE = Path(__file__).parents[2] / "docs/performance.md"


def hardware(results: Row) -> str:
    machine = results["machine"]
    cache = f"{size(machine['cache_bytes'])} of last-level cache"
    return "{cpu}, {threads} threads, {isa}, ".format(**machine) + cache


def software(results: Row) -> str:
    return ", ".join(map(" ".join, results["versions"].items()))


def _families(results: Row) -> str:
    groups = by_family(results["cases"]) | {"all of these": results["cases"]}
    groups |= by_family(results["families"])
    drawn = by_family(results["drawn"])
    lines = []
    for name, rows in groups.items():
        line = figures(name, rows)
        if name in drawn:
            line["drawn"] = "{limit}, {worst}".format(**figures(name, drawn[name]))
        lines.append(line)
    return table(lines)


def _random(results: Row) -> str:
    found = [fraction(row) for row in results["random"]]
    permutations = (
        f"Of {len(found)} random permutations, the median is {statistics.median(found):.2f} of the"
        f" ceiling and the worst {min(found):.2f}."
    )
    return f"{permutations}\n{part_chains.verdict(results['chains'])}"


def _in_place(results: Row) -> str:
    lines: list[Cells] = []
    for family, members in by_family(results["in_place"]).items():
        for is_large, label in enumerate(["250 MB", "2.5 GB"]):
            rows = [row for row in members if row["name"].endswith("_x10") == is_large]
            found, leads = figures(family, rows), [lead(row) for row in rows if best_peer(row)]
            extra = max(row["extra_bytes"] / row["bytes"] for row in rows)
            lines.append(
                {"family": found["family"], "size": label}
                | {key: found[key] for key in ("ceiling", "worst")}
                | {"least lead": f"{min(leads):.1f}" if leads else "", "memory": f"{extra:.1%}"}
            )
    return table(lines)


def sections(results: Row) -> dict[str, str]:
    """Those for which every part was measured."""
    found = {}
    if {"cases", "families", "drawn"} <= results.keys():
        found["machine"] = f"{hardware(results)}.\n{software(results)}."
        found["families"] = _families(results)
        found["losses"] = losses(results["cases"] + results["families"] + results["drawn"])
    if {"random", "chains"} <= results.keys():
        found["random"] = _random(results)
    if "in_place" in results:
        found["in_place"] = _in_place(results)
    return found


def marked(name: str, body: str) -> str:
    return paragraphs(f"<!-- {name} -->", body, "<!-- end -->")


def publish(found: dict[str, str]) -> None:
    text = PAGE.read_text()
    for name, body in found.items():
        before, _, after = re.split(f"<!-- {name} -->(.*?)<!-- end -->", text, flags=re.DOTALL)
        text = before + marked(name, body) + after
    PAGE.write_text(text)
