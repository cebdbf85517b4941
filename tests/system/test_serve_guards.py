"""`selfwatch serve` starts and stops cleanly, and refuses what it should."""
# schedule: sleeps
import contextlib
import os
import signal
import socket
import time
from pathlib import Path

import harness
import serving

TOKEN = "3kQ-v9.Lw_x/7+Zp="


def exchange(server, request):
    """The status, or None if the connection was closed without one."""
    reply = b""
    with server.connect() as connection, contextlib.suppress(ConnectionError):
        connection.sendall(request)
        while part := connection.recv(65536):
            reply += part
    return int(reply.split()[1]) if reply else None


class Starting(serving.Case):
    def refusal(self, *options, **popen):
        run = self.selfwatch("serve", *options, **popen)
        self.assertEqual((run.status, run.stdout), (125, ""), run.stderr)
        return run.stderr

    def test_beyond_loopback_it_needs_a_token(self):
        for address in ("0.0.0.0:0", "[::]:0", ":0"):
            self.assertIn("bearer token", self.refusal("--listen", address))
        self.assertIn("must hold a token", self.refusal("--listen", "0.0.0.0:0", env={"SELFWATCH_SERVE_TOKEN": " "}))

    def test_wrong_options_are_explained(self):
        for address in ("", "127.0.0.1", "127.0.0.1:65536", "::1:80", "[::1", "127.0.0.1:-1"):
            self.assertIn("give a numeric address", self.refusal("--listen", address))
        self.assertIn("is reserved", self.refusal("--listen", "0", "--labels", "pid=1"))
        self.assertIn("cannot read the token", self.refusal("--listen", "0", "--token-file", self.scratch / "none"))
        self.assertIn("in use", self.refusal("--listen", self.serve().target))

    def test_ipv6(self):
        try:
            socket.create_server(("::1", 0), family=socket.AF_INET6).close()
        except OSError:
            self.skipTest("there is no IPv6 loopback")
        server = self.serve(listen="[::1]:0")
        self.assertEqual((server.address[0], server.get("/metrics").status), ("::1", 200))

    def test_a_signal_stops_it_in_the_middle_of_a_profile(self):
        for number in (signal.SIGTERM, signal.SIGINT):
            server = self.serve()
            served = self.served(server)
            with server.connect() as waiting, server.connect():
                waiting.sendall(f"GET /debug/pprof/profile?seconds=300&pid={served.pid} HTTP/1.1\r\n"
                                "Host: localhost\r\n\r\n".encode())
                (follower,) = harness.poll(server.children, "a follower")
                server.run.process.send_signal(number)
                self.assertEqual(server.run.wait(), 0, server.run.stderr)
            harness.poll(lambda: not Path(f"/proc/{follower}").exists(), "the follower to end")
            self.assertEqual(served.run.wait(), 0)

    def test_no_other_command_loads_the_library(self):
        run = self.watch("true", env={"LD_DEBUG": "files"})
        self.assertIn("libselfwatch.so", run.stderr)
        self.assertNotIn("microhttpd", run.stderr)


class Refusing(serving.Case):
    def test_the_token(self):
        (self.scratch / "token").write_text(f"{TOKEN}\n")
        for server in (self.serve("--token-file", self.scratch / "token"),
                       self.serve(env={"SELFWATCH_SERVE_TOKEN": TOKEN})):
            for path in ("/metrics", "/targets", "/debug/pprof/heap", "/", f"/metrics?token={TOKEN}"):
                reply = server.get(path)
                self.assertEqual((reply.status, reply.headers["WWW-Authenticate"]), (401, "Bearer"))
            for wrong in ("Bearer ", f"Bearer {TOKEN[:-1]}", f"Bearer {TOKEN}x", f"Basic {TOKEN}", TOKEN,
                          f"Bearer {TOKEN} x", "Bearer " + "x" * 3000):
                self.assertEqual(server.get("/metrics", Authorization=wrong).status, 401, wrong)
            self.assertEqual(server.get("/metrics", Authorization=f"bearer  {TOKEN}").status, 200)
            self.assertNotIn(TOKEN, server.run.stderr)

    def test_a_foreign_host(self):
        server = self.serve("--allow-host", "web1.example:9470,*.nodes.example")
        for host in ("localhost", "LOCALHOST:1", "127.0.0.1:80", "[::1]:9470", "web1.example", "a.nodes.example:9"):
            self.assertEqual(server.get("/metrics", Host=host).status, 200, host)
        for host in ("other.example", "localhost.other.example", "127.0.0.1.other.example", "192.0.2.1", "",
                     "localhost:80@other.example", "a.nodes.example.other.example", "x/.nodes.example"):
            self.assertEqual(server.get("/metrics", Host=host).status, 403, host)

    def test_bad_requests(self):
        server = self.serve()
        served = self.served(server)
        for method in ("POST", "PUT", "DELETE", "OPTIONS", "TRACE"):
            reply = server.get("/metrics", method)
            self.assertEqual((reply.status, reply.headers["Allow"]), (405, "GET, HEAD"))
        for query in ("seconds=301", "seconds=" + "9" * 30, "seconds=0", "seconds=-1", "seconds=1.5", "seconds=",
                      "seconds=nan", "seconds=1&seconds=2", "seconds=1%00", "pid=1"):
            self.assertEqual(server.get(f"/debug/pprof/profile?pid={served.pid}&{query}").status, 400, query)
        for pid in ("0", "-1", "self", "../1", ""):
            self.assertEqual(server.get(f"/debug/pprof/heap?pid={pid}").status, 400, pid)
        for pid in (os.getpid(), 2**32 + served.pid):
            self.assertEqual(server.get(f"/debug/pprof/heap?pid={pid}").status, 404, pid)
        (self.scratch / "private").write_text("not for clients")
        for path in ("/private", "/debug/pprof/../../private", f"/{self.scratch}/private", "/metrics/"):
            reply = server.get(path)
            self.assertEqual(reply.status, 404, path)
            self.assertNotIn(b"not for clients", reply.body)
        self.assertEqual(server.get("/metrics?" + "x" * 3000).status, 414)

        head = b"GET /metrics HTTP/1.1\r\nHost: localhost\r\n"
        self.assertEqual(exchange(server, head + b"\r\n"), 200)
        self.assertEqual(exchange(server, head + b"Content-Length: 1000000000\r\n\r\n"), 413)
        self.assertEqual(exchange(server, head + b"Transfer-Encoding: chunked\r\n\r\n"), 413)
        self.assertEqual(exchange(server, head + b"Host: other.example\r\n\r\n"), 400)
        self.assertEqual(exchange(server, b"GET /metrics HTTP/1.0\r\n\r\n"), 400)
        for request in (b"nonsense\r\n\r\n", b"GET /metrics\r\n\r\n", b"GET /metrics HTTP/9\r\n\r\n",
                        bytes(range(256)), head + b"no colon\r\n\r\n", head + b"Content-Length: x\r\n\r\n",
                        head + b"Large: " + b"x" * 100000, head + b"A: b\r\n" * 10000, b"GET /" + b"x" * 100000):
            self.assertIn(exchange(server, request), (None, 400, 413, 414, 431, 505), request[:60])
        self.assertEqual(server.children(), [])
        self.assertEqual(server.get("/metrics").status, 200)
        self.assertEqual(served.run.wait(), 0)

    def test_slow_clients_are_cut_off_and_keep_nobody_out(self):
        server = self.serve()
        with contextlib.ExitStack() as stack:
            silent = [stack.enter_context(server.connect()) for _ in range(600)]
            self.assertEqual(server.get("/metrics").status, 200)
            dripping = stack.enter_context(server.connect())
            dripping.sendall(b"GET /metrics HTTP/1.1\r\nSlow: ")
            with self.assertRaises(ConnectionError):
                for _ in range(harness.PATIENCE_S * 10):
                    dripping.sendall(b"x")
                    time.sleep(0.1)
            self.assertEqual({connection.recv(1) for connection in silent}, {b""})
