"""The black box: faults, kills, and ends that are neither."""
# schedule: sleeps
import os
import resource
import signal
import unittest
from pathlib import Path

import harness

DIES = harness.program("dies")


def no_core():
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))


class Faults(harness.Case):
    def crash(self, number, *arguments):
        run = self.watch(DIES, *arguments, preexec_fn=no_core)
        self.assertEqual(run.status, -number, run.stderr)
        (incident,) = run.incidents("crash")
        self.assertEqual(incident.report["signal"], number.name)
        self.output = run.stdout
        return incident

    def test_a_null_pointer(self):
        incident = self.crash(signal.SIGSEGV, "write")
        self.assert_blames(incident, "scribble", "dies.c", "writes")
        self.assertEqual(incident.report["address"], "0x8")
        self.assertIn("a write to address 0x8", incident.first_lines)

    def test_as_an_ordinary_user(self):
        self.ordinary_user = True
        self.assert_blames(self.crash(signal.SIGSEGV, "write"), "scribble", "dies.c", "writes")

    def test_the_other_faults(self):
        for number, how, function, mark in ((signal.SIGSEGV, "jump", "call_back", "jumps"),
                                            (signal.SIGFPE, "divide", "divide", "divides"),
                                            (signal.SIGABRT, "assert", "insist", "asserts"),
                                            (signal.SIGILL, "trap", "trap", "traps"),
                                            (signal.SIGBUS, "bus", "read_past_file", "reads")):
            with self.subTest(how):
                self.assert_blames(self.crash(number, how), function, "dies.c", mark)

    def test_a_stack_overflow(self):
        for how in ("overflow", "overflow-thread"):
            incident = self.crash(signal.SIGSEGV, how)
            self.assertEqual((incident.blame["function"], incident.report["stack_overflow"]), ("descend", True), incident)

    def test_the_programs_handler_runs_first(self):
        for handler in ("raises", "raises-later", "once"):
            with self.subTest(handler):
                incident = self.crash(signal.SIGSEGV, "write", handler)
                self.assert_blames(incident, "scribble", "dies.c", "writes")
                self.assertEqual((self.output, incident.report["address"]), ("handled\n", "0x8"))
        self.assert_blames(self.crash(signal.SIGABRT, "assert", "returns"), "insist", "dies.c", "asserts")
        self.assertEqual(self.output, "handled\n")

    def test_a_handled_fault_is_no_crash(self):
        self.assert_healthy(self.watch(DIES, "write", "recovers"))

    def test_a_brief_child(self):
        run = self.watch("sh", "-c", '"$0" write; true', DIES, preexec_fn=no_core)
        self.assert_blames(run.wait_for_incident("crash"), "scribble", "dies.c", "writes")

    def test_the_core_is_still_dumped(self):
        if "/" in Path("/proc/sys/kernel/core_pattern").read_text() or not resource.getrlimit(resource.RLIMIT_CORE)[1]:
            self.skipTest("cores do not go to the working directory")
        script = "import os, sys; print(os.WCOREDUMP(os.waitpid(os.spawnv(os.P_NOWAIT, sys.argv[1], sys.argv[1:]), 0)[1]))"
        run = self.watch("sh", "-c", 'ulimit -c "$(ulimit -Hc)"; exec "$@"', "sh", "/usr/bin/python3", "-c", script, DIES, "write")
        self.assertEqual(run.stdout, "True\n")


class Kills(harness.Case):
    def victim(self, run):
        run.wait_for_output("hoarded")
        (recording,) = run.output.glob("recordings/dies-*.swr")
        return int(recording.stem.split("-")[1])

    def check(self, incident):
        self.assert_blames(incident, "hoard", "dies.c", "hoards")
        self.assertGreater(incident.report["memory"][0]["value"], 50 << 20)
        self.assertLess(incident.report["memory_age_ns"], 2e9)
        self.assertIn("The last minute", incident.text)

    def test_sigkill(self):
        run = self.start(DIES, "hoard")
        os.kill(self.victim(run), signal.SIGKILL)
        self.assertEqual(run.wait(), -signal.SIGKILL)
        (incident,) = run.incidents("crash")
        self.check(incident)
        self.assertEqual(incident.report["signal"], "SIGKILL")
        self.assertFalse(incident.report["oom_killed"])
        text = incident.text
        self.selfwatch("report", run.output)
        self.assertEqual(incident.text, text)

    def test_a_child_and_a_plainly_preloaded_program(self):
        for run in (self.start("sh", "-c", '"$0" hoard; true', DIES), self.preload(DIES, "hoard")):
            os.kill(self.victim(run), signal.SIGKILL)
            run.wait()
            self.selfwatch("report", run.output)
            self.check(run.wait_for_incident("crash"))

    def test_sigterm_is_no_crash(self):
        for run in (self.start("sh", "-c", '"$0" hoard; true', DIES), self.preload(DIES, "hoard")):
            os.kill(self.victim(run), signal.SIGTERM)
            run.wait()
            self.selfwatch("report", run.output)
            self.assertEqual(run.incidents("crash"), [])
            self.assertIn("SIGTERM", [process["end"].get("name") for process in run.summary["processes"]])

    def test_a_thread_that_kills_its_process_goes_no_further(self):
        for _ in range(10):
            self.assertEqual(self.watch(DIES, "term-from-thread").status, -signal.SIGTERM)

    def test_two_threads_that_leave_at_once_are_no_crash(self):
        script = 'for i in 1 2 3 4; do "$0" leave-twice; done'
        self.assert_healthy(self.watch("sh", "-c", script, DIES, options=["--interval", "20ms"]))

    def test_a_child_can_be_ended_as_it_begins(self):
        self.assert_healthy(self.watch(DIES, "kill-newborns"))

    def limited_cgroup(self):
        groups = dict(line.split(":", 2)[1:] for line in Path("/proc/self/cgroup").read_text().splitlines())
        old = "memory" in groups
        group = Path(f"/sys/fs/cgroup/memory{groups['memory']}" if old else f"/sys/fs/cgroup{groups['']}", self.scratch.name)
        try:
            group.mkdir()
            self.addCleanup(group.rmdir)
            (group / ("memory.limit_in_bytes" if old else "memory.max")).write_text("200M")
        except OSError as error:
            self.skipTest(f"no memory cgroup of our own: {error}")
        return group

    def test_the_oom_killer(self):
        script = 'echo $$ > "$1/cgroup.procs" && exec "$0" hoard'
        run = self.watch("sh", "-c", script, DIES, self.limited_cgroup(), env={"UNBOUNDED": 1})
        self.assertEqual(run.status, -signal.SIGKILL)
        (incident,) = run.incidents("crash")
        self.check(incident)
        self.assertIs(incident.report["oom_killed"], True)
        self.assertIn("the cgroup's OOM killer, at its limit of 200 MiB", incident.first_lines)


if __name__ == "__main__":
    unittest.main()
