"""Runs tests/programs/three_faults.c until it has had an incident of each of its kinds."""
import harness

PROGRAM = harness.program("three_faults")
KINDS = ("cpu", "leak", "deadlock")
SECRET = "Zq7Kx2Wv9Jp4Ym6Rt3Hb8Nc5"
QUICK = {"SELFWATCH_INTERVAL": "50ms", "SELFWATCH_CAPTURE": "300ms", "SELFWATCH_CPU_FOR": "200ms",
         "SELFWATCH_CPU_THRESHOLD": "5%", "SELFWATCH_LEAK_FOR": "300ms", "SELFWATCH_LEAK_GAP": "300ms",
         "SELFWATCH_LEAK_GROWTH": "1MiB", "SELFWATCH_ALLOC_SAMPLE": "16KiB", "SELFWATCH_DEADLOCK_AFTER": "100ms",
         "SECRET": SECRET}


def wait_for_all(run):
    for kind in KINDS:
        run.wait_for_incident(kind)
    return run


def files_under(folder):
    return sorted(path for path in folder.rglob("*") if path.is_file())
