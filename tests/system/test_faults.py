"""When its surroundings fail, the program goes on, what was written stays readable, and losses are counted."""
import json
import os
import re
import shutil
import signal
import subprocess
import time
import unittest
from pathlib import Path

import harness

EXTREMES = harness.program("extremes")
FAST = ["--interval", "20ms", "--deadlock-after", "40ms"]


def send(run, word):
    run.process.stdin.write(word)
    run.process.stdin.flush()


def recorded_bytes(output):
    return sum(path.stat().st_size for path in output.glob("recordings/*.swr"))


class Faults(harness.Case):
    def serving(self, run):
        run.wait_for_output("ready")
        harness.poll(lambda: recorded_bytes(run.output) and (run.output / "summary.json").exists(), "a recording")
        return run

    def assert_went_on(self, run):
        self.assertEqual((run.wait(), run.stdout), (0, "ready\ndone\n"), run.stderr)

    def rebuilt_summary(self, output):
        rebuild = self.selfwatch("report", output)
        self.assertEqual(rebuild.status, 0, rebuild.stderr)
        return json.loads((output / "summary.json").read_text())


class PrivateMounts(Faults):
    def start_after(self, script, output):
        """Runs a script and then the launcher, in a mount namespace that only they have."""
        unshare = ["unshare", "--mount", "--propagation", "private"] + (["--map-root-user"] if os.geteuid() else [])
        trial = subprocess.run([*unshare, "mount", "-t", "tmpfs", "trial", self.scratch], capture_output=True)
        if trial.returncode:
            self.skipTest(f"cannot mount in a private namespace: {trial.stderr.decode().strip()}")
        return self.spawn(*unshare, "sh", "-ec", f'{script}; exec "$@"', "sh", harness.SELFWATCH, "-o", output, *FAST,
                          "--profile", "alloc", EXTREMES, "serve")

    def fill_disk_under_a_run(self):
        run = self.start_after("mkdir disk; mount -t tmpfs -o size=1m disk disk", "disk/out")
        run.wait_for_output("ready")
        disk = Path(f"/proc/{run.process.pid}/cwd/disk")
        run.output = disk / "out"
        self.serving(run)
        with self.assertRaisesRegex(OSError, "No space"):
            (disk / "filler").write_bytes(bytes(2 << 20))
        harness.poll(lambda: "No space left" in run.stderr, "a warning")
        return run, disk

    def test_a_disk_that_stays_full(self):
        run, _ = self.fill_disk_under_a_run()
        self.assert_went_on(run)
        self.assertRegex(run.stderr, r"dropped: [\d,]+ records? that could not be written.*No space left on device")

    def test_a_problem_is_announced_while_the_disk_is_full(self):
        run, _ = self.fill_disk_under_a_run()
        # A write may still fit into the recording's last page.
        time.sleep(1)
        send(run, b"d")
        harness.poll(lambda: re.search(r"problem of the kind deadlock.*No space left", run.stderr), "an announcement")
        self.assert_went_on(run)
        self.assertRegex(run.stderr, r"this run is incomplete: a problem was found.*\n.*exited with")
        self.assertIn("1 problem whose evidence could not be saved", run.stderr)
        self.assertNotIn("no incidents;", run.stderr)

    def test_recording_resumes_when_the_disk_has_room(self):
        run, disk = self.fill_disk_under_a_run()
        held = os.open(disk, os.O_RDONLY)  # keeps the file system after its namespace has gone
        self.addCleanup(os.close, held)
        (disk / "filler").unlink()
        send(run, b"d")
        self.assertEqual(run.wait_for_incident("deadlock").blame["function"], "lock_both")
        self.assert_went_on(run)
        run.output = Path(f"/proc/self/fd/{held}/out")
        dropped = run.summary["dropped"]
        self.assertGreater(dropped["records"], 0)
        self.assertEqual((dropped["damaged_bytes"], dropped["last_error"]), (0, "No space left on device"))

    def check_without_shared_memory(self, script, cause):
        run = self.start_after(script, "out")
        run.output = self.scratch / "out"
        send(self.serving(run), b"d")
        run.wait_for_incident("deadlock")
        self.assert_went_on(run)
        self.assertRegex(run.stderr, f"live counters are off.*{cause}")

    def test_full_shared_memory(self):
        self.check_without_shared_memory(
            "mount -t tmpfs -o size=4k shm /dev/shm; head -c 4096 /dev/zero >/dev/shm/filler", "No space")

    def test_missing_shared_memory(self):
        self.check_without_shared_memory(
            "touch null; mount --bind /dev/null null; mount -t tmpfs dev /dev; touch /dev/null; "
            "mount --bind null /dev/null", "No such file")


class Losses(Faults):
    def test_a_removed_directory_comes_back_with_its_incidents(self):
        run = self.serving(self.start(EXTREMES, "serve", options=FAST))
        send(run, b"d")
        run.wait_for_incident("deadlock")
        doomed = run.output.rename(self.scratch / "doomed")
        # The reporter still has it open, and may add a file while it is being emptied.
        harness.poll(lambda: shutil.rmtree(doomed, ignore_errors=True) or not doomed.exists(), "its removal")
        self.assertEqual(run.wait_for_incident("deadlock").blame["function"], "lock_both")
        self.assert_went_on(run)
        (process,) = run.summary["processes"]
        self.assertEqual(process["end"], {"how": "exit", "status": 0})
        self.assertIn("was removed", " ".join(run.summary["warnings"]))

    def test_reports_go_on_when_the_launcher_is_killed(self):
        run = self.serving(self.start(EXTREMES, "serve", options=FAST))
        run.process.kill()
        run.process.wait()
        send(run, b"d")
        run.wait_for_incident("deadlock")
        run.process.stdin.close()
        run.wait_for_output("done")
        harness.poll(lambda: run.summary["processes"][0]["end"] == {"how": "exit", "status": 0}, "the summary")
        harness.poll((run.output / "profile/heap.svg").exists, "the profiles")

    def test_a_program_killed_in_the_middle_of_a_record(self):
        run = self.serving(self.start(EXTREMES, "serve", options=FAST))
        send(run, b"d")
        os.kill(run.wait_for_incident("deadlock").report["pid"], signal.SIGKILL)
        self.assertEqual(run.wait(), -signal.SIGKILL)
        (recording,) = run.output.glob("recordings/*.swr")
        with recording.open("ab") as file:  # a kill seldom lands inside a write, so add what that leaves
            file.write(recording.read_bytes()[16:16 + 48])
        shutil.rmtree(run.output / "incidents")
        summary = self.rebuilt_summary(run.output)
        self.assertGreaterEqual(summary["dropped"]["damaged_bytes"], 48)
        self.assertIn("every whole record was used", summary["warnings"][0])
        self.assertEqual(run.incidents("deadlock")[0].blame["function"], "lock_both")

    def test_a_replaced_library_gives_no_wrong_name(self):
        library = shutil.copy(harness.program("libreplaced_old.so"), self.scratch / "plugin.so")
        run = self.start(EXTREMES, "library", library, options=FAST)
        run.wait_for_output("loaded")
        os.replace(shutil.copy(harness.program("libreplaced_new.so"), self.scratch / "upgrade"), library)
        self.assertEqual(run.wait(), 0)
        self.assertNotIn("new_allocator", (run.output / "profile/heap.folded").read_text())
        summary = self.rebuilt_summary(run.output)
        self.assertRegex((run.output / "profile/heap.folded").read_text(), r"plugin\.so\+0x\w+ \d+")
        self.assertIn("plugin.so", " ".join(summary["unresolved"]))

    @unittest.skipUnless(os.geteuid() == 0, "only root can give a link away")
    def test_the_agent_refuses_another_users_link_as_its_directory(self):
        target, link = self.scratch / "target", self.scratch / "link"
        target.mkdir()
        link.symlink_to(target)
        os.lchown(link, 65534, -1)
        self.assert_went_on(self.preload(EXTREMES, env={"SELFWATCH_OUTPUT": f"{link}/"}))
        self.assertEqual(list(target.iterdir()), [])

    def test_an_agent_that_switched_off_is_counted(self):
        run = self.watch(EXTREMES, "seccomp")
        self.assert_went_on(run)
        self.assertEqual(run.summary["dropped"]["switched_off_processes"], 1)
        self.assertIn("seccomp", run.stderr)

    def test_a_process_without_address_space_is_counted(self):
        run = self.watch("sh", "-c", 'ulimit -v 30000; exec "$0"', EXTREMES)
        self.assert_went_on(run)
        self.assertEqual(run.summary["dropped"]["cramped_processes"], 1)
        self.assertIn("address space", run.stderr)

    def test_a_process_without_a_thread_to_spare_is_counted(self):
        self.ordinary_user = True
        run = self.watch("prlimit", "--nproc=1", EXTREMES)
        self.assert_went_on(run)
        self.assertEqual(run.summary["dropped"]["threadless_processes"], 1)
