"""A real recording, cut or damaged, gives all that is whole and a warning. What cannot be read is refused."""
import json
import os
import random
import shutil
import struct

import harness
import three_faults

FILE_HEADER = 16
INCIDENT = 7
CAPTURED = 0


def records(data):
    """The (start, end, kind) of each whole record."""
    start = FILE_HEADER
    while start + 40 <= len(data):
        size, _, kind = struct.unpack_from("<IHH", data, start + 4)
        if start + size > len(data):
            return
        yield start, start + size, kind
        start += size


class Reporting(harness.Case):
    def report(self, data, size=None):
        folder = self.scratch / "copy"
        shutil.rmtree(folder, ignore_errors=True)
        (folder / "recordings").mkdir(parents=True)
        recording = folder / "recordings/copy-1.swr"
        recording.write_bytes(data)
        os.truncate(recording, size or len(data))
        os.utime(recording, (0, 0))
        run = self.selfwatch("report", folder)
        run.output = folder
        return run

    def assert_refused(self, run, cause):
        self.assertEqual(run.status, 125, run.stderr)
        self.assertRegex(run.stderr, rf"selfwatch: .*copy-1\.swr.*{cause}")


class Damage(Reporting):
    recorded = None

    def setUp(self):
        super().setUp()
        if not Damage.recorded:
            run = three_faults.wait_for_all(self.start(three_faults.PROGRAM, env=three_faults.QUICK))
            run.stop()
            (recording,) = run.output.glob("recordings/*.swr")
            Damage.recorded = recording.read_bytes()
        self.records = list(records(self.recorded))
        self.data = self.recorded[:self.records[-1][1]]
        self.random = random.Random(1)

    def findings(self, run):
        self.assertEqual(run.status, 0, run.stderr)
        return sorted((incident.kind, json.dumps(incident.blame)) for incident in run.incidents())

    def captures_before(self, offset):
        heads = (struct.unpack_from("<HH", self.data, start + 40)
                 for start, end, kind in self.records if kind == INCIDENT and end <= offset)
        return sum(phase == CAPTURED for _, phase in heads)

    def test_a_cut_keeps_every_incident_before_it(self):
        whole = self.findings(self.report(self.data))
        self.assertLessEqual(set(three_faults.KINDS), {kind for kind, _ in whole})
        chosen = self.random.sample(self.records[1:], 12)
        cuts = [self.random.randrange(start + 1, end) for start, end, _ in chosen]
        cuts += [end + step for _, end, kind in self.records[:-1] if kind == INCIDENT for step in (-1, 1)]
        for cut in cuts:
            with self.subTest(cut=cut):
                run = self.report(self.data[:cut])
                found = self.findings(run)
                self.assertEqual(len(found), self.captures_before(cut))
                self.assertLessEqual(set(found), set(whole))
                self.assertIn("is cut short", run.stderr)
                last_whole = max(end for _, end, _ in self.records if end <= cut)
                self.assertEqual(run.summary["dropped"]["damaged_bytes"], cut - last_whole)

    def test_a_flipped_bit_costs_only_its_record(self):
        one_of_each_kind = {kind: (start, end) for start, end, kind in self.records[:-1]}
        for kind, (start, end) in one_of_each_kind.items():
            with self.subTest(kind=kind):
                damaged = bytearray(self.data)
                damaged[self.random.randrange(start, end)] ^= 1 << self.random.randrange(8)
                run = self.report(damaged)
                self.assertIn("is damaged", run.stderr)
                self.assertEqual(run.summary["dropped"]["damaged_bytes"], end - start)
                found = self.findings(run)
                self.assertGreaterEqual(len(found), len(three_faults.KINDS) - 1)
                self.assertEqual(found, self.findings(self.report(self.data[:start] + self.data[end:])))

    def test_noise_between_records_costs_nothing(self):
        whole = self.report(self.data)
        expected = self.findings(whole)
        self.assertEqual(whole.summary["dropped"]["damaged_bytes"], 0)
        pieces = (self.random.randbytes(13) + self.data[start:end] for start, end, _ in self.records)
        run = self.report(self.data[:FILE_HEADER] + b"".join(pieces))
        self.assertEqual(self.findings(run), expected)
        self.assertIn("is damaged", run.stderr)


class Refusal(Reporting):
    def test_a_newer_format(self):
        # A terabyte of holes: reading it would outlast the test's patience.
        run = self.report(b"SELFWREC" + struct.pack("<II", 2, 0), size=1 << 40)
        self.assert_refused(run, "format 2, which needs a newer selfwatch")

    def test_more_damage_than_the_limit(self):
        run = self.report(b"SELFWREC" + struct.pack("<II", 1, 0), size=1 << 40)
        self.assert_refused(run, "more than 256 MiB of it is damaged")

    def test_what_is_no_recording(self):
        for data, cause in (b"", "empty"), (b"SELFWR", "cut short"), (b"#!/bin/sh\n" * 9, "not a selfwatch recording"):
            with self.subTest(cause):
                self.assert_refused(self.report(data), cause)

    def test_an_ini_file_past_the_limit(self):
        run = self.selfwatch("config", "-c", "/dev/zero")
        self.assertEqual(run.status, 125)
        self.assertIn("at most 1 MiB", run.stderr)
