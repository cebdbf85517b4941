"""Programs of unusual size run unharmed, and are measured in full."""
import harness

BLOCKS, BLOCK_BYTES = 10_000_000, 24


class Extremes(harness.Case):
    def run_extreme(self, mode, count, *options):
        run = self.watch(harness.program("extremes"), mode, count, timeout=120,
                         options=["--interval", "100ms", "--enabled", "no", *options])
        self.assertEqual((run.status, run.stdout), (0, "ready\ndone\n"), run.stderr)
        self.assertEqual(run.summary["dropped"]["records"], 0)
        return run

    def held_bytes(self, run):
        return sum(weight for frames, weight in harness.read_folded(run.output / "profile/heap.folded")
                   if "hold_blocks" in frames)

    def test_5000_threads(self):
        totals = self.run_extreme("threads", 5000).summary["totals"]
        self.assertEqual(totals["peak_threads"], 5001)
        self.assertGreaterEqual(totals["alloc_calls"], 5000)

    def test_10_million_blocks_sampled(self):
        run = self.run_extreme("blocks", BLOCKS)
        self.assertAlmostEqual(self.held_bytes(run) / (BLOCKS * BLOCK_BYTES), 1, delta=0.25)  # five deviations

    def test_10_million_blocks_each_recorded(self):
        run = self.run_extreme("blocks", BLOCKS, "--alloc-sample", "all")
        self.assertEqual(run.summary["dropped"]["stacks"], 0)
        self.assertEqual(self.held_bytes(run), BLOCKS * BLOCK_BYTES)

    def test_10000_frames_are_marked_cut(self):
        run = self.run_extreme("frames", 10_000, "--profile", "cpu")
        for event in ("cpu", "heap"):
            frames, _ = max(harness.read_folded(run.output / f"profile/{event}.folded"), key=lambda row: row[1])
            self.assertEqual(frames[:2], ["[cut]", "descend"], event)
