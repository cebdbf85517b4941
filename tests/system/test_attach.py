"""selfwatch attach, on processes that have no agent."""
import ctypes
import json
import os
import subprocess
import unittest
from pathlib import Path

import harness

PR_SET_PTRACER, ANYONE = 0x59616D61, ctypes.c_ulong(-1)


def admit_tracers():
    ctypes.CDLL(None).prctl(PR_SET_PTRACER, ANYONE, 0, 0, 0)


def sleeping_threads(pid):
    tasks = Path(f"/proc/{pid}/task").iterdir()
    return {(t / "comm").read_text().strip(): int(t.name) for t in tasks if ") S " in (t / "stat").read_text()}


class Attach(harness.Case):
    def subject(self, *arguments):
        run = self.spawn(harness.program("unwatched"), *arguments)
        run.wait_for_output("ready")
        return run

    def attach(self, pid, duration):
        output = self.scratch / "attached"
        run = self.selfwatch("attach", pid, "-o", output, "--duration", duration)
        self.assertEqual(run.status, 0, run.stderr)
        return output, run.stderr

    def assert_unharmed(self, subject):
        self.assertIn("TracerPid:\t0\n", Path(f"/proc/{subject.process.pid}/status").read_text())
        subject.process.stdin.write(b"\n")
        self.assertEqual((subject.wait(), subject.stdout), (0, "ready\n0 interruptions\n"))

    def assert_finds_the_deadlock(self, pid):
        harness.poll(lambda: {"billing", "audit", "bystander"} <= set(sleeping_threads(pid)), "the deadlock")
        tids = sleeping_threads(pid)
        output, _ = self.attach(pid, "300ms")
        (incident,) = harness.incidents(output, "deadlock")
        self.assertEqual({(c["thread"], c["waits_for"], c["held_by"]) for c in incident.report["culprits"]},
                         {("billing", "ledger_lock", tids["audit"]), ("audit", "accounts_lock", tids["billing"])})
        for words in ("post_entry", "read_balance", "bystander", "needs the agent"):
            self.assertIn(words, incident.text)

    def test_names_both_threads_of_a_deadlock(self):
        self.assert_finds_the_deadlock(self.spawn(harness.program("lock_cycle"), preexec_fn=admit_tracers).process.pid)

    def test_finds_owners_in_another_pid_namespace(self):
        unshare = ["unshare", "--pid", "--mount-proc", "--kill-child"]
        if subprocess.run([*unshare, "true"], capture_output=True, check=False).returncode:
            self.skipTest("pid namespaces are not permitted")
        run = self.spawn(*unshare, harness.program("lock_cycle"))
        self.addCleanup(run.process.kill)
        children = Path(f"/proc/{run.process.pid}/task/{run.process.pid}/children")
        if not children.exists():
            self.skipTest("the kernel does not list children")
        self.assert_finds_the_deadlock(int(harness.poll(children.read_text, "the child")))

    def test_profiles_a_hog_and_a_sleeper_without_interrupting(self):
        self.ordinary_user = True
        subject = self.subject()
        output, said = self.attach(subject.process.pid, "1s")
        self.assert_unharmed(subject)
        self.assertIn("need the agent", said)
        self.assertIn("went on unwatched", said)
        self.assertFalse((output / "profile/heap.svg").exists())
        self.assertEqual(harness.incidents(output, "deadlock"), [])
        self.assertAlmostEqual(harness.folded_share(output / "profile/wall.folded", "doze"), 1 / 3, delta=0.15)
        (dump,) = harness.incidents(output, "manual")
        self.assertRegex(dump.text, r'"spinner".*running')
        self.assertRegex(dump.text, r'(?s)"unwatched" \(tid.*main  unwatched.c')
        if "perf_event_open" in json.dumps(json.loads((output / "summary.json").read_text())["notes"]):
            self.assertIn("perf_event_paranoid", said)
        else:
            self.assertGreater(harness.folded_share(output / "profile/cpu.folded", "spin"), 0.8)

    def test_killing_selfwatch_leaves_the_process_as_it_was(self):
        subject, output = self.subject(), self.scratch / "attached"
        run = self.spawn(harness.SELFWATCH, "attach", subject.process.pid, "-o", output, "--duration", "60s")
        harness.poll(lambda: any(file.stat().st_size for file in output.glob("recordings/*.swr")), "samples")
        run.process.kill()
        run.wait()
        self.assert_unharmed(subject)

    def assert_refused(self, pid, reason):
        run = self.selfwatch("attach", pid, "-o", self.scratch / "attached")
        self.assertEqual(run.status, 125)
        self.assertRegex(run.stderr, reason)
        self.assertFalse((self.scratch / "attached").exists())

    def test_says_that_a_process_is_not_dumpable(self):
        self.ordinary_user = True
        self.assert_refused(self.subject("private").process.pid, "not dumpable.*CAP_SYS_PTRACE")

    @unittest.skipUnless(os.geteuid() == 0, "needs two users")
    def test_says_that_a_process_belongs_to_another_user(self):
        subject = self.subject()
        self.ordinary_user = True
        self.assert_refused(subject.process.pid, "runs as uid 0.*as that user")

    def test_refuses_what_is_no_pid(self):
        self.assert_refused("12x", "not a pid")
