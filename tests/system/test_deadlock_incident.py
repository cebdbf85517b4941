"""A deadlock's report names the threads, the locks, and where each was taken and is waited for."""
# schedule: sleeps
import json
from xml.etree import ElementTree

import harness

QUICK = ["--interval", "100ms", "--deadlock-after", "200ms"]
CYCLE = harness.program("lock_cycle")


class Deadlock(harness.Case):
    def assert_places(self, incident, source, *marks):
        for mark in marks:
            self.assertIn(f"{source}:{harness.marked_line(source, mark)}", incident.text, mark)

    def check(self, incident):
        culprits = {"billing" if "billing" in json.dumps(c["thread"]) else "audit": c
                    for c in incident.report["culprits"]}
        self.assertEqual(len(incident.report["culprits"]), 2, incident)
        for thread, wants, has in ("billing", "ledger", "accounts"), ("audit", "accounts", "ledger"):
            self.assertIn(thread, json.dumps(culprits[thread]["thread"]))
            self.assertIn(f"{wants}_lock", json.dumps(culprits[thread]["waits_for"]))
            self.assertIn(f"{has}_lock", json.dumps(culprits[thread]["holds"]))
        (blocked,) = incident.report["blocked"]
        self.assertIn("bystander", json.dumps(blocked))
        self.assert_places(incident, "lock_cycle.c", "billing takes", "billing waits", "audit takes", "audit waits")
        self.assertIn(incident.blame["function"], ("post_entry", "charge", "read_balance", "reconcile"))
        self.assertIn(incident.blame["function"], incident.first_lines)

        drawn = "".join(ElementTree.parse(incident.path / "locks.svg").getroot().itertext())
        for name in "billing", "audit", "bystander", "accounts_lock", "ledger_lock":
            self.assertIn(name, drawn)
            self.assertIn(name, (incident.path / "locks.dot").read_text())

    def test_two_threads_and_a_bystander(self):
        self.check(self.start(CYCLE, options=QUICK).wait_for_incident("deadlock"))

    def test_as_an_ordinary_user(self):
        self.ordinary_user = True
        self.check(self.start(CYCLE, options=QUICK).wait_for_incident("deadlock"))

    def test_plain_preloading_then_report(self):
        run = self.preload(CYCLE, env={"SELFWATCH_INTERVAL": "100ms", "SELFWATCH_DEADLOCK_AFTER": "200ms"})

        def report():
            self.selfwatch("report", run.output)
            return run.incidents("deadlock")

        self.check(harness.poll(report, "selfwatch report to find the deadlock")[0])
        self.assertEqual(run.stderr, "")

    def test_std_mutex(self):
        for level in "O0", "O2":
            with self.subTest(level):
                run = self.start(harness.program(f"std_mutex_cycle_{level}"), options=QUICK)
                incident = run.wait_for_incident("deadlock")
                self.assertRegex(incident.blame["function"], r"^bank::(charge|reconcile)\b")
                self.assertIn("bank::accounts_lock", incident.text)
                self.assert_places(incident, "std_mutex_cycle.h",
                                   "charge takes", "charge waits", "reconcile takes", "reconcile waits")

    def test_a_long_wait_is_no_deadlock(self):
        run = self.watch(CYCLE, "long-wait", options=QUICK)
        self.assertEqual((run.status, run.incidents("deadlock")), (0, []), run.stderr)
        self.assertTrue(list(run.output.glob("recordings/*.swr")))
