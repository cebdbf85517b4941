"""Children are watched wherever they go, and a program that cannot be watched still runs."""
import http.client
import os
import socket
import sys
import unittest
from pathlib import Path

import harness
import profiled
from harness import poll

TREE = harness.program("process_tree")
FAST = ["--interval", "50ms"]
FAMILY = ("spin_in_parent", "spin_after_fork", "spin_after_exec")
SHORT_COMMANDS = int(os.environ.get("SW_TEST_SHORT_COMMANDS", 1000))
needs_root = unittest.skipUnless(os.geteuid() == 0, "only root has privileges to drop")


class Children(profiled.Case):
    def test_fork_and_exec_each_have_a_recording_in_one_summary(self):
        run = self.watch(TREE, "family", options=FAST)
        self.assert_result(run, "ok\n")
        self.assert_sampled(run, *FAMILY)
        parent, *children = run.summary["processes"]
        exited = [child for child in children if child["end"] == {"how": "exit", "status": 0}]
        self.assertEqual([child["parent_pid"] for child in exited], [parent["pid"]] * 2)
        self.assertEqual({run.output / process["recording"] for process in (parent, *children)},
                         set(run.output.glob("recordings/*.swr")))

    def test_children_can_be_left_alone(self):
        run = self.watch(TREE, "family", options=[*FAST, "--children", "no"])
        self.assert_result(run, "ok\n")
        self.assertEqual(profiled.sampled(run) & set(FAMILY), {"spin_in_parent"})
        self.assertEqual(len(run.summary["processes"]), 1)

    def test_exec_keeps_the_pid_and_follows_the_children(self):
        run = self.watch(TREE, "family", options=[*FAST, "--exec"])
        self.assert_result(run, "ok\n")
        poll(lambda: profiled.sampled(run) >= set(FAMILY), "the profile")
        poll(lambda: run.summary["processes"][0]["end"]["how"] == "exit", "the end in the summary")
        self.assertEqual(run.summary["processes"][0]["pid"], run.process.pid)

    def test_a_daemon_is_sampled_after_the_launcher_has_gone(self):
        os.mkfifo(self.scratch / "go")
        run = self.watch(TREE, "daemon", "go", options=FAST)
        self.assert_result(run, "")
        (self.scratch / "go").write_text("")
        poll(lambda: "spin_in_daemon" in profiled.sampled(run), "the daemon in the profile")

    def test_a_thread_that_blocks_all_signals_is_sampled(self):
        for timer in ("auto", "thread"):
            run = self.watch(TREE, "masked", options=["--cpu-timer", timer])
            self.assert_result(run, "ok\n")
            self.assertGreater(harness.folded_share(run.output / "profile/cpu.folded", "spin_masked"), 0.8)

    @unittest.skipIf(harness.tool_is_sanitized(), "a sanitized tool cannot start with another malloc preloaded")
    def test_the_users_own_preload_still_sees_the_calls_of_a_child(self):
        env = {"LD_PRELOAD": harness.program("libcounts_mallocs.so")}
        child = "print(len([bytearray(10000) for _ in range(2000)]))"
        run = self.watch("sh", "-c", '"$0" -c "$1" >child; true', sys.executable, child, env=env,
                         options=["--interval", "10ms"])
        self.assertEqual((run.status, (self.scratch / "child").read_text()), (0, "2000\nmalloc was wrapped\n"))
        self.assert_sampled(run, "PyByteArray_Resize", event="alloc")

    def test_short_commands_leave_no_pile(self):
        script = f"echo $SELFWATCH_RUN; for i in $(seq {SHORT_COMMANDS}); do /bin/true & echo $!; wait; done"
        run = self.watch("sh", "-c", script, timeout=240)
        variable, *pids = run.stdout.splitlines()
        self.assertEqual((run.status, len(pids)), (0, SHORT_COMMANDS))
        recordings = len(list(run.output.glob("recordings/*.swr")))
        self.assertLess(recordings, 10)
        self.assertGreaterEqual(run.summary["brief_processes"] + recordings, SHORT_COMMANDS)
        self.assertIn(f"not counting {run.summary['brief_processes']:,} child processes too brief", run.stderr)
        root, _, run_id = variable.split(":")[:3]
        ours = {root, run_id, *pids}
        poll(lambda: not any(ours & set(name.split("-")[2:3]) for name in os.listdir("/dev/shm")), "a clean /dev/shm")


class ForkHandlers(profiled.Case):
    def test_a_thread_started_by_an_earlier_handler_runs_its_own_function(self):
        source = self.scratch / "main.c"
        source.write_text("int each_thread_runs_once(void);\n"
                          "int main(void) { for (int i = 0; i < 5; i++) if (!each_thread_runs_once()) return 1; }\n")
        library = harness.program("libthreads_after_fork.so")
        program = self.build("gcc", source, library, f"-Wl,-rpath,{library.parent}")
        self.assertEqual(self.spawn(program).wait(), 0)
        self.assert_result(self.watch(program), "")


@needs_root
class Confined(profiled.Case):
    def test_a_child_forked_after_root_is_dropped(self):
        run = self.watch(TREE, "drop", options=FAST)
        self.assert_result(run, "ok\n")
        self.assert_sampled(run, "spin_after_fork")

    def test_an_empty_chroot(self):
        jail = self.scratch / "jail"
        jail.mkdir()
        for timer in ("auto", "thread"):
            run = self.watch(TREE, "chroot", jail, options=[*FAST, "--cpu-timer", timer])
            self.assert_result(run, "ok\n")
            self.assert_sampled(run, "spin_in_jail", "spin_after_fork")
            self.assertEqual(list(jail.iterdir()), [])

    def test_a_child_executed_as_another_user(self):
        self.scratch.chmod(0o755)
        self.ordinary_user = True
        tool, _, program = (self._reachable(path) for path in (harness.SELFWATCH, harness.AGENT, TREE))
        self.ordinary_user = False
        run = self.spawn(tool, "-o", self.scratch / "out1", *FAST, "setpriv", "--reuid=65534", "--regid=65534",
                         "--clear-groups", program, "family")
        run.wait()
        self.assert_result(run, "ok\n")
        self.assert_sampled(run, *FAMILY)

    @harness.slow
    def test_an_nginx_worker_has_its_incident(self):
        self.scratch.chmod(0o755)
        address = self.scratch / "socket"
        folders = "".join(f"{use}_temp_path {use};" for use in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
        (self.scratch / "text").write_text(os.urandom(1 << 20).hex())
        (self.scratch / "text").chmod(0o644)
        (self.scratch / "nginx.conf").write_text(
            f"daemon off; user nobody nogroup; worker_processes 2; pid pid; events {{}} http {{ {folders} access_log off;"
            f"server {{ listen unix:{address}; root .; gzip on; gzip_types *; gzip_comp_level 9; }} }}")
        run = self.start("/usr/sbin/nginx", "-p", self.scratch, "-c", "nginx.conf", "-e", "stderr",
                         options=["--interval", "100ms", "--cpu-threshold", "10%", "--cpu-for", "300ms",
                                  "--capture", "500ms"])
        client = http.client.HTTPConnection("localhost")
        client.sock = socket.socket(socket.AF_UNIX)
        self.addCleanup(client.close)
        poll(lambda: client.sock.connect_ex(str(address)) == 0, lambda: f"nginx\n{run.stderr}")

        def load():
            client.request("GET", "/text", headers={"Accept-Encoding": "gzip"})
            self.assertGreater(len(client.getresponse().read()), 1 << 20)
            return run.incidents("cpu")

        incident = poll(load, lambda: f"a cpu incident\n{run.stderr}")[0]
        self.assertIn("Uid:\t65534", Path(f"/proc/{incident.report['pid']}/status").read_text())
        self.assertGreater(min(incident.share("deflate"), incident.share("ngx_process_events_and_timers")), 0.5, incident)
        self.assertEqual(run.stop(), 0)
        self.assertEqual([process["end"]["how"] for process in run.summary["processes"]], ["exit"] * 3)


class OtherLibraries(profiled.Case):
    def check(self, reason, *compiler):
        source = self.scratch / "hello.c"
        source.write_text('int puts(const char *);\nint main(void) { puts("hello"); return 7; }\n')
        program = self.build(*compiler, source)
        for options in ([], ["--exec"]):
            run = self.watch(program, options=options)
            self.assert_result(run, "hello\n", 7)
            self.assertRegex(run.stderr, rf"\Aselfwatch: .* cannot be watched: .*{reason}.*\n\Z")
        self.assertRegex(self.selfwatch("doctor", program).stdout, rf"\nno +program: .*{reason}.*\n +remedy: ")
        run = self.watch("sh", "-c", '"$0"; echo $?', program)
        self.assert_result(run, "hello\n7\n")

    @harness.slow
    def test_32_bit(self):
        self.check("32-bit", "gcc", "-m32")

    @harness.slow
    def test_musl(self):
        self.check("musl", "musl-gcc")

    def test_static(self):
        self.check("statically linked", "gcc", "-static-pie")


if __name__ == "__main__":
    unittest.main()
