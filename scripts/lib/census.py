"""Runs healthy workloads of real programs, bare and watched on default settings, and prints each problem and each
difference in output or status. Fails unless every workload passes.

A workload is a script in tests/census with two lines in its head:
  # programs: A B    what must be installed
  # cores: N         how many it keeps busy; 0 if it mostly sleeps
"""
import argparse
import contextlib
import difflib
import hashlib
import json
import os
import re
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from pathlib import Path
from typing import Callable, Iterator, NamedTuple, Optional, TypeVar

ROOT = Path(__file__).resolve().parents[2]
WORKLOADS = ROOT / "tests/census"
CACHE = ROOT / "build/census"
PATH = "/usr/sbin:/usr/bin:/sbin:/bin"
LIMIT_S = 120
LEAST_WATCHED_S = 5  # for the rules to have their chance
SLEEPERS_PER_CORE = 2
BARE_RUNS_PER_CORE = 4  # no rule judges a bare run, so it needs no core of its own
DIFFERENCE_LINES = 12
FAILURES = ("with problems", "different", "failed bare", "missing", "not watched")

T = TypeVar("T")
Verdict = Counter[str]


class Workload(NamedTuple):
    name: str
    script: Path
    programs: list[str]
    cores: int


class Result(NamedTuple):
    status: int
    stdout: str
    stderr: str


def read_workload(script: Path) -> Workload:
    head = dict(re.findall(r"^# (programs|cores): (.*)$", script.read_text(), re.MULTILINE))
    return Workload(script.stem, script, head["programs"].split(), int(head["cores"]))


def missing_programs(workload: Workload) -> list[str]:
    return [program for program in workload.programs if not shutil.which(program, path=PATH)]


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


class Runner:
    """Runs each workload in a session and a folder of its own, and leaves none of its process group behind."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.stopping = threading.Event()

    def run(self, workload: Workload, selfwatch: Optional[Path]) -> Result:
        place = self.folder / (workload.name if selfwatch else f"{workload.name}.bare")
        work = place / "work"
        work.mkdir(parents=True)
        env = {"PATH": PATH, "HOME": str(work), "TMPDIR": str(work), "LC_ALL": "C.UTF-8", "PORT": str(free_port()),
               "SELFWATCH": str(selfwatch or "")}
        with open(place / "stdout", "wb") as stdout, open(place / "stderr", "wb") as stderr:
            process = subprocess.Popen(["bash", workload.script], cwd=work, env=env, stdin=subprocess.DEVNULL,
                                       stdout=stdout, stderr=stderr, start_new_session=True)
        deadline = time.monotonic() + LIMIT_S
        while process.poll() is None and time.monotonic() < deadline and not self.stopping.wait(0.05):
            pass
        overran = process.poll() is None
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        status = process.wait()
        shutil.rmtree(work, ignore_errors=True)
        out, err = ((place / name).read_text(errors="backslashreplace") for name in ("stdout", "stderr"))
        if overran:
            err += f"census: killed after {LIMIT_S} s\n"
        return Result(status, out, re.sub(r"^selfwatch: .*\n", "", err, flags=re.MULTILINE))

    def side_by_side(self, workloads: list[Workload], job: Callable[[Workload], T],
                     fits: Callable[[list[Workload]], bool]) -> Iterator[tuple[Workload, T]]:
        waiting = sorted(workloads, key=lambda workload: -workload.cores)
        running: dict[Future[T], Workload] = {}
        with ThreadPoolExecutor(len(waiting) + 1) as pool:
            try:
                while waiting or running:
                    for workload in list(waiting):
                        if not running or fits([*running.values(), workload]):
                            waiting.remove(workload)
                            running[pool.submit(job, workload)] = workload
                    for done in wait(running, return_when=FIRST_COMPLETED).done:
                        yield running.pop(done), done.result()
            except BaseException:
                self.stopping.set()
                raise


def bare_result(runner: Runner, workload: Workload, fresh: bool) -> Result:
    """A good result is kept until the script, its library or one of its programs changes."""
    digest = hashlib.sha256(workload.script.read_bytes() + (WORKLOADS / "lib.bash").read_bytes())
    for program in workload.programs:
        digest.update(str(os.stat(shutil.which(program, path=PATH) or program).st_mtime_ns).encode())
    cached = CACHE / f"{workload.name}.{digest.hexdigest()[:16]}.json"
    if cached.exists() and not fresh:
        return Result(*json.loads(cached.read_text()))
    result = runner.run(workload, None)
    if result.status == 0:
        CACHE.mkdir(parents=True, exist_ok=True)
        cached.write_text(json.dumps(result))
    return result


def differences(bare: Result, watched: Result) -> list[str]:
    found = [f"status {watched.status}, and {bare.status} bare"] if watched.status != bare.status else []
    for stream in "stdout", "stderr":
        texts = (getattr(result, stream).splitlines(keepends=True) for result in (bare, watched))
        if lines := list(difflib.unified_diff(*texts, n=0))[2:]:
            found.append("\n      ".join([stream, *(line.rstrip("\n") for line in lines[:DIFFERENCE_LINES])]))
    return found


def judge(workload: Workload, bare: Result, watched: Result, output: Path) -> Verdict:
    reports = [json.loads(path.read_text()) for path in sorted(output.glob("incidents/*/report.json"))]
    notices = Counter(report["kind"] for report in reports if report.get("severity") == "notice")
    problems = [report for report in reports if report.get("severity") != "notice"]
    summary = json.loads((output / "summary.json").read_text()) if (output / "summary.json").exists() else {}
    seconds = max((process["seconds"] for process in summary.get("processes", [])), default=0)
    cpu_seconds = summary.get("totals", {}).get("cpu_ns", 0) / 1e9
    different = differences(bare, watched)
    verdict = Counter({"with problems": int(bool(problems)), "different": int(bool(different)),
                       "not watched": int(seconds < LEAST_WATCHED_S)})
    outcome = ", ".join(+verdict) or "passed"
    noticed = ", ".join(f"{count} {kind}" for kind, count in sorted(notices.items()))
    print(f"{workload.name:24} {outcome:14} {seconds:5.1f} s watched, {cpu_seconds:4.1f} s of CPU"
          + (f"; notices: {noticed}" if notices else ""))
    for report in problems:
        print(f"    problem: {report['kind']} in {report['program']}: {report['summary']}")
    for difference in different:
        print(f"    difference: {difference}")
    return verdict + Counter(passed=int(outcome == "passed"), problems=len(problems), notices=notices.total())


def take_census(runner: Runner, workloads: list[Workload], options: argparse.Namespace) -> Verdict:
    def fits_bare(together: list[Workload]) -> bool:
        return len(together) <= BARE_RUNS_PER_CORE * options.cores

    def fits_watched(together: list[Workload]) -> bool:
        cores = [min(workload.cores, options.cores) for workload in together]
        return sum(cores) <= options.cores and cores.count(0) <= SLEEPERS_PER_CORE * options.cores

    totals: Verdict = Counter()
    present, bare = [], {}
    for workload in workloads:
        if missing := missing_programs(workload):
            print(f"{workload.name:24} missing        {' '.join(missing)}")
            totals["missing"] += 1
        else:
            present.append(workload)
    for workload, result in runner.side_by_side(present, lambda each: bare_result(runner, each, options.fresh), fits_bare):
        if result.status == 0:
            bare[workload.name] = result
            continue
        print(f"{workload.name:24} failed bare    status {result.status}")
        for line in result.stderr.splitlines()[-DIFFERENCE_LINES:]:
            print(f"    {line}")
        totals["failed bare"] += 1
    sound = [workload for workload in present if workload.name in bare]
    for workload, result in runner.side_by_side(sound, lambda each: runner.run(each, options.selfwatch), fits_watched):
        totals += judge(workload, bare[workload.name], result, runner.folder / workload.name / "output")
    return totals


def main() -> int:
    known = {script.stem: script for script in sorted(WORKLOADS.glob("*.sh"))}
    parser = argparse.ArgumentParser(prog="scripts/census", description=__doc__, epilog=f"workloads: {' '.join(known)}",
                                     formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("names", nargs="*", metavar="NAME", help="the workloads to run (default: all)")
    parser.add_argument("--keep", action="store_true", help="keep the outputs and reports")
    parser.add_argument("--fresh", action="store_true", help="run bare again, in place of the results in build/census")
    parser.add_argument("--cores", type=int, default=len(os.sched_getaffinity(0)), metavar="N",
                        help="how many cores to fill (default: all)")
    parser.add_argument("--selfwatch", type=lambda path: Path(path).resolve(), default=ROOT / "build/selfwatch",
                        metavar="PATH", help="use this tool, and install and build nothing")
    options = parser.parse_args()
    if unknown := [name for name in options.names if name not in known]:
        parser.error(f"no such workload: {' '.join(unknown)} (--help lists them)")
    if options.cores < 1:
        parser.error("--cores must be 1 or more")
    if not shutil.which(options.selfwatch):
        parser.error(f"{options.selfwatch} is not a program")
    workloads = [read_workload(known[name]) for name in dict.fromkeys(options.names or known)]

    sys.stdout.reconfigure(line_buffering=True)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    folder = Path(tempfile.mkdtemp(prefix="census-"))
    folder.chmod(0o755)  # for the servers that refuse to run as root
    try:
        totals = take_census(Runner(folder), workloads, options)
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    finally:
        if options.keep:
            print(f"kept in {folder}")
        else:
            shutil.rmtree(folder, ignore_errors=True)
    outcomes = ", ".join(f"{totals[outcome]} {outcome}" for outcome in ("passed", *FAILURES))
    print(f"{len(workloads)} workloads: {outcomes}; {totals['problems']} problems, {totals['notices']} notices")
    return int(totals["passed"] < len(workloads))


if __name__ == "__main__":
    sys.exit(main())
