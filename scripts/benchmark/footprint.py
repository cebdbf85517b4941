"""Resident memory, and what an idle program costs in CPU time and disk."""
import contextlib
import statistics
import time
from pathlib import Path

from .running import BARE, MIB, Options, finish, holding, launched, preloaded, recordings, scratch
from .table import Row, at_most

ROUNDS = 3
THREADS = 64
SETTLE_S = 1.5
IDLE_S_A_ROUND = 5


def resident(pid: int) -> int:
    return int(Path(f"/proc/{pid}/smaps_rollup").read_text().split("Rss:")[1].split()[0]) * 1024


def added_resident(threads: int) -> int:
    with scratch() as plain, scratch() as recorded:
        with holding(BARE, plain, threads) as bare, holding(preloaded(), recorded, threads) as watched:
            time.sleep(SETTLE_S)
            added = resident(watched.pid) - resident(bare.pid)
            finish(watched, recorded)
        recordings(recorded)
        return added


def family(root: int) -> list[int]:
    parents = {}
    for stat in Path("/proc").glob("[0-9]*/stat"):
        with contextlib.suppress(OSError):
            parents[int(stat.parent.name)] = int(stat.read_bytes().rsplit(b")", 1)[1].split()[1])
    members = [root]
    for member in members:
        members += [pid for pid, parent in parents.items() if parent == member]
    return members


def cpu_s(pid: int) -> float:
    """Reads the clock that clock_getcpuclockid would name."""
    return time.clock_gettime(~pid << 3 | 2)


def idle(seconds: int) -> list[Row]:
    with scratch() as folder, holding(launched(), folder) as launcher:
        time.sleep(2 * SETTLE_S)
        members = family(launcher.pid)

        def spent() -> tuple[float, int]:
            return sum(map(cpu_s, members)), sum(path.stat().st_size for path in recordings(folder))

        before = spent()
        time.sleep(seconds)
        cpu, size = (now - then for now, then in zip(spent(), before))
        finish(launcher, folder)
    return [at_most("CPU when idle, launcher included", 100 * cpu / seconds, 0.1, "% of a core",
                    f"{len(members)} processes, over {seconds} s", places=3),
            at_most("Recording of an idle hour", size * 3600 / seconds / MIB, 1, "MiB",
                    f"extrapolated from {seconds} s", places=2)]


def measure(options: Options) -> list[Row]:
    alone, crowded = (statistics.median(added_resident(threads) for _ in range(options.rounds))
                      for threads in (0, THREADS))
    return [at_most("Resident memory added", alone / MIB, 4, "MiB", "shared library pages included", places=2),
            at_most("Resident memory added for each thread", (crowded - alone) / THREADS / 1024, 32, "KiB",
                    f"with {THREADS} threads"),
            *idle(IDLE_S_A_ROUND * options.rounds)]
