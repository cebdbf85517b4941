"""`selfwatch capture`, against a program whose answer to each event is known."""
import json
import os
import signal

import harness
from terminal import Terminal

SUBJECT = harness.program("answers_requests")
OPTIONS = ["--interval", "100ms", "--enabled", "no", "--manual-enabled", "yes"]


class Capture(harness.Case):
    def subject(self, *mode, options=()):
        return self.ready(self.start(SUBJECT, *mode, options=[*OPTIONS, *options]))

    def ready(self, run):
        run.wait_for_output("\n")
        self.run_, self.pid = run, int(run.stdout.split()[1])
        return run

    def capture(self, event, duration="300ms", pid=None):
        tool = self.selfwatch("capture", pid or self.pid, event, "--duration", duration)
        self.assertEqual(tool.status, 0, tool.stderr)
        incident = self.run_.incidents("manual")[-1]
        self.assertEqual((tool.stdout, incident.report["event"]), (incident.text, event))
        return incident

    def long_capture(self, **streams):
        tool = self.spawn(harness.SELFWATCH, "capture", self.pid, "cpu", "--duration", "1m", **streams)

        def capturing():
            processes = json.loads(self.selfwatch("status", "--json", self.pid).stdout or "{}").get("processes", [])
            return any(r["kind"] == "manual" and r["state"] == "capturing" for p in processes for r in p["rules"])

        harness.poll(capturing, "the capture to begin")
        return tool

    def assert_refused(self, tool, words):
        self.assertEqual((tool.wait(), tool.stdout), (125, ""), tool.stderr)
        self.assertIn(words, tool.stderr)

    def test_each_event_names_its_function(self):
        run = self.subject()
        reports = {}
        for event, function in dict(cpu="spin", heap="keep", alloc="churn", io="listen_to_pipe",
                                    lock="want_ledger").items():
            incident = self.capture(event)
            self.assertEqual(incident.blame["function"], function, incident)
            reports[event] = incident.report
        # The wait began long before the capture, and lasted through it.
        self.assertAlmostEqual(reports["lock"]["total"] / 1e9 / reports["lock"]["seconds"], 1, delta=0.3)
        self.assertAlmostEqual(reports["heap"]["culprits"][0]["value"], 64 << 20, delta=1 << 20)
        self.assertEqual(run.wait(), 0)
        self.assertFalse((run.output / "profile/lock.folded").exists())

    def test_counts_a_named_event_or_says_why_not(self):
        self.require_perf("kernel")
        self.subject()
        tool = self.selfwatch("capture", self.pid, "context-switches", "--duration", "300ms")
        self.assertEqual(tool.status, 0, tool.stderr)
        (incident,) = self.run_.incidents("manual")
        self.assertGreater(incident.share("churn"), 0, incident)
        self.assertEqual(incident.share("want_ledger"), 0, incident)
        self.assert_refused(self.selfwatch("capture", self.pid, "no_group:no_event"), "no_group:no_event")

    def test_leaves_a_profile_of_the_whole_run_going(self):
        run = self.subject(options=["--profile", "alloc"])
        self.assertEqual(self.capture("alloc", pid=run.process.pid).share("keep"), 0)
        self.assertGreater(self.capture("alloc").share("churn"), 0.9)
        run.wait()
        self.assertGreater(harness.folded_share(run.output / "profile/alloc.folded", "keep"), 0)

    def test_dumps_threads_with_no_launcher(self):
        self.ready(self.preload(SUBJECT, env={"SELFWATCH_INTERVAL": "100ms"}))
        dump = self.capture("threads")
        threads = {row["thread"]: row for row in dump.report["culprits"]}
        self.assertEqual(len(threads), 5, dump)
        for name, state, function in ("spinner", "running", "spin"), ("waiter", "blocked", "want_ledger"):
            self.assertEqual(threads[name]["state"], state, dump)
            self.assertIn(function, [frame["function"] for frame in threads[name]["stack"]], dump)
        self.assertIn(f'waits for mutex ledger_lock, behind "answers_request" (tid {self.pid})', dump.text)
        self.assertIn("holds ledger_lock, taken in main", dump.text)

    def test_says_what_is_empty_or_wrong(self):
        self.subject("idle")
        self.assertIn("is empty: no thread was seen to wait", self.capture("lock", "10ms").first_lines)
        self.assert_refused(self.selfwatch("capture", self.pid, "cpus"), "no such event")
        self.assert_refused(self.selfwatch("capture", self.pid, "cpu", "--duration", "0"), "--duration takes")
        unwatched = self.spawn(SUBJECT, "idle")
        unwatched.wait_for_output("\n")
        self.assert_refused(self.selfwatch("capture", unwatched.process.pid, "cpu"), "selfwatch attach")
        self.subject("idle", options=["--manual-enabled", "no"])
        self.assert_refused(self.selfwatch("capture", self.pid, "cpu"), "manual.enabled is off")

    def test_mistyped_tracepoints_use_up_no_room_for_events(self):
        self.subject("idle")
        for attempt in range(17):  # a process has room for 16 named events
            name = f"no_group:typo{attempt}"
            self.assert_refused(self.selfwatch("capture", self.pid, name), f"cannot profile {name}: ")

    def test_shows_progress_refuses_a_second_and_ends_on_interrupt(self):
        self.subject("idle")
        terminal = Terminal(self)
        first = self.long_capture(stderr=terminal.streams["stderr"])
        terminal.press("", until="of 60.0 s")
        self.assert_refused(self.selfwatch("capture", self.pid, "heap"), "another capture")
        first.process.send_signal(signal.SIGINT)
        self.assertEqual(first.wait(), 130)
        self.assertIn("The capture was interrupted.", first.stdout)

    def test_reports_what_it_has_when_the_program_ends(self):
        run = self.subject("idle")
        tool = self.long_capture()
        run.wait()
        self.assertEqual(tool.wait(), 0, tool.stderr)
        self.assertIn("The program ended during the capture.", tool.stdout)

    def test_says_when_the_program_is_stopped_or_killed(self):
        self.ready(self.preload(SUBJECT, "idle", env={"SELFWATCH_INTERVAL": "100ms"}))
        tool = self.long_capture()
        os.kill(self.pid, signal.SIGSTOP)
        self.assert_refused(tool, "was stopped during the capture")
        os.kill(self.pid, signal.SIGCONT)
        self.capture("heap")
        tool = self.long_capture()
        os.kill(self.pid, signal.SIGKILL)
        self.assert_refused(tool, "during the capture")
