"""Tests libcurl on pier's loop, using pier-fetch."""

import pathlib
import random
import socket
import subprocess
import tempfile

from harness import MIB, TIMEOUT, Case, command, main, run

COUNT = 100


class Fetch(Case):
    def setUp(self):
        temporary = tempfile.TemporaryDirectory()
        self.addCleanup(temporary.cleanup)
        self.directory = pathlib.Path(temporary.name)

    def arguments(self, port, names):
        return [word for name in names
                for word in (f"http://127.0.0.1:{port}/{name}", str(self.directory / f"{name}.copy"))]

    def copy_of(self, name):
        return (self.directory / f"{name}.copy").read_bytes()

    def test_a_hundred_files_from_pier_serve_are_exact(self):
        source = random.Random(4)
        files = [source.randbytes(size) for size in [0, 8 * MIB, *source.sample(range(MIB), COUNT - 2)]]
        for number, data in enumerate(files):
            (self.directory / str(number)).write_bytes(data)
        server = self.start("pier-serve", str(self.directory))
        result = run("pier-fetch", *self.arguments(server.port, range(COUNT)))
        self.assertEqual((result.returncode, result.stderr), (0, ""))
        for number, data in enumerate(files):
            self.assertTrue(self.copy_of(number) == data)

    def test_all_hundred_requests_are_made_before_any_is_answered(self):
        with socket.create_server(("127.0.0.1", 0), backlog=COUNT) as listener:
            listener.settimeout(TIMEOUT)
            arguments = self.arguments(listener.getsockname()[1], range(COUNT))
            process = subprocess.Popen(command("pier-fetch", *arguments))
            self.addCleanup(process.kill)
            connections = [listener.accept()[0] for _ in range(COUNT)]
        names = [connection.recv(4096).split()[1][1:] for connection in connections]
        for connection, name in zip(connections, names):
            with connection:
                connection.sendall(b"HTTP/1.0 200 OK\r\n\r\n" + name)
        self.assertEqual(process.wait(TIMEOUT), 0)
        self.assertEqual([int(self.copy_of(number)) for number in range(COUNT)], list(range(COUNT)))

    def test_a_failed_download_is_explained_and_the_others_finish(self):
        (self.directory / "there").write_text("here")
        server = self.start("pier-serve", str(self.directory))
        result = run("pier-fetch", *self.arguments(server.port, ["missing", "there"]))
        self.assert_refused(result, 1, "HTTP status 404")
        self.assertEqual(self.copy_of("there"), b"here")
        self.assert_refused(run("pier-fetch", "http://127.0.0.1/"), 2, "FILE")


if __name__ == "__main__":
    main()
