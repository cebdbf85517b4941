"""Prints what selfwatch costs, beside its targets, as a Markdown table. Progress goes to standard error."""
import argparse
import signal
import subprocess
import sys
import time

from . import cpu, drawing, footprint, hooks, latency, scale, servers, start, streaming
from .running import Failure, Options
from .table import Row, print_table

SECTIONS = {"cpu": cpu, "hooks": hooks, "servers": servers, "latency": latency, "footprint": footprint,
            "start": start, "scale": scale, "drawing": drawing, "streaming": streaming}


def main() -> int:
    parser = argparse.ArgumentParser(prog="scripts/bench", description=__doc__)
    parser.add_argument("sections", nargs="*", metavar="SECTION", help=f"of {', '.join(SECTIONS)}; by default all")
    parser.add_argument("--rounds", type=int, help="in place of each section's own number")
    parser.add_argument("--no-peers", action="store_true", help="leave the other tools out")
    parser.add_argument("--detail", action="store_true", help="print each workload's figures to standard error")
    parser.add_argument("--only", default="", metavar="TEXT",
                        help="in cpu, hooks and servers, only the cases that match this regular expression, "
                             "such as 'default/lua', 'malloc/64' or 'redis'")
    given = parser.parse_args()
    if unknown := set(given.sections) - set(SECTIONS):
        parser.error(f"there is no section {min(unknown)}")
    if given.rounds is not None and given.rounds < 1:
        parser.error("--rounds must be at least 1")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    rows: list[Row] = []
    status = 0
    for name in given.sections or SECTIONS:
        began, section = time.monotonic(), SECTIONS[name]
        try:
            rows += section.measure(Options(given.rounds or section.ROUNDS, not given.no_peers, given.detail,
                                            given.only))
        except (Failure, OSError, subprocess.SubprocessError) as failure:
            print(f"bench: {name}: {failure}", file=sys.stderr)
            rows.append(Row(name, "could not be measured", "", False))
            status = 1
        print(f"bench: {name} took {time.monotonic() - began:.0f} s", file=sys.stderr)
    print_table(rows)
    return status


sys.exit(main())
