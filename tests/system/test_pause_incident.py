"""Each cause of a pause is counted, and what only looks like one is not."""
import os
import signal
import time
from datetime import datetime
from pathlib import Path

import harness
import machine_load

PAUSES = harness.program("pauses")
JOIN = 'echo $$ > "$1/cgroup.procs" && exec "$0" "$2"'


class Pause(harness.Case):
    def pauses(self, run):
        self.assertEqual(run.status, 0, run.stderr)
        return run.summary["processes"][-1].get("pauses", {"by_cause": {}})

    def total(self, run, cause, unit="ns"):
        return self.pauses(run)["by_cause"].get(cause, {unit: 0})[unit]

    def assert_near(self, ours, theirs, share):
        self.assertAlmostEqual(ours / theirs, 1, delta=share, msg=(ours, theirs))

    def test_a_stop_interrupts_nothing_and_has_its_time(self):
        run = self.start(PAUSES)
        run.wait_for_output("\n")
        time.sleep(0.3)
        os.kill(int(run.stdout), signal.SIGSTOP)
        began = time.time()
        time.sleep(1)
        ended = time.time()
        os.kill(int(run.stdout), signal.SIGCONT)
        run.wait()
        self.assert_near(self.total(run, "stop"), (ended - began) * 1e9, 0.15)
        (stop,) = (pause for pause in self.pauses(run)["list"] if pause["cause"] == "stop")
        start, end = (datetime.fromisoformat(stop[key]).timestamp() for key in ("start", "end"))
        self.assertTrue(start < (began + ended) / 2 < end, stop)
        self.assertGreaterEqual(run.summary["totals"]["pause_ns"], stop["ns"] * 0.9)
        (incident,) = run.incidents("pause")
        self.assertEqual((incident.report["cause"], incident.blame["function"]), ("stop", None))
        self.assertEqual((len(harness.alarms(run.output)), harness.alarms(run.output, stopped=True)), (1, []))

    def test_sleeping_is_no_pause(self):
        run = self.watch("sleep", "1")
        self.assertEqual(set(self.pauses(run)["by_cause"]) - {"cpu_wait", "agent"}, set())
        self.assertLess(run.summary["totals"]["pause_ns"], 2e8)

    def test_a_slow_fork_blames_its_caller(self):
        (incident,) = self.watch(PAUSES, "fork").incidents("pause")
        self.assert_blames(incident, "save_snapshot", "pauses.c", "forks")
        idle, overloaded = ([(0, time.time() + 1, overload_s)] for overload_s in (0, 60))
        self.assertEqual([harness.is_true_pause(incident, samples=load) for load in (idle, overloaded)], [False, True])

    def test_the_harness_sees_an_overloaded_machine(self):
        began = time.time()
        spinners = [self.spawn("timeout", "0.5", "sh", "-c", "while :; do :; done")
                    for _ in range(len(os.sched_getaffinity(0)) + 2)]
        self.assertEqual({spinner.wait() for spinner in spinners}, {124})
        self.assertGreater(machine_load.overloaded_seconds(machine_load.ticks(), began, time.time()), 0.25)

    def test_waiting_for_the_watcher_is_counted(self):
        self.assertGreater(self.total(self.watch(PAUSES, "exec", options=["--interval", "10ms"]), "agent"), 0)

    def test_sharing_a_cpu_is_a_total_and_no_incident(self):
        pinned = ["taskset", "-c", min(os.sched_getaffinity(0))]
        self.spawn(*pinned, PAUSES, "spin")
        run = self.watch(*pinned, PAUSES, "spin")
        self.assert_near(self.total(run, "cpu_wait"), int(run.stdout), 0.3)
        self.assertEqual((self.total(run, "stop"), run.incidents("pause")), (0, []))

    def throttled_cgroup(self):
        lines = (line.split(":", 2) for line in Path("/proc/self/cgroup").read_text().splitlines())
        groups = {name: group for _, names, group in lines for name in names.split(",")}
        old = "cpu" in groups
        group = Path(f"/sys/fs/cgroup/cpu{groups['cpu']}" if old else f"/sys/fs/cgroup{groups['']}", self.scratch.name)
        try:
            group.mkdir()
            self.addCleanup(group.rmdir)
            if old:
                (group / "cpu.cfs_period_us").write_text("250000")
            (group / ("cpu.cfs_quota_us" if old else "cpu.max")).write_text("15000" if old else "15000 250000")
        except OSError as error:
            self.skipTest(f"no cpu cgroup of our own: {error}")
        return group

    def test_throttling_is_counted_once(self):
        run = self.watch("sh", "-c", JOIN, PAUSES, self.throttled_cgroup(), "spin")
        self.assert_near(run.summary["processes"][-1]["totals"]["pause_ns"], int(run.stdout), 0.3)
        self.assertGreater(self.total(run, "throttled"), int(run.stdout) / 2)
        self.assertEqual(self.total(run, "stop"), 0)
        self.assertIn("throttled", [incident.report["cause"] for incident in run.incidents("pause")])

    def test_sleeping_beside_a_throttled_neighbour_is_no_pause(self):
        group = self.throttled_cgroup()
        # It neither starts nor wakes beside the neighbour, for then it would truly be throttled.
        run = self.start("sh", "-c", JOIN, "sleep", group, "60")
        (recording,) = harness.poll(lambda: list(run.output.glob("recordings/sleep-*.swr")), "a recording")
        neighbour = self.spawn("sh", "-c", JOIN, PAUSES, group, "spin")
        self.assertEqual(neighbour.wait(), 0)
        self.assertGreater(int(neighbour.stdout), 5e8)
        os.kill(int(recording.stem.split("-")[1]), signal.SIGKILL)
        self.assertEqual(run.wait(), -signal.SIGKILL)
        causes = run.summary["processes"][-1].get("pauses", {"by_cause": {}})["by_cause"]
        self.assertLess(causes.get("throttled", {"ns": 0})["ns"], 1e8)

    def test_boehm_agrees_with_the_collector(self):
        for how, mode in (("linked", "before"), ("linked", "after"), ("linked", "threads"), ("loaded", "after")):
            with self.subTest(how=how, mode=mode):
                run = self.watch(harness.program(f"collects_{how}"), mode, options=["--pause-threshold", "1ms"])
                collections, own_ns = map(int, run.stdout.split())
                self.assertAlmostEqual(self.total(run, "boehm_gc", "count"), collections, delta=1)
                self.assert_near(self.total(run, "boehm_gc"), own_ns, 0.1)
                (incident,) = run.incidents("pause")
                if incident.report["cause"] == "boehm_gc":
                    self.assertGreater(incident.share("main"), 0.9, incident)
                    self.assertIn(incident.blame["function"], ("tidy_up", "main"))

    def test_thousands_of_pauses_keep_their_total(self):
        run = self.watch(harness.program("collects_linked"), "many")
        collections, own_ns = map(int, run.stdout.split())
        self.assertAlmostEqual(self.total(run, "boehm_gc", "count"), collections, delta=1)
        self.assert_near(self.total(run, "boehm_gc"), own_ns, 0.1)

    @harness.slow
    def test_the_jvm_agrees_with_its_collectors(self):
        source = harness.SOURCE / "tests/programs/runtimes/Collects.java"
        run = self.watch("java", "-Xmx256m", "-XX:-UsePerfData", "-XX:+UseSerialGC", source)
        self.assert_near(self.total(run, "jvm_gc"), int(run.stdout), 0.1)
        self.assertNotIn("Picked up", run.stderr)
