"""Formats results as text, and as lines for the terminal."""

from collections.abc import Iterable, Iterator, Sequence

from .programs import CONTROL
from .results import Result, Run, split


def three_digits(value: float) -> str:
    return f"{value:,.{0 if abs(value) >= 100 else 1 if abs(value) >= 10 else 2}f}"


def amount(cost: float, unit: str) -> str:
    if unit == "rate":
        return f"{three_digits(1e3 / cost)} k/s"
    if unit == "bytes":
        return f"{cost:,.0f} B"
    if unit == "factor":
        return f"×{cost:.2f}"
    scale, name = (1e3, "ms") if cost >= 1e3 else (1, "µs") if abs(cost) >= 1 else (1e-3, "ns")
    return f"{three_digits(cost / scale)} {name}"


def cost_of(result: Result) -> str:
    return amount(result.costs[1], result.unit)


def ratio_of(result: Result) -> str:
    return three_digits(result.ratios[1]) if result.ratios else ""


def spread_of(result: Result) -> str:
    """Formats the lower and upper quartiles: of the ratio if there is one, and otherwise of the cost."""
    if result.ratios:
        return f"{three_digits(result.ratios[0])} to {three_digits(result.ratios[2])}"
    ends = result.costs[::-2] if result.unit == "rate" else result.costs[::2]
    return " to ".join(amount(cost, result.unit) for cost in ends)


def verdict_of(result: Result) -> str:
    if result.holds is None:
        return ""
    target = f"≤ {amount(result.most_cost, result.unit)}" if result.most_cost else f"{result.least_ratio:g}"
    return f"{target}: {'holds' if result.holds else 'missed'}"


def introduction(run: Run) -> Iterator[str]:
    yield f"{run.machine}; {run.date}."
    libraries = {name.partition(",")[0]: version for name, version in run.versions.items() if name != CONTROL}
    yield ", ".join(f"{name} {version}" for name, version in libraries.items()) + "."
    for name, reason in run.left_out.items():
        yield f"Left out: {name}: {reason}."
    yield "A ratio is libuv's cost divided by the contestant's, so above 1 is cheaper."
    if run.quick:
        yield "This is a quick run, and its figures mean little."


def _line(name: str, cells: Sequence[str], others: Iterable[str]) -> str:
    cost, ratio, spread, target = cells
    further = "".join(f"{cell:>19}" for cell in others)
    return f"{name:<18}{cost:>11}{ratio:>8}  {spread:<21}{target:<18}{further}".rstrip()


def cost_and_ratio_of(result: Result) -> str:
    return f"{cost_of(result)} ({ratio_of(result)})" if result.ratios else cost_of(result)


def row_lines(results: Sequence[Result]) -> Iterator[str]:
    """Yields a row's lines: the first figure in full, with the other figures beside it."""
    first, *others = split(results, lambda result: result.figure)
    yield _line("", [first, "ratio", "quartiles", "target"], others)
    for name, (main, *rest) in split(results, lambda result: result.contestant).items():
        yield _line(f"  {name}", [cost_of(main), ratio_of(main), spread_of(main), verdict_of(main)],
                    map(cost_and_ratio_of, rest))


def conclusion(run: Run) -> Iterator[str]:
    judged = [result for result in run.results if result.holds is not None]
    missed = [result for result in judged if not result.holds]
    yield f"{len(judged) - len(missed)} of {len(judged)} targets hold."
    for result in missed:
        measured = cost_of(result) if result.most_cost else ratio_of(result)
        yield f"  {result.row}; {result.contestant}: {measured}, target {verdict_of(result)}"
