#!/bin/bash
# gunicorn, idle and then answering in JSON from three workers.
# programs: gunicorn wrk curl
# cores: 1
# shellcheck source=tests/census/lib.bash
source "$(dirname "$0")/lib.bash"
cat >app.py <<'END'
import json
def app(environ, start_response):
    start_response("200 OK", [("Content-Type", "application/json")])
    return [json.dumps([{"id": i, "name": str(i)} for i in range(500)]).encode()]
END
start_server gunicorn -w 3 -b "127.0.0.1:$PORT" --error-logfile log app:app
await_http
sleep "$IDLE"
load_http / 8
stop_server TERM
