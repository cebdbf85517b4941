"""[rule NAME]: thresholds on the built-in counters and on the program's own."""
# schedule: sleeps
import json
import unittest

import harness

SOURCE = "crosses_thresholds.c"
BUSY, SLOW, HOARD, FORK, CALM = b"b", b"s", b"h", b"f", b"c"
QUICK = "interval = 100ms\ncapture = 500ms\n[cpu]\nenabled = no\n"


def tell(run, order):
    run.process.stdin.write(order)
    run.process.stdin.flush()


def of_rule(run, name):
    return [incident for incident in run.incidents("rule") if incident.report["rule"] == name]


class Rules(harness.Case):
    def launch(self, rules, *command):
        ini = self.scratch / "rules.ini"
        ini.write_text(QUICK + rules)
        return self.start(*(command or [harness.program("crosses_thresholds")]), options=["-c", ini])

    def tripped(self, run, name):
        return harness.poll(lambda: of_rule(run, name), lambda: f"rule {name}\n{run.stderr}")[0]

    def shown(self, run, name, state, pid=None):
        def look():
            status = self.selfwatch("status", "--json", pid or run.process.pid)
            rules = json.loads(status.stdout)["processes"][0]["rules"] if status.status == 0 else []
            return [rule for rule in rules if (rule["name"], rule["state"]) == (name, state) and rule["value"] is not None]
        return harness.poll(look, lambda: f"{name} {state}\n{run.stderr}")[0]

    def test_rules_trip_together_and_end(self):
        run = self.launch("[rule Long-Queue]\ncounter = queue\nabove = 100\nfor = 200ms\n"
                          "[rule overdrawn]\ncounter = balance\nbelow = -1.5\nevent = threads\n"
                          "[rule hot]\ncounter = cpu_ns\nabove = 5%\nfor = 300ms\n"
                          "[rule roomy]\ncounter = queue\nabove = 1k\n")
        self.assertEqual(self.shown(run, "roomy", "calm")["threshold"], 1000)
        self.assertEqual(self.shown(run, "overdrawn", "calm")["direction"], "below")
        tell(run, BUSY)
        queue, overdrawn, hot = (self.tripped(run, name) for name in ("Long-Queue", "overdrawn", "hot"))
        self.assertRegex(queue.text.splitlines()[0],
                         r"^RULE .*: Long-Queue tripped: queue was 500, above 100; .* work_off_backlog ")
        self.assertIn("balance was -2.5, below -1.5", overdrawn.first_lines)
        for incident, trigger in ((queue, ("queue", 500, 100)), (overdrawn, ("balance", -2.5, -1.5))):
            self.assertEqual(tuple(incident.report["trigger"][key] for key in ("counter", "value", "threshold")), trigger)
            self.assertEqual(incident.report["status"], "ongoing")
        self.assertEqual(hot.report["trigger"]["threshold"], 5e7)
        self.assertEqual([i.blame["function"] for i in (queue, hot)], ["work_off_backlog"] * 2)
        self.assertEqual(self.shown(run, "overdrawn", "ongoing")["distance"], -1)
        self.shown(run, "Long-Queue", "ongoing")
        self.assertIn("Long-Queue ongoing", self.selfwatch("top", run.process.pid).stdout)

        tell(run, CALM)
        harness.poll(lambda: queue.report["status"] == "ended", "the end")
        self.shown(run, "Long-Queue", "cooldown")
        self.assertEqual(run.wait(), 0)
        self.assertEqual(sorted(i["rule"] for i in run.summary["incidents"] if i["kind"] == "rule"),
                         ["Long-Queue", "hot", "overdrawn"])

    def test_each_rule_has_its_cooldown_and_patterns(self):
        run = self.launch("[rule]\ncapture = 200ms\n" + "".join(
            f"[rule {name}]\ncounter = queue\nabove = 100\n{more}\n"
            for name, more in (("once", ""), ("again", "cooldown = 0"), ("known", "suppress = main"))))
        for count in (1, 2):
            tell(run, BUSY)
            harness.poll(lambda: len(of_rule(run, "again")) == count, lambda: run.stderr)
            self.tripped(run, "once")
            tell(run, CALM)
            self.shown(run, "again", "calm")
        run.wait()
        self.assertEqual([len(of_rule(run, name)) for name in ("once", "again", "known")], [1, 2, 0])
        self.assertEqual(run.summary["suppressed"], {"rule": 1})

    def test_the_capture_suits_the_counter(self):
        run = self.launch("[rule heap]\ncounter = live_bytes\nabove = 32MiB\n"
                          "[rule files]\ncounter = descriptors\nabove = 90\nfor = 200ms\n"
                          "[rule slow]\ncounter = request\nabove = 200ms\nfor = 500ms\ncapture = 1s\n"
                          "[rule level]\ncounter = queue\nabove = 1\nfor = 1s\n"
                          "[rule worst]\ncounter = request.worst\nabove = 200ms\n"
                          "[rule idle]\ncounter = request\nbelow = 20/s\nfor = 1s\ncapture = 1s\n",
                          harness.program("crosses_thresholds"), "pool")
        tell(run, HOARD + SLOW)
        self.assert_blames(self.tripped(run, "heap"), "fill_cache", SOURCE, "hoards")
        self.assert_blames(self.tripped(run, "files"), "open_many", SOURCE, "opens")
        for name in ("slow", "idle", "level"):
            self.assert_blames(self.tripped(run, name), "ask_backend", SOURCE, "waits")
        self.assertGreaterEqual(self.tripped(run, "worst").report["trigger"]["value"], 2e8)
        self.assertTrue(self.tripped(run, "idle").report["trigger"]["per_second"])

    def test_a_rule_has_its_own_command_and_fails_the_run(self):
        run = self.launch("[rule]\ncapture = 100ms\ncommand = touch general\n[watch]\nfail_on = rule\n"
                          "[rule Own]\ncounter = queue\nabove = 100\ncommand = echo $SELFWATCH_RULE >own; true\n"
                          "[rule plain]\ncounter = queue\nabove = 100\n")
        tell(run, BUSY)
        own = self.scratch / "own"
        harness.poll(lambda: (self.scratch / "general").exists() and own.exists() and own.read_text(), lambda: run.stderr)
        self.assertEqual((own.read_text(), run.wait()), ("Own\n", 86))

    def test_a_capture_on_request_goes_on_beside_a_rule(self):
        run = self.launch("[rule long]\ncounter = queue\nabove = 100\ncapture = 1h\n")
        tell(run, BUSY)
        self.shown(run, "long", "capturing")
        self.assertIn("work_off_backlog", self.selfwatch("capture", run.process.pid, "cpu", "--duration", "300ms").stdout)
        self.shown(run, "long", "capturing")
        run.wait()
        report = self.tripped(run, "long").report
        self.assertEqual((report["blame"]["function"], report["cut_short"], report["status"]),
                         ("work_off_backlog", True, "ongoing"))

    def test_what_cannot_be_judged_is_noted_and_never_trips(self):
        run = self.launch("[rule typo]\ncounter = live_byte\nbelow = 1GiB\n"
                          "[rule absent]\ncounter = zebras\nbelow = 5\n"
                          "[rule own]\ncounter = request.wrost\nbelow = 5\n"
                          "[rule unit]\ncounter = request\nbelow = 5MiB\n"
                          "[rule childs]\ncounter = jobs\nabove = 1M\n",
                          "sh", "-c", """sh -c 'echo $$; exec "$0"' "$0"; true""", harness.program("crosses_thresholds"))
        run.wait_for_output("\n")
        self.shown(run, "unit", "off", pid=run.stdout.strip())
        run.wait()
        self.assertEqual(run.incidents("rule"), [])
        self.assertIn("no counter named live_byte appeared; did you mean live_bytes?\n", run.stderr)
        self.assertIn("did you mean request.worst?\n", run.stderr)
        self.assertIn("no counter named zebras appeared\n", run.stderr)
        self.assertIn('rule unit is off: "5MiB" does not suit request', run.stderr)
        self.assertNotIn("childs", run.stderr)

    def test_a_gate_does_not_pass_in_silence_on_a_rule_that_was_not_applied(self):
        run = self.launch("[watch]\nfail_on = rule\n[rule unit]\ncounter = request\nabove = 5MiB\n")
        self.shown(run, "unit", "off")
        self.assertEqual(run.wait(), 125)
        self.assertIn("--fail-on cannot judge this run: a rule was off", run.stderr)
        self.assertEqual(self.selfwatch("report", run.output, "--fail-on", "leak").status, 0)
        run = self.watch("true", options=["-q", "--fail-on", "rule", "--rule-r-counter", "errors", "--rule-r-above", "0"])
        self.assertEqual(run.status, 0)
        self.assertIn("--fail-on passes, but rule r was not applied", run.stderr)

    def test_a_forked_child_is_not_judged_by_meters_that_it_only_inherited(self):
        run = self.launch("[rule]\ncapture = 100ms\n[rule level]\ncounter = queue\nabove = 1\n"
                          "[rule idle]\ncounter = jobs\nbelow = 1/s\n[rule unserved]\ncounter = request.count\nbelow = 1/s\n"
                          "[rule own]\ncounter = helping\nabove = 0\nfor = 500ms\n")
        tell(run, FORK)
        child = self.tripped(run, "own").report["pid"]
        self.tripped(run, "level")
        run.wait()
        self.assertEqual([i.report["rule"] for i in run.incidents("rule") if i.report["pid"] == child], ["own"])

    def test_preloading_alone_applies_rules_in_children(self):
        variables = {"SELFWATCH_INTERVAL": "100ms", "SELFWATCH_RULE_CAPTURE": "200ms",
                     "SELFWATCH_RULE_BIG_HEAP_COUNTER": "live_bytes", "SELFWATCH_RULE_BIG_HEAP_ABOVE": "32M",
                     "SELFWATCH_RULE_HALF_ABOVE": "1"}
        run = self.preload("sh", "-c", '"$0"; true', harness.program("crosses_thresholds"), env=variables)
        self.spawn(harness.SELFWATCH, "report", "--follow", run.output)
        tell(run, HOARD)
        self.assert_blames(self.tripped(run, "big_heap"), "fill_cache", SOURCE, "hoards")
        run.wait()
        self.assertIn("rule half is off: it has no counter", self.selfwatch("report", run.output).stdout)


if __name__ == "__main__":
    unittest.main()
