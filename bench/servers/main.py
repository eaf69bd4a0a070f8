"""Measures the example servers and the rate limits. docs/performance.md describes the method."""

import argparse
import signal
import subprocess
import sys
from pathlib import Path

import kv
import memory
import rates
import relay
from programs import Failure, Programs
from table import print_line

GROUPS = [rates.GROUP, memory.GROUP, kv.GROUP, relay.GROUP]


def measure(build: Path, peers: Path, word: str) -> bool:
    """Measures the rows that match `word`, and returns whether there were any."""
    print(f"{Programs(build, peers).versions()}. A ratio is the peer's cost divided by pier's.")
    any_row = False
    for group in GROUPS:
        names = [name for name in group.rows if word in group.title.lower() or word in name.lower()]
        if names:
            any_row = True
            print()
            print_line(group.title, group.columns)
        for name in names:
            with Programs(build, peers) as programs:
                group.rows[name](programs, name)
    return any_row


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="a build with the examples and the benchmarks")
    parser.add_argument("peers", type=Path, help="the prefix that Redis and nginx are under")
    parser.add_argument("word", nargs="?", default="", help="only the rows whose name or group has it")
    given = parser.parse_args()
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the servers are stopped
    try:
        if measure(given.build.resolve(), given.peers.resolve(), given.word.lower()):
            return 0
    except (Failure, OSError, subprocess.TimeoutExpired) as error:
        print(f"servers: failed: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    print(f'servers: no row or group has "{given.word}"', file=sys.stderr)
    return 2


if __name__ == "__main__":
    sys.exit(main())
