"""Puts faults into a copy of the library, one at a time, and shows which tests catch each.

usage: planted.py TREE BUILD
"""

import collections
import os
import pathlib
import re
import subprocess
import sys

Fault = collections.namedtuple("Fault", "name file right wrong topic")

FAULTS = [
    Fault("A timed-out operation gets no callback", "loop/op.c",
          "    if (op->cb) {", "    if (op->cb && op->status != PIER_TIMED_OUT) {", "cancel"),
    Fault("A close calls back twice", "loop/handle.c",
          "    if (cb)\n", "    for (int i = 0; cb && i < 2; i++)\n", "close"),
    Fault("A timer for the past calls back inside its start", "loop/timer.c",
          "    return loop ? pier_timer_at(",
          "    if (loop && cb && after <= 0)\n"
          "        return cb(user, &(pier_result){.op = 1, .loop = loop}), 1;\n"
          "    return loop ? pier_timer_at(", "timer"),
    Fault("A timer fires 200 microseconds early", "loop/timer.c",
          "pier_time now = pier_now(loop);", "pier_time now = pier_now(loop) + 200000;", "timer"),
    Fault("Bytes that beat a cancel are lost", "stream/reader.c",
          "got == op->size : got > 0)", "got == op->size : got > 0 && !pier__op_interrupted(op))", "cancel"),
    Fault("A stale id reaches the slot's next operation", "loop/op.c",
          "return pier__op_id(op) == id && op->state", "return op->state", "cancel"),
    Fault("A handle is freed before its last operation", "loop/handle.c",
          "    if (handle->use_count == 0)\n        pier__handle_type_of(handle)->close(handle);",
          "    if (handle->use_count <= 1) {\n        handle->use_count = 0;\n"
          "        pier__handle_type_of(handle)->close(handle);\n    }", "close"),
    Fault("Writes go on behind one that failed", "stream/writer.c",
          "    writer->stream->write_status = (int16_t)later_status;\n", "", "write"),
    Fault("A short write counts one byte too many", "stream/writer.c",
          "        if (writer->sent < op->size)\n            break;",
          "        if (writer->sent + 1 < op->size && share > 0)\n"
          "            subtract_queued(writer, op, 1), writer->sent++;\n"
          "        if (writer->sent < op->size)\n            break;", "write"),
    Fault("A cancelled accept leaks its stream", "net/listener.c",
          "op->data && op->status != PIER_OK)\n",
          "op->data && op->status != PIER_OK && op->status != PIER_CANCELLED)\n", "cancel_open"),
    Fault("A cancel breaks through a shield", "task/task.c",
          "awaited && !task->is_shielded && ", "awaited && ", "task"),
    Fault("A scope closes its handles before its members end", "loop/scope.c",
          "    if (!pier__scope_settle(scope) ||\n",
          "    pier__owned_handles_close(&scope->handles, false, on_handle_closed, scope);\n"
          "    if (!pier__scope_settle(scope) ||\n", "scope_handles"),
    Fault("A scope closes the scopes inside it before its other members end", "loop/scope.c",
          "if (pier__list_empty(&scope->members) && (scope->reason", "if ((scope->reason", "scope"),
]

LONGEST_RUN = 90


def complaint(program):
    """How a test program failed, or None if it passed."""
    try:
        run = subprocess.run([program.resolve()], cwd=build, capture_output=True, timeout=LONGEST_RUN,
                             env=os.environ | {"PIER_MODEL_ON": "sim"})
        output, passed = run.stdout + run.stderr, run.returncode == 0
    except subprocess.TimeoutExpired as hang:
        output, passed = (hang.stdout or b"") + (hang.stderr or b""), False
    if passed:
        return None
    # A crash or a hang names no case, so that is the last to have begun.
    clues = [(r"Seed \d+ failed: .*", 0), (r"\[  FAILED  \] (\w+)$", 0), (r"\[ RUN +\] (\w+)", -1)]
    for pattern, which in clues:
        if found := re.findall(pattern, output.decode(errors="replace"), re.MULTILINE):
            return found[which]
    sys.exit(f"{program} did not start")


def judge(topics):
    targets = ["test/model/model"] + [f"test/{topic}" for topic in topics]
    made = subprocess.run(["ninja", "-C", build, *targets], capture_output=True, text=True)
    if made.returncode:
        sys.exit(made.stdout)
    return {target: complaint(build / target) for target in targets}


def is_caught(fault):
    source = tree / "src" / fault.file
    text = source.read_text()
    if text.count(fault.right) != 1:
        sys.exit(f'{fault.file} has changed: find a new place for "{fault.name}"')
    source.write_text(text.replace(fault.right, fault.wrong))
    try:
        complaints = judge([fault.topic])
    finally:
        source.write_text(text)
    print(fault.name)
    for target, what in complaints.items():
        print(f"    {target}: {what or 'passes'}", flush=True)
    return any(complaints.values())


tree, build = map(pathlib.Path, sys.argv[1:])
unprovoked = judge(sorted({fault.topic for fault in FAULTS}))
if any(unprovoked.values()):
    sys.exit(f"The tests fail with no fault put in: {unprovoked}")
caught = sum(map(is_caught, FAULTS))
print(f"{caught} of {len(FAULTS)} caught")
sys.exit(caught < len(FAULTS))
