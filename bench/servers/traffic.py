"""Sends bytes through a proxy, and checks them on arrival. This process is both client and server."""

import random
import selectors
import socket

from programs import HOST, PATIENCE, Programs, Server, require

MIB = 1024 * 1024
CHUNK = 256 * 1024
PERIOD = 262_147  # a prime, so that a lost or repeated buffer is detected
PATTERN = random.Random(0).randbytes(PERIOD) * 2
VIEW = memoryview(PATTERN)
INBOX = memoryview(bytearray(CHUNK))


class Upstream:
    """The server behind the proxies."""

    def __init__(self, programs: Programs) -> None:
        self.programs = programs
        self.listener = programs.enter_context(socket.create_server((HOST, 0)))
        self.listener.settimeout(PATIENCE)
        self.port: int = self.listener.getsockname()[1]

    def flow_through(self, proxy: Server, upload: bool) -> "Flow":
        client = self.programs.enter_context(proxy.connect())
        server = self.programs.enter_context(self.listener.accept()[0])
        for end in client, server:
            end.settimeout(PATIENCE)
            end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        return Flow(client, server) if upload else Flow(server, client)


class Flow:
    """One direction of one connection."""

    def __init__(self, sender: socket.socket, receiver: socket.socket) -> None:
        self.sender, self.receiver = sender, receiver
        self.sent = self.received = 0

    def send(self, most: int) -> None:
        start = self.sent % PERIOD
        self.sent += self.sender.send(VIEW[start:start + min(most, CHUNK)])

    def receive(self) -> None:
        size = self.receiver.recv_into(INBOX)
        require(size, "a connection ended early")
        require(PATTERN.startswith(INBOX[:size], self.received % PERIOD), "the wrong bytes arrived")
        self.received += size


class Pump:
    """Transfers bytes on several flows, as fast as possible."""

    def __init__(self, programs: Programs, flows: list[Flow]) -> None:
        self.flows = flows
        self.goal = 0
        self.selector = programs.enter_context(selectors.DefaultSelector())
        for flow in flows:
            flow.sender.setblocking(False)
            flow.receiver.setblocking(False)
            self.selector.register(flow.receiver, selectors.EVENT_READ, flow)

    def offer(self, size: int) -> None:
        """Gives each flow `size` more bytes to send. All earlier bytes must have been sent."""
        self.goal += size
        for flow in self.flows:
            self.selector.register(flow.sender, selectors.EVENT_WRITE, flow)

    def step(self, timeout: float) -> bool:
        """Returns whether anything was ready."""
        ready = self.selector.select(timeout)
        for key, _ in ready:
            flow: Flow = key.data
            if key.fileobj is flow.receiver:
                flow.receive()
                continue
            flow.send(self.goal - flow.sent)
            if flow.sent == self.goal:
                self.selector.unregister(flow.sender)
        return bool(ready)

    def received(self) -> int:
        return sum(flow.received for flow in self.flows)

    def transfer(self, size: int) -> None:
        """Returns when `size` more bytes have arrived on each flow."""
        self.offer(size)
        while self.received() < self.goal * len(self.flows):
            require(self.step(PATIENCE), "a transfer stood still")
