"""Folded stacks and pprof give the totals of profile/, for one run or many; failures harm nothing."""
# schedule: sleeps
import os
import pty
import re
import resource
import shutil
import subprocess

import exports
import harness
from exports import stacks

PAIR = harness.program("shares_work")
EXACT = ["--interval", "50ms", "--profile", "alloc,lock,wall", "--alloc-sample", "all"]


class Profiles(exports.Case):
    def pair(self, program=PAIR):
        return self.watch(program, "pair", options=EXACT).output

    def test_each_profile_is_the_reported_one(self):
        output = self.pair()
        for event, sample_type in (("alloc", "alloc_space/bytes"), ("alloc-count", "alloc_objects/count"),
                                   ("peak", "inuse_space/bytes"), ("lock", "delay/nanoseconds"),
                                   ("wall", "wall/nanoseconds")):
            with self.subTest(event):
                reported = output / f"profile/{event}.folded"
                self.assertEqual(self.export("folded", output, "--event", event).read_text(), reported.read_text())
                self.assertEqual(self.pprof_stacks(self.export("pprof", output, "--event", event), sample_type),
                                 stacks(reported))

    @harness.slow
    def test_pprof_has_counts_labels_lines_and_build_ids(self):
        output = self.pair()
        waits = self.pprof_stacks(self.export("pprof", output, "--event", "lock"), "contentions/count")
        self.assertEqual(sum(count for frames, count in waits.items() if "pass_gate" in frames), 2)
        path = self.export("pprof", output, "--event", "alloc")
        heavy = self.pprof(path, "-top", "-sample_index=alloc_objects", "-tagfocus=thread=heavy", "-lines")
        self.assertRegex(heavy, r" 3000 .* allocate \S*shares_work\.c:\d+")
        notes = subprocess.run(["readelf", "-n", PAIR], capture_output=True, text=True).stdout
        build_id = re.search(r"Build ID: (\w+)", notes)[1]
        raw = self.pprof(path, "-raw")
        self.assertRegex(raw, rf"Mappings\n1: \S+ \S+/shares_work {build_id} \[FN\]")
        self.assertIn("alloc_space/bytes[dflt]", raw)
        self.assertNotIn("estimated", raw)

    def test_filters_apply_as_in_report(self):
        output = self.pair()
        for event, *view in (("alloc", "--thread", "heavy"), ("alloc", "--by-thread", "--by", "count"),
                             ("wall", "--exclude", "work"), ("wall", "--from", "100ms")):
            self.selfwatch("report", output, *view)
            self.assertEqual(self.export("folded", output, "--event", event, *view).read_text(),
                             (output / f"profile/{event}.folded").read_text())
        self.assertIn("filters leave nothing",
                      self.refusal(output, "--format", "folded", "--event", "alloc", "--include", "absent"))

    def test_io_calls_are_counted_though_few_are_sampled(self):
        run = self.watch("dd", "if=/dev/zero", "of=/dev/null", "bs=1", "count=200000", options=["--profile", "io"])
        calls = self.pprof_stacks(self.export("pprof", run.output, "--event", "io"), "io_calls/count")
        self.assertGreater(calls.total(), 100_000)

    def test_runs_add_up_and_a_recording_counts_once(self):
        first, second = self.pair(), self.pair()
        elsewhere = exports.from_another_machine(first, self.scratch / "elsewhere", 86400)
        copy = shutil.copytree(second, self.scratch / "copy")
        inputs = (first, *second.glob("recordings/*.swr"), elsewhere, first, copy, "--event", "lock")
        one, other = (stacks(output / "profile/lock.folded") for output in (first, second))
        self.assertEqual(stacks(self.export("folded", *inputs)), one + one + other)
        self.assertIn("each counts once", self.said)
        self.assertEqual(self.pprof_stacks(self.export("pprof", *inputs), "delay/nanoseconds"), one + one + other)
        late = stacks(self.export("folded", first, "--event", "wall", "--from", "100ms"))
        self.assertEqual(stacks(self.export("folded", first, elsewhere, "--event", "wall", "--from", "100ms")),
                         late + late)

    def test_two_builds_at_one_path_and_a_missing_one(self):
        program = self.scratch / "app"
        shutil.copy(PAIR, program)
        first = self.pair(program)
        (self.scratch / "builds").mkdir()
        program.rename(self.scratch / "builds/old")
        shutil.copy(harness.program("contends"), program)
        second = self.watch(program, "sleeper", "300", options=EXACT).output
        both = (first, second, "--event", "lock")
        self.assertIn("pass_gate", self.export("folded", *both).read_text())
        (first / "recordings/names.tsv").unlink()
        text = self.export("folded", *both).read_text()
        self.assertRegex(self.said, r"(?s)app has changed.*--debug-dir")
        self.assertEqual(("pass_gate" in text, "look_up" in text), (False, True))
        path = self.export("pprof", *both, "--debug-dir", self.scratch / "builds")
        self.assertEqual(self.pprof_stacks(path, "delay/nanoseconds"),
                         stacks(first / "profile/lock.folded") + stacks(second / "profile/lock.folded"))
        if not harness.QUICK_SUITE:
            self.assertEqual(len(set(re.findall(r"/app (\w+) \[FN\]", self.pprof(path, "-raw")))), 2)

    @harness.slow
    def test_generated_code_keeps_its_saved_names(self):
        script = "function hotLoop() { for (const end = Date.now() + 400; Date.now() < end;); } hotLoop()"
        run = self.watch("node", "--perf-basic-prof", "--interpreted-frames-native-stack", "-e", script,
                         options=["--profile", "cpu"])
        os.unlink(f"/tmp/perf-{run.summary['processes'][0]['pid']}.map")
        text = self.export("folded", *run.output.glob("recordings/*.swr")).read_text()
        self.assertEqual(text, (run.output / "profile/cpu.folded").read_text())
        self.assertIn("hotLoop", text)

    def test_damage_is_said_and_the_rest_is_used(self):
        output = self.pair()
        recording = max(output.glob("recordings/*.swr"), key=lambda path: path.stat().st_size)
        whole = recording.read_bytes()
        (output / "recordings/junk.swr").write_text("this is not a recording")
        for said, data in ("cut short", whole[:-9]), ("lost its pid", whole[:60] + b"\xff" * 8 + whole[68:]):
            recording.write_bytes(data)
            for form in exports.FORMATS:
                self.assertTrue(self.export(form, output, "--event", "lock").stat().st_size)
                self.assertRegex(self.said, rf"(?s)(?=.*{said})(?=.*junk\.swr: not a selfwatch recording)")
            self.assertLess(max(event["ts"] for event in self.trace(output)), 60e6)

    def test_a_failure_leaves_the_file_alone(self):
        output = self.pair()
        folder = self.scratch / "kept"
        folder.mkdir()
        (folder / "file").write_text("precious")
        lock = (output, "--event", "lock")
        for said, *arguments in (
                ("needs --format", output), ("give folded, pprof", output, "--format", "svg"),
                ("cannot read absent", *lock, "absent", "--format", "folded"),
                ("holds no recording", folder, "--format", "trace"),
                ("not a selfwatch recording", output / "summary.json", "--format", "folded"),
                ("snapshot", output, "--format", "perf-script", "--event", "heap"),
                *(("can be .*alloc, lock", output, "--format", form, "--event", "cycles") for form in exports.FORMATS)):
            self.assertRegex(self.refusal(*arguments, "-o", folder / "file"), said)

        def limit_file_size():
            resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))

        self.assertIn("File too large",
                      self.refusal(output, "--format", "trace", "-o", folder / "file", preexec_fn=limit_file_size))
        self.assertEqual([(path.name, path.read_text()) for path in folder.iterdir()], [("file", "precious")])
        recording = next(output.glob("recordings/*.swr"))
        self.assertIn("is a recording", self.refusal(*lock, "--format", "folded", "-o", recording))
        with open("/dev/full", "w") as full:
            for form in exports.FORMATS:
                self.assertIn("No space left", self.refusal(*lock, "--format", form, stdout=full))

    def test_standard_output_takes_anything_but_binary_on_a_terminal(self):
        output = self.pair()
        printed = self.selfwatch("export", output, "--format", "folded", "--event", "lock")
        self.assertEqual(printed.stdout, (output / "profile/lock.folded").read_text())
        ends = pty.openpty()
        for end in ends:
            self.addCleanup(os.close, end)
        self.assertIn("terminal", self.refusal(output, "--format", "pprof", "--event", "lock", stdout=ends[1]))
