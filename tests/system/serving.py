"""What the tests of `selfwatch serve` share: a server on a free port, and a program that does as it is told."""
import collections
import contextlib
import fcntl
import http.client
import os
import re
import socket
import struct
import subprocess
import uuid
from pathlib import Path

import exports
import harness

QUICK = ["--interval", "100ms"]
RING_PID, RING_VERSION, RING_RULES = 24, 56, 1536  # offsets in struct sw_ring
SERIES = re.compile(r"(\w+)(?:\{(.*)\})? (\S+)")
LABEL = re.compile(r'(\w+)="((?:[^"\\]|\\["\\n])*)"(?:,|$)')
Reply = collections.namedtuple("Reply", "status headers body")
Series = collections.namedtuple("Series", "name labels value")


def parse_metrics(text):
    for line in text.split("\n")[:-1]:
        if not line.startswith("#"):
            name, labels, value = SERIES.fullmatch(line).groups()
            yield Series(name, {key: re.sub(r"\\(.)", r"\1", quoted) for key, quoted in LABEL.findall(labels or "")},
                         float(value))


def copy_of_ring(pid):
    (path,) = Path("/dev/shm").glob(f"selfwatch-ring-{pid}-*")
    ring = bytearray(path.read_bytes())
    struct.pack_into("<Q", ring, RING_VERSION, 0)
    return ring


class Server:
    def __init__(self, run):
        self.run = run
        found = harness.poll(lambda: re.search(r"http://(\[?([^\]/]+)\]?:(\d+))/", run.stderr), lambda: run.stderr)
        self.target, self.address = found[1], (found[2], int(found[3]))

    def get(self, path, method="GET", **headers):
        connection = http.client.HTTPConnection(*self.address, timeout=harness.PATIENCE_S)
        try:
            connection.request(method, path, headers=headers)
            reply = connection.getresponse()
            return Reply(reply.status, reply.headers, reply.read())
        finally:
            connection.close()

    def connect(self):
        return socket.create_connection(self.address, timeout=harness.PATIENCE_S)

    def series(self, name=None, /, **labels):
        """Those of one scrape that have these labels. Other tests' processes are in it too."""
        reply = self.get("/metrics")
        assert reply.status == 200, reply
        return [s for s in parse_metrics(reply.body.decode()) if name in (None, s.name)
                and all(s.labels.get(key) == str(value) for key, value in labels.items())]

    def value(self, name, /, **labels):
        found = self.series(name, **labels)
        assert len(found) <= 1, found
        return found[0].value if found else None

    def wait_for(self, wanted, name, /, **labels):
        harness.poll(lambda: self.value(name, **labels) == wanted,
                     lambda: f"{name}{labels} to be {wanted}, not {self.value(name, **labels)}")

    def children(self):
        with open(f"/proc/{self.run.process.pid}/task/{self.run.process.pid}/children") as file:
            return [int(word) for word in file.read().split()]


class Served:
    """A run of tests/programs/served.c."""

    def __init__(self, run):
        self.run = run
        self._lines = 0
        self.pid = self._next_number()

    def _next_number(self):
        self._lines += 1
        harness.poll(lambda: self.run.stdout.count("\n") >= self._lines, lambda: f"an answer\n{self.run.stderr}")
        return int(self.run.stdout.split()[-1])

    def tell(self, word):
        self.run.process.stdin.write(f"{word}\n".encode())
        self.run.process.stdin.flush()

    def do(self, word):
        self.tell(word)
        return self._next_number()


class Case(exports.Case):
    def serve(self, *options, listen="127.0.0.1:0", **popen):
        return Server(self.spawn(harness.SELFWATCH, "serve", "--listen", listen, *options, **popen))

    def served(self, server, *arguments, options=QUICK, program=harness.program("served")):
        """Starts the program, and waits until the server knows of it."""
        served = Served(self.start(program, *arguments, options=options))
        harness.poll(lambda: server.series("selfwatch_start_time_seconds", pid=served.pid), "the process to be served")
        return served

    @contextlib.contextmanager
    def forged_ring(self, pid, content, owner=None):
        """A file that looks like the ring of a live process."""
        path = Path(f"/dev/shm/selfwatch-ring-{pid}-{uuid.uuid4().hex[:8]}")
        with path.open("xb", buffering=0) as file:
            try:
                if owner:
                    os.fchown(file.fileno(), owner.pw_uid, owner.pw_gid)
                fcntl.flock(file, fcntl.LOCK_SH)
                file.write(content)
                yield file
            finally:
                path.unlink(missing_ok=True)

    def assert_promtool_accepts(self, *arguments, text=b""):
        done = subprocess.run(["promtool", *arguments], input=text, capture_output=True, timeout=120, check=False)
        self.assertEqual(done.returncode, 0, done.stdout + done.stderr)
