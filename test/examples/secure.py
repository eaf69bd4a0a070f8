"""Tests the examples' TLS and compression against curl, the openssl command and Python's modules."""

import concurrent.futures
import contextlib
import pathlib
import random
import shutil
import signal
import socket
import ssl
import subprocess
import tempfile
import threading
import time
import unittest
import zlib

from certificates import Certificates
from harness import (LAUNCHER, MIB, TIMEOUT, Case, Server, command, eventually, main, piped, read_all, run,
                     skip, skip_without)

LARGE = random.Random(4).randbytes(8 * MIB)
LINES = b"".join(b"line %d\n" % number for number in range(10000))
SMALL = b"0123456789"
REQUEST = b"GET /small HTTP/1.0\r\n\r\n"
VERSIONS = {"1.2": "-tls1_2", "1.3": "-tls1_3"}


def setUpModule():
    global FILES, ROOT, SITE
    skip_without([name for name in ("curl", "openssl") if not shutil.which(name)])
    temporary = tempfile.TemporaryDirectory(suffix=" räume 文件")
    unittest.addModuleCleanup(temporary.cleanup)
    FILES = Certificates(temporary.name)
    ROOT = FILES.certificate("root")
    SITE = FILES.directory / "site"
    SITE.mkdir()
    (SITE / "large").write_bytes(LARGE)
    (SITE / "small").write_bytes(SMALL)


def write_file(name, text):
    path = FILES.directory / name
    path.write_text(text)
    return str(path)


def strict(protocol):
    """Returns a context that treats an end of stream without close_notify as an error."""
    context = ssl.SSLContext(protocol)
    context.options &= ~getattr(ssl, "OP_IGNORE_UNEXPECTED_EOF", 0)
    return context


def read_until(stream, words):
    for line in stream:
        if words in line:
            return line
    raise AssertionError(f"{words} never came")


class Secure(Case):
    def connect_tls(self, server, identity=None):
        context = strict(ssl.PROTOCOL_TLS_CLIENT)
        context.load_verify_locations(ROOT)
        if identity:
            context.load_cert_chain(FILES.certificate(identity), FILES.key(identity))
        connection = context.wrap_socket(server.connect(), server_hostname="localhost",
                                         suppress_ragged_eofs=False)
        self.addCleanup(connection.close)
        return connection

    def watch(self, process):
        """Kills the process after a timeout, so that no wait for its output can hang."""
        watchdog = threading.Timer(TIMEOUT, process.kill)
        watchdog.start()
        self.addCleanup(watchdog.cancel)

    def launch(self, *words):
        process = subprocess.Popen(words, stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                                   stderr=subprocess.PIPE, bufsize=0)
        self.addCleanup(process.communicate)
        self.addCleanup(process.kill)
        self.watch(process)
        return process

    def assert_cut_off(self, connection):
        """Asserts that the connection ends without close_notify."""
        with self.assertRaises((ConnectionResetError, ssl.SSLError)):
            read_all(connection)

    def assert_failed(self, result, data, words):
        self.assertEqual((result.returncode, len(result.stderr.splitlines())), (1, 1), result.stderr)
        self.assertIn(words, result.stderr)
        self.assertTrue(result.stdout == data)


class CommandLine(Secure):
    def assert_all_refused(self, *cases):
        with concurrent.futures.ThreadPoolExecutor(2) as pool:
            results = pool.map(lambda case: run(*case[0]), cases)
        for (arguments, words), result in zip(cases, results):
            with self.subTest(arguments):
                self.assert_refused(result, 2, words)

    def test_help_has_the_options(self):
        for name, option in ("pier-serve", "--client-ca"), ("pier-echo", "--zlib"), ("pier-cat", "--ca"):
            self.assertIn(f"\n  {option} ", run(name, "--help").stdout)

    def test_options_that_do_not_go_together_get_one_line_and_status_2(self):
        self.assert_all_refused(
            (["pier-serve", ".", "--key", "k"], "--key: needs --cert"),
            (["pier-serve", ".", "--zlib"], "unknown option"),
            (["pier-echo", "--client-ca", ROOT], "--client-ca: needs --cert"),
            (["pier-echo", "--cert"], "needs a value"),
            (["pier-echo", "--udp", "--cert", "c"], "--cert: does not go with --udp"),
            (["pier-echo", "--zlib", "--udp"], "--zlib: does not go with --udp"),
            (["pier-cat", "--ca", ROOT, "localhost", "1"], "--ca: needs --tls"),
            (["pier-cat", "localhost", "1", "--cert=c"], "--cert: needs --tls"),
            (["pier-cat", "--tls", "--key", "k", "localhost", "1"], "--key: needs --cert"),
            (["pier-cat", "--tls"], "--tls: needs HOST"), (["pier-cat", "--zlib"], "--zlib: needs HOST"),
            (["pier-cat", "--tls", "localhost"], "PORT"))

    def test_a_bad_file_is_named(self):
        good, junk = FILES.certificate("server"), write_file("junk", "no PEM\n")
        serve, cat = ["pier-serve", "."], ["pier-cat", "--tls", "localhost", "1"]
        self.assert_all_refused(
            ([*serve, "--cert", "missing"], "missing: no such file"),
            ([*serve, "--cert", junk, "--key", FILES.key("server")], "junk: not a usable"),
            ([*serve, "--cert", good], "server.pem: not a usable"),
            ([*serve, "--cert", good, "--key", junk], "junk: not a usable"),
            ([*serve, "--cert", good, "--key", FILES.key("client")], "client.key: the key does not match"),
            (["pier-echo", *FILES.options("server"), "--client-ca", junk], "junk: not a usable"),
            ([*cat, "--ca", write_file("cut", "\n-----BEGIN CERTIFICATE-----\nAAAA\n")], "cut: line 4: "),
            ([*cat, "--ca", "missing"], "missing: no such file"),
            ([*cat, "--ca", ROOT, "--cert", good, "--key", FILES.key("client")], "client.key: the key"))


class Serve(Secure):
    @classmethod
    def setUpClass(cls):
        cls.server = Server("pier-serve", str(SITE), "--cert", write_file("both", FILES.both("server")))
        cls.addClassCleanup(cls.server.stop)
        cls.addClassCleanup(cls.server.check_exit)

    def serve(self, *options):
        return self.start_checked("pier-serve", str(SITE), *FILES.options("server"), *options)

    def curl(self, paths, *options, server=None):
        urls = [f"https://localhost:{(server or self.server).port}/{path}" for path in paths.split()]
        return subprocess.run(["curl", "-q", "-4sS", "--fail", "--noproxy", "*", "--cacert", ROOT, *options,
                               *urls], capture_output=True, timeout=TIMEOUT, check=False)

    def client(self, *options):
        return ["openssl", "s_client", "-connect", f"127.0.0.1:{self.server.port}", "-CAfile", ROOT,
                "-verify_return_error", *options]

    def ask(self, *options):
        return subprocess.run(self.client("-ign_eof", *options), input=REQUEST, capture_output=True,
                              timeout=TIMEOUT, check=False)

    def assert_dropped(self, connection):
        with contextlib.suppress(ConnectionResetError):
            self.assertNotIn(b"HTTP", read_all(connection))

    def test_a_large_file_is_exact_in_both_versions(self):
        for version in VERSIONS:
            with self.subTest(version):
                self.assert_output(self.curl("large", f"--tlsv{version}", "--tls-max", version), LARGE)

    def test_a_range_is_exact(self):
        self.assert_output(self.curl("large", "-r", "1000001-3000000"), LARGE[1000001:3000001])

    def test_one_connection_serves_several_requests(self):
        self.assert_output(self.curl("small large small", "-w", "<%{num_connects}>"),
                           SMALL + b"<1>" + LARGE + b"<0>" + SMALL + b"<0>")

    def test_only_a_client_with_a_trusted_certificate_is_served(self):
        server = self.serve("--client-ca", ROOT)
        for version in VERSIONS:
            for name in None, "stranger", "expired", "client":
                with self.subTest(version=version, name=name):
                    result = self.curl("small", "--tls-max", version, *(FILES.options(name) if name else []),
                                       server=server)
                    self.assertEqual((result.returncode == 0, result.stdout),
                                     (True, SMALL) if name == "client" else (False, b""))

    def test_the_best_version_of_http_is_agreed(self):
        for offer, choice in ("h2,http/1.0,http/1.1", b"http/1.1"), ("http/1.0", b"http/1.0"):
            self.assertIn(b"ALPN protocol: " + choice, self.ask("-alpn", offer).stdout)
        self.assertIn(b"no application protocol", self.ask("-alpn", "h2").stderr)

    def test_a_session_is_resumed_in_both_versions(self):
        session = str(FILES.directory / "session")
        for version, option in VERSIONS.items():
            for use, words in ("-sess_out", "New"), ("-sess_in", "Reused"):
                with self.subTest(version=version, use=use):
                    result = self.ask(option, use, session)
                    self.assertEqual(result.returncode, 0, result.stderr)
                    self.assertIn(f"\n{words}, TLSv{version}".encode(), result.stdout)
                    self.assertIn(b"\r\n\r\n" + SMALL, result.stdout)

    def test_tls_1_1_is_refused(self):
        self.assertIn(b"alert protocol version", self.ask("-tls1_1", "-cipher", "ALL:@SECLEVEL=0").stderr)

    def test_a_key_update_is_answered(self):
        client = self.launch(*self.client("-tls1_3", "-msg"))
        client.stdin.write(b"K\n")
        read_until(client.stderr, b"KEYUPDATE")
        client.stdin.write(REQUEST)
        shown = client.stdout.read()
        self.assertRegex(shown, rb"<<< .*KeyUpdate(?s:.*)" + SMALL)

    def test_what_is_not_tls_is_dropped_at_once(self):
        began = time.monotonic()
        for data in REQUEST, LARGE[:2000], b"\x16\x03\x01\x00\x44\x01\x00\x00\x40" + LARGE[:64]:
            connection = self.connect(self.server)
            connection.sendall(data)
            self.assert_dropped(connection)
        self.assertLess(time.monotonic() - began, 20)  # the timeout is 30 seconds
        self.assert_output(self.curl("small"), SMALL)

    def test_a_handshake_and_a_reply_that_stall_meet_the_timeout(self):
        server = self.serve("--timeout", "1")
        with open(SITE / "endless", "wb") as endless:
            endless.truncate(1024 * MIB)
        began = time.monotonic()
        silent, halting, deaf = self.connect(server), self.connect(server), self.connect_tls(server)
        halting.sendall(b"\x16\x03\x01\x02\x00\x01")
        deaf.sendall(b"GET /endless HTTP/1.0\r\n\r\n")
        self.assert_output(self.curl("small", server=server), SMALL)
        self.assert_dropped(silent)
        self.assert_dropped(halting)
        self.assertLess(time.monotonic() - began, 20)  # pier-tls's own timeout is 30 seconds
        eventually(lambda: server.sockets() == 0)
        self.assert_cut_off(deaf)
        self.assert_output(self.curl("small", server=server), SMALL)

    def test_only_a_whole_reply_ends_with_close_notify(self):
        whole, cut = self.connect_tls(self.server), self.connect_tls(self.server)
        whole.sendall(REQUEST)
        self.assertTrue(read_all(whole).endswith(SMALL))
        with open(SITE / "shrinking", "wb") as shrinking:
            shrinking.truncate(1024 * MIB)
            cut.sendall(b"GET /shrinking HTTP/1.0\r\n\r\n")
            self.assertEqual(cut.recv(12), b"HTTP/1.1 200")
            shrinking.truncate(0)
        self.assert_cut_off(cut)

    def test_a_hangup_reloads_the_files_and_keeps_the_old_ones_if_they_are_bad(self):
        if LAUNCHER:
            skip("reloading: Windows has no SIGHUP")
        path = pathlib.Path(write_file("live", FILES.both("server")))
        server = Server("pier-serve", str(SITE), "--cert", str(path), stderr=subprocess.PIPE)
        self.addCleanup(server.stop)
        self.watch(server.process)

        def shown():
            with self.connect_tls(server) as connection:
                return connection.getpeercert()["subject"][0][0][1]

        earlier = self.connect_tls(server)
        path.write_text("no PEM\n")
        server.process.send_signal(signal.SIGHUP)
        self.assertIn("live: not a usable", server.process.stderr.readline())
        self.assertEqual(shown(), "server")
        path.write_text(FILES.both("renewed"))
        server.process.send_signal(signal.SIGHUP)
        eventually(lambda: shown() == "renewed")
        earlier.sendall(REQUEST)
        self.assertTrue(read_all(earlier).endswith(SMALL))
        server.process.send_signal(signal.SIGHUP)
        server.check_exit()
        self.assertEqual(server.process.stderr.read(), "")


class Cat(Secure):
    def reverser(self, name, *options):
        """Starts a server that sends each line back reversed, and returns its port."""
        server = self.launch("openssl", "s_server", "-accept", "127.0.0.1:0", "-rev",
                             *FILES.options(name, "-"), *options)
        return read_until(server.stdout, b"ACCEPT").split(b":")[1].strip().decode()

    def cat(self, data, port, *options, host="127.0.0.1"):
        return piped(data, "pier-cat", "--tls", host, "--ca", ROOT, port, *options)

    def converse(self, script, *options, secure=True):
        """Runs pier-cat, with no input, against `script`."""
        with socket.create_server(("127.0.0.1", 0)) as listener, \
                concurrent.futures.ThreadPoolExecutor() as pool:
            listener.settimeout(TIMEOUT)
            result = pool.submit(piped, b"", "pier-cat", "127.0.0.1", str(listener.getsockname()[1]),
                                 *options)
            connection = listener.accept()[0]
            connection.settimeout(TIMEOUT)
            with self.accept_tls(connection) if secure else connection as connection:
                script(connection)
            return result.result()

    @staticmethod
    def accept_tls(connection):
        context = strict(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(FILES.certificate("server"), FILES.key("server"))
        return context.wrap_socket(connection, server_side=True, suppress_ragged_eofs=False)

    def test_data_goes_both_ways_in_both_versions(self):
        expected = b"".join(line[::-1] + b"\n" for line in LINES.splitlines())
        for option, host in zip(VERSIONS.values(), ["localhost", "127.0.0.1"]):
            with self.subTest(option):
                self.assert_output(self.cat(LINES, self.reverser("server", option), host=host), expected)

    def test_a_bad_certificate_is_explained(self):
        for name, words in (("stranger", b"not trusted"), ("elsewhere", b"another host"),
                            ("expired", b"expired")):
            with self.subTest(name):
                self.assert_failed(self.cat(b"secret\n", self.reverser(name)), b"", words)

    def test_a_private_root_is_not_trusted_unasked(self):
        port = self.reverser("server")
        self.assert_failed(piped(b"", "pier-cat", "--tls", "127.0.0.1", port), b"", b"not trusted")

    def test_its_own_certificate_is_shown_and_its_lack_explained(self):
        for option in VERSIONS.values():
            with self.subTest(option):
                port = self.reverser("server", option, "-Verify", "1", "-verify_return_error",
                                     "-CAfile", ROOT)
                self.assert_output(self.cat(b"abc\n", port, *FILES.options("client")), b"cba\n")
                self.assert_failed(self.cat(b"abc\n", port), b"", b"rejected")

    def test_an_end_without_close_notify_shows_the_data_and_then_fails(self):
        def script(connection):
            self.assertEqual(connection.recv(1), b"")
            connection.sendall(LINES)
        self.assert_failed(self.converse(script, "--tls", "--ca", ROOT), LINES, b"cut short")

    def test_a_zlib_stream_without_its_end_shows_the_data_and_then_fails(self):
        def script(connection):
            self.assertEqual(zlib.decompress(read_all(connection)), b"")
            deflater = zlib.compressobj()
            connection.sendall(deflater.compress(LINES) + deflater.flush(zlib.Z_SYNC_FLUSH))
        self.assert_failed(self.converse(script, "--zlib", secure=False), LINES, b"cut short")

    def test_corrupt_zlib_is_explained(self):
        def script(connection):
            read_all(connection)
            connection.sendall(b"not zlib")
        self.assert_failed(self.converse(script, "--zlib", secure=False), b"", b"malformed")

    def test_a_server_without_tls_is_explained(self):
        def script(connection):
            connection.sendall(b"220 plain text\r\n")
            with contextlib.suppress(ConnectionResetError):
                read_all(connection)
        self.assert_failed(self.converse(script, "--tls", "--ca", ROOT, secure=False), b"", b"not valid TLS")

    def test_when_it_gives_up_the_server_gets_no_close_notify(self):
        with socket.create_server(("127.0.0.1", 0)) as listener:
            listener.settimeout(TIMEOUT)
            process = self.launch(*command("pier-cat", "--tls", "--ca", ROOT, "127.0.0.1",
                                           str(listener.getsockname()[1])))
            process.stdout.close()
            process.stdout = None
            with self.accept_tls(listener.accept()[0]) as connection:
                connection.sendall(b"unread")
                self.assert_cut_off(connection)
        self.assertEqual(process.wait(TIMEOUT), 1)

    def test_a_server_that_ends_first_is_no_failure(self):
        server = self.start("pier-serve", str(SITE), *FILES.options("server"))
        result = self.cat(b"GET /large HTTP/1.0\r\n\r\n", str(server.port))
        self.assert_output(result, result.stdout[:-len(LARGE)] + LARGE)


class Echo(Secure):
    mode = []

    @classmethod
    def setUpClass(cls):
        cls.bare = Server("pier-echo", *cls.mode, "--zlib")
        cls.addClassCleanup(cls.bare.stop)
        cls.addClassCleanup(cls.bare.check_exit)
        cls.stacked = Server("pier-echo", *cls.mode, "--zlib", *FILES.options("server"), "--client-ca", ROOT)
        cls.addClassCleanup(cls.stacked.stop)
        cls.addClassCleanup(cls.stacked.check_exit)

    def connections(self):
        return self.connect(self.bare), self.connect_tls(self.stacked, "client")

    def test_each_message_comes_back_compressed_without_waiting_for_the_next(self):
        for connection in self.connections():
            deflater, inflater = zlib.compressobj(), zlib.decompressobj()
            for message, most in (b"x", 20), (b"again " * 20000, 2000), (LARGE[:40000], 41000):
                connection.sendall(deflater.compress(message) + deflater.flush(zlib.Z_SYNC_FLUSH))
                echoed, size = b"", 0
                while len(echoed) < len(message) and (more := connection.recv(MIB)):
                    echoed += inflater.decompress(more)
                    size += len(more)
                self.assertTrue(echoed == message)
                self.assertLess(size, most)
            connection.sendall(deflater.flush())
            self.assertEqual((inflater.decompress(read_all(connection)), inflater.eof), (b"", True))

    def test_pier_cat_gets_everything_back_through_each_stack(self):
        data = LARGE[:MIB] + LINES
        tls = ["--tls", "--ca", ROOT, *FILES.options("client")]
        secure = self.start_checked("pier-echo", *self.mode, *FILES.options("server"))
        for server, options in [(self.bare, ["--zlib"]), (self.stacked, [*tls, "--zlib"]), (secure, tls)]:
            for sent in b"", data:
                with self.subTest(options=options, size=len(sent)):
                    self.assert_output(piped(sent, "pier-cat", *options, "127.0.0.1", str(server.port)), sent)

    def test_corrupt_input_is_cut_off_and_others_are_served(self):
        sound = zlib.compress(b"hello")
        for corrupt in b"not zlib", sound[:2] + b"\xff" * 8, sound[:-4] + bytes(4):
            for connection in self.connections():
                connection.sendall(corrupt)
                self.assert_cut_off(connection)
        for connection in self.connections():
            connection.sendall(sound)
            self.assertEqual(zlib.decompress(read_all(connection)), b"hello")

    def test_input_that_inflates_a_thousandfold_costs_bounded_memory(self):
        deflater = zlib.compressobj()
        first, further = (deflater.compress(bytes(MIB)) + deflater.flush(zlib.Z_FULL_FLUSH) for _ in range(2))
        bomb = first + further * 31
        self.assertLess(len(bomb), MIB // 16)
        before = self.stacked.peak_memory()
        connection = self.connect_tls(self.stacked, "client")
        connection.sendall(bomb)
        # The compressed echo is just as small, so the OS buffers it although the client does not read.
        eventually(lambda: len(socket.socket.recv(connection, MIB, socket.MSG_PEEK)) > len(bomb) // 2)
        inflater, size = zlib.decompressobj(), 0
        while size < 32 * MIB and (more := connection.recv(4096)):
            size += len(inflater.decompress(more))
        self.assertEqual(size, 32 * MIB)
        self.assertLess(self.stacked.peak_memory() - before, 16 * MIB)  # a sanitizer uses 8 MiB


class EchoFromTasks(Echo):
    mode = ["--tasks"]


if __name__ == "__main__":
    main()
