"""Tests pier's framing against Netty's codecs, in both directions.

frame_peer.c and NettyPeer.java send the same frames to each other, and save the frames that they receive.
Only this script knows the expected frames, so a bug in writing cannot hide a matching bug in reading.
"""

import concurrent.futures
import os
import pathlib
import random
import shutil
import socket
import subprocess
import sys
import tempfile
import time
import unittest

from harness import MIB, TIMEOUT, Case, main, skip_without

JARS = [f"/usr/share/java/{name}.jar" for name in (
    "netty-buffer", "netty-codec", "netty-common", "netty-resolver", "netty-transport", "jctools-core",
    "protobuf")]
QUICK_START = ["-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-XX:-UsePerfData"]

DATA = random.Random(6).randbytes(2 * MIB + 100)
TEXT = DATA.replace(b"\n", b"\r")
SIZES = [0, 1, 127, 128, 255, 256, 16383, 16384, 65535, 65536, MIB + 1, 0]
WAYS_TO_WRITE = 4  # frame_peer.c cycles through them


def frames(sizes, source=DATA):
    return [source[way:way + size] for size in sizes for way in range(WAYS_TO_WRITE)]


def lines(sizes):
    """Returns lines of any bytes except LF. A CR may be in a line, but not at its end."""
    return [line and line[:-1] + b"." for line in frames(sizes, TEXT)]


def drip(source, destination):
    """Forwards a stream one byte at a time, and returns the forwarded bytes."""
    destination.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    passed = bytearray()
    try:
        while byte := source.recv(1):
            destination.sendall(byte)
            passed += byte
            time.sleep(0.0002)
    finally:
        destination.shutdown(socket.SHUT_WR)
    return passed


class Interop(Case):
    netty = None

    def converse(self, kind, sent, dripping=False, **settings):
        """Returns the frames that each side received, keyed by the side's name."""
        temporary = tempfile.TemporaryDirectory()
        self.addCleanup(temporary.cleanup)
        directory = pathlib.Path(temporary.name)
        for folder in "send", "pier", "netty":
            (directory / folder).mkdir()
        for number, frame in enumerate(sent):
            (directory / "send" / str(number)).write_bytes(frame)

        arguments = [str(directory), kind, *(f"{name}={value:d}" for name, value in settings.items())]
        pier = self.start("frame-peer", *arguments)
        with socket.create_server(("127.0.0.1", 0)) as middle:
            port = middle.getsockname()[1] if dripping else pier.port
            print(port, *arguments, sep="\t", file=self.netty.stdin, flush=True)
            try:
                wires = self.stand_between(middle, pier) if dripping else None
            finally:
                outcome = self.netty.stdout.readline()
        self.assertEqual(outcome, "done\n")
        self.assertEqual(pier.process.wait(TIMEOUT), 0)
        if wires and kind != "protobuf":
            self.assertEqual(*wires, "the two wrote the same frames differently")
        return {side: [file.read_bytes()
                       for file in sorted((directory / side).iterdir(), key=lambda file: int(file.name))]
                for side in ("pier", "netty")}

    @staticmethod
    def stand_between(listener, pier):
        listener.settimeout(TIMEOUT)
        with listener.accept()[0] as to_netty, pier.connect() as to_pier:
            to_netty.settimeout(TIMEOUT)
            with concurrent.futures.ThreadPoolExecutor() as pool:
                return list(pool.map(drip, (to_netty, to_pier), (to_pier, to_netty)))

    def assert_frames(self, side, kept, expected):
        self.assertEqual(list(map(len, kept)), list(map(len, expected)), f"the sizes that {side} read")
        for number, frame in enumerate(kept):
            self.assertTrue(frame == expected[number], f"{side} read {frame[:60]} as frame {number}")

    def assert_both_read(self, kind, sent, expected=None, **settings):
        for side, kept in self.converse(kind, sent, **settings).items():
            self.assert_frames(side, kept, expected or sent)


class Lines(Interop):
    def test_lines_end_with_lf(self):
        self.assert_both_read("line", lines(SIZES))

    def test_lines_end_with_crlf(self):
        self.assert_both_read("line", lines(SIZES) + frames([1, 2], b"\r" * 5), crlf=True)

    def test_either_ending_can_be_kept(self):
        sent = lines([0, 1, 128])
        for end in b"\n", b"\r\n":
            self.assert_both_read("line", sent, [line + end for line in sent],
                                  crlf=end != b"\n", keep_end=True)

    def test_lines_can_come_a_byte_at_a_time(self):
        self.assert_both_read("line", lines([0, 1, 20]), crlf=True, dripping=True)


class LengthFields(Interop):
    def check(self, width, order="big", offset=0, adjustment=0, strip=0, sizes=SIZES, dripping=False):
        """Sends a body of each of the `sizes` that the layout allows.

        It also sends the smallest body, and the largest body if the length field is short.
        """
        least, most = max(0, adjustment, strip - offset - width), 256**width - 1 + adjustment
        sizes = [size for size in sizes if least <= size <= most] + [least] + ([most] if width < 3 else [])
        sent = frames(offset + size for size in sizes)
        on_the_wire = [frame[:offset] + (len(frame) - offset - adjustment).to_bytes(width, order)
                       + frame[offset:] for frame in sent]
        self.assert_both_read("length", sent, [frame[strip:] for frame in on_the_wire], width=width,
                              little_endian=order == "little", offset=offset, adjustment=adjustment,
                              strip=strip, dripping=dripping)

    def test_big_endian_fields_of_each_width_that_netty_has(self):
        for width in 1, 2, 3, 4, 8:
            with self.subTest(width):
                self.check(width, strip=width)

    def test_little_endian_fields_of_each_width_that_netty_has(self):
        for width in 2, 3, 4, 8:
            with self.subTest(width):
                self.check(width, "little", strip=width)

    def test_the_field_can_stay_on_the_frame(self):
        self.check(2)

    def test_the_field_can_count_itself(self):
        self.check(4, adjustment=-4, strip=4)

    def test_the_field_can_follow_a_header_and_count_it(self):
        self.check(3, offset=2, adjustment=-5)

    def test_the_field_can_leave_out_a_header_behind_it(self):
        self.check(3, "little", adjustment=1, strip=4)

    def test_part_of_a_header_can_be_stripped(self):
        self.check(2, offset=3, adjustment=2, strip=1)

    def test_a_header_can_come_a_byte_at_a_time(self):
        self.check(4, "little", offset=2, adjustment=-6, strip=3, sizes=[1, 20], dripping=True)


class Varints(Interop):
    def assert_answers(self, pairs, **settings):
        """Each pair is an UninterpretedOption in protobuf's text format, and pier's expected reply."""
        kept = self.converse("protobuf", [asked.encode() for asked, _ in pairs], **settings)
        self.assert_frames("netty", kept["netty"], [answer.encode() for _, answer in pairs])

    @staticmethod
    def string(size):
        text = DATA[:size].hex()[:size]
        return f'string_value: "{text}"', f'string_value: "{text[::-1]}"'

    EVERY_FIELD = ('name { name_part: "pier" is_extension: false } '
                   'name { name_part: "net.ty" is_extension: true } '
                   'positive_int_value: 299 negative_int_value: -300 double_value: -2.5 '
                   r'string_value: "\000\n\377"',
                   'identifier_value: "pier.(net.ty)" '
                   'positive_int_value: 300 negative_int_value: -299 double_value: -1.25 '
                   r'string_value: "\377\n\000"')

    def test_lengths_of_one_to_four_bytes(self):
        self.assert_both_read("varint", frames(SIZES + [2**21 - 1, 2**21]))

    def test_a_length_can_come_a_byte_at_a_time(self):
        self.assert_both_read("varint", frames([0, 1, 128]), dripping=True)

    def test_protobuf_messages_are_taken_apart_and_answered(self):
        # Adding 1 to each of these values makes its varint longer, except that the last fills all 64 bits.
        positive = [2**bits - 1 for bits in range(7, 64, 7)] + [2**64 - 2]
        self.assert_answers([
            self.EVERY_FIELD,
            *[(f"positive_int_value: {n}", f"positive_int_value: {n + 1}") for n in positive],
            *[(f"negative_int_value: {n}", f"negative_int_value: {n + 1}") for n in (-1, -2**63)],
        ])

    def test_protobuf_messages_of_every_size_are_answered(self):
        # With its key and length prefix, these strings make messages of 127, 128, 16383 and 16384 bytes.
        self.assert_answers([("", ""), *map(self.string, [0, 125, 126, 16380, 16381, MIB]), ("", "")])

    def test_protobuf_messages_can_come_a_byte_at_a_time(self):
        self.assert_answers([self.EVERY_FIELD, ("", ""), self.string(126)], dripping=True)


def setUpModule():
    classes = tempfile.TemporaryDirectory()
    unittest.addModuleCleanup(classes.cleanup)
    class_path = ["-cp", os.pathsep.join([classes.name, *JARS])]
    subprocess.run(["javac", *("-J" + option for option in QUICK_START), "-Xlint:all", "-Werror", *class_path,
                    "-d", classes.name, pathlib.Path(__file__).with_name("NettyPeer.java")], check=True)
    Interop.netty = subprocess.Popen(["java", *QUICK_START, *class_path, "NettyPeer"], text=True,
                                     stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    unittest.addModuleCleanup(Interop.netty.communicate)
    unittest.addModuleCleanup(Interop.netty.kill)


if __name__ == "__main__":
    try:
        skip_without([name for name in ("javac", "java") if not shutil.which(name)]
                     + [jar for jar in JARS if not os.path.exists(jar)])
    except unittest.SkipTest as reason:
        print(f"skipped: {reason}")
        sys.exit(77)  # which Meson shows as a skip
    main()
