"""selfwatch flame, on its own recordings and on other tools' text."""
# schedule: core
import gzip
import os
import pty
import random
import xml.etree.ElementTree as ElementTree

import harness

SAMPLES = harness.SOURCE / "tests/samples"
PERF, GDB, JSTACK, HEAP = (SAMPLES / name for name in ("perf-script.txt", "gdb.txt", "jstack.txt", "format-1.heap"))
READ = "main;(anonymous namespace)::Cart::load(int, char const*) const;fill;read;vfs_read"
QUICK = ["--interval", "100ms", "--capture", "1s", "--cpu-for", "500ms", "--cpu-threshold", "20%"]
PRICE = "[unknown];[libjs.so.2];JS:*price /srv/a.js:1:9"


class Case(harness.Case):
    def file(self, content, name="input"):
        (self.scratch / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return name

    def fold(self, *arguments, says=None, **popen):
        """The merged stacks. Nothing may be said unless `says` is."""
        run = self.selfwatch("flame", "--format", "folded", *arguments, **popen)
        self.assertEqual(run.status, 0, run.stderr)
        if says is None:
            self.assertEqual(run.stderr, "")
        else:
            self.assertRegex(run.stderr, says)
        return {stack: float(count) for stack, count in (line.rsplit(" ", 1) for line in run.stdout.splitlines())}

    def drawn_text(self, *arguments, **popen):
        run = self.selfwatch("flame", *arguments, **popen)
        self.assertEqual(run.status, 0, run.stderr)
        texts = ElementTree.fromstring(run.stdout).iter("{http://www.w3.org/2000/svg}text")
        return "\n".join("".join(text.itertext()) for text in texts)

    def assert_refused(self, reason, *arguments):
        kept = self.file("kept", "old.svg")
        run = self.selfwatch("flame", "-o", kept, *arguments)
        self.assertEqual((run.status, (self.scratch / kept).read_text()), (125, "kept"), run.stderr)
        self.assertRegex(run.stderr, reason)


class Folded(Case):
    def test_forms_of_lines_and_counts(self):
        text = ("# made in 2027\n\nmain;read file\t1.5\r\nmain;read file 2e1 \nmain;worker 2 0,5\n"
                "main;a_[i];b_[j];c_[k] 1,234,567\ufeffmain;;d; 1\n 4\nmain;zero 0\nmain;e\u00a03")
        for encoding in "utf-8", "utf-8-sig", "utf-16", "utf-16-be":
            self.assertEqual(self.fold(self.file(text.encode(encoding))),
                             {"main;read file": 21.5, "main;worker 2": 0.5, "main;a;b;c": 1234567,
                              "main;[unknown];d": 1, "[no stack]": 4, "main;e": 3})

    def test_lines_come_in_the_order_of_their_bytes(self):
        names = "a", "a b", "a::c", "a<", "ab", "\u00e9"  # on both sides of the separator
        stacks = [*names, *(f"{outer};{inner}" for outer in names for inner in names)]
        name = self.file("".join(f"{stack} 1\n" for stack in reversed(stacks)))
        for flags in (), ("--inverted",):
            self.assertEqual(list(self.fold(name, *flags)), sorted(stacks))

    def test_counts_in_a_column(self):
        self.assertEqual(self.fold(self.file(f"main{1200:24}\nidle{7:24}\n")), {"main": 1200, "idle": 7})

    def test_files_and_standard_input_merge(self):
        with (self.scratch / self.file("a;b 2\na;c 1\n", "piped")).open() as piped:
            self.assertEqual(self.fold(self.file("a;b 1\n"), "-", stdin=piped), {"a;b": 3, "a;c": 1})

    def test_bad_lines_are_reported_and_the_graph_says_so(self):
        name = self.file("a;b 1\na;c\na;d -1\na;e 1,234\na;f nan\na;\0g 1\na;h 1e99\na;i 2\n")
        causes = ("(?s)input: line 2: .*count.*: a;c\n.*line 3: .*negative.*line 4: .*thousands.*line 5: "
                  ".*line 6: .*NUL.*line 7: .*large.*6 unreadable lines")
        self.assertEqual(self.fold(name, says=causes), {"a;b": 1, "a;i": 2})
        self.assertIn("6 unreadable lines left out", self.drawn_text(name))
        self.assert_refused("line 2", name, "--strict")

    def test_many_bad_lines_are_all_numbered(self):
        self.fold(self.file("bad\n" * 30 + "a 1\nbad\n"), says="(?s)line 20: .*read: 21-30, 32\n")

    def test_a_huge_line_spoils_only_itself(self):
        name = self.file("a 1\n" + "x" * (18 << 20) + " 5\nb 2\n")
        self.assertEqual(self.fold(name, says="line 2: it is longer"), {"a": 1, "b": 2})

    def test_two_numbers(self):
        both = self.file("main;a 10 20\nmain;b 5 0\n")
        self.assertEqual(self.fold(both, both, says="count before a change"), {"main;a 20": 40, "main;b 10": 0})
        self.assertEqual(self.fold(both, "--from-format", "folded"), {"main;a 10": 20})
        names = self.file("main;worker 1 20\nmain;worker 2 30\n", "names")
        self.assertEqual(self.fold(names, says="read as part of the name"), {"main;worker 1": 20, "main;worker 2": 30})
        self.assert_refused("not a differential", both, names)
        self.fold(self.file("".join(f"main;f{n} 1 2\n" for n in range(9)) + "main;cut 1"), says="nearly every line")

    def test_units(self):
        name = self.file("main;a 1500\n")
        self.assertEqual(self.fold(name, "--unit", "us"), {"main;a": 1_500_000})
        self.assertEqual(self.fold(name, HEAP, says="input states no unit.*bytes")["main;a"], 1500)
        self.assert_refused("bytes but --unit is in nanoseconds", name, HEAP, "--unit", "ms")

    def test_filters(self):
        name = self.file("main;a;x 1\nmain;b;x 2\nmain;c 4\n")
        self.assertEqual(self.fold(name, "--include", "x", "--exclude", "b*", "--inverted"), {"x;a;main": 1})
        self.fold(name, "--thread", "t", "--from", "1s", says="(?s)--from .*not apply.*--thread .*not apply")
        self.assert_refused("filters leave no stack", name, "--include", "absent")

    def test_diff_reads_the_same_forms(self):
        old = self.file("# old\r\nmain;parse_[k]\t1e1\r\n".encode("utf-16"), "old")
        run = self.selfwatch("diff", old, self.file("main;parse 30\n\ufeffmain;parse 40\n"))
        self.assertIn("parse gained 60, from 10 to 70", run.stdout, run.stderr)


class Command(Case):
    def test_draws_standard_input_with_names_as_text(self):
        with (self.scratch / self.file("main;<script>&\x1b 3\n")).open() as piped:
            text = self.drawn_text("--title", "A <b> title", "-o", "-", stdin=piped)
        self.assertIn("A <b> title", text)
        self.assertIn("<script>&\\x1b", text)

    def test_useless_input_leaves_the_output_alone(self):
        for content, reason in [("", "empty"), ("\n# nothing\n", "empty"), ("hello\n", "line 1"), ("a 0\n", "is 0"),
                                (random.Random(1).randbytes(4000), "binary"), (gzip.compress(b"a 1\n"), "zcat"),
                                (b"PERFILE2\0\0", "perf script -i")]:
            self.assert_refused(reason, self.file(content))
        self.assert_refused("absent: No such file", GDB, "absent")
        self.assert_refused("is an input", "old.svg")
        self.assert_refused("give folded, ", GDB, "--from-format", "pprof")
        self.assert_refused("different units", PERF, HEAP)

    def test_a_failed_write_is_reported(self):
        run = self.selfwatch("flame", GDB, "-o", "/dev/full")
        self.assertEqual(run.status, 125)
        self.assertIn("cannot write /dev/full", run.stderr)

    def test_terminals_are_refused(self):
        controller, terminal = pty.openpty()
        self.addCleanup(os.close, controller)
        self.addCleanup(os.close, terminal)
        for arguments, stream, reason in [([GDB], "stdout", "SVG to a terminal"), ([], "stdin", "name an input")]:
            run = self.selfwatch("flame", *arguments, **{stream: terminal})
            self.assertEqual(run.status, 125)
            self.assertIn(reason, run.stderr)


class OtherTools(Case):
    def test_perf_events_are_kept_apart(self):
        self.assertEqual(self.fold(PERF, says=r"page-faults \(1 sample\).*Only cpu-clock"), {READ: 1e6, PRICE: 3e6})
        self.assertEqual(self.fold(PERF, "--event", "page-faults"), {"main": 40})
        self.assert_refused('no samples of "cycles"', PERF, "--event", "cycles")
        self.assert_refused("different events", self.file("a 1 1.0: cycles:\n"), self.file("a 1 1.0: faults:\n", "b"))

    def test_perf_views(self):
        self.assertEqual(self.fold(PERF, "--event", "cpu", "--by", "count"), {READ: 1, PRICE: 1})
        self.assertEqual(self.fold(PERF, "--event", "cpu", "--from", "1s"), {PRICE: 3e6})
        self.assertEqual(self.fold(PERF, "--event", "cpu", "--by-thread", "--thread", "io*"),
                         {"[io worker 2 tid=4102];" + READ: 1e6})

    def test_perf_fields(self):
        for text, expected in [
                ("              dd  4100    10.1:          7 faults:      55550000add0 add+0x1 (/bin/dd)\n"
                 "  dd.c:12\n", {"[dd tid=4100];add": 7}),
                ("        worker 2          7      55550000add0 add (/bin/dd)\n", {"[worker 2];add": 7}),
                (" 4100    10.1:      555500001000\n", {"[tid=4100];555500001000": 1}),
                ("dd  4100 \n\t            add0 add\n\t            1000 main\n\n", {"[dd tid=4100];main;add": 1}),
                ("dd  4100 [001] K     10.1: sched:sched_switch: prev_comm=dd ==> next_pid=0\n",
                 {"[dd tid=4100];[no stack]": 1})]:
            self.assertEqual(self.fold(self.file(text), "--by-thread"), expected)

    def test_a_damaged_frame_invents_no_call(self):
        for sample, frame, stack in [(PERF, "1200 fill", READ.replace("fill", "[unreadable]")),
                                     (GDB, "<signal handler called>", "main;[unreadable];on_alarm")]:
            name = self.file(sample.read_text().replace(frame, "???"))
            self.assertIn(stack, self.fold(name, says=r"input: line \d+: a frame is"))

    def test_gdb(self):
        self.assertEqual(self.fold(self.file(GDB.read_text() * 2), "--by-thread"), {
            "[io worker tid=4102];serve;operator<;std::function<void ()>::operator()() const;[libjs.so.2]": 2,
            "[shop tid=4100];main;<signal handler called>;on_alarm": 2})

    def test_gdb_without_threads(self):
        dump = "#0  \x1b[33mspin\x1b[m () at a.c:1\n#1  0x1 in run () at a.c:2\n"
        self.assertEqual(self.fold(self.file(dump * 2 + dump + "(More stack frames follow...)\n")),
                         {"run;spin": 2, "[cut];run;spin": 1})

    def test_gdb_reports_indented_output_that_is_not_part_of_a_frame(self):
        dump = ("#0  spin (name=\n    0x1 \"x\")\n    queue is full\n    at a.c:1\n"
                "        sizes = {1,\n          2}\n\tqueue is full\n#1  0x1 in run () at a.c:2\n")
        self.assertEqual(self.fold(self.file(dump), says=r"line 3: .*full\n.*line 7: .*full\n.* 2 unreadable"),
                         {"run;spin": 1})

    def test_gdb_among_lines_that_end_in_numbers(self):
        name = self.file("#0  spin () at a.c:1\n" + "rax            0x0                 0\n" * 40)
        self.assertEqual(self.fold(name, says="line 2: .*gdb"), {"spin": 1})

    def test_jstack(self):
        self.assertEqual(self.fold(self.file(JSTACK.read_text() * 3), "--by-thread"), {
            "[main tid=4100];shop.Main.main;shop.Till.pay": 3,
            '[the "other" one tid=4102];java.lang.Thread.run;shop.Main$$Lambda$1.run;shop.Till.refund': 3})
        self.assertIn("1 thread without frames", self.drawn_text(JSTACK, GDB))


class OwnFiles(Case):
    def test_heap_snapshot(self):
        self.assertEqual(self.fold(HEAP), {"main;remember_user;xmalloc": 41943040, "main;load_index;myapp+0x1a20": 20971520})

    def test_run_recording_and_incident(self):
        run = self.start(harness.program("cpu_spike"), options=QUICK)
        incident = run.wait_for_incident("cpu").path
        run.stop()

        def stacks_in(path):
            return {";".join(frames): value for frames, value in harness.read_folded(path)}

        whole = stacks_in(run.output / "profile/cpu.folded")
        recording, = run.output.glob("recordings/*.swr")
        with recording.open("rb") as piped:
            for arguments, popen in [([run.output], {}), ([recording], {}), ([], {"stdin": piped})]:
                folded = self.fold(*arguments, says=".*", **popen)
                self.assertEqual({stack: round(value) for stack, value in folded.items()}, whole)
        self.assertEqual(self.fold(incident), stacks_in(incident / "stacks.folded"))
        self.assertIn(READ, self.fold(run.output, incident, PERF, says="Only cpu-clock"))
        self.assertIn("scramble", self.drawn_text(run.output, "--by-thread"))
        self.assert_refused("different units", incident, HEAP)
        self.assert_refused("--event can be", run.output, "--event", "absent")
