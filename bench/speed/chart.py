"""The README's chart: a group of bars for each family."""

from html import escape
from statistics import geometric_mean

from .cases import Row
from .part import fraction
from .part_cases import best_peer, by_family

BEST = "best peer for each case"
SHOWN = ["restride", BEST, "NumPy", "PyTorch", "torch.compile", "JAX"]
# Okabe and Ito's colours, which stay apart for colour-blind readers.
COLOURS = ["#0072b2", "#333333", "#e69f00", "#d55e00", "#cc79a7", "#009e73"]
WIDTH, HEIGHT, LEFT, TOP, BOTTOM, BAR = 880, 360, 44, 92, 330, 11


def _text(x: float, y: float, words: str, style: str = "") -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" {style}>{escape(words)}</text>'


def _bar(x: float, y: float, width: float, height: float, colour: str) -> str:
    return f'<rect x="{x:.1f}" y="{y:.1f}" width="{width}" height="{height:.1f}" fill="{colour}"/>'


def _mean(rows: list[Row], name: str) -> float:
    """Over the cases that the contender got right."""
    names = [(best_peer(row) or "") if name == BEST else name for row in rows]
    return geometric_mean(
        fraction(row, each, "limit") for row, each in zip(rows, names) if each in row["seconds"]
    )


def draw(rows: list[Row], caption: str) -> str:
    groups = {
        family: {name: _mean(members, name) for name in SHOWN}
        for family, members in by_family(rows).items()
    }
    highest = max(1, *(value for group in groups.values() for value in group.values()))
    scale = (BOTTOM - TOP) / highest
    title = "Speed over that of a plain copy with the same traffic (geometric means)"
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {HEIGHT}"'
        ' font-family="sans-serif" font-size="13" role="img">',
        f"<title>{escape(title)}</title>",
        _bar(0, 0, WIDTH, HEIGHT, "white"),
        _text(LEFT, 22, title, 'font-size="16" font-weight="bold"'),
        _text(LEFT, 41, caption, 'fill="#555"'),
    ]
    x: float = LEFT
    for name, colour in zip(SHOWN, COLOURS):
        parts += [_bar(x, 53, 12, 12, colour), _text(x + 16, 64, name)]
        x += 34 + 7 * len(name)
    for quarter in range(int(highest * 4) + 1):
        y = BOTTOM - quarter / 4 * scale
        parts.append(_bar(LEFT, y, WIDTH - LEFT - 8, 1, "#777" if quarter in (0, 4) else "#e4e4e4"))
        parts.append(_text(LEFT - 6, y + 4, f"{quarter / 4:.2f}", 'text-anchor="end"'))
    pitch = (WIDTH - LEFT - 8) / len(groups)
    for number, (family, group) in enumerate(groups.items()):
        middle = LEFT + (number + 0.5) * pitch
        parts.append(_text(middle, BOTTOM + 19, family, 'text-anchor="middle"'))
        for k, (name, colour) in enumerate(zip(SHOWN, COLOURS)):
            x, height = middle + (k - len(SHOWN) / 2) * BAR, group.get(name, 0) * scale
            parts.append(_bar(x, BOTTOM - height, BAR - 1, height, colour))
            if k == 0:
                style = 'text-anchor="middle" font-weight="bold"'
                parts.append(_text(x + BAR / 2, BOTTOM - height - 5, f"{group[name]:.2f}", style))
    return "\n".join([*parts, "</svg>\n"])
