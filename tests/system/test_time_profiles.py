"""The CPU and wall profiles agree with what a program measured of itself."""
# side: agent
import os

import harness


class Shares(harness.Case):
    def profile(self, event, mode, *options, **popen):
        """The folded file, and the program's own figures."""
        run = self.watch(harness.program("splits_time"), mode, options=["--profile", event, *options], **popen)
        self.assertEqual(run.status, 0, run.stderr)
        measured = {name: int(ns) for name, ns in map(str.split, run.stdout.splitlines())}
        return run.output / f"profile/{event}.folded", measured

    def assert_shares(self, folded, measured, points):
        for function, ns in measured.items():
            self.assertAlmostEqual(100 * harness.folded_share(folded, function), 100 * ns / sum(measured.values()),
                                   delta=points, msg=f"{function}\n{folded.read_text()}")


class Cpu(Shares):
    def test_by_thread_timers(self):
        self.assert_shares(*self.profile("cpu", "cpu", "--cpu-timer", "thread"), 3)

    def test_by_perf(self):
        self.assert_shares(*self.profile("cpu", "cpu", "--cpu-timer", "perf"), 3)

    def test_every_100_microseconds(self):
        self.assert_shares(*self.profile("cpu", "cpu", "--cpu-timer", "perf", "--cpu-hz", "10000"), 3)


@harness.slow
class CpuOfAnOrdinaryUser(Cpu):
    ordinary_user = True


class Wall(Shares):
    def assert_split(self, **popen):
        folded, measured = self.profile("wall", "wall", **popen)
        self.assert_shares(folded, measured, 5)
        rows = harness.read_folded(folded)
        self.assertEqual({frames[0] for frames, _ in rows if "work" in frames} - {"[waiting for a CPU]"}, {"[running]"})
        self.assertAlmostEqual(harness.folded_share(folded, "[blocked]"), measured["rest"] / sum(measured.values()),
                               delta=0.1)
        self.assertIn("[blocked]", folded.with_suffix(".svg").read_text())
        return folded

    def test_sleeping_and_running(self):
        self.ordinary_user = True
        self.assert_split()

    def test_time_spent_waiting_for_a_cpu(self):
        one_cpu = dict(preexec_fn=lambda: os.sched_setaffinity(0, {min(os.sched_getaffinity(0))}))
        self.spawn("sh", "-c", "while :; do :; done", **one_cpu)
        self.assertGreater(harness.folded_share(self.assert_split(**one_cpu), "[waiting for a CPU]"), 0.05)

    def test_a_thousand_idle_threads(self):
        folded, measured = self.profile("wall", "idlers")
        idle = sum(ns for frames, ns in harness.read_folded(folded) if "idle" in frames)
        self.assertAlmostEqual(idle / measured["idle"], 1, delta=0.15)

    def test_a_capture_has_only_its_own_time(self):
        run = self.start("sleep", "60")
        harness.poll(lambda: list(run.output.glob("recordings/*.swr")), "a recording")
        capture = self.selfwatch("capture", run.process.pid, "wall", "--duration", "400ms")
        self.assertEqual(capture.status, 0, capture.stderr)
        incident = run.wait_for_incident("manual")
        self.assertGreater(incident.share("[blocked]"), 0.9)
        self.assertAlmostEqual(incident.report["total"] / 1e9, incident.report["seconds"], delta=0.1)
