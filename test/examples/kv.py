"""Tests pier-kv from outside, with Redis's own clients and with sockets that misbehave."""

import concurrent.futures
import csv
import random
import shutil
import socket
import subprocess
import time

from harness import MIB, TIMEOUT, Case, Server, eventually, flood, main, read_all, reset, run, skip_without

BINARY = b"\r\n$3\r\n*1\r\n\0" + bytes(range(256)) + b"\r"
LARGE = random.Random(4).randbytes(20 * MIB)  # over a frame's default limit
MAX_LINE, MAX_WORDS, MAX_REQUEST = 64 * 1024, 1024 * 1024, 512 * MIB
OK, PONG, NIL = b"+OK\r\n", b"+PONG\r\n", b"$-1\r\n"
UNKNOWN = b"-ERR unknown command; there are PING, SET, GET, DEL and INCR\r\n"


def bulk(word):
    return b"$%d\r\n%b\r\n" % (len(word), word)


def request(*words):
    return b"*%d\r\n" % len(words) + b"".join(map(bulk, words))


class Store(Case):
    """All the tests of a class share one server, and each test uses its own keys."""

    @classmethod
    def setUpClass(cls):
        cls.server = Server("pier-kv")
        cls.addClassCleanup(cls.server.stop)
        cls.addClassCleanup(cls.server.check_exit)

    def exchange(self, data):
        """Sends `data`, half-closes the connection, and returns the whole reply."""
        with self.server.connect() as connection, concurrent.futures.ThreadPoolExecutor() as pool:
            replies = pool.submit(read_all, connection)
            connection.sendall(data)
            connection.shutdown(socket.SHUT_WR)
            return replies.result()

    def assert_replies(self, *pairs):
        self.assertEqual(self.exchange(b"".join(sent for sent, _ in pairs)),
                         b"".join(reply for _, reply in pairs))


class RedisTools(Store):
    @classmethod
    def setUpClass(cls):
        skip_without([name for name in ("redis-cli", "redis-benchmark") if not shutil.which(name)])
        super().setUpClass()

    def tool(self, name, *arguments, data=b""):
        result = subprocess.run([name, "-h", self.server.host, "-p", str(self.server.port), *arguments],
                                input=data, capture_output=True, timeout=TIMEOUT, check=False)
        self.assertEqual(result.returncode, 0, result.stderr)
        return result.stdout

    def test_redis_cli_understands_every_kind_of_reply(self):
        for words, shown in [
            ("PING", "PONG"), ("PING hello", '"hello"'), ("GET cli", "(nil)"), ("SET cli 41", "OK"),
            ("INCR cli", "(integer) 42"), ("GET cli", '"42"'), ("DEL cli absent", "(integer) 1"),
            ("GET", "(error) ERR wrong number of arguments"),
        ]:
            self.assertEqual(self.tool("redis-cli", "--no-raw", *words.split()).decode(), shown + "\n")

    def test_redis_cli_takes_commands_from_its_input(self):
        typed = b'set "two words" "a\\r\\nb"\nget "two words"\n'
        self.assertEqual(self.tool("redis-cli", "--no-raw", data=typed), b'OK\n"a\\r\\nb"\n')

    def test_redis_cli_gets_back_binary_and_large_values(self):
        for value in BINARY, LARGE:
            self.assertEqual(self.tool("redis-cli", "-x", "SET", "blob", data=value), b"OK\n")
            self.assertTrue(self.tool("redis-cli", "--raw", "GET", "blob") == value + b"\n")

    def test_every_request_of_redis_benchmark_counts_once(self):
        for pipeline in "1", "20":
            report = self.tool("redis-benchmark", "--csv", "-t", "ping,set,get,incr", "-n", "400", "-c", "10",
                               "-d", "100", "-P", pipeline)
            self.assertEqual([row["test"] for row in csv.DictReader(report.decode().splitlines())],
                             ["PING_INLINE", "PING_MBULK", "SET", "GET", "INCR"])
            self.assertRegex(self.exchange(b"GET key:__rand_int__\r\n"), rb"^\$100\r\n")
            self.assert_replies((b"GET counter:__rand_int__\r\n", bulk(b"400")),
                                (b"DEL counter:__rand_int__ key:__rand_int__\r\n", b":2\r\n"))


class Commands(Store):
    def test_keys_and_values_are_any_bytes(self):
        keys = [b"", b"\0", b"\0a", b"\0b", BINARY]
        self.assert_replies(*[(request(b"SET", key, key * 2), OK) for key in keys],
                            *[(request(b"GET", key), bulk(key * 2)) for key in keys])

    def test_many_keys_are_kept_and_deleted(self):
        keys = [b"many:%d" % i for i in range(3000)]
        self.assert_replies(*[(request(b"SET", key, key[5:]), OK) for key in keys],
                            (request(b"DEL", *keys[::2], keys[0], b"absent"), b":1500\r\n"),
                            *[(request(b"GET", key), bulk(key[5:]) if i % 2 else NIL)
                              for i, key in enumerate(keys)])

    def test_commands_ignore_letter_case_and_keys_do_not(self):
        self.assert_replies((request(b"sEt", b"Case", b"Value"), OK), (b"get Case\r\n", bulk(b"Value")),
                            (b"GET case\r\n", NIL), (b"Ping\r\n", PONG))

    def test_a_request_can_be_typed_as_a_line(self):
        self.assert_replies((b"SET typed 1\r\n", OK), (b" \tINCR  \t typed \n", b":2\r\n"),
                            (b"\r\n\n  \r\n*0\r\n", b""), (request(b"GET", b"typed"), bulk(b"2")))

    def test_incr_counts_over_all_of_64_bits(self):
        self.assert_replies((b"INCR fresh\r\n", b":1\r\n"))
        for number in 0, -1, 9, -10, 2**31 - 1, 2**32 - 1, 2**63 - 2, -2**63:
            with self.subTest(number):
                self.assert_replies((b"SET n %d\r\n" % number, OK),
                                    (b"INCR n\r\n", b":%d\r\n" % (number + 1)),
                                    (b"GET n\r\n", bulk(b"%d" % (number + 1))))

    def test_an_incr_that_fails_leaves_the_value(self):
        no_integer = b"-ERR value is not an integer or out of range\r\n"
        errors = dict.fromkeys([b"", b"-", b"a", b"1a", b"1.0", b" 1", b"1 ", b"+1", b"01", b"-0", b"1\0",
                                b"%d" % 2**63, b"%d" % (-2**63 - 1), b"9" * 40], no_integer)
        errors[b"%d" % (2**63 - 1)] = b"-ERR increment or decrement would overflow\r\n"
        for value, error in errors.items():
            with self.subTest(value):
                self.assert_replies((request(b"SET", b"bad", value), OK), (b"INCR bad\r\n", error),
                                    (b"GET bad\r\n", bulk(value)))

    def test_a_wrong_command_gets_an_error_and_the_connection_goes_on(self):
        names = [b"FLUSHALL", b"GE", b"GETS", b"GET\0", b"", b"\xff\r\n+OK"]
        miscounted = [b"GET", b"GET a b", b"SET a", b"DEL", b"INCR", b"INCR a b", b"PING a b"]
        self.assert_replies(*[(request(name, b"key"), UNKNOWN) for name in names],
                            *[(line + b"\r\n", b"-ERR wrong number of arguments\r\n") for line in miscounted],
                            (b"SET expiring 1 EX 10\r\n", b"-ERR SET takes no options here\r\n"),
                            (b"GET expiring\r\n", NIL))


class Protocol(Store):
    def test_pipelined_requests_are_answered_in_order(self):
        self.assert_replies(*[(request(b"INCR", b"order"), b":%d\r\n" % i) for i in range(1, 20001)])

    def test_a_request_can_be_cut_anywhere(self):
        data = request(b"SET", b"cut", b"0123\r\n6789") + b"GET cut\r\n"
        connection = self.connect(self.server)
        with connection.makefile("rb") as stream:
            for cut in range(1, len(data)):
                # The PONG shows that the server has received the first part without the second.
                connection.sendall(b"DEL cut\r\nPING\r\n" + data[:cut])
                self.assertEqual(stream.read(4 + len(PONG))[4:], PONG)
                connection.sendall(data[cut:])
                expected = OK + bulk(b"0123\r\n6789")
                self.assertEqual(stream.read(len(expected)), expected, cut)

    def test_a_client_that_has_half_closed_gets_all_its_replies(self):
        self.assertEqual(self.exchange(request(b"SET", b"half", LARGE)), OK)
        connection = self.connect(self.server)
        connection.sendall(b"GET half\r\nGET half\r\nPING\r\n")
        connection.shutdown(socket.SHUT_WR)
        self.assertTrue(read_all(connection) == bulk(LARGE) * 2 + PONG)

    def test_a_reply_under_way_outlasts_its_key(self):
        self.assertEqual(self.exchange(request(b"SET", b"gone", LARGE)), OK)
        connection = self.connect(self.server)
        connection.sendall(b"GET gone\r\n")
        connection.shutdown(socket.SHUT_WR)
        self.assertEqual(connection.recv(1), b"$")
        self.assertEqual(self.exchange(b"DEL gone\r\n" + request(b"SET", b"gone", bytes(len(LARGE)))),
                         b":1\r\n" + OK)
        self.assertTrue(b"$" + read_all(connection) == bulk(LARGE))

    def test_an_unfinished_request_does_nothing(self):
        for data in request(b"SET", b"unfinished", b"1"), b"SET unfinished 1\r\n":
            for cut in range(len(data)):
                self.assertEqual(self.exchange(b"PING\r\n" + data[:cut]), PONG)
        self.assertEqual(self.exchange(b"GET unfinished\r\n"), NIL)

    def assert_protocol_error(self, data, words):
        """The client does not close its side, so the end of the stream shows that the server closed."""
        with self.server.connect() as connection:
            connection.sendall(b"PING\r\n" + data)
            self.assertEqual(read_all(connection), PONG + b"-ERR Protocol error: %b\r\n" % words)

    def test_a_protocol_error_is_explained_and_ends_the_connection(self):
        for data, words in [
            *[(b"*%b\r\n" % count, b"invalid multibulk length") for count in (b"", b"x", b"1x", b"9" * 30)],
            *[(b"*1\r\n%b\r\n" % size, b"invalid bulk length")
              for size in (b"", b"$", b"$-1", b"$x", b":4", b"PING", b"$%d" % (2**32 + 4))],
            (b"*1\r\n$3\r\nPING\r\n", b"a word is longer than it said"),
        ]:
            with self.subTest(data):
                self.assert_protocol_error(data + b"PING\r\n" * 20000, words)

    def test_a_line_may_have_64_kib(self):
        word = b"w" * (MAX_LINE - len(b"PING "))
        self.assertEqual(self.exchange(b"PING " + word + b"\r\n"), bulk(word))
        self.assert_protocol_error(b"PING " + word + b"w\r\n", b"line too long")
        self.assert_protocol_error(b"w" * MIB, b"line too long")

    def test_a_request_may_have_512_mib_in_1048576_words(self):
        self.assertEqual(self.exchange(b"*%d\r\n$3\r\nDEL\r\n" % MAX_WORDS), b"")
        self.assert_protocol_error(b"*%d\r\n" % (MAX_WORDS + 1), b"invalid multibulk length")
        self.assertEqual(self.exchange(b"*2\r\n$4\r\nPING\r\n$%d\r\n" % (MAX_REQUEST - 4)), b"")
        self.assert_protocol_error(b"*2\r\n$4\r\nPING\r\n$%d\r\n" % (MAX_REQUEST - 3), b"invalid bulk length")


class Program(Case):
    def ping(self, connection):
        connection.sendall(b"PING\r\n")
        self.assertEqual(connection.recv(len(PONG), socket.MSG_WAITALL), PONG)

    def test_help_and_bad_arguments(self):
        result = run("pier-kv", "--help")
        self.assertEqual(result.returncode, 0)
        self.assertIn("usage: pier-kv", result.stdout)
        self.assert_refused(run("pier-kv", "--timeout", "soon"), 2, "--timeout")
        self.assert_refused(run("pier-kv", "extra"), 2, "unexpected")

    def test_a_client_that_never_reads_is_held_back_and_others_are_served(self):
        server = self.start_checked("pier-kv")
        polite, greedy = self.connect(server), self.connect(server)
        self.ping(polite)
        before = server.memory()
        self.assertLess(flood(greedy, request(b"PING", bytes(1000)) * 1000), 64 * MIB)
        self.assertLess(server.memory() - before, 16 * MIB)
        self.ping(polite)
        reset(greedy)
        eventually(lambda: server.sockets() == 1)

    def test_tiny_replies_that_are_never_read_take_little_memory(self):
        server = self.start_checked("pier-kv")
        greedy = self.connect(server)
        self.ping(greedy)
        before = server.memory()
        flood(greedy, b"DEL a\n" * 10000)
        self.assertLess(server.memory() - before, 8 * MIB)

    def test_a_size_that_is_only_announced_takes_no_memory(self):
        server = self.start_checked("pier-kv")
        before = server.memory()
        for connection in [self.connect(server) for _ in range(4)]:
            connection.sendall(b"PING\r\n*1\r\n$%d\r\nsome" % MAX_REQUEST)
            self.assertEqual(connection.recv(1), b"+")
        self.ping(self.connect(server))
        self.assertLess(server.memory() - before, 16 * MIB)

    def test_the_timeout_drops_clients_that_stand_still_and_not_one_that_is_slow(self):
        server = self.start_checked("pier-kv", "--timeout", "1.5")
        slow = self.connect(server)
        slow.sendall(b"PING ")
        began = time.monotonic()
        silent, midway, deaf = (self.connect(server) for _ in range(3))
        midway.sendall(b"*2\r\n$3\r\nGE")
        deaf.sendall(request(b"SET", b"key", LARGE[:MIB]) + b"GET key\r\n" * 100)
        self.assertEqual(deaf.recv(1), b"+")
        word = bytearray()

        def is_alone():
            word.append(ord("w"))
            slow.sendall(b"w")
            return server.sockets() <= 1
        eventually(is_alone)
        self.assertGreaterEqual(time.monotonic() - began, 1.5)
        self.assertEqual((silent.recv(1), midway.recv(1)), (b"", b""))
        slow.sendall(b"\r\n")
        slow.shutdown(socket.SHUT_WR)
        self.assertEqual(read_all(slow), bulk(word))

    def test_an_interrupt_ends_it_with_connections_open(self):
        server = self.start("pier-kv")
        connection = self.connect(server)
        connection.sendall(b"SET key value\r\n*3\r\n$3\r\nSET\r\n$3\r\nke")
        self.assertEqual(connection.recv(1), b"+")
        server.interrupt()
        self.assertEqual(server.process.wait(TIMEOUT), 0)
        self.assertEqual(read_all(connection), OK[1:])


if __name__ == "__main__":
    main()
