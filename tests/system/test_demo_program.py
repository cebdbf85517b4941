"""The demo's shop gets its three diagnoses, and no other, on default settings."""
# schedule: alone
# suite: slow
# side: agent
import harness


class Shop(harness.Case):
    def test_spin_then_leak_then_deadlock(self):
        run = self.start(harness.BUILD / "examples/shop")
        run.wait_for_incident("deadlock", timeout=55)
        run.stop()
        blamed = [(found.kind, found.blame["function"]) for found in harness.alarms(run.output)]
        self.assertEqual(blamed[:2], [("cpu", "remove_duplicates"), ("leak", "open_session")])
        self.assertIn(blamed[2:], ([("deadlock", "place_order")], [("deadlock", "refund_order")]))
