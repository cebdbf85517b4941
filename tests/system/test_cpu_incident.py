"""A CPU spike is blamed on the line that spins."""
# schedule: core
import harness

# The threshold lies between the routine work (10%) and what a spinning thread gets of a shared machine.
QUICK = ["--interval", "100ms", "--capture", "1s", "--cpu-for", "500ms", "--cpu-threshold", "40%"]
SPIKE = harness.program("cpu_spike")


class Spike(harness.Case):
    def diagnose(self, *options):
        incident = self.start(SPIKE, options=[*QUICK, *options]).wait_for_incident("cpu")
        self.assert_blames(incident, "scramble", "cpu_spike.c", "spins")
        self.assertGreater(incident.share("handle_request"), 0.6, incident)
        self.assertIn("spinner", incident.text)
        return incident

    def test_with_the_best_timer(self):
        incident = self.diagnose()
        self.assertEqual(incident.blame["module"], "cpu_spike")
        self.assertIn("scramble", (incident.path / "flame.svg").read_text())
        stack = [frame["function"] for frame in incident.report["culprits"][0]["stack"]]
        self.assertEqual(stack[:3], ["scramble", "handle_request", "run_spinner"])

    def test_with_thread_timers(self):
        self.diagnose("--cpu-timer", "thread")

    def test_as_an_ordinary_user(self):
        self.ordinary_user = True
        self.diagnose()

    def test_says_what_is_new(self):
        text = self.diagnose("--cpu-background-hz", "199").text
        (section,) = (part for part in text.split("\n\n") if part.startswith("What is new"))
        self.assertIn("scramble", section)
        self.assertNotIn("routine_work", section)

    def test_routine_work_is_no_spike(self):
        run = self.watch(SPIKE, "calm", options=QUICK)
        self.assert_healthy(run)
