"""Measures what tasks cost. docs/performance.md describes the method."""

import argparse
import os
import re
import resource
import select
import signal
import subprocess
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from statistics import median

from compare.programs import PATIENCE, Failure, Program, Stage
from compare.samples import interleave, paired_ratios

WINE = Path(__file__).resolve().parents[1] / "ci" / "wine"
SWITCH_TURNS, ROUND_TRIPS = 100, 200_000
MOST_SWITCH_COST = 1.5
IDLE_TASKS, IDLE_BYTES_BELOW = 9000, 16384
CONNECTIONS, MESSAGE_SIZE, LEAST_ECHO_RATIO = 64, 64, 0.96
# The layout of a process's memory changes its speed a little, so each row starts several sets of servers.
ECHO_STARTS, ECHO_TURNS, WARM_UP_TURNS = 5, 30, 3


@dataclass(frozen=True)
class Platform:
    """The commands that start the programs for one back end."""
    backend: str
    echo: Sequence[str]
    load: Path
    turn_ms: int


def verdict(holds: bool) -> str:
    return "met" if holds else "MISSED"


def describe_ratio(dividends: Sequence[float], divisors: Sequence[float]) -> tuple[float, str]:
    low, middle, high = paired_ratios(dividends, divisors)
    return middle, f"{middle:.3f} (quartiles {low:.2f} to {high:.2f})"


def start(stage: Stage, name: str, *command: object) -> Program:
    program = Program(name, [str(word) for word in command])
    stage.enter_context(program.process)
    stage.callback(program.process.kill)
    return program


def start_echo(stage: Stage, platform: Platform, *options: str) -> tuple[Program, int]:
    """Returns the server and its port."""
    server = start(stage, "pier-echo", "env", f"PIER_BACKEND={platform.backend}", *platform.echo,
                   "--host", "127.0.0.1", "--port", 0, *options)
    assert server.process.stdout
    ready = select.select([server.process.stdout], [], [], PATIENCE)[0]
    line = server.process.stdout.readline().decode() if ready else ""
    if not (listening := re.match(rf"listening on .*:(\d+) \({platform.backend}\)", line)):
        raise Failure(f"pier-echo did not start on {platform.backend}")
    return server, int(listening[1])


def start_load(stage: Stage, platform: Platform, server: Program, port: int) -> Program:
    return start(stage, "the load", platform.load, f"port={port}", f"server={server.process.pid}",
                 f"size={MESSAGE_SIZE}", f"turn_ms={platform.turn_ms}")


def measure_switch(program: Path) -> str:
    with Stage(program.parent, False) as stage:
        stage.place(stage.cores[:1])
        switch = start(stage, "pier-switch", program, f"count={ROUND_TRIPS}")
        pier, boost, control = interleave(["pier", "boost", "boost"], lambda name: switch.ask(name)["cpu"],
                                          SWITCH_TURNS)
    ratio, text = describe_ratio(pier, boost)
    return (f"pier {1000 * median(pier):.2f} ns, Boost.Context {1000 * median(boost):.2f} ns\n"
            f"  pier's cost divided by Boost's: {text}; control {paired_ratios(control, boost)[1]:.3f}\n"
            f"  target, at most {MOST_SWITCH_COST}: {verdict(ratio <= MOST_SWITCH_COST)}")


def memory_of(server: Program) -> tuple[int, int]:
    """Returns the bytes that are resident, and the bytes of the kernel's page tables."""
    def field(file: str, name: str) -> int:
        text = Path(f"/proc/{server.process.pid}/{file}").read_text()
        return 1024 * int(text.partition(f"\n{name}:")[2].split()[0])

    return field("smaps_rollup", "Rss"), field("status", "VmPTE")


def measure_memory(platform: Platform) -> str:
    with Stage(platform.load.parent, False) as stage:
        server, port = start_echo(stage, platform, "--tasks")
        load = start_load(stage, platform, server, port)
        before = memory_of(server)
        for _ in range(IDLE_TASKS // 100):
            load.ask("idle 100")
        resident, tables = ((now - then) / IDLE_TASKS for now, then in zip(memory_of(server), before))
    if resident < resource.getpagesize():
        raise Failure("the connections cannot each have had a stack")
    return (f"{resident:,.0f} B resident for each task, and {tables:,.0f} B of page tables\n"
            f"  target, under {IDLE_BYTES_BELOW:,} B: {verdict(resident < IDLE_BYTES_BELOW)}")


def sample_echo(platform: Platform, figure: str, shares_core: bool) -> list[list[float]]:
    """Returns the samples of the server with tasks, of the server with callbacks, and of the control."""
    with Stage(platform.load.parent, False) as stage:
        policy = os.SCHED_BATCH if shares_core else os.SCHED_OTHER
        stage.place(stage.cores[:1] if shares_core else stage.cores[-1:], policy)
        servers = [start_echo(stage, platform, "--tasks"), start_echo(stage, platform),
                   start_echo(stage, platform)]
        stage.place(stage.cores[:1], policy)
        loads = [start_load(stage, platform, server, port) for server, port in servers]
        # The kernel lays out the first connections differently, so no server may get all of them.
        interleave(loads, lambda load: load.ask("busy 1"), CONNECTIONS)
        interleave(loads, lambda load: load.ask("echo"), WARM_UP_TURNS)
        samples = interleave(loads, lambda load: load.ask("echo")[figure], ECHO_TURNS)
    return samples


def measure_echo(platform: Platform, figure: str, shares_core: bool) -> str:
    starts = [sample_echo(platform, figure, shares_core) for _ in range(ECHO_STARTS)]
    tasks, callbacks, control = ([cost for samples in each for cost in samples] for each in zip(*starts))
    ratio, text = describe_ratio(callbacks, tasks)
    return (f"tasks {median(tasks):.2f} µs, callbacks {median(callbacks):.2f} µs a message\n"
            f"  the speed of tasks divided by that of callbacks: {text}; "
            f"control {paired_ratios(callbacks, control)[1]:.3f}\n"
            f"  target, at least {LEAST_ECHO_RATIO}: {verdict(ratio >= LEAST_ECHO_RATIO)}")


Row = tuple[str, Callable[[], str]]
ECHO = f"Echo {MESSAGE_SIZE} B, {CONNECTIONS} connections"


def linux_rows(build: Path, backends: Sequence[str]) -> Iterator[Row]:
    yield "A bare switch", partial(measure_switch, build / "bench/pier-switch")
    for backend in backends:
        platform = Platform(backend, [str(build / "examples/pier-echo")], build / "bench/pier-load", 20)
        yield f"Memory of {IDLE_TASKS:,} idle tasks, {backend}", partial(measure_memory, platform)
        yield f"{ECHO}, server CPU time on one core, {backend}", partial(measure_echo, platform, "cpu", True)
        yield f"{ECHO}, elapsed on two cores, {backend}", partial(measure_echo, platform, "elapsed", False)


def wine_rows(build: Path) -> Iterator[Row]:
    """Much of a program's work is done in Wine's server process, so only elapsed time shows all of it."""
    platform = Platform("iocp", [str(WINE), str(build / "examples/pier-echo.exe")], build / "pier-load", 40)
    yield f"{ECHO}, elapsed under Wine", partial(measure_echo, platform, "elapsed", True)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("build", type=Path, help="a build with the examples and the benchmarks")
    parser.add_argument("word", nargs="?", default="", help="only the rows whose name has it")
    parser.add_argument("--backends", default="epoll,io_uring", help="pier's, with commas between")
    parser.add_argument("--wine", action="store_true", help="the build is for Windows")
    given = parser.parse_intermixed_args()
    rows = wine_rows(given.build) if given.wine else linux_rows(given.build, given.backends.split(","))
    chosen = [row for row in rows if given.word.lower() in row[0].lower()]
    if not chosen:
        print(f'tasks: no row has "{given.word}"', file=sys.stderr)
        return 2
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    failures = 0
    for name, measure in chosen:
        print(f"Tasks: {name}", flush=True)
        try:
            print(f"  {measure()}", flush=True)
        except (Failure, OSError, subprocess.SubprocessError) as error:
            print(f"  FAILED: {error}", flush=True)
            failures += 1
    return 1 if failures else 0


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the servers are stopped
    try:
        sys.exit(main())
    except KeyboardInterrupt:
        sys.exit(130)
