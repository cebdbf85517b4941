"""What the system tests share: the build's paths, a scratch directory, watched programs and their reports.

    class Leak(harness.Case):
        def test_blames_the_leaker(self):
            run = self.start(harness.program("leaks"), options=["--interval", "100ms"])
            self.assertEqual(run.wait_for_incident("leak").blame["function"], "remember")

Run one file by hand from this folder: /usr/bin/python3 -m unittest test_leak. SW_TEST_BUILD names the build
directory (default: build/), and SW_TEST_KEEP=1 keeps the scratch directories. SW_TEST_QUICK=1 leaves out what is slow.
"""
import contextlib
import functools
import itertools
import json
import os
import pwd
import re
import shutil
import signal
import subprocess
import tempfile
import time
import unittest
from datetime import datetime
from pathlib import Path

import machine_load

SOURCE = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("SW_TEST_BUILD", SOURCE / "build")).resolve()
SELFWATCH = BUILD / "selfwatch"
AGENT = BUILD / "libselfwatch.so"
PATIENCE_S = 30
QUICK_SUITE = bool(os.environ.get("SW_TEST_QUICK"))
COMPILERS = ("gcc",) if QUICK_SUITE else ("gcc", "clang")
SANITIZER_REPORT = re.compile(r"ERROR: \w+Sanitizer|:\d+: runtime error: ")
# An overloaded machine can bring these about or draw them out, but it cannot stop a process or mark a pause.
PAUSES_OF_LOAD = ("cpu_wait", "throttled", "agent", "fork", "boehm_gc", "jvm_gc")

# Marks a test or a class that takes long, or that needs a "slow" package of scripts/packages.txt.
slow = unittest.skipIf(QUICK_SUITE, "only with --all")


@functools.cache
def tool_is_sanitized():
    return b"__asan_init" in SELFWATCH.read_bytes()


def program(name):
    """A program or library built from tests/programs/."""
    return BUILD / "tests/programs" / name


def marked_line(source, mark):
    """The number of the one line of tests/programs/SOURCE that holds the comment /* MARK */."""
    lines = (SOURCE / "tests/programs" / source).read_text().splitlines()
    (number,) = (n for n, line in enumerate(lines, 1) if f"/* {mark} */" in line)
    return number


def environment(extra=None):
    """Our environment without anything that configures selfwatch, plus `extra`."""
    kept = {k: v for k, v in os.environ.items() if not k.startswith("SELFWATCH_")
            and k not in ("LD_PRELOAD", "DEBUGINFOD_URLS")}
    return kept | {k: str(v) for k, v in (extra or {}).items()}


def poll(probe, what, timeout=PATIENCE_S):
    """Calls `probe` until it returns something true, and returns that. `what` is a text or makes one."""
    deadline = time.monotonic() + timeout
    while not (found := probe()):
        if time.monotonic() > deadline:
            raise AssertionError(f"waited {timeout} s for {what() if callable(what) else what}")
        time.sleep(0.02)
    return found


def read_folded(path):
    """A list of (frames, weight), with the outermost frame first."""
    rows = (line.rsplit(" ", 1) for line in Path(path).read_text(errors="replace").split("\n") if line)
    return [(stack.split(";"), float(weight)) for stack, weight in rows]


def folded_share(path, function):
    """The share of a folded profile that passes through a function."""
    rows = read_folded(path)
    return sum(weight for frames, weight in rows if function in frames) / (sum(w for _, w in rows) or 1)


class Incident:
    """One folder under incidents/. Each property reads its file afresh."""

    def __init__(self, path):
        self.path = path
        self.kind = path.name.split("-", 1)[1]

    def __repr__(self):
        return f"{self.path.name}: {self.text}"

    @property
    def report(self):
        return json.loads((self.path / "report.json").read_text())

    @property
    def text(self):
        return (self.path / "report.txt").read_text()

    @property
    def first_lines(self):
        return "\n".join(self.text.splitlines()[:5])

    @property
    def blame(self):
        return self.report["blame"]

    def share(self, function):
        return folded_share(self.path / "stacks.folded", function)


def incidents(output, kind=None):
    """The incidents whose reports are complete."""
    needed = ("report.json", "report.txt", "stacks.folded", "flame.svg")
    folders = sorted(Path(output).glob(f"incidents/[0-9]*-{kind or '*'}"))
    return [Incident(folder) for folder in folders if all((folder / name).exists() for name in needed)]


def is_true_pause(incident, stopped=False, samples=None):
    """Whether each long pause of an incident fell in a time of overload, or was a stop if `stopped`.

    `samples` stands in for those of machine_load.
    """
    def explained(pause):
        if pause["cause"] not in PAUSES_OF_LOAD:
            return stopped and pause["cause"] == "stop"
        began, ended = (datetime.fromisoformat(pause[key]).timestamp() for key in ("start", "end"))
        ticks = samples or poll(lambda: (taken := machine_load.ticks()) and taken[-1][1] >= ended and taken,
                                "samples of the machine's load")
        return machine_load.overloaded_seconds(ticks, began, ended) >= pause["ns"] / 1e9 / 2

    report = incident.report
    long = [p for p in report.get("pauses", []) if p["ns"] / p["count"] >= report["trigger"]["threshold"]]
    return bool(long) and all(map(explained, long))


def alarms(output, stopped=False):
    """The incidents of a run, less the pauses that are known to be true."""
    return [each for each in incidents(output) if each.kind != "pause" or not is_true_pause(each, stopped)]


class Run:
    """A process in a session of its own. Its streams go to files, and its standard input is a pipe."""

    def __init__(self, command, output, env=None, **popen):
        self.output = output
        self._stdout, self._stderr = output.with_suffix(".stdout"), output.with_suffix(".stderr")
        with self._stdout.open("wb") as out, self._stderr.open("wb") as err:
            defaults = dict(stdin=subprocess.PIPE, stdout=out, stderr=err, cwd=output.parent)
            self.process = subprocess.Popen([str(word) for word in command], env=environment(env),
                                            start_new_session=True, **(defaults | popen))

    @property
    def streams(self):
        """The files that hold standard output and standard error."""
        return self._stdout, self._stderr

    @property
    def stdout(self):
        return self._stdout.read_text(errors="replace")

    @property
    def stderr(self):
        return self._stderr.read_text(errors="replace")

    @property
    def status(self):
        """The exit status, minus the signal's number, or None while it runs."""
        return self.process.poll()

    @property
    def summary(self):
        return json.loads((self.output / "summary.json").read_text())

    def incidents(self, kind=None):
        return incidents(self.output, kind)

    def wait_for_incident(self, kind, timeout=PATIENCE_S):
        return poll(lambda: self.incidents(kind), lambda: f"a {kind} incident\n{self.stderr}", timeout)[0]

    def wait_for_output(self, text, timeout=PATIENCE_S):
        poll(lambda: text in self.stdout, lambda: f"{text!r} in {self.stdout!r}\n{self.stderr}", timeout)

    def wait(self, timeout=PATIENCE_S):
        """Closes standard input and returns the status."""
        if self.process.stdin:
            self.process.stdin.close()
        return self.process.wait(timeout)

    def stop(self):
        """Ends the process with SIGTERM, which the launcher passes on, and returns the status."""
        self.process.terminate()
        return self.wait()

    def kill(self):
        """Leaves nothing of the process group, after giving the launcher a moment to tidy up."""
        self.process.terminate()
        with contextlib.suppress(subprocess.TimeoutExpired):
            self.wait(3)
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()


class Case(unittest.TestCase):
    """Gives each test self.scratch, and ends what the test started.

    With `ordinary_user = True`, in the class or set by a test, root runs everything as nobody.
    """

    ordinary_user = False

    def setUp(self):
        machine_load.start()
        self.scratch = Path(tempfile.mkdtemp(prefix="selfwatch-test-"))
        self._outputs = (self.scratch / f"out{n}" for n in itertools.count(1))
        if not os.environ.get("SW_TEST_KEEP"):
            self.addCleanup(shutil.rmtree, self.scratch, ignore_errors=True)

    def start(self, *command, options=(), **popen):
        """Starts a program under selfwatch."""
        output = next(self._outputs)
        return self._spawn([SELFWATCH, "-o", output, *options, "--", *command], output, **popen)

    def watch(self, *command, timeout=PATIENCE_S, **how):
        """Runs a program under selfwatch to its end."""
        run = self.start(*command, **how)
        run.wait(timeout)
        return run

    def preload(self, *command, env=None, **popen):
        """Starts a program with the agent preloaded and no launcher."""
        output = next(self._outputs)
        variables = {"LD_PRELOAD": self._reachable(AGENT), "SELFWATCH_OUTPUT": output}
        return self._spawn(command, output, env=variables | (env or {}), **popen)

    def spawn(self, *command, **popen):
        """Starts a command, unwatched."""
        return self._spawn(command, next(self._outputs), **popen)

    def selfwatch(self, *arguments, timeout=PATIENCE_S, **popen):
        """Runs the tool with just these arguments, to its end."""
        run = self.spawn(SELFWATCH, *arguments, **popen)
        run.wait(timeout)
        return run

    def assert_blames(self, incident, function, source, mark):
        """The report blames the marked line of tests/programs/SOURCE, and says so in its first five lines."""
        blame = incident.blame
        self.assertEqual((blame["function"], Path(blame["file"] or "").name, blame["line"]),
                         (function, source, marked_line(source, mark)), incident)
        self.assertIn(function, incident.first_lines)

    def assert_healthy(self, run, stopped=False):
        """The program was watched, succeeded, and raised no alarm. `stopped` says that it was sent SIGSTOP."""
        self.assertEqual((run.status, alarms(run.output, stopped)), (0, []), run.stderr)
        self.assertTrue(list(run.output.glob("recordings/*.swr")), run.stderr)

    def require_perf(self, kind):
        """Skips the test unless the kernel grants its user perf events of a kind: user, kernel or breakpoint."""
        probe = self.spawn(program("probes_perf"), kind)
        if probe.wait() == 1:
            self.skipTest(f"no {kind} perf events here: {probe.stdout.strip()}")
        self.assertEqual(probe.status, 0, probe.stderr)

    def _assert_no_sanitizer_report(self, run):
        """A test need not look at the status of the process that made the report."""
        with contextlib.suppress(FileNotFoundError):
            self.assertFalse(SANITIZER_REPORT.search(run.stderr), run.stderr)

    def _drops_root(self):
        return self.ordinary_user and os.geteuid() == 0

    def _reachable(self, word):
        """The build may lie where only root can go, so another user gets copies of its files."""
        if not (self._drops_root() and isinstance(word, Path) and word.is_relative_to(BUILD)):
            return word
        copy = self.scratch / "bin" / word.name
        if not copy.exists():
            copy.parent.mkdir(exist_ok=True)
            shutil.copy(word, copy)
        return copy

    def _spawn(self, command, output, **popen):
        if self._drops_root():
            nobody = pwd.getpwnam("nobody")
            os.chown(self.scratch, nobody.pw_uid, nobody.pw_gid)
            popen |= dict(user=nobody.pw_uid, group=nobody.pw_gid, extra_groups=[])
            self._reachable(AGENT)
        run = Run([self._reachable(word) for word in command], output, **popen)
        if tool_is_sanitized():
            self.addCleanup(self._assert_no_sanitizer_report, run)
        self.addCleanup(run.kill)
        return run
