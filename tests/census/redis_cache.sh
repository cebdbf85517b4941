#!/bin/bash
# Redis as a cache that fills up and evicts, with a snapshot at the end.
# programs: redis-server redis-benchmark
# cores: 1
# shellcheck source=tests/census/lib.bash
source "$(dirname "$0")/lib.bash"
start_redis --maxmemory 64mb --maxmemory-policy allkeys-lru
BUSY=10 again redis-benchmark -s socket -q -n 20000 -r 10000000 -d 500 -P 8 -t set,get >/dev/null
redis-cli -s socket bgsave
await test -s dump.rdb
stop_server TERM
