#!/bin/bash
# memcached filling its 64 MiB and evicting.
# programs: memcached python3
# cores: 1
# shellcheck source=tests/census/lib.bash
source "$(dirname "$0")/lib.bash"
leave_root
start_server memcached -s "$PWD/socket" -m 64
await test -S socket
python3 - <<'END'
import socket, time
clients = [socket.socket(socket.AF_UNIX) for _ in range(20)]
for client in clients:
    client.connect("socket")
streams = [client.makefile("rwb") for client in clients]
key, end = 0, time.monotonic() + 10
while time.monotonic() < end:
    for stream in streams:
        for key in range(key + 1, key + 21):
            stream.write(b"set k%d 0 0 500\r\n%s\r\n" % (key, b"x" * 500))
        stream.flush()
    for stream in streams:
        assert [stream.readline() for _ in range(20)] == [b"STORED\r\n"] * 20
END
stop_server TERM
