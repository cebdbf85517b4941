"""--allocator mimalloc: what it changes, what it refuses, and the processes that it leaves alone."""
# side: agent
import subprocess
import unittest

import harness

MIMALLOC = ["--allocator", "mimalloc"]
SUBJECT = harness.program("which_allocator")
JEMALLOC_USER = harness.program("links_jemalloc")


class Allocator(harness.Case):
    def compile(self, name, source, *flags):
        made = self.scratch / name
        subprocess.run(["gcc", "-xc", "-", "-o", made, *flags], input=source, text=True, check=True)
        return made

    def assert_refused(self, program, reason, **how):
        run = self.watch(program, options=MIMALLOC, **how)
        self.assertEqual((run.status, run.stdout), (125, ""), run.stderr)
        self.assertRegex(run.stderr, f"on mimalloc: .*{reason}")
        self.assertFalse(run.output.exists())

    def test_is_not_the_default(self):
        self.assertEqual(self.watch(SUBJECT).stdout, "libc\n")

    def test_serves_every_call_and_new_is_still_seen(self):
        run = self.watch(SUBJECT, options=[*MIMALLOC, "--profile", "heap"])
        self.assert_healthy(run)
        self.assertEqual(run.stdout, "another\n")
        self.assertGreater(harness.folded_share(run.output / "profile/heap.folded", "keep_new_blocks"), 0.5)
        self.assertLess(run.summary["totals"]["peak_mapped_bytes"], 1 << 20, "mimalloc's memory counts once")

    def test_keeps_the_corners_of_the_c_library(self):
        run = self.watch(harness.BUILD / "tests/harmless/allocator_edge_cases", options=MIMALLOC)
        self.assertEqual((run.status, run.stdout), (0, "ok\n"), run.stderr)

    def test_takes_any_alignment(self):
        self.assertEqual(self.watch(SUBJECT, "odd", options=MIMALLOC).stdout, "another\n")

    def test_reaches_children(self):
        run = self.watch("sh", "-c", '"$0"; "$0"', SUBJECT, options=MIMALLOC)
        self.assertEqual(run.stdout, "another\n" * 2, run.stderr)

    def test_a_child_keeps_its_own_allocator(self):
        run = self.watch("sh", "-c", 'exec "$0"', JEMALLOC_USER, options=MIMALLOC)
        self.assertEqual(run.stdout, subprocess.check_output(JEMALLOC_USER, text=True))
        self.assertIn("does not run on mimalloc, because it brings its own allocator", run.stderr)

    def test_says_so_when_it_comes_too_late(self):
        run = self.watch(SUBJECT, "large", options=MIMALLOC)
        self.assertEqual((run.status, run.stdout), (0, "libc\n"))
        self.assertIn("does not run on mimalloc", run.stderr)

    def test_the_agent_itself_does_without_mimalloc(self):
        run = self.watch("cat", "/proc/self/maps", env={"MIMALLOC_VERBOSE": "1"})
        self.assertIn("libselfwatch", run.stdout)
        self.assertNotIn("libmimalloc", run.stdout)
        self.assertNotIn("mimalloc: ", run.stderr)

    def test_leaves_room_under_a_limit_that_the_program_sets(self):
        program = self.compile("limits", """
            #include <stdlib.h>
            #include <string.h>
            #include <sys/mman.h>
            #include <sys/resource.h>
            int main(void) {
                free(malloc(1));
                setrlimit(RLIMIT_AS, &(struct rlimit){512 << 20, 512 << 20});
                for (int i = 0; i < 2000; i++)
                    memset(malloc(60000), 1, 60000);
                return mmap(0, 200 << 20, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) == MAP_FAILED;
            }""")
        run = self.watch(program, options=MIMALLOC)
        self.assert_healthy(run)
        self.assertEqual(run.status, 0)
        self.assertNotIn("does not run on mimalloc", run.stderr)

    def test_leaves_the_environment_alone(self):
        self.assertNotIn("MIMALLOC_", self.watch("env", options=MIMALLOC).stdout)

    def test_works_without_the_launcher(self):
        variables = self.selfwatch("config", "--env", *MIMALLOC).stdout.split()
        run = self.spawn("env", *variables, SUBJECT)
        self.assertEqual((run.wait(), run.stdout), (0, "another\n"), run.stderr)

    def test_refuses_a_program_that_defines_malloc(self):
        source = "void *malloc(unsigned long size) { return 0; } int main(void) {}"
        self.assert_refused(self.compile("own", source), "own defines malloc")

    def test_refuses_a_linked_allocator(self):
        self.assert_refused(JEMALLOC_USER, "libjemalloc")

    def test_refuses_one_linked_through_a_library(self):
        library = self.compile("lib (1).so", "int x;", "-shared", "-Wl,--no-as-needed", "-l:libjemalloc.so.2")
        program = self.compile("indirect", "int main(void) {}", "-Wl,--no-as-needed", "-xnone", library)
        self.assert_refused(program, "libjemalloc")

    def test_refuses_a_sanitizer(self):
        self.assert_refused(self.compile("sanitized", "int main(void) {}", "-fsanitize=address"), "libasan")

    def test_refuses_a_preloaded_allocator(self):
        self.assert_refused(SUBJECT, "libjemalloc", env={"LD_PRELOAD": "libjemalloc.so.2"})

    def test_refuses_a_static_program(self):
        self.assert_refused(harness.program("statically_linked"), "statically linked")

    def test_doctor_tells_in_advance(self):
        self.assertIn("--allocator mimalloc can be used", self.selfwatch("doctor", SUBJECT).stdout)
        self.assertRegex(self.selfwatch("doctor", JEMALLOC_USER).stdout, "would be refused.*libjemalloc")


if __name__ == "__main__":
    unittest.main()
