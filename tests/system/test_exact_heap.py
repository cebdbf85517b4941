"""With every block recorded the figures are exact, and sampled ones lie within their error."""
import re

import harness

ALLOCATES = harness.program("allocates")
EXACT = ["--alloc-sample", "all"]


def under(path, function):
    return sum(weight for frames, weight in harness.read_folded(path) if function in frames)


class Exact(harness.Case):
    def compare_with_memcheck(self, *command):
        # Otherwise memcheck has the runtimes free what they keep, which no ordinary exit does.
        memcheck = self.spawn("valgrind", "--run-libc-freeres=no", "--run-cxx-freeres=no", *command)
        self.assertEqual(memcheck.wait(120), 0, memcheck.stderr)
        size, blocks = re.search(r"in use at exit: ([\d,]+) bytes in ([\d,]+) blocks", memcheck.stderr).groups()
        expected = int(size.replace(",", "")), int(blocks.replace(",", ""))

        run = self.watch(*command, options=EXACT)
        (process,) = run.summary["processes"]
        heap = process["exact_heap"]
        self.assertEqual((heap["bytes_at_exit"], heap["blocks_at_exit"]), expected)
        self.assertIn(f"{size} bytes in {blocks} blocks", run.stderr)
        self.assertEqual(sum(weight for _, weight in harness.read_folded(run.output / "profile/heap.folded")),
                         expected[0])
        self.assertIn(f"live_bytes: {expected[0]}\n", (run.output / f"profile/exit-{process['pid']}.heap").read_text())

    @harness.slow
    def test_c_agrees_with_memcheck(self):
        self.compare_with_memcheck(ALLOCATES, "known")

    @harness.slow
    def test_cpp_agrees_with_memcheck(self):
        self.compare_with_memcheck(harness.program("allocates_objects"))

    def test_a_brief_peak_has_its_stacks(self):
        run = self.watch(ALLOCATES, "known", options=EXACT)
        peak = run.output / "profile/peak.folded"
        self.assertEqual(run.summary["processes"][0]["exact_heap"]["peak_bytes"], 58 << 20)
        self.assertEqual((under(peak, "spike"), under(peak, "keep_table"), under(peak, "main")),
                         (50 << 20, 8 << 20, 58 << 20))

    def test_the_alloc_profile_loses_nothing(self):
        run = self.watch(ALLOCATES, "known", options=[*EXACT, "--profile", "alloc"])
        for function, size in ("by_left", 10), ("by_right", 7):
            self.assertEqual(under(run.output / "profile/alloc-count.folded", function), 200000)
            self.assertEqual(under(run.output / "profile/alloc.folded", function), 200000 * size)
        self.assertLess(sum(path.stat().st_size for path in run.output.glob("recordings/*.swr")), 100000)

    def test_waits_for_locks_do_not_change_seeded_estimates(self):
        runs = [self.watch(ALLOCATES, "many", waits, options=["--alloc-sample", "4KiB", "--alloc-seed", 1, "--budget", "100%"])
                for waits in ("0", "300", "900")]
        # On a busy machine some samples of so dense a burst lose their stacks, but keep their weights.
        estimates = [sum(under(run.output / "profile/heap.folded", name) for name in ("keep_many", "[no stack]"))
                     for run in runs]
        self.assertEqual(estimates, estimates[:1] * 3)
        self.assertGreater(estimates[0], 0)

    def test_seeded_estimates_repeat_and_lie_within_their_error(self):
        def estimate(seed):
            run = self.watch(ALLOCATES, "many", options=["--alloc-sample", "64KiB", "--alloc-seed", seed])
            return under(run.output / "profile/heap.folded", "keep_many")

        truth = 100000 * 100
        error = 2 * (truth * 65536) ** 0.5  # two standard deviations, as snapshots state it
        estimates = [estimate(seed) for seed in range(1, 21)]
        self.assertEqual(estimate(1), estimates[0])
        self.assertGreater(len(set(estimates)), 5)
        self.assertGreaterEqual(sum(abs(value - truth) <= error for value in estimates), 17, estimates)
        self.assertLess(abs(sum(estimates) / 20 - truth), 1.5 * error / 20 ** 0.5, estimates)
