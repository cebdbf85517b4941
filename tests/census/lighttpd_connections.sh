#!/bin/bash
# lighttpd, with a new connection for each request.
# programs: lighttpd wrk curl
# cores: 1
# shellcheck source=tests/census/lib.bash
source "$(dirname "$0")/lib.bash"
text 200 >page
cat >lighttpd.conf <<END
server.document-root = "$PWD"
server.bind = "127.0.0.1"
server.port = $PORT
server.errorlog = "$PWD/log"
END
start_server lighttpd -D -f lighttpd.conf
await_http
load_http /page 20 -H 'Connection: close'
sleep 1
stop_server INT
