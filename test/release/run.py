"""Runs a release's frozen program, and checks that the frozen programs use every public name.

usage: run.py PROGRAM [LAUNCHER]
"""

import pathlib
import re
import subprocess
import sys
import tempfile
import unittest

HERE = pathlib.Path(__file__).resolve().parent
sys.path.append(str(HERE.parent / "examples"))
import cases  # noqa: E402
from certificates import Certificates  # noqa: E402

# These macros are only for the headers' own use.
INTERNAL = re.compile(r"PIER_(\w+_)?(H|API)|PIER_PRINTF")


def names_in(paths):
    code = "".join(path.read_text(encoding="utf-8") for path in paths)
    return set(re.findall(r"\b(?:pier|PIER)_\w+", re.sub(r"(?s)/\*.*?\*/", "", code)))


class Release(unittest.TestCase):
    def test_its_program_runs_to_its_end(self):
        with tempfile.TemporaryDirectory() as directory:
            Certificates(directory)
            run = subprocess.run([*sys.argv[2:], pathlib.Path(sys.argv[1]).resolve()], cwd=directory,
                                 stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=100)
        self.assertEqual((run.returncode, run.stdout), (0, "toured\n"), run.stderr)

    def test_every_public_name_is_in_a_frozen_program(self):
        public = names_in(HERE.parent.parent.glob("include/**/*.h"))
        unused = public - names_in(HERE.glob("*/*.[ch]"))
        self.assertEqual({name for name in unused if not INTERNAL.fullmatch(name)}, set())


cases.main()
