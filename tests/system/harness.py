"""What the system tests share: the build's paths, a scratch directory, watched programs and their reports.

    class Leak(harness.Case):
        def test_blames_the_leaker(self):
            run = self.start(harness.program("leaks"), options=["--interval", "100ms"])
            self.assertEqual(run.wait_for_incident("leak").blame["function"], "remember")

Run one file by hand from this folder: /usr/bin/python3 -m unittest test_leak. SW_TEST_BUILD names the build
directory (default: build/), and SW_TEST_KEEP=1 keeps the scratch directories.
"""
import contextlib
import itertools
import json
import os
import pwd
import shutil
import signal
import subprocess
import tempfile
import time
import unittest
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("SW_TEST_BUILD", SOURCE / "build")).resolve()
SELFWATCH = BUILD / "selfwatch"
AGENT = BUILD / "libselfwatch.so"
PATIENCE_S = 30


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

    def assert_healthy(self, run):
        """The program was watched, succeeded, and had no incident but a pause, which a busy host can cause."""
        self.assertEqual((run.status, [i for i in run.incidents() if i.kind != "pause"]), (0, []), run.stderr)
        self.assertTrue(list(run.output.glob("recordings/*.swr")), run.stderr)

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
        self.addCleanup(run.kill)
        return run
