"""An inversion is reported once, with both orders, and what only looks like one is not."""
# schedule: sleeps
import harness

ORDERS = harness.program("lock_orders")


class LockOrder(harness.Case):
    def inversions(self, mode):
        run = self.watch(ORDERS, mode)
        self.assertEqual(run.status, 0, run.stderr)
        return run.incidents("lock_order")

    def check(self, incident):
        self.assert_blames(incident, "reconcile", "lock_orders.c", "reconcile second")
        for mark in "charge first", "charge second", "reconcile first", "reconcile second":
            self.assertIn(f"lock_orders.c:{harness.marked_line('lock_orders.c', mark)}", incident.text)
        for name in "accounts_lock", "ledger_lock":
            self.assertIn(name, incident.first_lines)
            self.assertIn(name, (incident.path / "locks.dot").read_text())

    def test_once_with_both_orders(self):
        for mode in "exits", "child", "churn":
            with self.subTest(mode):
                (incident,) = self.inversions(mode)
                self.check(incident)

    def test_while_the_program_runs(self):
        self.check(self.start(ORDERS, "stays").wait_for_incident("lock_order"))

    def test_a_deadlock_gives_no_second_headline(self):
        run = self.start(ORDERS, "hangs")
        run.wait_for_incident("deadlock")
        run.stop()
        self.assertEqual(run.incidents("lock_order"), [])

    def test_other_shapes(self):
        for mode, threads in (("three", [3]), ("two", [2, 2]), ("read-gate", [2]), ("writers", [2]), ("heap", [2]),
                              ("locals", [2])):
            with self.subTest(mode):
                self.assertEqual([(len(found.report["culprits"]), found.report["severity"])
                                  for found in self.inversions(mode)], [(count, "problem") for count in threads])

    def test_the_order_of_a_new_lock_is_a_notice(self):
        for mode, severity in ("published", "notice"), ("published-before", "problem"), ("published-again", "problem"):
            with self.subTest(mode):
                self.assertEqual([found.report["severity"] for found in self.inversions(mode)], [severity])

    def test_look_alikes(self):
        for mode in ("gate", "trylock", "one-thread", "readers", "destroyed", "freed", "unmapped", "stack",
                     "fork-init", "fork-assign", "fork-rwlock"):
            with self.subTest(mode):
                self.assertEqual(self.inversions(mode), [])
