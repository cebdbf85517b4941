"""The program's own counters, gauges and spans, from the call to each place that shows them."""
# schedule: sleeps
import json
import re
from pathlib import Path

import harness

METERS = harness.program("meters")
FAST = ["--interval", "100ms"]


def figures(process):
    return {name: meter.get("value", meter.get("count")) for name, meter in process.get("meters", {}).items()}


def page_data(run):
    return json.loads(re.search(r'process-data"[^>]*>(.*?)</script>', (run.output / "index.html").read_text())[1])


class Meters(harness.Case):
    def live(self, run, wanted=lambda process: True):
        def probe():
            status = self.selfwatch("status", run.process.pid, "--json")
            return next(filter(wanted, json.loads(status.stdout)["processes"]), None) if status.status == 0 else None
        return harness.poll(probe, "the process in status")

    def counted(self, run):
        return self.live(run, lambda process: figures(process).get("hand-over"))

    def check_known(self, process):
        self.assertEqual(figures(process),
                         {"jobs": 2**60 + 1, "balance": -2.5, "error.rate": 0.00025, "request": 1000, "hand-over": 1})
        self.assertGreaterEqual(process["meters"]["hand-over"]["worst_ns"], 20e6)
        request = process["meters"]["request"]
        self.assertEqual((request["total_ns"], request["mean_ns"], request["worst_ns"]), (500500e6, 500.5e6, 1e9))
        for name, truth in (("p50", 500e6), ("p90", 900e6), ("p99", 990e6)):
            self.assertAlmostEqual(request["estimated_ns"][name] / truth, 1, delta=0.02)
        for bucket in request["histogram"]:
            self.assertEqual(bucket["count"],
                             sum(bucket["from_ns"] <= ms * 10**6 < bucket["below_ns"] for ms in range(1, 1001)))

    def test_they_reach_every_view(self):
        run = self.start(METERS, "known", options=FAST)
        self.check_known(self.counted(run))
        for command in ("status", "top"):
            text = self.selfwatch(command, run.process.pid).stdout
            self.assertRegex(text, r"balance +-2\.5\n +error\.rate +0\.00025\n +request +1,000 ended.*worst.* 1\.0 s\n")
        run.wait()
        self.assert_healthy(run)
        self.check_known(run.summary["processes"][0])
        self.assertEqual(run.summary["dropped"]["meter_updates"], 0)

        trace = json.loads(self.selfwatch("export", run.output, "--format", "trace").stdout)
        shown = {(event["name"], event["args"]["value"]) for event in trace["traceEvents"] if event["ph"] == "C"}
        self.assertLessEqual({("balance", -2.5), ("error.rate", 0.00025), ("request.mean ms", 500.5)}, shown)
        self.assertLessEqual({"jobs/s", "request.p99 ms (estimate)", "request.count/s"}, {name for name, _ in shown})

        page = page_data(run)
        series = {one["name"]: one for one in page["series"]}
        self.assertEqual((series["balance"]["values"][-1], max(series["request"]["values"])), (-2.5, 500.5e6))
        self.assertTrue(series["request.p99"]["estimate"])
        self.assertEqual({len(one["values"]) for one in series.values()}, {len(page["timeMs"])})

    def test_the_page_leads_with_the_chart_that_tripped_a_rule(self):
        ini = self.scratch / "rules.ini"
        ini.write_text("[rule slow]\ncounter = span30.p99\nabove = 1ms\nfor = 100ms\ncapture = 100ms\n")
        run = self.start(METERS, "steady", options=[*FAST, "-c", ini])
        run.wait_for_incident("rule")
        run.stop()
        page = page_data(run)
        self.assertEqual([mark["counter"] for mark in page["incidents"] if mark["kind"] == "rule"], ["span30.p99"])
        self.assertEqual([one["name"] for one in page["series"] if one["leading"] and "." in one["name"]], ["span30.p99"])

    def test_the_ring_grows_only_for_them_even_after_the_program_confines_itself(self):
        run = self.start(METERS, "late", options=FAST)
        process = self.live(run, lambda process: process["counters"])
        (ring,) = Path("/dev/shm").glob(f"selfwatch-ring-{process['pid']}-*")
        size = ring.stat().st_size
        self.assertEqual(process["meters"], {})
        run.process.stdin.write(b"\n")
        run.process.stdin.flush()
        self.check_known(self.counted(run))
        self.assertTrue(size < ring.stat().st_size < size + 1024)

    def test_exact_under_threads_signals_and_temporary_names(self):
        run = self.watch(METERS, "threads", options=FAST)
        threads, names, rounds, handled = map(int, run.stdout.split())
        calls = threads * rounds
        self.assertGreater(handled, 0)
        self.assertEqual(figures(run.summary["processes"][0]),
                         {f"name{n}": calls // names for n in range(names)}
                         | {"shared": calls + handled, "span": calls + handled, "level": calls / 2 + handled})

    def test_what_is_refused_is_counted_and_explained(self):
        run = self.watch(METERS, "refusals")
        self.assertEqual(figures(run.summary["processes"][0]),
                         {"jobs": 2, "level": 3, "span": 1} | {f"user{n}": 1 for n in range(3, 256)})
        self.assertEqual(run.summary["dropped"]["meter_updates"], 9 + 44)
        self.assertIn("53 updates of the program's meters", run.stderr)
        notes = "\n".join(note["text"] for note in run.summary["notes"])
        for name, why in (("jobs", "first used as a counter"), ("jobs", "negative"), ("span", "negative"),
                          ("level", "finite"), ("threads", "built-in"), ("", "1 to 63"), ("two words?", "1 to 63"),
                          ("x" * 63 + "...", "1 to 63"), ("user256", "only 256"), ("user258", "only counted")):
            self.assertRegex(notes, f'"{re.escape(name)}" was refused.*{why}')
        self.assertNotIn("user259", notes)

    def test_a_child_inherits_only_gauges_and_exec_starts_afresh(self):
        run = self.watch(METERS, "family", options=["--interval", "1m"])
        self.assertCountEqual([figures(process) for process in run.summary["processes"]],
                              [{"jobs": 101, "level": 5, "before": 1, "across": 0},
                               {"jobs": 7, "level": 6, "before": 0, "across": 1}, {"jobs": 1}])

    def test_only_so_many_brief_children_are_recorded_for_their_meters(self):
        summary = self.watch(METERS, "many_children", options=["--interval", "1m"]).summary
        self.assertEqual(sum("meters" in process for process in summary["processes"]), 200)
        self.assertEqual(summary["dropped"]["meters_of_brief_processes"], 5)

    def test_no_system_call_without_the_agent_or_once_it_is_off(self):
        self.assertEqual(self.spawn(METERS, "sandboxed").wait(), 0)
        for extra, expected in (((), {}), (("used",), {"jobs": 3})):
            run = self.watch(METERS, "sandboxed", *extra)
            self.assertEqual((run.status, figures(run.summary["processes"][0])), (0, expected), run.stderr)

    def test_a_trimmed_recording_keeps_names_and_totals(self):
        run = self.start(METERS, "steady", options=["--interval", "10ms", "--max-disk", "1MiB"])
        before = figures(self.live(run, lambda process: process["counters"].get("trimmed_records")))
        run.stop()
        self.selfwatch("report", run.output)
        after = figures(run.summary["processes"][0])
        self.assertEqual(len(after), 200)
        self.assertTrue(all(after[name] >= count > 0 for name, count in before.items()))
