"""Watching under filters that the run inherits, such as Docker's on a kernel before 5.9."""
# side: agent
import resource
import unittest

import harness

UNDER = harness.program("under_filter")
HARMLESS = harness.BUILD / "tests/harmless"


class Inherited(harness.Case):
    def under(self, name, *command, options=()):
        output = self.scratch / f"{name}-{command[0].name}"
        run = self.spawn(UNDER, name, harness.SELFWATCH, "-o", output, *options, "--", *command)
        run.output = output
        return run

    def doctor(self, name):
        run = self.spawn(UNDER, name, harness.SELFWATCH, "doctor")
        return run.wait(), run.stdout

    def assert_harmless(self, name, program):
        run = self.under(name, HARMLESS / program)
        self.assertEqual((run.wait(), run.stdout), (0, "ok\n"), run.stderr)
        self.assertTrue(list(run.output.glob("recordings/*.swr")), run.stderr)

    def test_a_deadlock_is_reported_and_acted_on_under_docker_on_linux_4_18(self):
        run = self.under("old-docker", harness.program("lock_cycle"),
                         options=["--interval", "100ms", "--deadlock-after", "200ms", "--deadlock-command", "true"])
        self.assertTrue(run.wait_for_incident("deadlock").blame["function"])
        harness.poll(lambda: "the command exited with status 0" in run.stderr, lambda: f"the action\n{run.stderr}")

    def test_the_descriptors_stay_the_programs_own_there(self):
        for program in ("closes_all_fds", "lowest_free_fd", "descriptors_let_go", "drops_privileges"):
            with self.subTest(program):
                self.assert_harmless("old-docker", program)

    def test_doctor_tells_whether_anything_is_recorded(self):
        for name, status, line in (("old-docker", 0, "ok +trial run: recorded"),
                                   ("only-usual-threads", 1, "no +trial run: nothing was recorded"),
                                   ("kills-for-timers", 1, "no +trial run: a watched program was killed")):
            with self.subTest(name):
                found, text = self.doctor(name)
                self.assertRegex(text, f"\n{line}")
                self.assertEqual(found, status)

    def test_the_summary_blames_the_filter_where_there_is_no_way(self):
        run = self.under("only-usual-threads", HARMLESS / "lowest_free_fd")
        self.assertEqual((run.wait(), run.stdout), (0, "ok\n"))
        self.assertIn("ran unwatched, because of a seccomp filter", run.stderr)

    def test_memory_is_locked(self):
        for name in ("old-docker", "kills-for-mlock2"):
            with self.subTest(name):
                self.assert_harmless(name, "locks_all_memory")

    def test_locked_memory_does_not_fault(self):
        self.assert_harmless("old-docker", "no_faults_after_mlockall")

    def test_mlockall_does_not_fork_where_nothing_has_forked(self):
        run = self.spawn(UNDER, "kills-for-fork", "/usr/bin/env", f"LD_PRELOAD={harness.AGENT}",
                         f"SELFWATCH_OUTPUT={self.scratch / 'out'}", HARMLESS / "no_faults_after_mlockall")
        self.assertEqual((run.wait(), run.stdout), (0, "ok\n"), run.stderr)

    @unittest.skipIf(0 <= resource.getrlimit(resource.RLIMIT_MEMLOCK)[1] < 8 << 20, "needs the usual limit of 8 MiB")
    def test_mlockall_fails_where_a_filter_refuses_it_or_leaves_no_other_way(self):
        for name in ("refuses-mlockall", "kills-for-both-mlocks"):
            with self.subTest(name):
                run = self.under(name, HARMLESS / "locks_all_memory")
                run.wait()
                self.assertRegex(run.stdout, r"^mlockall failed \(errno 12\)\n")
