"""What callbacks hear when a notice becomes a problem with no new capture."""
# schedule: core
import os
import signal

import harness
from test_busy import QUICK


class Promotion(harness.Case):
    def heard(self, count, *options):
        run = self.start(harness.program("turns_to_spinning"), options=[*QUICK, *options])
        incident = run.wait_for_incident("cpu")
        self.assertEqual(incident.report["severity"], "notice")
        os.kill(incident.report["pid"], signal.SIGUSR1)
        harness.poll(lambda: len(self.phases(run)) >= count, lambda: run.stdout)
        run.stop()
        self.assertEqual([each.report["severity"] for each in run.incidents("cpu")], ["problem"])
        return self.phases(run)[:count]

    def phases(self, run):
        rows = [line.split() for line in run.stdout.splitlines() if line.startswith("cpu ")]
        return [(row[1], row[-1].removeprefix("severity=")) for row in rows]

    def test_by_default_it_is_an_update(self):
        self.assertEqual(self.heard(3)[1:], [("confirmed", "notice"), ("updated", "problem")])

    def test_with_min_severity_it_is_the_beginning(self):
        self.assertEqual(self.heard(2, "--min-severity", "problem"), [("tripped", "problem"), ("confirmed", "problem")])
