"""Draws an SVG chart of the ratios of the rows that have targets.

Each row has a line, and each library has a marker on that line.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from html import escape
from itertools import cycle

from .programs import BASE, CONTROL, PIER
from .results import Result, Run, split
from .text import ratio_of

WIDTH, LEFT, RIGHT, LINE = 920, 290, 780, 28
INK, FAINT, GRID = "#1f2328", "#656d76", "#dde1e6"
PIER_COLOURS = ("#0072b2", "#d55e00", "#009e73")
# Libraries differ in the shape of their markers, so that the chart can be read without colours.
OTHER_SHAPES = {
    "libevent": "M-3.5-3.5h7v7h-7z",
    "libev": "M0-4.5l4.5 8h-9z",
    "Asio": "M0-5l4 5-4 5-4-5z",
    "Netty": "M-4-4l8 8m0-8l-8 8",
    "raw epoll": "M0-7v14",
    "raw io_uring": "M-1.5-7v14m3 0v-14",
}
TICKS = (0.2, 0.5, 1, 2, 5, 10, 20, 50, 100, 200)
FINE_TICKS = (0.7, 0.8, 0.9, 1, 1.1, 1.25, 1.5, 1.75, 2)


@dataclass(frozen=True)
class Scale:
    """A logarithmic scale, so that ratios of 2 and 1/2 are equally far from libuv."""
    low: float
    high: float

    def x(self, ratio: float) -> float:
        share = math.log(ratio / self.low) / math.log(self.high / self.low)
        return round(LEFT + min(max(share, 0), 1) * (RIGHT - LEFT), 1)

    def ticks(self) -> list[float]:
        ticks = FINE_TICKS if self.high / self.low < 4 else TICKS
        return [tick for tick in ticks if self.low <= tick <= self.high]


def _text(x: float, y: float, words: str, colour: str = INK, anchor: str = "start", weight: int = 400) -> str:
    return (f'<text x="{x}" y="{y + 4}" fill="{colour}" text-anchor="{anchor}" font-weight="{weight}">'
            f"{escape(words)}</text>")


def _path(steps: str, colour: str, width: float = 1) -> str:
    return f'<path d="{steps}" fill="none" stroke="{colour}" stroke-width="{width}"/>'


def _mark(name: str, x: float, y: float, colours: dict[str, str]) -> str:
    if name in colours:
        return f'<circle cx="{x}" cy="{y}" r="4.5" fill="{colours[name]}"/>'
    return f'<g transform="translate({x} {y})">{_path(OTHER_SHAPES[name], FAINT, 1.3)}</g>'


def _median(result: Result) -> float:
    return result.ratios[1] if result.ratios else 1


def _row(results: Sequence[Result], y: float, scale: Scale, colours: dict[str, str]) -> Iterator[str]:
    yield _text(LEFT - 12, y, results[0].row, anchor="end")
    yield _path(f"M{LEFT} {y}H{RIGHT}", GRID)
    for result in reversed(results):  # pier's markers are drawn last, so they are on top
        assert result.ratios
        low, middle, high = map(scale.x, result.ratios)
        name, level = result.contestant, y
        if name in colours:
            place = list(colours).index(name)
            level += 6 * place - 3 * (len(colours) - 1)
            yield _path(f"M{low} {level}H{high}", colours[name], 2)
            yield _text(RIGHT + 50 * (place + 1), y, ratio_of(result), colours[name], "end", 600)
        elif _median(result) < scale.low:
            yield _text(middle + 8, y - 7, f"← {ratio_of(result)}", FAINT)
        yield _mark(name, middle, level, colours)


def _panel(rows: Sequence[Sequence[Result]], top: float, lowest: float,
           colours: dict[str, str]) -> Iterator[str]:
    ratios = [1, *(_median(result) for row in rows for result in row)]
    scale = Scale(max(min(ratios), lowest) / 1.1, max(ratios) * 1.1)
    for tick in scale.ticks():
        yield _path(f"M{scale.x(tick)} {top + 10}v{LINE * len(rows) + 6}", INK if tick == 1 else GRID)
        label, colour = (BASE, INK) if tick == 1 else (f"{tick:g}", FAINT)
        yield _text(scale.x(tick), top, label, colour, "middle")
    for number, row in enumerate(rows, 1):
        yield from _row(row, top + LINE * number, scale, colours)


def draw(run: Run) -> str:
    """Draws the chart. Rows that are close to libuv use a finer scale than the other rows."""
    def line_of(result: Result) -> str:
        return f"{result.group}/{result.row}/{result.figure}"

    compared = [result for result in run.results if result.ratios and result.contestant != CONTROL]
    rows = [row for row in split(compared, line_of).values() if any(each.holds is not None for each in row)]
    names = list(split((result for row in rows for result in row), lambda result: result.contestant))
    colours = dict(zip((name for name in names if name.startswith(PIER)), cycle(PIER_COLOURS)))
    near = [row for row in rows if all(_median(result) < 2 for result in row)]
    far = [row for row in rows if row not in near]

    parts = [_text(16, 20, "libuv's cost divided by each library's: further right is cheaper", weight=600)]
    x = 22
    for name in names:
        parts += [_mark(name, x, 46, colours), _text(x + 10, 46, name)]
        x += 40 + 7 * len(name)
    y = 82
    for panel, lowest in (near, 0.7), (far, 0.2):
        if panel:
            parts += _panel(panel, y, lowest, colours)
            y += LINE * len(panel) + 44
    footnote = f"{run.machine}; {BASE} {run.versions[BASE]}. Bars span the quartiles."
    parts.append(_text(16, y - 6, footnote, FAINT))
    return "\n".join([
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{y + 14}"'
        f' viewBox="0 0 {WIDTH} {y + 14}" font-family="Helvetica, Arial, sans-serif" font-size="13">',
        '<rect width="100%" height="100%" fill="#fff"/>', *parts, "</svg>\n"])
