"""Single I/O calls and lock waits, read straight from the records of agent/abi/calls.h."""
# schedule: sleeps
import collections
import errno
import os
import re
import signal
import struct

import exports
import harness

SUBJECT = harness.program("makes_calls")
RETURNED, BLOCKED, LEFT, OUTLASTED = range(4)
Row = collections.namedtuple("Row", "stack tid entry exit object bytes result serial target holder kind function phase flags")


def table(header, name):
    text = (harness.SOURCE / "agent/abi" / header).read_text().split(f"#define {name}(X)")[1].split("clang-format on")[0]
    return re.findall(r"X\(\w+,\s*(\w+)", text)


KINDS, FUNCTIONS = table("records.h", "SW_RECORDS"), [None, *table("calls.h", "SW_CALL_FUNCTIONS")]


def records(path):
    data, at = path.read_bytes(), 16
    while at + 40 <= len(data):
        size, _, kind, head_size, row_size, rows = struct.unpack_from("<IHHHHI", data, at + 4)
        if at + size > len(data) or size < 40:
            return
        body = at + 40 + head_size
        yield KINDS[kind], data[at + 40:body], data[body:body + rows * row_size]
        at += size


class Calls:
    """`all` has the last row of each call."""

    def __init__(self, path):
        self.lost, self.kinds, latest, names = 0, collections.Counter(), {}, b""
        for kind, head, rows in records(path):
            self.kinds[kind] += 1
            names = rows if kind == "call_targets" else names
            if kind != "calls":
                continue
            self.lost += sum(struct.unpack_from("<QQ", head))
            for row in map(Row._make, struct.iter_unpack("<IIQQqQqIIIBBBB", rows)):
                earlier = latest.pop((row.tid, row.serial), None)
                assert not earlier or earlier.phase == BLOCKED, (earlier, row)
                target = names[row.target - 1:names.index(0, row.target - 1)].decode() if row.target else None
                latest[row.tid, row.serial] = row._replace(target=target, function=FUNCTIONS[row.function])
        self.all = list(latest.values())

    def in_phase(self, phase):
        return [row for row in self.all if row.phase == phase]


def calls_of(run):
    return Calls(min(run.output.glob("recordings/*.swr"), key=lambda path: int(path.stem.split("-")[1])))


def blocked_in(run, count):
    def probe():
        rows = calls_of(run).in_phase(BLOCKED) if any(run.output.glob("recordings/*.swr")) else []
        return len(rows) == count and rows
    return harness.poll(probe, f"{count} blocked calls")


def send_line(run):
    run.process.stdin.write(b"\n")
    run.process.stdin.flush()


def pid_of(run):
    return int(next(run.output.glob("recordings/*.swr")).stem.split("-")[1])


class Recording(exports.Case):
    def run_mode(self, *arguments, options=()):
        run = self.watch(SUBJECT, *arguments, options=["--profile", "io,lock", *options])
        self.assertEqual(run.status, 0, run.stderr)
        return run, calls_of(run)

    def start_mode(self, *arguments, options=("--profile", "io,lock")):
        return self.start(SUBJECT, *arguments, options=["--interval", "100ms", *options])

    def slices(self, run):
        return exports.having(self.trace(run.output), "call")

    def test_default_settings_record_none(self):
        self.assertNotIn("calls", calls_of(self.watch(SUBJECT, "burst", "100")).kinds)

    def test_a_burst_is_recorded_exactly_and_in_order(self):
        run, calls = self.run_mode("burst", "30000")
        self.assertEqual((len(calls.all), calls.lost, run.summary["dropped"]["calls"]), (90000, 0, 0))
        self.assertEqual({(row.function, row.target, row.phase) for row in calls.all}, {("write", "/dev/null", RETURNED)})
        for tid in {row.tid for row in calls.all}:
            rows = [row for row in calls.all if row.tid == tid]
            self.assertTrue([(row.bytes, row.result) for row in rows] == [(1 + i % 50,) * 2 for i in range(30000)])
            times = [time for row in rows for time in (row.entry, row.exit)]
            self.assertTrue(times == sorted(times) and all(row.stack for row in rows))

    def test_a_flood_is_counted(self):
        run, calls = self.run_mode("burst", "100000")
        self.assertGreaterEqual(len(calls.all), 2**17)
        # A call that was seen while its thread waited for a CPU has a BLOCKED or LEFT row though its end was lost.
        ended = len(calls.in_phase(RETURNED))
        self.assertEqual((ended + calls.lost, calls.lost), (300000, run.summary["dropped"]["calls"]))
        self.assertEqual("counted in profiles but not listed singly" in run.stderr, calls.lost > 0)

    def test_each_call_has_its_name_target_and_result(self):
        run, calls = self.run_mode("forms")
        peer = f"127.0.0.1:{run.stdout.split()[1]}"
        zero, accepted = calls.all[2].result, calls.all[8].result
        self.assertEqual([(row.function, row.target, row.bytes, row.result) for row in calls.all], [
            ("open", "/absent/" + "x" * 200, 0, -errno.ENOENT), ("open", None, 0, -errno.EFAULT),
            ("openat", "/dev/zero", 0, zero), ("pread", "/dev/zero", 7, 7), ("readv", "/dev/zero", 30, 30),
            ("write", "/dev/zero", 5, -errno.EBADF), ("close", "/dev/zero", 0, 0), ("connect", peer, 0, 0),
            ("accept", f"sockets on {peer}", 0, accepted), ("send", f"socket to {peer}", 3, 3)])
        self.assertEqual([row.object for row in calls.all[2:7]], [-1, zero, zero, zero, zero])
        slices = exports.having(self.trace(run.output), "io")
        self.assertEqual([e["name"] for e in slices], [f"{row.function} in forms" for row in calls.all])
        for event, row in zip(slices, calls.all):
            self.assertAlmostEqual(event["dur"], (row.exit - row.entry) / 1000, delta=0.04)
        self.assertEqual((slices[0]["args"]["error"], slices[3]["args"]["result"]), ("ENOENT", 7))
        self.assertIn("main;forms", slices[3]["args"]["stack"])

    def test_handlers_jumps_and_cancellation(self):
        for interval in "1s", "20ms":
            _, calls = self.run_mode("interrupt", options=["--interval", interval])
            self.assertCountEqual([(row.function, row.bytes, row.phase) for row in calls.all],
                                  [("write", 1, RETURNED), ("read", 33, RETURNED), ("read", 33, LEFT),
                                   ("read", 33, LEFT), ("write", 9, RETURNED)])
            inner, outer = calls.in_phase(RETURNED)[:2]
            self.assertTrue(outer.entry < inner.entry < inner.exit < outer.exit, (inner, outer))

    def test_handlers_that_interrupt_the_hooks_lose_nothing(self):
        run, calls = self.run_mode("storm", "30000")
        in_handlers = sum(row.bytes == 60 for row in calls.all)
        self.assertEqual({row.phase for row in calls.all}, {RETURNED})
        self.assertEqual(len(calls.all) + calls.lost, 30000 + int(run.stdout.split()[1]))
        self.assertGreater(in_handlers, 0)

    def test_a_wait_is_an_entry_until_it_ends(self):
        run = self.start_mode("locks")
        entries = []
        while len(entries) < 2:
            entries += harness.poll(lambda: [row for row in blocked_in(run, 1) if row not in entries], "a new wait")
            send_line(run)
        run.wait()
        waits = calls_of(run).all
        self.assertEqual([(row.phase, row.result, row.holder) for row in waits],
                         [(RETURNED, result, pid_of(run)) for result in (-errno.ETIMEDOUT, 0, 0)])
        self.assertEqual([(row.serial, row.entry) for row in waits[1:]], [(row.serial, row.entry) for row in entries])
        self.assertEqual([(e["name"], e["args"]["lock"], e["tid"]) for e in self.slices(run)],
                         [(f"{kind} wait in wait_for_locks", lock, waits[0].tid) for kind, lock in
                          (("timed_lock", "first_lock"), ("mutex", "first_lock"), ("read_lock", "shared_lock"))])

    def test_blocked_calls_outlast_a_flood_trims_and_a_kill(self):
        run = self.start_mode("hang", "200000", options=["--profile", "io,lock", "--max-disk", "8MiB"])
        run.wait_for_incident("deadlock")
        blocked_in(run, 3)
        os.kill(pid_of(run), signal.SIGKILL)
        run.wait()
        read, *waits = sorted(calls_of(run).in_phase(BLOCKED), key=lambda row: -row.kind)
        self.assertEqual((read.function, read.bytes, read.target), ("read", 33, "pipe"))
        self.assertEqual([row.holder for row in waits], [row.tid for row in reversed(waits)])
        self.assertCountEqual([e["name"] for e in self.slices(run) if e["args"].get("at_least")],
                              ["read in read_silence", *["mutex wait in take_both"] * 2])

    def test_calls_make_way_for_other_evidence(self):
        run = self.start_mode("serve", "100000", options=["--profile", "io", "--max-disk", "4MiB"])
        blocked_in(run, 2)
        (path,) = run.output.glob("recordings/*.swr")
        evidence = {record for record in records(path) if record[0] not in ("calls", "call_targets", "stack")}
        send_line(run)
        run.process.stdin.close()
        run.wait()
        calls = calls_of(run)
        self.assertEqual(len(calls.in_phase(BLOCKED)), 1)
        self.assertTrue(1000 < len(calls.all) < 2**20 * 1.25 / 64, len(calls.all))
        self.assertGreater(run.summary["dropped"]["trimmed_records"], 0)
        self.assertLessEqual(evidence, set(records(path)))

    def test_a_brief_child_has_only_its_own(self):
        run, _ = self.run_mode("family", "100")
        self.assertCountEqual([len(Calls(path).all) for path in run.output.glob("recordings/*.swr")], [100, 7])

    def test_a_capture_has_the_calls_of_its_time(self):
        run = self.start_mode("serve", "5", options=[])
        run.wait_for_output("ready")
        harness.poll(lambda: any(run.output.glob("recordings/*.swr")), "a recording")
        capture = self.spawn(harness.SELFWATCH, "capture", str(pid_of(run)), "io", "--duration", "60s")
        self.assertEqual({row.flags for row in blocked_in(run, 2)}, {1})
        send_line(run)
        harness.poll(lambda: len(calls_of(run).all) == 8, "the calls")
        capture.process.send_signal(signal.SIGINT)
        capture.wait()
        send_line(run)
        run.process.stdin.close()
        run.wait()
        self.assertEqual(collections.Counter((row.phase, row.result > 0) for row in calls_of(run).all),
                         {(RETURNED, True): 6, (OUTLASTED, False): 2})
