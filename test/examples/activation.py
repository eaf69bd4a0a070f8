"""Tests pier-echo with sockets that it inherits from a service manager."""

import os
import signal
import socket
import subprocess
import sys
import tempfile

from harness import LAUNCHER, TIMEOUT, Case, command, main, skip

# Puts the descriptors in their places, and becomes the program, whose process id is its own.
MANAGER = """
import fcntl, os, sys
passed = [fcntl.fcntl(int(fd), fcntl.F_DUPFD_CLOEXEC, 100) for fd in sys.argv[1].split()]
for index, fd in enumerate(passed):
    os.dup2(fd, 3 + index)
os.environ.setdefault("LISTEN_PID", str(os.getpid()))
os.environ.setdefault("LISTEN_FDS", str(len(passed)))
os.execv(sys.argv[2], sys.argv[2:])
"""


class Activation(Case):
    def setUp(self):
        if LAUNCHER:
            skip("Windows has no socket activation")

    def bound(self, kind=socket.SOCK_STREAM, family=socket.AF_INET, address=("127.0.0.1", 0)):
        made = socket.socket(family, kind)
        self.addCleanup(made.close)
        made.settimeout(TIMEOUT)
        made.bind(address)
        if kind == socket.SOCK_STREAM:
            made.listen()
        return made

    def activate(self, sockets, *options, **environment):
        numbers = [each.fileno() for each in sockets]
        process = subprocess.Popen(
            [sys.executable, "-c", MANAGER, " ".join(map(str, numbers)), *command("pier-echo", *options)],
            pass_fds=numbers, env={**os.environ, **environment}, stdout=subprocess.PIPE,
            stderr=subprocess.PIPE, text=True)
        self.addCleanup(process.communicate)
        self.addCleanup(process.kill)
        return process

    def client_of(self, server):
        client = socket.socket(server.family, server.type)
        self.addCleanup(client.close)
        client.settimeout(TIMEOUT)
        client.connect(server.getsockname())
        client.sendall(b"hello")
        return client

    def assert_stops(self, process):
        process.send_signal(signal.SIGTERM)
        self.assertEqual(process.wait(TIMEOUT), 0)

    def test_every_listener_is_served_with_the_clients_that_came_first(self):
        directory = tempfile.TemporaryDirectory()
        self.addCleanup(directory.cleanup)
        path = os.path.join(directory.name, "echo")
        listeners = [self.bound(), self.bound(), self.bound(family=socket.AF_UNIX, address=path)]
        early = [self.client_of(each) for each in listeners]
        process = self.activate(listeners)
        for name in ["%s:%d" % each.getsockname() for each in listeners[:2]] + [path]:
            self.assertIn(f"listening on {name} (", process.stdout.readline())
        for client in early + [self.client_of(each) for each in listeners]:
            self.assertEqual(client.recv(5), b"hello")
        self.assert_stops(process)
        self.assertTrue(os.path.exists(path))

        waiting = self.client_of(listeners[0])  # the manager still listens, and starts the service again
        process = self.activate(listeners[:1], "--tasks")
        self.assertEqual(waiting.recv(5), b"hello")

    def test_a_datagram_socket_is_served(self):
        server = self.bound(socket.SOCK_DGRAM)
        client = self.client_of(server)
        process = self.activate([server], "--udp")
        self.assertIn(":%d " % server.getsockname()[1], process.stdout.readline())
        self.assertEqual(client.recv(5), b"hello")
        self.assert_stops(process)

    def test_sockets_for_another_process_are_ignored(self):
        listener = self.bound()
        line = self.activate([listener], LISTEN_PID=str(os.getpid())).stdout.readline()
        self.assertIn("listening on", line)
        self.assertNotIn(":%d " % listener.getsockname()[1], line)

    def test_a_wrong_socket_or_count_is_explained(self):
        for sockets, options, environment, words in [
            ([self.bound(socket.SOCK_DGRAM)], [], {}, "not a listening socket"),
            ([self.bound()], ["--udp"], {}, "not a UDP socket"),
            ([], [], {"LISTEN_FDS": "1"}, "LISTEN_FDS"),
            ([self.bound()], [], {"LISTEN_FDS": "many"}, "LISTEN_FDS"),
        ]:
            with self.subTest(words):
                process = self.activate(sockets, *options, **environment)
                output, errors = process.communicate(timeout=TIMEOUT)
                result = subprocess.CompletedProcess([], process.returncode, output, errors)
                self.assert_refused(result, 1, words)


main()
