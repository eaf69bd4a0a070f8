"""Starts the servers on the loopback interface, and reads their CPU and memory use."""

import contextlib
import grp
import os
import pwd
import re
import socket
import subprocess
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

HOST = "127.0.0.1"
PATIENCE = 30  # seconds

# Without a master process, nginx runs as a single worker under the current user. The configuration names a
# user only because nginx, when run as root, looks up its default user, whose group does not exist on every
# system.
NGINX_CONFIGURATION = """
load_module "{peers}/lib/nginx/modules/ngx_stream_module.so";
user {user} {group};
daemon off;
master_process off;
pid nginx.pid;
events {{}}
stream {{
    server {{
        listen {host}:{port};
        proxy_pass {host}:{target};
        proxy_buffer_size {buffer};
    }}
}}
"""


class Failure(Exception):
    """A row could not be measured."""


def require(condition: object, what: str) -> None:
    if not condition:
        raise Failure(what)


def output_of(*command: object) -> str:
    done = subprocess.run([str(word) for word in command], capture_output=True, text=True, timeout=PATIENCE)
    require(done.returncode == 0, f"{command[0]}: {done.stdout}{done.stderr}")
    return done.stdout + done.stderr


@contextlib.contextmanager
def on_core(core: int) -> Iterator[None]:
    """Pins this process, and the processes that it starts meanwhile, to one core under SCHED_BATCH."""
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {core})
    os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))
    try:
        yield
    finally:
        os.sched_setscheduler(0, os.SCHED_OTHER, os.sched_param(0))
        os.sched_setaffinity(0, cores)


def two_cores() -> tuple[int, int]:
    """Returns a core for the servers and a core for the load. With only one core, they are equal."""
    cores = os.sched_getaffinity(0)
    return max(cores), min(cores)


def free_port() -> int:
    with socket.create_server((HOST, 0)) as listener:
        return int(listener.getsockname()[1])


@dataclass(frozen=True)
class Server:
    pid: int
    port: int
    log: Path

    def first_line(self) -> str:
        give_up = time.monotonic() + PATIENCE
        while "\n" not in (text := self.log.read_text()):
            require(time.monotonic() < give_up, "a server said nothing")
            time.sleep(0.01)
        return text.splitlines()[0]

    def connect(self) -> socket.socket:
        return socket.create_connection((HOST, self.port), timeout=PATIENCE)

    def cpu(self) -> float:
        """Returns the CPU time of all the server's threads in seconds, with nanosecond resolution."""
        tasks = Path(f"/proc/{self.pid}/task").iterdir()
        return sum(int((task / "schedstat").read_text().split()[0]) for task in tasks) / 1e9

    def memory(self, field: str) -> int:
        """Returns a field of /proc/PID/status, in KiB."""
        return int(Path(f"/proc/{self.pid}/status").read_text().split(f"{field}:")[1].split()[0])

    def is_listening(self) -> bool:
        """Checks /proc and does not connect, because a proxy would forward the connection."""
        descriptors = {os.path.realpath(link) for link in Path(f"/proc/{self.pid}/fd").iterdir()}
        rows = [row.split() for row in Path("/proc/net/tcp").read_text().splitlines()[1:]]
        return any(row[1].endswith(f":{self.port:04X}") and row[3] == "0A"
                   and f"/proc/{self.pid}/fd/socket:[{row[9]}]" in descriptors for row in rows)


class Programs(contextlib.ExitStack):
    """A context manager that starts programs, and stops them on exit."""

    def __init__(self, build: Path, peers: Path) -> None:
        super().__init__()
        self.build, self.peers = build, peers

    def versions(self) -> str:
        with self:
            backend = re.findall(r"\((\w+)\)", self.kv().first_line())[0]
        redis = re.findall(r"v=(\S+)", output_of(self.peers / "bin/redis-server", "--version"))[0]
        nginx = re.findall(r"nginx/(\S+)", output_of(self.peers / "sbin/nginx", "-v"))[0]
        return f"pier on {backend} beside Redis {redis} and nginx {nginx}"

    def kv(self) -> Server:
        port = free_port()
        return self._start(self._directory(), port, self.build / "examples/pier-kv", "--port", port)

    def proxy(self, target: int, *options: object) -> Server:
        port = free_port()
        return self._start(self._directory(), port, self.build / "examples/pier-proxy", "--port", port,
                           "--to", f"{HOST}:{target}", *options)

    def paced(self, target: int, rate: int) -> Server:
        port = free_port()
        return self._start(self._directory(), port, self.build / "bench/pier-paced", port, target, rate)

    def redis(self) -> Server:
        port = free_port()
        return self._start(self._directory(), port, self.peers / "bin/redis-server", "--bind", HOST,
                           "--port", port, "--save", "", "--appendonly", "no")

    def nginx(self, target: int, buffer: str) -> Server:
        home, port = self._directory(), free_port()
        (home / "nginx.conf").write_text(NGINX_CONFIGURATION.format(
            peers=self.peers, user=pwd.getpwuid(os.getuid()).pw_name, group=grp.getgrgid(os.getgid()).gr_name,
            host=HOST, port=port, target=target, buffer=buffer))
        return self._start(home, port, self.peers / "sbin/nginx", "-p", home, "-c", "nginx.conf",
                           "-e", "stderr")

    def _directory(self) -> Path:
        return Path(self.enter_context(tempfile.TemporaryDirectory(prefix="pier-bench-")))

    def _start(self, home: Path, port: int, *command: object) -> Server:
        with (home / "log").open("w") as log:
            process = subprocess.Popen([str(word) for word in command], cwd=home, stdin=subprocess.DEVNULL,
                                       stdout=log, stderr=log)
        self.callback(process.wait)
        self.callback(process.kill)
        server = Server(process.pid, port, home / "log")
        give_up = time.monotonic() + PATIENCE
        while process.poll() is None and time.monotonic() < give_up:
            with contextlib.suppress(OSError):  # a file descriptor may close while it is being read
                if server.is_listening():
                    return server
            time.sleep(0.01)
        raise Failure(f"{command[0]} did not start: {server.log.read_text()}")
