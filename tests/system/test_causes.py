"""The cooldown keeps one cause quiet, and hides no other."""
# schedule: sleeps
# suite: slow
import subprocess
import time

import harness

QUICK = {
    "cpu": ["--cpu-threshold", "10%", "--cpu-for", "600ms", "--cpu-background-hz", "99"],
    "alloc": ["--alloc-threshold", "20MiB/s", "--alloc-for", "600ms"],
    "contention": ["--contention-for", "600ms"],
    "leak": ["--leak-growth", "4MiB", "--leak-for", "1s", "--leak-gap", "500ms", "--alloc-sample", "16KiB"],
    "fd": ["--fd-growth", "20", "--fd-for", "500ms"],
    "stall": ["--stall-after", "400ms"],
}


class Causes(harness.Case):
    def begin(self, kind, letter="a"):
        self.kind = kind
        self.running = self.start(harness.program("two_causes"), kind, stdin=subprocess.PIPE,
                                  options=["--interval", "100ms", "--capture", "600ms", *QUICK[kind]])
        time.sleep(1.5)
        self.send(letter)
        self.running.wait_for_incident(kind)

    def send(self, letters):
        self.running.process.stdin.write(letters.encode())
        self.running.process.stdin.flush()

    def found(self, count):
        harness.poll(lambda: len(self.running.incidents(self.kind)) >= count, f"{count} incidents", timeout=20)
        return self.running.incidents(self.kind)

    def blamed_in_the_end(self):
        self.running.process.stdin.close()
        self.running.wait()
        return [each.blame["function"] for each in self.running.incidents(self.kind)]

    def check(self, kind, letters, blamed=("first_fault", "second_fault")):
        """After the second fault, the first comes again, and is no news."""
        self.begin(kind)
        self.send(letters)
        first, _ = self.found(2)
        self.assertEqual(first.report["status"] == "ongoing", "A" not in letters, first)
        self.send("a")
        time.sleep(2)
        self.assertEqual(self.blamed_in_the_end(), list(blamed))

    def test_cpu_in_place_of_the_first(self):
        self.check("cpu", "bA")

    def test_cpu_beside_the_first(self):
        self.check("cpu", "b")

    def test_alloc_in_place_of_the_first(self):
        self.check("alloc", "bA")

    def test_alloc_beside_the_first(self):
        self.check("alloc", "b")

    def test_another_lock(self):
        self.check("contention", "bA", ["hold", "hold"])

    def test_a_leak_beside_the_first(self):
        self.check("leak", "b")

    def test_descriptors_beside_the_first(self):
        self.check("fd", "b")

    def test_a_stall_in_another_place(self):
        self.begin("stall")
        for letter in "abab":
            time.sleep(1.5)
            self.send(letter)
        time.sleep(1.5)
        self.assertEqual(self.blamed_in_the_end(), ["first_fault", "second_fault"])

    def test_causes_that_keep_changing_do_not_flood_the_run(self):
        self.begin("contention", "m")
        self.found(5)
        time.sleep(5)
        self.assertEqual(len(self.blamed_in_the_end()), 5)
        self.assertIn("more than 5 causes", self.running.stderr)
