"""Picks cases, measures them, and writes the results."""

import argparse
import json
import time
from fnmatch import fnmatch
from pathlib import Path

from . import chart, contest, native, page, peer_numpy
from .cases import Case, Row
from .part import Cells, Part, Settings
from .part_calls import PythonCalls
from .part_cases import DrawnCases, ListedCases
from .part_chains import RandomChains
from .part_in_place import InPlace
from .part_latency import Planning, TinyCalls
from .part_random import RandomPermutations
from .part_shuffles import Shuffles
from .part_sizes import TenTimes

WITH_PEERS = [ListedCases("cases"), ListedCases("families"), DrawnCases("drawn"), InPlace()]
PARTS = [*WITH_PEERS, RandomPermutations(), RandomChains(), Shuffles()]
PARTS += [TinyCalls(), PythonCalls(), Planning(), TenTimes()]


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("./dev bench", description="See docs/performance.md.")
    add = parser.add_argument
    parts = ", ".join(part.name for part in PARTS)
    add("names", nargs="*", metavar="NAME", help=f"a part ({parts}), a family, or cases: 't2d_*'")
    add("--quick", action="store_true", help="no peers; and without a NAME, a minute's selection")
    add("--unchecked", action="store_true", help="with --quick, leave out NumPy's slow answers")
    add("--rounds", type=int, default=5, choices=range(1, 100), metavar="N", help="default: 5")
    add("--file", type=Path, help="measure the cases of this file, written like bench/cases.json")
    add("--list", action="store_true", help="only build, and list the cases")
    add("--json", type=Path, default=native.BUILD.parent / "bench.json", metavar="FILE")
    add("--publish", action="store_true", help="rewrite these parts' figures in docs/")
    return parser


def _select(part: Part, names: list[str]) -> list[Case]:
    """A family's name gives its listed cases. Its drawn ones are NAME_00 and so on."""
    if part.name in names:
        return part.cases()
    if isinstance(part, RandomChains) and not any(name.startswith("chain_") for name in names):
        return []  # drawing them takes a second
    return [
        case
        for case in part.cases()
        if any(fnmatch(case.name, name) for name in names)
        or (case.family in names and not isinstance(part, DrawnCases))
    ]


def _choose(parser: argparse.ArgumentParser, options: argparse.Namespace) -> dict[Part, list[Case]]:
    parts = [ListedCases("file", options.file)] if options.file else PARTS
    if not options.names:
        return {p: p.cases()[: p.quick_cases if options.quick else None] for p in parts}
    for name in options.names:
        if not any(_select(part, [name]) for part in parts):
            parser.error(f"no part, family or case matches '{name}'; see --list")
    return {part: _select(part, options.names) for part in parts}


def _print_line(headings: Cells, cells: Cells) -> None:
    widths = [max(len(h), 24 if h == "case" else 9 if h == "size" else 6) for h in headings]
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
        if part.is_shown(rows[-1]):
            _print_line(cells, cells)
    print(f"\n{part.summary(rows)}\n({time.monotonic() - start:.0f} s)".replace("\n\n(", "("))
    return rows


def _report(results: Row, options: argparse.Namespace) -> None:
    sections = page.sections(results)
    for name, body in sections.items():
        print(f"\n{page.marked(name, body)}")
    if options.publish:
        page.publish(sections)
    if "families" in sections:
        drawing = (
            page.PAGE.with_name("speed.svg")
            if options.publish
            else options.json.with_suffix(".svg")
        )
        drawing.write_text(
            chart.draw(results["cases"] + results["families"], page.hardware(results))
        )
        print(f"\nDrew {drawing}")


def main() -> None:
    parser = _parser()
    options = parser.parse_args()
    chosen = {part: cases for part, cases in _choose(parser, options).items() if cases}
    if options.list:
        for part, cases in chosen.items():
            for case in cases:
                print(part.name, *case.heading().values(), sep="\t")
        return
    is_whole = not options.quick and all(cases == part.cases() for part, cases in chosen.items())
    if options.publish and not is_whole:
        parser.error("--publish takes whole parts, with their peers")
    if options.unchecked and not options.quick:
        parser.error("--unchecked needs --quick")

    machine = native.machine()
    has_peers = not options.quick and (options.file or chosen.keys() & WITH_PEERS)
    peers, versions = contest.start_peers(machine["threads"]) if has_peers else ({}, {})
    versions = {"NumPy": peer_numpy.version()} | versions
    results: Row = {"machine": machine, "versions": versions, "rounds": options.rounds}
    print(f"{page.hardware(results)}\n{page.software(results)}")
    print("`ceiling` and `limit` are restride's speed as a fraction of each.")

    settings = Settings(peers, options.rounds, not options.unchecked)
    for part, cases in chosen.items():
        results[part.name] = _run(part, cases, settings)
        options.json.write_text(json.dumps(results, indent=1) + "\n")
    if is_whole:
        _report(results, options)
    print(f"\nWrote {options.json}")


if __name__ == "__main__":
    main()
