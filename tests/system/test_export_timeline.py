"""The formats with times show what happened when it happened, and odd names stay text in every format."""
# schedule: busy
import collections
import os
import re
import signal

import exports
import harness
import three_faults
from exports import having, stacks

ODD_NAMES = {b"spin_forever": b"<script> 1: ", b"leak_a_block": b"le\"a;k\n\xff'(x)", b"spinning thread": b"#\x1b[m\" 1: x:\n\xff<>"}


class Timeline(exports.Case):
    def three_faults(self, program=three_faults.PROGRAM):
        run = three_faults.wait_for_all(self.start(program, env=three_faults.QUICK))
        run.stop()
        return run

    def test_a_run_with_incidents(self):
        run = self.three_faults()
        for event, sample_type in ("cpu", "cpu/nanoseconds"), ("heap", "inuse_space/bytes"):
            path = self.export("pprof", run.output, "--event", event)
            self.assertEqual(self.pprof_stacks(path, sample_type), stacks(run.output / f"profile/{event}.folded"))
            if not harness.QUICK_SUITE:
                self.assertIn("estimated", self.pprof(path, "-comments"))

        events = self.trace(run.output)
        self.assertCountEqual([e["args"]["summary"] for e in having(events, "incident")],
                              [incident.report["summary"] for incident in run.incidents()])
        waits = having(events, "lock")
        self.assertEqual({e["args"]["waits_for_tid"] for e in waits}, {e["tid"] for e in waits if e["tid"] < 5e6})
        self.assertTrue(waits and all(e["dur"] >= 100_000 and e["args"]["at_least"] for e in waits), waits)
        cpu = stacks(run.output / "profile/cpu.folded")
        self.assertEqual(sum(e["args"]["nanoseconds"] for e in having(events, "sample", "i")), cpu.total())
        rates = [e for e in events if e["name"] == "cpu %"]
        used_ns = sum(a["args"]["value"] * 10 * (b["ts"] - a["ts"]) for a, b in zip(rates, rates[1:]))
        self.assertAlmostEqual(used_ns / run.summary["processes"][0]["totals"]["cpu_ns"], 1, delta=0.05)

    def test_counting_perf_samples_gives_cpu_time_at_either_rate(self):
        run = self.three_faults()
        weights = [e["args"]["nanoseconds"] for e in having(self.trace(run.output), "sample", "i")]
        self.assertGreater(max(weights), 4 * min(weights))
        samples = self.perf_script(run.output)
        cpu = stacks(run.output / "profile/cpu.folded")
        self.assertEqual((samples[0].event, samples[0].period), ("cpu-clock", 10**6))
        self.assertAlmostEqual(len(samples), cpu.total() / 1e6, delta=1)
        self.assertAlmostEqual(sum("spin_forever" in s.frames for s in samples) / len(samples),
                               harness.folded_share(run.output / "profile/cpu.folded", "spin_forever"), delta=0.05)
        self.assertGreater(len({s.time for s in samples}), 0.9 * len(samples))
        again = self.selfwatch("flame", "--strict", "--format", "folded", self.scratch / "export.perf-script")
        self.assertEqual(stacks(again.streams[0]).total(), len(samples) * 10**6, again.stderr)

    def test_runs_with_equal_pids_are_apart_and_aligned_by_the_wall_clock(self):
        output = self.watch(harness.program("shares_work"), "pair",
                            options=["--interval", "50ms", "--profile", "lock,wall"]).output
        later = exports.from_another_machine(output, self.scratch / "later", 3600)
        alone, events = self.trace(output), self.trace(later, output)
        self.assertEqual(len(events), 2 * len(alone))
        times = [e["ts"] for e in alone if e["ph"] != "M"]
        self.assertCountEqual([e["ts"] for e in events if e["ph"] != "M"], times + [ts + 3600 * 10**6 for ts in times])

        self.assertEqual([e["name"] for e in having(alone, "lock")], ["mutex wait in pass_gate"] * 2)
        self.assertEqual(sum(e["args"]["waits"] for e in having(alone, "lock", "i")), 2)
        names = {e["tid"]: e["args"]["name"].split(" (tid")[0] for e in alone if e["name"] == "thread_name"}
        blocked = collections.Counter()
        for event in having(alone, "blocked") + having(alone, "blocked", "i"):
            blocked[names[event["tid"]]] += event["args"]["nanoseconds"] * ("pass_gate" in event["name"])
        self.assertGreater(min(blocked["light"], blocked["heavy"]), 100e6)
        for event in having(alone, "blocked"):
            self.assertAlmostEqual(event["dur"], event["args"]["nanoseconds"] / 1000, delta=event["dur"] * 0.05 + 2)
        self.assertEqual({e["args"]["name"].split(" (tid")[0] for e in self.trace(output, "--thread", "heavy")
                          if e["name"] == "thread_name"}
                         - {"pauses", "incidents"}, {"heavy"})

        self.assertLess(self.perf_script(output, later, "--event", "wall")[-1].time, 600)
        self.assertIn("nothing was recorded", self.said)

    def test_a_slow_call_has_its_own_start_and_length(self):
        run = self.start(harness.program("slow_io_O2"), "write", self.scratch,
                         options=["--io-slow", "300ms", "--profile", "io"])
        incident = run.wait_for_incident("io")
        (so_far,) = (e for e in having(self.trace(run.output), "io") if "call" not in e["cat"] and "target" in e["args"])
        self.assertTrue(so_far["args"]["at_least"])
        run.process.stdin.write(b"\n")
        run.wait()
        calls = [e for e in having(self.trace(run.output), "io") if "save_block" in e["name"]]
        (seen,) = (e for e in calls if "call" not in e["cat"])
        self.assertEqual((seen["args"]["target"], seen["args"]["at_least"]), ("pipe", False))
        self.assertAlmostEqual(seen["dur"], incident.report["culprits"][0]["value"] / 1000, delta=1)
        timed = max((e for e in calls if e is not seen), key=lambda e: e["dur"])
        self.assertLess(max(timed["ts"], seen["ts"]), min(e["ts"] + e["dur"] for e in (timed, seen)))

    def test_a_kill_is_the_reported_incident(self):
        run = self.start("sleep", "60", options=["--interval", "50ms"])
        summary = run.output / "summary.json"
        (process,) = harness.poll(lambda: summary.exists() and run.summary["processes"], "the process")
        os.kill(process["pid"], signal.SIGKILL)
        run.wait()
        (crash,) = having(self.trace(run.output), "incident", "i")
        self.assertEqual(crash["args"]["summary"], run.incidents("crash")[0].report["summary"])

    def test_a_pause_is_a_slice(self):
        run = self.watch(harness.program("pauses"), "fork", options=["--interval", "50ms"])
        listed = [pause for process in run.summary["processes"] for pause in process["pauses"]["list"]]
        pauses = having(self.trace(run.output), "pause")
        self.assertCountEqual([e["args"] for e in pauses], listed)
        fork = next(e for e in pauses if e["name"] == "pause: fork")
        self.assertAlmostEqual(fork["dur"], fork["args"]["ns"] / 1000, delta=1)

    def test_odd_names_survive(self):
        image = three_faults.PROGRAM.read_bytes()
        for name, odd in ODD_NAMES.items():
            self.assertEqual(len(name), len(odd))
            image = image.replace(name, odd)
        program = self.scratch / "odd"
        program.write_bytes(image)
        program.chmod(0o700)
        output = self.three_faults(program).output
        leaker, thread = "le\"a;k\\n\\xff'(x)", "#\\x1b[m\" 1: x:\\n\\xff<>"

        self.assertIn("<script> 1: ", self.export("folded", output).read_text())
        self.assertIn(leaker.replace(";", ":"), self.export("folded", output, "--event", "heap").read_text())
        if not harness.QUICK_SUITE:
            raw = self.pprof(self.export("pprof", output), "-raw")
            self.assertIn("<script> 1: ", raw)
            self.assertIn(thread, raw)
            self.assertIn(leaker, self.pprof(self.export("pprof", output, "--event", "heap"), "-top"))
        events = self.trace(output)
        self.assertIn(thread, [e["args"].get("name") for e in events])
        self.assertTrue(any(leaker in e["name"] for e in having(events, "incident")))
        samples = self.perf_script(output)
        self.assertIn("_" + thread[1:].replace(" ", "_"), {s.thread for s in samples if "<script> 1:_" in s.frames})
        text = (self.scratch / "export.perf-script").read_text()
        self.assertEqual(len(re.findall(r" [\d.]+: ", text)), len(samples))
