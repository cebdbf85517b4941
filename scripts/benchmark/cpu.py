"""CPU time over the bare run's. The two runs share one core and take turns, so they drift together."""
import contextlib
import os
import queue
import select
import statistics
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

from .running import (BARE, CORES, OUTPUT, PATIENCE_S, Failure, Options, Process, on_core, preloaded, recordings,
                      require_success, scratch, started, summary)
from .table import Row

ROUNDS = 3
WORKLOADS = sorted((Path(__file__).parent / "workloads").glob("*.sh"))

# Raises Failure if the tool did not run. Returns how many records it dropped.
Check = Callable[[Path], int]


def left(pattern: str, holding: bytes = b"") -> Check:
    def check(folder: Path) -> int:
        if not any((content := path.read_bytes()) and holding in content for path in folder.glob(pattern)):
            raise Failure(f"there is no {pattern} that shows that it ran")
        return 0
    return check


def dropped(folder: Path) -> int:
    counts = summary(folder)["dropped"]
    return sum(counts[name] for name in ("samples", "stacks", "records", "trimmed_records"))


def ran_on_mimalloc(folder: Path) -> int:
    if any(b"does not run on mimalloc" in path.read_bytes() for path in recordings(folder)):
        raise Failure("it did not run on mimalloc")
    return 0


@dataclass(eq=False)
class Wrapper:
    name: str
    words: list[str]
    check: Check
    baseline: list[str] = field(default_factory=lambda: BARE)


@dataclass
class Comparison:
    figure: str
    ours: Wrapper
    mean: float
    worst: float | None
    aim: float
    peers: list[Wrapper]
    drops_nothing: bool = False


RECORDED = left(f"{OUTPUT}/recordings/*.swr")
JEMALLOC = ["env", "LD_PRELOAD=libjemalloc.so.2"]
NOTHING = Wrapper("nothing", BARE, lambda folder: 0)
COMPARISONS = [
    Comparison("default settings", Wrapper("default", preloaded(), RECORDED), 1.035, 1.08, 1.01, [
        Wrapper("gperftools, CPU only", ["env", "LD_PRELOAD=libprofiler.so.0", "CPUPROFILE=cpu.prof"],
                left("cpu.prof*")),
        Wrapper("jemalloc's profiler, heap only, over jemalloc",
                [*JEMALLOC, "MALLOC_CONF=prof:true,prof_final:true"], left("jeprof.*.heap"), JEMALLOC)]),
    Comparison("`--profile cpu` at 999 Hz", Wrapper("profile", preloaded(profile="cpu"), dropped), 1.10, 1.15, 1.04, [
        Wrapper("`perf record --call-graph dwarf`",
                "perf record --no-buildid-cache -F 999 --call-graph dwarf -o perf.data --".split(),
                left("stderr", b" samples)"))]),
    Comparison("`alloc.sample = all`", Wrapper("all", preloaded(alloc_sample="all"), dropped), 1.8, 3, 1.3, [
        Wrapper("heaptrack", ["heaptrack", "-o", "heaptrack"], left("stderr", b"heaptrack stats"))], True),
    Comparison("`--allocator mimalloc`", Wrapper("mimalloc", preloaded(allocator="mimalloc"), ran_on_mimalloc),
               0.91, None, 0.89, [
        Wrapper("mimalloc alone", ["env", "LD_PRELOAD=libmimalloc.so.2", "MIMALLOC_VERBOSE=1"],
                left("stderr", b"mimalloc: "))]),
]


def tree_cpu_s(process: Process, folder: Path) -> float:
    with os.fdopen(os.pidfd_open(process.pid)) as ended:
        if not select.select([ended], [], [], PATIENCE_S)[0]:
            raise Failure("it hung")
    _, status, used = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    require_success(process, folder)
    return used.ru_utime + used.ru_stime


def one_round(wrapper: Wrapper, workload: Path, core: int, wrapped_first: bool) -> tuple[float, int]:
    """The ratio, and what was dropped."""
    with scratch() as wrapped, scratch() as bare, contextlib.ExitStack() as stack:
        order = [(wrapped, wrapper.words), (bare, wrapper.baseline)][::1 if wrapped_first else -1]
        runs = {folder: stack.enter_context(started([*on_core(core), workload, *words], folder))
                for folder, words in order}
        return tree_cpu_s(runs[wrapped], wrapped) / tree_cpu_s(runs[bare], bare), wrapper.check(wrapped)


@dataclass
class Result:
    ratios: dict[str, float] = field(default_factory=dict)
    dropped: int = 0
    failure: str = ""

    @property
    def mean(self) -> float:
        return statistics.geometric_mean(self.ratios.values())

    @property
    def worst(self) -> float:
        return max(self.ratios.values())

    def __str__(self) -> str:
        if self.failure or not self.ratios:
            return f"not measured ({self.failure})"
        return f"{self.mean:.3f}, worst {self.worst:.3f}" + (f", {self.dropped:,} dropped" if self.dropped else "")


def measure_wrapper(wrapper: Wrapper, workloads: list[Path], options: Options) -> Result:
    """Each core takes a pair of its own."""
    free_cores: queue.SimpleQueue[int] = queue.SimpleQueue()
    for core in CORES:
        free_cores.put(core)

    def on_free_core(workload: Path, number: int) -> tuple[float, int]:
        core = free_cores.get()
        try:
            return one_round(wrapper, workload, core, number % 2 == 1)
        finally:
            free_cores.put(core)

    result = Result()
    with ThreadPoolExecutor(len(CORES)) as pool:
        jobs = {path: [pool.submit(on_free_core, path, n) for n in range(options.rounds)] for path in workloads}
        for path, rounds in jobs.items():
            try:
                ratios, drops = zip(*(job.result() for job in rounds))
            except Failure as failure:
                result.failure = f"on {path.stem}: {' '.join(str(failure).split())}"
                continue
            result.ratios[path.stem] = statistics.median(ratios)
            result.dropped += sum(drops)
            options.tell(f"{wrapper.name[:24]:24} {path.stem:16} {result.ratios[path.stem]:6.3f}  "
                         f"({min(ratios):.3f} to {max(ratios):.3f})  dropped {sum(drops)}")
    return result


def compare(comparison: Comparison, workloads: list[Path], options: Options) -> Row:
    ours = measure_wrapper(comparison.ours, workloads, options)
    peers = [f"{peer.name}: {measure_wrapper(peer, workloads, options)}"
             for peer in comparison.peers if options.peers]
    met = (not ours.failure and ours.mean <= comparison.mean and ours.worst <= (comparison.worst or ours.worst)
           and not (comparison.drops_nothing and ours.dropped))
    target = (f"≤ {comparison.mean}" + (f", worst {comparison.worst}" if comparison.worst else "")
              + (", nothing dropped" if comparison.drops_nothing else "") + f" (aim {comparison.aim})")
    return Row(f"CPU time, {comparison.figure}", str(ours), target, met, "; ".join(peers))


def measure(options: Options) -> list[Row]:
    def chosen(wrapper: Wrapper) -> list[Path]:
        return [path for path in WORKLOADS if options.wants(f"{wrapper.name}/{path.stem}")]

    rows = [compare(each, chosen(each.ours), options) for each in COMPARISONS if chosen(each.ours)]
    if chosen(NOTHING):
        error = measure_wrapper(NOTHING, chosen(NOTHING), options)
        rows.append(Row("CPU time, a wrapper that does nothing", str(error), beside="the error of the method"))
    return rows
