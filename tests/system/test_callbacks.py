"""What a program's callbacks hear, and what their thread does to diagnoses."""
# schedule: sleeps
# side: agent
import signal
import subprocess
import time

import harness

PROGRAM = harness.program("callbacks")
QUICK = ["--interval", "100ms", "--stall-after", "300ms", "--deadlock-after", "200ms"]


def callbacks_of(run, kind):
    """A dictionary for each call about that kind."""
    rows = (line.split() for line in run.stdout.splitlines())
    return [dict(word.split("=") for word in row[2:]) | {"phase": row[1]} for row in rows if row[0] == kind]


class Callbacks(harness.Case):
    def test_hears_of_a_trip_before_the_capture_is_over(self):
        run = self.watch(PROGRAM, "backs_off",
                         options=[*QUICK, "--cpu-threshold", "5%", "--cpu-for", "200ms", "--capture", "1m"])
        heard = callbacks_of(run, "cpu")
        self.assertEqual([(call["phase"], call["active"]) for call in heard],
                         [("tripped", "1"), ("confirmed", "1"), ("ended", "0")])
        self.assertEqual({(call["id"], call["counter"], call["threshold"]) for call in heard},
                         {(heard[0]["id"], "cpu_ns", "50000000")})
        self.assertGreater(float(heard[0]["value"]), 5e7)

    def test_hears_a_rule_and_its_meter_by_name(self):
        rule = ["--rule-backlog-counter", "queue", "--rule-backlog-above", "100", "--capture", "1m"]
        run = self.start(PROGRAM, "own_rule", options=QUICK + rule)
        run.wait_for_output("rule tripped name=backlog counter=queue active=1")
        run.process.stdin.write(b"\n")
        run.process.stdin.flush()
        run.wait_for_output("rule ended name=backlog counter=queue active=0")
        self.assertEqual({(call["value"], call["threshold"]) for call in callbacks_of(run, "rule")}, {("500", "100")})

    def test_hears_that_growth_goes_on_and_then_stops(self):
        run = self.watch(PROGRAM, "leaks_for_a_while",
                         options=[*QUICK, "--fd-growth", "10", "--fd-for", "500ms", "--cooldown", "0s"])
        heard = callbacks_of(run, "fd")
        self.assertRegex(" ".join(f"{call['phase']}={call['active']}" for call in heard),
                         r"^(tripped=1 dropped=0 )*tripped=1 confirmed=1 (updated=1 )+levelled=0$")
        self.assertEqual(len({call["id"] for call in heard if call["phase"] not in ("tripped", "dropped")}), 1)

    def test_hears_that_a_suspicion_was_dropped(self):
        run = self.watch(PROGRAM, "only_seems_to_leak", options=[*QUICK, "--fd-growth", "10", "--fd-for", "2s"])
        self.assertEqual([(call["phase"], call["active"]) for call in callbacks_of(run, "fd")],
                         [("tripped", "1"), ("dropped", "0")])
        self.assertEqual(run.incidents("fd"), [])

    def test_slow_calls_that_overlap_each_have_their_own_phases(self):
        run = self.start(PROGRAM, "blocks_in_two_places", options=["--io-slow", "100ms"])
        harness.poll(lambda: run.stdout.count("io ended") == 2, "both ends")
        phases = {}
        for call in callbacks_of(run, "io"):
            phases.setdefault(call["id"], []).append(call["phase"])
        self.assertEqual(list(phases.values()), [["tripped", "confirmed", "updated", "ended"]] * 2)

    def test_one_removal_undoes_what_many_threads_added_at_once(self):
        run = self.watch(PROGRAM, "is_added_by_every_thread")
        self.assertEqual((run.status, callbacks_of(run, "manual")), (0, []), run.stderr)

    def test_one_that_hangs_does_not_hold_up_every_change_of_privileges(self):
        run = self.watch(PROGRAM, "confines_itself_often")
        self.assertEqual(run.status, 0, run.stderr)
        self.assertIn("left as it was", str(run.summary))

    def test_a_capture_before_the_agent_has_started_is_refused_with_a_note(self):
        run = self.watch(harness.BUILD / "tests/harmless/callback_of_linked_library")
        self.assertEqual(run.status, 0, run.stderr)
        self.assertIn("before the agent had started", run.stderr)

    def test_a_sanitizer_knows_of_its_thread(self):
        for compiler in harness.COMPILERS:
            program = self.scratch / compiler
            subprocess.run([compiler, "-fsanitize=thread", "-D_GNU_SOURCE", f"-I{harness.SOURCE}",
                            f"-I{harness.BUILD}/include", harness.SOURCE / "tests/programs/callbacks.c", "-o", program],
                           check=True)
            run = self.watch(program, "hears_once")
            self.assertEqual(run.status, 0, run.stderr)

    def test_its_thread_does_not_hide_or_end_a_standstill(self):
        run = self.start(PROGRAM, "stands_still", options=QUICK)
        stall = run.wait_for_incident("stall")
        run.wait_for_output("stall confirmed")
        time.sleep(0.5)
        run.stop()
        self.assertEqual([call["phase"] for call in callbacks_of(run, "stall")], ["tripped", "confirmed"])
        self.assertEqual((len(stall.report["culprits"]), stall.report["status"]), (1, "ongoing"), stall)

    def test_its_idle_thread_is_no_stall_and_is_in_no_profile(self):
        run = self.watch(PROGRAM, "waits_for_input", options=[*QUICK, "--profile", "wall"])
        self.assert_healthy(run)
        self.assertGreater(harness.folded_share(run.output / "profile/wall.folded", "main"), 0.8)

    def test_a_deadlock_with_a_callback_is_diagnosed(self):
        deadlock = self.start(PROGRAM, "deadlocks", options=QUICK).wait_for_incident("deadlock")
        self.assertCountEqual([culprit["thread"] for culprit in deadlock.report["culprits"]],
                              ["callbacks", "selfwatch-calls"])
        self.assertIn("lock_in_reverse", deadlock.text)

    def test_a_fault_in_a_callback_is_diagnosed(self):
        run = self.start(PROGRAM, "crashes")
        self.assert_blames(run.wait_for_incident("crash"), "fault", "callbacks.c", "faults")
        self.assertEqual(run.wait(), -signal.SIGSEGV)

    def test_a_slow_one_loses_the_oldest_news_and_is_told_how_much(self):
        run = self.watch(PROGRAM, "overflows", options=["--pause-enabled", "no"])
        self.assertEqual(run.stdout, f"{30 * 3}\n")
        self.assertIn("too slow", run.stderr)
