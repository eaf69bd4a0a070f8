"""Tests the tutorial's pier-download against pier-serve, and against servers that misbehave."""

import contextlib
import os
import pathlib
import random
import shutil
import signal
import socket
import ssl
import subprocess
import tempfile
import unittest

from certificates import Certificates
from harness import LAUNCHER, MIB, TIMEOUT, Case, command, eventually, main, run, skip_without

OK = b"HTTP/1.1 200 OK\r\n"


def setUpModule():
    global FILES
    skip_without([] if shutil.which("openssl") else ["openssl"])
    temporary = tempfile.TemporaryDirectory()
    unittest.addModuleCleanup(temporary.cleanup)
    FILES = Certificates(temporary.name)


class Download(Case):
    def setUp(self):
        temporary = tempfile.TemporaryDirectory()
        self.addCleanup(temporary.cleanup)
        self.directory = pathlib.Path(temporary.name)
        self.file = self.directory / "räume 文件"
        self.file.write_bytes(b"old")
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.addCleanup(self.listener.close)
        self.listener.settimeout(TIMEOUT)
        self.port = str(self.listener.getsockname()[1])

    def launch(self, *options, port=None, path="/a%20b?c", file=None):
        words = command("pier-download", "--ca", FILES.certificate("root"), *options, "localhost",
                        port or self.port, path, str(file or self.file))
        process = subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
        self.addCleanup(process.communicate)
        self.addCleanup(process.kill)
        return process

    def handshake(self, identity):
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(FILES.certificate(identity), FILES.key(identity))
        connection = self.listener.accept()[0]
        connection.settimeout(TIMEOUT)
        connection = context.wrap_socket(connection, server_side=True)
        self.addCleanup(connection.close)
        return connection

    def answer(self, reply):
        """Accepts the request, sends `reply`, and returns the connection."""
        connection = self.handshake("server")
        with connection.makefile("rb") as stream:
            head = list(iter(lambda: stream.readline().strip(), b""))
        self.assertEqual(head[:2], [b"GET /a%20b?c HTTP/1.0", b"Host: localhost:" + self.port.encode()])
        connection.sendall(reply)
        return connection

    @staticmethod
    def send_close_notify(connection):
        with contextlib.suppress(OSError):  # the client need not answer
            connection.unwrap().close()

    def contents(self):
        return {path.name: path.read_bytes() for path in self.directory.iterdir()}

    def assert_saved(self, process, data):
        self.assertEqual((process.communicate(timeout=TIMEOUT), process.returncode), (("", ""), 0))
        self.assertTrue(self.contents() == {self.file.name: data})

    def assert_failed(self, process, words):
        """Also asserts that the old file is unchanged, and that there is no other file."""
        output = process.communicate(timeout=TIMEOUT)
        self.assert_refused(subprocess.CompletedProcess([], process.returncode, *output), 1, words)
        self.assertEqual(self.contents(), {self.file.name: b"old"})

    def test_download_explains_its_command_line(self):
        self.assertIn("usage: pier-download", run("pier-download", "--help").stdout)
        for arguments in (["localhost", "1", "/"], ["localhost", "65537", "/", "f"],
                          ["--timeout", "0", "localhost", "1", "/", "f"]):
            self.assert_refused(run("pier-download", *arguments), 2, "usage: pier-download")

    def test_a_host_or_a_path_that_would_change_the_request_is_refused(self):
        for host, path in [("localhost\r\nA:b", "/"), ("localhost", "/\r\nA:b"), ("localhost", "/a b"),
                           ("localhost", "/ä"), ("localhost", "a"), ("localhost", "/" + "a" * 4096)]:
            with self.subTest(host=host, path=path[:20]):
                self.assert_refused(run("pier-download", host, self.port, path, str(self.file)), 2, "PATH")

    def test_a_large_file_from_pier_serve_is_exact(self):
        data = random.Random(5).randbytes(8 * MIB)
        (FILES.directory / "large").write_bytes(data)
        port = str(self.start("pier-serve", str(FILES.directory), *FILES.options("server")).port)
        self.assert_failed(self.launch(port=port, path="/missing"), "status 404")
        self.file.unlink()
        self.assert_saved(self.launch(port=port, path="/large"), data)

    def test_a_body_ends_at_its_length_or_at_close_notify(self):
        for reply, body in [(OK + b"content-LENGTH:\t4 \r\n\r\nbodyextra", b"body"),
                            (b"HTTP/1.0 200\nContent-Length: 0\n\n", b"")]:
            process = self.launch()
            self.answer(reply)
            self.assert_saved(process, body)
        process = self.launch()
        self.send_close_notify(self.answer(OK + b"\r\nall\r\nof it"))
        self.assert_saved(process, b"all\r\nof it")

    def test_the_new_file_keeps_the_mode_of_the_old_one_whatever_the_umask(self):
        self.addCleanup(os.umask, os.umask(0o022))
        for mode in [0o644] if LAUNCHER else [0o600, 0o775, 0o444, 0]:  # Windows has no such bits
            with self.subTest(oct(mode)):
                self.file.chmod(mode)
                process = self.launch()
                self.answer(OK + b"Content-Length: 3\r\n\r\nnew")
                process.wait(TIMEOUT)
                self.assertEqual(self.file.stat().st_mode & 0o777, mode)
                self.file.chmod(0o600)
                self.assert_saved(process, b"new")

    def test_a_truncated_reply_leaves_the_old_file(self):
        for reply, end in [(OK + b"Content-Length: 5\r\n\r\nhalf", self.send_close_notify),
                           (OK, self.send_close_notify), (OK + b"\r\nhalf", ssl.SSLSocket.close)]:
            with self.subTest(reply):
                process = self.launch()
                end(self.answer(reply))
                self.assert_failed(process, "cut short")

    def test_a_reply_that_is_not_the_file_leaves_the_old_file(self):
        for head, words in [
            (b"HTTP/1.1 301 Moved\r\n", "status 301"), (b"HTTP/1.1 2000\r\n", "not HTTP"),
            (OK + b"Transfer-Encoding: chunked\r\n", "transfer encoding"),
            (OK + b"Content-Length: -1\r\n", "Content-Length"),
            (OK + b"Content-Length: 1\r\nContent-Length: 2\r\n", "Content-Length"),
            (OK + b"A: b\r\n" * 101, "too many headers"), (OK + b"A: " + b"b" * 8190 + b"\r\n", "too large"),
        ]:
            with self.subTest(head[:60]):
                process = self.launch()
                self.answer(head + b"\r\nbody")
                self.assert_failed(process, words)

    def test_a_certificate_is_verified(self):
        for identity, words in ("elsewhere", "another host"), ("stranger", "not trusted"):
            with self.subTest(identity):
                process = self.launch()
                self.assertRaises(OSError, self.handshake, identity)
                self.assert_failed(process, words)

    def test_a_stall_in_the_handshake_or_the_body_meets_the_timeout(self):
        process = self.launch("--timeout", "2")
        self.answer(OK + b"\r\nhalf")
        unanswered = self.launch("--timeout", "1")
        for each in process, unanswered:
            each.wait(TIMEOUT)
        for each in process, unanswered:
            self.assert_failed(each, "localhost: deadline passed")

    def test_an_interrupt_removes_the_partial_file(self):
        process = self.launch()
        self.answer(OK + b"\r\nhalf")
        eventually(lambda: b"half" in self.contents().values())
        self.assertEqual(self.file.read_bytes(), b"old")
        process.send_signal(signal.SIGINT)
        self.assert_failed(process, "cancelled")

    def test_a_bad_file_is_explained(self):
        self.assert_failed(self.launch(file=self.directory / "missing" / "file"), "file: no such file")
        self.assert_failed(self.launch(file=self.directory), "not a regular file")
        self.assert_failed(self.launch("--ca", str(self.directory / "roots")), "roots")


if __name__ == "__main__":
    main()
