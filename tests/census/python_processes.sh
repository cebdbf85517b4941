#!/bin/bash
# A multiprocessing pool that is fed through pipes, and terminated when its block ends.
# programs: python3
# cores: 2
# shellcheck source=tests/census/lib.bash
source "$(dirname "$0")/lib.bash"
cat >pool.py <<'END'
import multiprocessing, os, time
def job(numbers):
    return sorted(str(n * n) for n in numbers)
end = time.monotonic() + int(os.environ["BUSY"])
with multiprocessing.Pool(3) as pool:
    while time.monotonic() < end:
        total = sum(map(len, pool.map(job, [list(range(30000))] * 12)))
print(total)
END
watched python3 pool.py
