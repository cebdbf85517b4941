"""Every command gives one answer about a run: its deaths, its facts, its notes, and whose processes they are."""
# schedule: sleeps
import json
import os
import pwd
import re
import shutil
import signal
import subprocess
import unittest
from pathlib import Path

import harness
from tmux import Tmux

DIES = harness.program("dies")
FAST = ["--interval", "100ms"]
NEW_PID_NAMESPACE = ["unshare", *([] if os.geteuid() == 0 else ["--map-root-user"]), "--pid", "--fork"]


def children(pid):
    return [int(word) for word in Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]


def kill_child(run):
    run.wait_for_output("hoarded")
    (victim,) = (pid for pid in children(run.process.pid) if Path(f"/proc/{pid}/comm").read_text() == "dies\n")
    os.kill(victim, signal.SIGKILL)
    run.wait()
    return run


class Deaths(harness.Case):
    def killed_run(self):
        return kill_child(self.start(DIES, "hoard"))

    def crashes_in_trace(self, output):
        trace = self.scratch / "trace.json"
        run = self.selfwatch("export", "--format", "trace", "-o", trace, output)
        self.assertEqual(run.status, 0, run.stderr)
        events = json.loads(trace.read_text())["traceEvents"]
        return [event["args"]["summary"] for event in events if event["name"].startswith("crash incident")]

    def test_a_kill_counts_though_a_later_process_has_the_same_pid(self):
        if subprocess.run([*NEW_PID_NAMESPACE, "true"], capture_output=True).returncode:
            self.skipTest("no pid namespaces here")
        output = self.scratch / "restarted"
        container = [*NEW_PID_NAMESPACE, "env", f"LD_PRELOAD={harness.AGENT}", f"SELFWATCH_OUTPUT={output}"]
        kill_child(self.spawn(*container, DIES, "hoard"))
        self.assertEqual(self.spawn(*container, "true").wait(), 0)
        report = self.selfwatch("report", "--fail-on", "crash", output)
        self.assertEqual([each["pid"] for each in json.loads((output / "summary.json").read_text())["processes"]], [1, 1])
        self.assertIn("--fail-on matches 001-crash", report.stderr)
        self.assertNotEqual(report.status, 0)
        self.assertEqual(len(self.crashes_in_trace(output)), 1)

    def test_an_exec_that_the_agent_did_not_see_is_no_death(self):
        script = ("import ctypes, time; time.sleep(0.3); words = (ctypes.c_char_p * 2)(b'true', None); libc = ctypes.CDLL(None); "
                  "libc.syscall(59, b'/bin/true', words, ctypes.c_void_p.in_dll(libc, 'environ'))")
        run = self.preload("/usr/bin/python3", "-c", script)
        self.assertEqual(run.wait(), 0, run.stderr)
        self.selfwatch("report", run.output)
        self.assertEqual([each["end"]["how"] for each in run.summary["processes"]][1:], ["exit"])
        self.assertEqual((run.incidents("crash"), self.crashes_in_trace(run.output)), ([], []))

    def test_the_final_page_marks_a_kill(self):
        page = (self.killed_run().output / "index.html").read_text()
        (data,) = re.findall(r'class="process-data">(.*?)</script>', page)
        self.assertIn("crash", [mark["kind"] for mark in json.loads(data)["incidents"]])

    def test_a_trace_marks_a_kill_without_the_summary(self):
        run = self.killed_run()
        (run.output / "summary.json").unlink()
        self.assertEqual(self.crashes_in_trace(run.output), [run.incidents("crash")[0].report["summary"]])


class Facts(harness.Case):
    def add_deaths(self, output, count):
        path = output / "recordings/run.json"
        facts = json.loads(path.read_text())
        path.write_text(json.dumps(facts | {"deaths": {f"{'w' * 200}-{pid}.swr": 512 for pid in range(count)}}))
        return path

    def test_a_large_file_is_read(self):
        run = self.watch("sh", "-c", "exit 3")
        self.assertGreater(self.add_deaths(run.output, 80_000).stat().st_size, 16 << 20)
        self.selfwatch("report", run.output)
        self.assertEqual(run.summary["end"], {"how": "exit", "status": 3})

    def test_the_deaths_of_removed_recordings_are_forgotten(self):
        output = self.watch("true").output
        path = self.add_deaths(output, 3)
        (recording,) = output.glob("recordings/*.swr")
        recording.rename(path.parent / f"{'w' * 200}-1.swr")
        self.selfwatch("report", output)
        self.assertEqual(list(json.loads(path.read_text())["deaths"]), [f"{'w' * 200}-1.swr"])

    def test_a_damaged_file_is_no_silent_loss(self):
        run = self.watch("true")
        (run.output / "recordings/run.json").write_text('{"root": {"pid"')
        report = self.selfwatch("report", "--fail-on", "crash", run.output)
        self.assertIn("run.json is not used, because it is damaged", " ".join(run.summary["warnings"]))
        self.assertIn("--fail-on cannot judge this run", report.stderr)
        self.assertNotEqual(report.status, 0)


class RestartedService(harness.Case):
    def run_in_turn(self, *commands):
        """Returns the output directory, and each command's recording."""
        output, recordings = self.scratch / "restarted", []
        for command in commands:
            run = self.spawn("env", f"LD_PRELOAD={harness.AGENT}", f"SELFWATCH_OUTPUT={output}", *command)
            self.assertEqual(run.wait(), 0, run.stderr)
            (new,) = set(output.glob("recordings/*.swr")) - set(recordings)
            recordings.append(new)
        return output, recordings

    def test_the_verdict_needs_the_latest_start_to_be_complete(self):
        output, (first, latest) = self.run_in_turn(["true"], ["true"])
        os.truncate(first, first.stat().st_size - 3)
        self.assertEqual(self.selfwatch("report", "--fail-on", "leak", output).status, 0)
        os.truncate(latest, latest.stat().st_size - 3)
        self.assertIn("the program's recording is cut short", self.selfwatch("report", "--fail-on", "leak", output).stderr)

    def test_max_disk_keeps_the_latest_start(self):
        output, recordings = self.run_in_turn(["true"], ["true"], ["true"])
        (output / "recordings/limits.json").write_text(json.dumps({"max_disk": 1000}))
        self.selfwatch("report", "--follow", output)
        self.assertEqual(list(output.glob("recordings/*.swr")), recordings[-1:])


class Notes(harness.Case):
    def test_both_public_spellings_of_a_kind(self):
        run = self.preload("true", env={"SELFWATCH_CPU_HZ": "often"})
        run.wait()
        self.selfwatch("report", run.output)
        self.assertIn("bad-setting", [note["kind"] for note in run.summary["notes"]])
        self.assertIn('"bad_setting"', self.selfwatch("events", run.output).stdout)


class LiveProcesses(harness.Case):
    def test_capture_knows_a_launcher_whose_file_was_replaced(self):
        tool = Path(shutil.copy(harness.SELFWATCH, self.scratch))
        shutil.copy(harness.AGENT, self.scratch)
        run = self.spawn(tool, "-o", self.scratch / "run", *FAST, "--", "cat")
        harness.poll(lambda: self.selfwatch("status", run.process.pid).status == 0, "a ring")
        os.replace(shutil.copy(harness.SELFWATCH, self.scratch / "upgrade"), tool)
        capture = self.selfwatch("capture", run.process.pid, "threads")
        self.assertEqual(capture.status, 0, capture.stderr)

    @unittest.skipUnless(os.geteuid() == 0, "needs root")
    def test_roots_top_reads_a_users_files_as_that_user(self):
        self.ordinary_user = True
        run = self.start(harness.program("shows_threads"), options=FAST)
        run.wait_for_output("ready")
        self.ordinary_user = False
        pid_file = self.scratch / "top.pid"
        Tmux(self, 80, 24).start("sh", "-c", 'echo $$ >"$0"; exec "$@"', pid_file, harness.SELFWATCH, "top", run.process.pid)
        top = int(harness.poll(lambda: pid_file.exists() and pid_file.read_text(), "top"))

        def readers():
            return [pid for pid in children(top) if any(".swr" in os.path.realpath(fd) for fd in Path(f"/proc/{pid}/fd").iterdir())]

        (reader,) = harness.poll(readers, "a helper that has the recording open")
        users = re.search(r"^Uid:(.*)", Path(f"/proc/{reader}/status").read_text(), re.M)[1].split()
        self.assertEqual(users, [str(pwd.getpwnam("nobody").pw_uid)] * 4)
        self.assertIn("main", self.selfwatch("top", run.process.pid).stdout)


if __name__ == "__main__":
    unittest.main()
