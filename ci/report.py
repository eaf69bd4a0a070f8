"""Reads Meson's JSON logs, and prints the skips, the failures, a table and the totals.

usage: report.py RUNS STATUS NAME

RUNS is the file in which ci/test has recorded its runs, and STATUS is the exit status of ci/test. NAME is
the topic or case that was requested, or is empty.

Meson logs one result for each program. The results of the cases come from the program's output, in
cmocka's own format. cmocka's TAP output is not usable: it reports a skip as "not ok", prints a plan for
each group, and does not name the case that was running at a crash.
"""

import collections
import dataclasses
import json
import pathlib
import re
import sys
import textwrap
from collections.abc import Iterator

PASSED, FAILED, SKIPPED = OUTCOMES = "passed", "failed", "skipped"
START = re.compile(r"\[ RUN +\] (\S+)\n")
ENDINGS = {"OK": PASSED, "SKIPPED": SKIPPED, "FAILED": FAILED, "ERROR": FAILED}
LINES_SHOWN = 100


@dataclasses.dataclass(frozen=True)
class Run:
    part: str
    log_directory: str
    outcome: str  # Meson's exit status, or the reason why it was not run
    platform: str
    back_end: str  # empty for the checks of ci/checks, each of which counts as one case


@dataclasses.dataclass(frozen=True)
class Result:
    outcome: str
    program: str
    case: str  # empty if the result is for the whole program
    output: str


def cases_in(program: str, output: str) -> Iterator[tuple[Result, bool]]:
    """Yields each case that was started, and whether it finished."""
    pieces = START.split(output)
    for name, text in zip(pieces[1::2], pieces[2::2]):
        ending = re.search(rf"\[ +({'|'.join(ENDINGS)}) +\] {re.escape(name)}\b.*", text)
        if ending:
            yield Result(ENDINGS[ending[1]], program, name, text[:ending.end()]), True
        else:
            yield Result(FAILED, program, name, text), False


def results_of_program(line: str, is_check: bool, may_be_empty: bool) -> Iterator[Result]:
    entry = json.loads(line)
    program, outcome = entry["name"].split(" / ")[-1], entry["result"]
    output = entry["stdout"].replace("\r", "")
    how_it_ended = f"\nThe program ended with {outcome}, exit status {entry['returncode']}."
    outcomes = set()
    for result, has_ended in cases_in(program, output):
        outcomes.add(result.outcome)
        yield result if has_ended else dataclasses.replace(result, output=result.output + how_it_ended)
    if outcome not in ("OK", "SKIP"):
        if FAILED not in outcomes:  # for example, a sanitizer found a leak at exit
            yield Result(FAILED, program, "", output + how_it_ended)
    elif is_check or outcome == "SKIP":
        yield Result(PASSED if outcome == "OK" else SKIPPED, program, "", output)
    elif not outcomes and not (may_be_empty and "Running 0 test(s)" in output):
        yield Result(FAILED, program, "", output + "\nThe program reported no case.")


def results_of_run(run: Run, may_be_empty: bool) -> list[Result]:
    if not run.outcome.isdigit():
        return [Result(SKIPPED, "", "", f"skipped: {run.outcome}")]
    logs = pathlib.Path(run.log_directory).glob("*.json")
    results = [result for log in logs for line in log.read_text(encoding="utf-8").splitlines()
               for result in results_of_program(line, not run.back_end, may_be_empty)]
    if run.outcome != "0" and all(result.outcome != FAILED for result in results):
        results.append(Result(FAILED, "", "", f"Meson ended with status {run.outcome}; see above."))
    has_run = any(result.outcome != SKIPPED or not run.back_end for result in results)
    if not has_run and not may_be_empty:
        results.append(Result(FAILED, "", "", "No test ran."))
    return results


def print_skips(results: list[tuple[Run, Result]]) -> None:
    reasons: collections.Counter[tuple[str, str]] = collections.Counter()
    for run, result in results:
        if result.outcome == SKIPPED:
            reason = re.search(r"skipped: (?:\w+: )?(.*)", result.output)
            reasons[run.part, reason[1] if reason else "no reason was given"] += 1
    if reasons:
        print("\nSkipped:")
    for (part, why), count in sorted(reasons.items()):
        print(f"{count:6} in {part}: {why}")


def print_failure(run: Run, result: Result) -> None:
    print("\nFAILED:", ", ".join(filter(None, [result.case, result.program, run.platform, run.back_end])))
    lines = result.output.strip().splitlines()
    if len(lines) > LINES_SHOWN:
        lines[LINES_SHOWN // 2:-LINES_SHOWN // 2] = [f"... The whole log is in {run.log_directory}"]
    print(textwrap.indent("\n".join(lines), "    "))
    name = result.case or re.split("[ -]", result.program)[0]
    print(f"To run it again: ci/test {run.part} {name if run.back_end else ''}".rstrip())


def print_table(results: list[tuple[Run, Result]]) -> None:
    rows: dict[tuple[str, str], collections.Counter[str]] = collections.defaultdict(collections.Counter)
    for run, result in sorted(results, key=lambda each: not each[0].back_end):
        rows[run.platform, run.back_end][result.outcome] += 1
    width = max([len("Platform"), *(len(platform) for platform, _ in rows)])
    print(f"\n{'Platform':{width}}  Back end  Passed  Failed  Skipped")
    for (platform, back_end), count in rows.items():
        print(f"{platform:{width}}  {back_end:8}  {count[PASSED]:6}  {count[FAILED]:6}  {count[SKIPPED]:7}")
    print()


def main(runs_file: str, status: str, name: str) -> int:
    runs = [Run(*line.split("\t")) for line in pathlib.Path(runs_file).read_text().splitlines()]
    results = [(run, result) for run in runs for result in results_of_run(run, may_be_empty=bool(name))]
    totals = collections.Counter(result.outcome for _, result in results)
    print_skips(results)
    for run, result in results:
        if result.outcome == FAILED:
            print_failure(run, result)
    if status != "0":
        print(f"\nFAILED: ci/test stopped early, with status {status}.")
        totals[FAILED] += 1
    elif not results or (name and not any(each.program or each.outcome == FAILED for _, each in results)):
        print(f'\nFAILED: these parts have no topic or case called "{name}".')
        totals[FAILED] += 1
    print_table(results)
    print(", ".join(f"{totals[outcome]} {outcome}" for outcome in OUTCOMES))
    return 1 if totals[FAILED] else 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
