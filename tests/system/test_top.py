"""`selfwatch top`, driven in tmux and piped. It is given a pid, so that it shows only the test's own processes."""
# schedule: busy
import os
import re
import signal
import unittest
from pathlib import Path

import harness
from tmux import Tmux

SUBJECT = harness.program("shows_threads")
QUIET = ["--interval", "100ms", *(f"--{kind}-enabled=no" for kind in ("cpu", "contention", "pause", "stall"))]
CHARTS = ("CPU", "Memory", "Allocation", "Lock waits", "I/O", "Pauses")
COLOUR = r"\x1b\[(\d+;)*3[0-8][;m]"


def children(pid):
    return [int(word) for word in Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]


def is_gone(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rsplit(") ", 1)[1][0] == "Z"
    except OSError:
        return True


class Top(harness.Case):
    def subject(self, *options):
        run = self.start(SUBJECT, options=[*QUIET, *options])
        run.wait_for_output("ready")
        return run

    def idler(self):
        return self.start("cat", options=QUIET)

    def top(self, run, *variables, size=(80, 24)):
        tmux = Tmux(self, *size)
        tmux.start("env", *variables, harness.SELFWATCH, "top", run.process.pid)
        return tmux

    def frame(self, *operands, **how):
        run = self.selfwatch("top", *operands, **how)
        self.assertEqual(run.status, 0, run.stderr)
        return run.stdout

    def frame_with(self, pattern, pid, **how):
        return harness.poll(lambda: re.search(pattern, self.frame(pid, **how), re.M),
                            lambda: f"{pattern!r} in\n{self.frame(pid, **how)}").string


class Live(Top):
    def test_shows_what_each_thread_does_and_keeps_it_after_the_end(self):
        run = self.subject()
        tmux = self.top(run, size=(160, 50))
        tmux.wait_for(r"\\x1b\[2J\\x1b\]0;x\\x07 +\d+%  running in churn shows_threads\.c:\d+")
        holder = re.search(r"(\d+) shows_threads", tmux.wait_for(r"blocked on read pipe:\S+ in await_orders"))[1]
        screen = tmux.wait_for(rf"门卫\\xff +0%  blocked on gate \(held by {holder}\) in queue_at_gate")
        self.assertNotEqual(tmux.variable("pane_title"), "x")
        for chart in CHARTS:
            self.assertRegex(screen, rf"{chart} .* peak .*[▁-█]")
        self.assertRegex(screen, r"leak +calm +\d+% .* of 16 MiB")
        self.assertRegex(screen, r"contention +off")
        self.assertRegex(tmux.screen("-e"), COLOUR)

        self.assertEqual(run.wait(), 3)
        screen = tmux.wait_for("ended: exited with status 3")
        self.assertRegex(screen, r"Memory +[\d.]+ MiB")
        self.assertIn("queue_at_gate", screen)
        self.assertEqual(run.incidents(), [])
        tmux.press("c")
        tmux.wait_for("the process has ended")

    def test_a_capture_leaves_the_display_alive_and_shows_its_report(self):
        run = self.subject("--manual-capture", "10m")
        tmux = self.top(run)
        tmux.wait_for("running in churn")
        tmux.press("c")
        tmux.wait_for("manual capturing")
        tmux.press("?")
        tmux.wait_for("Show this help")
        tmux.press("Escape")
        tmux.wait_for("Capturing cpu .* [1-9] s so far(.|\n)*c capture")
        tmux.press("c")
        tmux.wait_for("Captured")
        tmux.wait_for(r"\d\d:\d\d:\d\d manual .*\s*churn")
        tmux.wait_for("blocked on read .* in await_orders")
        tmux.press("Enter")
        tmux.wait_for(r"Report 1 of 1.*\n.* in shows_threads \(pid")
        self.assertEqual([incident.kind for incident in run.incidents()], ["manual"])

    def test_a_refused_capture_says_why(self):
        tmux = self.top(self.start("cat", options=[*QUIET, "--manual-enabled=no"]))
        tmux.wait_for("Threads")
        tmux.press("e")
        tmux.wait_for("0  threads")
        tmux.press("0")
        tmux.wait_for("No capture: .* takes no requests")

    def test_follows_processes_that_come_and_go(self):
        run = self.start("sh", "-c", "read go; head -n 1; exec cat", options=QUIET)
        tmux = self.top(run)
        tmux.wait_for(r"sh \(pid")
        os.write(run.process.stdin.fileno(), b"\n")
        tmux.wait_for(r"^ +\d+ head ")
        os.write(run.process.stdin.fileno(), b"\n")
        tmux.wait_for(r"head .* ended")
        screen = tmux.wait_for(r"cat \(pid")
        tmux.press("End" if screen.index(" head ") > screen.index(" cat ") else "Home")
        tmux.wait_for(r"head \(pid \d+\) ended: exited with status 0")

    def test_survives_any_size_in_ascii_without_colour(self):
        tmux = self.top(self.idler(), "LC_ALL=C", "NO_COLOR=1")
        tmux.wait_for("blocked")
        for size in (1, 1), (3, 40), (200, 2), (20, 6):
            tmux.resize(*size)
            tmux.press("t", "r", "?", "Escape")
        tmux.wait_for(r"\A.*cat(.*\n){5} q quit")
        tmux.resize(120, 40)
        self.assertTrue(tmux.wait_for(r"^- Incidents - none -{100}(.|\n)*c capture").isascii())
        self.assertNotRegex(tmux.screen("-e"), COLOUR)

    def test_every_way_out_restores_the_terminal_and_leaves_no_helper(self):
        run, tmux = self.idler(), Tmux(self)
        tmux.type_line("trap : INT")
        for way, status in ("q", 0), ("C-c", 0), (signal.SIGTERM, 143), (signal.SIGHUP, 129), ("kill-server", None):
            with self.subTest(way):
                tmux.start(harness.SELFWATCH, "top", run.process.pid)
                tmux.wait_for("blocked")
                (top,) = children(tmux.variable("pane_pid"))
                processes = [top, *children(top)]
                if status is None:
                    tmux.command(way)
                else:
                    tmux.press(way) if isinstance(way, str) else os.kill(top, way)
                    tmux.wait_for(rf"restored, status {status}\n[^\n]*\s*\Z")
                    self.assertEqual((tmux.variable("alternate_on"), tmux.variable("cursor_flag")), ("0", "1"))
                harness.poll(lambda: all(map(is_gone, processes)), "top and its helper to end")
        self.assertIsNone(run.status)

    def test_an_unfit_terminal_gets_one_frame(self):
        run, tmux = self.idler(), Tmux(self, 100, 100)
        for terminal in "dumb", "no-such-terminal":
            tmux.start("env", f"TERM={terminal}", harness.SELFWATCH, "top", run.process.pid)
            tmux.wait_for(rf'TERM is "{terminal}"(.|\n)*Incidents(.|\n)*restored, status 0')


class Piped(Top):
    def test_prints_history_and_incidents_without_a_launcher(self):
        run = self.preload(SUBJECT, env={"SELFWATCH_INTERVAL": "50ms", "SELFWATCH_CAPTURE": "300ms",
                                         "SELFWATCH_CPU_THRESHOLD": "2%", "SELFWATCH_CPU_FOR": "1s"})
        run.wait_for_output("ready")
        frame = self.frame_with(r"\d\d:\d\d:\d\d cpu +ongoing .*churn", run.process.pid, env={"LC_ALL": "C"})
        self.assertRegex(frame, r"CPU +\S+ +peak \S+ +\S{5,}")
        self.assertRegex(frame, r"\A[\n -~]*\Z")
        self.assertEqual([path.name for path in run.output.iterdir()], ["recordings"])

    @harness.slow
    def test_an_event_loop_is_not_placed_in_a_handler_that_has_returned(self):
        socket = self.scratch / "redis"
        run = self.start("redis-server", "--port", "0", "--unixsocket", socket, "--save", "", options=QUIET)
        harness.poll(socket.exists, "redis to listen")
        self.assertEqual(self.spawn("redis-cli", "-s", socket, "ping").wait(), 0)
        frame = self.frame_with("blocked on epoll_wait in .*aeMain", run.process.pid)
        self.assertNotRegex(frame, r"epoll_wait in (beforeSleep|afterSleep)")
        self.frame_with(r"jemalloc_bg_thd .* blocked on \w+ in \S", run.process.pid)

    def test_leaves_out_what_is_suppressed(self):
        run = self.subject("--cpu-enabled=yes", "--cpu-threshold=2%", "--cpu-for=200ms", "--capture=300ms",
                           "--cpu-suppress=churn")
        self.assertRegex(self.frame_with(r"cpu +ongoing", run.process.pid), "Incidents . none")

    def test_without_a_pid_lists_every_process(self):
        name = self.scratch / "odd\x1b[31m"
        name.symlink_to("/bin/cat")
        run = self.preload(name, env={"SELFWATCH_INTERVAL": "100ms"})
        harness.poll(lambda: rf"{run.process.pid} odd\x1b[31m " in self.frame(), "the process to be listed")

    def test_refuses_what_is_not_watched(self):
        for operand, reason in (self.spawn("cat").process.pid, "is not being watched"), ("12x", "not a process id"):
            run = self.selfwatch("top", operand)
            self.assertEqual((run.status, run.stdout), (125, ""))
            self.assertIn(reason, run.stderr)


if __name__ == "__main__":
    unittest.main()
