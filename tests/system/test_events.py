"""`selfwatch events`, and the reader library as a user builds on it."""
# schedule: sleeps
import json
import os
import re
import shlex
import subprocess

import harness
from installed import output_of

WRITER = harness.program("counted_writes")
COUNT_IO = harness.BUILD / "examples/count_io"
LIBRARY = harness.BUILD / "libselfwatch-reader.so"
IO = ["--profile", "io", "--interval", "100ms"]


def events_of(run, kind=None):
    """Whole lines only, and strictly JSON in UTF-8."""
    def refuse(constant):
        raise AssertionError(f"{constant} is not JSON")
    lines = run.streams[0].read_bytes().split(b"\n")[:-1]
    events = [json.loads(line.decode(), parse_constant=refuse) for line in lines]
    return [event for event in events if kind in (None, event["type"])]


class Case(harness.Case):
    def events(self, *arguments):
        run = self.selfwatch("events", *arguments)
        self.assertEqual(run.status, 0, run.stderr)
        return events_of(run)


class Command(Case):
    def test_a_run_from_start_to_end(self):
        output = self.watch(WRITER, 10, options=IO).output
        events = self.events(output)
        self.assertEqual(events, self.events(*output.glob("recordings/*.swr"), "--type", "all,sample"))
        self.assertEqual((events[0]["type"], events[0]["arguments"]), ("process", [str(WRITER), "10"]))
        self.assertEqual([events[-1][key] for key in ("type", "how", "status")], ["end", "exit", 0])
        calls = [event for event in events if event["type"] == "io_call"]
        self.assertEqual([(call["name"], call["fd"], call["result"]) for call in calls], [("write", 1, 0)] * 10)
        self.assertTrue(all("write_nothing" in call["stack"] and call["exit_ns"] >= call["entry_ns"] for call in calls))

        chosen = self.events(output, "--type", "thread,io_call", "-t", "call_exit", "--stacks", "lines")
        self.assertEqual({event["type"] for event in chosen} - {"thread_start", "thread_end"},
                         {"thread_found", "io_call", "call_exit"})
        frames = [frame for event in chosen for frame in event.get("frames", []) if frame["function"] == "write_nothing"]
        self.assertEqual({os.path.basename(frame["file"]) for frame in frames}, {"counted_writes.c"})

    def test_the_programs_own_counters(self):
        last = self.events(self.watch(harness.program("meters"), "known").output, "--type", "counters")[-1]
        self.assertGreater(last["counters"]["resident_bytes"], 0)
        self.assertEqual([last["meters"][name] for name in ("jobs", "balance", "error.rate")], [2**60 + 1, -2.5, 0.00025])
        self.assertEqual((last["meters"]["request"]["count"], last["meters"]["request"]["worst_ns"]), (1000, 10**9))

    def test_following_shows_a_blocked_call_and_then_pairs_it(self):
        name = b'"\\\n\x1b\xff\xc3\xa9\xe2\x80'
        shown = '"\\\n\x1b\\xff\xe9\\xe2\\x80'
        run = self.start(WRITER, 0, os.fsdecode(name), options=IO)
        follower = self.spawn(harness.SELFWATCH, "events", run.output, "--follow", "--type", "all,call_entry")
        (entry,) = harness.poll(lambda: events_of(follower, "call_entry"), "the entry of the read")
        harness.poll(lambda: [event for event in events_of(follower) if event.get("name") == shown], "the thread's name")
        meanwhile = self.events(run.output, "--type", "unpaired_entry,end")
        self.assertEqual([event.get("reason", event.get("how")) for event in meanwhile], ["blocked", "running"])
        self.assertEqual((run.wait(), follower.wait()), (0, 0))
        (call,) = events_of(follower, "io_call")
        self.assertEqual((call["name"], call["serial"], call["tid"]), ("read", entry["serial"], entry["tid"]))
        self.assertEqual(events_of(follower)[0]["arguments"][-1], shown)
        self.assertEqual(events_of(follower)[-1]["how"], "exit")

    def test_following_a_directory_takes_up_later_programs(self):
        run = self.start("sh", "-c", f"read line; exec {shlex.quote(str(WRITER))} 5", options=IO)
        follower = self.spawn(harness.SELFWATCH, "events", run.output, "-f")
        harness.poll(lambda: events_of(follower), "the shell")
        self.assertEqual((run.wait(), follower.wait()), (0, 0))
        self.assertEqual(sorted(event["how"] for event in events_of(follower, "end")), ["exec", "exit"])
        self.assertEqual(len([call for call in events_of(follower, "io_call") if call["name"] == "write"]), 5)

    def test_ends_quietly_when_its_reader_leaves(self):
        run = self.start(WRITER, 2000, "waits", options=IO)
        for options in (["--follow", "--type", "io_call"], ["--follow", "--type", "process"], []):
            tool = self.spawn(harness.SELFWATCH, "events", run.output, *options, stdout=subprocess.PIPE)
            self.assertIn("type", json.loads(tool.process.stdout.readline()))
            tool.process.stdout.close()
            self.assertEqual((tool.wait(), tool.stderr), (0, ""))

    def test_damage_is_told_whatever_the_types(self):
        (recording,) = self.watch(WRITER, 10, options=IO).output.glob("recordings/*.swr")
        recording.write_bytes(recording.read_bytes()[:-5])
        recording.with_name("junk.swr").write_text("not a recording at all")
        run = self.selfwatch("events", recording.parents[1], "--type", "end")
        self.assertEqual((run.status, [event["how"] for event in events_of(run)]), (0, ["unknown"]))
        self.assertIn("no whole record", run.stderr)
        self.assertIn("junk.swr: not a selfwatch recording", run.stderr)

    def test_mistakes_are_explained(self):
        (self.scratch / "text").write_text("not a recording at all")
        os.mkfifo(self.scratch / "pipe")
        for arguments, said in ((["x", "--type", "sample,countrs"], r"(?s)mean counters.*io_call, lock_wait"),
                                (["x", "--stacks", "all"], "names, lines"), (["missing"], "No such file"),
                                (["text"], "not a selfwatch recording"), (["pipe"], "not a regular file"),
                                (["."], "holds no recording")):
            run = self.selfwatch("events", *arguments)
            self.assertEqual((run.status, run.stdout), (125, ""))
            self.assertRegex(run.stderr, said)


class Library(Case):
    def count(self, output, example=COUNT_IO, **popen):
        """The status, each command line's two counts, and the warnings."""
        run = self.spawn(example, output, **popen)
        status = run.wait()
        rows = (line.split(None, 2) for line in run.stdout.splitlines()[1:])
        return status, {command: (int(streamed), int(buffered)) for streamed, buffered, command in rows}, run.stderr

    def test_the_example_is_built_from_a_moved_tree_and_counts_exactly(self):
        output_of("cmake", "--install", harness.BUILD, "--prefix", self.scratch / "first")
        tree = (self.scratch / "first").rename(self.scratch / "moved")
        (description,) = tree.rglob("selfwatch-reader.pc")
        flags = shlex.split(output_of("pkg-config", "--cflags", "--libs", "selfwatch-reader",
                                      env={"PKG_CONFIG_PATH": description.parent}))
        if harness.tool_is_sanitized():
            flags.append("-fsanitize=address,undefined")
        strict = ["-Wall", "-Wextra", "-pedantic", "-Werror", "-o"]
        output_of("cc", "-std=c99", *strict, self.scratch / "count_io", harness.SOURCE / "examples/reader/count_io.c", *flags)
        (documented,) = re.findall(r"```c\n(.*?)```", (harness.SOURCE / "docs/recordings.md").read_text(), re.S)
        (self.scratch / "samples.cpp").write_text("#include <selfwatch.h>\n" + documented)
        output_of("c++", "-std=c++11", *strict, self.scratch / "samples", self.scratch / "samples.cpp", *flags)

        program = shlex.quote(str(WRITER))
        run = self.watch("sh", "-c", f"{program} 1001; {program} 7; {program} 1001", options=IO)
        loader = {"LD_LIBRARY_PATH": description.parents[1]}
        status, counts, said = self.count(run.output, self.scratch / "count_io", env=loader)
        self.assertEqual((status, said), (0, ""))
        self.assertEqual((counts[f"{WRITER} 1001"], counts[f"{WRITER} 7"]), ((2002, 2002), (7, 7)))
        self.assertIn("io: counted_writes in ", output_of(self.scratch / "samples", run.output, env=loader))

    def test_the_example_says_when_calls_were_not_recorded(self):
        status, counts, said = self.count(self.watch(WRITER, 30).output)
        self.assertEqual((status, list(counts.values())), (1, [(0, 0)]))
        self.assertRegex(said, "30 more calls were made than recorded.*--profile io")

    def test_the_example_does_not_miss_polls(self):
        script = "import os, select\nfor _ in range(50): select.select([], [], [], 0); os.write(1, b'')"
        run = self.watch("/usr/bin/python3", "-S", "-c", script, options=IO)
        status, _, said = self.count(run.output)
        self.assertEqual((status, said, run.summary["totals"]["poll_calls"]), (0, "", 50))

    def test_the_example_accounts_for_every_call_that_was_lost(self):
        status, counts, said = self.count(self.watch(WRITER, 100_000, options=[*IO, "--max-disk", "1MiB"]).output)
        ((streamed, buffered),) = counts.values()
        self.assertEqual((status, streamed), (1, buffered))
        self.assertIn(f" {100_000 - streamed} more calls were made than recorded\n", said)

    def test_exports_just_what_the_header_declares(self):
        header = (harness.SOURCE / "analyzers/library/selfwatch-reader.h").read_text()
        exported = re.findall(r" [^A] (\S+)", output_of("nm", "-D", "--defined-only", LIBRARY))
        self.assertEqual({name.partition("@@SELFWATCH_READER_")[0] for name in exported if "@@" in name},
                         set(re.findall(r"(selfwatch_reader_\w+)\(", header)))
        self.assertTrue(all("@@" in name for name in exported), exported)
        self.assertIn("[libselfwatch-reader.so.1]", output_of("readelf", "-d", LIBRARY))

    def test_the_formats_layouts_are_printed(self):
        printed = output_of(harness.SOURCE / "scripts/document-format")
        for line in ("| 5 `samples` | `samples_head` | `sample_row` |\n", "| `end_head` | 8 | 0 `kind` u32, 4 `status` i32 |\n",
                     "| `heap_row.source` | 0 `malloc`, 1 `mmap`, 2 `brk`"):
            self.assertIn(line, printed)
