"""Stacks without frame pointers reach the entry point, from a hook and from a CPU sample."""
import harness


class Unwinding(harness.Case):
    def check(self, arguments, paths):
        """Each path is the frames, outermost first, that lead to one call of the program's `innermost`."""
        for timer in ("auto", "thread"):
            run = self.watch(harness.program("awkward_stacks"), *arguments,
                             options=["--profile", "cpu", "--alloc-sample", "all", "--cpu-timer", timer])
            self.assert_healthy(run)
            named = {"_start", "main", "innermost", "[cut]"}.union(*paths)
            expected = {("_start", "main", *path, "innermost") for path in paths}
            for event in ("heap", "cpu"):
                with self.subTest(timer=timer, event=event):
                    rows = harness.read_folded(run.output / f"profile/{event}.folded")
                    rows = [(frames, weight) for frames, weight in rows if "innermost" in frames]
                    self.assertEqual({tuple(f for f in frames if f in named) for frames, _ in rows}, expected)
                    if event == "heap":
                        self.assertEqual(sum(weight for _, weight in rows), len(paths) * 20 * 1000)

    def test_through_a_signal_handler(self):
        self.check(["signal"], [("through_signal", "on_signal")])

    def test_through_alloca(self):
        self.check(["alloca"], [("through_alloca",)])

    def test_through_a_realigned_stack(self):
        self.check(["realigned"], [("through_realigned",)])

    def test_through_libraries_that_were_unloaded(self):
        names = ("small_frame", "large_frame")
        arguments = [word for name in names for word in (harness.program(f"lib{name}.so"), name)]
        self.check(["libraries", *arguments], [("through_library", name) for name in names])
