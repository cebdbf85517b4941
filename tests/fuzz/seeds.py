"""Fills FOLDER/seeds/TARGET/ with real inputs, and FOLDER/symbols/ with the programs that they name.

usage: seeds.py FOLDER

The recordings come from the system tests test_*_incident.py, so a new kind of incident is seeded by its test.
"""
import concurrent.futures
import importlib
import shutil
import subprocess
import sys
import unittest
from pathlib import Path

SYSTEM_TESTS = Path(__file__).resolve().parents[1] / "system"
sys.path.insert(0, str(SYSTEM_TESTS))
harness = importlib.import_module("harness")
RING_START = 4096


def save(folder: Path, target: str, name: str, data: bytes) -> None:
    (folder / "seeds" / target).mkdir(parents=True, exist_ok=True)
    (folder / "seeds" / target / name).write_bytes(data)


def seed_settings(folder: Path) -> None:
    rules = ["--rule-a-counter=cpu_ns", "--rule-a-above=50%", "--rule-b-counter=jobs", "--rule-b-below=-1.5e3/min",
             "--rule-b-command='a b' ; c # d", "--signal=RTMIN+1", "--fail-on=leak,rule", "--labels=a=b,c=d"]
    ini = subprocess.check_output([harness.SELFWATCH, "config", *rules], cwd=folder, env=harness.environment())
    save(folder, "ini", "defaults", ini)
    for number, line in enumerate(ini.splitlines()):
        if b"=" in line:
            save(folder, "ini", f"line-{number}", b"[watch]\r\n" + line + b" ; why\n[rule a]\n" + line + b" ; why\n")
            save(folder, "value", f"line-{number}", line.partition(b"=")[2].strip())


def harvest(scratch: Path, folder: Path) -> bool:
    """Takes the recordings and live rings of a test's runs that had an incident."""
    outputs = [output for output in scratch.glob("out*") if harness.incidents(output)]
    for recording in (path for output in outputs for path in output.glob("recordings/*.swr")):
        save(folder, "recording", recording.name, recording.read_bytes())
        name, _, pid = recording.stem.rpartition("-")
        if harness.program(name).is_file():
            shutil.copy2(harness.program(name), folder / "symbols")
        for ring in Path("/dev/shm").glob(f"selfwatch-ring-{pid}-*"):
            save(folder, "ring", name, ring.read_bytes()[:RING_START])
    return bool(outputs)


def seed_from_tests(module: str, folder: Path) -> None:
    """Runs a file's tests, in the order written, until one has had an incident."""
    suites = unittest.defaultTestLoader.loadTestsFromName(module)
    cases = [case for suite in suites for case in suite]
    harvests: list[bool] = []
    for case in sorted(cases, key=lambda c: getattr(c, c.id().rpartition(".")[2]).__code__.co_firstlineno):
        case.tearDown = lambda done=case: harvests.append(harvest(done.scratch, folder))
        unittest.TestSuite([case]).run(unittest.TestResult())
        if any(harvests):
            return
    raise RuntimeError(f"no test of {module} had an incident")


def seed_events(folder: Path) -> None:
    """Calls and meters, which need no incident."""
    for name, argument in (("counted_writes", "20"), ("meters", "known")):
        subprocess.run([harness.SELFWATCH, "-q", "-o", name, "--profile", "io,lock", harness.program(name), argument],
                       cwd=folder, env=harness.environment(), input=b"", stdout=subprocess.DEVNULL, check=True)
        for recording in (folder / name).glob("recordings/*.swr"):
            save(folder, "recording", recording.name, recording.read_bytes())


def main(folder: Path) -> None:
    (folder / "symbols").mkdir(exist_ok=True)
    seed_settings(folder)
    seed_events(folder)
    save(folder, "heap", "sample", (SYSTEM_TESTS.parent / "samples/format-1.heap").read_bytes())
    save(folder, "heap", "folded", b"main;parse 12\nmain;app+0x10 3\n")
    for sample in (SYSTEM_TESTS.parent / "samples").iterdir():
        if sample.is_file():
            save(folder, "import", sample.name, sample.read_bytes())
    save(folder, "import", "utf-16", "main;parse_[k] 1,5\r\nmain;draw 3e2\r\n".encode("utf-16"))
    with concurrent.futures.ProcessPoolExecutor(2) as pool:
        modules = [path.stem for path in SYSTEM_TESTS.glob("test_*_incident.py")]
        list(pool.map(seed_from_tests, modules, [folder] * len(modules)))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
