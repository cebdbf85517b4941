"""Known problems are suppressed for every kind of incident, and hide no others."""
# schedule: sleeps
import json
import shutil

import harness

QUICK = ["--interval", "100ms", "--leak-for", "500ms", "--leak-gap", "300ms", "--leak-growth", "4MiB",
         "--alloc-sample", "64KiB", "--cooldown", "0s"]
LEAKS = harness.program("known_leak")


def suppressed(run):
    summary = run.output / "summary.json"
    return json.loads(summary.read_text())["suppressed"] if summary.exists() else {}


class Suppression(harness.Case):
    def await_suppressed(self, run):
        return harness.poll(lambda: suppressed(run), lambda: f"a suppressed incident\n{run.stderr}")

    def rebuild(self, run, *options):
        self.assertEqual(self.selfwatch("report", run.output, *options).status, 0)
        return [incident.blame["function"] for incident in run.incidents("leak")]

    def test_by_the_ini_file_and_again_in_a_rebuild(self):
        (self.scratch / "known.ini").write_text("[leak]\nsuppress = nothing_*, known_*\n")
        run = self.start(LEAKS, options=[*QUICK, "-c", "known.ini"])
        self.assertEqual(self.await_suppressed(run), {"leak": 1})
        run.stop()
        self.assertNotIn("leak incident in", run.stderr)
        self.assertIn("suppressed: 1 leak incident", run.stderr)
        self.assertEqual((self.rebuild(run), suppressed(run)), ([], {"leak": 1}))
        self.assertEqual((self.rebuild(run, "--no-suppress"), suppressed(run)), (["known_cache"], {}))
        self.assertEqual(self.rebuild(run), [])

    def test_a_later_leak_is_reported_and_outlasts_the_known_one(self):
        run = self.start(LEAKS, options=[*QUICK, "--suppress", "known_cache"])
        self.await_suppressed(run)
        run.process.stdin.write(b"+")
        run.process.stdin.flush()
        incident = run.wait_for_incident("leak")
        self.assertEqual((incident.path.name, incident.blame["function"]), ("001-leak", "new_leak"))
        self.assertEqual(incident.share("known_cache"), 0)
        run.process.stdin.write(b"-")
        run.process.stdin.flush()
        harness.poll(lambda: incident.report["status"] == "levelled-off", "the new leak to stop")
        run.stop()
        shutil.rmtree(run.output / "incidents")
        self.assertEqual((self.rebuild(run), suppressed(run)), (["new_leak"], {}))

    def test_preloaded_with_a_variable_and_then_new_patterns(self):
        settings = {"SELFWATCH_" + flag[2:].upper().replace("-", "_"): value
                    for flag, value in zip(QUICK[::2], QUICK[1::2])}
        run = self.preload(LEAKS, env=settings | {"SELFWATCH_CPU_SUPPRESS": "*"})
        harness.poll(lambda: self.selfwatch("report", run.output) and run.incidents("leak"), "a leak")
        run.stop()
        for pattern in "known_leak.c", "*/programs/known_l*.c", "known_leak", "main":
            self.assertEqual(self.rebuild(run, "--leak-suppress", pattern), [], pattern)
            self.assertEqual(self.rebuild(run, "--suppress", "x" + pattern), ["known_cache"], pattern)

    def test_a_deadlock(self):
        run = self.start(harness.program("lock_cycle"), options=["--interval", "100ms", "--deadlock-after", "200ms"],
                         env={"SELFWATCH_SUPPRESS": "lock_cycle.c"})
        self.assertIn("deadlock", self.await_suppressed(run))
        self.assertEqual(run.incidents(), [])
