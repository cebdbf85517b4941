"""Throughput and latency of servers on loopback. A bare and a watched server take turns under one client."""
import contextlib
import csv
import re
import socket
import statistics
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from .running import (BARE, CORES, PROGRAMS, Command, Failure, Options, on_core, preloaded, recordings, run, scratch,
                      started)
from .table import Row

ROUNDS = 10
HOST = "127.0.0.1"
CLIENT = on_core(CORES[0])
NGINX = """daemon off; master_process off; pid nginx.pid; events {{}}
http {{
    access_log off; client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .; uwsgi_temp_path .;
    scgi_temp_path .; server {{ listen {host}:{port}; root .; }}
}}"""

Load = tuple[float, float]  # requests a second, and the 99th percentile in microseconds


def redis(port: int, folder: Path) -> Command:
    return ["redis-server", "--bind", HOST, "--port", port, "--save", "", "--logfile", folder / "log"]


def load_redis(port: int, folder: Path) -> Load:
    output = run([*CLIENT, "redis-benchmark", "-h", HOST, "-p", port, "-t", "set,get", "-r", 10000, "-n", 40000,
                  "-c", 32, "--csv"], folder)
    tests = list(csv.DictReader(output.splitlines()))
    return (statistics.harmonic_mean([float(test["rps"]) for test in tests]),
            1000 * statistics.mean(float(test["p99_latency_ms"]) for test in tests))


def nginx(port: int, folder: Path) -> Command:
    (folder / "nginx.conf").write_text(NGINX.format(host=HOST, port=port))
    (folder / "page").write_text("x" * 1024)
    return ["nginx", "-p", folder, "-c", "nginx.conf", "-e", "stderr"]


def load_nginx(port: int, folder: Path) -> Load:
    output = run([*CLIENT, "wrk", "-t1", "-c32", "-d1s", "--latency", f"http://{HOST}:{port}/page"], folder)
    rate, p99 = re.search(r"Requests/sec:\s+(\S+)", output), re.search(r" 99%\s+([\d.]+)(us|ms|s)", output)
    if not rate or not p99 or "Non-2xx" in output:
        raise Failure(f"wrk said: {output}")
    return float(rate[1]), float(p99[1]) * {"us": 1, "ms": 1e3, "s": 1e6}[p99[2]]


def memcached(port: int, _folder: Path) -> Command:
    return ["memcached", "-l", HOST, "-p", port, "-t", 2, "-u", "root"]  # -u is ignored for other users


def load_memcached(port: int, folder: Path) -> Load:
    rate, p99 = run([*CLIENT, PROGRAMS / "memcached_load", port, 700], folder).split()
    return float(rate), float(p99)


SERVERS = {"Redis": (redis, load_redis), "nginx": (nginx, load_nginx), "memcached": (memcached, load_memcached)}


@contextlib.contextmanager
def serving(server: Callable[[int, Path], Command], wrapper: Command, folder: Path) -> Iterator[int]:
    with socket.create_server((HOST, 0)) as free:
        port = free.getsockname()[1]
    with started([*on_core(CORES[-1]), *wrapper, *server(port, folder)], folder) as process:
        for _ in range(500):
            time.sleep(0.02)
            with socket.socket() as probe:
                if process.poll() is None and probe.connect_ex((HOST, port)) == 0:
                    break
        else:
            raise Failure(f"{process.args!r} did not start: {(folder / 'stderr').read_text()}")
        yield port


def row(figure: str, pairs: list[tuple[float, float]], unit: str, allowed: float) -> Row:
    """`allowed` is the change, in percent, that is just acceptable; its sign says which way is worse."""
    changes = [100 * (watched / bare - 1) for bare, watched in pairs]
    change = statistics.median(changes)
    low, _, high = statistics.quantiles(changes) if len(changes) > 1 else changes * 3
    return Row(figure, f"{change:+.1f}%", f"{'≥' if allowed < 0 else '≤'} {allowed:+g}%", change / allowed <= 1,
               f"bare {statistics.median(bare for bare, _ in pairs):,.0f}{unit}; "
               f"half the rounds within {low:+.1f}% to {high:+.1f}%")


def measure_server(name: str, options: Options) -> list[Row]:
    server, load = SERVERS[name]
    bare: list[Load] = []
    watched: list[Load] = []
    with scratch() as plain, scratch() as recorded, scratch() as client:
        with serving(server, BARE, plain) as bare_port, serving(server, preloaded(), recorded) as watched_port:
            turns = [(bare_port, bare), (watched_port, watched)]
            for port, _ in turns:
                load(port, client)
            for number in range(options.rounds):
                for port, results in turns[::-1 if number % 2 else 1]:
                    results.append(load(port, client))
                options.tell(f"{name:10} " + "bare {:.0f}/s, {:.0f} µs; watched {:.0f}/s, {:.0f} µs"
                             .format(*bare[-1], *watched[-1]))
        recordings(recorded)
    return [row(f"{name}, throughput", [(b[0], w[0]) for b, w in zip(bare, watched)], "/s", -2),
            row(f"{name}, p99 latency", [(b[1], w[1]) for b, w in zip(bare, watched)], " µs", 5)]


def measure(options: Options) -> list[Row]:
    return [each for name in SERVERS if options.wants(name.lower()) for each in measure_server(name, options)]
