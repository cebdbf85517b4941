"""Sampling by SIGPROF, and how it yields to a program that uses the signal."""
# side: agent
import signal
import struct

import harness

OPTIONS = ["--cpu-sample-signal", "SIGPROF", "--cpu-timer", "thread", "--profile", "cpu", "--interval", "50ms"]
YIELDED = "the program uses SIGPROF itself"


class Sigprof(harness.Case):
    def use(self, way):
        run = self.watch(harness.program("uses_sigprof"), way, options=OPTIONS)
        self.assertEqual((run.status, run.stdout), (0, "ok\n"), run.stderr)
        return run

    def test_blames_the_loop(self):
        run = self.start(harness.program("cpu_spike"),
                         options=[*OPTIONS[:4], "--interval", "100ms", "--cpu-for", "200ms", "--capture", "500ms",
                                  "--cpu-threshold", "25%"])
        self.assert_blames(run.wait_for_incident("cpu"), "scramble", "cpu_spike.c", "spins")

    def test_a_program_that_only_looks_sees_nothing_and_is_sampled(self):
        self.assertNotIn(YIELDED, self.use("looks").stderr)

    def test_yields_with_a_note(self):
        for way in "early sigaction signal profil sigwait signalfd fork exec".split():
            with self.subTest(way):
                self.assertIn(YIELDED, self.use(way).stderr)

    def test_a_timer_without_a_handler_still_kills(self):
        run = self.watch(harness.program("uses_sigprof"), "setitimer", options=OPTIONS)
        self.assertIn(run.status, (-signal.SIGPROF, 128 + signal.SIGPROF))

    def test_a_thread_that_blocks_the_signal_is_noted(self):
        self.assertIn("a thread blocks SIGPROF", self.use("blocks").stderr)

    def test_gprof_counts_only_its_own_ticks(self):
        run = self.watch(harness.program("gprof_spinner"), options=OPTIONS, cwd=self.scratch)
        self.assertIn(YIELDED, run.stderr)
        header = struct.Struct("<20xBQQII16x")
        data = (self.scratch / "gmon.out").read_bytes()
        *_, bins, hz = header.unpack_from(data)
        self.assertLess(sum(struct.unpack_from(f"<{bins}H", data, header.size)) / hz, 0.4)

    def test_signal_33_does_not_yield(self):
        run = self.watch(harness.program("uses_sigprof"), "sigaction", options=OPTIONS[2:])
        self.assertEqual(run.stdout, "ok\n")
        self.assertNotIn("SIGPROF", run.stderr)
