#!/bin/bash
# nginx, idle and then serving a file over 200 kept connections.
# programs: nginx wrk curl
# cores: 2
# shellcheck source=tests/census/lib.bash
source "$(dirname "$0")/lib.bash"
text 200 >page
start_nginx ''
sleep "$IDLE"
load_http /page 200
stop_server TERM
