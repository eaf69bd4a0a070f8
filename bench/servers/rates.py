"""Measures how accurately a rate limit is enforced."""

import time
from functools import partial

from programs import Programs
from table import Group, print_line
from traffic import Pump, Upstream

SECONDS = 5
RATES = {"10 kB/s": 10_000, "100 MB/s": 100_000_000}
ENDLESS = 1 << 60


def measure(programs: Programs, name: str, *, rate: int, upload: bool, connections: int, own: bool) -> None:
    upstream = Upstream(programs)
    proxy = (programs.paced(upstream.port, rate) if own else
             programs.proxy(upstream.port, "--loops", 2, "--rate", rate))
    pump = Pump(programs, [upstream.flow_through(proxy, upload) for _ in range(connections)])
    pump.offer(ENDLESS)

    # Timing starts when the first byte is offered, so the result includes the initial burst.
    start = time.monotonic()
    marks = [(0.0, 0)]
    for second in range(1, SECONDS + 1):
        while (left := start + second - time.monotonic()) > 0:
            pump.step(left)
        marks.append((time.monotonic() - start, pump.received()))

    elapsed, total = marks[-1]
    by_second = [(after - before) / (end - begin) for (begin, before), (end, after) in zip(marks, marks[1:])]
    errors = [f"{got / rate - 1:+.1%}" for got in (total / elapsed, min(by_second), max(by_second))]
    shares = [flow.received * connections / max(total, 1) for flow in pump.flows]
    fairness = [f"{min(shares):.2f}", f"{max(shares):.2f}"] if connections > 1 else []
    print_line(name, [f"{total / elapsed:.0f}", *errors, *fairness])


GROUP = Group(
    f"rate limits: over {SECONDS} s",
    ["bytes/s", "error", "min 1 s", "max 1 s", "min share", "max share"],
    {
        f"{label} {'upload' if upload else 'download'}, {kind}":
            partial(measure, rate=rate, upload=upload, connections=connections, own=own)
        for kind, connections, own in [("1 connection", 1, False), ("32 connections on 2 loops", 32, False),
                                       ("a stream's own limit", 1, True)]
        for label, rate in RATES.items()
        for upload in (True, False)
    },
)
