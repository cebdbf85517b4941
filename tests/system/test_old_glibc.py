"""What the agent and the tool do where glibc is old or libunwind is missing. scripts/platform tries the real releases."""
# schedule: sleeps
# side: agent
import re
import shutil
import subprocess
import sys
from pathlib import Path

import harness


def copy_without(source, target, *names):
    """Copies a binary and misspells these strings in it, so that they are not found."""
    data = Path(source).read_bytes()
    for name in names:
        assert name.encode() + b"\0" in data, name
        data = data.replace(name.encode() + b"\0", name[:-1].encode() + b"X\0")
    target.write_bytes(data)


class Fallbacks(harness.Case):
    def assert_names_deadlock_in_late_library(self, *missing):
        tool = shutil.copy(harness.SELFWATCH, self.scratch)
        copy_without(harness.AGENT, self.scratch / "libselfwatch.so", *missing)
        library = harness.BUILD / "tests/programs/liblate_library_deadlock.so"
        output = self.scratch / "deadlock"
        run = self._spawn([tool, "-o", output, "--interval", "100ms", "--", sys.executable, "-c",
                           "import ctypes, sys; ctypes.CDLL(sys.argv[1]).take_left_first()", library], output)
        first_lines = run.wait_for_incident("deadlock").text.splitlines()[0:8]
        for function in ("take_left_first", "take_right_first"):
            self.assertIn(function, "\n".join(first_lines))
        run.stop()
        return run

    def test_finds_modules_without_dl_find_object(self):
        self.assert_names_deadlock_in_late_library("_dl_find_object")

    def test_names_a_deadlock_without_libunwind(self):
        run = self.assert_names_deadlock_in_late_library("_dl_find_object", "libunwind-x86_64.so.8")
        self.assertIn("without libunwind", run.stderr)


class TooOld(harness.Case):
    def assert_ran_with_one_line(self, run):
        self.assertEqual((run.status, run.stdout), (0, "ran\n"))
        self.assertEqual(len([line for line in run.stderr.splitlines() if "glibc before 2.28" in line]), 1, run.stderr)

    def program_beside_old_libc(self):
        linked = subprocess.run(["ldd", harness.AGENT], check=True, capture_output=True, text=True).stdout
        loader = shutil.copy(re.search(r"(/\S*ld-linux\S+)", linked)[1], self.scratch)
        copy_without(re.search(r"libc\.so\.6 => (\S+)", linked)[1], self.scratch / "libc.so.6", "GLIBC_2.28")
        program = self.scratch / "old"
        subprocess.run(["cc", harness.SOURCE / "tests/programs/claims_old_glibc.c", "-rdynamic", "-o", program,
                        f"-Wl,--dynamic-linker={loader}"], check=True)
        return program

    def test_the_launcher_says_why(self):
        self.assert_ran_with_one_line(self.watch(self.program_beside_old_libc()))

    def test_doctor_tells_beforehand(self):
        run = self.selfwatch("doctor", self.program_beside_old_libc())
        self.assertEqual(run.status, 1)
        self.assertRegex(run.stdout, r"(?m)^no +program: .* uses a glibc before 2\.28.*; it runs unwatched")

    def test_child_of_a_watched_shell(self):
        self.assert_ran_with_one_line(self.watch("sh", "-c", '"$0"; exit $?', harness.program("claims_old_glibc")))

    def test_without_a_launcher_only_the_first_process_says_why(self):
        run = self.preload(harness.program("claims_old_glibc"), "again")
        run.wait()
        self.assert_ran_with_one_line(run)
