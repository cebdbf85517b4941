"""What the tool sees of running processes: status, report --follow, survivors and the recording socket."""
# schedule: sleeps
import json
import os
import socket
import struct
import subprocess
import unittest
from pathlib import Path

import harness
from harness import poll

FAST = ["--interval", "50ms"]


class Following(harness.Case):
    def status(self, pid):
        run = self.selfwatch("status", pid, "--json")
        processes = json.loads(run.stdout)["processes"] if run.status == 0 else []
        return next((process for process in processes if process["counters"]), None)

    def test_status_finds_a_program_by_its_launcher(self):
        run = self.start("cat", options=[*FAST, "--leak-growth", "48M", "--cpu-enabled", "no"])
        process = poll(lambda: self.status(run.process.pid), "the first counters")
        rules = {rule["kind"]: rule for rule in process["rules"]}
        self.assertEqual((process["program"], process["output"]), ("cat", str(run.output)))
        self.assertEqual(process["counters"]["threads"], 1)
        self.assertEqual((rules["leak"]["state"], rules["leak"]["threshold"]), ("calm", 48 << 20))
        self.assertEqual(rules["cpu"]["state"], "off")
        text = self.selfwatch("status", process["pid"]).stdout
        self.assertRegex(text, "leak +calm .* below the threshold of 48 MiB")
        self.assertRegex(text, "crash +calm *\n")
        self.assertIn(f"cat (pid {process['pid']})", self.selfwatch("status").stdout)

    def test_status_refuses_what_is_not_watched(self):
        for pid in (os.getpid(), "12x"):
            self.assertEqual(self.selfwatch("status", pid).status, 125)

    def test_a_killed_program_leaves_nothing_in_shared_memory(self):
        run = self.start("sh", "-c", "echo $SELFWATCH_RUN; read _; kill -KILL $$", options=FAST)
        run.wait_for_output("\n")
        pid, _, run_id = run.stdout.split(":")[:3]

        def files():
            return [*Path("/dev/shm").glob(f"selfwatch-ring-{pid}-*"), *Path("/dev/shm").glob(f"*{run_id}")]

        poll(lambda: len(files()) == 2, "the ring and the tally")
        run.wait()
        self.assertEqual(files(), [])

    def test_the_launcher_returns_and_a_daemon_is_still_followed(self):
        os.mkfifo(self.scratch / "fifo")
        run = self.start("sh", "-c", "echo $SELFWATCH_RUN; cat fifo >/dev/null 2>&1 &", options=FAST,
                         stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
        printed = run.process.communicate(timeout=harness.PATIENCE_S)[0].decode()
        tally = Path("/dev/shm/selfwatch-run-" + printed.split(":")[2])
        with open(self.scratch / "fifo", "w"):
            poll(lambda: any(p["program"] == "cat" for p in run.summary["processes"]), "the daemon in the summary")
            self.assertTrue(tally.exists())
        poll(lambda: not tally.exists(), "the reporter to end")

    def test_report_follows_a_preloaded_program_to_its_end(self):
        program = self.preload("cat", env={"SELFWATCH_INTERVAL": "50ms"})
        follower = self.spawn(harness.SELFWATCH, "report", program.output, "--follow")
        poll((program.output / "summary.json").exists, "a summary")
        self.assertIsNone(follower.status)
        program.wait()
        self.assertEqual(follower.wait(), 0)
        self.assertIn("cat", follower.stdout)

    def test_report_refuses_another_directory(self):
        self.assertEqual(self.selfwatch("report", self.scratch).status, 125)
        self.assertFalse((self.scratch / "summary.json").exists())

    def test_the_socket_hands_out_recordings_for_the_secret_only(self):
        run = self.start("sh", "-c", "echo $SELFWATCH_RUN; read _")
        run.wait_for_output("\n")
        run_id, secret = run.stdout.split(":")[2:4]

        def connect():
            caller = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
            self.addCleanup(caller.close)
            caller.settimeout(harness.PATIENCE_S)
            caller.connect(f"\0selfwatch-{run_id}")
            return caller

        def ask(with_secret):
            caller = connect()
            caller.send(struct.pack("16s64sII", with_secret.encode(), b"../a b", 77, 0))
            descriptors = socket.recv_fds(caller, 1, 1)[1]
            for descriptor in descriptors:
                self.addCleanup(os.close, descriptor)
            return [os.readlink(f"/proc/self/fd/{descriptor}") for descriptor in descriptors]

        connect()  # a caller that stays silent
        self.assertEqual(ask("0" * 16), [])
        self.assertEqual(ask(secret) + ask(secret),
                         [f"{run.output}/recordings/a_b-77{suffix}.swr" for suffix in ("", "-2")])


if __name__ == "__main__":
    unittest.main()
