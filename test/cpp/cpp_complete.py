"""Checks that pier.hpp has a named form of every start function and every close function."""

import pathlib
import re
import sys
import unittest

ROOT = pathlib.Path(__file__).resolve().parent.parent.parent
sys.path.append(str(ROOT / "test/examples"))
import cases  # noqa: E402

# pier::job() calls pier_job_start_with(), because the job and the callback need different pointers.
REPLACED = {"pier_job_start"}


def code_of(pattern):
    text = "".join(path.read_text(encoding="utf-8") for path in ROOT.glob(pattern))
    return re.sub(r"(?s)/\*.*?\*/", "", text)


class Complete(unittest.TestCase):
    def test_no_start_function_is_missing(self):
        start = r"API\s+pier_(?:op|status)\s+(\w+)\([^;]*pier_cb\s+\*\w+,\s+void\s+\*\w+\);"
        starts = set(re.findall(start, code_of("include/pier/*.h")))
        self.assertLessEqual({"pier_read", "pier_close", "pier_tls_accept"} | REPLACED, starts)
        wrapped = set(re.findall(r"\bpier_\w+", code_of("include/pier/cpp/*.hpp")))
        self.assertEqual(starts - wrapped - REPLACED, set())


cases.main()
