"""Runs a Windows program under Wine, and exchanges numbers with it, one per line."""

import os
import select
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO

WINE = Path(__file__).resolve().parents[2] / "ci" / "wine"
PATIENCE = 60  # seconds


class Failure(Exception):
    pass


@dataclass(frozen=True)
class Program:
    input: IO[bytes]
    output: IO[bytes]

    def write_number(self, number: int) -> None:
        self.input.write(b"%d\n" % number)

    def read_number(self) -> int:
        ready, _, _ = select.select([self.output], [], [], PATIENCE)
        if not ready or not (line := self.output.readline()):
            raise Failure("a contestant did not answer")
        return int(line)


@contextmanager
def running(command: list[str], trace: IO[bytes] | None) -> Iterator[Program]:
    """Runs the command. If `trace` is given, Wine writes the program's calls to that file."""
    environment = os.environ | {"WINEDEBUG": "-all,+relay" if trace else "-all"}
    with subprocess.Popen([WINE, *command], bufsize=0, env=environment,
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=trace) as process:
        assert process.stdin and process.stdout
        try:
            yield Program(process.stdin, process.stdout)
        finally:
            process.kill()


def trace_everything() -> None:
    """Makes Wine trace critical sections too, which it leaves out by default."""
    subprocess.run([WINE, "reg", "add", r"HKCU\Software\Wine\Debug", "/v", "RelayExclude", "/d", "", "/f"],
                   capture_output=True, check=True, timeout=PATIENCE)
