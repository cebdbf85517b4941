"""Output is private, planted symbolic links are not followed, and no secret of the program is stored."""
import os
import pwd
import secrets
import shutil
import stat
import unittest
from pathlib import Path

import harness
import three_faults

SHM = Path("/dev/shm")
PRECIOUS = b"precious\n" * 1000


def shared_memory_of(run):
    """The files in shared memory that the run's program has mapped."""
    (recording,) = run.output.glob("recordings/*.swr")
    maps = Path(f"/proc/{recording.stem.rpartition('-')[2]}/maps").read_text()
    return {Path(line.split()[-1]) for line in maps.splitlines() if f"{SHM}/selfwatch-" in line}


class Privacy(harness.Case):
    def assert_private(self, paths):
        for path in paths:
            self.assertEqual(oct(stat.S_IMODE(path.stat().st_mode)), oct(0o700 if path.is_dir() else 0o600), path)

    def assert_no_secret(self, paths):
        """Six bytes are as much as would fit in a frame."""
        secret = three_faults.SECRET.encode()
        pieces = [secret[start:start + 6] for start in range(len(secret) - 5)]
        forms = [form for piece in pieces for form in (piece, piece.hex().encode(), piece[::-1].hex().encode())]
        for path in paths:
            data = path.read_bytes()
            self.assertEqual([form for form in forms if form in data], [], path)

    def test_under_the_launcher(self):
        run = three_faults.wait_for_all(self.start(three_faults.PROGRAM, env=three_faults.QUICK, umask=0))
        shared = shared_memory_of(run)
        self.assertEqual({path.name.split("-")[1] for path in shared}, {"ring", "run"})
        self.assert_private(shared)
        self.assert_no_secret(shared)
        run.stop()
        self.assert_private([run.output, *run.output.rglob("*")])
        self.assert_no_secret([*three_faults.files_under(run.output), *run.streams])

    def test_preloaded_and_reported(self):
        parent = self.scratch / "parent"
        run = self.preload(three_faults.PROGRAM, env=three_faults.QUICK | {"SELFWATCH_OUTPUT": parent / "out"}, umask=0)
        run.output = parent / "out"
        follower = self.spawn(harness.SELFWATCH, "report", run.output, "--follow", umask=0)
        three_faults.wait_for_all(run)
        self.assert_private(shared_memory_of(run))
        for ring in shared_memory_of(run):
            self.addCleanup(ring.unlink, missing_ok=True)
        run.stop()
        self.assertEqual(follower.wait(), 0, follower.stderr)
        self.assert_private([parent, *parent.rglob("*")])
        self.assert_no_secret(three_faults.files_under(parent))


class PlantedLinks(harness.Case):
    """Links lead to self.folder or to self.file in it, and every test must leave both as they were."""

    def setUp(self):
        super().setUp()
        self.folder, self.output = self.scratch / "elsewhere", self.scratch / "planted"
        self.folder.mkdir()
        self.output.mkdir()
        self.file = self.folder / "file"
        self.file.write_bytes(PRECIOUS)

    def tearDown(self):
        self.assertEqual(list(self.folder.iterdir()), [self.file])
        self.assertEqual(self.file.read_bytes(), PRECIOUS)

    def plant_in_shared_memory(self, name, target):
        (SHM / name).symlink_to(target)
        self.addCleanup((SHM / name).unlink, missing_ok=True)

    def preload_briefly(self, script="echo ran", **env):
        run = self.preload("/bin/bash", "-c", script, env={"SELFWATCH_OUTPUT": self.output} | env)
        self.assertEqual((run.wait(), run.stdout), (0, "ran\n"), run.stderr)

    def test_the_launcher_steps_aside(self):
        for name in "recordings", "incidents", "profile", "summary.json":
            with self.subTest(name):
                (self.output / name).symlink_to(self.file if "." in name else self.folder)
                self.assertEqual(self.selfwatch("-o", self.output, "true").status, 0)
                (self.output / name).unlink()
        self.assertEqual(len(list(self.output.glob("selfwatch-true-*/summary.json"))), 4)

    def test_report_with_a_link_in_place_of_each_file_and_folder(self):
        run = three_faults.wait_for_all(self.start(three_faults.PROGRAM, env=three_faults.QUICK))
        run.stop()
        paths = [path.relative_to(run.output) for path in run.output.rglob("*")]
        files = [path for path in paths if (run.output / path).is_file() and path.suffix != ".swr"]
        for planted in files, *([path] for path in paths if (run.output / path).is_dir()):
            with self.subTest(str(planted[0])):
                shutil.rmtree(self.output)
                shutil.copytree(run.output, self.output)
                for link in (self.output / path for path in planted):
                    target = self.folder if link.is_dir() else self.file
                    (shutil.rmtree if link.is_dir() else os.unlink)(link)
                    link.symlink_to(target)
                report = self.selfwatch("report", self.output)
                self.assertEqual(report.status, 0 if planted is files else 125, report.stderr)
                self.tearDown()

    def test_report_reads_no_linked_recording(self):
        (recording,) = self.watch("true").output.glob("recordings/*.swr")
        (self.output / "recordings").mkdir()
        (self.output / "recordings" / recording.name).symlink_to(recording)
        self.assertIn("not a regular file", self.selfwatch("report", self.output).stderr)

    def test_the_agent_and_a_linked_recordings_folder(self):
        (self.output / "recordings").symlink_to(self.folder)
        self.preload_briefly()

    def test_the_agent_and_a_link_with_its_recordings_name(self):
        (self.output / "recordings").mkdir()
        script = 'ln -s "$1" "$2/recordings/true-$$.swr" && LD_PRELOAD=$3 SELFWATCH_OUTPUT=$2 exec true'
        run = self.spawn("/bin/sh", "-c", script, "sh", self.file, self.output, harness.AGENT)
        self.assertEqual(run.wait(), 0, run.stderr)
        self.assertEqual(sorted(path.is_symlink() for path in self.output.glob("recordings/true-*")), [False, True])

    def link_of_another_user(self):
        self.output.rmdir()
        self.output.symlink_to(self.folder)
        os.lchown(self.output, pwd.getpwnam("nobody").pw_uid, -1)

    @unittest.skipUnless(os.geteuid() == 0, "only root can give a link away")
    def test_the_launcher_and_another_users_link_as_the_directory(self):
        self.link_of_another_user()
        run = self.selfwatch("-o", self.output, "true")
        self.assertEqual(run.status, 125)
        self.assertIn("symbolic link of another user", run.stderr)

    def test_the_agent_and_a_linked_tally(self):
        run_id = secrets.token_hex(8)
        self.plant_in_shared_memory(f"selfwatch-run-{run_id}", self.file)
        self.preload_briefly(SELFWATCH_RUN=f"1:9:{run_id}:{run_id}:{self.output}")

    def test_status_and_the_launcher_pass_over_a_linked_ring(self):
        run = self.start("cat")
        harness.poll(lambda: list(run.output.glob("recordings/*.swr")), "a recording")
        (ring,) = harness.poll(lambda: [path for path in shared_memory_of(run) if "-ring-" in path.name], "a ring")
        self.plant_in_shared_memory(f"{ring.name}0", ring)
        self.plant_in_shared_memory(f"{ring.name}1", self.file)
        harness.poll(lambda: self.selfwatch("status", run.process.pid).status == 0, "a status")
        self.assertEqual(self.selfwatch("status", run.process.pid, "--json").stdout.count('"pid"'), 1)
        self.assertEqual(run.wait(), 0)
