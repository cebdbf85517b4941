"""Real servers raise no incident on default settings, under ten seconds of moderate load on loopback."""
# schedule: busy
# suite: slow
# side: agent
import contextlib
import socket
import time

import harness

LOAD_S, CLIENTS, ROUND_S = 10, 8, 0.02
HTTP = b"GET / HTTP/1.1\r\nHost: localhost\r\n\r\n"

NGINX = """daemon off; worker_processes 2; pid pid; error_log error.log; events {}
http { access_log access.log; client_body_temp_path t; proxy_temp_path t; fastcgi_temp_path t; uwsgi_temp_path t;
       scgi_temp_path t; server { listen 127.0.0.1:%d; location / { return 200 "hello"; } } }
"""
NODE = "require('http').createServer((_, reply) => reply.end('hello')).listen(%d, '127.0.0.1')"
JAVA = """public class Server { public static void main(String[] words) throws Exception {
    var server = com.sun.net.httpserver.HttpServer.create(new java.net.InetSocketAddress("127.0.0.1", %d), 0);
    server.createContext("/", exchange -> {
        exchange.sendResponseHeaders(200, 5); exchange.getResponseBody().write("hello".getBytes()); exchange.close(); });
    server.setExecutor(java.util.concurrent.Executors.newFixedThreadPool(4));
    server.start(); } }
"""


class OrdinaryLoad(harness.Case):
    def setUp(self):
        super().setUp()
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]

    def connect(self):
        with contextlib.suppress(ConnectionRefusedError):
            return socket.create_connection(("127.0.0.1", self.port), harness.PATIENCE_S)

    def assert_calm(self, request, ending, *command):
        run = self.start(*command)
        with contextlib.ExitStack() as stack:
            clients = [stack.enter_context(harness.poll(self.connect, lambda: f"the server\n{run.stderr}"))
                       for _ in range(CLIENTS)]
            until = time.monotonic() + LOAD_S
            while time.monotonic() < until:
                for client in clients:
                    client.sendall(request)
                for client in clients:
                    reply = b""
                    while not reply.endswith(ending):
                        part = client.recv(4096)
                        self.assertTrue(part, run.stderr)
                        reply += part
                time.sleep(ROUND_S)
        run.stop()
        self.assertEqual(harness.alarms(run.output), [], run.stderr)
        self.assertTrue(run.summary["processes"], run.stderr)

    def test_redis(self):
        self.assert_calm(b"SET k hello\r\nGET k\r\n", b"hello\r\n",
                         "redis-server", "--bind", "127.0.0.1", "--port", self.port, "--save", "")

    def test_nginx(self):
        (self.scratch / "nginx.conf").write_text(NGINX % self.port)
        self.assert_calm(HTTP, b"hello", "/usr/sbin/nginx", "-p", self.scratch, "-e", "error.log", "-c", "nginx.conf")

    def test_memcached(self):
        self.ordinary_user = True
        self.assert_calm(b"set k 0 0 5\r\nhello\r\nget k\r\n", b"END\r\n", "memcached", "-l", "127.0.0.1", "-p", self.port)

    def test_node(self):
        self.assert_calm(HTTP, b"hello", "node", "-e", NODE % self.port)

    def test_jvm(self):
        (self.scratch / "Server.java").write_text(JAVA % self.port)
        self.assertEqual(self.spawn("javac", "Server.java").wait(120), 0)
        self.assert_calm(HTTP, b"hello", "java", "Server")
