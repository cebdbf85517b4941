#!/bin/bash
# HAProxy in two threads, passing requests on to a second listener of its own.
# programs: haproxy wrk curl
# cores: 1
# shellcheck source=tests/census/lib.bash
source "$(dirname "$0")/lib.bash"
cat >haproxy.conf <<END
global
    nbthread 2
    maxconn 900
defaults
    mode http
    timeout connect 30s
    timeout client 30s
    timeout server 30s
listen front
    bind 127.0.0.1:$PORT
    server back unix@$PWD/socket
frontend back
    bind unix@$PWD/socket
    http-request return status 200 content-type text/plain string hello
END
start_server haproxy -db -f haproxy.conf
await_http
load_http / 100
stop_server TERM
