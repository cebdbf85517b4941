"""What a run cannot record it counts, and a run that could have missed something says so first."""
# suite: slow
import json

import harness


class IncompleteRuns(harness.Case):
    def test_half_a_million_stacks_are_recorded_or_counted(self):
        run = self.watch(harness.program("many_stacks"), options=["--alloc-sample", "all"], timeout=120)
        harness.poll(lambda: (run.output / "profile").exists() and run.summary["end"], "the summary", timeout=120)
        (process,) = run.summary["processes"]
        # On a crowded machine the watcher can run out of time as the program ends.
        if run.summary["dropped"]["unfinished_processes"]:
            self.assertIn("before the agent had written", run.summary["incomplete"])
        else:
            self.assertEqual(process["totals"]["alloc_calls"], 500000)

    def rebuilt_with(self, **tally):
        run = self.watch("true")
        facts_file = run.output / "recordings/run.json"
        facts = json.loads(facts_file.read_text())
        facts["tally"] |= tally
        facts_file.write_text(json.dumps(facts))
        rebuild = self.selfwatch("report", run.output)
        return run, rebuild.stdout + rebuild.stderr, (run.output / "index.html").read_text()

    def test_lost_records_come_first(self):
        run, said, page = self.rebuilt_with(lost_records=3)
        self.assertIn("this run is incomplete: some records could not be written", said.splitlines()[0])
        self.assertIn("no incidents in what was recorded", said)
        self.assertRegex(page, r'<h1 class="unsure">No problems in what was recorded of true</h1>\s*<p[^>]*><b>This run is')
        self.assertEqual(run.summary["incomplete"], "some records could not be written")

    def test_harmless_gaps_raise_no_alarm(self):
        run, said, page = self.rebuilt_with(brief=10, lost_calls=5)
        self.assertIn("no incidents;", said)
        self.assertIn("No problems found in true", page)
        self.assertIsNone(run.summary["incomplete"])
        self.assertEqual(run.summary["dropped"]["lock_orders"], 0)
