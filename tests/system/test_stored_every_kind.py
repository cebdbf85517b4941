"""A stored run of format 1 with an incident of every kind, and every profile, still opens whole."""
# schedule: sleeps
import collections
import json
import shutil

import harness


class EveryKind(harness.Case):
    def setUp(self):
        super().setUp()
        self.output = shutil.copytree(harness.SOURCE / "tests/samples/format-1-every-kind", self.scratch / "out")

    def run_tool(self, *arguments):
        run = self.selfwatch(*arguments)
        self.assertEqual(run.status, 0, run.stderr)
        return run.stdout

    def test_a_run_is_reported_in_full(self):
        self.run_tool("report", self.output)
        kinds = ("alloc contention fd thread leak io lock_order stall deadlock cpu leak crash rule manual pause "
                 "crash").split()
        self.assertEqual(sorted(folder.name for folder in (self.output / "incidents").iterdir()),
                         [f"{number:03}-{kind}" for number, kind in enumerate(kinds, 1)])
        self.assertEqual(len(json.loads((self.output / "summary.json").read_text())["processes"]), 22)
        totals = {"alloc-count": 244742364, "alloc": 79477688968, "cpu": 5668077066, "heap": 58585028, "io": 7902,
                  "lock": 4750943815, "wall": 11813963274}
        for event, total in totals.items():
            rows = harness.read_folded(self.output / f"profile/{event}.folded")
            self.assertAlmostEqual(sum(weight for _, weight in rows), total, delta=len(rows), msg=event)

    def test_every_event_is_streamed(self):
        stored = {"process": 22, "thread_found": 22, "counters": 613, "pause": 3, "end": 22, "module": 23,
                  "sample": 734, "incident": 21, "thread_start": 67, "lock_wait": 921, "io_call": 1,
                  "unpaired_entry": 1}
        lines = self.run_tool("events", self.output, "--type", ",".join(stored)).splitlines()
        self.assertEqual(collections.Counter(json.loads(line)["type"] for line in lines), stored)

    def test_a_requested_capture_is_a_notice_among_the_events(self):
        events = map(json.loads, self.run_tool("events", self.output, "--type", "incident").splitlines())
        self.assertEqual({(event["kind"], event["notice"]) for event in events if event["severity"] == "notice"},
                         {("manual", "requested")})

    def test_triggers_are_in_words(self):
        self.run_tool("report", self.output)
        for folder, words in [("003-fd", "the number of open descriptors had grown by 49; "),
                              ("010-cpu", "CPU use was 99% of a core; "), ("011-leak", "memory, chiefly the live heap, ")]:
            self.assertIn("\nTrigger: " + words, (self.output / "incidents" / folder / "report.txt").read_text())
        self.assertIn("created 1 thread that is still running, named sleep",
                      (self.output / "incidents/013-rule/report.txt").read_text())
