"""Defines the benchmark rows and their targets."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from . import methods
from .programs import LIMITS


@dataclass(frozen=True)
class Figure:
    key: str  # its key in the costs of a turn
    label: str
    unit: str = "time"


@dataclass(frozen=True)
class Row:
    """One benchmark. Its targets apply to the first figure of its group."""
    name: str
    workload: str
    settings: dict[str, int]
    ratios: dict[str, float] = field(default_factory=dict)  # the minimum ratio for each back end
    at_most: float | None = None
    without: Sequence[str] = LIMITS
    turns: int | None = None  # overrides the group's number of turns


@dataclass(frozen=True)
class Group:
    title: str
    method: methods.Method
    turns: int
    figures: Sequence[Figure]
    rows: Sequence[Row]


def at_least(epoll: float, io_uring: float) -> dict[str, float]:
    return {"epoll": epoll, "io_uring": io_uring}


def echo(connections: int, size: int = 64) -> Row:
    amount = f"{size} B" if size < 1024 else f"{size // 1024} KiB"
    return Row(f"Echo {amount}, {connections:,} connection{'s' * (connections > 1)}", "serve",
               {"connections": connections, "size": size}, without=())


def timers(action: str, count: int) -> Row:
    return Row(f"{action} one of {count:,} timers", f"{action.lower()}-timers",
               {"timers": count, "count": 200_000})


CPU = Figure("cpu", "CPU")
ELAPSED = Figure("elapsed", "elapsed")
# This includes the load generator's time, so it reveals work that was only moved to the client.
WITH_LOAD = Figure("elapsed", "with the load's")
RATE = Figure("elapsed", "throughput", "rate")
P50, P99 = Figure("p50", "p50"), Figure("p99", "p99")
GROWTH = Figure("growth", "growth", "factor")
ALONE, CROWDED = Figure("alone", "CPU with none"), Figure("crowded", "CPU with them")

REPLIES = Row("16 replies a read, one write call each", "serve",
              {"connections": 64, "size": 512, "reply_size": 32})
QUIET = {"connections": 16, "size": 64, "turn_ms": 100}
ALL_BUT_LIBUV = (*LIMITS, "libevent", "libev", "Asio", "Netty")


def polled(connections: int, changes: bool) -> Row:
    base = echo(connections)
    kind = "changing" if changes else "same"
    return Row(f"Poller, {kind} interest, {base.name.partition(', ')[2]}", "serve",
               {**base.settings, "polls": 1, "asks_first": int(changes)}, at_least(1.0, 1.0),
               without=ALL_BUT_LIBUV)


GROUPS = [
    Group("A server on one core", methods.on_one_core, 100, [CPU, WITH_LOAD], [
        replace(echo(1), ratios=at_least(1.05, 1.05)),
        replace(echo(64), ratios=at_least(1.05, 1.17)),
        replace(echo(1000), ratios=at_least(1.05, 1.25), turns=60),
        replace(echo(64, 16384), ratios=at_least(1.0, 1.0)),
        replace(REPLIES, ratios=at_least(11, 12), turns=40),
        Row("16 replies a read, the peers' gathered by hand", "serve", {**REPLIES.settings, "by_hand": 1},
            turns=40),
        Row("Accept and close", "serve", {"hangs_up": 1}, at_least(1.05, 1.25), without=()),
        Row("Accept and close, libuv's options inherited by hand", "serve", {"hangs_up": 1, "by_hand": 1},
            without=ALL_BUT_LIBUV, turns=40),
    ]),
    Group("Foreign sockets", methods.on_one_core, 100, [CPU, WITH_LOAD], [
        polled(connections, changes) for changes in (False, True) for connections in (1, 64, 1000)
    ]),
    Group("Across two cores", methods.across_two_cores, 50, [RATE, P50, P99], [
        echo(1), echo(64), echo(1000), echo(64, 16384), REPLIES,
    ]),
    Group("Files", methods.in_process, 9, [ELAPSED, CPU], [
        Row("Cached 4 KiB read, 1 in flight", "blocks", {"blocks": 256, "in_flight": 1, "count": 5000},
            at_least(25, 20)),
        Row("Cached 4 KiB read, 32 in flight", "blocks", {"blocks": 256, "in_flight": 32, "count": 20_000},
            at_least(1.7, 1.7)),
        Row("Open, read, close a small file", "files", {"blocks": 1, "in_flight": 1, "count": 2000},
            at_least(2.5, 20)),
        Row("Open, read, close, by pier_file_load", "files",
            {"blocks": 1, "in_flight": 1, "count": 2000, "load": 1}, at_least(2.5, 20)),
        Row("O_DIRECT 4 KiB read, 32 in flight", "blocks",
            {"blocks": 16384, "in_flight": 32, "count": 4000, "direct": 1}, at_least(1.0, 3)),
    ]),
    Group("Threads and datagrams", methods.in_process, 9, [ELAPSED, CPU], [
        Row("Pool job, 1,000 in flight", "jobs", {"in_flight": 1000, "count": 200_000}, at_least(3, 3)),
        Row("Post from another thread", "posts", {"count": 1_000_000, "threaded": 1}, at_least(2, 2)),
        Row("UDP 1,200 B, batches of 32", "datagrams", {"count": 32_000}, at_least(2.5, 2.5)),
    ]),
    Group("Timers", methods.in_process, 5, [CPU], [
        timers("Move", 10_000),
        replace(timers("Move", 1_000_000), ratios=at_least(6, 6)),
        Row("The same, reading the clock once a turn as the peers do", "move-timers",
            {**timers("Move", 1_000_000).settings, "keeps_clock": 1}, at_least(6, 6)),
        timers("Fire", 10_000),
        replace(timers("Fire", 1_000_000), ratios=at_least(6, 6)),
    ]),
    Group("Lateness", methods.in_process, 5, [P50, P99], [
        Row("A timer of 100 µs", "lateness", {"count": 200, "precise": 1}, at_most=100),
    ]),
    # Java is left out, because the JVM's own policy decides how its heap grows.
    Group("Memory", methods.by_memory, 3, [Figure("bytes", "resident", "bytes")], [
        Row("Idle connection with a receive pending", "serve", {"idle": 9000, "size": 64, "lean": 1},
            at_most=256, without=(*LIMITS, "Netty")),
    ]),
    Group("Growth with connections", methods.on_one_core, 30, [CPU], [
        echo(100), echo(1000), replace(echo(9000), turns=15),
    ]),
    Group("Growth with idle connections", methods.beside_idle, 50, [GROWTH, ALONE, CROWDED], [
        Row("64 busy connections beside 9,000 idle", "serve", {"connections": 64, "size": 64, "idle": 9000},
            at_most=1.1),
    ]),
    Group("Growth with loops", methods.on_every_core, 40, [CPU, RATE], [
        Row(f"Echo 64 B, 1,000 connections, {name}", "serve", {**echo(1000).settings, "loops": loops},
            without=ALL_BUT_LIBUV)
        for loops, name in ((1, "one loop"), (2, "two loops"))
    ]),
    Group("Latency under a flood", methods.across_two_cores, 15, [P99, P50], [
        Row("16 quiet connections alone", "serve", QUIET),
        Row("16 quiet connections beside one that floods", "serve", {**QUIET, "flood": 4 << 20}),
    ]),
]
