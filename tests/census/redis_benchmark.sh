#!/bin/bash
# Redis, idle and then under its benchmark, over a bounded set of keys.
# programs: redis-server redis-benchmark
# cores: 2
# shellcheck source=tests/census/lib.bash
source "$(dirname "$0")/lib.bash"
start_redis --appendonly yes
sleep "$IDLE"
again redis-benchmark -s socket -q -n 20000 -r 50000 -d 100 -c 100 -t set,get,incr,lpush,lpop,hset >/dev/null
redis-cli -s socket ping
stop_server TERM
