"""Problems and notices, in every output. A brief pause serves as the notice, and a long one as the problem."""
# schedule: sleeps
import json
import os
import signal
import time

import harness
import serving

PROGRAM = harness.program("pauses_on_demand")
BRIEF_MS, LONG_MS = 200, 1200
ONLY_PROBLEMS = ["--min-severity", "problem"]
COMMAND = ["--pause-command", 'echo "$SELFWATCH_SEVERITY" >>acted']


class Severity(serving.Case):
    def begin(self, *options):
        run = self.start(PROGRAM, options=["--interval", "100ms", "--capture", "100ms", *options])
        run.wait_for_output("\n")
        self.pid = int(run.stdout.split()[1])
        return run

    def pause(self, run, milliseconds, severity):
        run.process.stdin.write(b"%d\n" % milliseconds)
        run.process.stdin.flush()
        incident = run.wait_for_incident("pause")
        harness.poll(lambda: incident.report["severity"] == severity, lambda: incident)
        return incident

    def heard(self, run):
        rows = [line.split() for line in run.stdout.splitlines() if line.startswith("pause ")]
        return [(row[1], row[-1].removeprefix("severity=")) for row in rows]

    def acted(self):
        path = self.scratch / "acted"
        return path.read_text().split() if path.exists() else []

    def test_a_notice_is_not_announced_but_is_heeded_by_default(self):
        run = self.begin(*COMMAND, "--fail-on", "pause")
        incident = self.pause(run, BRIEF_MS, "notice")
        harness.poll(lambda: len(self.heard(run)) == 2 and self.acted(), "the callback and the command")
        self.assertEqual(run.wait(), 86)
        self.assertEqual((self.acted(), self.heard(run)[1]), (["notice"], ("confirmed", "notice")))
        self.assertIn("This is a notice, not a problem, because the pauses were brief", incident.text.split("\n")[1])
        self.assertNotIn("pause incident", run.stderr)
        self.assertRegex(run.stderr, r"no problems; .*\n.*notice \(true, but expected\): 001-pause in \w+ \(brief pause\)\n")
        self.assertEqual([(each["severity"], each["notice"]["name"]) for each in run.summary["incidents"]],
                         [("notice", "brief-pause")])
        page = (run.output / "index.html").read_text()
        self.assertRegex(page, r"<h1[^>]*>No problems found")
        self.assertRegex(page, r'<details[^>]*id="notices"><summary>.*</summary>\s*<article[^>]*id="incident-1"')
        self.assertEqual([self.selfwatch("report", run.output, "--fail-on", "pause", *options).status for options in
                          ([], ONLY_PROBLEMS, ["--pause-min-severity", "problem"], ["--io-min-severity", "problem"])],
                         [86, 0, 0, 86])

    def test_min_severity_leaves_a_notice_unheeded(self):
        run = self.begin(*COMMAND, *ONLY_PROBLEMS, "--fail-on", "pause")
        self.pause(run, BRIEF_MS, "notice")
        self.assertEqual((run.wait(), self.acted(), self.heard(run)), (0, [], []))

    def test_a_notice_that_becomes_a_problem_is_announced_and_acted_on(self):
        run = self.begin(*COMMAND, *ONLY_PROBLEMS, "--fail-on", "pause")
        self.pause(run, BRIEF_MS, "notice")
        incident = self.pause(run, LONG_MS, "problem")
        harness.poll(lambda: len(self.heard(run)) == 2 and self.acted(), "the callback and the command")
        self.assertRegex(run.stderr, r"pause incident in \w+ \(pid \d+\): the program stood still for 1\.\d+ s")
        self.assertEqual((run.wait(), self.acted()), (86, ["problem"]))
        self.assertEqual(self.heard(run)[:2], [("tripped", "problem"), ("confirmed", "problem")])
        self.assertNotIn("notice", incident.text + run.stderr)
        events = [json.loads(line) for line in self.selfwatch("events", run.output).stdout.splitlines()]
        self.assertEqual([(each["status"], each["severity"], each.get("notice")) for each in events if "severity" in each],
                         [("ongoing", "notice", "brief-pause"), ("ongoing", "problem", None), ("ended", "problem", None)])

    def test_status_top_and_the_metrics_follow(self):
        server, run = self.serve(), self.begin()
        for milliseconds, severity, problems in (BRIEF_MS, "notice", 0), (LONG_MS, "problem", 1):
            self.pause(run, milliseconds, severity)
            server.wait_for(1, "selfwatch_incident_ongoing", pid=self.pid, kind="pause", severity=severity)
            self.assertEqual([server.value(name, pid=self.pid, kind="pause")
                              for name in ("selfwatch_incidents_total", "selfwatch_problems_total")], [1, problems])
            self.assertEqual(server.value("selfwatch_rule_state", pid=self.pid, kind="pause", state="ongoing"), 1)
            (process,) = json.loads(self.selfwatch("status", self.pid, "--json").stdout)["processes"]
            self.assertEqual([(rule["severity"], rule["problems"]) for rule in process["rules"] if rule["incidents"]],
                             [(severity, problems)])
            self.assertIn("pause ongoing" if problems else "pause notice", self.selfwatch("top", self.pid).stdout)

    def test_a_threshold_of_the_users_makes_a_problem(self):
        run = self.begin("--pause-threshold", "100ms")
        self.pause(run, BRIEF_MS, "problem")

    def test_a_stop_and_a_requested_capture_share_one_line(self):
        run = self.begin()
        time.sleep(0.3)
        os.kill(self.pid, signal.SIGSTOP)
        time.sleep(1.5)
        os.kill(self.pid, signal.SIGCONT)
        run.wait_for_incident("pause")
        self.assertEqual(self.selfwatch("capture", self.pid, "threads").status, 0)
        self.assertEqual(run.wait(), 0)
        self.assertRegex(run.stderr, r"notices .*: 001-pause in \w+ \(stopped\), 002-manual in \w+ \(requested\)\n")

    def test_nothing_is_ongoing_once_the_process_has_ended(self):
        run = self.start("sh", "-c", f"'{PROGRAM}'; true", options=["--capture", "100ms", "--crash-enabled", "no"])
        incident = self.pause(run, LONG_MS, "problem")
        self.assertEqual((incident.report["status"], incident.report["process_ended"]), ("ongoing", False))
        os.kill(incident.report["pid"], signal.SIGKILL)
        self.assertEqual(run.wait(), 0)
        self.assertEqual((incident.report["status"], incident.report["process_ended"]), ("ongoing", True))
        self.assertEqual(run.stderr.count("pause incident"), 1)
        page = (run.output / "index.html").read_text()
        self.assertNotIn("ongoing", incident.text + run.stderr + page)
        self.assertRegex(page, r"<h1[^>]*>1 problem in pauses_on_demand</h1>")
