#!/bin/bash
# PHP building, sorting and encoding arrays.
# programs: php
# cores: 1
# shellcheck source=tests/census/lib.bash
source "$(dirname "$0")/lib.bash"
watched php <<'END'
<?php
for ($end = microtime(true) + getenv("BUSY"); microtime(true) < $end;) {
    $rows = array_map("md5", range(1, 200000));
    sort($rows, SORT_STRING);
    $sum = crc32(json_encode($rows));
}
echo $sum, "\n";
END
