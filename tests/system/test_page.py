"""index.html as a file: what it says without script, when it is written, and what it keeps out."""
import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import harness
import three_faults
from test_faults import EXTREMES, FAST, send

CRASHER = "int main(void)\n{\n\treturn *(volatile int *)8; /* private & <faulty> */\n}\n"
WAITER = "#include <unistd.h>\nint main(void)\n{\n\treturn pause();\n}\n"
FAULTY_LINE = '<mark data-line="3">    return *(volatile int *)8; /* private &amp; &lt;faulty&gt; */'


def page_of(run):
    path = run.output / "index.html"
    return path.read_text() if path.exists() else ""


def wait_for_three_faults(run):
    three_faults.wait_for_all(run)
    harness.poll(lambda: all(f"{title} in" in page_of(run) for title in ("CPU SPIKE", "LEAK", "DEADLOCK")), "the page")
    return run


def without_script(page):
    return re.sub(r"(?s)<(script|style)\b.*?</\1>", "", page)


def processes_in(page):
    return [json.loads(data) for data in re.findall(r'class="process-data">(.*?)</script>', page)]


class Page(harness.Case):
    def test_a_healthy_run_says_so_and_how_it_ended(self):
        run = self.watch("sh", "-c", "exit 3", options=["--pause-enabled", "no"])
        page = without_script(page_of(run))
        self.assertRegex(page, "<h1[^>]*>No problems found in sh</h1>")
        self.assertIn("exited with status 3", page)
        self.assertIn(f"{run.output}/index.html", run.stderr)

    def test_incidents_are_readable_without_script_while_the_program_runs(self):
        run = wait_for_three_faults(self.start(three_faults.PROGRAM, env=three_faults.QUICK))
        page = without_script(page_of(run))
        verdict = page[:page.index('id="timeline"')]
        self.assertIn("is still running", verdict)
        for kind in three_faults.KINDS:
            self.assertIn(f"Open <code>{run.incidents(kind)[0].blame['function']}</code>", verdict)
        for part in "CPU SPIKE in", "LEAK in", "<mark", '<table class="heap"', "sw-locks":
            self.assertIn(part, page)
        for kind in three_faults.KINDS:
            number = int(run.incidents(kind)[0].path.name[:3])
            section = re.search(f'(?s)id="incident-{number}".*?</article>', page)[0]
            self.assertLess(section.index('class="diagnosis"'), section.index("<mark"))
            self.assertIn("Began ", section)

    def test_children_without_a_recording_are_counted(self):
        run = self.watch("sh", "-c", "for i in 1 2 3 4 5 6; do /bin/true; done; exit")
        self.assertIn(f"leaves out {run.summary['brief_processes']} child process", page_of(run))

    def test_a_rebuild_gives_the_same_page_with_the_profile_s_total(self):
        run = self.watch(harness.program("spikes_regularly"), 1, options=["--profile", "cpu", "--interval", "100ms"])
        page = page_of(run)
        in_page = sum(sum(profile["value"]) for process in processes_in(page) for profile in process["profiles"]
                      if profile["name"] == "cpu")
        lines = (run.output / "profile/cpu.folded").read_text().splitlines()
        self.assertEqual(in_page, sum(int(line.split()[-1]) for line in lines))
        (run.output / "index.html").unlink()
        self.selfwatch("report", run.output)
        self.assertEqual(processes_in(page_of(run)), processes_in(page))

    def test_many_processes_are_thinned_out(self):
        run = self.watch("sh", "-c", "for i in $(seq 50); do sleep 0.5 & done; wait", options=["--interval", "50ms"])
        page = page_of(run)
        self.assertEqual(len(processes_in(page)), 32)
        self.assertIn("sh", [process["program"] for process in processes_in(page)])
        self.assertIn(f"charts for 32 of the {len(run.summary['processes'])} recordings", page)

    def test_a_small_max_disk_keeps_the_verdict(self):
        run = self.start(EXTREMES, "serve", options=[*FAST, "--max-disk", "128K"])
        send(run, b"D")
        blamed = run.wait_for_incident("deadlock").blame["function"]
        run.wait()
        page = page_of(run)
        self.assertLessEqual(len(page), (128 << 10) / 16)
        self.assertIn(f"Open <code>{blamed}</code>", page)
        self.assertIn("max_disk leaves no room", page)
        self.selfwatch("report", run.output)
        self.assertTrue(processes_in(page_of(run)))


class Sources(harness.Case):
    def crasher(self, name="src/crash.c", text=CRASHER):
        self.source = self.scratch / name
        self.source.parent.mkdir(exist_ok=True)
        self.source.write_text(text)
        subprocess.run([shutil.which("cc") or "gcc", "-g", "-x", "c", name, "-o", "crash"], cwd=self.scratch, check=True)
        return self.scratch / "crash"

    def rebuilt(self, run, *options):
        self.assertEqual(self.selfwatch("report", run.output, *options).status, 0)
        page = page_of(run)
        self.assertIn("Open <code>main</code>", page)
        return page

    def test_a_relative_path_is_found_and_a_newer_file_is_flagged(self):
        program = self.crasher()
        run = self.watch(program)
        self.assertIn(FAULTY_LINE, page_of(run))
        self.assertNotIn("newer than", page_of(run))
        os.utime(self.source, (0, program.stat().st_mtime + 10))
        self.assertIn("newer than crash", self.rebuilt(run))

    def test_the_setting_keeps_source_out_for_good(self):
        program = self.crasher()
        run = self.watch(program, options=["--sources", "no"])
        self.assertNotIn("faulty", page_of(run))
        self.assertNotIn("faulty", self.rebuilt(run))
        self.assertNotIn("faulty", self.rebuilt(self.watch(program), "--sources", "no"))

    def test_attach_writes_a_page_and_keeps_to_the_setting(self):
        # A thread that is running when attach looks may give no stack, so this one only waits.
        target = self.spawn(self.crasher(text=WAITER))
        harness.poll(lambda: ") S " in Path(f"/proc/{target.process.pid}/stat").read_text(), "the program to wait")
        for choice in "yes", "no":
            output = self.scratch / choice
            attach = self.selfwatch("attach", target.process.pid, "-o", output, "--duration", "0.3s", "--sources", choice)
            self.assertEqual(attach.status, 0, attach.stderr)
            self.assertEqual("<mark" in (output / "index.html").read_text(), choice == "yes")
            self.selfwatch("report", output)
            self.assertEqual("<mark" in (output / "index.html").read_text(), choice == "yes")

    def test_a_file_that_is_not_named_like_source_stays_out(self):
        self.assertNotIn("faulty", self.rebuilt(self.watch(self.crasher("notes.txt"))))

    def test_a_link_to_such_a_file_and_a_fifo_stay_out(self):
        run = self.watch(self.crasher())
        self.source.symlink_to(self.source.rename(self.scratch / "notes.txt"))
        self.assertNotIn("faulty", self.rebuilt(run))
        self.source.unlink()
        os.mkfifo(self.source)
        self.assertNotIn("<mark", self.rebuilt(run))
