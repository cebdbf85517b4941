#!/bin/bash
# A request blocks gunicorn's only worker until the master times it out. That is a stall, and no crash.
# schedule: sleeps
# suite: slow
# EXPECT no crash
# EXPECT stall headline parent killed SIGABRT
# shellcheck source=tests/incidents/lib.bash
source "$(dirname "$0")/lib.bash"

cat >app.py <<'SOURCE'
import time

def app(environment, start):
    time.sleep(60 if environment["PATH_INFO"] == "/hang" else 0)
    start("200 OK", [])
    return [b"ok"]
SOURCE
start_server /usr/bin/gunicorn --bind "unix:$scratch/socket" --timeout 8 --pid pid app:app
for _ in {1..100}; do
    curl -s --max-time 5 --unix-socket socket http://localhost/ >/dev/null
    sleep 0.05
done
curl -s --max-time 20 --unix-socket socket http://localhost/hang
sleep 1
kill "$(cat pid)"
finish_server
