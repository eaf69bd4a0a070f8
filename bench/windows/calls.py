"""Counts a program's calls into the OS, from Wine's relay trace."""

import re
import time
from collections import Counter, defaultdict
from typing import TextIO

# On Windows, these calls stay in user mode: the clock if it is based on the TSC, the heap unless it grows
# or shrinks, and locks and wake-ups unless threads contend. Every other call counts as a system call.
USER_MODE = {
    "GetLastError", "SetLastError", "WSAGetLastError", "QueryPerformanceCounter",
    "RtlEnterCriticalSection", "RtlLeaveCriticalSection", "RtlWakeConditionVariable",
    "RtlAcquireSRWLockExclusive", "RtlReleaseSRWLockExclusive",
    "malloc", "calloc", "realloc", "free",
}

LINE = re.compile(r"^(\w+):(Call|Ret) +(\w+)\.(\w+)\(", re.MULTILINE)
QUIET_SECONDS = 0.01


class Trace:
    def __init__(self, file: TextIO) -> None:
        self.file = file
        self.depths: defaultdict[str, int] = defaultdict(int)  # each thread's call depth

    def read_until_quiet(self) -> str:
        text = ""
        while True:
            time.sleep(QUIET_SECONDS)
            if not (more := self.file.read()):
                return text
            text += more

    def take_calls(self) -> Counter[str]:
        """Waits until the program is idle, and counts its calls. Wine's own nested calls are left out."""
        calls: Counter[str] = Counter()
        for thread, event, library, name in LINE.findall(self.read_until_quiet()):
            if name == "BaseThreadInitThunk":  # the whole thread runs inside this call
                continue
            if event == "Call" and self.depths[thread] == 0 and (library != "msvcrt" or name in USER_MODE):
                calls[name] += 1
            self.depths[thread] += 1 if event == "Call" else -1
        return calls
