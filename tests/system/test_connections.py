"""Connections in use, and a thread for each, are a notice; those that pile up are a problem."""
# schedule: core
# side: agent
import socket
import sys

import harness

QUICK = ["--interval", "50ms", "--fd-for", "500ms", "--fd-growth", "40", "--thread-for", "500ms", "--thread-growth", "40"]


class Connections(harness.Case):
    def begin(self, mode):
        return self.start(harness.program("connections"), mode, options=QUICK)

    @harness.slow
    def test_severity(self):
        cases = [("talks", "fd", "notice"), ("polls", "fd", "notice"), ("threads", "fd", "notice"),
                 ("threads", "thread", "notice"), ("forgets", "fd", "problem"), ("ignores", "fd", "problem"),
                 ("leaks-threads", "thread", "problem")]
        # One at a time: each survey reads the kernel's table of all sockets, and the growth lasts only 2 s.
        for mode, kind, severity in cases:
            with self.subTest(mode=mode, kind=kind):
                run = self.begin(mode)
                incident = run.wait_for_incident(kind)
                harness.poll(lambda found=incident: found.report["status"] == "levelled-off", "the growth to stop")
                self.assertEqual([found.report["severity"] for found in run.incidents(kind)], [severity], incident)
                run.process.terminate()

    def wait_for_problem(self, run):
        return harness.poll(lambda: [found for found in run.incidents("fd") if found.report["severity"] == "problem"],
                            "a problem")[0]

    def test_a_notice_becomes_a_problem_when_the_peer_closes(self):
        run = self.begin("polls")
        incident = run.wait_for_incident("fd")
        harness.poll(lambda: incident.report["status"] == "levelled-off", "the growth to stop")
        self.assertEqual(incident.report["severity"], "notice")
        run.process.stdin.close()
        self.assertIn("closed by the peer", self.wait_for_problem(run).text)

    def test_near_the_limit_is_a_problem(self):
        self.assertIn("open_connection", self.wait_for_problem(self.begin("limited")).first_lines)


class Peers(harness.Case):
    def test_a_stall_and_a_thread_dump_name_the_peer_of_a_blocked_read(self):
        script = """
import asyncio, os, socket, sys
async def main():
    for _ in range(20):
        await asyncio.sleep(.005)
    upstream = socket.socket(socket.AF_UNIX)
    upstream.connect(sys.argv[1])
    print(os.getpid(), flush=True)
    upstream.recv(1)
asyncio.run(main())"""
        path = str(self.scratch / "rates.sock")
        with socket.socket(socket.AF_UNIX) as server:
            server.bind(path)
            server.listen()
            run = self.start(sys.executable, "-c", script, path, options=["--stall-after", "400ms"])
            incident = run.wait_for_incident("stall")
            self.assertIn(f"reads from Unix socket to {path}", incident.text)
            self.assertEqual(incident.report["target"], f"Unix socket to {path}")
            self.assertIn(f"reads from Unix socket to {path}", self.selfwatch("capture", run.stdout.strip(), "threads").stdout)
