"""What users have stored still opens, whole. The samples never change: a new format gets new ones beside them."""
# schedule: sleeps
import collections
import json
import shutil

import harness

SAMPLES = harness.SOURCE / "tests/samples"


class Format1(harness.Case):
    """A shell that ran a program with meters, one that crashed, and the demo's shop."""

    def setUp(self):
        super().setUp()
        self.output = self.scratch / "out"
        shutil.copytree(SAMPLES / "format-1", self.output)

    def run_tool(self, *arguments):
        run = self.selfwatch(*arguments)
        self.assertEqual(run.status, 0, run.stderr)
        return run.stdout

    def read_json(self, name):
        return json.loads((self.output / name).read_text())

    def test_a_run_is_reported_in_full(self):
        self.run_tool("report", self.output)
        self.assertEqual(sorted(folder.name for folder in (self.output / "incidents").iterdir()),
                         ["001-rule", "002-cpu", "003-crash", "004-cpu", "005-leak", "006-deadlock"])
        summary = self.read_json("summary.json")
        self.assertEqual({name: count for name, count in summary["dropped"].items() if count}, {})
        self.assertEqual([summary["totals"][name] for name in ("cpu_ns", "alloc_calls", "pause_ns")],
                         [14661274000, 17831, 1118480961])
        for event, total in dict(cpu=14693877516, heap=145490802, io=34917, lock=4359607911).items():
            rows = harness.read_folded(self.output / f"profile/{event}.folded")
            self.assertAlmostEqual(sum(weight for _, weight in rows), total, delta=len(rows), msg=event)
        (meters,) = (process["meters"] for process in summary["processes"] if process.get("meters"))
        self.assertEqual((meters["balance"]["value"], meters["jobs"]["value"], meters["request"]["total_ns"]),
                         (-2.5, 173, 1009766858))
        self.assertEqual(self.read_json("incidents/001-rule/report.json")["rule"], "backlog")
        deadlock = self.read_json("incidents/006-deadlock/report.json")
        self.assertEqual(len(deadlock["culprits"]), 2)
        self.assertEqual([step["result"] for step in deadlock["actions"]], ["succeeded", "sent"])

    def test_every_event_is_streamed(self):
        stored = dict(sample=207, counters=84, pause=37, io_call=12, module=10, incident=8, process=7, thread_found=7,
                      end=7, thread_start=3, unpaired_entry=3)
        lines = self.run_tool("events", self.output, "--type", ",".join(stored)).splitlines()
        self.assertEqual(collections.Counter(json.loads(line)["type"] for line in lines), stored)

    def test_an_ini_file_means_the_same(self):
        lines = self.run_tool("config", "-c", SAMPLES / "format-1.ini").splitlines()
        for setting in ("max_disk = 64MiB", "threshold = 30%", "gap = 1.5s", "suppress = fill_*", "[rule backlog]",
                        "above = 100", "labels = env=test,zone=a", '"$SELFWATCH_KIND # $SELFWATCH_PID"'):
            self.assertTrue(any(setting in line for line in lines), setting)
