"""Prints the JSON of a run as tables for the manual."""

import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

from .programs import BASE, CONTROL, PIER
from .results import Result, Run, split
from .text import cost_and_ratio_of, introduction, ratio_of, spread_of, verdict_of


def _table(heading: Sequence[str], lines: Sequence[Sequence[str]], kept: int) -> Iterator[str]:
    """Yields the lines of a table. Empty columns are dropped, except for the first `kept` columns."""
    columns = [index for index in range(len(heading)) if index < kept or any(line[index] for line in lines)]
    yield ""
    yield "| " + " | ".join(heading[index] for index in columns) + " |"
    yield "|---" * len(columns) + "|"
    for line in lines:
        yield "| " + " | ".join(line[index] for index in columns) + " |"


def _tables(title: str, results: Sequence[Result], ours: Sequence[str]) -> Iterator[str]:
    """Yields one table that compares pier with libuv, and one table for the other contestants."""
    others = [name for name in split(results, lambda result: result.contestant)
              if name not in (*ours, BASE, CONTROL)]
    main, further = [], []
    for name, line in split(results, lambda result: result.row).items():
        cells = {result.contestant: cost_and_ratio_of(result) for result in line}
        spreads = {result.contestant: spread_of(result) for result in line}
        verdicts = {result.contestant: verdict_of(result) for result in line}
        control = next(result for result in line if result.contestant == CONTROL)
        main.append([name, cells[BASE], *(cells.get(who, "") for who in ours),
                     "; ".join(spreads[who] for who in ours if who in spreads),
                     "; ".join(verdicts[who] for who in ours if verdicts.get(who)), ratio_of(control)])
        if any(who in cells for who in others):
            further.append([name, *(cells.get(who, "") for who in others)])
    yield from _table([title, BASE, *ours, "Quartiles", "Targets", "Control"], main, 2 + len(ours))
    if further:
        yield from _table([title, *others], further, 1)


def markdown(run: Run) -> Iterator[str]:
    yield from introduction(run)
    ours = [name for name in (*run.versions, *run.left_out) if name.startswith(PIER)]
    for title, results in split(run.results, lambda result: f"{result.group}: {result.figure}").items():
        yield from _tables(title, results, ours)


if __name__ == "__main__":
    try:
        loaded = Run.load(Path(sys.argv[1]))
    except (OSError, ValueError, KeyError, TypeError) as error:
        sys.exit(f"bench: cannot read the figures of a run from {sys.argv[1]}: {error}")
    print(*markdown(loaded), sep="\n")
