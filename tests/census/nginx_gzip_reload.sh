#!/bin/bash
# nginx compressing its answers, and reloaded between two loads.
# programs: nginx wrk curl
# cores: 1
# shellcheck source=tests/census/lib.bash
source "$(dirname "$0")/lib.bash"
text 3000 >page
start_nginx 'gzip on; gzip_types *;'
BUSY=4 load_http /page 20 -H 'Accept-Encoding: gzip'
kill -HUP "$(<pid)"
sleep 1
BUSY=4 load_http /page 20 -H 'Accept-Encoding: gzip'
stop_server TERM
