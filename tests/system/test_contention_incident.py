"""Contention is blamed on the holder; idle and deadlocked threads are not contention."""
# schedule: sleeps
import harness

CONTENDS = harness.program("contends")
QUICK = ["--interval", "100ms", "--contention-for", "200ms", "--capture", "600ms", "--cpu-enabled=no",
         "--contention-threshold", "25%"]


class Contention(harness.Case):
    def diagnose(self, mode, holder, lock_name):
        run = self.start(CONTENDS, mode, options=QUICK)
        incident = run.wait_for_incident("contention")
        run.stop()
        lock = incident.report["locks"][0]
        self.assertEqual((incident.blame["function"], lock["name"]), (holder, lock_name), incident)
        self.assertGreater(incident.share(holder), 0.6, incident)
        self.assertLessEqual(lock["median_wait_ns"], lock["worst_wait_ns"])
        charged = sum(weight for _, weight in harness.read_folded(incident.path / "stacks.folded"))
        self.assertAlmostEqual(charged / lock["total_wait_ns"], 1, delta=0.2, msg=incident)
        return incident, lock

    def test_a_slow_holder_outranks_frequent_ones_behind_the_same_wrappers(self):
        incident, lock = self.diagnose("sleeper", "rebuild", "table_lock")
        self.assertEqual(incident.blame["line"], harness.marked_line("contends.c", "rebuild takes"), incident)
        self.assertIn("look_up", [frame["function"] for frame in lock["waiters"][0]["stack"]])
        self.assertIn("sleeps under it", incident.first_lines)
        self.assertIn("back_off", incident.text)

    def test_a_lock_that_is_never_released(self):
        incident, lock = self.diagnose("hoarder", "hoard", "table_lock")
        self.assertEqual(lock["waits"], 2)
        self.assertGreater(lock["worst_wait_ns"], 600e6)
        self.assertIn("not released", incident.text)

    def test_short_waits(self):
        self.diagnose("short", "yield_inside", "table_lock")

    def test_the_slow_reader_among_quick_ones(self):
        self.diagnose("reader", "scan_index", "index_lock")

    def test_a_spin_lock(self):
        self.diagnose("spin", "fill_slot", "slot_lock")

    def test_waiting_for_a_reply_under_the_lock(self):
        self.ordinary_user = True
        self.assertIn("waits for input", self.diagnose("query", "query", "table_lock")[0].first_lines)

    def test_io_under_the_lock(self):
        self.assertIn("does I/O under it", self.diagnose("logger", "append_log", "table_lock")[0].first_lines)

    def test_a_guard_is_not_blamed(self):
        incident = self.start(harness.program("contends_guarded"), options=QUICK).wait_for_incident("contention")
        self.assertRegex(incident.blame["function"], r"^store::compact\b", incident)
        self.assertIn("store::cache_lock", incident.first_lines)

    def test_look_alikes(self):
        runs = {mode: self.start(CONTENDS, mode, "1500", options=QUICK)
                for mode in ("leader", "idle-leader", "condition", "deadlock", "gate")}
        for mode, run in runs.items():
            with self.subTest(mode):
                self.assertEqual((run.wait(), run.incidents("contention")), (0, []))

    def test_the_profile_agrees_with_the_counter(self):
        for mode, waiter in ("short", "yield_inside"), ("hoarder", "look_up"):
            with self.subTest(mode):
                run = self.watch(CONTENDS, mode, "700", options=["--profile", "lock", "--interval", "100ms"])
                folded = run.output / "profile/lock.folded"
                waited = sum(weight for _, weight in harness.read_folded(folded))
                self.assertAlmostEqual(waited / run.summary["totals"]["lock_wait_ns"], 1, delta=0.15)
                self.assertGreater(harness.folded_share(folded, waiter), 0.9)
