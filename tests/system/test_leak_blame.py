"""Leaks behind wrappers, in containers and over many stacks are blamed on the function to fix."""
# schedule: sleeps
import subprocess

import harness

QUICK = ["--interval", "100ms", "--leak-for", "300ms", "--leak-gap", "300ms", "--leak-growth", "4MiB",
         "--alloc-sample", "32KiB"]
SHAPES = ["through_wrappers", "through_inlined_wrapper", "keeper", "loser", "common_callee", "recursion",
          "small_callees"]


class Blame(harness.Case):
    def check(self, program, functions):
        runs = {function: self.start(program, function, options=QUICK) for function in functions}
        for function, run in runs.items():
            incident = run.wait_for_incident("leak")
            run.stop()
            with self.subTest(function):
                self.assertEqual(incident.blame["function"], function, incident)
                first = incident.report["culprits"][0]
                self.assertIn(function, [frame["function"] for frame in first["stack"]], incident)
                self.assertEqual(first["source"], "malloc")

    def test_optimised_c(self):
        self.check(harness.program("leak_shapes_O2"), SHAPES)

    def test_unoptimised_c(self):
        self.check(harness.program("leak_shapes_O0"), SHAPES)

    def test_cpp(self):
        self.check(harness.program("leak_containers"), ["in_a_map", "shared_pointers", "strings", "through_a_wrapper"])

    def test_rust(self):
        program = self.scratch / "leak"
        source = harness.SOURCE / "tests/programs/runtimes/leak.rs"
        subprocess.run(["rustc", "-g", "-Copt-level=1", "-o", program, source], check=True)
        self.check(program, ["leak::remember"])
