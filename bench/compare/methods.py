"""The measurement methods.

The contestants are measured alternately, in short turns. Each method returns, for each contestant, the
costs of each of its turns.
"""

import os
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from .programs import Contestant, Costs, Failure, Program, Stage
from .samples import interleave

BLOCK = 4096
WARM_UP_SECONDS = 0.1
JIT_SECONDS, JIT_RUNS = 3, 3  # for Java's JIT compiler to warm up


@dataclass(frozen=True)
class Trial:
    stage: Stage
    contestants: Sequence[Contestant]
    workload: str
    settings: dict[str, Any]
    turns: int
    quick: bool
    show_progress: Callable[[float], None]

    def take_turns(self, turn: Callable[[int], Costs]) -> list[list[Costs]]:
        """Interleaves the contestants' turns. `turn` is called with a contestant's index."""
        taken = 0

        def counted(index: int) -> Costs:
            nonlocal taken
            self.show_progress(taken / (self.turns * len(self.contestants)))
            taken += 1
            return turn(index)

        return interleave(range(len(self.contestants)), counted, self.turns)


Method = Callable[[Trial], list[list[Costs]]]


def _start_servers(trial: Trial) -> list[Program]:
    return [trial.stage.start(who, trial.workload, trial.settings) for who in trial.contestants]


def _connect(loads: Sequence[Program], kind: str, count: int) -> None:
    """Opens the connections in small steps, alternating between the loads.

    The kernel lays out the memory of the first connections differently, so no server may get all of them.
    """
    step = 1 + count // 100
    for made in range(0, count, step):
        for load in loads:
            load.ask(f"{kind} {min(step, count - made)}")


def _start_loads(trial: Trial, servers: Sequence[Program]) -> list[Callable[[], Costs]]:
    """Returns one function for each server. Calling the function measures one turn on that server."""
    loads = [trial.stage.start_load(server, {"turn_ms": 20, **trial.settings}) for server in servers]
    _connect(loads, "busy", trial.settings.get("connections", 0))
    _connect(loads[len(trial.contestants):], "idle", trial.settings.get("idle", 0))
    command = "accept" if "hangs_up" in trial.settings else "echo"
    turns: list[Callable[[], Costs]] = [partial(load.ask, command) for load in loads]
    for server, turn in zip(servers, turns):
        until = time.monotonic() + (JIT_SECONDS if server.name == "Netty" else WARM_UP_SECONDS)
        turn()
        while not trial.quick and time.monotonic() < until:
            turn()
    return turns


def _load(trial: Trial, servers: Sequence[Program]) -> list[list[Costs]]:
    turns = _start_loads(trial, servers)
    return trial.take_turns(lambda index: turns[index]())


def on_one_core(trial: Trial) -> list[list[Costs]]:
    trial.stage.place(trial.stage.cores[:1], os.SCHED_BATCH)
    return _load(trial, _start_servers(trial))


def across_two_cores(trial: Trial) -> list[list[Costs]]:
    trial.stage.place(trial.stage.cores[1:2])
    servers = _start_servers(trial)
    trial.stage.place(trial.stage.cores[:1])
    return _load(trial, servers)


def on_every_core(trial: Trial) -> list[list[Costs]]:
    return _load(trial, _start_servers(trial))


def beside_idle(trial: Trial) -> list[list[Costs]]:
    """Measures the cost of idle connections. Each contestant has two servers, and only the second server
    has idle connections.
    """
    trial.stage.place(trial.stage.cores[:1], os.SCHED_BATCH)
    turns = _start_loads(trial, _start_servers(trial) + _start_servers(trial))

    def both(index: int) -> Costs:
        alone, crowded = (turn()["cpu"] for turn in turns[index::len(trial.contestants)])
        return {"growth": crowded / alone, "alone": alone, "crowded": crowded}

    return trial.take_turns(both)


def _anonymous_bytes(program: Program) -> int:
    summary = Path(f"/proc/{program.process.pid}/smaps_rollup").read_text()
    return 1024 * int(summary.partition("\nAnonymous:")[2].split()[0])


def by_memory(trial: Trial) -> list[list[Costs]]:
    """Measures the memory per connection. The first ninth of the connections is not counted, because it
    includes the fixed costs.
    """
    first = trial.settings["idle"] // 9
    rest = trial.settings["idle"] - first

    def growth(index: int) -> Costs:
        with Stage(trial.stage.build, trial.stage.shows_commands) as stage:
            stage.place(stage.cores[:1], os.SCHED_BATCH)
            server = stage.start(trial.contestants[index], trial.workload, trial.settings)
            load = stage.start_load(server, trial.settings)
            _connect([load], "idle", first)
            before = _anonymous_bytes(server)
            _connect([load], "idle", rest)
            grown = _anonymous_bytes(server) - before
        if grown <= 0:
            raise Failure(f"{server.name} did not grow")
        return {"bytes": grown / rest}

    return trial.take_turns(growth)


def _make_file(trial: Trial) -> str:
    """Creates the file in the build directory, because the file system of /tmp may support neither
    cache-only reads nor direct I/O.
    """
    file = trial.stage.enter_context(tempfile.NamedTemporaryFile(dir=trial.stage.build, buffering=0))
    for offset in range(0, trial.settings["blocks"] * BLOCK, BLOCK):
        file.write(offset.to_bytes(8, sys.byteorder) * (BLOCK // 8))
    os.fsync(file.fileno())
    return file.name


def in_process(trial: Trial) -> list[list[Costs]]:
    settings = dict(trial.settings)
    if "blocks" in settings:
        settings["path"] = _make_file(trial)
    if trial.quick and "count" in settings:
        settings["count"] //= 10
    programs = [trial.stage.start(who, trial.workload, settings) for who in trial.contestants]
    for program in programs:
        for _ in range(JIT_RUNS if program.name == "Netty" and not trial.quick else 1):
            program.ask("turn")
    return trial.take_turns(lambda index: programs[index].ask("turn"))
