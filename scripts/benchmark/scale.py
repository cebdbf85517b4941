"""`selfwatch report` on a large recording, and how time and memory grow at ten times the size."""
import statistics
import time
from collections.abc import Callable

from .running import (MIB, OUTPUT, PROGRAMS, SELFWATCH, Failure, Options, Usage, preloaded, recordings, run, scratch,
                      usage)
from .table import Row, at_most

ROUNDS = 3
MILLION = 1_000_000
SAMPLE_NS = 1_000_000  # the weight that write_recording gives each


def report(samples: int, walls: list[float]) -> Usage:
    with scratch() as folder:
        (folder / OUTPUT / "recordings").mkdir(parents=True)
        run([PROGRAMS / "write_recording", f"{OUTPUT}/recordings/busy-1000.swr", samples], folder)
        began = time.perf_counter()
        used = usage([SELFWATCH, "report", OUTPUT], folder)
        walls.append(time.perf_counter() - began)
        with (folder / OUTPUT / "profile/cpu.folded").open() as stacks:
            if sum(int(line.rsplit(" ", 1)[1]) for line in stacks) != samples * SAMPLE_NS:
                raise Failure("the report does not hold every sample")
        return used


def watched(threads: int = 0, blocks: int = 0, **settings: str) -> Usage:
    with scratch() as folder:
        used = usage([*preloaded(**settings), PROGRAMS / "holds", threads, blocks], folder)
        recordings(folder)
        return used


def typical(measure_once: Callable[[int], Usage], size: int, rounds: int) -> Usage:
    runs = [measure_once(size) for _ in range(rounds)]
    return Usage(statistics.median(each.cpu_s for each in runs), max(each.peak_bytes for each in runs))


def growth(what: str, small: Usage, large: Usage) -> Row:
    cpu, memory = large.cpu_s / small.cpu_s, large.peak_bytes / small.peak_bytes
    return Row(f"Ten times the {what}", f"{cpu:.1f} × the CPU time, {memory:.1f} × the memory", "≤ 10 ×",
               max(cpu, memory) <= 10, f"to {large.cpu_s:.2f} s and {large.peak_bytes / MIB:.0f} MiB")


def measure(options: Options) -> list[Row]:
    def tenfold(measure_once: Callable[[int], Usage], size: int) -> list[Usage]:
        return [typical(measure_once, each, options.rounds) for each in (size, 10 * size)]

    walls: list[float] = []
    small, large = tenfold(lambda samples: report(samples, walls), MILLION // 10)
    return [at_most("`report` on a million samples, time", statistics.median(walls[options.rounds:]), 2, "s",
                    "20,000 stacks", places=2),
            at_most("`report` on a million samples, memory", large.peak_bytes / MIB, 200, "MiB", places=0),
            growth("recording (from 100,000 samples)", small, large),
            growth("threads (from 100)", *tenfold(lambda count: watched(threads=count), 100)),
            growth("live blocks (from 100,000, all recorded)",
                   *tenfold(lambda count: watched(blocks=count, alloc_sample="all"), 100_000))]
