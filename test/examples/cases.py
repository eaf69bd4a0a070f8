"""Runs a script's unittest cases, and prints their results as cmocka does, for ci/report.py to read.

If PIER_TEST_CASE is set, only the case of that name runs.
"""

import os
import sys
import traceback
import unittest


def name_of(test: unittest.TestCase) -> str:
    return test.id().rpartition(".")[2]


class Result(unittest.TestResult):
    running = False
    ending = ""

    def startTest(self, test: unittest.TestCase) -> None:
        super().startTest(test)
        self.running, self.ending = True, "[       OK ]"
        print(f"[ RUN      ] {name_of(test)}", flush=True)

    def stopTest(self, test: unittest.TestCase) -> None:
        super().stopTest(test)
        self.running = False
        print(f"{self.ending} {name_of(test)}", flush=True)

    def addError(self, test: unittest.TestCase, err: tuple) -> None:
        super().addError(test, err)
        self.ending = "[  FAILED  ]"
        print(test, "".join(traceback.format_exception(*err)), sep="\n", flush=True)

    addFailure = addError

    def addSubTest(self, test: unittest.TestCase, subtest: unittest.TestCase, err: "tuple | None") -> None:
        if err:
            self.addError(subtest, err)

    def addSkip(self, test: unittest.TestCase, reason: str) -> None:
        self.ending = "[  SKIPPED ]"
        if self.running:
            print(f"skipped: {reason}", flush=True)
        else:  # the set-up of a class or a module has skipped all of its cases
            print(f"[ RUN      ] set_up\nskipped: {reason}\n{self.ending} set_up", flush=True)


def main() -> None:
    loader = unittest.TestLoader()
    if chosen := os.environ.get("PIER_TEST_CASE"):
        loader.testNamePatterns = [f"*.{chosen}"]
    suite = loader.loadTestsFromModule(sys.modules["__main__"])
    print(f"[==========] Running {suite.countTestCases()} test(s).", flush=True)
    sys.exit(0 if suite.run(Result()).wasSuccessful() else 1)
