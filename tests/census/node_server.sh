#!/bin/bash
# A Node.js server, idle and then answering in JSON.
# programs: node wrk curl
# cores: 2
# shellcheck source=tests/census/lib.bash
source "$(dirname "$0")/lib.bash"
cat >server.js <<'END'
require("http").createServer((request, response) => {
    response.end(JSON.stringify(Array.from({ length: 200 }, (_, id) => ({ id, name: `item ${id}` }))));
}).listen(process.env.PORT, "127.0.0.1");
END
start_server node server.js
await_http
sleep "$IDLE"
load_http / 100
stop_server TERM
