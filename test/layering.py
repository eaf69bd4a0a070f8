"""Checks that ci/layering.py finds each kind of fault, in small trees that have one."""

import pathlib
import subprocess
import sys
import tempfile
import unittest

CHECK = pathlib.Path(__file__).resolve().parent.parent / "ci/layering.py"
SOUND = {
    "base/list.h": "",
    "loop/op.h": '#include "base/list.h"\n',
    "loop/op.c": '#include "loop/op.h"\n/* #include "stream/stream.h", pier_read() */\n',
    "stream/stream.h": '#include "loop/op.h"\n',
    "stream/reader.c": "pier_op pier_read(pier_stream *stream,\n    void *into)\n{\n}\n",
    "stream/layer/layer.h": '#include "stream/stream.h"\n',
    "unix/epoll.c": '#include "base/list.h"\n',
}


def complaint(changes, without_build_file=None):
    with tempfile.TemporaryDirectory() as root:
        for name, text in (SOUND | changes).items():
            path = pathlib.Path(root, name)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text)
            if path.parent.name != without_build_file:
                (path.parent / "meson.build").touch()
        run = subprocess.run([sys.executable, "-B", CHECK, root], capture_output=True, text=True)
    assert (run.returncode != 0) == bool(run.stderr)
    return run.stderr


class Layering(unittest.TestCase):
    def test_a_sound_tree_passes(self):
        self.assertEqual(complaint({}), "")

    def test_a_folder_cannot_include_a_later_one(self):
        self.assertIn("loop/run.c must not include", complaint({"loop/run.c": '#include "stream/stream.h"'}))

    def test_a_folder_cannot_include_its_subfolder(self):
        self.assertIn("must not include", complaint({"stream/write.c": '#include "stream/layer/layer.h"'}))

    def test_a_back_end_cannot_include_the_loop(self):
        self.assertIn("unix/poll.c must not include", complaint({"unix/poll.c": '#include "loop/op.h"'}))

    def test_an_include_cannot_go_round_the_rules(self):
        for line in ['#include "../stream/stream.h"', "#include <stream/stream.h>",
                     "#include <../src/stream/stream.h>"]:
            self.assertIn("stream/stream.h", complaint({"loop/run.c": line}))

    def test_a_folder_cannot_call_a_later_one_through_a_public_header(self):
        self.assertIn("must not call pier_read()", complaint({"loop/run.c": "    pier_read(stream, into);"}))

    def test_a_folder_cannot_call_a_private_function_of_a_later_one(self):
        abort = {"stream/reads.c": "void pier__reads_abort(void)\n{\n}\n"}
        self.assertIn("must not call pier__reads_abort()",
                      complaint(abort | {"loop/run.c": "void pier__reads_abort(void);"}))

    def test_the_loop_cannot_call_the_simulator(self):
        simulator = {"sim/world.c": "void pier_sim_free(pier_sim *sim)\n{\n}\n"}
        self.assertIn("must not call pier_sim_free()",
                      complaint(simulator | {"loop/run.c": "pier_sim_free(sim);"}))

    def test_only_a_client_can_call_public_functions_from_outside_the_order(self):
        self.assertEqual(complaint({"tls/session.c": "pier_read(stream, into);"}), "")
        self.assertIn("must not call pier_read()", complaint({"unix/poll.c": "pier_read(stream, into);"}))

    def test_a_platform_function_is_called_through_a_header_below_the_loop(self):
        call = {"unix/thread.c": "void pier__sleep(void)\n{\n}\n", "loop/run.c": "pier__sleep();"}
        self.assertEqual(complaint(call | {"base/thread.h": "void pier__sleep(void);"}), "")
        self.assertIn("must not call pier__sleep()",
                      complaint(call | {"loop/run.h": "void pier__sleep(void);"}))

    def test_only_native_code_can_include_a_header_of_the_os(self):
        for header in ['"native.h"', "<windows.h>", "<sys/socket.h>"]:
            self.assertEqual(complaint({"backend/sockets/udp.c": f"#include {header}"}), "")
            self.assertIn("neither portable", complaint({"loop/run.c": f"#include {header}"}))
        self.assertEqual(complaint({"loop/run.c": "#include <stdint.h>\n#include <pier/loop.h>"}), "")

    def test_modules_cannot_include_each_other(self):
        cycle = {"loop/timer.h": "", "loop/timer.c": '#include "loop/op.h"'}
        self.assertEqual(complaint(cycle), "")
        self.assertIn("include each other", complaint(cycle | {"loop/op.c": '#include "loop/timer.h"'}))

    def test_only_a_platform_can_have_more_than_25_files(self):
        self.assertEqual(complaint({f"unix/{number}.c": "" for number in range(30)}), "")
        self.assertEqual(complaint({f"net/{number}.c": "" for number in range(25)}), "")
        self.assertIn("net has 26 .c files", complaint({f"net/{number}.c": "" for number in range(26)}))

    def test_a_folder_is_listed_and_has_a_build_file(self):
        self.assertIn("is in no folder", complaint({"util/misc.c": ""}))
        self.assertIn("layer has no meson.build", complaint({}, without_build_file="layer"))


unittest.main()
