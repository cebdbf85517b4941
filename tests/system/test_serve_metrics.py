"""/metrics of `selfwatch serve`."""
# schedule: sleeps
import fcntl
import json
import math
import os
import shutil
import signal
import struct
import uuid

import harness
import serving


class Metrics(serving.Case):
    def assert_sound(self, server):
        body = server.get("/metrics").body
        if not harness.QUICK_SUITE:
            self.assert_promtool_accepts("check", "metrics", text=body)
        keys = [(s.name, frozenset(s.labels.items())) for s in serving.parse_metrics(body.decode())]
        self.assertEqual(len(keys), len(set(keys)))

    def test_every_counter_is_what_status_says_in_base_units(self):
        server = self.serve()
        served = self.served(server)
        served.do("contend")
        server.wait_for(1, "selfwatch_lock_waits_total", pid=served.pid)
        server.wait_for(1, "selfwatch_threads", pid=served.pid)

        def agree():
            (process,) = json.loads(self.selfwatch("status", served.pid, "--json").stdout)["processes"]
            values = {s.name: s.value for s in server.series(pid=served.pid, program="served")}
            wanted = {"selfwatch_" + name.replace("_ns", "_seconds") + "_total" * (name in process["rates"]):
                      value / 1e9 if name.endswith("_ns") else value for name, value in process["counters"].items()}
            self.assertLessEqual(wanted.keys(), values.keys())
            return all(math.isclose(values[name], value, abs_tol=0.005) for name, value in wanted.items()
                       if "cgroup" not in name)
        harness.poll(agree, "a scrape that agrees with status")
        self.assertGreaterEqual(server.value("selfwatch_lock_wait_seconds_total", pid=served.pid), 0.03)
        self.assertEqual(server.value("selfwatch_incidents_total", pid=served.pid, kind="leak"), 0)
        states = server.series("selfwatch_rule_state", pid=served.pid, kind="deadlock")
        self.assertEqual([s.labels["state"] for s in states if s.value], ["calm"])
        self.assertIn("version=0.0.4", server.get("/metrics").headers["Content-Type"])

    def test_odd_names_labels_and_meters(self):
        name = os.fsdecode('a"b\\c\nd,é'.encode() + b"\xff")
        shutil.copy(harness.program("served"), self.scratch / name)
        server = self.serve("--labels", "zone=a,env=all")
        served = self.served(server, program=self.scratch / name, options=[*serving.QUICK, "--labels", 'env=p"r\\d'])
        served.do("measure")
        server.wait_for(4, "selfwatch_span_seconds_count", pid=served.pid, name="request")
        series = server.series(pid=served.pid)
        self.assertEqual({(s.labels["program"], s.labels["env"], s.labels["zone"]) for s in series},
                         {('a"b\\c\\nd,é\\xff', 'p"r\\d', "a")})
        values = {(s.name, s.labels["name"]): s.value for s in series if "name" in s.labels and "le" not in s.labels}
        self.assertEqual(values, {("selfwatch_meter_total", "jobs.done"): 5, ("selfwatch_meter_total", "jobs_done"): 7,
                                  ("selfwatch_meter_value", "queueLength_ms_total"): 2.5,
                                  ("selfwatch_meter_value", "headroom"): -(0.1 + 0.2),
                                  ("selfwatch_span_seconds_sum", "request"): 3601.506,
                                  ("selfwatch_span_seconds_count", "request"): 4})
        buckets = {float(s.labels["le"]): s.value for s in series if "le" in s.labels}
        self.assertIn(math.inf, buckets)
        self.assertEqual(buckets, {bound: sum(s <= bound for s in (0.003, 0.003, 1.5, 3600)) for bound in buckets})
        self.assert_sound(server)

    def test_named_rules(self):
        (self.scratch / "rules.ini").write_text("[rule busy]\ncounter = jobs_done\nabove = 1\nfor = 0s\ncapture = 100ms\n"
                                                "[rule crowded]\ncounter = threads\nabove = 100\n"
                                                "[rule held]\ncounter = live_bytes\nabove = 1M\nfor = 0s\ncapture = 100ms\n")
        server = self.serve()
        served = self.served(server, options=[*serving.QUICK, "-c", self.scratch / "rules.ini"])
        server.wait_for(0, "selfwatch_incidents_total", pid=served.pid, kind="rule", rule="held")
        served.do("hoard")
        server.wait_for(1, "selfwatch_rule_state", pid=served.pid, rule="held", state="ongoing")
        counts = server.series("selfwatch_incidents_total", pid=served.pid, kind="rule")
        self.assertEqual({s.labels.get("rule"): s.value for s in counts}, {"busy": 0, "crowded": 0, "held": 1})
        self.assert_sound(server)

    def test_ended_processes_go_and_crashes_are_counted(self):
        server = self.serve()
        ends = {"exit": (lambda served: served.run.wait(), None), "abort": (lambda served: served.tell("crash"), 1),
                "term": (lambda served: os.kill(served.pid, signal.SIGTERM), None),
                "kill": (lambda served: os.kill(served.pid, signal.SIGKILL), 1)}
        for how, (end, crashes) in ends.items():
            with self.subTest(how):
                mark = uuid.uuid4().hex
                served = self.served(server, options=[*serving.QUICK, "--labels", f"test={mark}"])
                self.assertEqual(server.value("selfwatch_crashes_total", test=mark), 0)
                end(served)
                served.run.wait()
                self.assertEqual(server.series(pid=served.pid), [])
                self.assertEqual(server.value("selfwatch_crashes_total", test=mark, program="served"), crashes)
                self.assertEqual(len(server.series("selfwatch_last_crash_time_seconds", test=mark)), crashes or 0)

    def test_a_worker_that_its_parent_killed_is_no_crash(self):
        server = self.serve()
        mark = uuid.uuid4().hex
        run = self.start("/usr/bin/python3", "-c", """
import os, subprocess, sys
workers = [subprocess.Popen(["sleep", "60"], start_new_session=True) for _ in range(4)]
print(*(worker.pid for worker in workers), "started", flush=True)
input()
workers[0].kill()
os.killpg(workers[1].pid, 9)
input()""", options=[*serving.QUICK, "--labels", f"test={mark}"])
        run.wait_for_output("started")
        pids = [int(word) for word in run.stdout.split()[:4]]
        harness.poll(lambda: all(server.series(pid=pid) for pid in pids), "the workers to be served")
        run.process.stdin.write(b"\n")
        run.process.stdin.flush()
        os.kill(pids[2], signal.SIGKILL)
        harness.poll(lambda: not any(server.series(pid=pid) for pid in pids[:3]), "three workers to go")
        server.wait_for(1, "selfwatch_crashes_total", test=mark, program="sleep")
        self.assertEqual(server.value("selfwatch_crashes_total", test=mark, program="sleep"), 1)

    def test_stale_damaged_and_repeated_rings_spoil_nothing(self):
        server = self.serve()
        served = self.served(server)
        server.wait_for(1, "selfwatch_threads", pid=served.pid)
        ring = serving.copy_of_ring(served.pid)
        pid = os.getpid()
        struct.pack_into("<I", ring, serving.RING_PID, pid)
        with self.forged_ring(pid, ring) as stale:
            fcntl.flock(stale, fcntl.LOCK_UN)
            self.assertEqual(server.series(pid=pid), [])
        ring[serving.RING_RULES + 32:serving.RING_RULES + 64] = ring[serving.RING_RULES:serving.RING_RULES + 32]
        with self.forged_ring(pid, ring) as first, self.forged_ring(pid, ring) as second:
            self.assertEqual(len(server.series("selfwatch_threads", pid=pid)), 2)
            self.assert_sound(server)
            first.truncate(100)
            os.pwrite(second.fileno(), b"\xff" * 16, 12)
            self.assertEqual(server.series(pid=pid), [])
            self.assertGreaterEqual(server.value("selfwatch_left_out_processes"), 2)
            self.assertEqual(server.value("selfwatch_threads", pid=served.pid), 1)
            self.assert_sound(server)
