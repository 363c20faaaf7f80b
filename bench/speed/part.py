"""What every part of the benchmark provides, and the words that they share."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

from .cases import Case, Row
from .spelling import Peer

Cells = dict[str, str]
"""One line of a table, by column heading."""


@dataclass(frozen=True)
class Settings:
    peers: dict[str, Peer]
    rounds: int
    check: bool = True


class Part(ABC):
    name: str
    quick_cases: int | None = None  # how many of them --quick takes by default; None for all

    @abstractmethod
    def cases(self) -> list[Case]: ...

    @abstractmethod
    def measure(self, case: Case, settings: Settings) -> Row: ...

    @abstractmethod
    def cells(self, row: Row) -> Cells: ...

    def summary(self, rows: list[Row]) -> str:
        """Markdown, printed after the lines."""
        return ""

    def is_shown(self, row: Row) -> bool:
        """Whether the row gets a line on the terminal. The JSON has them all."""
        return True


def paragraphs(*texts: str) -> str:
    return "\n\n".join(filter(None, texts))


def table(lines: list[Cells]) -> str:
    """Markdown that also lines up on a terminal."""
    if not lines:
        return ""
    headings = list(dict.fromkeys(heading for line in lines for heading in line))
    grid = [headings, *([line.get(heading, "") for heading in headings] for line in lines)]
    widths = [max(map(len, column)) for column in zip(*grid)]
    grid.insert(1, ["-" * width for width in widths])
    return "\n".join(f"| {' | '.join(map(str.ljust, cells, widths))} |" for cells in grid)


def fraction(row: Row, contender: str = "restride", of: str = "ceiling") -> float:
    return float(row["seconds"][of] / row["seconds"][contender])


def job(row: Row) -> str:
    return f"`{row['expression']}` of `{row['inputs']}`"


def speed(row: Row, contender: str = "restride") -> str:
    return f"{row['bytes'] / row['seconds'][contender] / 1e9:.1f}"


def duration(seconds: float) -> str:
    unit, scale = ("ns", 1e9) if seconds < 1e-6 else ("us", 1e6) if seconds < 1e-3 else ("ms", 1e3)
    return f"{seconds * scale:.{0 if seconds * scale >= 100 else 1}f} {unit}"


def size(count: int) -> str:
    power = min(max(count.bit_length() - 1, 0) // 10, 3)
    return f"{round(count / 1024**power, 1):g} {['B', 'KiB', 'MiB', 'GiB'][power]}"
