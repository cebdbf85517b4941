"""--fail-on as a gate."""
# schedule: sleeps
import os
import signal
from pathlib import Path

import harness

DIES, ON_DEMAND, BUSY, STATIC = (harness.program(name) for name in (
    "dies", "grows_on_demand", "sheds_load", "statically_linked"))
LEAKS = ["--interval", "100ms", "--leak-for", "500ms", "--leak-gap", "400ms", "--leak-growth", "8MiB"]


class Gate(harness.Case):
    def child_crashes(self, kinds, status=0):
        return self.watch("sh", "-c", f"'{DIES}' write; exit {status}", options=["-q", "--fail-on", kinds])

    def test_a_healthy_run_passes_without_a_word(self):
        run = self.watch("sh", "-c", "/bin/true; exec /bin/true", options=["-q", "--fail-on", "leak,deadlock"])
        self.assertEqual((run.status, run.stderr), (0, ""))

    def test_matches_a_child_and_says_why(self):
        run = self.child_crashes("leak,crash")
        self.assertEqual(run.status, 86)
        self.assertRegex(run.stderr, r"--fail-on matches 001-crash .*scribble")
        self.assertEqual([self.selfwatch("report", run.output, *options).status
                          for options in (["--fail-on", "crash"], ["--fail-on", "leak"], [],
                                          ["--fail-on", "crash", "--suppress", "scribble"])], [86, 0, 0, 0])

    def test_passes_other_kinds(self):
        self.assertEqual(self.child_crashes("leak,deadlock").status, 0)

    def test_a_failure_of_the_program_stands(self):
        self.assertEqual(self.child_crashes("crash", status=3).status, 3)
        self.assertEqual(self.watch(DIES, "write", options=["--fail-on", "crash"]).status, -signal.SIGSEGV)

    def test_matches_a_capture_that_the_exit_cut_short(self):
        run = self.start(BUSY, options=["--interval", "100ms", "--cpu-threshold", "3%", "--cpu-for", "200ms",
                                        "--capture", "1h", "--fail-on", "cpu"])
        run.wait_for_output("pid")
        harness.poll(lambda: "capturing" in self.selfwatch("status", run.process.pid).stdout, "the capture")
        self.assertEqual(run.wait(), 86)
        self.assertTrue(run.incidents("cpu")[0].report["cut_short"])

    def test_a_leak_fails_unless_it_levels_off(self):
        for levels_off, status in (False, 86), (True, 0):
            with self.subTest(levels_off=levels_off):
                run = self.start(ON_DEMAND, "malloc", options=[*LEAKS, "--fail-on", "leak"])
                incident = run.wait_for_incident("leak")
                if levels_off:
                    run.process.stdin.write(b"x")
                    run.process.stdin.flush()
                    harness.poll(lambda: incident.report["status"] == "levelled-off", lambda: incident)
                self.assertEqual(run.wait(), status, run.stderr)

    def test_cannot_judge_what_was_not_watched(self):
        for command in [STATIC, "succeed"], ["sh", "-c", f"exec '{STATIC}' succeed"], ["env", "-i", "/bin/true"]:
            with self.subTest(command):
                self.assertEqual(self.watch(*command).status, 0)
                run = self.watch(*command, options=["-q", "--fail-on", "leak"])
                self.assertEqual(run.status, 125)
                self.assertIn("--fail-on cannot judge this run", run.stderr)
                self.assertEqual(self.selfwatch("report", run.output, "--fail-on", "leak").status, 125)

    def test_cannot_judge_a_damaged_recording(self):
        (recording,) = (run := self.watch("true")).output.glob("recordings/*.swr")
        recording.write_bytes(recording.read_bytes()[:-5])
        self.assertEqual(self.selfwatch("report", run.output, "--fail-on", "leak").status, 125)

    def test_has_no_verdict_without_the_reporter(self):
        run = self.start("sh", "-c", "echo up; read _; true", options=["--fail-on", "leak"])
        run.wait_for_output("up")
        children = Path(f"/proc/{run.process.pid}/task/{run.process.pid}/children").read_text().split()
        (reporter,) = harness.poll(lambda: [pid for pid in children if
                                            Path(f"/proc/{pid}/comm").read_text() == "sw-reporter\n"], "the reporter")
        os.kill(int(reporter), signal.SIGKILL)
        self.assertEqual(run.wait(), 125)
        self.assertIn("--fail-on has no verdict", run.stderr)

    def test_refuses_a_gate_that_could_never_close(self):
        for options, words in (["--exec"], "drop --exec"), (["--leak-enabled", "no"], "not enabled"):
            run = self.watch("touch", "ran", options=["--fail-on", "leak,rule", *options])
            self.assertEqual((run.status, (self.scratch / "ran").exists()), (125, False))
            self.assertIn(words, run.stderr)

    def test_says_that_a_daemon_is_judged_only_so_far(self):
        os.mkfifo(self.scratch / "fifo")
        run = self.start("sh", "-c", "cat fifo >/dev/null 2>&1 & read _; true",
                         options=["--interval", "100ms", "--fail-on", "leak"])
        with open(self.scratch / "fifo", "w"):
            harness.poll(lambda: any(file.stat().st_size > 1000 for file in run.output.glob("recordings/cat-*.swr")),
                         "the daemon's recording")
            self.assertEqual(run.wait(), 0)
        self.assertIn("covers 1 running process only until now", run.stderr)
