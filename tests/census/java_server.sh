#!/bin/bash
# The JDK's web server with a pool of threads, idle and then under load.
# programs: java wrk curl
# cores: 2
# shellcheck source=tests/census/lib.bash
source "$(dirname "$0")/lib.bash"
cat >Server.java <<'END'
import java.net.InetSocketAddress;
import java.util.stream.*;
public class Server {
    public static void main(String[] arguments) throws Exception {
        var address = new InetSocketAddress("127.0.0.1", Integer.parseInt(System.getenv("PORT")));
        var server = com.sun.net.httpserver.HttpServer.create(address, 200);
        server.createContext("/", exchange -> {
            byte[] body = IntStream.range(0, 2000).mapToObj(i -> "row " + i).collect(Collectors.joining()).getBytes();
            exchange.sendResponseHeaders(200, body.length);
            try (var out = exchange.getResponseBody()) { out.write(body); }
        });
        server.setExecutor(java.util.concurrent.Executors.newFixedThreadPool(16));
        server.start();
    }
}
END
start_server java -Dsun.net.httpserver.nodelay=true Server.java
await_http
sleep "$IDLE"
load_http / 50
stop_server TERM
