#!/bin/bash
# Redis, which links jemalloc, gains 10 MB/s of keys that never expire, for 14 s, under setrangeCommand.
# appendCommand is a decoy: it allocates more, and all of it is freed.
# schedule: sleeps
# EXPECT leak under setrangeCommand
# EXPECT leak not-under appendCommand
# EXPECT leak file heap.diff
# shellcheck source=tests/incidents/lib.bash
source "$(dirname "$0")/lib.bash"

start_redis --maxmemory 0
sleep 2
for round in {1..56}; do
    redis eval '
        local filler = string.rep("x", 8000)
        for i = 1, 1000 do
            redis.call("setrange", "sess:" .. ARGV[1] .. ":" .. i, 2400, "x")
            redis.call("append", "tmp", filler)
            redis.call("append", "tmp", filler)
            redis.call("del", "tmp")
        end' 0 "$round" >/dev/null
    sleep 0.24
done
stop_redis
