"""Under a tracer or an emulator that the program starts, a process runs unwatched, and the run says so."""
# side: agent
import platform
import shutil
import subprocess
import unittest

import harness

EMULATOR = f"qemu-{platform.machine()}"
TRACER = harness.BUILD / "tests/harmless/traces_its_child"


class SteppingOut(harness.Case):
    def test_traced_children_are_counted(self):
        if subprocess.run([TRACER, "probe"], check=False).returncode:
            self.skipTest("a process may not be traced here")
        run = self.watch(TRACER)
        self.assertEqual((run.status, run.stdout), (0, "ok\n"))
        self.assertEqual(run.summary["dropped"]["traced_processes"], 1)
        self.assertIn("asked to be traced", run.stderr)

    @harness.slow
    def test_an_emulated_program_runs_as_it_does_unwatched(self):
        self.assertTrue(shutil.which(EMULATOR), "qemu-user is not installed")
        script = "i=0; while [ $i -lt 20000 ]; do i=$((i + 1)); done; (echo $i); exit 3"
        run = self.watch(EMULATOR, "/bin/sh", "-c", script)
        self.assertEqual((run.status, run.stdout), (3, "20000\n"))
        self.assertEqual(run.summary["dropped"]["emulated_processes"], 1)
        self.assertIn("because of an emulator", run.stderr)


if __name__ == "__main__":
    unittest.main()
