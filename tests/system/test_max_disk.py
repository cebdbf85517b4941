"""The output directory stays within max_disk, and quiet data goes before any incident's."""
# schedule: core
import json
import shutil
import sys

import harness
from test_faults import EXTREMES, FAST, recorded_bytes, send


class MaxDisk(harness.Case):
    def test_a_short_soak(self):
        # ASan's quarantine of freed blocks would look like a leak in a sanitized reporter.
        run = self.spawn(sys.executable, harness.SOURCE / "scripts/soak", "--seconds", 6, "--max-disk-kib", 256,
                         "--build", harness.BUILD, env={"ASAN_OPTIONS": "quarantine_size_mb=0"})
        self.assertEqual(run.wait(60), 0, run.stdout + run.stderr)

    def test_trimming_keeps_an_incident_whole(self):
        run = self.start(EXTREMES, "serve", options=[*FAST, "--max-disk", "96K", "--profile", "alloc"])
        send(run, b"d")
        culprits = run.wait_for_incident("deadlock").report["culprits"]
        (recording,) = run.output.glob("recordings/*.swr")
        harness.poll(lambda: int.from_bytes(recording.read_bytes()[12:16], "little") >= 4, "two trims")
        self.assertEqual(run.wait(), 0)
        self.assertGreater(run.summary["dropped"]["trimmed_records"], 0)
        self.assertLess(recorded_bytes(run.output), 96 << 10)
        shutil.rmtree(run.output / "incidents")
        self.selfwatch("report", run.output)
        self.assertEqual([c["stack"] for c in run.incidents("deadlock")[0].report["culprits"]],
                         [c["stack"] for c in culprits])

    def test_the_oldest_incidents_go_when_nothing_else_is_left(self):
        run = self.start(EXTREMES, "serve", options=[*FAST, "--max-disk", "128K"])
        for number in range(1, 11):
            send(run, b"D")
            harness.poll((run.output / f"incidents/{number:03}-deadlock").exists, f"incident {number}")
        self.assertEqual(run.wait(), 0)
        removed = run.summary["dropped"]["removed_incidents"]
        self.assertGreater(removed, 0)
        kept = [f"incidents/{number:03}-deadlock" for number in range(removed + 1, 11)]
        self.assertEqual([incident["folder"] for incident in run.summary["incidents"]], kept)
        self.assertEqual([f"incidents/{incident.path.name}" for incident in run.incidents()], kept)
        self.assertLessEqual(sum(p.stat().st_size for p in run.output.rglob("*") if p.is_file()), 128 << 10)

    def test_a_rebuild_removes_nothing(self):
        run = self.start(EXTREMES, "serve", options=FAST)
        send(run, b"ccD")
        self.assertEqual(run.wait(), 0)
        before = set(run.output.rglob("*"))
        (run.output / "recordings/limits.json").write_text(json.dumps({"max_disk": 1000}))
        self.selfwatch("report", run.output)
        self.assertEqual(set(run.output.rglob("*")), before)
