"""The pprof endpoints of `selfwatch serve`, as `go tool pprof` reads them."""
# schedule: sleeps
import concurrent.futures
import os
import pwd
import shutil
import subprocess
import unittest
from pathlib import Path

import harness
import serving


def under(weights, function):
    return sum(weight for frames, weight in weights.items() if function in frames)


class Profiles(serving.Case):
    def fetch(self, server, query):
        reply = server.get(f"/debug/pprof/{query}")
        self.assertEqual((reply.status, reply.body[:2]), (200, b"\x1f\x8b"), reply)
        path = self.scratch / f"{query}.pb.gz"
        path.write_bytes(reply.body)
        return path

    def weigh(self, server, query, sample_type, function):
        return under(self.pprof_stacks(self.fetch(server, query), sample_type), function)

    def wait_to_weigh(self, least, *what):
        return harness.poll(lambda: (weight := self.weigh(*what)) >= least and weight, f"{least} in {what}")

    @harness.slow
    def test_default_settings_give_real_data(self):
        server = self.serve()
        served = self.served(server, options=[])
        held, waited = served.do("hoard"), served.do("contend")
        url = f"http://{server.target}/debug/pprof"
        with concurrent.futures.ThreadPoolExecutor() as pool:
            cpu = pool.submit(self.go_pprof_stacks, f"{url}/profile?pid={served.pid}", "cpu/nanoseconds",
                              "-seconds", "4")
            harness.poll(server.children, "the profile to begin")
            burnt = served.do("burn")
            self.assertAlmostEqual(under(cpu.result(), "burn"), burnt, delta=burnt / 3)
        heap = self.go_pprof_stacks(f"{url}/heap?pid={served.pid}", "inuse_space/bytes")
        self.assertAlmostEqual(under(heap, "hoard"), held, delta=held / 100)
        mutex = self.go_pprof_stacks(f"{url}/mutex?pid={served.pid}", "delay/nanoseconds")
        self.assertTrue(30e6 <= under(mutex, "look_up") <= waited, mutex)
        self.assertEqual(self.weigh(server, f"allocs?pid={served.run.process.pid}", "inuse_objects/count", "hoard"), 4)
        self.assertEqual(self.weigh(server, f"profile?pid={served.pid}&seconds=1", "cpu/nanoseconds", "burn"), 0)
        self.assertEqual(served.run.wait(), 0)
        self.assert_healthy(served.run)
        harness.poll(lambda: not server.children(), "the follower to end")

    def test_totals_without_seconds_and_a_delta_with_them(self):
        server = self.serve()
        served = self.served(server, options=[*serving.QUICK, "--profile", "alloc"])
        mutex, allocs = f"mutex?pid={served.pid}", f"allocs?pid={served.pid}"
        served.do("contend")
        churned, held = served.do("churn"), served.do("hoard")
        self.assertEqual(self.wait_to_weigh(1, server, mutex, "contentions/count", "look_up"), 1)
        self.wait_to_weigh(held, server, allocs, "inuse_space/bytes", "hoard")
        self.assertAlmostEqual(self.wait_to_weigh(churned, server, allocs, "alloc_space/bytes", "churn"), churned,
                               delta=churned / 100)
        with server.connect() as waiting:
            waiting.sendall(f"GET /debug/pprof/{mutex}&seconds=300 HTTP/1.1\r\nHost: localhost\r\n\r\n".encode())
            total = self.fetch(server, mutex)
            if not harness.QUICK_SUITE:
                self.assertNotIn("Duration:", self.pprof(total, "-raw"))  # with one, Parca takes it for a delta
            served.do("contend")
            served.do("contend")
            self.assertEqual(self.wait_to_weigh(3, server, mutex, "contentions/count", "look_up"), 3)
            self.assertEqual(server.get("/metrics").status, 200)
            served.run.wait()
            reply = waiting.makefile("rb").read()
        total.write_bytes(reply.split(b"\r\n\r\n", 1)[1])
        self.assertEqual(under(self.pprof_stacks(total, "contentions/count"), "look_up"), 2)
        if not harness.QUICK_SUITE:
            self.assertIn("Duration:", self.pprof(total, "-raw"))

    def test_waiting_profiles_are_bounded_and_free_their_places(self):
        server = self.serve()
        served = self.served(server)
        heap = f"/debug/pprof/heap?pid={served.pid}"
        waiting = []
        for _ in range(256):
            waiting.append(self.enterContext(server.connect()))
            waiting[-1].sendall(f"GET {heap}&seconds=300 HTTP/1.1\r\nHost: localhost\r\n\r\n".encode())
        self.assertEqual(server.get("/metrics").status, 200)
        harness.poll(lambda: server.get(heap).status == 503, "a refusal")
        self.assertEqual(len(server.children()), 1)
        for connection in waiting:
            connection.close()
        harness.poll(lambda: server.get(heap).status == 200, "a profile")

    def test_the_only_process_needs_no_pid(self):
        private = [shutil.which("unshare"), "--user", "--map-root-user", "--mount", "sh", "-c"]
        mount = "mount -t tmpfs none /dev/shm"
        if subprocess.run([*private, mount], capture_output=True, check=False).returncode:
            self.skipTest("there are no user namespaces")
        script = f'{mount}; "$0" serve --listen 0 & "$0" -q -o one "$1"; "$0" -q -o two sleep 99 & "$0" -q -o three sleep 99'
        run = self.spawn(*private, script, harness.SELFWATCH, harness.program("served"))
        server, served = serving.Server(run), serving.Served(run)
        held = served.do("hoard")
        harness.poll(lambda: server.get("/debug/pprof/heap").status == 200, "a profile")
        self.wait_to_weigh(held, server, "heap", "inuse_space/bytes", "hoard")
        run.process.stdin.close()
        server.wait_for(2, "selfwatch_processes")
        reply = server.get("/debug/pprof/heap")
        self.assertEqual(reply.status, 400)
        self.assertIn(b"give ?pid=", reply.body)


@unittest.skipUnless(os.geteuid() == 0, "needs root")
class AsRoot(serving.Case):
    def user_of(self, pid):
        return Path(f"/proc/{pid}").stat().st_uid

    def test_a_ring_cannot_claim_another_users_recording(self):
        server = self.serve()
        served = self.served(server)
        ring = serving.copy_of_ring(served.pid)
        served.run.wait()
        with self.forged_ring(served.pid, ring, owner=pwd.getpwnam("nobody")):
            reply = server.get(f"/debug/pprof/heap?pid={served.pid}")
            self.assertEqual(reply.status, 404)
            self.assertIn(b"no recording", reply.body)
            for path in (self.scratch, *self.scratch.rglob("*")):
                path.chmod(0o755)
            self.assertEqual(server.get(f"/debug/pprof/heap?pid={served.pid}").status, 404)
        with self.forged_ring(served.pid, ring):
            self.assertEqual(server.get(f"/debug/pprof/heap?pid={served.pid}").status, 200)

    def test_a_process_that_gave_up_root_is_read_with_its_own_rights(self):
        self.scratch.chmod(0o755)
        program = shutil.copy(harness.program("served"), self.scratch)
        server = self.serve()
        served = self.served(server, "drop", program=program)
        served.do("hoard")
        heap = self.scratch / "heap.pb.gz"

        def hoarded():
            reply = server.get(f"/debug/pprof/heap?pid={served.pid}")
            self.assertEqual(reply.status, 200, reply)
            heap.write_bytes(reply.body)
            return under(self.pprof_stacks(heap, "inuse_space/bytes"), "hoard")

        harness.poll(hoarded, "the hoard")
        self.assertEqual([self.user_of(pid) for pid in server.children()], [self.user_of(served.pid)])
        self.assertNotEqual(self.user_of(served.pid), 0)
