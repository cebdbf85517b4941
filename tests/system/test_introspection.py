"""A program reads its own counters, marks pauses and asks for captures."""
import json

import harness

PROGRAM = harness.program("introspection")


class Readings(harness.Case):
    def test_without_the_agent_every_call_says_so(self):
        run = self.spawn(PROGRAM, "unwatched")
        self.assertEqual(run.wait(), 0, run.stderr)

    def test_totals_need_no_interval(self):
        self.assert_healthy(self.watch(PROGRAM, "fresh", options=["--interval", "1m"]))

    def test_rates_are_of_one_interval(self):
        run = self.watch(PROGRAM, "rates", options=["--interval", "200ms"])
        jobs, allocations, mean, p99, cpu = map(float, run.stdout.split())
        self.assertTrue(0 < jobs <= 10100, jobs)
        self.assertAlmostEqual(jobs / allocations, 10, delta=3)
        self.assertAlmostEqual(mean, 5e6, delta=1e6)
        self.assertAlmostEqual(p99, 5e6, delta=1.25e6)
        self.assertTrue(0 <= cpu < 1e9, cpu)


class Pauses(harness.Case):
    def test_a_marked_pause_counts_once_whatever_lies_within_it(self):
        run = self.watch(PROGRAM, "pauses")
        seen_at_once, elapsed = map(float, run.stdout.split())
        self.assertGreaterEqual(seen_at_once, 399e6)
        (process,) = run.summary["processes"]
        self.assertTrue(399e6 <= process["pauses"]["by_cause"]["program"]["ns"] <= elapsed, process["pauses"])
        pause = run.incidents("pause")[-1]
        self.assertEqual((pause.report["cause"], pause.report["label"]), ("program", "compaction"))
        self.assert_blames(pause, "compact", "introspection.c", "resumes")
        self.assertIn('for "compaction"', pause.first_lines)
        events = self.selfwatch("events", run.output, "--type", "pause").stdout
        self.assertIn("compaction", [json.loads(line).get("label") for line in events.splitlines()])
        self.assertRegex((run.output / "index.html").read_text(), r'"phrase": ?"for \\"compaction')


class Captures(harness.Case):
    def test_each_gives_a_report_of_just_its_time(self):
        run = self.watch(PROGRAM, "captures")
        self.assertEqual(run.status, 0, run.stderr)
        by_event = {incident.report["event"]: incident for incident in run.incidents("manual")}
        self.assertCountEqual(by_event, ["cpu", "heap", "threads", "lock", "alloc"])
        self.assertGreater(by_event["cpu"].share("inside"), 0.8)
        self.assertEqual(by_event["cpu"].share("outside"), 0)
        self.assertEqual(by_event["heap"].blame["function"], "hoard")
        self.assertIn('cannot capture "nonsense"', run.stderr)

    def test_a_child_that_ends_at_once_still_has_its_reports(self):
        run = self.watch(PROGRAM, "brief_children")
        self.assertEqual(len(run.incidents("manual")), 1)
        self.assertIn("in a child", [pause.report.get("label") for pause in run.incidents("pause")])

    def test_goes_on_through_a_capture_from_outside(self):
        run = self.start(PROGRAM, "long_capture", options=["--interval", "100ms"])
        run.wait_for_output("\n")
        asked = self.selfwatch("capture", run.stdout.split()[1], "cpu", "--duration", "100ms")
        self.assertEqual((asked.status, run.wait()), (0, 0), asked.stderr)
        outside, own = sorted(run.incidents("manual"), key=lambda incident: "by_program" in incident.report)
        self.assertNotIn("by_program", outside.report)
        self.assertEqual(own.blame["function"], "inside")
