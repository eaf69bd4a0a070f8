"""Checks that a listing can name every operation and handle.

Each type in src must have a name. Each start function of the headers must be called by the test of the names,
and be in the table of docs/diagnostics.md.
"""

import pathlib
import re
import sys

ROOT = pathlib.Path(__file__).resolve().parent.parent
TYPE = re.compile(r"(?s)const pier__(?:op|work_op|write|handle|queued_handle)_type (\w+) =\s*(\{.*?\});")
START = re.compile(r"API pier_op\s+(\w+)\([^)]*pier_cb\s+\*cb,\s+void\s+\*user\)")


def text_of(path):
    return (ROOT / path).read_text(encoding="utf-8")


types = [(path, *found) for path in sorted(ROOT.glob("src/**/*.c")) for found in TYPE.findall(text_of(path))]
starts = START.findall("".join(map(text_of, ROOT.glob("include/pier/*.h"))))
faults = [f"{path.relative_to(ROOT)}: {name} has no name"
          for path, name, body in types if not re.search(r'\.name = "[a-z_]+"', body)]
tests = "".join(text_of(f"test/conformance/inspect/inspect_{topic}.c") for topic in ["kinds", "tls"])
faults += [f"no test of the kinds calls {name}" for name in starts if f"{name}(" not in tests]
faults += [f"docs/diagnostics.md lacks {name}"
           for name in starts if f"`{name}`" not in text_of("docs/diagnostics.md")]
sys.exit("\n".join(faults) or (None if types and starts else "nothing was found"))
