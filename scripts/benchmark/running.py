"""What the sections share: the build's paths, and running programs bare or watched."""
import contextlib
import json
import os
import re
import resource
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

BUILD = Path(__file__).resolve().parents[2] / "build"
SELFWATCH = BUILD / "selfwatch"
PROGRAMS = BUILD / "tests/bench"
CORES = sorted(os.sched_getaffinity(0))
PATIENCE_S = 120
MIB = 1 << 20
ENVIRONMENT = {name: value for name, value in os.environ.items()
               if not name.startswith("SELFWATCH_") and name != "LD_PRELOAD"}
ENVIRONMENT |= {"BENCH_PROGRAMS": str(PROGRAMS), "PATH": f"{os.environ['PATH']}:/usr/sbin"}
OUTPUT = "out"
BARE = ["env"]

Command = Sequence[object]
Process = subprocess.Popen[str]


class Failure(Exception):
    """A figure would not mean what it says."""


@dataclass(frozen=True)
class Options:
    rounds: int
    peers: bool
    detail: bool
    only: str

    def wants(self, case: str) -> bool:
        return re.search(self.only, case) is not None

    def tell(self, line: str) -> None:
        if self.detail:
            print(line, file=sys.stderr)


def preloaded(**settings: str) -> list[str]:
    """A wrapper that preloads the agent, with no launcher."""
    return ["env", f"LD_PRELOAD={BUILD / 'libselfwatch.so'}", f"SELFWATCH_OUTPUT={OUTPUT}",
            *(f"SELFWATCH_{name.upper()}={value}" for name, value in settings.items())]


def launched() -> list[str]:
    return [str(SELFWATCH), "-o", OUTPUT, "--"]


def on_core(core: int) -> list[str]:
    return ["taskset", "-c", str(core)]


@contextlib.contextmanager
def scratch() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="selfwatch-bench-", ignore_cleanup_errors=True) as folder:
        yield Path(folder)


@contextlib.contextmanager
def started(command: Command, folder: Path) -> Iterator[Process]:
    """Runs in a process group of its own, which is ended afterwards. Standard error goes to FOLDER/stderr."""
    with (folder / "stderr").open("w") as errors, subprocess.Popen(
            [str(word) for word in command], cwd=folder, env=ENVIRONMENT, text=True, stdin=subprocess.PIPE,
            stdout=subprocess.PIPE, stderr=errors, start_new_session=True) as process:
        try:
            yield process
        finally:
            for ending in (signal.SIGTERM, signal.SIGKILL):
                if process.poll() is None:
                    os.killpg(process.pid, ending)
                    with contextlib.suppress(subprocess.TimeoutExpired):
                        process.wait(5)


def require_success(process: Process, folder: Path) -> None:
    if process.returncode:
        errors = (folder / "stderr").read_text(errors="replace")[-500:]
        raise Failure(f"{process.args!r} ended with status {process.returncode}: {errors}")


def finish(process: Process, folder: Path) -> str:
    """Closes its input, and returns its output once it has succeeded."""
    output, _ = process.communicate(timeout=PATIENCE_S)
    require_success(process, folder)
    return output


def run(command: Command, folder: Path) -> str:
    with started(command, folder) as process:
        return finish(process, folder)


@contextlib.contextmanager
def holding(wrapper: Command, folder: Path, threads: int = 0, blocks: int = 0) -> Iterator[Process]:
    """An idle program with so many more threads and live blocks."""
    with started([*wrapper, PROGRAMS / "holds", threads, blocks], folder) as process:
        if not process.stdout or process.stdout.readline() != "ready\n":
            raise Failure(f"{process.args!r} did not start")
        yield process


def recordings(folder: Path) -> list[Path]:
    found = list(folder.glob(f"{OUTPUT}/recordings/*.swr"))
    if not found:
        raise Failure("the agent recorded nothing")
    return found


def summary(folder: Path) -> dict[str, Any]:
    recordings(folder)
    run([SELFWATCH, "report", OUTPUT], folder)
    return dict(json.loads((folder / OUTPUT / "summary.json").read_text()))


@dataclass(frozen=True)
class Usage:
    cpu_s: float
    peak_bytes: int


def usage(command: Command, folder: Path) -> Usage:
    """GNU time stands between, because a child of Python begins with Python's peak of memory."""
    before = _children_cpu_s()
    run(["time", "-f", "%M", "-o", "peak", *command], folder)
    return Usage(_children_cpu_s() - before, int((folder / "peak").read_text()) * 1024)


def _children_cpu_s() -> float:
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
