"""What the tests of `selfwatch export` share: readers of each format, and recordings of other machines."""
import collections
import json
import re
import shutil
import struct
import subprocess

import harness
import pprof_reader

FORMATS = ("folded", "pprof", "trace", "perf-script")
PERF_HEADER = re.compile(r"(\S+)  (\d+)/(\d+) +(\d+\.\d{6}): +(\d+) (\S+):")
PERF_FRAME = re.compile(r"\t *[0-9a-f]+ (.+)\+0x[0-9a-f]+ \((\S+)\)")
PerfSample = collections.namedtuple("PerfSample", "thread pid tid time period event frames")


def stacks(path):
    """The weights of a folded file, by stack."""
    weights = collections.Counter()
    for frames, weight in harness.read_folded(path):
        weights[tuple(frames)] += int(weight)
    return weights


def crc32c(data):
    crc = 0xffffffff
    for byte in data:
        crc ^= byte
        for _ in range(8):
            crc = crc >> 1 ^ (0x82f63b78 if crc & 1 else 0)
    return crc ^ 0xffffffff


def from_another_machine(output, copy, later_s):
    """A copy of a run's recordings with the same pids and monotonic times, and a later wall clock."""
    first_record, realtime = 16, 16 + 40 + 16
    shutil.copytree(output / "recordings", copy / "recordings")
    for path in copy.glob("recordings/*.swr"):
        data = bytearray(path.read_bytes())
        (size,) = struct.unpack_from("<I", data, first_record + 4)
        struct.pack_into("<Q", data, realtime, struct.unpack_from("<Q", data, realtime)[0] + later_s * 10**9)
        struct.pack_into("<I", data, first_record, crc32c(data[first_record + 4:first_record + size]))
        path.write_bytes(data)
    return copy


def having(events, category, phase="X"):
    return [e for e in events if category in e.get("cat", "").split(",") and e["ph"] == phase]


class Case(harness.Case):
    def export(self, form, *arguments):
        """Returns the file, and keeps what was said in self.said."""
        path = self.scratch / f"export.{form}"
        run = self.selfwatch("export", *arguments, "--format", form, "-o", path)
        self.assertEqual((run.status, run.stdout), (0, ""), run.stderr)
        self.said = run.stderr
        return path

    def refusal(self, *arguments, **popen):
        run = self.selfwatch("export", *arguments, **popen)
        self.assertEqual((run.status, run.stdout), (125, ""), run.stderr)
        return run.stderr

    def pprof(self, path, *options):
        offline = {name: self.scratch / "go" for name in ("HOME", "XDG_CONFIG_HOME", "GOCACHE", "GOPATH", "PPROF_TMPDIR")}
        offline |= {"GOPROXY": "off", "GOTOOLCHAIN": "local"}
        done = subprocess.run(["go", "tool", "pprof", *options, path], env=harness.environment(offline),
                              stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=120)
        self.assertEqual(done.returncode, 0, done.stderr)
        return done.stdout

    def pprof_stacks(self, path, sample_type):
        """The weights of a pprof file, by stack. In the full suite, Go's pprof must read the same."""
        weights = pprof_reader.stacks(path, sample_type)
        if not harness.QUICK_SUITE:
            self.assertEqual(self.go_pprof_stacks(path, sample_type), weights)
        return weights

    def go_pprof_stacks(self, path, sample_type, *options):
        """The weights that Go's pprof reads from a file or a URL, by stack."""
        raw = self.pprof(path, "-raw", *options)
        samples, locations = re.search(r"(?ms)\nSamples:\n(.*)\nLocations\n(.*?)\n?^Mappings", raw).groups()
        names = {}
        for number, lines in re.findall(r"(?m)^ +(\d+): 0x\w+ (?:M=\d+ )?(.*(?:\n {13}.*)*)", locations):
            names[number] = [re.match(r" *(.*) \S*:\d+(?::\d+)? s=\d+", line)[1] for line in lines.split("\n")]
        column = samples.split("\n")[0].replace("[dflt]", "").split().index(sample_type)
        weights = collections.Counter()
        for values, ids in re.findall(r"(?m)^ +([\d ]+): ([\d ]+)$", samples):
            frames = [name for number in ids.split() for name in names[number]]
            weights[tuple(reversed(frames))] += int(values.split()[column])
        return +weights

    def trace(self, *arguments):
        """The events, checked for what every trace must keep to."""
        events = json.loads(self.export("trace", *arguments).read_bytes().decode())["traceEvents"]
        processes = [e["pid"] for e in events if e["name"] == "process_name"]
        threads = {e["tid"]: e["pid"] for e in events if e["name"] == "thread_name"}
        self.assertEqual(len(processes), len(set(processes)))
        self.assertEqual(len(threads), sum(e["name"] == "thread_name" for e in events))
        busy_until = collections.Counter()
        for event in sorted(events, key=lambda e: (e["ts"], e.get("dur", 0))):
            self.assertIn(event["pid"], processes)
            self.assertGreaterEqual(event["ts"], 0)
            if event["ph"] in "Xi":
                self.assertEqual(threads[event["tid"]], event["pid"])
            if event["ph"] == "X":
                self.assertGreaterEqual(event["ts"], busy_until[event["tid"]], event)
                busy_until[event["tid"]] = event["ts"] + event["dur"]
        return events

    def perf_script(self, *arguments):
        """The samples, checked to be in order and of one period. Frames are outermost first."""
        samples = []
        for block in self.export("perf-script", *arguments).read_bytes().decode().split("\n\n")[:-1]:
            header, *lines = block.split("\n")
            thread, pid, tid, time, period, event = PERF_HEADER.fullmatch(header).groups()
            frames = tuple(PERF_FRAME.fullmatch(line)[1] for line in reversed(lines))
            samples.append(PerfSample(thread, int(pid), int(tid), float(time), int(period), event, frames))
        self.assertEqual([s.time for s in samples], sorted(s.time for s in samples))
        self.assertEqual(len({s.period for s in samples}), 1)
        return samples
