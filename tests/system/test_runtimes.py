"""Language runtimes and everyday tools give their usual results with every sampler on."""
# side: agent
import os
import signal
import unittest
from pathlib import Path

import compare_cpython
import harness
import profiled
from harness import poll
from terminal import Terminal

SOURCES = harness.SOURCE / "tests/programs/runtimes"


@harness.slow
class Languages(profiled.Case):
    def test_the_quick_ones_of_cpythons_tests(self):
        for module in ("test_mmap", "test_fcntl", "test_resource", "test_threadsignals"):
            self.assertEqual(compare_cpython.compare(module)[1], [])

    def test_java(self):
        run = self.watch("java", "-Xmx64m", "-XX:-UsePerfData", SOURCES / "Churn.java")
        self.assert_result(run, f"{4 * (999_980 * 65 + 20)} 7\n")
        self.assert_sampled(run, "JavaMain")

    def test_node(self):
        run = self.watch("node", SOURCES / "churn.js")
        self.assert_result(run, "1800000 7 true\n")
        self.assert_sampled(run, "v8::internal::")

    def test_rust(self):
        program = self.build("rustc", "-g", "-Copt-level=1", SOURCES / "churn.rs")
        run = self.watch(program)
        self.assert_result(run, f"{2 * 12_888_890} 2 7\n")
        self.assert_sampled(run, "churn::count_digits")
        self.assert_sampled(run, "churn::count_digits", event="alloc")
        run = self.watch(program, "overflow")
        self.assertEqual(run.status, -signal.SIGABRT)
        self.assertIn("has overflowed its stack", run.stderr)


class Tools(profiled.Case):
    def test_parallel_make_with_a_job_server(self):
        numbers = range(12)
        for n in numbers:
            (self.scratch / f"part{n}.c").write_text(f"#include <stdlib.h>\nint part{n}(void) {{ return {n}; }}\n")
        calls = "".join(f"int part{n}(void); sum += part{n}();" for n in numbers)
        (self.scratch / "whole.c").write_text(f"int main(void) {{ int sum = 0; {calls} return sum; }}\n")
        (self.scratch / "Makefile").write_text("all:\n\t$(MAKE) whole spin\n"
                                               f"spin:\n\t'{harness.program('process_tree')}' execed\n"
                                               f"whole: {' '.join(f'part{n}.o' for n in numbers)}\n")
        run = self.watch("make", "-s", "-j4", options=["--interval", "100ms"], env={"MAKEFLAGS": ""})
        self.assert_result(run, "")
        self.assertEqual(self.spawn(self.scratch / "whole").wait(), sum(numbers))
        self.assert_sampled(run, "spin_after_exec")

    @harness.slow
    def test_stress_ng(self):
        for stressor in ("malloc", "pthread", "fork", "signal"):
            with self.subTest(stressor):
                run = self.watch("stress-ng", f"--{stressor}", 1, "--timeout", 1, "--verify", "--malloc-max", 2048,
                                 "--pthread-max", 64, options=["--interval", "100ms"])
                self.assertEqual(run.status, 0, run.stderr)
                self.assertIn("] successful run completed", run.stdout + run.stderr)
                self.assertGreater(len(run.summary["processes"]), 1)
                self.assert_sampled(run, "stress")

    def test_an_interactive_shell_controls_its_jobs(self):
        terminal = Terminal(self)
        run = self.start("bash", "--norc", "-i", env={"HISTFILE": ""}, preexec_fn=lambda: os.login_tty(os.dup(0)),
                         **terminal.streams)
        terminal.press("PS1='ready$?>'; for ((i = 0; i < 50000; i++)); do :; done\n", "ready0>")
        terminal.press("sh -c 'echo job$((1 + 1)); exec cat'\n", "job2")
        job = os.tcgetpgrp(terminal.master)
        terminal.press("\x1a", "ready148>")
        terminal.press("fg\n")
        poll(lambda: ") T " not in Path(f"/proc/{job}/stat").read_text(), "the job to go on")
        terminal.press("echoed\n", "echoed\r\nechoed")
        terminal.press("\x03", "ready130>")
        terminal.press("exit 5\n")
        self.assertEqual(run.wait(), 5)
        self.assert_sampled(run, "execute_command")


if __name__ == "__main__":
    unittest.main()
