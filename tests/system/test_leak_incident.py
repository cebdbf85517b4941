"""A leak is told from a cache, from churn and from warm-up."""
# schedule: sleeps
import os
import re
from pathlib import Path

import harness

QUICK = ["--interval", "100ms", "--leak-for", "500ms", "--leak-gap", "400ms", "--leak-growth", "8MiB"]
UNCONFIRMED = ["--interval", "100ms", "--leak-growth", "10GiB"]
GROWTH = harness.program("heap_growth")
ON_DEMAND = harness.program("grows_on_demand")


class Leak(harness.Case):
    def diagnose(self):
        incident = self.start(GROWTH, "leak", options=QUICK).wait_for_incident("leak")
        self.assert_blames(incident, "remember_user", "heap_growth.c", "leaks")
        return incident

    def test_blames_the_leak_beside_a_cache_and_churn(self):
        incident = self.diagnose()
        self.assertGreater(incident.share("remember_user"), 0.7, incident)
        self.assertEqual(incident.share("fill_cache"), 0, incident)
        self.assertIn("remember_user", (incident.path / "heap.diff").read_text())
        for number in 1, 2, 3:
            self.assertIn("fill_cache", (incident.path / f"snapshot-{number}.heap").read_text())

    @harness.slow
    def test_as_an_ordinary_user(self):
        self.ordinary_user = True
        self.diagnose()

    def test_warm_up_that_stops_is_no_leak(self):
        self.assert_healthy(self.watch(GROWTH, "warm-up", options=QUICK))

    def test_churn_is_no_leak(self):
        self.assert_healthy(self.watch(GROWTH, "churn", options=QUICK))

    def expect_after(self, run, incident, keys, *expected):
        run.process.stdin.write(keys)
        run.process.stdin.flush()
        harness.poll(lambda: (incident.report["status"], incident.report["severity"]) == expected,
                     lambda: f"{expected} in {incident}")

    def test_growth_that_stops_with_the_work_fails_the_gate(self):
        run = self.start(ON_DEMAND, "malloc", options=[*QUICK, "--fail-on", "leak", "--min-severity", "problem"])
        self.expect_after(run, run.wait_for_incident("leak"), b"i", "ended", "problem")
        self.assertEqual(run.wait(), 86)

    @harness.slow
    def test_work_that_comes_back_without_growth_makes_it_a_notice(self):
        run = self.start(ON_DEMAND, "malloc", options=[*QUICK, "--fail-on", "leak"])
        incident = run.wait_for_incident("leak")
        self.expect_after(run, incident, b"i", "ended", "problem")
        self.expect_after(run, incident, b"xi", "levelled-off", "notice")
        self.assertEqual(run.wait(), 0)

    @harness.slow
    def test_only_a_batch_job_may_build_up_memory_until_it_exits(self):
        options = [*QUICK[:-2], "--fail-on", "leak", "--min-severity", "problem"]
        for mode, severity, status in ("flat-out", "notice", 0), ("paced", "problem", 86), ("serving", "problem", 86):
            with self.subTest(mode):
                run = self.start(harness.program("builds_up"), mode, options=options)
                incident = run.wait_for_incident("leak")
                self.assertEqual((run.wait(), incident.report["severity"]), (status, severity), incident)

    def test_a_vector_that_doubles_is_blamed(self):
        incident = self.start(ON_DEMAND, "vector", options=QUICK).wait_for_incident("leak")
        self.assertEqual((incident.blame["function"], incident.report["severity"]), ("push_back", "problem"), incident)

    @harness.slow
    def test_large_mappings_that_keep_coming_are_blamed(self):
        incident = self.start(ON_DEMAND, "chunks", options=QUICK).wait_for_incident("leak")
        self.assertGreater(incident.share("take_from_chunk"), 0.9, incident)

    @harness.slow
    def test_growth_levels_off_and_is_ongoing_again_within_the_cooldown(self):
        run = self.start(ON_DEMAND, "malloc", options=QUICK)
        incident = run.wait_for_incident("leak")
        self.assertEqual(incident.report["trigger"]["threshold"], 8 << 20)
        self.expect_after(run, incident, b"x", "levelled-off", "notice")
        self.expect_after(run, incident, b"x", "ongoing", "problem")
        self.assertEqual(len(run.incidents("leak")), 1)
        run.wait()
        self.assertEqual(incident.report["status"], "ongoing")

    @harness.slow
    def test_resident_memory_that_no_hook_sees(self):
        incident = self.start(ON_DEMAND, "raw", options=QUICK).wait_for_incident("leak")
        self.assertEqual(incident.report["trigger"]["counter"], "anonymous_bytes", incident)

    @harness.slow
    def test_first_touches_are_no_leak(self):
        for memory in "block", "mapping", "shared", "static":
            with self.subTest(memory):
                self.assert_healthy(self.watch(ON_DEMAND, f"touch-{memory}", options=QUICK))

    def assert_passes_limit(self, run, counter, limit):
        incident = run.wait_for_incident("leak")
        trigger = incident.report["trigger"]
        self.assertEqual(trigger["counter"], counter, incident)
        self.assertAlmostEqual(trigger["threshold"], limit, delta=1)
        self.assertGreaterEqual(trigger["value"], limit)
        self.assertIn("keep_block", (incident.path / "snapshot-1.heap").read_text())

    def test_passing_a_size_needs_no_confirmed_growth(self):
        run = self.start(ON_DEMAND, "malloc", options=[*UNCONFIRMED, "--leak-limit", "40MiB"])
        self.assert_passes_limit(run, "resident_bytes", 40 << 20)

    def test_passing_a_share_of_the_cgroup_limit(self):
        procs = self.own_cgroup(256 << 20) / "cgroup.procs"
        run = self.start(ON_DEMAND, "malloc", options=[*UNCONFIRMED, "--leak-limit", "25%"],
                         preexec_fn=lambda: procs.write_text("0"))
        self.assert_passes_limit(run, "cgroup_bytes", 64 << 20)

    def own_cgroup(self, limit):
        """A new cgroup beneath the one that the test is in."""
        groups = Path("/proc/self/cgroup").read_text()
        if found := re.search(r"^\d+:memory:/(.*)$", groups, re.M):
            parent, name = Path("/sys/fs/cgroup/memory", found[1]), "memory.limit_in_bytes"
        elif found := re.search(r"^0::/(.*)$", groups, re.M):
            parent, name = Path("/sys/fs/cgroup", found[1]), "memory.max"
        else:
            self.skipTest("there is no memory cgroup")
        group = parent / f"selfwatch-test-{os.getpid()}"
        try:
            group.mkdir()
            self.addCleanup(group.rmdir)
            self.addCleanup(harness.poll, lambda: not (group / "cgroup.procs").read_text(), "an empty cgroup")
            (group / name).write_text(str(limit))
        except OSError as error:
            self.skipTest(f"no cgroup with a memory limit can be made here: {error}")
        return group
