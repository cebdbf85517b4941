"""memory.high, and a kill of the whole cgroup, on a mock tree of cgroup v2. scripts/platform-cgroup2 has the real one."""
# schedule: sleeps
import contextlib
import os
import re
import resource
import select
import shutil
import signal
import subprocess
import time
import unittest
from pathlib import Path

import harness
from harness import poll

FILLS = harness.program("fills_cgroup")
MIB = 1 << 20
ENTER = 'for f in cgroup mountinfo; do mount --bind "$0/$f" /proc/$$/$f || exit; done; exec "$@"'


def children(pid):
    return [int(child) for file in Path(f"/proc/{pid}/task").glob("*/children") for child in file.read_text().split()]


class MockCgroup(harness.Case):
    def setUp(self):
        super().setUp()
        (self.scratch / "tree/slice/unit").mkdir(parents=True)
        (self.scratch / "cgroup").write_text("0::/slice/unit\n")
        (self.scratch / "mountinfo").write_text(f"30 20 0:26 / {self.scratch}/tree rw - cgroup2 cgroup2 rw\n")
        self.enter = ["unshare", "--mount", "sh", "-c", ENTER, self.scratch]
        if subprocess.run([*self.enter, "true"], capture_output=True).returncode != 0:
            self.skipTest("no mount namespace of our own")

    def set(self, group, **files):
        for name, value in files.items():
            fresh = self.scratch / "fresh"
            fresh.write_text(f"{value}\n")
            fresh.replace(self.scratch / "tree" / group / f"memory.{name}")

    def fill(self, how, *options):
        run = self.start(*self.enter, FILLS, how, options=["--interval", "100ms", *options])
        run.wait_for_output("filled")
        return run


class High(MockCgroup):
    def stall_until(self, probe):
        def stall():
            self.set("slice/unit", pressure=f"some avg10=0.00 total=1\nfull avg10=0.00 total={time.monotonic_ns() // 1000}")
            return probe()
        return poll(stall, "the end of the stall")

    def test_an_ancestors_high_is_the_limit(self):
        self.set("slice", high=60 * MIB, max="max", current=10 * MIB)
        self.set("slice/unit", high="max", max=500 * MIB, current=10 * MIB)
        run = self.fill("idle")
        self.set("slice", current=58 * MIB)
        incident = run.wait_for_incident("leak")
        self.assert_blames(incident, "fill", "fills_cgroup.c", "fills")
        self.assertIn("passed the limit of 54 MiB", incident.first_lines)

    def test_throttling_is_a_pause_only_of_a_program_that_is_held(self):
        self.set("slice/unit", high=60 * MIB, current=70 * MIB)
        idle, held = self.fill("idle"), self.fill("hold")
        self.stall_until(lambda: any(each.report["cause"] == "memory_high" for each in held.incidents("pause")))
        idle.wait()
        self.assertNotIn("memory_high", str([process.get("pauses") for process in idle.summary["processes"]]))

    def test_the_watchers_code_is_locked_only_near_the_limit(self):
        def locked_files():
            mappings = re.split(r"\n(?=[0-9a-f]+-)", Path(f"/proc/{pid}/smaps").read_text())
            return {Path(each.split("\n")[0].split()[-1]).name for each in mappings if re.search(r"VmFlags:.* lo\b", each)}

        if resource.getrlimit(resource.RLIMIT_MEMLOCK)[0] in range(8 * MIB):
            self.skipTest("too little memory may be locked")
        self.set("slice/unit", high=100 * MIB, current=10 * MIB)
        run = self.fill("idle")
        pid = next(pid for pid in children(run.process.pid) if Path(f"/proc/{pid}/comm").read_text() == "fills_cgroup\n")
        self.assertEqual(locked_files(), set())
        self.set("slice/unit", current=70 * MIB)
        poll(lambda: locked_files() > {"libselfwatch.so", "libc.so.6"}, "locked code")
        self.set("slice/unit", current=10 * MIB)
        poll(lambda: not locked_files(), "the unlocking")


class GroupKill(MockCgroup):
    def kill_group(self, after_leak=False, **files):
        """Returns a run of which launcher, reporter and program were killed together."""
        self.set("slice/unit", **files)
        run = self.fill("idle")
        poll(lambda: any(mark.read_text() for mark in run.output.glob("recordings/.reporter")), "the reporter")
        poll(lambda: "fill" in self.selfwatch("flame", run.output, "--event", "heap", "--format", "folded").stdout,
             "a record of the heap")
        poll(lambda: re.search(r'"cgroup_bytes":[1-9]', self.selfwatch("events", run.output, "--type", "counters").stdout),
             "a reading of the cgroup")
        if after_leak:
            run.wait_for_incident("leak")
        group = [run.process.pid, *children(run.process.pid)]
        reporter = next(pid for pid in group if Path(f"/proc/{pid}/comm").read_text() == "sw-reporter\n")
        handles = [os.pidfd_open(pid) for pid in (reporter, *(pid for pid in group if pid != reporter))]
        for handle in handles:
            with contextlib.suppress(ProcessLookupError):
                signal.pidfd_send_signal(handle, signal.SIGKILL)
        for handle in handles:
            self.assertTrue(select.select([handle], [], [], harness.PATIENCE_S)[0])
            os.close(handle)
        self.assertEqual(run.incidents("crash"), [])
        self.acted = self.scratch / "acted"
        self.command = ["--command", f'echo "$SELFWATCH_SUMMARY" >> {self.acted}']
        return run

    def restart(self, run):
        return self.selfwatch("-o", run.output, *self.command, "--crash-signal", "KILL", "true")

    def assert_announced_once(self, run):
        (incident,) = run.incidents("crash")
        self.assert_blames(incident, "fill", "fills_cgroup.c", "fills")
        self.assertEqual((incident.report["oom_killed"], incident.report["at_memory_limit"]), (None, True))
        self.assertEqual(len(incident.report["actions"]), 1)
        self.assertNotIn("crash incident", self.restart(run).stderr)
        self.selfwatch("report", "--follow", *self.command, run.output)
        (line,) = self.acted.read_text().splitlines()
        self.assertIn("probably killed by the cgroup's OOM killer, at its limit of 100 MiB; fill", line)

    def assert_no_oom_kill(self, run):
        self.assertNotIn("crash incident", self.restart(run).stderr)
        (incident,) = run.incidents("crash")
        self.assertNotIn("OOM", incident.report["summary"])
        self.assertFalse(self.acted.exists())

    def test_the_next_start_announces_it(self):
        run = self.kill_group(max=100 * MIB, current=99 * MIB)
        self.assertRegex(self.restart(run).stderr, "in an earlier run: crash incident in fills_cgroup .*probably killed")
        self.assert_announced_once(run)

    def test_a_report_says_it_and_leaves_the_command_to_the_next_start(self):
        run = self.kill_group(max=100 * MIB, current=99 * MIB)
        report = self.selfwatch("report", *self.command, run.output)
        self.assertIn("probably killed", report.stdout)
        self.assertIn("does nothing without --follow", report.stderr)
        self.assertIn("probably killed", self.selfwatch("report", "--follow", run.output).stdout)
        self.assertFalse(self.acted.exists())
        self.assertIn("in an earlier run: crash incident", self.restart(run).stderr)
        self.assert_announced_once(run)

    def test_a_follower_runs_its_command_after_a_report(self):
        run = self.kill_group(after_leak=True, max=100 * MIB, current=99 * MIB)
        self.selfwatch("report", run.output)
        self.selfwatch("report", "--follow", *self.command, run.output)
        self.assertTrue(self.acted.exists())
        self.assert_announced_once(run)

    def test_a_start_without_a_command_settles_it(self):
        run = self.kill_group(max=100 * MIB, current=99 * MIB)
        self.selfwatch("report", run.output)
        self.assertIn("in an earlier run: crash incident", self.selfwatch("-o", run.output, "true").stderr)
        self.selfwatch("report", "--follow", *self.command, run.output)
        self.assertFalse(self.acted.exists())

    def test_a_start_leaves_a_copied_run_alone(self):
        run = self.kill_group(max=100 * MIB, current=99 * MIB)
        copy = shutil.copytree(run.output, self.scratch / "sent")
        self.assertNotIn("crash incident", self.selfwatch("-o", copy, *self.command, "true").stderr)
        self.assertFalse(self.acted.exists())

    def test_a_kill_far_from_the_limit(self):
        self.assert_no_oom_kill(self.kill_group(max=1000 * MIB, current=99 * MIB))

    def test_a_kill_at_memory_high(self):
        self.assert_no_oom_kill(self.kill_group(high=100 * MIB, max="max", current=99 * MIB))


if __name__ == "__main__":
    unittest.main()
