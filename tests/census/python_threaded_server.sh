#!/bin/bash
# Python's web server, with a thread for each request.
# programs: python3 wrk curl
# cores: 1
# shellcheck source=tests/census/lib.bash
source "$(dirname "$0")/lib.bash"
text 2000 >page
start_server python3 -m http.server --bind 127.0.0.1 "$PORT" >log 2>&1
await_http
load_http /page 4
stop_server TERM
