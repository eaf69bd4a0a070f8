"""Runs a command on each of the project's sources in a Meson build, with its compiler flags.

usage: each_source.py BUILD_DIRECTORY COMMAND...

If the variable ONLY is set, it is a regular expression that a source's path must match.
In the command, {} stands for the source, and the flags are appended. Only failures are shown.
"""

import concurrent.futures
import json
import os
import pathlib
import re
import shlex
import subprocess
import sys

GCC_ONLY = {"-mstringop-strategy=libcall"}
# pier's integer constants are enums, and with -Wconversion recent versions of clang warn when an enum is
# combined with a double.
FOR_CLANG = ["-Wno-enum-float-conversion"]


def flags_by_source(build: pathlib.Path) -> dict[str, list[str]]:
    """Returns each source's flags. A source that is compiled twice, as the library's are, appears once."""
    found: dict[str, list[str]] = {}
    for entry in json.loads((build / "compile_commands.json").read_text()):
        path = pathlib.Path(entry["file"])
        # The benchmarks' one C++ file is mostly Asio's templates, and is built only on request.
        is_checked = path.suffix == ".c" or (path.suffix == ".cpp" and "bench" not in path.parts)
        if is_checked and "subprojects" not in path.parts:
            words = shlex.split(entry["command"])
            first_flag = next(i for i, word in enumerate(words) if word.startswith("-"))
            flags = words[first_flag:words.index("-MD")]
            found.setdefault(entry["file"], [flag for flag in flags if flag not in GCC_ONLY] + FOR_CLANG)
    return found


def main() -> int:
    build, command = pathlib.Path(sys.argv[1]), sys.argv[2:]
    only = re.compile(os.environ.get("ONLY", ""))
    sources = {name: flags for name, flags in flags_by_source(build).items() if only.search(name)}

    def passes(source: str) -> bool:
        words = [source if word == "{}" else word for word in command] + sources[source]
        result = subprocess.run(words, cwd=build, capture_output=True, text=True, check=False)
        if result.returncode != 0:
            print(result.stdout + result.stderr, end="", flush=True)
        return result.returncode == 0

    with concurrent.futures.ThreadPoolExecutor(os.cpu_count()) as pool:
        results = list(pool.map(passes, sources))
    return 0 if results and all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
