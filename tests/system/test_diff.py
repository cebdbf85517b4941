"""selfwatch diff, and the .heap format that it promises to go on reading."""
# schedule: sleeps
import shutil

import harness

SAMPLE = (harness.SOURCE / "tests/samples/format-1.heap").read_text()
GROWN = SAMPLE.replace("bytes=41943040", "bytes=83886080").replace("62914560", "104857600")


class Diff(harness.Case):
    def diff(self, old, new):
        (self.scratch / "old").write_bytes(old.encode())
        (self.scratch / "new").write_bytes(new.encode())
        return self.selfwatch("diff", "old", "new")

    def first_line(self, old, new):
        run = self.diff(old, new)
        self.assertEqual(run.status, 0, run.stderr)
        return run.stdout.splitlines()[0]

    def test_format_1_also_with_crlf_and_a_bom(self):
        for new in GROWN, "\ufeff" + GROWN.replace("\n", "\r\n"):
            self.assertEqual(self.first_line(SAMPLE, new), "remember_user gained 40 MiB +/- 13 MiB, from 40 MiB to 80 MiB")

    def test_a_change_within_the_error_is_none(self):
        new = SAMPLE.replace("bytes=41943040", "bytes=42943040").replace("62914560", "63914560")
        self.assertEqual(self.first_line(SAMPLE, new), "No function changed by more than the sampling error.")

    def test_offsets_count_only_within_one_build(self):
        moved = SAMPLE.replace("0x1a20", "0x1b40").replace(":88", ":91")
        self.assertEqual(self.first_line(SAMPLE, moved.replace("0a1b2c3d", "ffff")), "No function changed.")
        self.assertIn("myapp+0x1b40 (mmap, not malloc) gained 20 MiB", self.first_line(SAMPLE, moved))

    def test_folded_profiles(self):
        self.assertEqual(self.first_line("main;parse 10\nmain;draw 30\n", "main;parse 70\nmain;draw 30\n"),
                         "parse gained 60, from 10 to 70 (25% to 70% of the profile)")

    def test_no_command_overwrites_a_recording(self):
        run = harness.SOURCE / "tests/samples/format-1"
        recording = min(run.glob("recordings/*.swr")).read_bytes()
        (self.scratch / "stacks").write_text("a;b 1\n")
        for command in ["diff", "stacks", "stacks"], ["flame", "stacks"], ["export", str(run), "--format", "trace"]:
            for name in "kept.swr", "renamed.svg":
                (self.scratch / name).write_bytes(recording)
                result = self.selfwatch(*command, "-o", name)
                self.assertEqual(result.status, 125, command)
                self.assertIn(f"{name} is a recording, and is not overwritten", result.stderr)
                self.assertEqual((self.scratch / name).read_bytes(), recording)

    def test_a_recording_matches_its_own_snapshot(self):
        shutil.copytree(harness.SOURCE / "tests/samples/format-1/recordings", self.scratch / "run/recordings")
        self.selfwatch("report", "run")
        as_text = self.selfwatch("diff", "run/profile/heap.heap", "run/profile/heap.heap")
        self.assertTrue(as_text.stdout.startswith("No function changed."), as_text.stderr)
        self.assertEqual(self.selfwatch("diff", "run", "run/profile/heap.heap").stdout, as_text.stdout)

    def test_a_frame_keeps_its_kind_in_the_graph(self):
        self.diff("main;write;vfs_write_[k] 1\n", "main;write;vfs_write_[k] 2\n")
        self.selfwatch("diff", "old", "new", "-o", "change.svg")
        self.assertIn("\nkernel vfs_write\n", (self.scratch / "change.svg").read_text())

    def test_bad_input_is_refused(self):
        for text, reason in [("", "no stacks"), ("hello\n", "line 1"), ("a\0b", "not UTF-8"), ("a;b 1\n", "one sort"),
                             (SAMPLE.replace("heap 1", "heap 2"), "newer selfwatch"),
                             (SAMPLE.replace("heap 1", "heap diff 1"), "already a difference"),
                             (SAMPLE.replace("bytes=41943040", "bytes=nan"), "line 11"),
                             (SAMPLE[:SAMPLE.rindex("site ")], "cut short")]:
            run = self.diff(SAMPLE, text)
            self.assertEqual((run.status, run.stdout), (125, ""), reason)
            self.assertIn(reason, run.stderr)

    def test_runs_of_different_builds(self):
        options = ["--interval", "100ms", "--leak-for", "300ms", "--leak-gap", "300ms", "--leak-growth", "4MiB",
                   "--alloc-sample", "32KiB"]
        runs = [self.start(harness.program(name), "keeper", options=options) for name in ("leak_shapes_O0", "leak_shapes_O2")]
        for run in runs:
            run.wait_for_incident("leak")
            run.stop()
        old = runs[0].incidents("leak")[0].path / "snapshot-1.heap"
        output = runs[1].output
        texts = {self.selfwatch("diff", old, new).stdout
                 for new in (output, output / "profile/heap.heap", *output.glob("recordings/*.swr"))}
        self.assertEqual(len(texts), 1, texts)
        self.assertRegex(texts.pop(), r"^keeper gained .* \+/- .*, from [1-9]")
