"""A death that the run itself asked for is no crash, and any other still is one."""
# schedule: sleeps
import os
import signal
import subprocess
import unittest

import harness

DIES = harness.program("dies")
PYTHON = "/usr/bin/python3"
# The child has a recording by the time that it has hoarded its memory and the recording's name shows.
START = """
import ctypes, glob, os, signal, subprocess, sys, time
def start(*wrapper, **how):
    child = subprocess.Popen([*wrapper, sys.argv[1], "hoard"], stdout=subprocess.PIPE, **how)
    child.stdout.readline()
    while not glob.glob(os.environ["SELFWATCH_RUN"].split(":", 4)[4] + "/recordings/dies-*.swr"):
        time.sleep(0.01)
    return child
"""


class IntendedKills(harness.Case):
    def python(self, script):
        return self.watch("sh", "-c", 'ulimit -c 0; exec "$@"', "sh", PYTHON, "-c", START + script, DIES)

    def assert_no_crash(self, run):
        self.assertEqual(run.incidents("crash"), [], run.stderr)
        self.assertTrue(list(run.output.glob("recordings/dies-*.swr")), run.stderr)
        self.selfwatch("report", run.output)
        self.assertEqual(run.incidents("crash"), [])

    def test_each_way_to_kill_a_child(self):
        for kill in ("child.kill()", "os.killpg(child.pid, 9)", "child.send_signal(signal.SIGABRT)",
                     "signal.pidfd_send_signal(os.pidfd_open(child.pid), 9)",
                     "subprocess.run(['sh', '-c', f'kill -9 {child.pid}'])"):
            with self.subTest(kill):
                run = self.python(f"child = start(start_new_session=True); {kill}; assert child.wait() < 0")
                self.assertEqual(run.status, 0, run.stderr)
                self.assert_no_crash(run)

    def test_timeout_kills_its_child_and_itself(self):
        self.assert_no_crash(self.watch("timeout", "-s", "KILL", "2", DIES, "hoard"))

    def test_a_parent_death_signal(self):
        self.assert_no_crash(self.python("""
if not os.fork():
    start("setpriv", "--pdeathsig", "KILL")
    os._exit(0)
os.wait()"""))

    def test_the_end_of_a_pid_namespace(self):
        if subprocess.run(["unshare", "-Urpf", "true"], capture_output=True, check=False).returncode:
            self.skipTest("no pid namespaces")
        self.assert_no_crash(self.watch("unshare", "-Urpf", PYTHON, "-c", START + "start()", DIES))

    def test_a_signal_that_is_passed_on_is_one_crash(self):
        run = self.watch("sh", "-c", 'ulimit -c 0; exec timeout 20 timeout 20 "$0" write', DIES)
        self.assertEqual(run.status, -signal.SIGSEGV)
        (incident,) = run.incidents("crash")
        self.assert_blames(incident, "scribble", "dies.c", "writes")

    def test_a_parent_that_aborts_after_its_child_has_crashed_too(self):
        run = self.python("subprocess.run([sys.argv[1], 'assert']); os.abort()")
        self.assertEqual(len(run.incidents("crash")), 2)

    def test_a_parent_whose_handler_raises_its_own_fault_has_crashed_too(self):
        for how, fault in (("write", "ctypes.string_at(8)"), ("assert", "os.abort()")):
            with self.subTest(how):
                run = self.python("import faulthandler; faulthandler.enable(); "
                                  f"subprocess.run([sys.argv[1], '{how}']); {fault}")
                self.assertEqual(len(run.incidents("crash")), 2)

    def test_clearing_up_a_group_does_not_excuse_its_dead_leader(self):
        for wait in ("child.wait()", "os.waitid(os.P_PID, child.pid, os.WEXITED | os.WNOWAIT)"):
            with self.subTest(wait):
                run = self.start(PYTHON, "-c", START + f"""
child = start("sh", "-c", 'sleep 60 & exec "$@"', "sh", start_new_session=True)
print("started", flush=True)
{wait}
os.killpg(child.pid, 9)""", DIES)
                run.wait_for_output("started")
                (recording,) = run.output.glob("recordings/dies-*.swr")
                os.kill(int(recording.stem.split("-")[1]), signal.SIGKILL)
                run.wait()
                self.assertEqual([incident.report["program"] for incident in run.incidents("crash")], ["dies"])

    def test_a_kill_from_outside_is_one_crash(self):
        for command in (["timeout", "20", DIES, "hoard"], ["setpriv", "--pdeathsig", "KILL", DIES, "hoard"]):
            with self.subTest(command[0]):
                run = self.start(*command)
                run.wait_for_output("hoarded")
                (recording,) = run.output.glob("recordings/dies-*.swr")
                os.kill(int(recording.stem.split("-")[1]), signal.SIGKILL)
                run.wait()
                (incident,) = run.incidents("crash")
                self.assertEqual(incident.report["program"], "dies")

    def test_a_stalled_child_says_who_killed_it(self):
        run = self.watch(PYTHON, "-c", """
import ctypes, glob, os, time
child = os.fork()
if not child:
    mutex = ctypes.create_string_buffer(64)
    while True:
        ctypes.CDLL(None).pthread_mutex_lock(mutex)
while not glob.glob(os.environ["SELFWATCH_RUN"].split(":", 4)[4] + "/incidents/*/report.txt"):
    time.sleep(0.05)
os.kill(child, 9)
os.wait()""")
        for _ in range(2):
            self.assertEqual(run.incidents("crash"), [])
            (incident,) = run.incidents("deadlock")
            self.assertRegex(incident.first_lines, r"its parent \(pid \d+\) then killed it with SIGKILL")
            self.assertEqual(incident.report["killed_by"]["signal"], "SIGKILL")
            self.selfwatch("report", run.output)


if __name__ == "__main__":
    unittest.main()
