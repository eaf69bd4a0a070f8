"""Rows, and the comparison of pier with a peer."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from statistics import median, quantiles
from typing import TypeVar

from programs import Programs

Contestant = TypeVar("Contestant")
Sample = TypeVar("Sample")


@dataclass(frozen=True)
class Group:
    title: str
    columns: Sequence[str]
    rows: dict[str, Callable[[Programs, str], None]]  # each is given its name, and prints itself


def print_line(name: str, cells: Sequence[str]) -> None:
    print(f"{name:<54}" + "".join(f" {cell:>9}" for cell in cells), flush=True)


def interleave(contestants: Sequence[Contestant], measure: Callable[[Contestant], Sample],
               rounds: int) -> list[list[Sample]]:
    """Each contestant's samples. They take turns at going first."""
    samples: list[list[Sample]] = [[] for _ in contestants]
    for first in range(rounds):
        for turn in range(len(contestants)):
            index = (first + turn) % len(contestants)
            samples[index].append(measure(contestants[index]))
    return samples


def comparison_columns(peer: str) -> list[str]:
    return ["pier", peer, "ratio", "quartile", "quartile", "control"]


def compare(costs: Sequence[Sequence[float]], show: Callable[[float], str]) -> list[str]:
    """`costs` are pier's, the peer's, and those of the peer again, whose ratio shows the noise."""
    pier, peer, control = costs
    low, middle, high = quantiles((theirs / ours for ours, theirs in zip(pier, peer)), method="inclusive")
    noise = median(one / other for one, other in zip(peer, control))
    return [show(median(pier)), show(median(peer)), *(f"{ratio:.2f}" for ratio in (middle, low, high, noise))]
