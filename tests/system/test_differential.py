"""Differential flame graphs: of `selfwatch diff`, and of an incident against its calm."""
# schedule: core
from xml.etree import ElementTree

import harness

QUICK = ["--interval", "100ms", "--capture", "1s", "--cpu-for", "500ms", "--cpu-threshold", "40%",
         "--cpu-background-hz", "199"]


def frames(path):
    """From each drawn function to its title and classes."""
    groups = ElementTree.parse(path).iterfind(".//{*}g[{*}title]")
    return {group.findtext("{*}title").split(" (")[0]: (group.findtext("{*}title"), group.get("class").split())
            for group in groups}


def threads(path):
    return "".join(table.text for table in ElementTree.parse(path).iterfind("{*}metadata[@class='threads']"))


class Differential(harness.Case):
    def setUp(self):
        super().setUp()
        self.old, self.new, self.svg = (self.scratch / name for name in ("old.folded", "new.folded", "change.svg"))
        self.old.write_text("main;same 10\nmain;<script> 10\nmain;gone 20\n")
        self.new.write_text("main;same 100\nmain;<script> 300\n")

    def diff(self, *arguments, status=0):
        run = self.selfwatch("diff", *arguments)
        self.assertEqual(run.status, status, run.stderr)
        return run

    def test_folded_files_are_normalised_by_their_totals(self):
        text = self.diff(self.old, self.new, "-o", self.svg).stdout
        self.assertTrue(text.startswith(self.diff(self.old, self.new).stdout))
        self.assertIn("normalises each side by its total", text)
        drawn = frames(self.svg)
        self.assertIn("steady", drawn["same"][1])
        self.assertEqual(drawn["<script>"][0], "<script> (before 10, 25.0%; after 300, 75.0%; change +50.0 points)")

    def test_another_name_gets_the_text(self):
        self.assertEqual(self.diff(self.old, self.new, "-o", self.scratch / "text").stdout, "")
        self.assertEqual((self.scratch / "text").read_text(), self.diff(self.old, self.new).stdout)

    def test_refusals(self):
        self.assertIn("one of the inputs", self.diff(self.old, self.new, "-o", self.new, status=125).stderr)
        self.assertIn("cannot write", self.diff(self.old, self.new, "-o", self.scratch / "no/x.svg", status=125).stderr)
        self.assertIn("--event", self.diff(self.old, self.new, "--event", "cpu", status=125).stderr)
        self.diff(self.old, self.scratch / "missing", "-o", self.svg, status=125)
        self.assertFalse(self.svg.exists())

    def test_a_spike_against_its_calm_and_against_a_calm_run(self):
        calm = self.start(harness.program("cpu_spike"), "calm", options=QUICK)
        run = self.start(harness.program("cpu_spike"), options=QUICK)
        incident = run.wait_for_incident("cpu")
        run.stop()
        calm.wait()

        before = incident.path / "before.folded"
        self.assertGreater(harness.folded_share(before, "routine_work"), 0.5)
        cores = sum(value for _, value in harness.read_folded(before)) / 1e9 / incident.report["seconds"]
        self.assertTrue(0.02 < cores < 0.3, cores)
        self.assertIn("grew4", frames(incident.path / "change.svg")["scramble"][1])
        for path in incident.path / "flame.svg", incident.path / "change.svg", run.output / "profile/cpu.svg":
            self.assertIn("spinner (", threads(path))

        for old in calm.output, calm.output / "profile/cpu.folded":
            text = self.diff(old, run.output, "--event", "cpu", "-o", self.svg).stdout
            self.assertRegex(text, r"^scramble gained [\d.]+ m?s")
            self.assertIn("grew4", frames(self.svg)["scramble"][1])
            self.assertNotIn("before 0 ", frames(self.svg)["routine_work"][0])
        self.assertIn("--event can be", self.diff(calm.output, run.output, "--event", "nonsense", status=125).stderr)

    def test_heap_snapshots(self):
        for path, cache in (self.old, 1024), (self.new, 3072):
            path.write_text(f"selfwatch heap 1\nlive_bytes: {cache + 1024}\n" + "".join(
                f"\nsite bytes={size} blocks=1 error=0\n\t{name}\tapp\n\tmain\tapp\n" for name, size in (("cache", cache), ("table", 1024))))
        self.diff(self.old, self.new, "-o", self.svg)
        self.assertRegex(frames(self.svg)["cache"][0], r"before 1(.0)? KiB, 50.0%; after 3(.0)? KiB, 75.0%")
