"""Compares pier with libuv under Wine. docs/performance.md describes the method."""

import argparse
import json
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import ExitStack
from dataclasses import asdict, dataclass
from pathlib import Path
from statistics import median, quantiles
from typing import IO

from calls import USER_MODE, Trace
from wine import Failure, Program, running, trace_everything
from workloads import WORKLOADS, Round, Workload

PROGRAM = "./bench/windows/pier-contestant.exe"
TURNS = 20
TURN_SECONDS = 0.04
TRACED_ROUNDS = 12


@dataclass(frozen=True)
class Timing:
    """Elapsed microseconds per message. The control compares libuv with itself, to show the noise."""
    pier: float
    libuv: float
    ratio: float
    lower_quartile: float
    upper_quartile: float
    control: float


@dataclass(frozen=True)
class Calls:
    """The number of calls per message, by function name."""
    kernel: dict[str, float]
    user_mode: dict[str, float]


def start(work: Workload, library: str, stack: ExitStack, trace: IO[bytes] | None = None) -> Round:
    def launch(*arguments: str) -> Program:
        return stack.enter_context(running([PROGRAM, library, *arguments], trace))

    run_round = work.start(launch, stack)
    run_round()
    return run_round


def time_turn(run_round: Round) -> float:
    messages, began = 0, time.perf_counter()
    while (elapsed := time.perf_counter() - began) < TURN_SECONDS:
        messages += run_round()
    return 1e6 * elapsed / messages


def measure_time(work: Workload) -> Timing:
    with ExitStack() as stack:
        contestants = [start(work, library, stack) for library in ("pier", "libuv", "libuv")]
        costs: dict[Round, list[float]] = {contestant: [] for contestant in contestants}
        for turn in range(TURNS):
            for contestant in reversed(contestants) if turn % 2 else contestants:
                costs[contestant].append(time_turn(contestant))
    pier, libuv, control = costs.values()
    low, middle, high = quantiles((theirs / ours for ours, theirs in zip(pier, libuv)), method="inclusive")
    noise = median(one / other for one, other in zip(libuv, control))
    return Timing(median(pier), median(libuv), middle, low, high, noise)


def trace_rounds(run_round: Round, trace: Trace) -> dict[str, float]:
    """Returns the calls per message, by function name.

    Tracing slows the contestant, so each round waits until the contestant is idle. Otherwise its input
    would always be ready.
    """
    messages, calls = 0, Counter[str]()
    for _ in range(TRACED_ROUNDS):
        messages += run_round()
        calls += trace.take_calls()
    if not calls:
        raise Failure("Wine traced no calls")
    return {name: count / messages for name, count in sorted(calls.items())}


def count_calls(work: Workload, library: str) -> Calls:
    with ExitStack() as stack:
        file = stack.enter_context(tempfile.NamedTemporaryFile("ab"))
        trace = Trace(stack.enter_context(open(file.name, errors="replace")))
        run_round = start(work, library, stack, file)
        trace_rounds(run_round, trace)  # to start up and fill the pools
        shares = trace_rounds(run_round, trace)
    return Calls({name: share for name, share in shares.items() if name not in USER_MODE},
                 {name: share for name, share in shares.items() if name in USER_MODE})


def print_line(name: str, *cells: str | float) -> None:
    texts = (cell if isinstance(cell, str) else f"{cell:.2f}" for cell in cells)
    print(f"{name:<44}" + "".join(f" {text:>9}" for text in texts), flush=True)


def print_calls(title: str, pier: dict[str, float], libuv: dict[str, float]) -> None:
    print_line(f"  {title}", sum(pier.values()), sum(libuv.values()))
    for name in sorted(pier | libuv):
        print_line(f"    {name}", pier.get(name, "-"), libuv.get(name, "-"))


def measure(names: list[str]) -> dict[str, dict[str, object]]:
    figures: dict[str, dict[str, object]] = {}
    print("\nWine's timings say nothing about Windows. A ratio is libuv's cost divided by pier's.")
    print_line("under Wine: elapsed, us a message", "pier", "libuv", "ratio", *["quartile"] * 2, "control")
    for name in names:
        timing = asdict(measure_time(WORKLOADS[name]))
        print_line(name, *timing.values())
        figures[name] = {"wine_microseconds": timing}

    trace_everything()
    print()
    print_line("calls into the OS, a message", "pier", "libuv")
    for name in names:
        pier, libuv = (count_calls(WORKLOADS[name], library) for library in ("pier", "libuv"))
        print(name)
        print_calls("that enter the kernel", pier.kernel, libuv.kernel)
        print_calls("that as a rule stay in user mode", pier.user_mode, libuv.user_mode)
        figures[name]["calls"] = {"pier": asdict(pier), "libuv": asdict(libuv)}
    return figures


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, epilog="Run it in the Windows build's directory.")
    parser.add_argument("versions", help="what is measured, and with what")
    parser.add_argument("output", type=Path, help="the JSON file to write")
    parser.add_argument("word", nargs="?", default="", help="only the rows whose name has it")
    given = parser.parse_args()
    names = [name for name in WORKLOADS if given.word.lower() in name.lower()]
    if not names:
        print(f'bench-windows: no row has "{given.word}"', file=sys.stderr)
        return 2
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the contestants are stopped
    print(given.versions)
    try:
        given.output.write_text(json.dumps({"versions": given.versions, "rows": measure(names)}, indent=2))
    except (Failure, OSError, subprocess.SubprocessError) as error:
        print(f"bench-windows: failed: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    print(f"\nThe figures are in {given.output}")
    return 0


if __name__ == "__main__":
    sys.exit(main())
