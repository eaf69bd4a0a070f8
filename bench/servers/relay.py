"""Compares the CPU time of pier-proxy and of nginx's stream proxy in a bulk transfer."""

from functools import partial
from statistics import median

from compare.samples import interleave
from programs import Programs, Server, on_core, two_cores
from table import Group, compare, comparison_columns, print_line
from traffic import MIB, Pump, Upstream

BUFFERS = ["16k", "64k", "128k", "256k", "512k", "1m", "4m"]  # the first is nginx's default
TURN = 32 * MIB
TRIAL_ROUNDS, ROUNDS = 7, 30


def take_turn(contestant: tuple[Server, Pump]) -> float:
    """Returns the proxy's CPU time in seconds per byte."""
    proxy, pump = contestant
    before = proxy.cpu()
    pump.transfer(TURN // len(pump.flows))
    return (proxy.cpu() - before) / TURN


def show(cost: float) -> str:
    return f"{cost * MIB * 1e6:.0f}"


def measure(programs: Programs, name: str, *, connections: int, same_core: bool) -> None:
    proxy_core, load_core = two_cores()
    upstream = Upstream(programs)

    def race(proxies: list[Server], rounds: int) -> list[list[float]]:
        with on_core(proxy_core if same_core else load_core):
            contestants = [
                (proxy, Pump(programs, [upstream.flow_through(proxy, False) for _ in range(connections)]))
                for proxy in proxies]
            interleave(contestants, take_turn, 2)  # lets the TCP windows grow
            return interleave(contestants, take_turn, rounds)

    with on_core(proxy_core):
        candidates = [programs.nginx(upstream.port, buffer) for buffer in BUFFERS]
    trials = {buffer: median(costs) for buffer, costs in zip(BUFFERS, race(candidates, TRIAL_ROUNDS))}
    best = min(BUFFERS, key=lambda buffer: trials[buffer])

    # The best buffer size is measured again, because it may have won by luck.
    with on_core(proxy_core):
        proxies = [programs.proxy(upstream.port, "--loops", 1), programs.nginx(upstream.port, best),
                   programs.nginx(upstream.port, best)]
    print_line(name, [*compare(race(proxies, ROUNDS), show), best])
    print("  nginx by buffer: " + ", ".join(f"{buffer} {show(cost)}" for buffer, cost in trials.items()))


GROUP = Group(
    "relay: proxy CPU, us a MiB",
    [*comparison_columns("nginx"), "buffer"],
    {
        f"{cores}, {label}": partial(measure, connections=connections, same_core=same_core)
        for cores, same_core in [("one core", True), ("two cores", False)]
        for label, connections in [("1 connection", 1), ("16 connections", 16)]
    },
)
