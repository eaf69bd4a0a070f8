"""Measures how much a proxy's memory grows when the receiver cannot keep up."""

import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from statistics import median

from programs import Programs, require
from table import Group, print_line
from traffic import MIB, Flow, Upstream

RUNS = 3
TOTAL = 1024 * MIB
NAP = 0.001  # seconds, after each MiB
PAUSE, PAUSE_EVERY = 0.25, 256 * MIB


def send_all(flow: Flow) -> None:
    while flow.sent < TOTAL:
        flow.send(TOTAL - flow.sent)


def run(programs: Programs, upload: bool) -> tuple[int, int, int]:
    """Returns three sizes in KiB: the proxy's resident memory before the connection, its peak growth, and
    the most data that was sent but not yet received.
    """
    upstream = Upstream(programs)
    proxy = programs.proxy(upstream.port)
    proxy.first_line()
    before = peak = proxy.memory("VmRSS")
    sending = programs.enter_context(ThreadPoolExecutor(1))
    flow = upstream.flow_through(proxy, upload)
    sent = sending.submit(send_all, flow)
    lead = 0
    for mark in range(MIB, TOTAL + 1, MIB):
        while flow.received < mark:
            flow.receive()
        time.sleep(PAUSE if mark % PAUSE_EVERY == PAUSE_EVERY // 2 else NAP)
        lead = max(lead, flow.sent - flow.received)
        peak = max(peak, proxy.memory("VmRSS"))  # the kernel's own peak (VmHWM) can lag behind
    sent.result()
    require(flow.received == TOTAL, "too many bytes arrived")
    return before, max(peak, proxy.memory("VmHWM")) - before, lead // 1024


def measure(programs: Programs, name: str, *, upload: bool) -> None:
    before, growth, lead = zip(*(run(programs, upload) for _ in range(RUNS)))
    figures = median(before), median(growth), min(growth), max(growth), max(lead)
    print_line(name, [str(kib) for kib in figures])


GROUP = Group(
    "memory: pier-proxy's resident KiB",
    ["before", "growth", "min", "max", "in flight"],
    {
        "1 GiB uploaded to a slow reader that pauses": partial(measure, upload=True),
        "1 GiB downloaded by a slow reader that pauses": partial(measure, upload=False),
    },
)
