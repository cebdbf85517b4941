"""Slow I/O gets its call, target and stack; waiting for input gets nothing; descriptors are totalled."""
# schedule: sleeps
import os
import signal
import sys
import time

import harness
import serving

# Runs its arguments with their output on a pipe, and then does what the placeholder says.
PARENT = "import subprocess, sys, time\nchild = subprocess.Popen(sys.argv[1:], stdout=subprocess.PIPE)\n{}"
# Pipes its arguments' output to a late reader, on a new terminal that is in the mode that a pager sets.
UNDER_PAGER = """import fcntl, os, sys, termios, tty
master, terminal = os.openpty()
if os.fork():
    os._exit(os.wait()[1] != 0)
os.setsid()
fcntl.ioctl(terminal, termios.TIOCSCTTY, 0)
tty.setcbreak(terminal)
os.execvp("sh", ["sh", "-c", '"$@" | { sleep 2; cat >/dev/null; }', "sh", *sys.argv[1:]])
"""


class SlowIo(serving.Case):
    def begin(self, mode, *options, level="O2", slow="300ms"):
        return self.start(harness.program(f"slow_io_{level}"), mode, self.scratch,
                          options=["--io-slow", slow, *options])

    def release(self, run):
        run.process.stdin.write(b"\n")
        run.process.stdin.close()
        run.wait()

    def test_a_write_is_reported_while_blocked_and_again_at_its_end(self):
        run = self.begin("write")
        incident = run.wait_for_incident("io")
        self.assert_blames(incident, "save_block", "slow_io.h", "writes")
        first = incident.report["culprits"][0]
        self.assertEqual((incident.report["status"], first["call"], first["target"], first["bytes"]),
                         ("ongoing", "write", "pipe", 100000))
        self.release(run)
        self.assertEqual(incident.report["status"], "ended")
        self.assertGreater(incident.report["culprits"][0]["value"], first["value"])
        self.assertFalse(incident.report["culprits"][0]["at_least"])
        self.assertEqual(incident.report["severity"], "notice")

    def test_a_write_becomes_a_problem_once_its_lock_is_wanted(self):
        run = self.begin("locked")
        incident = run.wait_for_incident("io")
        self.assertEqual(incident.report["severity"], "notice")
        run.process.stdin.close()
        harness.poll(lambda: incident.report["severity"] == "problem", "a problem")

    def under_parent(self, script, slow="100ms"):
        return self.start(sys.executable, "-c", script, harness.program("slow_io_O2"), "output", self.scratch,
                          options=["--io-slow", slow])

    def test_a_write_to_a_parent_that_waits_for_the_writer_is_a_problem(self):
        incident = self.under_parent(PARENT.format("child.wait()")).wait_for_incident("io")
        harness.poll(lambda: incident.report["severity"] == "problem" and "notice" not in incident.text, lambda: incident)
        self.assertRegex(incident.text, r"reader +the parent process, python")

    def test_a_write_that_nobody_reads_becomes_a_problem(self):
        incident = self.begin("write", slow="30ms").wait_for_incident("io")
        harness.poll(lambda: incident.report["severity"] == "problem" and "notice" not in incident.text, lambda: incident)
        self.assertIn("has stopped reading", incident.text)

    def severities(self, run):
        self.assertEqual(run.wait(), 0)
        return {each.report["severity"] for each in run.incidents("io") if each.report["culprits"][0]["target"] == "pipe"}

    def test_a_long_write_that_makes_progress_stays_a_notice(self):
        run = self.under_parent(PARENT.format("while child.stdout.read1(4096): time.sleep(0.04)"), slow="20ms")
        self.assertEqual(self.severities(run), {"notice"})

    def test_a_pager_may_take_nothing_for_any_time(self):
        run = self.under_parent(UNDER_PAGER, slow="20ms")
        self.assertEqual(self.severities(run), {"notice"})

    def test_notices_from_many_places_hide_no_problem(self):
        run = self.begin("crowd", slow="30ms")
        harness.poll(lambda: any(each.blame["function"] == "call_server" for each in run.incidents("io")), "the connect")

    def test_a_later_notice_hides_no_problem_in_the_metrics(self):
        server, run = self.serve(), self.begin("mixed", "--interval", "100ms")
        run.wait_for_incident("io")
        labels = {"pid": int(run.stdout), "kind": "io"}
        run.process.stdin.close()
        server.wait_for(2, "selfwatch_incidents_total", **labels)
        self.assertEqual((server.value("selfwatch_incident_ongoing", severity="problem", **labels),
                          server.value("selfwatch_problems_total", **labels)), (1, 1))

    def test_a_write_that_holds_up_an_event_loop_is_a_problem(self):
        run = self.start(harness.program("event_loop"), "epoll", "write", options=["--io-slow", "300ms"])
        self.assertEqual(run.wait_for_incident("io").report["severity"], "problem")

    def test_stdio_is_seen_with_and_without_frame_pointers(self):
        for level in ("O0", "O2"):
            run = self.begin("stdio", level=level)
            incident = run.wait_for_incident("io")
            self.assert_blames(incident, "print_block", "slow_io.h", "prints")
            self.assertEqual(incident.share("main"), 1, incident)
            self.release(run)

    def test_connect_names_its_peer(self):
        incident = self.begin("connect").wait_for_incident("io")
        self.assert_blames(incident, "call_server", "slow_io.h", "connects")
        self.assertIn("connect to busy.sock", incident.first_lines)
        self.assertEqual(incident.report["severity"], "problem")

    def test_repeats_are_one_incident_and_fill_the_profile(self):
        run = self.begin("repeats", "--profile", "io")
        run.wait()
        [incident] = run.incidents("io")
        self.assertGreater(incident.report["culprits"][0]["slow_calls"], 1)
        rows = harness.read_folded(run.output / "profile" / "io.folded")
        self.assertGreater(sum(ns for frames, ns in rows if "save_block" in frames), 2e9)
        self.assertRegex(run.stderr, r"I/O: .* on pipe")

    def test_a_call_barely_over_the_threshold_is_caught(self):
        run = self.begin("barely", slow="1s")
        run.wait()
        [incident] = run.incidents("io")
        self.assertEqual(incident.report["status"], "ended")

    def test_waiting_for_input_is_not_slow(self):
        run = self.begin("waits")
        run.wait()
        self.assertEqual(run.incidents("io"), [])

    def test_time_spent_stopped_is_not_slow(self):
        run = self.begin("full", slow="2s")
        run.wait_for_output("\n")
        time.sleep(0.3)
        os.kill(int(run.stdout), signal.SIGSTOP)
        time.sleep(2.2)
        os.kill(int(run.stdout), signal.SIGCONT)
        time.sleep(0.1)
        self.release(run)
        self.assertEqual(run.incidents("io"), [])

    def test_the_summary_has_brief_files_and_a_busy_one_that_came_late(self):
        run = self.begin("files", slow="1h")
        run.wait()
        rows = run.summary["processes"][0]["io"]
        by_name = {os.path.basename(row["target"]): row for row in rows}
        self.assertEqual(sum(row["calls"] for row in rows), 102300)
        self.assertEqual((by_name["brief.log"]["calls"], by_name["brief.log"]["write_bytes"]), (300, 3000))
        busy = by_name["null"]
        self.assertGreater(busy["calls"], 95000)
        self.assertTrue(busy["latency"]["estimated"])
        self.assertAlmostEqual(sum(b["calls"] for b in busy["latency"]["distribution"]), 100000, delta=30000)
