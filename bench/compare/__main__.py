"""Runs the benchmark rows, prints the results, and saves them as JSON and as a chart."""

import argparse
import datetime
import os
import platform
import resource
import signal
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path

from . import chart, programs, text
from .methods import Trial, across_two_cores
from .programs import BASE, Contestant, Failure, Stage
from .results import Result, Run, summarize
from .rows import GROUPS, Group, Row

QUICK_TURNS = 2


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="ci/bench", description=__doc__, allow_abbrev=False)
    parser.add_argument("--build", type=Path, required=True, help="the directory of the benchmarks' programs")
    parser.add_argument("--output", type=Path, required=True, help="the directory for the JSON and the chart")
    parser.add_argument("word", nargs="?", default="", help="only the rows whose name or group has it")
    parser.add_argument("--libuv", action="store_true", help="no other peers")
    parser.add_argument("--backends", default="epoll,io_uring", help="pier's, with commas between")
    parser.add_argument("--quick", action="store_true", help="only to see that the rows work")
    parser.add_argument("--commands", action="store_true", help="show what is started, for a profiler")
    return parser.parse_args()


def show(lines: Iterable[str]) -> None:
    print(*lines, sep="\n", flush=True)


def show_progress(note: str) -> None:
    if sys.stderr.isatty():
        print(f"\033[K{note}", end="\r", file=sys.stderr, flush=True)


def describe_machine() -> str:
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    model = next((line.partition(": ")[2] for line in lines if line.startswith("model name")), "")
    cores = len(os.sched_getaffinity(0))
    return f"{cores} cores of {model or platform.machine()}, Linux {platform.release()}"


def gather(run: Run, given: argparse.Namespace) -> list[Contestant]:
    contestants = []
    for name, command in programs.commands(given.build, given.backends.split(","), given.libuv).items():
        try:
            contestants.append(programs.enter(name, command))
            run.versions[name] = contestants[-1].version
        except Failure as reason:
            run.left_out[name] = str(reason)
    return contestants


def measure(group: Group, row: Row, contestants: Sequence[Contestant],
            given: argparse.Namespace) -> list[Result]:
    able = [who for who in contestants if row.workload in who.workloads and who.name not in row.without]
    turns = QUICK_TURNS if given.quick else row.turns or group.turns
    try:
        with Stage(given.build, given.commands) as stage:
            show_progress("  setting up")
            taken = group.method(Trial(stage, able, row.workload, row.settings, turns, given.quick,
                                       lambda done: show_progress(f"  {done:.0%}")))
    finally:
        show_progress("")
    return list(summarize(group, row, {who.name: costs for who, costs in zip(able, taken)}))


def keep(run: Run, given: argparse.Namespace) -> None:
    """Saves the results. A partial run has its own files, so it never overwrites a complete run."""
    path = given.output / ("bench-part.json" if given.word or given.libuv or given.quick else "bench.json")
    run.save(path)
    path.with_suffix(".svg").write_text(chart.draw(run))
    print(f"The figures are in {path}, and their chart in {path.with_suffix('.svg')}.")


def main() -> int:
    given = parse_arguments()
    chosen = [(group, row) for group in GROUPS for row in group.rows
              if given.word.lower() in f"{group.title}: {row.name}".lower()]
    if not chosen:
        print(f'bench: no row or group has "{given.word}"', file=sys.stderr)
        return 2
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))

    run = Run(datetime.date.today().isoformat(), describe_machine(), given.quick)
    contestants = gather(run, given)
    show(text.introduction(run))
    if BASE not in run.versions:
        return 1
    failures = 0
    for number, (group, row) in enumerate(chosen, 1):
        show(["", f"[{number}/{len(chosen)}] {group.title}: {row.name}"])
        if group.method is across_two_cores and len(os.sched_getaffinity(0)) < 2:
            show(["  needs two cores"])
            continue
        try:
            results = measure(group, row, contestants, given)
        except (Failure, OSError) as error:
            show([f"  FAILED: {error}"])
            failures += 1
        else:
            show(text.row_lines(results))
            run.results += results
    show(["", *text.conclusion(run)])
    keep(run, given)
    if failures:
        print(f"bench: {failures} of the rows failed", file=sys.stderr)
    return 1 if failures else 0


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the child programs are stopped
    try:
        sys.exit(main())
    except KeyboardInterrupt:
        sys.exit(130)
    except BrokenPipeError:
        os._exit(141)  # a normal exit would flush the output, and fail again
