"""Tests pier-run --pty with Wine's desktop process, which ci/wine disables for the other tests.

All programs in a Wine prefix share the desktop, so no other test may run at the same time.
"""

import os
import subprocess

from harness import PROGRAMS, TIMEOUT, Case, command, main

CHILD = str(PROGRAMS.parent / "test/child.exe")


class WithDesktop(Case):
    def start(self, *arguments, stderr):
        process = subprocess.Popen(command("pier-run", "--pty", *arguments), stdin=subprocess.PIPE,
                                   stdout=subprocess.PIPE, stderr=stderr, bufsize=0,
                                   env={**os.environ, "WINEDLLOVERRIDES": "explorer.exe=b"})
        self.addCleanup(process.wait)
        self.addCleanup(process.kill)
        return process

    def test_a_command_that_exits_at_once_leaves_nothing_that_holds_standard_error(self):
        process = self.start("cmd", "/c", "exit 3", stderr=subprocess.PIPE)
        self.assertEqual(process.communicate(b"a\n", TIMEOUT)[1], b"")
        self.assertEqual(process.returncode, 3)

    def test_the_output_ends_while_another_terminal_is_in_use(self):
        processes = []
        for _ in range(2):
            processes.append(self.start(CHILD, "lines", stderr=subprocess.DEVNULL))
            processes[-1].stdin.write(b"a\n")
            self.await_word(processes[-1].stdout.fileno(), b"length=1,")
        for process in processes:
            self.assertIn(b"ended", process.communicate(timeout=TIMEOUT)[0])
            self.assertEqual(process.returncode, 0)


if __name__ == "__main__":
    main()
