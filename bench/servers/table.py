"""Prints benchmark rows, and compares pier with a peer."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from statistics import median

from compare.samples import paired_ratios
from programs import Programs


@dataclass(frozen=True)
class Group:
    title: str
    columns: Sequence[str]
    # Each function receives its row's name, and prints the row.
    rows: dict[str, Callable[[Programs, str], None]]


def print_line(name: str, cells: Sequence[str]) -> None:
    print(f"{name:<54}" + "".join(f" {cell:>9}" for cell in cells), flush=True)


def comparison_columns(peer: str) -> list[str]:
    return ["pier", peer, "ratio", "quartile", "quartile", "control"]


def compare(costs: Sequence[Sequence[float]], show: Callable[[float], str]) -> list[str]:
    """`costs` holds the samples of pier, of the peer, and of the control.

    The control is a second run of the peer, so its ratio shows the noise.
    """
    pier, peer, control = costs
    low, middle, high = paired_ratios(peer, pier)
    noise = paired_ratios(peer, control)[1]
    return [show(median(pier)), show(median(peer)), *(f"{ratio:.2f}" for ratio in (middle, low, high, noise))]
