"""Commands and signals that act on an incident."""
# schedule: sleeps
import contextlib
import http.server
import json
import os
import shlex
import shutil
import signal
import subprocess
import threading
from pathlib import Path

import harness

CYCLE, DIES, BUSY = (harness.program(name) for name in ("lock_cycle", "dies", "sheds_load"))
# A busy host can cause pauses, and those would run a command that is set for every kind.
FAST = ["--interval", "100ms", "--pause-enabled", "no", "--deadlock-after", "100ms", "--stall-enabled", "no"]
SPIKE = [*FAST, "--cpu-threshold", "3%", "--cpu-for", "200ms", "--capture", "200ms"]
FAST_VARIABLES = {"SELFWATCH_INTERVAL": "100ms", "SELFWATCH_DEADLOCK_AFTER": "100ms"}
TOOL = shlex.quote(str(harness.SELFWATCH))


def is_alive(pid):
    with contextlib.suppress(OSError):
        return Path(f"/proc/{pid}/stat").read_text().rsplit(")", 1)[1].split()[0] != "Z"
    return False


def finished_steps(incident, count=1):
    def probe():
        steps = [step for step in incident.report["actions"] if step["result"] not in ("running", "pending")]
        return steps if len(steps) >= count else None
    return harness.poll(probe, lambda: f"{count} finished actions in {incident}")


class Acting(harness.Case):
    def written(self, name):
        """The text of a file that a command writes, once it has a whole line."""
        path = self.scratch / name
        return harness.poll(lambda: path.exists() and path.read_text().endswith("\n") and path.read_text(), name)

    def own_process(self, name):
        """The pid that a command wrote to a file. The process ends with the test."""
        pid = int(self.written(name))
        with contextlib.suppress(ProcessLookupError):
            handle = os.pidfd_open(pid)
            self.addCleanup(os.close, handle)
            self.addCleanup(lambda: is_alive(pid) and signal.pidfd_send_signal(handle, signal.SIGKILL))
        return pid

    def crash(self, command, *options, **how):
        """The run of a program that crashes at once, and the result of its command."""
        run = self.watch(DIES, "write", options=[*FAST, "--crash-command", command, *options], **how)
        self.assertEqual(run.status, -signal.SIGSEGV, run.stderr)
        (step,) = run.incidents("crash")[0].report["actions"]
        return run, step


class Command(Acting):
    def test_gets_the_facts_once_the_report_is_written(self):
        run, step = self.crash('env -0 >facts; cp "$SELFWATCH_REPORT" seen; echo all done')
        (incident,) = run.incidents()
        facts = dict(entry.split("=", 1) for entry in (self.scratch / "facts").read_text().split("\0") if entry)
        folder = incident.path.resolve()
        self.assertEqual({name[len("SELFWATCH_"):]: value for name, value in facts.items()
                          if name.startswith("SELFWATCH_")},
                         {"KIND": "crash", "PID": str(incident.report["pid"]), "PROGRAM": "dies", "RULE": "",
                          "SUMMARY": incident.report["summary"], "INCIDENT": str(folder),
                          "REPORT": str(folder / "report.txt"), "REPORT_JSON": str(folder / "report.json"),
                          "SEVERITY": "problem"})
        self.assertNotIn("LD_PRELOAD", facts)
        self.assertIn("scribble", (self.scratch / "seen").read_text())
        self.assertEqual((step["result"], step["status"], step["output"]), ("succeeded", 0, "all done\n"))
        self.assertIn("| all done", incident.text)
        self.assertIn("| all done", (run.output / "index.html").read_text())
        self.assertRegex(run.stderr, r"action on 001-crash \(pid \d+\): the command exited with status 0")

    def test_starts_clean(self):
        def disturb():
            signal.signal(signal.SIGHUP, signal.SIG_IGN)
            signal.signal(signal.SIGCHLD, signal.SIG_IGN)
            signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR2])
            os.umask(0o027)

        with open(os.devnull) as extra:
            _, step = self.crash("umask; echo $LD_PRELOAD; readlink /proc/$$/fd/0; ls /proc/$$/fd; "
                                 "[ $(cut -d' ' -f5 /proc/$$/stat) = $$ ] && echo leader; "
                                 "exec grep -E '^(Sig(Blk|Ign)|Threads)' /proc/self/status",
                                 env={"LD_PRELOAD": "libm.so.6", "ASAN_OPTIONS": "verify_asan_link_order=0"},
                                 preexec_fn=disturb, pass_fds=[extra.fileno()])
        self.assertEqual(step["output"].replace("\\t", " ").split("\n"),
                         ["0027", "libm.so.6", "/dev/null", "0", "1", "2", "leader", "Threads: 1",
                          "SigBlk: " + "0" * 16, "SigIgn: " + "0" * 16, ""])

    def test_is_kept_from_the_program(self):
        (ini := self.scratch / "secrets.ini").write_text(
            "[watch]\ncommand = echo secret\ntimeout = 9s\nsources = no\n[deadlock]\nsignal = KILL\n"
            "[rule r]\ncounter = threads\nabove = 1k\ncommand = echo secret\n")
        options = ["-c", ini, "--cpu-command", "echo secret", "--fail-on", "leak"]
        variables = {"SELFWATCH_LEAK_COMMAND": "echo secret"}
        for environment in (self.watch("env", options=options, env=variables).stdout,
                            self.selfwatch("config", "--env", *options, env=variables).stdout):
            self.assertNotRegex(environment, r"secret\b|SELFWATCH_\w*(COMMAND|SIGNAL|TIMEOUT)")
            for needed in "RULE_R_COUNTER=threads", "FAIL_ON=leak", "SOURCES=no":
                self.assertIn(f"SELFWATCH_{needed}\n", environment)

    def test_a_hostile_name_is_only_text(self):
        name = "$(touch a)`touch b`;touch c;'\""
        hostile = shutil.copy(DIES, self.scratch / name)
        run = self.watch(hostile, "write", options=["--command", 'echo $SELFWATCH_PROGRAM "$SELFWATCH_SUMMARY"'])
        self.assertIn("touch a", finished_steps(run.incidents("crash")[0])[0]["output"])
        self.assertEqual([file for file in "abc" if (self.scratch / file).exists()], [])

    def test_failures(self):
        for command, result, status, words in (
                ("echo no route >&2; exit 3", "failed", 3, r'status 3 after .* \("no route"\)'),
                ("no-such-command-here", "failed", 127, "not found"),
                ("kill -TERM $$", "killed", None, "killed by SIGTERM")):
            with self.subTest(command):
                run, step = self.crash(command, "-q")
                self.assertEqual((step["result"], step["status"]), (result, status))
                self.assertRegex(run.stderr, words)

    def test_without_its_directory_it_does_not_run_elsewhere(self):
        (gone := self.scratch / "gone").mkdir()
        run = self.watch("sh", "-c", f"rmdir '{gone}'; exec '{DIES}' write", options=["--command", "true"], cwd=gone)
        (step,) = finished_steps(run.incidents("crash")[0])
        self.assertEqual(step["result"], "not-started")
        self.assertIn("cannot enter", step["output"])

    def test_output_is_bounded_and_safe(self):
        run, step = self.crash(r"printf 'first\033[2J\377\0<script>\n'; seq 200000; echo last")
        self.assertTrue(step["output"].startswith("first\\x1b[2J\\xff\\x00<script>\n1\n"), step)
        self.assertTrue(step["output"].endswith("199999\n200000\nlast\n"), step)
        self.assertIn("bytes left out", step["output"])
        self.assertLess(len(step["output"]), 5000)
        self.assertGreater(step["output_bytes"], 1000000)
        self.assertEqual(run.incidents("crash")[0].text.count("      | "), 30)
        self.assertIn("\\x00&lt;script&gt;", (run.output / "index.html").read_text())

    def test_is_killed_with_its_children_at_the_timeout(self):
        run, step = self.crash("sleep 100 & echo $! >child; timeout 100 sleep 100 & echo $! >group; wait",
                               "--timeout", "1s")
        self.assertEqual(step["result"], "timed-out")
        self.assertIn("timed out", run.incidents()[0].text)
        self.assertEqual([is_alive(self.own_process(name)) for name in ("child", "group")], [False, False])

    def test_the_launcher_waits_for_it_until_interrupted(self):
        run = self.start(DIES, "write", options=["--command", "echo $$ >pid; exec sleep 100", "--timeout", "1h"])
        command = self.own_process("pid")
        harness.poll(lambda: "waiting for the command on 001-crash" in run.stderr, lambda: run.stderr)
        os.killpg(run.process.pid, signal.SIGINT)
        self.assertEqual(run.wait(), -signal.SIGSEGV)
        self.assertEqual(finished_steps(run.incidents()[0])[0]["result"], "interrupted")
        self.assertFalse(is_alive(command))

    def test_holds_up_nothing_and_may_use_selfwatch(self):
        os.mkfifo(self.scratch / "go")
        run = self.start(CYCLE, options=[*FAST, "--command",
                                         f"{TOOL} capture $SELFWATCH_PID threads >/dev/null && {TOOL} -q true && "
                                         "echo >>ran && cat go"])
        deadlock, manual = run.wait_for_incident("deadlock"), run.wait_for_incident("manual")
        self.written("ran")
        self.assertEqual(deadlock.report["actions"][0]["result"], "running")
        (self.scratch / "go").write_text("released\n")
        (step,) = finished_steps(deadlock)
        self.assertEqual(step["result"], "succeeded", step)
        self.assertNotIn("unknown variable", step["output"])
        run.stop()
        self.assertEqual((manual.report["actions"], self.written("ran")), ([], "\n"))

    def test_many_crashes_take_turns(self):
        run = self.watch("sh", "-c", f"for i in $(seq 12); do '{DIES}' write; done 2>/dev/null; true",
                         options=["--crash-command", "echo $SELFWATCH_PID >>ran; sleep 0.5"])
        crashes = run.incidents("crash")
        self.assertEqual([step["result"] for crash in crashes for step in crash.report["actions"]], ["succeeded"] * 12)
        self.assertCountEqual(self.written("ran").split(), [str(crash.report["pid"]) for crash in crashes])

    def test_runs_again_for_each_capture_and_not_for_the_end(self):
        run = self.start(BUSY, options=[*SPIKE, "--cooldown", "500ms", "--cpu-command", "echo >>ran"])
        incident = run.wait_for_incident("cpu")
        harness.poll(lambda: self.written("ran").count("\n") >= 2, "a second run")
        os.kill(incident.report["pid"], signal.SIGUSR1)
        harness.poll(lambda: run.incidents("cpu")[-1].report["status"] == "ended", "the end")
        run.wait()
        captures = [[step["capture"] for step in spike.report["actions"]] for spike in run.incidents("cpu")]
        self.assertEqual(captures, [sorted(set(each)) for each in captures])
        self.assertEqual(self.written("ran").count("\n"), sum(map(len, captures)))

    def test_what_it_leaves_beside_the_report_takes_no_room_from_the_run(self):
        os.mkfifo(self.scratch / "dumped")
        run = self.watch("sh", "-c", f"for i in 1 2; do '{DIES}' write; read _ <dumped; done",
                         options=["--max-disk", "4M", "--crash-command",
                                  'truncate -s 1G "$SELFWATCH_INCIDENT/core.1"; echo >dumped'])
        self.assertEqual([(crash.path / "core.1").exists() for crash in run.incidents("crash")], [True, True])
        self.assertEqual([run.summary["dropped"][key] for key in ("removed_recordings", "trimmed_records")], [0, 0])
        self.assertTrue((run.output / "profile/cpu.svg").exists(), run.stderr)

    def test_each_named_rule_has_its_own(self):
        (ini := self.scratch / "rules.ini").write_text(
            "[watch]\ncapture = 100ms\nfail_on = rule\n[rule]\ncommand = echo common $SELFWATCH_KIND $SELFWATCH_RULE\n"
            "[rule Has-Threads]\ncounter = threads\nabove = 0\ncommand = echo own $SELFWATCH_RULE\nsignal = USR1\n"
            "[rule resident]\ncounter = resident_bytes\nabove = 1\nevent = threads\n")
        run = self.start(BUSY, options=[*FAST, "-c", ini])
        run.wait_for_output("shedding")
        harness.poll(lambda: len(run.incidents("rule")) == 2, lambda: run.stderr)
        self.assertEqual(run.wait(), 86)
        self.assertEqual({incident.report["rule"]: [step.get("output", step["signal"])
                                                    for step in incident.report["actions"]]
                          for incident in run.incidents("rule")},
                         {"Has-Threads": ["own Has-Threads\n", "SIGUSR1"], "resident": ["common rule resident\n"]})

    def test_not_for_a_suppressed_incident(self):
        run = self.watch(DIES, "write", options=[*FAST, "--command", "touch ran", "--suppress", "scribble"])
        self.assertEqual(run.summary["suppressed"], {"crash": 1})
        self.assertFalse((self.scratch / "ran").exists())

    def test_a_rebuild_keeps_the_result_and_runs_nothing(self):
        run, _ = self.crash("echo >>ran; echo noted")
        (incident,) = run.incidents()
        before = incident.text, incident.report
        shutil.rmtree(run.output / "incidents")
        self.assertEqual(self.selfwatch("report", run.output, env={"SELFWATCH_COMMAND": "echo >>ran"}).status, 0)
        self.assertEqual((incident.text, incident.report, self.written("ran")), (*before, "\n"))

    def test_a_damaged_record_of_actions_does_no_harm(self):
        run, _ = self.crash("true")
        (record,) = run.output.glob("recordings/*.actions")
        (key,) = json.loads(record.read_text())
        for damaged in (7, {"steps": 7, "sent": {"signal": -1, "for": "x"}},
                        {"steps": [None, {"type": 1, "result": "running", "seconds": 1e300, "output": "\x1b[2J"}]}):
            record.write_text(json.dumps({key: damaged}))
            self.assertEqual(self.selfwatch("report", run.output).status, 0)
            self.assertNotIn("\x1b", run.incidents()[0].text)
        self.assertIn("how the command ended is unknown", run.incidents()[0].text)

    def test_curl_posts_the_report_to_a_webhook(self):
        posted = []

        class Webhook(http.server.BaseHTTPRequestHandler):
            def do_POST(self):
                posted.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
                self.send_response_only(204)
                self.end_headers()

        with http.server.HTTPServer(("127.0.0.1", 0), Webhook) as server:
            threading.Thread(target=server.handle_request, daemon=True).start()
            _, step = self.crash('curl -q --noproxy "*" -fsS -H "Content-Type: application/json" '
                                 '--data-binary @"$SELFWATCH_REPORT_JSON" "$WEBHOOK"',
                                 env={"WEBHOOK": f"http://127.0.0.1:{server.server_port}/"})
        self.assertEqual(step["result"], "succeeded", step)
        self.assertEqual([(body["kind"], body["blame"]["function"]) for body in posted], [("crash", "scribble")])


class Signal(Acting):
    def test_sheds_load(self):
        self.ordinary_user = True
        run = self.start(BUSY, options=[*SPIKE, "--cpu-signal", "USR1"])
        run.wait_for_output("shedding")
        incident = run.wait_for_incident("cpu")
        harness.poll(lambda: incident.report["status"] == "ended", "the spike's end")
        self.assertEqual(run.wait(), 0)
        self.assertEqual([(step["signal"], step["result"]) for step in incident.report["actions"]], [("SIGUSR1", "sent")])
        self.assertIn("SIGUSR1 was sent", incident.text)

    def test_a_deadlocked_service_is_killed_and_restarted(self):
        service = "echo $$ >pid; while echo serving; do echo >>served; sleep 0.05; done"
        (self.scratch / "selfwatch.ini").write_text(
            "[watch]\ncommand = kill -0 $SELFWATCH_PID && echo $SELFWATCH_KIND >>alive\n[deadlock]\nsignal = KILL\n"
            f"[crash]\ncommand = {TOOL} -o second sh -c '{service}' &\n")
        (self.scratch / "selfwatch.ini").chmod(0o600)
        run = self.watch(CYCLE, options=FAST)
        restarted = self.own_process("pid")
        self.assertEqual((run.status, self.written("alive")), (-signal.SIGKILL, "deadlock\n"))
        served = len(self.written("served"))
        harness.poll(lambda: len(self.written("served")) > served + 2, "the new service to go on writing")
        os.kill(restarted, signal.SIGTERM)
        harness.poll(lambda: (self.scratch / "second/profile").exists(), "the new run's end")

    def test_a_death_by_our_signal_says_so(self):
        for name, options in ("SIGKILL", []), ("SIGABRT", []), ("SIGTERM", []), ("SIGKILL", ["--exec"]):
            with self.subTest(name, options=options):
                run = self.watch(CYCLE, options=[*FAST, *options, "--signal", name, "--command", "true"])
                self.assertEqual(run.status, -signal.Signals[name])
                harness.poll(lambda: (run.output / "profile").exists(), "the summary")
                self.assertEqual([step["result"] for step in run.incidents("deadlock")[0].report["actions"]],
                                 ["succeeded", "sent"])
                if not options:
                    self.assertIn(f"killed by {name}, which selfwatch sent for incident 001-deadlock", run.stderr)
                self.assertIn(f") was killed by {name}, which selfwatch sent for incident 001-deadlock; watched",
                              self.selfwatch("report", run.output).stdout)
                self.assertEqual([(crash.report["sent_for"], crash.report["actions"]) for crash in run.incidents("crash")],
                                 [] if name == "SIGTERM" else [("001-deadlock", [])])

    def test_goes_to_the_daemon_that_has_the_incident(self):
        run = self.watch("sh", "-c", f"'{CYCLE}' >/dev/null 2>&1 & echo $! >pid",
                         options=[*FAST, "--deadlock-command", "sleep 0.2", "--deadlock-signal", "TERM"])
        daemon = self.own_process("pid")
        self.assertEqual(finished_steps(run.wait_for_incident("deadlock"), 2)[1]["result"], "sent")
        harness.poll(lambda: not is_alive(daemon), "the daemon's end")

    def test_is_not_sent_to_what_the_process_turned_into(self):
        (self.scratch / "leave.py").write_text(
            "import os, signal, time\n"
            "signal.signal(signal.SIGUSR2, lambda *_: os.execve('/bin/sh', ['sh', '-c', 'echo >left; exec cat'], {}))\n"
            "print(flush=True)\n"
            "time.sleep(100)\n")
        run = self.start("/usr/bin/python3", "leave.py",
                         options=[*FAST, "--manual-signal", "KILL", "--manual-command",
                                  "kill -USR2 $SELFWATCH_PID; until [ -e left ]; do sleep 0.05; done"])
        run.wait_for_output("\n")
        self.selfwatch("capture", run.process.pid, "threads")
        self.assertEqual(finished_steps(run.wait_for_incident("manual"), 2)[1]["result"], "not-sent")
        self.assertEqual(run.wait(), 0)

    def test_finds_a_process_in_another_pid_namespace(self):
        unshare = ["unshare", "--pid", "--fork", "--kill-child", "--mount-proc"]
        if subprocess.run([*unshare, "true"], capture_output=True).returncode != 0:
            self.skipTest("pid namespaces are not allowed")
        run = self.start(*unshare, BUSY, options=[*SPIKE, "--cpu-signal", "USR1", "--cpu-command",
                                                  "cat /proc/$SELFWATCH_PID/comm"])
        run.wait_for_output("pid 1\nshedding")
        self.assertEqual(finished_steps(run.wait_for_incident("cpu"))[0]["output"], "sheds_load\n")
        run.wait()


class Follower(Acting):
    def follow(self, run, *options):
        return self.spawn(harness.SELFWATCH, "report", "--follow", run.output, *options)

    def test_acts_on_its_own_settings_and_only_once(self):
        run = self.preload(CYCLE, env=FAST_VARIABLES | {"SELFWATCH_COMMAND": "echo program >>ran"})
        followers = [self.follow(run, "--deadlock-command", "echo follower >>ran") for _ in range(2)]
        incident = run.wait_for_incident("deadlock")
        finished_steps(incident)
        followers.append(self.follow(run, "--deadlock-command", "echo late >>ran", "--deadlock-signal", "KILL"))
        for follower in followers:
            follower.wait_for_output("deadlock incident")
        self.assertEqual(run.stop(), -signal.SIGTERM)
        self.assertEqual([follower.wait() for follower in followers], [0, 0, 0])
        self.assertEqual(self.written("ran"), "follower\n")
        self.assertEqual([step["result"] for step in incident.report["actions"]], ["succeeded"])

    def test_kills_and_then_waits_for_the_crash_command(self):
        run = self.preload(CYCLE, env=FAST_VARIABLES)
        follower = self.follow(run, "--deadlock-signal", "KILL", "--crash-command", "sleep 0.3", "--fail-on", "deadlock")
        self.assertEqual((follower.wait(), run.wait()), (86, -signal.SIGKILL))
        self.assertEqual(run.incidents("crash")[0].report["actions"][0]["result"], "succeeded")

    def test_leaves_alone_a_process_that_had_ended(self):
        run = self.preload(DIES, "write")
        run.wait()
        self.assertEqual(self.follow(run, "--command", "touch ran").wait(), 0)
        self.assertEqual(run.incidents("crash")[0].report["actions"], [])
        self.assertFalse((self.scratch / "ran").exists())

    def test_an_interruption_ends_the_command_and_drops_the_signal(self):
        run = self.preload(CYCLE, env=FAST_VARIABLES)
        follower = self.follow(run, "--deadlock-command", "echo $$ >pid; exec sleep 100", "--deadlock-signal", "KILL")
        command = self.own_process("pid")
        self.assertEqual(follower.stop(), 0)
        self.assertEqual([step["result"] for step in run.incidents("deadlock")[0].report["actions"]],
                         ["interrupted", "not-sent"])
        self.assertEqual((is_alive(command), run.status), (False, None))
