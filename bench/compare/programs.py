"""Lists the contestants (the libraries that are compared), and runs their programs."""

import os
import select
import shlex
import shutil
import subprocess
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

PIER, BASE, CONTROL = "pier, ", "libuv", "libuv again"
LIMITS = ("raw epoll", "raw io_uring")
PATIENCE = 120  # seconds

Costs = dict[str, float]
Settings = Mapping[str, object]


class Failure(Exception):
    pass


@dataclass(frozen=True)
class Contestant:
    name: str
    command: Sequence[str]
    version: str
    workloads: Sequence[str]


def _netty() -> list[str]:
    """Returns the command for Netty. ci/bench compiles the program and sets CLASSPATH."""
    properties = ("buffer.checkAccessible=false", "buffer.checkBounds=false",
                  "tryReflectionSetAccessible=true")
    opened = ("java.nio", "jdk.internal.misc", "sun.nio.ch")  # enables Netty's faster buffers and selector
    return ["java", "-XX:+UseSerialGC", "-XX:-UsePerfData", *(f"-Dio.netty.{each}" for each in properties),
            *(f"--add-opens=java.base/{package}=ALL-UNNAMED" for package in opened), "Netty"]


def commands(build: Path, backends: Sequence[str], only_libuv: bool) -> dict[str, list[str]]:
    def program(name: str) -> str:
        return str(build / "contestants" / f"bench-{name}")

    found = {PIER + backend: [program("pier"), f"backend={backend}"] for backend in backends}
    found[BASE] = found[CONTROL] = [program("libuv")]
    if not only_libuv:
        found |= {name: [program(name.lower())] for name in ("libevent", "libev", "Asio")}
        found["Netty"] = _netty()
        found |= {name: [program(name.replace(" ", "-"))] for name in LIMITS}
    return found


def enter(name: str, command: Sequence[str]) -> Contestant:
    """Asks a program for its version and for the workloads that it supports."""
    if not shutil.which(command[0]) or (name == "Netty" and "CLASSPATH" not in os.environ):
        raise Failure("it is not installed")
    answer = subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE, check=False)
    if answer.returncode != 0:
        raise Failure(answer.stderr.strip().rpartition("failed: ")[2] or "its program failed")
    version, *workloads = answer.stdout.splitlines()
    return Contestant(name, command, version, workloads)


class Program:
    """A running program that replies to each line of input with a line of NAME=NUMBER pairs."""

    def __init__(self, name: str, command: Sequence[str]) -> None:
        self.name = name
        self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0)

    def read(self) -> Costs:
        assert self.process.stdout
        if not select.select([self.process.stdout], [], [], PATIENCE)[0]:
            raise Failure(f"{self.name} does not answer")
        line = self.process.stdout.read(4096).decode()
        if not line:
            raise Failure(f"{self.name} has ended")
        return {name: float(value) for name, value in (field.split("=") for field in line.split())}

    def ask(self, command: str) -> Costs:
        assert self.process.stdin
        self.process.stdin.write(f"{command}\n".encode())
        return self.read()


class Stage(ExitStack):
    """A context manager that starts programs, and stops them in reverse order on exit."""

    def __init__(self, build: Path, shows_commands: bool) -> None:
        super().__init__()
        self.build = build
        self.shows_commands = shows_commands
        self.cores = sorted(os.sched_getaffinity(0))

    def place(self, cores: Sequence[int], policy: int = os.SCHED_OTHER) -> None:
        """Sets the CPU affinity and scheduling policy of this process. Later children inherit both."""
        self.callback(os.sched_setaffinity, 0, self.cores)
        self.callback(os.sched_setscheduler, 0, os.SCHED_OTHER, os.sched_param(0))
        os.sched_setaffinity(0, cores)
        os.sched_setscheduler(0, policy, os.sched_param(0))

    def start(self, who: Contestant, workload: str, settings: Settings) -> Program:
        return self._start(who.name, [*who.command, workload], settings)

    def start_load(self, server: Program, settings: Settings) -> Program:
        target = {"port": int(server.read()["port"]), "server": server.process.pid}
        return self._start(f"the load on {server.name}", [str(self.build / "pier-load")],
                           {**target, **settings})

    def _start(self, name: str, command: Sequence[str], settings: Settings) -> Program:
        words = [*command, *(f"{key}={value}" for key, value in settings.items())]
        if self.shows_commands:
            print(shlex.join(words))
        program = Program(name, words)
        self.enter_context(program.process)
        self.callback(program.process.kill)
        return program
