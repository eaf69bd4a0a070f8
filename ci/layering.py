"""Checks the direction of dependencies in src. docs/architecture.md explains the rules.

usage: layering.py [SOURCE_DIRECTORY]
"""

import graphlib
import pathlib
import re
import sys
from collections.abc import Iterator

# Each folder may use itself and the folders before it.
ORDER = ["base", "buf", "backend", "loop", "fs", "stream", "net", "process", "server"]
# These stand outside that order. Each may include itself and the folders listed, and may call any
# public function.
BACK_END = ["base", "buf", "backend"]
OUTSIDE = {"tls": ["base"], "sim": BACK_END, "unix": BACK_END, "win": BACK_END}
PLATFORMS = ["unix", "win"]
MOST_FILES = 25

Sources = dict[pathlib.PurePosixPath, str]


def read_sources(root: pathlib.Path) -> Sources:
    """The text of each file without its comments, by its path from the root."""
    return {
        pathlib.PurePosixPath(path.relative_to(root).as_posix()):
        re.sub(r"(?s)/\*.*?\*/", "", path.read_text(encoding="utf-8"))
        for path in sorted(root.rglob("*.[ch]"))
    }


def includes_of(text: str, sources: Sources) -> list[pathlib.PurePosixPath]:
    """native.h is left out: it stands for the OS's headers, and each platform folder has its own."""
    lines = re.findall(r'(?m)^\s*#\s*include\s*([<"])([^>"]+)', text)
    headers = [(mark, pathlib.PurePosixPath(name)) for mark, name in lines if name != "native.h"]
    return [header for mark, header in headers if mark == '"' or header in sources]


def may_use(user: pathlib.PurePosixPath, used: pathlib.PurePosixPath) -> bool:
    """Within one folder of the order, a subfolder may use its parents, and nothing else."""
    folder, other = user.parts[0], used.parts[0]
    if folder == other:
        return folder in OUTSIDE or user.is_relative_to(used.parent)
    return other in (OUTSIDE[folder] if folder in OUTSIDE else ORDER[:ORDER.index(folder)])


def wrong_includes(sources: Sources) -> Iterator[str]:
    for path, text in sources.items():
        for header in includes_of(text, sources):
            if header not in sources:
                yield f"{path} includes {header}, which is not a path from the top of src"
            elif not may_use(path, header):
                yield f"{path} must not include {header}"


def wrong_calls(sources: Sources) -> Iterator[str]:
    """A public header would otherwise let a folder call one that comes after it."""
    ordered = {path: text for path, text in sources.items() if path.parts[0] in ORDER}
    homes = {name: path for path, text in ordered.items()
             for name in re.findall(r"(?m)^\w[^\n(;=]*\b(pier_[a-z]\w*)\([^;{]*\)\n\{", text)}
    for path, text in ordered.items():
        for name in sorted(set(re.findall(r"\bpier_[a-z]\w*", text)) & homes.keys()):
            if not may_use(path, homes[name]):
                yield f"{path} must not call {name}(), which is in {homes[name]}"


def cycles(sources: Sources) -> Iterator[str]:
    """A header and the .c file of the same name count as one module."""
    modules: dict[str, set[str]] = {}
    for path, text in sources.items():
        module = str(path.with_suffix(""))
        used = {str(header.with_suffix("")) for header in includes_of(text, sources)}
        modules.setdefault(module, set()).update(used - {module})
    try:
        graphlib.TopologicalSorter(modules).prepare()
    except graphlib.CycleError as error:
        yield "these modules include each other: " + " -> ".join(reversed(error.args[1]))


def wrong_folders(root: pathlib.Path, sources: Sources) -> Iterator[str]:
    for folder in sorted({path.parent for path in sources}):
        count = sum(path.parent == folder and path.suffix == ".c" for path in sources)
        if count > MOST_FILES and str(folder) not in PLATFORMS:
            yield f"{folder} has {count} .c files, and may have {MOST_FILES}"
        if not (root / folder / "meson.build").exists():
            yield f"{folder} has no meson.build"


def faults_in(root: pathlib.Path) -> list[str]:
    sources = read_sources(root)
    strays = [path for path in sources if path.parts[0] not in [*ORDER, *OUTSIDE]]
    if strays or not sources:
        return [f"{path} is in no folder that ci/layering.py lists" for path in strays] or ["no sources"]
    return [*wrong_includes(sources), *wrong_calls(sources), *cycles(sources), *wrong_folders(root, sources)]


if __name__ == "__main__":
    source = pathlib.Path(sys.argv[1]) if sys.argv[1:] else pathlib.Path(__file__).parent.parent / "src"
    sys.exit("\n".join(faults_in(source)) or None)
