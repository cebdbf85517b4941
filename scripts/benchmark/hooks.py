"""CPU time added to one call. A bare and a watched loop run at once, on the same cores, for the same time."""
import statistics

from .running import BARE, CORES, PROGRAMS, Options, finish, on_core, preloaded, recordings, scratch, started
from .table import Row, at_most

ROUNDS = 7
LOOP_MS = 300
CALLS = {"malloc": ("a malloc/free pair", 2), "lock": ("an uncontended lock/unlock pair", 3),
         "nested": ("two nested lock/unlock pairs", 6), "read": ("a read", 15), "write": ("a write", 15),
         "counter": ("selfwatch_counter_add", 10), "gauge": ("selfwatch_gauge_set", 10),
         "gauge_add": ("selfwatch_gauge_add", 20), "record": ("selfwatch_span_record", 10),
         "span": ("a span's begin and end", 100), "beat": ("selfwatch_heartbeat_beat", 60)}


def one_round(kind: str, threads: int, watched_first: bool) -> tuple[float, float]:
    """Nanoseconds a call, bare and watched. Many threads get every core, so that sharing a cache line shows."""
    cores = on_core(CORES[-1]) if threads == 1 else []
    loop = [PROGRAMS / "calls", kind, threads, LOOP_MS]
    with scratch() as bare, scratch() as watched:
        wrappers = {bare: BARE, watched: preloaded()}
        first, second = (watched, bare) if watched_first else (bare, watched)
        with started([*cores, *wrappers[first], *loop], first) as one, \
                started([*cores, *wrappers[second], *loop], second) as other:
            took = {first: float(finish(one, first)), second: float(finish(other, second))}
        recordings(watched)
        return took[bare], took[watched]


def row(kind: str, threads: int, rounds: int) -> Row:
    pairs = [one_round(kind, threads, number % 2 == 1) for number in range(rounds)]
    added = [watched - bare for bare, watched in pairs]
    name, limit = CALLS[kind]
    return at_most(f"Added to {name}, {threads} thread{'s' * (threads > 1)}", statistics.median(added), limit, "ns",
                   f"bare {statistics.median(bare for bare, _ in pairs):.1f} ns; "
                   f"rounds {min(added):.2f} to {max(added):.2f}", places=2)


def measure(options: Options) -> list[Row]:
    return [row(kind, threads, options.rounds) for kind in CALLS for threads in (1, 64)
            if options.wants(f"{kind}/{threads}")]
