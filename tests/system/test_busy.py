"""Which busy processes are problems, and what their reports say."""
# schedule: core
import harness

QUICK = ["--interval", "500ms", "--capture", "500ms", "--cpu-for", "2s", "--cpu-background-hz", "99"]


class Busy(harness.Case):
    def report(self, mode, *options):
        run = self.start(harness.program("keeps_busy"), mode, options=[*QUICK, *options])
        report = run.wait_for_incident("cpu").report
        run.stop()
        return report

    def test_a_computation_is_a_notice(self):
        for mode in "checksum", "solve":
            with self.subTest(mode):
                self.assertEqual(self.report(mode)["severity"], "notice")

    @harness.slow
    def test_a_threshold_of_the_users_makes_it_a_problem(self):
        self.assertEqual(self.report("checksum", "--cpu-threshold", "10%")["severity"], "problem")

    @harness.slow
    def test_a_loop_without_progress_is_a_problem(self):
        report = self.report("flag")
        self.assertEqual(report["severity"], "problem")
        self.assertIn("spins without progress", report["summary"])

    @harness.slow
    def test_a_failing_call_is_named(self):
        report = self.report("closed")
        self.assertEqual(report["severity"], "problem")
        self.assertIn("fsync keeps failing with EBADF", report["summary"])

    def test_the_limit_behind_a_failure_is_given(self):
        report = self.report("accept")
        self.assertEqual(report["severity"], "problem")
        self.assertEqual([report["spin"][key] for key in ("call", "error", "limit")], ["accept", "EMFILE", 64])

    def test_brief_threads_get_their_share_of_a_profile(self):
        run = self.start(harness.program("keeps_busy"), "brief", options=["--profile", "cpu"])
        run.wait()
        self.assertGreater(harness.folded_share(run.output / "profile/cpu.folded", "brief_job"), 0.55)
