#!/bin/bash
# Redis idles with 200,000 keys, until a client hammers KEYS for 7 s. The time is under keysCommand. Filling the
# database at the start is warm-up: neither a spike nor a leak.
# schedule: core
# EXPECT cpu under keysCommand
# EXPECT no leak deadlock
# shellcheck source=tests/incidents/lib.bash
source "$(dirname "$0")/lib.bash"

start_redis --enable-debug-command yes
redis debug populate 200000 >/dev/null
sleep 6
timeout 7 redis-cli -s socket -r 5000 keys '*ticket*' >/dev/null
sleep 2
stop_redis
