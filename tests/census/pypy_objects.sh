#!/bin/bash
# PyPy building and dropping dictionaries.
# programs: pypy3
# cores: 1
# shellcheck source=tests/census/lib.bash
source "$(dirname "$0")/lib.bash"
watched pypy3 - <<'END'
import os, time
end = time.monotonic() + int(os.environ["BUSY"])
while time.monotonic() < end:
    total = sum(len(v) for v in {str(i): [i] * (i % 9) for i in range(200000)}.values())
print(total)
END
