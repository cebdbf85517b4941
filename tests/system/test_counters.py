"""Hooks pass calls on unchanged, and the counters agree with programs that know their own numbers."""
# schedule: sleeps
import json

import harness

WORKERS, ROUNDS = 3, 1000
WORK = {
    "io_calls": WORKERS * (2 * ROUNDS + 2),
    "read_bytes": WORKERS * ROUNDS * 30,
    "write_bytes": WORKERS * ROUNDS * 20,
    "alloc_calls": WORKERS * ROUNDS * 7,
    "alloc_bytes": WORKERS * ROUNDS * 2800,
    "lock_waits": WORKERS,
}


class Counters(harness.Case):
    def published(self, pid):
        status = json.loads(self.selfwatch("status", str(pid), "--json").stdout or "{}")
        return next((process["counters"] for process in status.get("processes", [])), None)

    def settled(self, run, word):
        """The ring's counters, from an interval that began after the program said the word."""
        run.wait_for_output(word)
        seen = set()

        def probe():
            counters = self.published(run.process.pid)
            if counters:
                seen.add(counters["agent_cpu_ns"])
            return len(seen) > 2 and counters

        return harness.poll(probe, "the ring to move on")

    def check_known_numbers(self, *options):
        run = self.start(harness.program("known_numbers"), options=["--interval", "100ms", *options])
        before = self.settled(run, "ready")
        self.assertEqual((before["threads"], before["descriptors"]), (1 + WORKERS, 3))
        run.process.stdin.write(b"\n")
        run.process.stdin.flush()
        after = self.settled(run, "done")
        self.assertEqual({name: after[name] - before[name] for name in WORK}, WORK)
        self.assertEqual((after["threads"], after["descriptors"]), (WORKERS, 3 + 7))
        self.assertGreaterEqual(after["lock_wait_ns"], WORKERS * 50_000_000)
        self.assertEqual(run.wait(), 0, run.stderr)
        totals = run.summary["totals"]
        self.assertEqual({name: totals[name] for name in WORK}, {name: after[name] for name in WORK})
        self.assertEqual((totals["peak_threads"], totals["peak_descriptors"]), (1 + WORKERS, 3 + 7))
        return before, after

    def test_ring_and_summary(self):
        self.check_known_numbers()

    def test_with_every_block_recorded(self):
        before, after = self.check_known_numbers("--alloc-sample", "all")
        self.assertEqual(after["live_bytes"], before["live_bytes"])

    def test_every_form_of_io(self):
        run = self.watch(harness.program("io_forms"))
        self.assert_healthy(run)
        own = json.loads(run.stdout)
        self.assertEqual({name: run.summary["totals"][name] for name in own}, own)

    def test_allocations_reach_jemalloc(self):
        size = 100 * 7 * 65536
        run = self.watch(harness.program("links_jemalloc"))
        self.assert_healthy(run)
        self.assertEqual(run.stdout.split(), [str(size), str(size)])
        self.assertGreaterEqual(run.summary["totals"]["alloc_bytes"], size)

    def test_a_bad_setting_under_plain_preload_keeps_the_default(self):
        run = self.preload(harness.program("known_numbers"), env={"SELFWATCH_INTERVAL": "soonish"})
        harness.poll(lambda: self.published(run.process.pid), "a ring")
        status = json.loads(self.selfwatch("status", str(run.process.pid), "--json").stdout)
        self.assertEqual(status["processes"][0]["interval_ns"], 1_000_000_000)
        self.assertEqual((run.wait(), run.stdout), (0, "ready\ndone\n"))
        self.assertEqual(self.selfwatch("report", run.output).status, 0)
        (note,) = run.summary["notes"]
        self.assertIn("SELFWATCH_INTERVAL", note["text"])
        self.assertIn("soonish", note["text"])
