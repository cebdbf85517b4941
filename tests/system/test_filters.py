"""Profiles by count and by thread, and filtered by frame, thread and time."""
import collections
import re

import harness

PROFILED = ["--profile", "cpu", "--interval", "20ms"]
BOTH = {"early_work", "late_work"}


class Filters(harness.Case):
    def record(self, *options):
        self.recorded = self.watch(harness.program("takes_turns"), options=[*PROFILED, *options])
        self.assertEqual(self.recorded.status, 0, self.recorded.stderr)
        return harness.read_folded(self.recorded.output / "profile/cpu.folded")

    def rebuild(self, *options):
        self.report = self.selfwatch("report", self.recorded.output, *options)
        self.assertEqual(self.report.status, 0, self.report.stderr)
        return harness.read_folded(self.recorded.output / "profile/cpu.folded")

    def workers(self, *options):
        return {frame for frames, _ in self.rebuild(*options) for frame in frames} & BOTH

    def test_a_run_takes_the_options(self):
        rows = self.record("--by-thread", "--include", "late_*")
        (root,) = {frames[0] for frames, _ in rows}
        tid = re.fullmatch(r"\[late tid=(\d+)\]", root)[1]
        self.assertEqual(self.workers("--thread", tid), {"late_work"})

    def test_a_rebuild_filters_afresh(self):
        total = sum(weight for _, weight in self.record())
        for options, expected in [(["--include", "early_work"], {"early_work"}),
                                  (["--include", "early_work", "--include", "late_work"], BOTH),
                                  (["--include", "burn", "--exclude", "early*"], {"late_work"}),
                                  (["--thread", "early one"], {"early_work"}),
                                  (["--thread", "none,la*"], {"late_work"}), ([], BOTH)]:
            with self.subTest(options):
                self.assertEqual(self.workers(*options), expected)
        self.assertNotIn("late_work", self.workers("--to", "200ms"))
        parts = self.rebuild("--to", "200ms") + self.rebuild("--from", "200ms")
        self.assertEqual(sum(weight for _, weight in parts), total)
        self.assertTrue(0 < sum(weight for _, weight in self.rebuild("--by", "count")) < 1000 < total)
        for options in (["--include", "absent"], ["--thread", "absent"], ["--from", "1h"]):
            self.assertEqual(self.rebuild(*options), [])
            self.assertIn("the filters leave nothing of the cpu profile", self.report.stderr)

    def by_thread(self, mode, event, function, *options):
        """The weight under `function` for each outermost frame."""
        self.recorded = self.watch(harness.program("shares_work"), mode,
                                   options=["--profile", event, "--alloc-sample", "all", "--by-thread", *options])
        self.assertEqual(self.recorded.status, 0, self.recorded.stderr)
        weights = collections.Counter()
        for frames, weight in harness.read_folded(self.recorded.output / f"profile/{event}.folded"):
            if function in frames:
                weights[re.sub(r" tid=\d+", "", frames[0])] += weight
        return weights

    def test_allocations_at_one_stack_are_told_apart_and_not_inherited(self):
        self.assertEqual(self.by_thread("pair", "alloc", "allocate"), {"[light]": 100_000, "[heavy]": 300_000})
        self.assertEqual(self.by_thread("pair", "alloc", "allocate", "--thread", "heavy", "--by", "count"),
                         {"[heavy]": 3000})

    def test_waits_at_one_stack_are_told_apart(self):
        self.assertEqual(self.by_thread("pair", "lock", "pass_gate", "--by", "count"), {"[light]": 1, "[heavy]": 1})
        self.assertEqual(set(self.by_thread("pair", "lock", "pass_gate", "--thread", "light")), {"[light]"})

    def test_a_crowd_of_threads_loses_no_bytes(self):
        weights = self.by_thread("crowd", "alloc", "allocate")
        self.assertEqual(sum(weights.values()), 2000 * 40 * 100)
        self.assertGreater(sum(weights.values()), weights["[other threads]"])

    def test_bad_values_are_refused(self):
        for options in (["--by", "size"], ["--from", "soon"], ["--from", "2s", "--to", "1s"], ["--include", ""],
                        ["--debug-dir", "absent"]):
            run = self.selfwatch(*options, "true")
            self.assertEqual(run.status, 125, options)
            self.assertIn(options[-2], run.stderr)
