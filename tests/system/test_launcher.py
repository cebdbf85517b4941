"""The launcher stands in for the program: status, streams, signals and job control."""
# schedule: sleeps
import os
import resource
import select
import shutil
import signal
import subprocess
import sys
import time
import unittest
from pathlib import Path

import harness
from harness import poll
from terminal import Terminal


def described(pid):
    """The name, state and parent of a process. One that is gone counts as a zombie."""
    try:
        name, rest = Path(f"/proc/{pid}/stat").read_text(errors="replace").split("(", 1)[1].rsplit(")", 1)
    except (FileNotFoundError, ProcessLookupError):
        return "", "Z", 0
    return name, rest.split()[0], int(rest.split()[1])


def state(pid):
    return described(pid)[1]


def child_named(parent, name):
    pids = (int(entry) for entry in os.listdir("/proc") if entry.isdigit())
    return next((pid for pid in pids if described(pid)[::2] == (name, parent)), None)


class Ending(harness.Case):
    def script(self, text, mode=0o755):
        path = self.scratch / "script"
        path.write_text(text)
        path.chmod(mode)
        return path

    def test_status_and_streams_are_the_programs(self):
        run = self.watch("sh", "-c", "echo out; echo err >&2; exit 42")
        self.assertEqual((run.status, run.stdout), (42, "out\n"))
        self.assertRegex(run.stderr, r"\Aerr\n(selfwatch: .*\n)+\Z")
        self.assertEqual(run.output.stat().st_mode & 0o777, 0o700)
        self.assertEqual(self.watch("true", options=["-q"]).stderr, "")

    def test_dies_of_the_same_signal_without_a_core(self):
        def allow_cores():
            resource.setrlimit(resource.RLIMIT_CORE, (resource.getrlimit(resource.RLIMIT_CORE)[1],) * 2)

        for number in (signal.SIGABRT, signal.SIGKILL, signal.SIGPIPE):
            run = self.start("sh", "-c", f"ulimit -c 0; kill -{number:d} $$", preexec_fn=allow_cores)
            end = os.waitid(os.P_PID, run.process.pid, os.WEXITED | os.WNOWAIT)
            self.assertEqual((end.si_code, end.si_status), (os.CLD_KILLED, number))

    def test_a_program_that_cannot_start_leaves_no_output(self):
        for options in ([], ["--exec"]):
            for make, status in ((lambda: "no-such-program", 127), (lambda: self.script("", 0o644), 126),
                                 (lambda: self.script("#!/no/such/shell\n"), 127), (lambda: self.scratch, 126)):
                run = self.watch(make(), options=options)
                self.assertEqual(run.status, status)
                self.assertRegex(run.stderr, r"\Aselfwatch: cannot run .*\n\Z")
                self.assertFalse(run.output.exists())

    def test_a_script_without_an_interpreter_line_runs(self):
        self.assertEqual(self.watch(self.script("exit 9\n")).status, 9)

    def test_nobody_reads_standard_error(self):
        reader, writer = os.pipe()
        os.close(reader)
        for options in ([], ["--exec"]):
            run = self.watch("sh", "-c", "exit 3", options=options, stderr=writer, env={"SELFWATCH_TYPO": 1})
            self.assertEqual(run.status, 3)
        os.close(writer)

    def test_no_file_may_grow(self):
        for options in ([], ["--exec"]):
            run = self.watch("sh", "-c", "exit 3", options=options, env={"SELFWATCH_TYPO": 1},
                             preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0)))
            self.assertEqual(run.status, 3)

    def test_an_earlier_run_is_not_overwritten(self):
        first = self.watch("true")
        before = (first.output / "summary.json").read_bytes()
        second = self.selfwatch("-o", first.output, "false")
        (subfolder,) = first.output.glob("selfwatch-false-*")
        self.assertIn(f"this one goes to {subfolder}\n", second.stderr)
        self.assertTrue((subfolder / "summary.json").exists())
        self.assertEqual((first.output / "summary.json").read_bytes(), before)

    def test_the_default_directory_is_dated_in_utc(self):
        before = time.strftime("%Y%m%d-%H%M%S", time.gmtime())
        self.selfwatch("true", env={"TZ": "FAR-9"})
        (folder,) = self.scratch.glob("selfwatch-true-*")
        self.assertTrue(before <= folder.name[-len(before):] <= time.strftime("%Y%m%d-%H%M%S", time.gmtime()), folder)

    def test_an_output_directory_that_cannot_be_made(self):
        run = self.selfwatch("-o", self.script("") / "below", "true")
        self.assertEqual(run.status, 125)
        self.assertIn("Not a directory", run.stderr)


class Inheritance(harness.Case):
    def test_descriptors_masks_and_ignored_signals_arrive_unchanged(self):
        def arrange():
            os.close(0)
            os.close(2)
            signal.signal(signal.SIGCHLD, signal.SIG_IGN)
            signal.signal(signal.SIGHUP, signal.SIG_IGN)
            signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR2])

        probe = ("import os, signal as s; print([d for d in range(99) if os.path.exists(f'/proc/self/fd/{d}')],"
                 "s.pthread_sigmask(0, []), [n for n in range(1, 32) if s.getsignal(n) == s.SIG_IGN]); exit(5)")
        with open(os.devnull) as extra:
            how = dict(preexec_fn=arrange, pass_fds=[extra.fileno()])
            bare = self.spawn(sys.executable, "-c", probe, **how)
            self.assertEqual(bare.wait(), 5)
            for options in ([], ["--exec"]):
                run = self.watch(sys.executable, "-c", probe, options=options, **how)
                self.assertEqual((run.status, run.stdout), (5, bare.stdout))

    def test_a_pipe_that_the_program_closes_is_closed(self):
        for options, streams in (([], ">&-"), (["--exec"], ">&- 2>&-")):
            run = self.start("sh", "-c", f"exec {streams}; read _", options=options, stdout=subprocess.PIPE,
                             stderr=subprocess.STDOUT if options else subprocess.DEVNULL)
            with run.process.stdout as pipe:
                self.assertTrue(select.select([pipe], [], [], harness.PATIENCE_S)[0])
                self.assertEqual(pipe.read(), b"")
            self.assertIsNone(run.status)

    def test_environment(self):
        # A sanitized build of the tool would refuse to start after a preloaded library.
        env = {"LD_PRELOAD": "libm.so.6", "ASAN_OPTIONS": "verify_asan_link_order=0"}
        run = self.watch("sh", "-c", "echo $LD_PRELOAD $SELFWATCH_CPU_FOR ${SELFWATCH_CPU_HZ-unset}",
                         options=["--cpu-for", "0.25"], env=env)
        self.assertRegex(run.stdout, r"^/\S+/libselfwatch.so:libm.so.6 250ms unset\n$")

    def test_a_moved_tree_with_a_space_and_a_colon_in_its_path(self):
        installed, moved = self.scratch / "tree", self.scratch / "my tools: new"
        subprocess.run(["cmake", "--install", harness.BUILD / "injector", "--prefix", installed], check=True,
                       stdout=subprocess.DEVNULL)
        installed.rename(moved)
        run = self.spawn(moved / "bin/selfwatch", "-q", "cat", "/proc/self/maps",
                         env={"XDG_RUNTIME_DIR": self.scratch})
        self.assertEqual((run.wait(), run.stderr), (0, ""))
        self.assertRegex(run.stdout, "my tools: new/lib.*/libselfwatch.so")

    def test_exec_keeps_the_pid_and_adds_no_child_even_to_a_subreaper(self):
        become_subreaper = "import ctypes, os, sys; ctypes.CDLL(None).prctl(36, 1); os.execv(sys.argv[1], sys.argv[1:])"
        probe = ("import ctypes, os; n = ctypes.c_int(); ctypes.CDLL(None).prctl(37, ctypes.byref(n))\n"
                 "try: os.waitpid(-1, os.WNOHANG | 0x40000000)\n"
                 "except ChildProcessError: print(os.getpid(), n.value)")
        run = self.spawn(sys.executable, "-c", become_subreaper, harness.SELFWATCH, "--exec", "-o", "out",
                         sys.executable, "-c", probe)
        self.assertEqual((run.wait(), run.stdout), (0, f"{run.process.pid} 1\n"))
        poll((self.scratch / "out/summary.json").exists, "the summary")


class Signals(harness.Case):
    def listener(self, **how):
        run = self.start(harness.program("echoes_signals"), **how)
        run.wait_for_output("\n")
        return run, int(run.stdout.split()[1])

    def heard(self, run):
        """The highest signal is passed on and taken last, so nothing is under way once it shows."""
        run.process.send_signal(signal.SIGRTMAX)
        run.wait_for_output(f"got {signal.SIGRTMAX:d}\n")
        return [int(line.split()[1]) for line in run.stdout.splitlines()[1:-1]]

    def test_each_signal_arrives_once_whether_sent_to_the_launcher_or_the_group(self):
        run, _ = self.listener()
        for send in (os.kill, os.killpg) * 20:
            send(run.process.pid, signal.SIGRTMIN)
        self.assertEqual(self.heard(run), [signal.SIGRTMIN] * 40)
        self.assertEqual(run.stop(), -signal.SIGTERM)

    def test_the_launcher_stops_and_goes_on_with_the_program(self):
        run, program = self.listener()
        for continued in (program, run.process.pid):
            os.kill(program, signal.SIGSTOP)
            poll(lambda: state(run.process.pid) == "T", "the launcher to stop")
            os.kill(continued, signal.SIGCONT)
            poll(lambda: "T" not in (state(run.process.pid), state(program)), "both to go on")
        self.assertEqual(run.stop(), -signal.SIGTERM)

    def test_signals_pass_while_the_reporter_hangs(self):
        run, _ = self.listener()
        reporter = poll(lambda: child_named(run.process.pid, "sw-reporter"), "the reporter")
        os.kill(reporter, signal.SIGSTOP)
        self.addCleanup(os.kill, reporter, signal.SIGCONT)
        run.process.send_signal(signal.SIGUSR1)
        self.assertEqual(self.heard(run), [signal.SIGUSR1])
        poll(lambda: run.process.terminate() or run.status, "the launcher to give up on the summary")
        self.assertEqual(run.status, -signal.SIGTERM)

    def test_a_dead_reporter_changes_no_status(self):
        run = self.start("sh", "-c", "read _; exit 6")
        os.kill(poll(lambda: child_named(run.process.pid, "sw-reporter"), "the reporter"), signal.SIGKILL)
        self.assertEqual(run.wait(), 6)
        self.assertIn("the reporter failed", run.stderr)

    def test_a_killed_launcher_leaves_the_program_and_the_reporter(self):
        run, program = self.listener()
        reporter = poll(lambda: child_named(run.process.pid, "sw-reporter"), "the reporter")
        run.process.kill()
        run.wait()
        os.kill(program, signal.SIGUSR1)
        run.wait_for_output(f"got {signal.SIGUSR1:d}\n")
        os.kill(program, signal.SIGTERM)
        poll(lambda: state(reporter) == "Z", "the reporter to end")
        self.assertTrue((run.output / "summary.json").exists())

    def test_job_control_in_a_shell(self):
        terminal = Terminal(self)
        self.spawn("setsid", "--ctty", "--wait", "bash", "--norc", "-i", env={"HISTFILE": ""}, **terminal.streams)
        terminal.press(f"'{harness.SELFWATCH}' '{harness.program('echoes_signals')}'\n", "pid ")
        program = int(terminal.screen.split(b"pid ")[1].split()[0])
        terminal.press("\x03", "got 2")
        terminal.press("\x1a", "Stopped")
        self.assertEqual(state(program), "T")
        terminal.press("fg; echo status $?\n")
        poll(lambda: state(program) != "T", "the program to go on")
        terminal.press("\x1c", "status 131")
        self.assertEqual(terminal.screen.count(b"got 2"), 1)


class Unwatchable(harness.Case):
    def assert_one_line(self, run, status, reason):
        self.assertEqual(run.status, status)
        self.assertRegex(run.stderr, rf"\Aselfwatch: .* cannot be watched: .*{reason}.*\n\Z")

    def test_static_program_and_its_script(self):
        static = harness.program("statically_linked")
        self.assert_one_line(self.watch(static), 7, "statically linked")
        script = self.scratch / "script"
        script.write_text("#!/usr/bin/env statically_linked\n")
        script.chmod(0o755)
        self.assert_one_line(self.watch(script, env={"PATH": static.parent}), 7, "statically_linked is static")

    @unittest.skipUnless(os.geteuid() == 0, "only root can give a file away")
    def test_setuid_program(self):
        if os.statvfs(self.scratch).f_flag & os.ST_NOSUID or "NoNewPrivs:\t1" in Path("/proc/self/status").read_text():
            self.skipTest("setuid has no effect here")
        copy = shutil.copy("/bin/false", self.scratch)
        os.chown(copy, 12345, 12345)
        os.chmod(copy, 0o4755)
        self.assert_one_line(self.watch(copy), 1, "setuid")

    def test_doctor_explains_with_a_remedy(self):
        dynamic = harness.program("echoes_signals").read_bytes()
        for content, reason in ((harness.program("statically_linked").read_bytes(), "statically linked"),
                                (dynamic.replace(b"ld-linux", b"ld-musl-"), "musl"),
                                (dynamic[:4] + b"\1" + dynamic[5:], "32-bit")):
            path = self.scratch / "program"
            path.write_bytes(content)
            path.chmod(0o755)
            run = self.selfwatch("doctor", path)
            self.assertEqual(run.status, 1)
            self.assertRegex(run.stdout, rf"\nno +program: .*{reason}.*\n +remedy: ")
        run = self.selfwatch("doctor", harness.program("echoes_signals"))
        self.assertEqual(run.status, 0, run.stdout)
        self.assertRegex(run.stdout, "ok +symbols: functions, files and lines")

    def test_doctor_tries_the_libraries_that_the_agent_loads(self):
        for library in ("libunwind-x86_64.so.8", "libmimalloc.so.[23]"):
            self.assertRegex(self.selfwatch("doctor").stdout, f"\nok +{library}: loads")
        (self.scratch / "libmimalloc.so.3").write_text("damaged")
        for library in ("libunwind-x86_64.so.8", "libmimalloc.so.2"):
            (self.scratch / library).write_text("damaged")
            run = self.selfwatch("doctor", env={"LD_LIBRARY_PATH": self.scratch})
            self.assertRegex(run.stdout, f"\nlimited +{library}: does not load.*\n +remedy: install")

    def test_doctor_and_the_agent_agree_on_address_space(self):
        if harness.tool_is_sanitized():
            self.skipTest("a sanitized tool cannot start under such a limit")
        for mebibytes, verdict in ((47, "no"), (48, "limited"), (2047, "limited"), (2048, "ok")):
            limit = dict(preexec_fn=lambda size=mebibytes << 20: resource.setrlimit(resource.RLIMIT_AS, (size, size)))
            self.assertRegex(self.selfwatch("doctor", **limit).stdout, f"\n{verdict} +address space")
            run = self.watch("cat", "/proc/self/maps", options=["--allocator", "mimalloc"], **limit)
            self.assertEqual((any(run.output.glob("recordings/*.swr")), "libmimalloc" in run.stdout),
                             (verdict != "no", verdict == "ok"))


if __name__ == "__main__":
    unittest.main()
