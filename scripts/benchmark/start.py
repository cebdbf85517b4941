"""Wall time added at the start and the end of a run."""
import statistics
import subprocess
import time

from .running import (BARE, ENVIRONMENT, Command, Options, finish, holding, launched, preloaded, recordings, scratch)
from .table import Row, at_most

ROUNDS = 3
STARTS_A_ROUND = 20
CHILDREN = 200
QUIET_RUN_S = 1.5
TRUE = "/bin/true"


def wall_ms(wrapper: Command, command: Command) -> float:
    with scratch() as folder:
        began = time.perf_counter()
        # With a timeout, Python would poll for the end.
        subprocess.run([str(word) for word in (*wrapper, *command)], cwd=folder, env=ENVIRONMENT, check=True,
                       stderr=subprocess.DEVNULL)
        took = time.perf_counter() - began
        if wrapper != BARE:
            recordings(folder)
        return 1000 * took


def added_ms(command: Command, times: int) -> float:
    return statistics.median(wall_ms(preloaded(), command) - wall_ms(BARE, command) for _ in range(times))


def closing_ms() -> float:
    with scratch() as folder, holding(launched(), folder) as launcher:
        time.sleep(QUIET_RUN_S)
        began = time.perf_counter()
        finish(launcher, folder)
        return 1000 * (time.perf_counter() - began)


def measure(options: Options) -> list[Row]:
    starts = STARTS_A_ROUND * options.rounds
    shell = ["sh", "-c", f"{TRUE};" * CHILDREN]
    return [
        at_most("Added to a brief child process", added_ms(shell, options.rounds) / CHILDREN, 1.5, "ms",
                f"a shell that runs `true` {CHILDREN} times", places=2),
        at_most("Added to the first process, which writes a recording", added_ms([TRUE], starts), 1.5, "ms", places=2),
        at_most("`selfwatch true`", statistics.median(wall_ms(launched(), [TRUE]) for _ in range(starts)), 20, "ms"),
        at_most("Closing summary of a quiet run", statistics.median(closing_ms() for _ in range(options.rounds)),
                300, "ms", places=0)]
