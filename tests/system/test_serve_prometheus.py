"""A real Prometheus scrapes `selfwatch serve`, with the alert rules that we ship."""
# schedule: sleeps
# suite: slow
import contextlib
import http.client
import json
import re
import urllib.parse
import uuid
from pathlib import Path

import harness
import serving

RULES = harness.SOURCE / "packaging/prometheus/selfwatch.rules.yml"
TOKEN = "for-the-test"


def listening_port(pid):
    """The kernel chose it, and Prometheus does not say which."""
    sockets = set()
    for link in Path(f"/proc/{pid}/fd").iterdir():
        with contextlib.suppress(FileNotFoundError):
            sockets.add(str(link.readlink()))
    for line in Path(f"/proc/{pid}/net/tcp").read_text().splitlines()[1:]:
        fields = line.split()
        if fields[3] == "0A" and f"socket:[{fields[9]}]" in sockets:
            return int(fields[1].split(":")[1], 16)
    return None


class Prometheus(serving.Case):
    def start_prometheus(self, server):
        access = {"authorization": {"type": "Bearer", "credentials": TOKEN}}
        discovery = {"url": f"http://{server.target}/targets", "refresh_interval": "1s", **access}
        (self.scratch / "prometheus.yml").write_text(json.dumps({
            "global": {"scrape_interval": "1s", "evaluation_interval": "1s"}, "rule_files": [str(RULES)],
            "scrape_configs": [
                {"job_name": "selfwatch", "static_configs": [{"targets": [server.target]}], **access},
                {"job_name": "discovered", "http_sd_configs": [discovery], "scrape_interval": "1d"}]}))
        run = self.spawn("prometheus", "--config.file", self.scratch / "prometheus.yml",
                         "--storage.tsdb.path", self.scratch / "data", "--web.listen-address", "127.0.0.1:0")
        harness.poll(lambda: "ready to receive" in run.stderr, lambda: run.stderr)
        self.port = listening_port(run.process.pid)

    def ask(self, path):
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=harness.PATIENCE_S)
        with contextlib.closing(connection):
            connection.request("GET", f"/api/v1/{path}")
            return json.load(connection.getresponse())["data"]

    def query(self, expression):
        result = self.ask("query?" + urllib.parse.urlencode({"query": expression}))["result"]
        return {row["metric"].get("role"): float(row["value"][1]) for row in result}

    def wait_for(self, expression, wanted):
        harness.poll(lambda: self.query(expression) == wanted,
                     lambda: f"{expression} to be {wanted}, not {self.query(expression)}", timeout=60)

    def test_the_rules_are_sound_and_name_real_metrics(self):
        self.assert_promtool_accepts("check", "rules", RULES)
        families = set(re.findall(r"(?m)^# TYPE (\w+)", self.serve().get("/metrics").body.decode()))
        self.assertLessEqual(set(re.findall(r"selfwatch_\w+", RULES.read_text())), families)

    def test_queries_and_alerts(self):
        server = self.serve(env={"SELFWATCH_SERVE_TOKEN": TOKEN})
        mark = uuid.uuid4().hex
        ours = f'test="{mark}"'

        def start(role, program, *options):
            return self.start(harness.program(program),
                              options=["--interval", "250ms", "--labels", f"test={mark},role={role}", *options])
        steady, doomed = (serving.Served(start(role, "served")) for role in ("steady", "doomed"))
        leaker = start("leaker", "known_leak", "--leak-for", "1s", "--leak-gap", "500ms")
        self.start_prometheus(server)
        self.wait_for(f"selfwatch_threads{{{ours}}}", {"steady": 1, "doomed": 1, "leaker": 1})
        held = steady.do("hoard")
        for served in (steady, steady, doomed):
            served.do("contend")
        steady.do("measure")
        self.wait_for(f"selfwatch_lock_waits_total{{{ours}}}", {"steady": 2, "doomed": 1, "leaker": 0})
        self.wait_for(f'selfwatch_meter_total{{{ours},name="jobs_done"}}', {"steady": 7})
        self.assertAlmostEqual(self.query(f"selfwatch_live_bytes{{{ours}}}")["steady"], held, delta=held / 20)
        quartile = self.query(f"histogram_quantile(0.25, selfwatch_span_seconds_bucket{{{ours}}})")["steady"]
        self.assertTrue(0.002 < quartile < 0.0042, quartile)

        doomed.tell("crash")
        self.wait_for(f'ALERTS{{{ours},alertname="SelfwatchLeak",alertstate="firing"}}', {"leaker": 1})
        self.wait_for(f'ALERTS{{{ours},alertname="SelfwatchCrash",alertstate="firing"}}', {"doomed": 1})
        self.assertEqual(self.query(f"count by (role) (count_over_time(ALERTS{{{ours}}}[5m]))"), {"leaker": 1, "doomed": 1})
        self.wait_for(f'selfwatch_incidents_total{{{ours},kind="leak"}}', {"steady": 0, "leaker": 1})
        self.assertEqual(leaker.wait_for_incident("leak").blame["function"], "known_cache")

        (target,) = harness.poll(lambda: [t for t in self.ask("targets")["activeTargets"]
                                          if t["labels"].get("pid") == str(steady.pid)], "the process to be discovered")
        self.assertEqual((target["labels"]["role"], target["scrapeUrl"]),
                         ("steady", f"http://{server.target}/metrics?pid={steady.pid}"))
