"""Picks cases, measures them, and writes the results."""

import argparse
import json
import re
import time
from fnmatch import fnmatch
from pathlib import Path

from . import chart, contest, native, peer_numpy
from .cases import Case, Row
from .part import Cells, Part, Settings, size
from .part_cases import RealCases
from .part_general import GeneralKernel
from .part_latency import Planning, TinyCalls
from .part_random import RandomPermutations
from .part_sizes import TenTimes
from .part_threads import Threads

DOCS = Path(__file__).parents[2] / "docs"
PARTS = [RealCases(), RandomPermutations(), GeneralKernel(), TinyCalls(), Planning()]
PARTS += [Threads(), TenTimes()]


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("./dev bench", description="See docs/performance.md.")
    add = parser.add_argument
    parts = ", ".join(part.name for part in PARTS)
    add("names", nargs="*", metavar="NAME", help=f"a part ({parts}), a family, or cases: 't2d_*'")
    add("--quick", action="store_true", help="no peers; and without a NAME, a minute's selection")
    add("--rounds", type=int, default=5, choices=range(1, 100), metavar="N", help="default: 5")
    add("--list", action="store_true", help="only build, and list the cases")
    add("--json", type=Path, default=native.BUILD.parent / "bench.json", metavar="FILE")
    add("--publish", action="store_true", help="rewrite these parts' figures in docs/")
    return parser


def _matches(pattern: str, part: Part, case: Case) -> bool:
    return pattern in (part.name, case.family) or fnmatch(case.name, pattern)


def _choose(parser: argparse.ArgumentParser, options: argparse.Namespace) -> dict[Part, list[Case]]:
    names, is_short = options.names or ["*"], options.quick and not options.names
    every = [(p, case) for p in PARTS for case in p.cases()[: p.quick_cases if is_short else None]]
    for name in names:
        if not any(_matches(name, *pair) for pair in every):
            parser.error(f"no part, family or case matches '{name}'; see --list")
    chosen: dict[Part, list[Case]] = {}
    for part, case in every:
        if any(_matches(name, part, case) for name in names):
            chosen.setdefault(part, []).append(case)
    if options.publish and (options.quick or any(chosen[p] != p.cases() for p in chosen)):
        parser.error("--publish takes whole parts, with their peers")
    return chosen


def _print_line(headings: Cells, cells: Cells) -> None:
    widths = [max(len(h), 21 if h == "case" else 9 if h == "size" else 6) for h in headings]
    print("  ".join(map(str.ljust, cells.values(), widths)).rstrip(), flush=True)


def _run(part: Part, cases: list[Case], settings: Settings) -> list[Row]:
    print(f"\n== {part.name}")
    rows: list[Row] = []
    start = time.monotonic()
    for case in cases:
        rows.append(case.heading() | part.measure(case, settings))
        cells = part.cells(rows[-1])
        if len(rows) == 1:
            _print_line(cells, {heading: heading for heading in cells})
        _print_line(cells, cells)
    print(f"\n{part.summary(rows)}\n({time.monotonic() - start:.0f} s)".replace("\n\n(", "("))
    return rows


def _publish(sections: dict[str, str]) -> None:
    page = DOCS / "performance.md"
    text = page.read_text()
    for name, body in sections.items():
        before, _, after = re.split(f"<!-- {name} -->(.*?)<!-- end -->", text, flags=re.DOTALL)
        text = f"{before}<!-- {name} -->\n\n{body}\n\n<!-- end -->{after}"
    page.write_text(text)


def main() -> None:
    parser = _parser()
    options = parser.parse_args()
    chosen = _choose(parser, options)
    if options.list:
        for part, cases in chosen.items():
            for case in cases:
                print(part.name, *case.heading().values(), sep="\t")
        return

    machine = native.machine()
    hardware = "{cpu}, {threads} threads, {isa}, ".format(**machine)
    hardware += f"{size(machine['cache_bytes'])} of last-level cache"
    has_peers = PARTS[0] in chosen and not options.quick
    peers, versions = contest.start_peers(machine["threads"]) if has_peers else ({}, {})
    versions = {"NumPy": peer_numpy.version()} | versions
    software = ", ".join(map(" ".join, versions.items()))
    print(f"{hardware}\n{software}\nSpeeds without a unit are fractions of the copy ceiling.")

    results: Row = {"machine": machine, "versions": versions, "rounds": options.rounds}
    for part, cases in chosen.items():
        rows = results[part.name] = _run(part, cases, Settings(peers, options.rounds))
        options.json.write_text(json.dumps(results, indent=1) + "\n")
        sections = {part.name: part.page(rows)}
        if part.name == "cases" and has_peers:
            drawing = DOCS / "speed.svg" if options.publish else options.json.with_suffix(".svg")
            drawing.write_text(chart.draw(rows, hardware))
            print(f"Drew {drawing}")
            sections["machine"] = f"{hardware}.\n{software}."
        if options.publish:
            _publish(sections)
    print(f"\nWrote {options.json}")


if __name__ == "__main__":
    main()
