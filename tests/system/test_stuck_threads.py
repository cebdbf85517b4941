"""Each kind of wait that can close a cycle, the stall where none can be proved, and what only looks like either."""
# schedule: sleeps
import os
import signal
import sys

import harness

QUICK = ["--interval", "100ms", "--deadlock-after", "200ms", "--stall-after", "400ms"]
STUCK = harness.program("stuck")
CALL_ONCE = harness.program("std_call_once")

# mode: the number of culprits, and what the report must say
DEADLOCKS = {
    "three": (3, "3 threads wait for each other", 'first_lock, which "stuck" holds',
              'second_lock, which "second" holds', 'third_lock, which "third" holds'),
    "c11": (2, 'mutex c11_inner, which "other" holds', "taken in inner_then_outer"),
    "writer": (2, 'write lock table_lock, which "reader" holds for reading', 'read by     "onlooker"'),
    "reader": (2, 'read lock table_lock, which "writer" holds for writing'),
    "upgrade": (1, "which it holds itself for reading"),
    "two_upgrades": (2, "Release the read lock on table_lock", "2 threads wait for each other"),
    "behind_writer": (2, 'behind "writer", which waits to write', "before taking it again"),
    "spin": (2, 'spin lock spin_lock, which "spinner" holds'),
    "join": (2, 'for the end of "worker"', "Do not hold first_lock"),
    "once": (2, 'once control setup_once, whose routine "starter" runs', "runs        the routine of once control"),
    "set_up_again": (1, "from the routine that setup_once runs"),
    "twice": (1, "which it holds itself"),
    "condition": (2, "cannot return without mutex second_lock", "while waiting on a condition"),
    "ended": (1, "held when it ended", 'left by     "quitter"', "taken in take_first"),
    "ended_reader": (1, "held for reading when it ended", "taken in read_and_end"),
    "forked": (1, "held when the parent forked", 'left by     "keeper"', "taken in take_first"),
    "other_user": (2, 'for the end of "worker"'),
}


class Stuck(harness.Case):
    def stuck(self, mode):
        return self.start(STUCK, mode, options=QUICK)

    def test_deadlocks(self):
        for mode, (culprits, *phrases) in DEADLOCKS.items():
            with self.subTest(mode):
                run = self.stuck(mode)
                incident = run.wait_for_incident("deadlock", timeout=10)
                run.kill()
                self.assertEqual(len(incident.report["culprits"]), culprits, incident)
                self.assertEqual((incident.report["blocked"], run.incidents("stall")), ([], []))
                for phrase in phrases:
                    self.assertIn(phrase, incident.text)
                self.assertIn(incident.report["culprits"][0]["thread"], (incident.path / "locks.svg").read_text())

    def test_standard_locks_after_a_hot_loop(self):
        for level in "O0", "O2":
            with self.subTest(level):
                run = self.start(harness.program(f"std_locks_cycle_{level}"), options=QUICK)
                text = run.wait_for_incident("deadlock").text
                self.assertRegex(text, r"store::index_lock for reading, taken in store::look_up")
                self.assertRegex(text, r"store::log_lock, taken in store::compact")

    def test_call_once_after_an_attempt_that_threw(self):
        incident = self.start(CALL_ONCE, "cycle", options=QUICK).wait_for_incident("deadlock")
        self.assertEqual(len(incident.report["culprits"]), 2, incident)
        self.assertIn('once control settings_once, whose routine "loader" runs', incident.text)

    def test_a_thread_whose_call_once_threw_holds_nothing(self):
        run = self.start(CALL_ONCE, "slow", options=QUICK)
        run.wait()
        self.assertEqual((run.status, run.incidents("deadlock"), run.incidents("stall")), (0, [], []))

    def test_five_thousand_threads_behind_one(self):
        run = self.stuck("crowd")
        harness.poll(lambda: [i for i in run.incidents("deadlock") if len(i.report["blocked"]) == 5000], "them all")

    def test_a_deadlock_that_resolves_ends(self):
        run = self.stuck("resolves")
        run.wait()
        self.assertEqual([incident.report["status"] for incident in run.incidents("deadlock")], ["ended"])

    def test_look_alikes(self):
        modes = "handed_over", "timed", "robust", "shared", "timer", "sleeper", "child"
        for mode, run in [(mode, self.stuck(mode)) for mode in modes]:
            with self.subTest(mode):
                run.wait()
                self.assertEqual((run.status, run.incidents("deadlock"), run.incidents("stall")), (0, [], []))

    def test_waiting_for_the_world_outside_is_no_standstill(self):
        runs = {mode: self.stuck(mode) for mode in ("paused", "signal_wait", "input")}
        harness.poll(lambda: all("waiting" in run.stdout for run in runs.values()), "them to wait")
        self.stuck("semaphore").wait_for_incident("stall")  # by now they would have been reported too
        for mode, run in runs.items():
            with self.subTest(mode):
                run.stop()
                self.assertEqual([run.incidents(kind) for kind in ("deadlock", "stall", "io")], [[], [], []])

    def test_the_first_version_of_condition_variables_still_works(self):
        self.assert_healthy(self.watch(harness.program("old_condition")))

    def test_standstills(self):
        cases = ("semaphore", 3, "pass_gate"), ("semaphore_other_user", 3, "pass_gate"), ("raw_futex", 1, "raw_futex")
        for mode, threads, function in cases:
            with self.subTest(mode):
                incident = self.stuck(mode).wait_for_incident("stall", timeout=10)
                self.assertEqual((len(incident.report["culprits"]), incident.blame["function"]), (threads, function))

    def test_a_standstill_ends_when_a_handler_posts(self):
        run = self.stuck("handler")
        self.assertIn("signal handler", run.wait_for_incident("stall").text)
        os.kill(int(run.stdout), signal.SIGINT)
        run.wait()
        self.assertEqual([incident.report["status"] for incident in run.incidents("stall")], ["ended"])

    def test_a_service_that_awaits_sigterm_is_idle_unless_its_workers_deadlock(self):
        script = """
import queue, signal, sys, threading
stop, both, a, b = threading.Event(), threading.Barrier(2), threading.Lock(), threading.Lock()
signal.signal(signal.SIGTERM, lambda *_: stop.set())
def work(first, second):
    with first:
        both.wait()
        second.acquire() if sys.argv[1] == "deadlocks" else queue.Queue().get()
for pair in (a, b), (b, a):
    threading.Thread(target=work, args=pair, daemon=True).start()
print("waiting", flush=True)
stop.wait()"""
        idle = self.start(sys.executable, "-c", script, "idles", options=QUICK)
        idle.wait_for_output("waiting")
        self.start(sys.executable, "-c", script, "deadlocks", options=QUICK).wait_for_incident("stall")
        idle.stop()
        self.assertEqual(idle.incidents("stall"), [])
