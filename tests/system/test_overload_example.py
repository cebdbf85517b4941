"""examples/overload sheds work when it falls behind, and recovers."""
import re
import socket

import harness

SERVER = harness.BUILD / "examples/overload"
SETTINGS = ["-c", harness.SOURCE / "examples/overload/selfwatch.ini"]


class Overload(harness.Case):
    def serve(self, run):
        self.port = int(harness.poll(lambda: re.search(r"port (\d+)\n", run.stdout), "its port")[1])
        return run

    def ask(self, count):
        return [self.enterContext(socket.create_connection(("127.0.0.1", self.port), harness.PATIENCE_S))
                for _ in range(count)]

    def answers(self, clients):
        return [client.recv(16).decode().strip() for client in clients]

    def test_sheds_a_backlog_and_recovers(self):
        run = self.serve(self.start(SERVER, 0, 10, options=SETTINGS))
        admitted = self.ask(200)
        run.wait_for_output('shedding: rule "backlog"')
        self.assertIn("busy", self.answers(self.ask(20)))
        self.assertEqual(set(self.answers(admitted)), {"done"})
        harness.poll(lambda: self.answers(self.ask(1)) and "recovered" in run.stdout, "recovery")
        self.assertEqual(self.answers(self.ask(15)), ["done"] * 15)
        run.stop()
        (incident,) = run.incidents("rule")
        self.assertEqual((incident.report["rule"], incident.report["status"], incident.blame["function"]),
                         ("backlog", "ended", "render_page"))
        meters = run.summary["processes"][0]["meters"]
        self.assertIn(f"refused {meters['refused']['value']} requests", run.stdout)
        self.assertGreater(meters["request"]["count"], 200)

    def test_sheds_while_its_worker_is_held_up(self):
        run = self.serve(self.start(SERVER, 0, 60000, options=SETTINGS))
        self.ask(1)
        run.wait_for_output('shedding: stall "worker"')
        self.assertEqual(self.answers(self.ask(6)[4:]), ["busy"] * 2)
        self.assertEqual(run.wait_for_incident("stall").blame["function"], "render_page")

    def test_serves_every_request_unwatched(self):
        run = self.serve(self.spawn(SERVER, 0, 1))
        self.assertEqual(self.answers(self.ask(200)), ["done"] * 200)
        self.assertIn("not watched", run.stdout)
