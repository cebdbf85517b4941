"""Perf events and tracepoints are counted in full and charged to the right stacks, or refused with a remedy."""
# schedule: core
import os
import subprocess
from pathlib import Path

import harness

SUBJECT = harness.program("kernel_events")
TRACEPOINT = "syscalls:sys_enter_getpriority"
PARANOIA = Path("/proc/sys/kernel/perf_event_paranoid")
MOUNT = "mount -t tracefs nodev /sys/kernel/tracing"
ENSURE_MOUNTED = f"{{ test -d /sys/kernel/tracing/events || {MOUNT}; }}"


def weight(rows, function=None):
    return sum(value for frames, value in rows if function is None or function in frames)


class Case(harness.Case):
    def rows(self, run, event):
        self.require_perf("user" if event == "page-faults" else "kernel")
        self.assertEqual(run.status, 0, run.stderr)
        self.assertTrue((run.output / f"profile/{event}.svg").exists(), run.stderr)
        return harness.read_folded(run.output / f"profile/{event}.folded")

    def profile(self, event, *words):
        return self.rows(self.watch(SUBJECT, *words, options=["--profile", event]), event)


class Software(Case):
    def test_page_faults_add_up(self):
        rows = self.profile("page-faults", "fault", 40000)
        self.assertTrue(40000 <= weight(rows) < 41000, weight(rows))
        # Whatever a busy machine kept the watcher from sampling has no stack.
        for function, faults in ("three_quarters", 30000), ("one_quarter", 10000):
            self.assertTrue(0 < weight(rows, function) < faults + 3000, rows)
            self.assertGreater(weight(rows, function) + weight(rows, "[no stack]"), faults - 3000, rows)

    def test_page_faults_as_an_ordinary_user(self):
        self.ordinary_user = True
        self.test_page_faults_add_up()

    def test_the_rings_go_when_the_program_limits_its_address_space(self):
        code = ("import resource; rings = lambda: open('/proc/self/maps').read().count('perf_event'); before = rings(); "
                "resource.setrlimit(resource.RLIMIT_AS, (1 << 30, 1 << 30)); print(before > 0, rings())")
        run = self.watch("/usr/bin/python3", "-c", code, options=["--profile", "page-faults"])
        self.assertTrue(self.rows(run, "page-faults"))
        self.assertEqual(run.stdout, "True 0\n")
        self.assertIn("address space", run.stderr)

    def test_context_switches_have_kernel_frames_on_top(self):
        rows = self.profile("context-switches", "nap", 200)
        self.assertGreaterEqual(weight(rows, "three_quarters"), 140, rows)
        self.assertGreaterEqual(weight(rows, "one_quarter"), 45, rows)
        frames, _ = max(rows, key=lambda row: row[1])
        with open("/proc/kallsyms") as symbols:
            hidden = int(symbols.readline().split()[0], 16) == 0
        self.assertRegex(";".join(frames), r"nap;.*;\[kernel\]" if hidden else r"nap;.*;do_nanosleep;schedule")


class Capture(Case):
    def capture(self, event):
        run = self.start(SUBJECT, "fault", 400, "again", options=["--interval", "50ms", "--capture", "500ms"])
        harness.poll(lambda: list(run.output.glob("recordings/*.swr")), "a recording")
        pid = Path(f"/proc/{run.process.pid}/task/{run.process.pid}/children").read_text().split()[0]
        return run, self.selfwatch("capture", pid, event)

    def test_page_faults(self):
        self.require_perf("user")
        run, tool = self.capture("page-faults")
        self.assertEqual(tool.status, 0, tool.stderr)
        self.assertEqual(run.wait_for_incident("manual").blame["function"], "fault")

    def test_a_refusal_reaches_the_one_who_asked(self):
        _, tool = self.capture("syscalls:sys_enter_nothing")
        self.assertNotEqual(tool.status, 0)
        self.assertIn("/sys/kernel/tracing", tool.stderr)


class Refusals(Case):
    def test_an_event_in_the_kernel_says_what_an_ordinary_user_needs(self):
        if not PARANOIA.exists() or int(PARANOIA.read_text()) < 2:
            self.skipTest("any user may sample this kernel")
        self.ordinary_user = True
        run = self.watch("echo", "ran", options=["--profile", "context-switches"])
        self.assertEqual((run.status, run.stdout), (125, ""))
        self.assertRegex(run.stderr, "cannot profile context-switches: .*(paranoid=1|seccomp)")

    def test_a_missing_counter_leaves_the_other_events(self):
        if list(Path("/sys/bus/event_source/devices").glob("cpu*")):
            self.skipTest("this machine has hardware counters")
        run = self.watch(SUBJECT, "fault", 400, options=["--profile", "cycles,LLC-load-misses,page-faults"])
        self.assertGreaterEqual(weight(self.rows(run, "page-faults")), 400)
        for event in "cycles", "LLC-load-misses":
            self.assertEqual(run.stderr.count(f"cannot profile {event}: this machine has no such"), 1, run.stderr)
            self.assertFalse(list(run.output.glob(f"profile/{event}.*")))

    def test_a_name_cannot_be_a_path(self):
        run = self.watch("true", options=["--profile", "a:../../b"])
        self.assertEqual(run.status, 125)
        self.assertIn("GROUP:NAME", run.stderr)


class Tracepoints(Case):
    def privately(self, setup, event, *words):
        """Runs the subject in a mount namespace of its own."""
        if os.geteuid() != 0 or subprocess.run(["unshare", "-m", "sh", "-c", setup], capture_output=True).returncode:
            self.skipTest("mounting in a private namespace is not allowed")
        output = self.scratch / "traced"
        run = self.spawn("unshare", "-m", "sh", "-c", setup + ' && exec "$@"', "sh",
                         harness.SELFWATCH, "-o", output, "--profile", event, SUBJECT, *words)
        run.wait()
        run.output = output
        return run

    def traced(self, event, *words):
        return self.privately(ENSURE_MOUNTED, event, *words)

    def calls(self, count):
        probe = f"{ENSURE_MOUNTED} && test -d /sys/kernel/tracing/events/{TRACEPOINT.replace(':', '/')}"
        if self.spawn("unshare", "-m", "sh", "-c", probe).wait():
            self.skipTest("system calls cannot be traced here")
        return self.rows(self.traced(TRACEPOINT, "call", count), TRACEPOINT)

    def test_a_flood_still_adds_up(self):
        self.assertEqual(weight(self.calls(400000)), 400000)

    def test_each_call_is_counted(self):
        rows = self.calls(400)
        self.assertEqual((weight(rows, "three_quarters"), weight(rows, "one_quarter"), weight(rows)), (300, 100, 400))

    def test_an_unknown_one_is_refused(self):
        run = self.traced("syscalls:sys_enter_nothing", "call", 4)
        self.assertEqual(run.status, 125)
        self.assertIn("available_events", run.stderr)

    def test_says_how_to_mount_tracefs(self):
        run = self.privately("mount -t tmpfs none /sys/kernel", TRACEPOINT, "call", 4)
        self.assertEqual(run.status, 125)
        self.assertIn(MOUNT, run.stderr)
