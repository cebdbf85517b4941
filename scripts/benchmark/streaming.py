"""The reader library and `selfwatch events` on a recording of 1 GiB."""
import shlex

from .running import MIB, PROGRAMS, SELFWATCH, Failure, Options, Usage, run, scratch, usage
from .table import Row, at_most

ROUNDS = 1
SAMPLES = 24_000_000
RECORDING = "busy-1000.swr"


def row(figure: str, used: Usage) -> Row:
    return at_most(figure, used.peak_bytes / MIB, 32, "MiB", f"{SAMPLES / used.cpu_s / 1e6:.2f} million samples a second")


def measure(options: Options) -> list[Row]:
    pipelines = {"Streaming 1 GiB with the library, memory": shlex.join([str(PROGRAMS / "stream_recording"), RECORDING]),
                 "`events` on 1 GiB, memory": f"{shlex.quote(str(SELFWATCH))} events {RECORDING} -t sample | wc -l"}
    rows = []
    with scratch() as folder:
        run([PROGRAMS / "write_recording", RECORDING, SAMPLES], folder)
        if (folder / RECORDING).stat().st_size < 1024 * MIB:
            raise Failure("the recording is smaller than 1 GiB")
        for figure, pipeline in pipelines.items():
            runs = [usage(["sh", "-c", f"{pipeline} > count"], folder) for _ in range(options.rounds)]
            if int((folder / "count").read_text()) != SAMPLES:
                raise Failure(f"{pipeline} did not give every sample")
            rows.append(row(figure, max(runs, key=lambda used: used.peak_bytes)))
    return rows
