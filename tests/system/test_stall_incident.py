"""A loop that is held up names the function that holds it, and nothing that only looks like one is reported."""
# schedule: sleeps
import os
import signal
import subprocess
import sys
import time

import harness

QUICK = ["--interval", "100ms", "--stall-after", "400ms"]
LOOP = harness.program("event_loop")


class Stalls(harness.Case):
    def test_blames_a_blocked_handler_whatever_the_call(self):
        self.ordinary_user = True
        cases = [("epoll", "sleep"), ("poll", "sleep"), ("select", "sleep"), ("syscall", "sleep"),
                 ("epoll", "after-idling")]
        for case, run in [(case, self.start(LOOP, *case, options=QUICK)) for case in cases]:
            with self.subTest(case):
                self.assertEqual(run.wait(), 0)
                (incident,) = run.incidents("stall")
                self.assert_blames(incident, "ask_backend", "event_loop.c", "blocks")
                self.assertEqual((incident.report["status"], incident.report["activity"]), ("ended", "blocked"))
                self.assertAlmostEqual(incident.report["seconds"], 1.5, delta=0.7)

    @harness.slow
    def test_redis_debug_sleep_is_reported_while_it_lasts(self):
        socket = self.scratch / "socket"
        run = self.start("redis-server", "--port", "0", "--unixsocket", socket, "--save", "",
                         "--enable-debug-command", "yes", options=QUICK)
        harness.poll(socket.exists, "Redis to listen")
        subprocess.run(["redis-cli", "-s", socket, "-r", "20", "ping"], check=True, capture_output=True)
        self.spawn("redis-cli", "-s", socket, "debug", "sleep", "20")
        incident = run.wait_for_incident("stall")
        self.assertEqual((incident.blame["function"], incident.report["status"]), ("debugCommand", "ongoing"))

    @harness.slow
    def test_node(self):
        script = "let n = 0; setInterval(() => { if (++n == 30) require('crypto').pbkdf2Sync('a', 'b', 1e9, 64, 'sha1') }, 5)"
        incident = self.start("node", "-e", script, options=QUICK).wait_for_incident("stall")
        self.assertEqual(incident.report["activity"], "running")
        self.assertGreater(incident.share("uv_run"), 0.9, incident)

    def test_asyncio_stalls_in_its_loop_but_not_after_it(self):
        script = ("import asyncio, time\nasync def serve():\n  for _ in range(20): await asyncio.sleep(.005)\n"
                  "  time.sleep({})\nasyncio.run(serve())\ntime.sleep({})")
        inside, after = (self.start(sys.executable, "-c", script.format(*times), options=QUICK)
                         for times in ((1.5, 0), (0, 1.5)))
        self.assertEqual(inside.wait_for_incident("stall").report["activity"], "blocked")
        after.wait()
        self.assert_healthy(after)


class LookAlikes(harness.Case):
    def test_raise_nothing(self):
        cases = [("epoll", "idle"), ("poll", "idle"), ("epoll", "brief-work"), ("epoll", "sleep", "6"),
                 ("poll-one", "sleep"), ("select-one", "sleep"), ("select-none", "sleep"), ("never-waits", "sleep"),
                 ("epoll", "condition"), ("epoll", "fork"), ("epoll", "then-sleep"), ("poll", "then-sleep"),
                 ("epoll", "then-compute")]
        for case, run in [(case, self.start(LOOP, *case, options=[*QUICK, "--cpu-for", "1m"])) for case in cases]:
            with self.subTest(case):
                run.wait()
                self.assert_healthy(run)

    def test_a_stop_of_the_whole_process(self):
        run = self.start(LOOP, "epoll", "brief-work", "40", options=QUICK)
        run.wait_for_output("serving")
        time.sleep(0.8)
        os.killpg(run.process.pid, signal.SIGSTOP)
        time.sleep(1)
        os.killpg(run.process.pid, signal.SIGCONT)
        run.wait()
        self.assert_healthy(run, stopped=True)


class Causes(harness.Case):
    SPIKE = ["--cpu-threshold", "5%", "--cpu-for", "500ms", "--cpu-capture", "300ms"]

    def assert_one_problem(self, what, kind, options):
        run = self.start(LOOP, "epoll", what, options=QUICK + options)
        stall, cause = run.wait_for_incident("stall"), run.wait_for_incident(kind)
        run.stop()
        self.assertEqual((stall.report["caused_by"], cause.report["causes"]), ([cause.path.name], [stall.path.name]))
        self.assertIn(f"caused by   incident {cause.path.name}", stall.first_lines)
        self.assertIn(f"causes      incident {stall.path.name}", cause.first_lines)
        self.assertIn("same problem as", run.stderr)
        self.assertIn(f"which caused {stall.path.name}", run.stderr)
        return stall

    def test_a_spike(self):
        stall = self.assert_one_problem("compute", "cpu", self.SPIKE)
        self.assertEqual((stall.blame["function"], stall.report["activity"]), ("render_page", "running"))

    def test_a_deadlock(self):
        self.assertEqual(self.assert_one_problem("deadlock", "deadlock", []).blame["function"], "update_table")

    def test_contention(self):
        self.assert_one_problem("contention", "contention", ["--contention-for", "500ms", "--contention-capture", "500ms"])

    def test_a_slow_write(self):
        self.assertEqual(self.assert_one_problem("write", "io", []).blame["function"], "write_log")

    def test_a_spike_on_another_thread_is_another_problem(self):
        run = self.start(LOOP, "epoll", "beside-spike", "400", options=QUICK + self.SPIKE)
        stall, spike = run.wait_for_incident("stall"), run.wait_for_incident("cpu")
        run.stop()
        self.assertEqual((stall.report["caused_by"], spike.report["causes"]), ([], []))
