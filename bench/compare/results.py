"""The results of a run, and their JSON form."""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path

from .programs import BASE, PIER, Costs
from .rows import Group, Row
from .samples import paired_ratios, quartiles


@dataclass(frozen=True)
class Result:
    """One contestant's figure in one row. Times are in microseconds, even if they are shown as a rate."""
    group: str
    row: str
    figure: str
    unit: str
    contestant: str
    costs: list[float]  # the three quartiles
    ratios: list[float] | None  # the quartiles of libuv's cost divided by this cost
    least_ratio: float | None
    most_cost: float | None

    @property
    def holds(self) -> bool | None:
        """Returns whether the result meets its target, or None if it has no target."""
        if self.most_cost is not None:
            return self.costs[1] <= self.most_cost
        if self.least_ratio is not None and self.ratios:
            return self.ratios[1] >= self.least_ratio
        return None


@dataclass
class Run:
    date: str
    machine: str
    quick: bool
    versions: dict[str, str] = field(default_factory=dict)
    left_out: dict[str, str] = field(default_factory=dict)  # the reason for each omission
    results: list[Result] = field(default_factory=list)

    def save(self, path: Path) -> None:
        path.write_text(json.dumps(asdict(self), indent=1) + "\n")

    @staticmethod
    def load(path: Path) -> "Run":
        fields = json.loads(path.read_text())
        return Run(**fields | {"results": [Result(**result) for result in fields["results"]]})


def summarize(group: Group, row: Row, turns: Mapping[str, Sequence[Costs]]) -> Iterator[Result]:
    for figure in group.figures:
        costs = {name: [turn[figure.key] for turn in taken] for name, taken in turns.items()}
        for name, own in costs.items():
            # A timer that fires early has a negative lateness, for which a ratio is meaningless.
            comparable = name != BASE and figure.unit != "factor" and min(own) > 0
            judged = name.startswith(PIER) and figure is group.figures[0]
            yield Result(group.title, row.name, figure.label, figure.unit, name, quartiles(own),
                         paired_ratios(costs[BASE], own) if comparable else None,
                         row.ratios.get(name.removeprefix(PIER)) if judged else None,
                         row.at_most if judged else None)


def split(results: Iterable[Result], key: Callable[[Result], str]) -> dict[str, list[Result]]:
    """Groups the results by `key`. The groups are in the order of their first appearance."""
    parts: dict[str, list[Result]] = {}
    for result in results:
        parts.setdefault(key(result), []).append(result)
    return parts
