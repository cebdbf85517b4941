"""A program built with a sanitizer is watched, and the sanitizer finds its faults and no others."""
# side: agent
import unittest

import harness
import profiled

ADDRESS_FAULTS = {"overflow": "heap-buffer-overflow", "leak": "detected memory leaks"}
THREAD_FAULTS = {"race": "data race"}


class Sanitizers(profiled.Case):
    def sanitized(self, compiler, sanitizer, *more):
        return self.build(compiler, f"-fsanitize={sanitizer}", "-g", "-O1", "-pthread", "-D_GNU_SOURCE",
                          f"-I{harness.SOURCE}", harness.SOURCE / "tests/programs/sanitizer_subject.c", *more)

    def check(self, program, faults):
        run = self.watch(program)
        self.assert_result(run, "ok\n")
        self.assert_sampled(run, "churn")
        for fault, finding in faults.items():
            run = self.watch(program, fault)
            self.assertNotEqual(run.status, 0)
            self.assertIn(finding, run.stderr)

    def test_gcc_address(self):
        self.check(self.sanitized("gcc", "address"), ADDRESS_FAULTS)

    @harness.slow
    def test_clang_address(self):
        self.check(self.sanitized("clang", "address"), ADDRESS_FAULTS)

    def test_gcc_thread(self):
        self.check(self.sanitized("gcc", "thread"), THREAD_FAULTS)

    @harness.slow
    def test_clang_thread(self):
        self.check(self.sanitized("clang", "thread"), THREAD_FAULTS)

    @harness.slow
    def test_a_program_with_default_options_of_its_own(self):
        options = self.scratch / "options.c"
        options.write_text('const char *__asan_default_options(void) { return "exitcode=42"; }\n')
        program = self.sanitized("gcc", "address", options)
        self.check(program, {})
        self.assertEqual(self.watch(program, "overflow").status, 42)
        self.assertEqual(self.watch(program, "overflow", env={"ASAN_OPTIONS": "exitcode=43"}).status, 43)


if __name__ == "__main__":
    unittest.main()
