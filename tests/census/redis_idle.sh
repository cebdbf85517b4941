#!/bin/bash
# Redis with nothing to do but hold a blocked client.
# programs: redis-server redis-cli
# cores: 0
# shellcheck source=tests/census/lib.bash
source "$(dirname "$0")/lib.bash"
start_redis --appendonly yes
redis-cli -s socket blpop queue 15
stop_server TERM
