#!/bin/bash
# nginx's access log is a FIFO whose reader pauses for 5 s, so its worker, a forked process that may have changed
# its user, blocks in write.
# schedule: sleeps
# EXPECT io under ngx_http_free_request
# EXPECT io mentions access.fifo
# shellcheck source=tests/incidents/lib.bash
source "$(dirname "$0")/lib.bash"

chmod 755 .
mkfifo access.fifo
cat >nginx.conf <<CONF
daemon off; worker_processes 1; pid $scratch/pid; error_log $scratch/errors; events {}
http {
    client_body_temp_path $scratch/t; proxy_temp_path $scratch/t; fastcgi_temp_path $scratch/t;
    uwsgi_temp_path $scratch/t; scgi_temp_path $scratch/t;
    access_log $scratch/access.fifo;
    server { listen unix:$scratch/socket; location / { return 200 ok; } }
}
CONF
{ timeout 2 cat; sleep 5; timeout 20 cat; } <access.fifo >/dev/null &
start_server /usr/sbin/nginx -e "$scratch/errors" -p "$scratch" -c "$scratch/nginx.conf"
for _ in {1..100}; do
    [[ -s pid ]] && break
    sleep 0.1
done
/usr/bin/python3 -c '
import socket, time

client = socket.socket(socket.AF_UNIX)
client.settimeout(15)
client.connect("socket")
for _ in range(200):
    client.sendall(b"GET /" + b"x" * 2000 + b" HTTP/1.1\r\nHost: test\r\n\r\n")
    assert client.recv(999).startswith(b"HTTP/1.1 200")
    time.sleep(0.02)' || exit 1
kill -QUIT "$(cat pid)"
finish_server
