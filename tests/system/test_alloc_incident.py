"""A high rate of allocation is explained, and sampling it stays within the budget."""
import json

import harness

ALLOCATES = harness.program("allocates")
QUICK = ["--interval", "100ms", "--alloc-for", "200ms", "--capture", "600ms", "--alloc-threshold", "32MiB/s"]


class Alloc(harness.Case):
    def diagnose(self, *options):
        incident = self.start(ALLOCATES, "churn", options=[*QUICK, *options]).wait_for_incident("alloc")
        self.assert_blames(incident, "churn_large", "allocates.c", "churns")
        report = incident.report
        self.assertEqual(report["by_count"][0]["function"], "churn_small", incident)
        self.assertGreater(report["culprits"][0]["short_lived_share"], 0.9, incident)
        self.assertIn("keep_table", incident.text.split("The heap held")[1])
        return incident

    def test_ranks_stacks_by_bytes_and_by_count(self):
        self.diagnose()

    def test_with_every_block_recorded(self):
        self.assertAlmostEqual(self.diagnose("--alloc-sample", "all").share("churn_large"), 60000 / 64800, 2)

    def test_a_brief_burst_is_no_incident(self):
        self.assert_healthy(self.watch(ALLOCATES, "known", options=QUICK))

    def test_costly_sampling_is_thinned_and_says_so(self):
        run = self.start(ALLOCATES, "large", options=["--alloc-enabled=no", "--cpu-enabled=no"])
        summary = run.output / "summary.json"
        harness.poll(lambda: summary.exists() and "watch.budget" in json.dumps(run.summary["notes"]), "the note")
        run.stop()
        self.assertGreater(run.summary["totals"]["peak_heap_widening"], 1)
