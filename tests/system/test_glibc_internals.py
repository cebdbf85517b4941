"""What the agent assumes of glibc, and what it says when it may not."""
# side: agent
import harness

OFF = ["--glibc-internals", "no"]
FUTURE = {"LD_PRELOAD": str(harness.BUILD / "tests/programs/libfuture_glibc.so")}


class GlibcInternals(harness.Case):
    def notes(self, **how):
        run = self.watch(harness.program("uses_sigprof"), **how)
        self.assertEqual((run.status, run.stdout), (0, "ok\n"), run.stderr)
        return run.stderr, str(run.summary["notes"])

    def test_every_probe_passes_here(self):
        self.assertNotIn("does not rely on", self.notes()[1])

    def test_switched_off_the_summary_says_what_is_lost(self):
        said, _ = self.notes(options=OFF)
        for loss in "deadlocks, lock order and contention cannot be reported", "can hang", "CPU timers send SIGPROF":
            self.assertIn(loss, said)

    def test_switched_off_a_spike_is_still_blamed(self):
        run = self.start(harness.program("cpu_spike"),
                         options=[*OFF, "--interval", "100ms", "--cpu-for", "200ms", "--capture", "500ms",
                                  "--cpu-threshold", "25%", "--cpu-timer", "thread"])
        self.assert_blames(run.wait_for_incident("cpu"), "scramble", "cpu_spike.c", "spins")

    def test_an_untested_release_keeps_what_probes_prove(self):
        said, notes = self.notes(env=FUTURE)
        self.assertIn("single-threaded flag (not known to hold in this release)", said)
        self.assertNotIn("deadlocks", notes)
        self.assertNotIn("SIGPROF", notes)

    def test_a_failed_probe_switches_off_only_what_needs_it(self):
        said, notes = self.notes(env={"LD_PRELOAD": str(harness.BUILD / "tests/programs/libown_locks.so")})
        self.assertRegex(said, r"deadlocks, .* fields of locks \(a probe failed\)")
        self.assertEqual(notes.count("does not rely on"), 1, notes)

    def test_resetting_every_signal_leaves_the_agent_on(self):
        run = self.watch(harness.BUILD / "tests/harmless/resets_every_signal")
        self.assertEqual((run.status, run.stdout), (0, "ok\n"), run.stderr)
        self.assertNotIn("switched off", run.stderr + str(run.summary["notes"]))

    def test_doctor_tells_of_them(self):
        self.assertRegex(self.selfwatch("doctor").stdout, r"ok +glibc 2\.\d+")
        self.assertRegex(self.selfwatch("doctor", env=FUTURE).stdout, r"limited +glibc 2.999: .*single-threaded flag")
        self.assertRegex(self.selfwatch("doctor", env={"SELFWATCH_GLIBC_INTERNALS": "no"}).stdout,
                         r"limited +glibc .*deadlocks")
