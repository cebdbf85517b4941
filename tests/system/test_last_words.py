"""A crash's first line gives the reason that the C library or the language's runtime gave."""
import signal
import subprocess
import unittest

import harness

SOURCES = harness.SOURCE / "tests/programs/last_words"


class LastWords(harness.Case):
    def build(self, *command):
        subprocess.run([*command, "-o", self.scratch / "subject"], check=True)

    def crash(self, *arguments):
        run = self.watch("sh", "-c", 'ulimit -c 0; exec "$@"', "sh", self.scratch / "subject", *arguments)
        self.assertIn(run.status, (-signal.SIGABRT, -signal.SIGILL), run.stderr)
        (incident,) = run.incidents("crash")
        return incident

    def test_c_and_cxx(self):
        self.build("g++", "-g", "-O1", "-D_FORTIFY_SOURCE=2", SOURCES / "throws.cpp")
        for how, words in (("rethrow", 'an uncaught C++ exception of type std::runtime_error, "kept"'),
                           ("number", "an uncaught C++ exception of type int, in main"),
                           ("in-handler", 'an abort during a C++ exception of type Refused, "handled"'),
                           ("after-handler", "from an abort, in main"),
                           ("assert", "Assertion `how != \"assert\"' failed"),
                           ("overflow", "buffer overflow detected")):
            with self.subTest(how):
                self.assertIn(words, self.crash(how).first_lines)
        incident = self.crash("throw", "no <b>%s\x1b[2J\nsecond line")
        self.assertRegex(incident.first_lines, r'uncaught C\+\+ exception of type Refused, "no <b>%s.*\.\.\."')
        self.assertNotIn("\x1b", incident.text)
        self.assertEqual(incident.report["exception_type"], "Refused")
        self.assertIn("second line", incident.report["message"])

    @harness.slow
    def test_rust(self):
        self.build("rustc", "-g", "-Cpanic=abort", SOURCES / "panics.rs")
        incident = self.crash()
        self.assertIn('a Rust panic, "no shelf 1"', incident.first_lines)
        self.assertEqual((incident.report["message"], incident.report["message_from"]), ("no shelf 1", "panic"))


if __name__ == "__main__":
    unittest.main()
