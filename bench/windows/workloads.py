"""The benchmark rows. Each row starts a contestant, and drives it in lockstep rounds."""

import random
import socket
import struct
import tempfile
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass

from wine import PATIENCE, Failure, Program

Launch = Callable[..., Program]  # takes the arguments that follow the library's name
Round = Callable[[], int]  # returns the number of messages or reads in the round

NOISE = random.Random(0).randbytes(64 * 1024)
FILE_SIZE = 256 * 4096  # as in contestant.h
READS_A_ROUND = 256


@dataclass(frozen=True)
class Echo:
    connections: int
    size: int
    reply_size: int = 0
    libuv_vectors: bool = False

    def start(self, launch: Launch, stack: ExitStack) -> Round:
        server = launch("echo", str(self.reply_size), *["vectored"] * self.libuv_vectors)
        address = ("127.0.0.1", server.read_number())
        clients = [stack.enter_context(socket.create_connection(address, PATIENCE))
                   for _ in range(self.connections)]
        for client in clients:
            client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        replies = [stack.enter_context(client.makefile("rb")) for client in clients]

        def run_round() -> int:
            # Each message is a different slice of the random data, so a stale or misdirected reply is
            # detected.
            first = random.randrange(len(NOISE) - self.size - self.connections)
            messages = [NOISE[start:start + self.size] for start in range(first, first + self.connections)]
            for client, message in zip(clients, messages):
                client.sendall(message)
            if [reply.read(self.size) for reply in replies] != messages:
                raise Failure("the same bytes did not come back")
            return self.connections

        return run_round


@dataclass(frozen=True)
class FileReads:
    in_flight: int

    def start(self, launch: Launch, stack: ExitStack) -> Round:
        file = stack.enter_context(tempfile.NamedTemporaryFile(dir="."))
        offsets = range(0, FILE_SIZE, 8)
        file.write(struct.pack(f"<{len(offsets)}Q", *offsets))
        file.flush()
        reader = launch("file", str(self.in_flight), file.name)

        def run_round() -> int:
            reader.write_number(READS_A_ROUND)
            if reader.read_number() != READS_A_ROUND:
                raise Failure("not every block was read")
            return READS_A_ROUND

        return run_round


Workload = Echo | FileReads

WORKLOADS: dict[str, Workload] = {
    "echo 64 B, 1 connection": Echo(1, 64),
    "echo 64 B, 64 connections": Echo(64, 64),
    "echo 16 KiB, 64 connections": Echo(64, 16384),
    "16 replies a read, one write each": Echo(64, 512, reply_size=32),
    "16 replies a read, libuv vectored by hand": Echo(64, 512, reply_size=32, libuv_vectors=True),
    "cached 4 KiB file read, 1 in flight": FileReads(1),
    "cached 4 KiB file read, 32 in flight": FileReads(32),
}
