#!/bin/bash
# CPython threads that compete for the interpreter's lock.
# programs: python3
# cores: 1
# shellcheck source=tests/census/lib.bash
source "$(dirname "$0")/lib.bash"
watched python3 - <<'END'
import os, re, time, zlib
from concurrent.futures import ThreadPoolExecutor
def job(n):
    return zlib.crc32(re.sub(r"\d", "-", " ".join(map(hex, range(n)))).encode())
end = time.monotonic() + int(os.environ["BUSY"])
with ThreadPoolExecutor(8) as pool:
    while time.monotonic() < end:
        total = sum(pool.map(job, range(2000, 2064)))
print(total)
END
