"""A leak is told from a cache, from churn and from warm-up."""
# schedule: sleeps
import harness

QUICK = ["--interval", "100ms", "--leak-for", "500ms", "--leak-gap", "500ms", "--leak-growth", "8MiB"]
GROWTH = harness.program("heap_growth")


class Leak(harness.Case):
    def diagnose(self):
        incident = self.start(GROWTH, "leak", options=QUICK).wait_for_incident("leak")
        self.assert_blames(incident, "remember_user", "heap_growth.c", "leaks")
        return incident

    def test_blames_the_leak_beside_a_cache_and_churn(self):
        incident = self.diagnose()
        self.assertGreater(incident.share("remember_user"), 0.7, incident)
        self.assertEqual(incident.share("fill_cache"), 0, incident)
        self.assertIn("remember_user", (incident.path / "heap.diff").read_text())
        for number in 1, 2, 3:
            self.assertIn("fill_cache", (incident.path / f"snapshot-{number}.heap").read_text())

    def test_as_an_ordinary_user(self):
        self.ordinary_user = True
        self.diagnose()

    def test_warm_up_that_stops_is_no_leak(self):
        self.assert_healthy(self.watch(GROWTH, "warm-up", options=QUICK))

    def test_churn_is_no_leak(self):
        self.assert_healthy(self.watch(GROWTH, "churn", options=QUICK))
