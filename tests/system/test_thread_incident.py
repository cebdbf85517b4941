"""Threads that pile up or are never joined are told from a pool and from those that are let go."""
# schedule: sleeps
import json

import harness

QUICK = ["--interval", "50ms", "--thread-for", "500ms", "--thread-growth", "30"]
GROWTH = harness.program("thread_growth")


class Threads(harness.Case):
    def test_running_threads_that_pile_up(self):
        incident = self.start(GROWTH, "running", options=QUICK).wait_for_incident("thread")
        self.assert_blames(incident, "open_session", "thread_growth.c", "piles up")
        self.assertEqual(incident.share("fill_pool"), 0, incident)
        self.assertRegex(incident.text, r"still running, .* named \S*\*, started in wait_for_ever")
        self.assertIn("named session-", incident.text)
        harness.poll(lambda: incident.report["status"] == "levelled-off", "the growth to stop")

    def test_threads_that_are_never_joined(self):
        incident = self.start(GROWTH, "unjoined", options=QUICK).wait_for_incident("thread")
        self.assert_blames(incident, "notify_user", "thread_growth.c", "never joined")
        self.assertIn("ended and were never joined, all started in send_mail", incident.first_lines)

    def test_only_the_three_that_nobody_let_go_are_counted(self):
        run = self.start(GROWTH, "tidy", options=QUICK)
        run.wait_for_output("done")

        def counted():
            return json.dumps(json.loads(self.selfwatch("status", "--json").stdout or "[]"))

        harness.poll(lambda: '"unjoined_threads": 3,' in counted().replace("}", ","), counted, 5)
        run.wait()
        self.assert_healthy(run)
