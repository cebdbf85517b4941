#!/bin/bash
# The stack and the rate of leak_redis_noexpire, but with a memory limit: Redis grows for 4 s, then stays at 40 MB
# for 13 s while every block keeps being replaced.
# schedule: sleeps
# EXPECT no leak deadlock stall
# shellcheck source=tests/incidents/lib.bash
source "$(dirname "$0")/lib.bash"

start_redis --maxmemory 40mb --maxmemory-policy allkeys-lru
for round in {1..68}; do
    redis eval 'for i = 1, 1000 do redis.call("setrange", "sess:" .. ARGV[1] .. ":" .. i, 2400, "x") end' \
        0 "$round" >/dev/null
    sleep 0.24
done
stop_redis
