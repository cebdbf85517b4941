#!/bin/bash
# memcached idles for 15 s, its helpers on condition variables and its workers in epoll_wait, and still answers.
# schedule: sleeps
# EXPECT no incident
# shellcheck source=tests/incidents/lib.bash
source "$(dirname "$0")/lib.bash"

start_server /usr/bin/memcached -u "$(id -un)" -s "$scratch/socket" -t 4 -m 64 -P "$scratch/pid"
sleep 15
/usr/bin/python3 -c '
import socket

client = socket.socket(socket.AF_UNIX)
client.settimeout(3)
client.connect("socket")
client.send(b"version\r\n")
assert client.recv(99).startswith(b"VERSION")' || exit 1
kill "$(cat pid)"
finish_server
