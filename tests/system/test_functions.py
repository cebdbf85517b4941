"""func:NAME counts calls exactly, and --begin and --end mark regions or pauses."""
import re
from collections import Counter

import harness

CALLS = harness.program("known_calls")
METHODS = harness.program("known_methods")
PAIR = ["--begin", "work_begins", "--end", "work_ends"]


class Breakpoints(harness.Case):
    def profile(self, *command, options):
        self.require_perf("breakpoint")
        run = self.watch(*command, options=options)
        self.assertEqual(run.status, 0, run.stderr)
        return run

    def callers(self, run):
        """The calls by the frame before the last."""
        paths = list(run.output.glob("profile/func*.folded"))
        self.assertEqual(len(paths), 1, run.stderr)
        calls = Counter()
        for frames, weight in harness.read_folded(paths[0]):
            calls[frames[-2] if len(frames) > 1 else None] += weight
        return calls

    def test_counts_are_exact_in_brief_threads_and_children(self):
        run = self.profile(CALLS, options=["--profile", "func:target"])
        self.assertEqual(self.callers(run), {"from_main": 7, "from_thread": 10, "from_child": 3})

    def test_a_flood_keeps_its_total(self):
        run = self.profile(CALLS, "flood", options=["--profile", "func:target"])
        calls = self.callers(run)
        self.assertEqual(calls.total(), 50000)
        self.assertLessEqual(calls["from_main"], 30000)
        self.assertLessEqual(calls["from_thread"], 20000)
        self.assertEqual("faster than" in run.stderr, None in calls, run.stderr)

    def test_a_function_of_a_library(self):
        self.assertEqual(self.callers(self.profile(CALLS, options=["--profile", "func:getppid"])).total(), 3)

    def test_a_method_by_its_plain_name(self):
        run = self.profile(METHODS, options=["--profile", "func:shop::Cart::total"])
        self.assertEqual(self.callers(run), {"main": 5})

    def test_an_overload_is_chosen_as_the_refusal_says(self):
        refused = self.watch(METHODS, options=["--profile", "func:shop::Cart::add"])
        self.assertEqual(refused.status, 125)
        names = re.findall(r"shop::Cart::add@0x\w+", refused.stderr)
        runs = [self.profile(METHODS, options=["--profile", f"func:{name}"]) for name in names]
        self.assertEqual(sorted(self.callers(run)["main"] for run in runs), [1, 5])

    def test_a_function_that_is_never_called_is_said_to_be(self):
        run = self.profile(CALLS, options=["--profile", "func:never_called"])
        self.assertIn("func:never_called, because none was counted", run.stderr)

    def test_only_the_marking_thread_is_profiled_and_only_between_the_marks(self):
        run = self.profile(CALLS, "regions", options=["--profile", "func:target", *PAIR])
        self.assertEqual(self.callers(run), {"inside": 9})

    def test_a_region_that_is_never_entered_is_said_to_be(self):
        run = self.profile(CALLS, options=["--profile", "cpu", *PAIR])
        self.assertIn("no call of the --begin function", run.stderr)

    def test_the_pair_marks_a_pause(self):
        run = self.profile(CALLS, "pause", options=[*PAIR, "--between", "pause"])
        marked = run.summary["processes"][-1]["pauses"]["by_cause"]["marked"]
        self.assertEqual(marked["count"], 1)
        self.assertGreaterEqual(marked["ns"], 3e8)
        self.assertIn("collect", run.incidents("pause")[0].text)

    def test_a_capture_names_the_caller(self):
        self.require_perf("breakpoint")
        run = self.start(CALLS, "steady", options=["--interval", "100ms"])
        recording, = harness.poll(lambda: list(run.output.glob("recordings/*.swr")), "a recording")
        pid = recording.stem.rsplit("-", 1)[1]
        harness.poll(lambda: self.selfwatch("status", pid).status == 0, "the process's ring")
        capture = self.selfwatch("capture", pid, "func:target", "--duration", "300ms")
        self.assertEqual(capture.status, 0, capture.stderr)
        self.assertGreater(run.wait_for_incident("manual").share("from_main"), 0.9)


class OrdinaryUser(Breakpoints):
    ordinary_user = True


class Refusals(harness.Case):
    def test_each_says_why(self):
        for options, reason in [
            (["--profile", "func:targte"], "the nearest is target"),
            (["--profile", "func:always_inlined"], "was inlined"),
            (["--profile", "func:strlen"], "is an ifunc"),
            (["--profile", "func:target,func:inside,func:outside", *PAIR], "only 4"),
            (["--begin", "work_begins"], "--end"),
            (["--begin", "target", "--end", "target"], "same function"),
            (["--profile", "alloc", *PAIR], "alloc"),
        ]:
            with self.subTest(options):
                run = self.watch(CALLS, options=options)
                self.assertEqual(run.status, 125, run.stderr)
                self.assertIn(reason, run.stderr)
