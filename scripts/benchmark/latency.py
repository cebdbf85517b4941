"""The longest that a busy thread stands still while the agent makes a CPU capture and heap snapshots."""
import statistics

from .running import BARE, OUTPUT, PROGRAMS, Failure, Options, preloaded, run, scratch, summary
from .table import Row, at_most

ROUNDS = 3
LOOP = [PROGRAMS / "held_up", 2500]
HASTY = preloaded(interval="100ms", capture="1s", cpu_threshold="20%", cpu_for="300ms", leak_growth="4MiB",
                  leak_for="500ms", leak_gap="300ms")


def one_round() -> tuple[float, float]:
    with scratch() as folder:
        bare, watched = (int(run([*wrapper, *LOOP], folder)) / 1e6 for wrapper in (BARE, HASTY))
        summary(folder)
        for kind in ("cpu", "leak"):
            if not any(folder.glob(f"{OUTPUT}/incidents/*-{kind}")):
                raise Failure(f"there was no {kind} capture")
        return bare, watched


def measure(options: Options) -> list[Row]:
    bare, watched = zip(*(one_round() for _ in range(options.rounds)))
    return [at_most("Longest delay of a thread in captures and snapshots", statistics.median(watched), 1, "ms",
                    f"rounds {min(watched):.2f} to {max(watched):.2f}; "
                    f"the machine's own, unwatched: {min(bare):.2f} to {max(bare):.2f}", places=2)]
