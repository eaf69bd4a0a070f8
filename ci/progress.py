"""Shortens the output of `meson test` to a line for each test, and one for every 50 steps of the build.

Unrecognised lines, such as a compiler's errors, are passed through unchanged.
"""

import re
import signal
import sys

BUILD_STEP = re.compile(r"\[(\d+)/(\d+)\] ")
RESULT = re.compile(r" *(\d+/\d+) (?:\S+ / )?(.+?) +([A-Z]+) +([\d.]+)s\b")
# These lines are dropped, because ci/report.py prints the failures and the totals.
NOISE = re.compile(r"$|ninja: (Entering|no work)|>>> |Summary of Failures|Full log written|No suitable tests"
                   r"|(Ok|Expected Fail|Fail|Unexpected Pass|Skipped|Timeout): +\d")


def main() -> None:
    # Meson receives the signal too, stops its tests, and then closes this script's input.
    for number in signal.SIGINT, signal.SIGTERM:
        signal.signal(number, signal.SIG_IGN)
    shown = set()
    for raw in sys.stdin.buffer:
        line = raw.decode(errors="replace").rstrip()
        if step := BUILD_STEP.match(line):
            if int(step[1]) % 50 == 0:
                print(f"   building, {step[1]} of {step[2]}", flush=True)
        elif result := RESULT.match(line):
            if result[1] not in shown:  # Meson repeats each failure at the end
                print(f"{result[1]:>10} {result[2]:<34} {result[3]:<8} {float(result[4]):5.1f} s", flush=True)
            shown.add(result[1])
        elif not NOISE.match(line):
            print(line, flush=True)


if __name__ == "__main__":
    main()
