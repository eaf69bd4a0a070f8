"""Compares pier-kv with Redis, using redis-benchmark."""

import csv
from functools import partial

from compare.samples import interleave
from programs import HOST, Programs, Server, on_core, output_of, require, two_cores
from table import Group, compare, comparison_columns, print_line

RUNS = 5
REQUESTS = 128_000  # a multiple of the pipeline depth, so that exactly this many are sent
MANY_KEYS = 10_000


def run(programs: Programs, command: str, keys: int, server: Server) -> tuple[float, float]:
    """Returns the elapsed time and the server's CPU time, in seconds per request.

    An error reply makes redis-benchmark fail.
    """
    before = server.cpu()
    output = output_of(programs.peers / "bin/redis-benchmark", "-h", HOST, "-p", server.port, "-P", 16,
                       "-n", REQUESTS, "-t", command, "--csv", *(["-r", keys] if keys > 1 else []))
    cpu = server.cpu() - before
    rates = [float(row[1]) for row in csv.reader(output.splitlines()) if row[:1] == [command]]
    require(rates, f"redis-benchmark gave no figure: {output}")
    return 1 / rates[0], cpu / REQUESTS


def check_counter(programs: Programs, server: Server, expected: int) -> None:
    counter = output_of(programs.peers / "bin/redis-cli", "-h", HOST, "-p", server.port,
                        "GET", "counter:__rand_int__").strip()
    require(counter == str(expected), f"{expected} increments came to {counter}")


def measure(programs: Programs, name: str, *, command: str, keys: int) -> None:
    server_core, load_core = two_cores()
    with on_core(server_core):
        servers = [programs.kv(), programs.redis(), programs.redis()]
    with on_core(load_core):
        for server in servers:  # warm up, and create the keys
            run(programs, "SET" if command == "GET" else command, keys, server)
        samples = interleave(servers, partial(run, programs, command, keys), RUNS)
    if command == "INCR" and keys == 1:
        for server in servers:
            check_counter(programs, server, (1 + RUNS) * REQUESTS)
    elapsed, cpu = ([[sample[part] for sample in runs] for runs in samples] for part in (0, 1))
    print_line(f"{name}: requests/s", compare(elapsed, lambda cost: f"{1 / cost:.0f}"))
    print_line(f"{name}: server CPU, ns a request", compare(cpu, lambda cost: f"{cost * 1e9:.0f}"))


GROUP = Group(
    "pier-kv: redis-benchmark -P 16",
    comparison_columns("Redis"),
    {
        f"{command}, {label}": partial(measure, command=command, keys=keys)
        for label, keys in [("1 key", 1), (f"{MANY_KEYS:,} keys", MANY_KEYS)]
        for command in ("SET", "GET", "INCR")
    },
)
