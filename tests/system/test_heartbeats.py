"""A missed heartbeat is a stall, and nothing else is."""
# schedule: sleeps
import os
import signal
import time

import harness

PROGRAM = harness.program("heartbeats")


class Missed(harness.Case):
    def test_names_a_running_function_and_ends_when_beats_resume(self):
        run = self.watch(PROGRAM, "running")
        (stall,) = run.incidents("stall")
        self.assert_blames(stall, "crunch", "heartbeats.c", "spins")
        report = stall.report
        self.assertEqual([report[key] for key in ("heartbeat", "thread", "activity", "status", "deadline_seconds")],
                         ["frames", "cruncher", "running", "ended", 0.3])
        self.assertGreaterEqual(report["seconds"], 0.3)
        self.assertIn('heartbeat "frames"', stall.first_lines)

    def test_a_blocked_thread_is_one_stall_though_the_program_stands_still_too(self):
        run = self.start(PROGRAM, "blocked", options=["--stall-after", "400ms", "--deadlock-after", "100ms"])
        run.wait_for_incident("stall")
        time.sleep(1)
        run.stop()
        (stall,) = run.incidents("stall")
        self.assert_blames(stall, "await_reply", "heartbeats.c", "blocks")
        self.assertEqual((stall.report["activity"], stall.report["status"]), ("blocked", "ongoing"))

    def test_each_name_is_one_incident(self):
        run = self.start(PROGRAM, "two_names")
        harness.poll(lambda: len(run.incidents("stall")) >= 2, "two stalls")
        run.wait()
        self.assertCountEqual([stall.report["heartbeat"] for stall in run.incidents("stall")], ["pool", "timer"])

    def test_stands_in_for_the_event_loop_of_its_thread(self):
        run = self.watch(PROGRAM, "in_a_loop", options=["--stall-after", "400ms"])
        (stall,) = run.incidents("stall")
        self.assertEqual((stall.report["heartbeat"], stall.report["deadline_seconds"]), ("loop", 0.4))
        self.assert_blames(stall, "doze", "heartbeats.c", "dozes")

    def test_a_child_of_fork_has_heartbeats_and_callbacks_of_its_own(self):
        run = self.watch(PROGRAM, "in_a_child")
        self.assertEqual(run.status, 0, run.stderr)
        self.assertEqual([f"pid {stall.report['pid']}\n" for stall in run.incidents("stall")], [run.stdout])


class Excused(harness.Case):
    def test_a_stopped_process(self):
        run = self.start(PROGRAM, "steady")
        run.wait_for_output("\n")
        pid = int(run.stdout.split()[1])
        for _ in range(2):
            time.sleep(0.2)
            os.kill(pid, signal.SIGSTOP)
            time.sleep(0.8)
            os.kill(pid, signal.SIGCONT)
        time.sleep(0.2)
        run.wait()
        self.assert_healthy(run, stopped=True)

    def test_a_stop_before_the_watcher_has_seen_the_heartbeat(self):
        run = self.preload(PROGRAM, "stopped_at_once")
        run.wait_for_output("\n")
        os.waitid(os.P_PID, run.process.pid, os.WSTOPPED)
        time.sleep(1.2)
        run.process.send_signal(signal.SIGCONT)
        run.wait()
        self.selfwatch("report", run.output)
        self.assert_healthy(run, stopped=True)

    def test_stops_forks_and_ends(self):
        for scene in "excused", "busy_exit":
            with self.subTest(scene):
                self.assert_healthy(self.watch(PROGRAM, scene))
