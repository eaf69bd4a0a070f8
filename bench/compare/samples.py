"""Takes interleaved samples, and compares them in pairs."""

from collections.abc import Callable, Iterable, Sequence
from statistics import quantiles
from typing import TypeVar

Contestant = TypeVar("Contestant")
Sample = TypeVar("Sample")


def interleave(contestants: Sequence[Contestant], measure: Callable[[Contestant], Sample],
               rounds: int) -> list[list[Sample]]:
    """Returns each contestant's samples. The contestant that goes first rotates with each round."""
    samples: list[list[Sample]] = [[] for _ in contestants]
    for first in range(rounds):
        for turn in range(len(contestants)):
            index = (first + turn) % len(contestants)
            samples[index].append(measure(contestants[index]))
    return samples


def quartiles(values: Iterable[float]) -> list[float]:
    return quantiles(values, method="inclusive")


def paired_ratios(theirs: Iterable[float], ours: Iterable[float]) -> list[float]:
    """Returns the quartiles of `theirs` divided by `ours`, pairing the samples of the same round."""
    return quartiles(one / other for one, other in zip(theirs, ours))
