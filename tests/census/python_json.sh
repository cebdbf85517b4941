#!/bin/bash
# CPython encoding and decoding JSON.
# programs: python3
# cores: 1
# shellcheck source=tests/census/lib.bash
source "$(dirname "$0")/lib.bash"
watched python3 - <<'END'
import json, os, time
rows = [{"id": i, "name": str(i), "tags": [i, i + 1]} for i in range(50000)]
end = time.monotonic() + int(os.environ["BUSY"])
while time.monotonic() < end:
    assert json.loads(json.dumps(rows)) == rows
print(len(json.dumps(rows)))
END
